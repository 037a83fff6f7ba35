/* From the cells that a file stores to the values that it means. */
#pragma once

#include "plugin/files/format.h"

G_BEGIN_DECLS

/* The shape of the present run's frames, in the type of their values. */
GstCudaMatrixShape gst_cuda_matrix_values_shape(const GstCudaMatrixReader *reader);

/* Works in place on the frame just read. Invalid cells become NaN, or the reader's `invalid`. */
void gst_cuda_matrix_values_convert(GstCudaMatrixReader *reader, gpointer data);

G_END_DECLS
