/* From the cells that a file stores to the values that it means. */
#pragma once

#include "plugin/files/format.h"

G_BEGIN_DECLS

/* The shape of the present run's frames, in the type of their values. */
GstCudaMatrixShape gst_cuda_matrix_values_shape(const GstCudaMatrixReader *reader);

/* All that the file says about one frame's values, so that the reader is free to go on. */
typedef struct {
  GstCudaMatrixShape cells; /* once their signs are flipped */
  CmType type;              /* of the values */
  gboolean flips_sign, is_scaled;
  gdouble scale, offset;
  gint n_markers; /* that no bound stands for */
  CmValue markers[GST_CUDA_MATRIX_MAX_MARKERS];
  GstCudaMatrixInvalid invalid; /* its owner clears this */
} GstCudaMatrixConversion;

/* For the frame that was just read, or whose chunks were just located. */
GstCudaMatrixConversion gst_cuda_matrix_conversion_new(GstCudaMatrixReader *reader);

/* Whether the stored cells are the values, and `invalid` is complete without a look at them. */
gboolean gst_cuda_matrix_conversion_is_idle(const GstCudaMatrixConversion *self);

/* Works in place, once. Invalid cells become NaN, or are left in `invalid`. */
void gst_cuda_matrix_conversion_apply(GstCudaMatrixConversion *self, gpointer data);

G_END_DECLS
