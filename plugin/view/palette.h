/* Colours, as opaque 0xAARRGGBB, for values. */
#pragma once

#include "plugin/view/scale.h"

G_BEGIN_DECLS

/* A value's colour is looked up by the leading bits of its fraction of the range as a float, which
 * gives a log scale its fine steps near the low end without a logarithm for each pixel. */
enum { GST_CUDA_MATRIX_PALETTE_OCTAVES = 40, GST_CUDA_MATRIX_PALETTE_BITS = 8 };

typedef struct {
  GstCudaMatrixColourMap map;
  GstCudaMatrixScale scale;
  uint32_t table[(GST_CUDA_MATRIX_PALETTE_OCTAVES << GST_CUDA_MATRIX_PALETTE_BITS) +
                 2]; /* the last is for NaN */
} GstCudaMatrixColourTable;

/* The colour at a position from 0 to 1, and the one that marks invalid cells. */
uint32_t gst_cuda_matrix_colour_at(GstCudaMatrixColourMap map, double position);
uint32_t gst_cuda_matrix_colour_invalid(GstCudaMatrixColourMap map);

/* Begins with a zeroed palette, and costs little while the colours stay as they are. */
void gst_cuda_matrix_colour_table_set(GstCudaMatrixColourTable *palette, GstCudaMatrixColourMap map,
                                      const GstCudaMatrixScale *scale);

void gst_cuda_matrix_colour_table_apply(const GstCudaMatrixColourTable *palette,
                                        const double *values, uint32_t *colours, int count);

G_END_DECLS
