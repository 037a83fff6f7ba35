/* A range of values laid along an axis or a colour bar, and its tick marks. */
#pragma once

#include "plugin/view/style.h"

G_BEGIN_DECLS

typedef struct {
  double low, high; /* finite, and low < high */
  GstCudaMatrixCurve curve;
  bool whole; /* the values are whole numbers, so the ticks are too */
} GstCudaMatrixScale;

/* Widens a range that is empty, and takes 0 to 1 for one that is not finite. */
GstCudaMatrixScale gst_cuda_matrix_scale_new(double low, double high, GstCudaMatrixCurve curve,
                                             bool whole);

/* A linear scale with some room beyond both ends, for a plot of values between them. */
GstCudaMatrixScale gst_cuda_matrix_scale_around(double low, double high);

/* Where a fraction of the range, or a value, lies once the curve is applied. 0 is the low end. */
double gst_cuda_matrix_scale_bend(const GstCudaMatrixScale *scale, double fraction);
double gst_cuda_matrix_scale_position(const GstCudaMatrixScale *scale, double value);

enum { GST_CUDA_MATRIX_MOST_TICKS = 32, GST_CUDA_MATRIX_NUMBER_SIZE = 40 };

typedef struct {
  double position;
  char text[GST_CUDA_MATRIX_NUMBER_SIZE];
} GstCudaMatrixTick;

/* Round values whose positions lie at least `spacing` apart. Returns how many. */
int gst_cuda_matrix_scale_ticks(const GstCudaMatrixScale *scale, double spacing,
                                GstCudaMatrixTick ticks[GST_CUDA_MATRIX_MOST_TICKS]);

/* A number as print sets it, in any locale. */
void gst_cuda_matrix_number_text(char text[GST_CUDA_MATRIX_NUMBER_SIZE], double value, int digits);

G_END_DECLS
