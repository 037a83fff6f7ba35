#include "plugin/view/pen.h"

#include <math.h>
#include <string.h>

enum { TICK = 5, NUMBER_GAP = 9, NUMBER_ROOM = 66, LONGEST_TEXT = 200 };

void gst_cuda_matrix_pen_colour(const GstCudaMatrixPen *pen, uint32_t colour, double opacity) {
  cairo_set_source_rgba(pen->cairo, (colour >> 16 & 0xff) / 255.0, (colour >> 8 & 0xff) / 255.0,
                        (colour & 0xff) / 255.0, opacity);
}

void gst_cuda_matrix_pen_fill(const GstCudaMatrixPen *pen, GstCudaMatrixRect box, uint32_t colour) {
  gst_cuda_matrix_pen_colour(pen, colour, 1);
  cairo_rectangle(pen->cairo, box.x, box.y, box.width, box.height);
  cairo_fill(pen->cairo);
}

static double hairline(const GstCudaMatrixPen *pen) {
  return fmax(1, round(pen->unit));
}

void gst_cuda_matrix_pen_frame(const GstCudaMatrixPen *pen, GstCudaMatrixRect box) {
  double line = hairline(pen);
  gst_cuda_matrix_pen_colour(pen, GST_CUDA_MATRIX_INK, 1);
  cairo_set_line_width(pen->cairo, line);
  cairo_rectangle(pen->cairo, box.x - line / 2, box.y - line / 2, box.width + line,
                  box.height + line);
  cairo_stroke(pen->cairo);
}

void gst_cuda_matrix_pen_stroke_with_halo(const GstCudaMatrixPen *pen, uint32_t colour) {
  cairo_t *cairo = pen->cairo;
  cairo_save(cairo);
  cairo_set_line_cap(cairo, CAIRO_LINE_CAP_SQUARE);
  gst_cuda_matrix_pen_colour(pen, 0, 0.45);
  cairo_set_line_width(cairo, 3.5 * pen->unit);
  cairo_stroke_preserve(cairo);
  gst_cuda_matrix_pen_colour(pen, colour, 1);
  cairo_set_line_width(cairo, 1.6 * pen->unit);
  cairo_stroke(cairo);
  cairo_restore(cairo);
}

/* Cairo draws nothing more once it is given invalid UTF-8. */
static gchar *printable(const char *text) {
  gchar *valid = g_utf8_make_valid(text, (gssize)strnlen(text, LONGEST_TEXT));
  return g_strdelimit(valid, "\t\r\n", ' ');
}

static double set_font(const GstCudaMatrixPen *pen, double size, bool bold) {
  cairo_select_font_face(pen->cairo, "sans-serif", CAIRO_FONT_SLANT_NORMAL,
                         bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
  /* Whole sizes keep cairo's cache of glyphs small. */
  size = fmax(1, round(size * pen->unit));
  cairo_set_font_size(pen->cairo, size);
  return size;
}

static double advance(const GstCudaMatrixPen *pen, const char *text) {
  cairo_text_extents_t extents;
  cairo_text_extents(pen->cairo, text, &extents);
  return extents.x_advance;
}

double gst_cuda_matrix_pen_text_width(const GstCudaMatrixPen *pen, const char *text) {
  g_autofree gchar *shown = printable(text);
  set_font(pen, GST_CUDA_MATRIX_TEXT_SIZE, false);
  return advance(pen, shown);
}

static void cut_short(const GstCudaMatrixPen *pen, GString *text, double room) {
  const char *ellipsis = "…";
  for (gsize kept = text->len; kept > 0 && advance(pen, text->str) > room;) {
    kept = (gsize)(g_utf8_prev_char(text->str + kept) - text->str);
    g_string_append(g_string_truncate(text, kept), ellipsis);
  }
}

double gst_cuda_matrix_pen_text(const GstCudaMatrixPen *pen, const char *text,
                                GstCudaMatrixText how) {
  g_autofree gchar *valid = printable(text);
  g_autoptr(GString) shown = g_string_new(valid);
  double size = set_font(pen, GST_CUDA_MATRIX_TEXT_SIZE, how.bold);
  double width = advance(pen, shown->str);
  if (how.room > 0 && width > how.room) {
    size = set_font(pen, GST_CUDA_MATRIX_TEXT_SIZE * fmax(0.45, 0.92 * how.room / width), how.bold);
    cut_short(pen, shown, how.room);
    width = advance(pen, shown->str);
  }
  const double digit_height = 0.73;
  cairo_save(pen->cairo);
  cairo_translate(pen->cairo, round(how.x), round(how.y));
  if (how.upright)
    cairo_transform(pen->cairo, &(cairo_matrix_t){.yx = -1, .xy = 1});
  cairo_move_to(pen->cairo, round(-how.align * width), round(size * digit_height / 2));
  gst_cuda_matrix_pen_colour(pen, how.colour ? how.colour : GST_CUDA_MATRIX_INK, 1);
  cairo_show_text(pen->cairo, shown->str);
  cairo_restore(pen->cairo);
  cairo_new_path(pen->cairo);
  return width;
}

static void draw_bottom_axis(const GstCudaMatrixPen *pen, GstCudaMatrixRect box,
                             const GstCudaMatrixPlotAxis *axis) {
  double unit = pen->unit, line = hairline(pen), edge = box.y + box.height;
  GstCudaMatrixTick ticks[GST_CUDA_MATRIX_MOST_TICKS];
  int count = gst_cuda_matrix_scale_ticks(&axis->scale, 76 * unit / box.width, ticks);
  double room = count > 1 ? 0.9 * box.width * (ticks[1].position - ticks[0].position) : box.width;
  for (int i = 0; i < count; i++) {
    double x = box.x + ticks[i].position * box.width;
    gst_cuda_matrix_pen_fill(
        pen, (GstCudaMatrixRect){round(x - line / 2), edge, line, line + round(TICK * unit)},
        GST_CUDA_MATRIX_INK);
    if (axis->numbers)
      gst_cuda_matrix_pen_text(
          pen, ticks[i].text,
          (GstCudaMatrixText){.x = x, .y = edge + 18 * unit, .align = 0.5, .room = room});
  }
  if (axis->label)
    gst_cuda_matrix_pen_text(pen, axis->label,
                             (GstCudaMatrixText){.x = box.x + box.width / 2,
                                                 .y = edge + 41 * unit,
                                                 .align = 0.5,
                                                 .room = box.width + 20 * unit});
}

static void draw_side_axis(const GstCudaMatrixPen *pen, GstCudaMatrixRect box,
                           const GstCudaMatrixPlotAxis *axis) {
  bool left = axis->side == GST_CUDA_MATRIX_SIDE_LEFT;
  double unit = pen->unit, line = hairline(pen), length = line + round(TICK * unit);
  double edge = left ? box.x : box.x + box.width, outward = left ? -unit : unit;
  GstCudaMatrixTick ticks[GST_CUDA_MATRIX_MOST_TICKS];
  int count = gst_cuda_matrix_scale_ticks(&axis->scale, fmax(0.09, 32 * unit / box.height), ticks);
  for (int i = 0; i < count; i++) {
    double y = box.y + box.height * (axis->downward ? ticks[i].position : 1 - ticks[i].position);
    gst_cuda_matrix_pen_fill(
        pen, (GstCudaMatrixRect){left ? edge - length : edge, round(y - line / 2), length, line},
        GST_CUDA_MATRIX_INK);
    if (axis->numbers)
      gst_cuda_matrix_pen_text(
          pen, ticks[i].text,
          (GstCudaMatrixText){
              .x = edge + NUMBER_GAP * outward, .y = y, .align = left, .room = NUMBER_ROOM * unit});
  }
  if (axis->label)
    gst_cuda_matrix_pen_text(
        pen, axis->label,
        (GstCudaMatrixText){.x = edge + (NUMBER_GAP + NUMBER_ROOM + 10) * outward,
                            .y = box.y + box.height / 2,
                            .align = 0.5,
                            .room = box.height + 20 * unit,
                            .upright = true});
}

void gst_cuda_matrix_pen_axis(const GstCudaMatrixPen *pen, GstCudaMatrixRect box,
                              const GstCudaMatrixPlotAxis *axis) {
  (axis->side == GST_CUDA_MATRIX_SIDE_BOTTOM ? draw_bottom_axis : draw_side_axis)(pen, box, axis);
}
