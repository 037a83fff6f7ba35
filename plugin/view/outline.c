#include "plugin/view/outline.h"

#include <string.h>

#include "plugin/view/subject.h"

typedef struct {
  const uint8_t *bits;
  int64_t x, y, width, height;
} Bitmap;

static size_t row_size(const Bitmap *bitmap) {
  return (size_t)(bitmap->width + 7) / 8;
}

static bool holds(const Bitmap *bitmap, int64_t x, int64_t y) {
  return x >= 0 && y >= 0 && x < bitmap->width && y < bitmap->height &&
         bitmap->bits[(size_t)y * row_size(bitmap) + (size_t)x / 8] >> (x % 8) & 1;
}

static void add_edge(cairo_t *cairo, const Bitmap *bitmap, int64_t x, int64_t y, int64_t right,
                     int64_t down) {
  cairo_move_to(cairo, (double)(bitmap->x + x), (double)(bitmap->y + y));
  cairo_rel_line_to(cairo, (double)right, (double)down);
}

static void trace_bitmap(cairo_t *cairo, const Bitmap *bitmap) {
  for (int64_t y = 0; y <= bitmap->height; y++) {
    int64_t run = 0;
    for (int64_t x = 0; x <= bitmap->width; x++) {
      bool here = holds(bitmap, x, y);
      if (here != holds(bitmap, x - 1, y))
        add_edge(cairo, bitmap, x, y, 0, 1);
      bool edge_above = here != holds(bitmap, x, y - 1);
      if (!edge_above && run > 0)
        add_edge(cairo, bitmap, x - run, y, run, 0);
      run = edge_above ? run + 1 : 0;
    }
  }
}

static uint8_t *bits_of_cells(const Bitmap *bitmap, const GstMapInfo *cells) {
  uint8_t *bits = g_try_malloc0_n((size_t)bitmap->height, row_size(bitmap));
  int32_t cell[2];
  for (gsize at = 0; bits && at + sizeof cell <= cells->size; at += sizeof cell) {
    memcpy(cell, cells->data + at, sizeof cell);
    int64_t x = cell[0] - bitmap->x, y = cell[1] - bitmap->y;
    if (x >= 0 && y >= 0 && x < bitmap->width && y < bitmap->height)
      bits[(size_t)y * row_size(bitmap) + (size_t)x / 8] |= 1 << (x % 8);
  }
  return bits;
}

void gst_cuda_matrix_outline_trace(cairo_t *cairo, const GstStructure *region,
                                   GstCudaMatrixRect box) {
  Bitmap bitmap = {NULL, (int64_t)box.x, (int64_t)box.y, (int64_t)box.width, (int64_t)box.height};
  GstBuffer *bits =
      gst_cuda_matrix_structure_bytes(region, "bitmap", (size_t)bitmap.height * row_size(&bitmap));
  GstBuffer *shape = bits ? bits : gst_cuda_matrix_structure_bytes(region, "cells", 1);
  GstMapInfo map;
  if (!shape || !gst_buffer_map(shape, &map, GST_MAP_READ)) {
    cairo_rectangle(cairo, box.x, box.y, box.width, box.height);
    return;
  }
  g_autofree uint8_t *listed = bits ? NULL : bits_of_cells(&bitmap, &map);
  bitmap.bits = bits ? map.data : listed;
  if (bitmap.bits)
    trace_bitmap(cairo, &bitmap);
  gst_buffer_unmap(shape, &map);
}
