/* Draws the pictures of a stream, and keeps what lasts from one to the next. */
#pragma once

#include "plugin/view/chart.h"
#include "plugin/view/overlay.h"
#include "plugin/view/raster.h"

G_BEGIN_DECLS

/* It begins zeroed. */
typedef struct {
  CmRaster raster;
  CmPalette palette;
  CmOverlay overlay;
  CmChart chart;
} CmPainter;

/* Draws a subject over all of a plane of cairo's ARGB32 pixels. */
gboolean cm_painter_draw(CmPainter *painter, const CmSubject *subject, const CmPlane *canvas,
                         GError **error);
void cm_painter_clear(CmPainter *painter);

G_END_DECLS
