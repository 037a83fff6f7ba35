/* A region's outline as a cairo path. */
#pragma once

#include "plugin/view/pen.h"

G_BEGIN_DECLS

/* A disc, a ring or a sector, as it is declared: in cells, and degrees. */
typedef struct {
  double x, y, inner, radius, from, to;
} GstCudaMatrixRound;

/* False for a region of another shape. */
bool gst_cuda_matrix_outline_get_round(const GstStructure *region, GstCudaMatrixRound *round);

bool gst_cuda_matrix_outline_is_rectangle(const GstStructure *region);

/* In the coordinates of the next. False, with nothing added, where it is too large for cairo. */
bool gst_cuda_matrix_outline_trace_round(cairo_t *cairo, const GstCudaMatrixRound *round);

/* Adds a polygon, or the edges between the cells of a declared region and the others; a cell's top
 * left corner lies at its index. `box` is the region's, and lies inside the frame. */
void gst_cuda_matrix_outline_trace(cairo_t *cairo, const GstStructure *region,
                                   GstCudaMatrixRect box);

G_END_DECLS
