#include "plugin/view/fade.h"

#include <glib.h>
#include <math.h>

/* A square of so many units keeps at most this share of ink; a few lines are well below it. */
enum { SQUARE = 40 };
static const double most_ink = 0.25;

static double ink_in(cairo_surface_t *drawing, int left, int top, int side) {
  const guint8 *pixels = cairo_image_surface_get_data(drawing);
  gsize stride = (gsize)cairo_image_surface_get_stride(drawing);
  gboolean coloured = cairo_image_surface_get_format(drawing) == CAIRO_FORMAT_ARGB32;
  int width = cairo_image_surface_get_width(drawing);
  int height = cairo_image_surface_get_height(drawing);
  /* A square at an edge is moved inside, so that one line does not fill it. */
  int right = MIN(left + side, width), bottom = MIN(top + side, height);
  guint64 sum = 0;
  for (int y = MAX(bottom - side, 0); y < bottom; y++) {
    const guint8 *row = pixels + (gsize)y * stride;
    for (int x = MAX(right - side, 0); x < right; x++)
      sum += coloured ? ((const guint32 *)row)[x] >> 24 : row[x];
  }
  return (double)sum / G_MAXUINT8 / MIN(side, width) / MIN(side, height);
}

void gst_cuda_matrix_fade_crowds(cairo_surface_t *drawing, double unit) {
  int side = (int)ceil(SQUARE * unit);
  int across = (cairo_image_surface_get_width(drawing) + side - 1) / side;
  int down = (cairo_image_surface_get_height(drawing) + side - 1) / side;
  cairo_surface_t *factors = cairo_image_surface_create(CAIRO_FORMAT_A8, across, down);
  guint8 *factor = cairo_image_surface_get_data(factors);
  gsize stride = (gsize)cairo_image_surface_get_stride(factors);
  gboolean crowded = FALSE;
  cairo_surface_flush(drawing);
  for (int y = 0; factor && y < down; y++) {
    for (int x = 0; x < across; x++) {
      double ink = ink_in(drawing, x * side, y * side, side);
      factor[(gsize)y * stride + (gsize)x] = (guint8)(G_MAXUINT8 * most_ink / fmax(ink, most_ink));
      crowded |= ink > most_ink;
    }
  }
  if (crowded) {
    cairo_surface_mark_dirty(factors);
    cairo_t *cairo = cairo_create(drawing);
    cairo_scale(cairo, side, side);
    cairo_set_source_surface(cairo, factors, 0, 0);
    cairo_pattern_set_extend(cairo_get_source(cairo), CAIRO_EXTEND_PAD);
    cairo_set_operator(cairo, CAIRO_OPERATOR_DEST_IN);
    cairo_paint(cairo);
    cairo_destroy(cairo);
  }
  cairo_surface_destroy(factors);
}
