/* What makes a GstBaseSink a recorder: it waits neither for the clock nor for a first frame, which
 * behind a gate may never come, and its pipeline still ends. */
#pragma once

#include <gst/base/gstbasesink.h>

G_BEGIN_DECLS

/* For the class_init() and the init() of a direct subclass. The first sets `post_message`. */
void gst_cuda_matrix_sink_class_init(GstBaseSinkClass *klass);
void gst_cuda_matrix_sink_init(GstBaseSink *sink);

/* Notes errors anywhere in a sink's pipeline. A source sends EOS
 * after an error too, and nothing in the stream tells that from a run that has found nothing. Only
 * the latter may replace a file by an empty one. */
typedef struct GstCudaMatrixErrorWatch GstCudaMatrixErrorWatch;

GstCudaMatrixErrorWatch *gst_cuda_matrix_error_watch_new(GstBaseSink *sink);
void gst_cuda_matrix_error_watch_free(GstCudaMatrixErrorWatch *watch);
gboolean gst_cuda_matrix_error_watch_saw_error(const GstCudaMatrixErrorWatch *watch);

G_END_DECLS
