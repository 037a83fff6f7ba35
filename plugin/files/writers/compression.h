/* The ways to compress a chunk of an HDF5 dataset. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef enum {
  GST_CUDA_MATRIX_COMPRESSION_NONE,
  GST_CUDA_MATRIX_COMPRESSION_BSLZ4,
  GST_CUDA_MATRIX_COMPRESSION_GZIP,
  GST_CUDA_MATRIX_COMPRESSION_LZ4,
  GST_CUDA_MATRIX_COMPRESSION_AUTO, /* the first frame's own */
} GstCudaMatrixCompression;

GType gst_cuda_matrix_compression_get_type(void);

/* What a reader needs to undo it. */
typedef struct {
  guint id;
  const gchar *name;
  guint n_parameters, parameters[5];
} GstCudaMatrixHdf5Filter;

/* Each is for a compression other than none and auto. */
GstCudaMatrixHdf5Filter gst_cuda_matrix_compression_filter(GstCudaMatrixCompression compression,
                                                           guint cell_size);

typedef struct GstCudaMatrixCompressor GstCudaMatrixCompressor;

/* Fails where the build lacks the library. */
GstCudaMatrixCompressor *gst_cuda_matrix_compressor_new(GstCudaMatrixCompression compression,
                                                        GError **error);
void gst_cuda_matrix_compressor_free(GstCudaMatrixCompressor *compressor);

/* Replaces `*size` by that of the result, which lasts until the next call. */
gconstpointer gst_cuda_matrix_compress(GstCudaMatrixCompressor *compressor, gconstpointer cells,
                                       guint cell_size, gsize *size, GError **error);

G_END_DECLS
