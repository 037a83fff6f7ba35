/* The lines of a plot, and their legend. */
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

enum { GST_CUDA_MATRIX_MOST_TRACES = 6 };

uint32_t gst_cuda_matrix_trace_ink(int trace);

/* A trace's line of the legend, to the right of its plot. */
void gst_cuda_matrix_legend_draw(const GstCudaMatrixPen *pen, GstCudaMatrixRect box, int trace,
                                 const char *name, uint32_t ink);

G_END_DECLS
