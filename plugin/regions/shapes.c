#include "plugin/regions/shapes.h"

typedef struct {
  guint8 *bytes;
  gsize stride, size;
} Bitmap;

static Bitmap bitmap_new(gint64 width, gint64 height) {
  gsize stride = (gsize)(width + 7) / 8, size = stride * (gsize)height;
  return (Bitmap){g_malloc0(size), stride, size};
}

static void bitmap_put(Bitmap *bitmap, gint64 x, gint64 y, gboolean bit) {
  bitmap->bytes[(gsize)y * bitmap->stride + (gsize)x / 8] |= (guint8)(bit << (x % 8));
}

GstBuffer *gst_cuda_matrix_shapes_bitmap(const CmView *mask) {
  Bitmap bitmap = bitmap_new(mask->width, mask->height);
  for (gint64 y = 0; y < mask->height; y++) {
    for (gint64 x = 0; x < mask->width; x++)
      bitmap_put(&bitmap, x, y, cm_value_to_double(mask->type, cm_view_get(mask, x, y)) != 0);
  }
  return gst_buffer_new_wrapped(bitmap.bytes, bitmap.size);
}

static GstBuffer *region_bitmap(const CmRegion *region, const CmRegionStore *store) {
  Bitmap bitmap = bitmap_new(region->width, region->height);
  for (gint64 y = 0; y < region->height; y++) {
    for (gint64 x = 0; x < region->width; x++)
      bitmap_put(&bitmap, x, y, cm_region_has(region, store->words, region->x + x, region->y + y));
  }
  return gst_buffer_new_wrapped(bitmap.bytes, bitmap.size);
}

static GstBuffer *region_cells(const CmRegion *region, const CmRegionStore *store) {
  return region->n_cells ? gst_buffer_new_memdup(store->cells + region->first,
                                                 (gsize)region->n_cells * sizeof(CmCell))
                         : gst_buffer_new();
}

static void take_buffer(GstStructure *shape, const gchar *field, GstBuffer *buffer) {
  gst_structure_set(shape, field, GST_TYPE_BUFFER, buffer, NULL);
  gst_buffer_unref(buffer);
}

static void describe_round(GstStructure *shape, CmRound round) {
  gst_structure_set(shape, "cx", G_TYPE_DOUBLE, round.cx, "cy", G_TYPE_DOUBLE, round.cy, "inner",
                    G_TYPE_DOUBLE, round.inner, "radius", G_TYPE_DOUBLE, round.radius, NULL);
  if (round.to - round.from < 360)
    gst_structure_set(shape, "from", G_TYPE_DOUBLE, round.from, "to", G_TYPE_DOUBLE, round.to,
                      NULL);
}

void gst_cuda_matrix_shapes_append(GValue *shapes, const gchar *name, const CmRegionSet *set,
                                   gint index, const GstCudaMatrixRegionSpec *spec, gint part) {
  const CmRegion *region = &set->regions[index];
  GstStructure *shape = gst_structure_new(
      "region", "name", G_TYPE_STRING, name, "x", G_TYPE_INT, region->x, "y", G_TYPE_INT, region->y,
      "width", G_TYPE_INT, region->width, "height", G_TYPE_INT, region->height, NULL);
  if (spec->form == GST_CUDA_MATRIX_FORM_ROUND)
    describe_round(shape, gst_cuda_matrix_region_spec_ring(spec, part));
  else if (spec->vertices)
    take_buffer(
        shape, "polygon",
        gst_buffer_new_memdup(spec->vertices->data, spec->vertices->len * sizeof(CmVertex)));
  else if (spec->form == GST_CUDA_MATRIX_FORM_MOSAIC)
    gst_structure_set(shape, "mosaic", G_TYPE_BOOLEAN, TRUE, NULL);
  else if ((spec->path || spec->cells) && region->form == CM_REGION_LIST)
    take_buffer(shape, "cells", region_cells(region, set->store));
  else if ((spec->path || spec->cells) && region->form == CM_REGION_BITMAP)
    take_buffer(shape, "bitmap", region_bitmap(region, set->store));
  GValue item = G_VALUE_INIT;
  g_value_take_boxed(g_value_init(&item, GST_TYPE_STRUCTURE), shape);
  gst_value_array_append_and_take_value(shapes, &item);
}
