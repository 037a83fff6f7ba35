#include "plugin/view/outline.h"

#include <math.h>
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

bool gst_cuda_matrix_outline_get_round(const GstStructure *region, GstCudaMatrixRound *round) {
  *round = (GstCudaMatrixRound){.to = 360};
  gst_structure_get(region, "from", G_TYPE_DOUBLE, &round->from, "to", G_TYPE_DOUBLE, &round->to,
                    NULL);
  return gst_structure_get(region, "cx", G_TYPE_DOUBLE, &round->x, "cy", G_TYPE_DOUBLE, &round->y,
                           "inner", G_TYPE_DOUBLE, &round->inner, "radius", G_TYPE_DOUBLE,
                           &round->radius, NULL) &&
         round->inner >= 0 && round->inner <= round->radius && round->from >= 0 &&
         round->from < round->to && round->to <= 720;
}

bool gst_cuda_matrix_outline_is_rectangle(const GstStructure *region) {
  return !gst_structure_has_field(region, "bitmap") && !gst_structure_has_field(region, "cells") &&
         !gst_structure_has_field(region, "radius") && !gst_structure_has_field(region, "polygon");
}

/* Whether a point lies within cairo's fixed-point coordinates. */
static bool is_in_reach(cairo_t *cairo, double x, double y) {
  const double reach = 4e6;
  cairo_user_to_device(cairo, &x, &y);
  return fabs(x) < reach && fabs(y) < reach;
}

bool gst_cuda_matrix_outline_trace_round(cairo_t *cairo, const GstCudaMatrixRound *round) {
  double x = round->x + 0.5, y = round->y + 0.5;
  double from = round->from * G_PI / 180, to = round->to * G_PI / 180;
  if (!is_in_reach(cairo, fabs(x) + round->radius, fabs(y) + round->radius))
    return false;
  bool is_sector = round->to - round->from < 360;
  cairo_arc(cairo, x, y, round->radius, from, to);
  if (!is_sector)
    cairo_new_sub_path(cairo);
  if (is_sector || round->inner > 0)
    cairo_arc_negative(cairo, x, y, round->inner, to, from);
  if (is_sector)
    cairo_close_path(cairo);
  return true;
}

static bool trace_polygon(cairo_t *cairo, const GstStructure *region) {
  double vertex[2];
  GstBuffer *vertices = gst_cuda_matrix_structure_bytes(region, "polygon", sizeof vertex);
  for (gsize at = 0; vertices && at + sizeof vertex <= gst_buffer_get_size(vertices);
       at += sizeof vertex) {
    gst_buffer_extract(vertices, at, vertex, sizeof vertex);
    if (!is_in_reach(cairo, vertex[0], vertex[1])) {
      cairo_new_path(cairo);
      return false;
    }
    cairo_line_to(cairo, vertex[0] + 0.5, vertex[1] + 0.5);
  }
  cairo_close_path(cairo);
  return vertices != NULL;
}

void gst_cuda_matrix_outline_trace(cairo_t *cairo, const GstStructure *region,
                                   GstCudaMatrixRect box) {
  if (trace_polygon(cairo, region))
    return;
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
