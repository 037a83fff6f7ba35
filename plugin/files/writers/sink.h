/* What makes a GstBaseSink a recorder: it waits neither for the clock nor for a first frame, which
 * behind a gate may never come, and its pipeline still ends. */
#pragma once

#include <gst/base/gstbasesink.h>

G_BEGIN_DECLS

/* For the class_init() and the init() of a direct subclass. The first sets `post_message`. */
void gst_cuda_matrix_sink_class_init(GstBaseSinkClass *klass);
void gst_cuda_matrix_sink_init(GstBaseSink *sink);

G_END_DECLS
