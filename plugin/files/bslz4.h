/* Bitshuffle with LZ4: a chunk of HDF5's filter 32008, as Eiger detectors write it. The functions
 * exist only in a build with liblz4. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* The filter's number, and the value of its fifth parameter that stands for LZ4. */
enum { GST_CUDA_MATRIX_BITSHUFFLE_FILTER = 32008, GST_CUDA_MATRIX_BITSHUFFLE_WITH_LZ4 = 2 };

/* `cell_size` is 1, 2, 4 or 8. `chunk` has room for size + size / 64 + 1024 bytes; returns how many
 * it takes. */
gsize gst_cuda_matrix_bslz4_encode(const guint8 *cells, gsize size, gsize cell_size, guint8 *chunk);

/* The bytes that a chunk decodes to; 0 where it claims more than LZ4 can pack into its size. */
gsize gst_cuda_matrix_bslz4_size(const guint8 *chunk, gsize chunk_size);

/* Fills that many bytes. FALSE where the chunk is damaged. */
gboolean gst_cuda_matrix_bslz4_decode(const guint8 *chunk, gsize chunk_size, gsize cell_size,
                                      guint8 *cells);

G_END_DECLS
