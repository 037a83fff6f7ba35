#include "plugin/view/picture.h"

#include "caps/fail.h"
#include "plugin/view/figures.h"
#include "plugin/view/panels.h"
#include "plugin/view/radial.h"

static void paint_image(const GstCudaMatrixPainter *painter, const GstCudaMatrixPen *pen,
                        const CmPlane *canvas, GstCudaMatrixRect image) {
  cairo_rectangle(pen->cairo, 0, 0, (double)canvas->width, (double)canvas->height);
  cairo_rectangle(pen->cairo, image.x + image.width, image.y, -image.width, image.height);
  gst_cuda_matrix_pen_colour(pen, GST_CUDA_MATRIX_PAPER, 1);
  cairo_fill(pen->cairo);

  CmPlane pixels = *canvas;
  pixels.data = (uint8_t *)canvas->data + (int64_t)image.y * canvas->stride +
                (int64_t)image.x * canvas->cell_size;
  pixels.width = (int64_t)image.width;
  pixels.height = (int64_t)image.height;
  cairo_surface_flush(cairo_get_target(pen->cairo));
  gst_cuda_matrix_raster_paint(&painter->raster, &painter->palette, &pixels);
  cairo_surface_mark_dirty(cairo_get_target(pen->cairo));
}

static void draw_margins(const GstCudaMatrixPainter *painter, const GstCudaMatrixPen *pen,
                         const GstCudaMatrixPictureLayout *layout,
                         const GstCudaMatrixSubject *subject) {
  const GstCudaMatrixScale *scale = &painter->palette.scale;
  gst_cuda_matrix_draw_title(pen, layout, subject);
  gst_cuda_matrix_draw_axes(pen, layout, subject);
  if (subject->has_profiles)
    gst_cuda_matrix_draw_profiles(pen, layout, subject);
  gst_cuda_matrix_draw_histogram(pen, layout, subject, scale);
  gst_cuda_matrix_draw_colour_bar(pen, layout, subject->style, scale, painter->raster.any_invalid);
  gst_cuda_matrix_draw_figures(pen, layout, subject);
  if (subject->radial)
    gst_cuda_matrix_draw_radial(pen, layout->radial, subject);
  if (subject->style->field)
    gst_cuda_matrix_chart_draw(&painter->chart, pen, layout->chart, subject->style->field);
}

static GstCudaMatrixPen open_pen(const CmPlane *canvas, double unit) {
  cairo_surface_t *surface =
      cairo_image_surface_create_for_data(canvas->data, CAIRO_FORMAT_ARGB32, (int)canvas->width,
                                          (int)canvas->height, (int)canvas->stride);
  GstCudaMatrixPen pen = {cairo_create(surface), unit};
  cairo_surface_destroy(surface);
  return pen;
}

static gboolean fail(GError **error, const char *why) {
  return GST_CUDA_MATRIX_FAIL(error, RESOURCE, FAILED, "Cannot draw the picture: %s", why);
}

gboolean gst_cuda_matrix_painter_draw(GstCudaMatrixPainter *painter,
                                      const GstCudaMatrixSubject *subject, const CmPlane *canvas,
                                      GError **error) {
  const GstCudaMatrixStyle *style = subject->style;
  g_auto(GstCudaMatrixCells) cells = {0};
  if (!gst_cuda_matrix_cells_map(&cells, subject, error))
    return FALSE;
  if (style->field)
    gst_cuda_matrix_chart_add(&painter->chart, subject);
  GstCudaMatrixPictureLayout layout =
      gst_cuda_matrix_layout_new(subject, (int)canvas->width, (int)canvas->height);
  if (!gst_cuda_matrix_raster_read(&painter->raster, &cells, (int)layout.image.width,
                                   (int)layout.image.height, style->shrink))
    return fail(error, "out of memory");
  GstCudaMatrixScale scale = gst_cuda_matrix_raster_scale(&painter->raster, style);
  gst_cuda_matrix_colour_table_set(&painter->palette, style->colours, &scale);

  GstCudaMatrixPen pen = open_pen(canvas, layout.unit);
  paint_image(painter, &pen, canvas, layout.image);
  gst_cuda_matrix_overlay_draw(&painter->overlay, &pen, &layout, subject);
  if (style->margins)
    draw_margins(painter, &pen, &layout, subject);
  cairo_status_t status = cairo_status(pen.cairo);
  cairo_destroy(pen.cairo);
  return status == CAIRO_STATUS_SUCCESS || fail(error, cairo_status_to_string(status));
}

void gst_cuda_matrix_painter_clear(GstCudaMatrixPainter *painter) {
  gst_cuda_matrix_raster_clear(&painter->raster);
  gst_cuda_matrix_overlay_clear(&painter->overlay);
  gst_cuda_matrix_chart_clear(&painter->chart);
}
