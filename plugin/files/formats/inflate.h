/* A zlib or gzip stream within a file. */
#pragma once

#include "plugin/files/input.h"

G_BEGIN_DECLS

/* No byte of a deflated stream unpacks to more. */
enum { GST_CUDA_MATRIX_MAX_DEFLATE_RATIO = 1032 };

/* Unpacks the stream in `size` bytes at `offset`, and tests its checksum. It must give at least
 * `wanted` bytes, and exactly so many unless `data` is NULL, which keeps none of them. */
gboolean gst_cuda_matrix_inflate(GstCudaMatrixInput *input, gint64 offset, gint64 size,
                                 guint8 *data, gsize wanted, GError **error);

G_END_DECLS
