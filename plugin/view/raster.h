/* A frame's values at the resolution of its picture, and their painting. */
#pragma once

#include "plugin/view/cells.h"
#include "plugin/view/palette.h"

G_BEGIN_DECLS

typedef struct {
  int width, height; /* no more than the frame's, nor than the picture's */
  double *values;    /* NaN where no cell was valid */
  double least, greatest;
  bool whole, any_invalid;
  size_t capacity;
} CmRaster;

/* Reads every cell. False where memory runs out. Begins with a zeroed raster. */
bool cm_raster_read(CmRaster *raster, const CmCells *cells, int width, int height, CmShrink shrink);
void cm_raster_clear(CmRaster *raster);

/* The style's range, its automatic ends taken from the raster. */
CmScale cm_raster_scale(const CmRaster *raster, const CmStyle *style);

/* Fills a plane of 32-bit pixels, repeating values where it is larger than the raster. */
void cm_raster_paint(const CmRaster *raster, const CmPalette *palette, const CmPlane *pixels);

G_END_DECLS
