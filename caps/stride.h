/* Where the rows lie in a buffer that has no video meta to say so. */
#pragma once

#include "caps/format.h"

G_BEGIN_DECLS

/* The stride of the first plane. Fails, with both sizes and the stride that would fit, where the
 * buffer's size speaks against the caps. */
gboolean gst_cuda_matrix_find_stride(const GstCudaMatrixFormat *format, GstBuffer *buffer,
                                     gsize *stride, GError **error);

G_END_DECLS
