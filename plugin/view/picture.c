#include "plugin/view/picture.h"

#include "caps/fail.h"
#include "plugin/view/figures.h"
#include "plugin/view/panels.h"

static void paint_image(const CmPainter *painter, const CmPen *pen, const CmPlane *canvas,
                        CmRect image) {
  cairo_rectangle(pen->cairo, 0, 0, (double)canvas->width, (double)canvas->height);
  cairo_rectangle(pen->cairo, image.x + image.width, image.y, -image.width, image.height);
  cm_pen_colour(pen, CM_PAPER, 1);
  cairo_fill(pen->cairo);

  CmPlane pixels = *canvas;
  pixels.data = (uint8_t *)canvas->data + (int64_t)image.y * canvas->stride +
                (int64_t)image.x * canvas->cell_size;
  pixels.width = (int64_t)image.width;
  pixels.height = (int64_t)image.height;
  cairo_surface_flush(cairo_get_target(pen->cairo));
  cm_raster_paint(&painter->raster, &painter->palette, &pixels);
  cairo_surface_mark_dirty(cairo_get_target(pen->cairo));
}

static void draw_margins(const CmPainter *painter, const CmPen *pen, const CmPictureLayout *layout,
                         const CmSubject *subject) {
  const CmScale *scale = &painter->palette.scale;
  cm_draw_title(pen, layout, subject);
  cm_draw_axes(pen, layout, subject);
  if (subject->has_profiles)
    cm_draw_profiles(pen, layout, subject);
  cm_draw_histogram(pen, layout, subject, scale);
  cm_draw_colour_bar(pen, layout, subject->style, scale, painter->raster.any_invalid);
  cm_draw_figures(pen, layout, subject);
  if (subject->style->field)
    cm_chart_draw(&painter->chart, pen, layout->chart, subject->style->field);
}

static CmPen open_pen(const CmPlane *canvas, double unit) {
  cairo_surface_t *surface =
      cairo_image_surface_create_for_data(canvas->data, CAIRO_FORMAT_ARGB32, (int)canvas->width,
                                          (int)canvas->height, (int)canvas->stride);
  CmPen pen = {cairo_create(surface), unit};
  cairo_surface_destroy(surface);
  return pen;
}

static gboolean fail(GError **error, const char *why) {
  return GST_CUDA_MATRIX_FAIL(error, RESOURCE, FAILED, "Cannot draw the picture: %s", why);
}

gboolean cm_painter_draw(CmPainter *painter, const CmSubject *subject, const CmPlane *canvas,
                         GError **error) {
  const CmStyle *style = subject->style;
  g_auto(CmCells) cells = {0};
  if (!cm_cells_map(&cells, subject, error))
    return FALSE;
  if (style->field)
    cm_chart_add(&painter->chart, subject);
  CmPictureLayout layout = cm_layout_new(subject, (int)canvas->width, (int)canvas->height);
  if (!cm_raster_read(&painter->raster, &cells, (int)layout.image.width, (int)layout.image.height,
                      style->shrink))
    return fail(error, "out of memory");
  CmScale scale = cm_raster_scale(&painter->raster, style);
  cm_palette_set(&painter->palette, style->colours, &scale);

  CmPen pen = open_pen(canvas, layout.unit);
  paint_image(painter, &pen, canvas, layout.image);
  cm_overlay_draw(&painter->overlay, &pen, &layout, subject);
  if (style->margins)
    draw_margins(painter, &pen, &layout, subject);
  cairo_status_t status = cairo_status(pen.cairo);
  cairo_destroy(pen.cairo);
  return status == CAIRO_STATUS_SUCCESS || fail(error, cairo_status_to_string(status));
}

void cm_painter_clear(CmPainter *painter) {
  cm_raster_clear(&painter->raster);
  cm_overlay_clear(&painter->overlay);
  cm_chart_clear(&painter->chart);
}
