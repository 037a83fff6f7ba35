/* What matio takes on trust. It gives zeros for values that a file lacks, passes over damage in
 * compressed data, and follows cells and structs to any depth. */
#pragma once

#include "plugin/files/input.h"

G_BEGIN_DECLS

enum { GST_CUDA_MATRIX_MATLAB_HEADER = 128 };

/* A variable's bytes in the file. */
typedef struct {
  gint64 start, end;
  gboolean is_compressed;
} GstCudaMatrixMatlabElement;

/* Checks the sizes within the variable at `start`, and fills in the rest of the element. The values
 * of a plain array are passed, and their checksum tested, only with `to_its_end`. */
gboolean gst_cuda_matrix_matlab_check(GstCudaMatrixInput *input,
                                      GstCudaMatrixMatlabElement *element, gboolean to_its_end,
                                      GError **error);

G_END_DECLS
