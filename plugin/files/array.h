/* Runs whose cells lie in the file as they are: .npy, headerless bytes, PGM and plain TIFF. */
#pragma once

#include "plugin/files/format.h"

G_BEGIN_DECLS

enum { GST_CUDA_MATRIX_MAX_RANK = 32 };

/* The axes of an array as a stack of frames. */
typedef struct {
  gint64 n_frames, height, width;
  gint frame_axis; /* among the array's own; -1 where it is one frame */
} GstCudaMatrixStack;

/* Applies the option `frame_axis`. Beyond three axes, those of size 1 do not count. */
gboolean gst_cuda_matrix_stack_from_sizes(GstCudaMatrixReader *reader, const gint64 *sizes,
                                          gint rank, GstCudaMatrixStack *stack, GError **error);

typedef struct {
  gint64 offset;
  CmType type;
  gint rank;
  gint64 sizes[GST_CUDA_MATRIX_MAX_RANK]; /* in NumPy's order; the first may be UNCOUNTED */
  gboolean big_endian, fortran_order, is_bool;
} GstCudaMatrixArrayLayout;

/* Begins a run, and gives the offset past its last byte. */
gboolean gst_cuda_matrix_begin_array(GstCudaMatrixReader *reader,
                                     const GstCudaMatrixArrayLayout *layout, gint64 *end,
                                     GError **error);

/* For the reader, on the frame `found` of its array. */
GstFlowReturn gst_cuda_matrix_array_find(GstCudaMatrixReader *reader, GError **error);
gboolean gst_cuda_matrix_array_read(GstCudaMatrixReader *reader, gpointer data, GError **error);
void gst_cuda_matrix_array_free(GstCudaMatrixArray *array);

/* Reverses the bytes of each of `count` cells of `size` bytes. */
void gst_cuda_matrix_swap_bytes(gpointer cells, gsize count, gint size);

G_END_DECLS
