/* A region's outline as a cairo path. */
#pragma once

#include "plugin/view/pen.h"

G_BEGIN_DECLS

/* Adds the edges between the cells of a declared region and the others; a cell's top left corner
 * lies at its index. `box` is the region's, and lies inside the frame. */
void gst_cuda_matrix_outline_trace(cairo_t *cairo, const GstStructure *region,
                                   GstCudaMatrixRect box);

G_END_DECLS
