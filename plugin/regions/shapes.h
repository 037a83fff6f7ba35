/* Regions as a declaration describes them; see docs/embedding.md. */
#pragma once

#include "plugin/regions/spec.h"

G_BEGIN_DECLS

/* Appends a region's structure to a GstValueArray. It is that `part` of what `spec` makes. A shape
 * is declared as one still, though some of its cells are excluded. */
void gst_cuda_matrix_shapes_append(GValue *shapes, const gchar *name, const CmRegionSet *set,
                                   gint index, const GstCudaMatrixRegionSpec *spec, gint part);

/* The bitmap of a matrix's non-zero cells. */
GstBuffer *gst_cuda_matrix_shapes_bitmap(const CmView *mask);

G_END_DECLS
