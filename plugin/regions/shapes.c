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

void gst_cuda_matrix_shapes_append(GValue *shapes, const gchar *name, const CmRegionSet *set,
                                   gint index, gboolean whole) {
  const CmRegion *region = &set->regions[index];
  GstStructure *shape = gst_structure_new(
      "region", "name", G_TYPE_STRING, name, "x", G_TYPE_INT, region->x, "y", G_TYPE_INT, region->y,
      "width", G_TYPE_INT, region->width, "height", G_TYPE_INT, region->height, NULL);
  if (!whole && region->form != CM_REGION_RECTANGLE) {
    gboolean listed = region->form == CM_REGION_LIST;
    g_autoptr(GstBuffer) cells = (listed ? region_cells : region_bitmap)(region, set->store);
    gst_structure_set(shape, listed ? "cells" : "bitmap", GST_TYPE_BUFFER, cells, NULL);
  }
  GValue item = G_VALUE_INIT;
  g_value_take_boxed(g_value_init(&item, GST_TYPE_STRUCTURE), shape);
  gst_value_array_append_and_take_value(shapes, &item);
}
