/* Runs that are one array: .npy, .npz, headerless bytes, PGM, MRC, FITS and MATLAB. */
#pragma once

#include "plugin/files/stack.h"

G_BEGIN_DECLS

typedef struct {
  gint64 offset;
  /* As in GstCudaMatrixDimensions: */
  CmType type;
  gint rank;
  gint64 sizes[GST_CUDA_MATRIX_MAX_RANK];
  GstCudaMatrixAxisKind kinds[GST_CUDA_MATRIX_MAX_RANK];
  gboolean fortran_order, rows_first;
  gboolean big_endian, is_bool;
  /* Gives the bytes in place of the input, as of a compressed member of an archive. The format
   * vouches that they are there. Offsets rise within a frame. May be NULL. */
  gboolean (*fetch)(GstCudaMatrixReader *reader, gint64 offset, gpointer data, gsize size,
                    GError **error);
  gboolean is_frames; /* as in GstCudaMatrixDimensions; always so in a format without `has_axes` */
} GstCudaMatrixArrayLayout;

/* Begins a run, and gives the offset past its last byte. */
gboolean gst_cuda_matrix_begin_array(GstCudaMatrixReader *reader,
                                     const GstCudaMatrixArrayLayout *layout, gint64 *end,
                                     GError **error);

/* For the reader, on a plane of its array. */
GstFlowReturn gst_cuda_matrix_array_find(GstCudaMatrixReader *reader, gint64 plane, GError **error);
gboolean gst_cuda_matrix_array_read(GstCudaMatrixReader *reader, gint64 plane, gpointer data,
                                    GError **error);
void gst_cuda_matrix_array_free(GstCudaMatrixArray *array);

G_END_DECLS
