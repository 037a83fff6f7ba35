/* What the reader and the writer of NumPy's .npy share. */
#pragma once

#include "caps/type.h"

#define GST_CUDA_MATRIX_NPY_MAGIC "\x93NUMPY"

enum { GST_CUDA_MATRIX_NPY_MAGIC_SIZE = sizeof GST_CUDA_MATRIX_NPY_MAGIC - 1 };

/* The letter of a type in NumPy's descriptions, such as the `u` of `<u2`. */
static inline char gst_cuda_matrix_npy_kind(CmType type) {
  if (cm_type_is_float(type))
    return 'f';
  return cm_type_is_signed(type) ? 'i' : 'u';
}
