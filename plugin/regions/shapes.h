/* Regions as a declaration describes them; see plugin/results/meta.h. */
#pragma once

#include <gst/gst.h>

#include "caps/region.h"

G_BEGIN_DECLS

/* Appends a region's structure to a GstValueArray. `whole` declares the box alone: a rectangle is
 * one still, though some of its cells are excluded. */
void gst_cuda_matrix_shapes_append(GValue *shapes, const gchar *name, const CmRegionSet *set,
                                   gint index, gboolean whole);

/* The bitmap of a matrix's non-zero cells. */
GstBuffer *gst_cuda_matrix_shapes_bitmap(const CmView *mask);

G_END_DECLS
