/* Draws the pictures of a stream, and keeps what lasts from one to the next. */
#pragma once

#include "plugin/view/chart.h"
#include "plugin/view/overlay.h"
#include "plugin/view/raster.h"

G_BEGIN_DECLS

/* It begins zeroed. */
typedef struct {
  GstCudaMatrixRaster raster;
  GstCudaMatrixColourTable palette;
  GstCudaMatrixOverlay overlay;
  GstCudaMatrixChart chart;
} GstCudaMatrixPainter;

/* Draws a subject over all of a plane of cairo's ARGB32 pixels. */
gboolean gst_cuda_matrix_painter_draw(GstCudaMatrixPainter *painter,
                                      const GstCudaMatrixSubject *subject, const CmPlane *canvas,
                                      GError **error);
void gst_cuda_matrix_painter_clear(GstCudaMatrixPainter *painter);

G_END_DECLS
