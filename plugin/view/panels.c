#include "plugin/view/panels.h"

#include <math.h>

#include "plugin/view/curve.h"

void cm_draw_axes(const CmPen *pen, const CmPictureLayout *layout, const CmSubject *subject) {
  CmAxis x = {{-0.5, subject->width - 0.5, .whole = true}, CM_SIDE_BOTTOM, .numbers = false};
  CmAxis y = {{-0.5, subject->height - 0.5, .whole = true}, CM_SIDE_LEFT, true, true, "y (row)"};
  cm_pen_frame(pen, layout->image);
  cm_pen_axis(pen, layout->image, &y);
  if (subject->has_profiles) {
    cm_pen_axis(pen, layout->image, &x);
    cm_pen_axis(pen, layout->rows, &(CmAxis){y.scale, CM_SIDE_LEFT, .downward = true});
  }
  x.numbers = true;
  x.label = "x (column)";
  cm_pen_axis(pen, subject->has_profiles ? layout->columns : layout->image, &x);
}

static CmScale scale_around(const CmPlotted *plotted, const char *field) {
  double least = INFINITY, greatest = -INFINITY;
  for (guint r = 0; r < plotted->count; r++) {
    CmNumbers numbers = cm_record_numbers(plotted->records[r], field);
    for (gsize i = 0; i < numbers.count; i++) {
      least = fmin(least, cm_numbers_at(&numbers, i));
      greatest = fmax(greatest, cm_numbers_at(&numbers, i));
    }
  }
  return cm_scale_around(least, greatest);
}

/* Means are preferred: invalid cells and a region's shape leave no dents in them. */
static void draw_profile(const CmPen *pen, const CmPictureLayout *layout, const CmSubject *subject,
                         bool rows) {
  static const char *const fields[2][2] = {{"col_sums", "col_means"}, {"row_sums", "row_means"}};
  static const char *const labels[2][2] = {{"column sum", "column mean"}, {"row sum", "row mean"}};
  const CmPlotted *plotted = &subject->profiles;
  bool means = cm_record_numbers(plotted->records[0], fields[rows][1]).count > 0;
  CmRect box = rows ? layout->rows : layout->columns;
  CmAxis axis = {scale_around(plotted, fields[rows][means]), rows ? CM_SIDE_BOTTOM : CM_SIDE_LEFT,
                 .numbers = true, .label = labels[rows][means]};
  for (const CmRecord *record = plotted->records; record < plotted->records + plotted->count;
       record++) {
    CmNumbers numbers = cm_record_numbers(*record, fields[rows][means]);
    double start = fmax(0, cm_record_number(*record, rows ? "y" : "x"));
    g_autofree CmPoint *points = g_try_new(CmPoint, numbers.count);
    for (gsize i = 0; points && i < numbers.count; i++) {
      double position = cm_scale_position(&axis.scale, cm_numbers_at(&numbers, i));
      double cell = start + (double)i;
      points[i] =
          rows ? (CmPoint){cm_layout_y(layout, subject, cell), box.x + position * box.width}
               : (CmPoint){cm_layout_x(layout, subject, cell), box.y + (1 - position) * box.height};
    }
    cm_curve_draw(pen, box, points, points ? numbers.count : 0, rows,
                  cm_record_ink(*record, CM_PLOT_INK));
  }
  cm_pen_axis(pen, box, &axis);
}

void cm_draw_profiles(const CmPen *pen, const CmPictureLayout *layout, const CmSubject *subject) {
  cm_pen_frame(pen, layout->rows);
  cm_pen_frame(pen, layout->columns);
  if (subject->profiles.count > 0) {
    draw_profile(pen, layout, subject, true);
    draw_profile(pen, layout, subject, false);
  }
}

/* Each line of pixels shows the fullest bin that touches it. Returns the fullest of all. */
static double gather_bins(CmRecord record, const CmScale *scale, double *counts, int lines) {
  CmNumbers bins = cm_record_numbers(record, "histogram");
  CmScale range = cm_scale_new(cm_record_number(record, "histogram_min"),
                               cm_record_number(record, "histogram_max"), CM_CURVE_LINEAR, false);
  double step = (range.high - range.low) / (double)MAX(bins.count, 1), fullest = 1;
  for (gsize i = 0; i < bins.count; i++) {
    double from = lines * cm_scale_position(scale, range.low + step * (double)i);
    double to = lines * cm_scale_position(scale, range.low + step * (double)(i + 1));
    if (!(to > 0 && from <= lines))
      continue;
    int first = (int)CLAMP(round(from), 0, lines - 1);
    for (int line = first; line < (int)CLAMP(round(to), first + 1, lines); line++)
      counts[line] = fmax(counts[line], cm_numbers_at(&bins, i));
    fullest = fmax(fullest, counts[first]);
  }
  return fullest;
}

void cm_draw_histogram(const CmPen *pen, const CmPictureLayout *layout, const CmSubject *subject,
                       const CmScale *scale) {
  const CmPlotted *plotted = &subject->histograms;
  CmRect box = layout->histogram;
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
    cm_pen_colour(pen, cm_record_ink(plotted->records[r], 0x8c96a0), plotted->count > 1 ? 0.5 : 1);
    cairo_fill(pen->cairo);
  }
  cm_pen_text(pen, "log count",
              (CmText){.x = box.x + box.width,
                       .y = box.y + box.height + 18 * pen->unit,
                       .align = 1,
                       .room = box.width,
                       .colour = CM_FAINT_INK});
}

void cm_draw_colour_bar(const CmPen *pen, const CmPictureLayout *layout, const CmStyle *style,
                        const CmScale *scale, bool any_invalid) {
  CmRect box = layout->bar;
  for (int line = 0; line < (int)box.height; line++)
    cm_pen_fill(pen, (CmRect){box.x, box.y + line, box.width, 1},
                cm_colour_at(style->colours, 1 - line / fmax(1, box.height - 1)));
  cm_pen_frame(pen, box);
  cm_pen_axis(pen, box,
              &(CmAxis){*scale, CM_SIDE_RIGHT, .numbers = true, .label = style->value_label});
  if (!any_invalid)
    return;
  CmRect swatch = {box.x, box.y + box.height + round(31 * pen->unit), box.width, box.width};
  cm_pen_fill(pen, swatch, cm_colour_invalid(style->colours));
  cm_pen_frame(pen, swatch);
  cm_pen_text(
      pen, "invalid",
      (CmText){.x = swatch.x + swatch.width + 9 * pen->unit, .y = swatch.y + swatch.height / 2});
}
