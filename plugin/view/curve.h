/* The line of a plot. */
#pragma once

#include "plugin/view/pen.h"

G_BEGIN_DECLS

/* In pixels. `along` is y in an upright curve, else x. */
typedef struct {
  double along, across;
} GstCudaMatrixPoint;

/* Joins points whose `along` ascends, inside a box. The line is broken where `across` is NaN. */
void gst_cuda_matrix_curve_draw(const GstCudaMatrixPen *pen, GstCudaMatrixRect box,
                                const GstCudaMatrixPoint *points, size_t count, bool upright,
                                uint32_t colour);

G_END_DECLS
