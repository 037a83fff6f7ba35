/* What the readers and the writer of NumPy's .npy share. */
#pragma once

#include "plugin/files/array.h"

G_BEGIN_DECLS

#define GST_CUDA_MATRIX_NPY_MAGIC "\x93NUMPY"

enum {
  GST_CUDA_MATRIX_NPY_MAGIC_SIZE = sizeof GST_CUDA_MATRIX_NPY_MAGIC - 1,
  GST_CUDA_MATRIX_NPY_MAX_HEADER = (1 << 20) + 12, /* from the magic string to the data */
};

/* The letter of a type in NumPy's descriptions, such as the `u` of `<u2`. */
static inline char gst_cuda_matrix_npy_kind(CmType type) {
  if (cm_type_is_float(type))
    return 'f';
  return cm_type_is_signed(type) ? 'i' : 'u';
}

/* Reads the header of an archive's member from its first bytes: all of them, or at least
 * GST_CUDA_MATRIX_NPY_MAX_HEADER. The layout's offset is the header's size. */
gboolean gst_cuda_matrix_npy_parse(GstCudaMatrixReader *reader, const guint8 *bytes, gsize size,
                                   GstCudaMatrixArrayLayout *layout, GError **error);

G_END_DECLS
