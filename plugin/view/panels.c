#include "plugin/view/panels.h"

#include <math.h>

#include "plugin/view/curve.h"

void gst_cuda_matrix_draw_axes(const GstCudaMatrixPen *pen,
                               const GstCudaMatrixPictureLayout *layout,
                               const GstCudaMatrixSubject *subject) {
  GstCudaMatrixPlotAxis x = {
      {-0.5, subject->width - 0.5, .whole = true}, GST_CUDA_MATRIX_SIDE_BOTTOM, .numbers = false};
  GstCudaMatrixPlotAxis y = {{-0.5, subject->height - 0.5, .whole = true},
                             GST_CUDA_MATRIX_SIDE_LEFT,
                             true,
                             true,
                             "y (row)"};
  gst_cuda_matrix_pen_frame(pen, layout->image);
  gst_cuda_matrix_pen_axis(pen, layout->image, &y);
  if (subject->has_profiles) {
    gst_cuda_matrix_pen_axis(pen, layout->image, &x);
    gst_cuda_matrix_pen_axis(
        pen, layout->rows,
        &(GstCudaMatrixPlotAxis){y.scale, GST_CUDA_MATRIX_SIDE_LEFT, .downward = true});
  }
  x.numbers = true;
  x.label = "x (column)";
  gst_cuda_matrix_pen_axis(pen, subject->has_profiles ? layout->columns : layout->image, &x);
}

static GstCudaMatrixScale scale_around(const GstCudaMatrixPlotted *plotted, const char *field) {
  double least, greatest;
  gst_cuda_matrix_records_span(plotted->records, plotted->count, field, &least, &greatest);
  return gst_cuda_matrix_scale_around(least, greatest);
}

/* Means are preferred: invalid cells and a region's shape leave no dents in them. */
static void draw_profile(const GstCudaMatrixPen *pen, const GstCudaMatrixPictureLayout *layout,
                         const GstCudaMatrixSubject *subject, bool rows) {
  static const char *const fields[2][2] = {{"col_sums", "col_means"}, {"row_sums", "row_means"}};
  static const char *const labels[2][2] = {{"column sum", "column mean"}, {"row sum", "row mean"}};
  const GstCudaMatrixPlotted *plotted = &subject->profiles;
  bool means = gst_cuda_matrix_record_numbers(plotted->records[0], fields[rows][1]).count > 0;
  GstCudaMatrixRect box = rows ? layout->rows : layout->columns;
  GstCudaMatrixPlotAxis axis = {scale_around(plotted, fields[rows][means]),
                                rows ? GST_CUDA_MATRIX_SIDE_BOTTOM : GST_CUDA_MATRIX_SIDE_LEFT,
                                .numbers = true, .label = labels[rows][means]};
  for (const GstCudaMatrixRecord *record = plotted->records;
       record < plotted->records + plotted->count; record++) {
    GstCudaMatrixNumbers numbers = gst_cuda_matrix_record_numbers(*record, fields[rows][means]);
    double start = fmax(0, gst_cuda_matrix_record_number(*record, rows ? "y" : "x"));
    g_autofree GstCudaMatrixPoint *points = g_try_new(GstCudaMatrixPoint, numbers.count);
    for (gsize i = 0; points && i < numbers.count; i++) {
      double position =
          gst_cuda_matrix_scale_position(&axis.scale, gst_cuda_matrix_numbers_at(&numbers, i));
      double cell = start + (double)i;
      points[i] = rows ? (GstCudaMatrixPoint){gst_cuda_matrix_layout_y(layout, subject, cell),
                                              box.x + position * box.width}
                       : (GstCudaMatrixPoint){gst_cuda_matrix_layout_x(layout, subject, cell),
                                              box.y + (1 - position) * box.height};
    }
    gst_cuda_matrix_curve_draw(pen, box, points, points ? numbers.count : 0, rows,
                               gst_cuda_matrix_record_ink(*record, GST_CUDA_MATRIX_PLOT_INK));
  }
  gst_cuda_matrix_pen_axis(pen, box, &axis);
}

void gst_cuda_matrix_draw_profiles(const GstCudaMatrixPen *pen,
                                   const GstCudaMatrixPictureLayout *layout,
                                   const GstCudaMatrixSubject *subject) {
  gst_cuda_matrix_pen_frame(pen, layout->rows);
  gst_cuda_matrix_pen_frame(pen, layout->columns);
  if (subject->profiles.count > 0) {
    draw_profile(pen, layout, subject, true);
    draw_profile(pen, layout, subject, false);
  }
}

/* Each line of pixels shows the fullest bin that touches it. Returns the fullest of all. */
static double gather_bins(GstCudaMatrixRecord record, const GstCudaMatrixScale *scale,
                          double *counts, int lines) {
  GstCudaMatrixNumbers bins = gst_cuda_matrix_record_numbers(record, "histogram");
  GstCudaMatrixScale range = gst_cuda_matrix_scale_new(
      gst_cuda_matrix_record_number(record, "histogram_min"),
      gst_cuda_matrix_record_number(record, "histogram_max"), GST_CUDA_MATRIX_CURVE_LINEAR, false);
  double step = (range.high - range.low) / (double)MAX(bins.count, 1), fullest = 1;
  for (gsize i = 0; i < bins.count; i++) {
    double from = lines * gst_cuda_matrix_scale_position(scale, range.low + step * (double)i);
    double to = lines * gst_cuda_matrix_scale_position(scale, range.low + step * (double)(i + 1));
    if (!(to > 0 && from <= lines))
      continue;
    int first = (int)CLAMP(round(from), 0, lines - 1);
    for (int line = first; line < (int)CLAMP(round(to), first + 1, lines); line++)
      counts[line] = fmax(counts[line], gst_cuda_matrix_numbers_at(&bins, i));
    fullest = fmax(fullest, counts[first]);
  }
  return fullest;
}

void gst_cuda_matrix_draw_histogram(const GstCudaMatrixPen *pen,
                                    const GstCudaMatrixPictureLayout *layout,
                                    const GstCudaMatrixSubject *subject,
                                    const GstCudaMatrixScale *scale) {
  const GstCudaMatrixPlotted *plotted = &subject->histograms;
  GstCudaMatrixRect box = layout->histogram;
  int lines = (int)box.height;
  if (plotted->count == 0)
    return;
  g_autofree double *counts = g_new0(double, (gsize)lines * plotted->count);
  double fullest = 1;
  for (gsize r = 0; r < plotted->count; r++)
    fullest = fmax(fullest, gather_bins(plotted->records[r], scale, counts + r * lines, lines));
  for (gsize r = 0; r < plotted->count; r++) {
    for (int line = 0; line < lines; line++) {
      double length = round(box.width * log1p(counts[r * lines + line]) / log1p(fullest));
      cairo_rectangle(pen->cairo, box.x + box.width - length, box.y + lines - 1 - line, length, 1);
    }
    gst_cuda_matrix_pen_colour(pen, gst_cuda_matrix_record_ink(plotted->records[r], 0x8c96a0),
                               plotted->count > 1 ? 0.5 : 1);
    cairo_fill(pen->cairo);
  }
  gst_cuda_matrix_pen_text(pen, "log count",
                           (GstCudaMatrixText){.x = box.x + box.width,
                                               .y = box.y + box.height + 18 * pen->unit,
                                               .align = 1,
                                               .room = box.width,
                                               .colour = GST_CUDA_MATRIX_FAINT_INK});
}

void gst_cuda_matrix_draw_colour_bar(const GstCudaMatrixPen *pen,
                                     const GstCudaMatrixPictureLayout *layout,
                                     const GstCudaMatrixStyle *style,
                                     const GstCudaMatrixScale *scale, bool any_invalid) {
  GstCudaMatrixRect box = layout->bar;
  for (int line = 0; line < (int)box.height; line++)
    gst_cuda_matrix_pen_fill(
        pen, (GstCudaMatrixRect){box.x, box.y + line, box.width, 1},
        gst_cuda_matrix_colour_at(style->colours, 1 - line / fmax(1, box.height - 1)));
  gst_cuda_matrix_pen_frame(pen, box);
  gst_cuda_matrix_pen_axis(pen, box,
                           &(GstCudaMatrixPlotAxis){*scale, GST_CUDA_MATRIX_SIDE_RIGHT,
                                                    .numbers = true, .label = style->value_label});
  if (!any_invalid)
    return;
  GstCudaMatrixRect swatch = {box.x, box.y + box.height + round(31 * pen->unit), box.width,
                              box.width};
  gst_cuda_matrix_pen_fill(pen, swatch, gst_cuda_matrix_colour_invalid(style->colours));
  gst_cuda_matrix_pen_frame(pen, swatch);
  gst_cuda_matrix_pen_text(pen, "invalid",
                           (GstCudaMatrixText){.x = swatch.x + swatch.width + 9 * pen->unit,
                                               .y = swatch.y + swatch.height / 2});
}
