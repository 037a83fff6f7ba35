/* Names on the frame, which cover neither each other nor much of it. */
#pragma once

#include "plugin/view/layout.h"

G_BEGIN_DECLS

enum { GST_CUDA_MATRIX_MOST_NAMES = 500 };

/* The rest begins zeroed. */
typedef struct {
  GstCudaMatrixPen pen;
  const GstCudaMatrixPictureLayout *layout;
  bool crowded; /* a name beside a box could be taken for its neighbour's */

  GstCudaMatrixRect taken[GST_CUDA_MATRIX_MOST_NAMES];
  int count;
  double area;
} GstCudaMatrixNames;

/* A name stands in a large rectangle's corner; else on its box in a crowd; else above or below it.
 * Where all of these are taken it is left out. Places are in pixels, here and below. */
void gst_cuda_matrix_names_add(GstCudaMatrixNames *names, const char *name, GstCudaMatrixRect box,
                               bool rectangle);

/* On a point of the frame, or just above it. False where there is no room. */
bool gst_cuda_matrix_names_add_at(GstCudaMatrixNames *names, const char *name, double x, double y,
                                  bool above);

G_END_DECLS
