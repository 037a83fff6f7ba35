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
} GstCudaMatrixRaster;

/* Reads every cell. False where memory runs out. Begins with a zeroed raster. */
bool gst_cuda_matrix_raster_read(GstCudaMatrixRaster *raster, const GstCudaMatrixCells *cells,
                                 int width, int height, GstCudaMatrixShrink shrink);
void gst_cuda_matrix_raster_clear(GstCudaMatrixRaster *raster);

/* The style's range, its automatic ends taken from the raster. */
GstCudaMatrixScale gst_cuda_matrix_raster_scale(const GstCudaMatrixRaster *raster,
                                                const GstCudaMatrixStyle *style);

/* Fills a plane of 32-bit pixels, repeating values where it is larger than the raster. */
void gst_cuda_matrix_raster_paint(const GstCudaMatrixRaster *raster,
                                  const GstCudaMatrixColourTable *palette, const CmPlane *pixels);

G_END_DECLS
