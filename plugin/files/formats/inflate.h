/* A stretch of a file that is read from its start on, and may be a zlib or gzip stream. */
#pragma once

#include <zlib.h>

#include "plugin/files/input.h"

G_BEGIN_DECLS

/* No byte of a deflated stream unpacks to more. */
enum { GST_CUDA_MATRIX_MAX_DEFLATE_RATIO = 1032 };

/* Set the first four members, and leave the others zeros. */
typedef struct {
  GstCudaMatrixInput *input;
  gint64 offset, size; /* of what is left */
  gboolean is_compressed;
  z_stream stream;
  gboolean has_ended;
} GstCudaMatrixInflater;

void gst_cuda_matrix_inflater_clear(GstCudaMatrixInflater *inflater);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GstCudaMatrixInflater, gst_cuda_matrix_inflater_clear)

/* Takes exactly `size` bytes, and keeps them unless `data` is NULL. */
gboolean gst_cuda_matrix_inflater_read(GstCudaMatrixInflater *inflater, gpointer data, gsize size,
                                       GError **error);

/* Fails unless a compressed stream ends here, with the right checksum. */
gboolean gst_cuda_matrix_inflater_finish(GstCudaMatrixInflater *inflater, GError **error);

G_END_DECLS
