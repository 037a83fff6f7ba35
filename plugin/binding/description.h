/* From gst-launch-1.0's text to a session's pipeline. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

#define GST_CUDA_MATRIX_ENTRY_NAME "cudamatrixentry"
#define GST_CUDA_MATRIX_COLLECTOR_NAME "cudamatrixcollector"

/* SOURCE ! the entry ! ELEMENTS ! the collector; either text may be empty. Where the elements end
 * in a sink, the collector gets each frame once the sink has had it.
 *
 * `settings` has an element, a property and a value in turn, until a NULL. The
 * elements without a name of their own, or with one that begins with "unnamed_", are named as in a
 * process that has made no other: cudareduce0, cudareduce1. */
GstBin *gst_cuda_matrix_description_parse(const gchar *source, const gchar *elements,
                                          const gchar *const *settings, GError **error);

G_END_DECLS
