/* The strip chart: one field over the latest frames, a trace for each region and colour. */
#pragma once

#include "plugin/view/curve.h"
#include "plugin/view/layout.h"

G_BEGIN_DECLS

typedef struct {
  gchar *choice; /* the field, element and region that the samples are of */
  gchar *keys[GST_CUDA_MATRIX_MOST_TRACES], *names[GST_CUDA_MATRIX_MOST_TRACES];
  uint32_t inks[GST_CUDA_MATRIX_MOST_TRACES];
  int traces;
  GArray *samples;
  guint first; /* those before it have left the chart */
} GstCudaMatrixChart;

/* Adds a frame to a chart, which begins zeroed. */
void gst_cuda_matrix_chart_add(GstCudaMatrixChart *chart, const GstCudaMatrixSubject *subject);

void gst_cuda_matrix_chart_draw(const GstCudaMatrixChart *chart, const GstCudaMatrixPen *pen,
                                GstCudaMatrixRect box, const char *field);
void gst_cuda_matrix_chart_clear(GstCudaMatrixChart *chart);

G_END_DECLS
