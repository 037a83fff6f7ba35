/* Bytes that grow. Unlike GByteArray they pass 4 GiB, and running out of memory is an error. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Begins zeroed; g_free() its data. */
typedef struct {
  guint8 *data;
  gsize size, capacity;
} GstCudaMatrixBytes;

/* Adds so many bytes, and returns them to be filled; NULL on failure. */
gpointer gst_cuda_matrix_bytes_extend(GstCudaMatrixBytes *bytes, gsize count, GError **error);

gboolean gst_cuda_matrix_bytes_append(GstCudaMatrixBytes *bytes, gconstpointer from, gsize count,
                                      GError **error);

/* Adds zeros up to a size. */
gboolean gst_cuda_matrix_bytes_pad(GstCudaMatrixBytes *bytes, gsize size, GError **error);

G_END_DECLS
