#include "plugin/view/panels.h"

#include <math.h>

#include "plugin/results/reading.h"
#include "plugin/view/curve.h"

void cm_draw_title(const CmPen *pen, const CmPictureLayout *layout, const CmSubject *subject) {
  CmRect box = layout->title;
  g_autoptr(GString) moment = g_string_new(NULL);
  g_string_printf(moment, "frame %" G_GINT64_FORMAT, subject->number);
  if (GST_CLOCK_TIME_IS_VALID(subject->time))
    g_string_append_printf(moment, ", %" G_GUINT64_FORMAT ".%03u s", subject->time / GST_SECOND,
                           (guint)(subject->time / GST_MSECOND % 1000));
  double y = box.y + 0.45 * box.height;
  double taken = cm_pen_text(pen, moment->str,
                             (CmText){.x = box.x + box.width,
                                      .y = y,
                                      .align = 1,
                                      .room = 0.6 * box.width,
                                      .colour = CM_FAINT_INK});
  g_autofree gchar *size =
      g_strdup_printf("%d × %d %s", subject->width, subject->height, cm_type_name(subject->type));
  cm_pen_text(pen, subject->style->title ? subject->style->title : size,
              (CmText){.x = box.x, .y = y, .room = 0.95 * box.width - taken, .bold = true});
}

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

static double number_at(const GstCudaMatrixNumbers *numbers, gsize index) {
  return cm_value_to_double(numbers->type, numbers->values[index]);
}

static void find_extremes(const GstCudaMatrixNumbers *numbers, double *least, double *greatest) {
  *least = INFINITY;
  *greatest = -INFINITY;
  for (gsize i = 0; i < numbers->count; i++) {
    *least = fmin(*least, number_at(numbers, i));
    *greatest = fmax(*greatest, number_at(numbers, i));
  }
}

/* Means are preferred: invalid cells and a region's shape leave no dents in them. */
static void draw_profile(const CmPen *pen, const CmPictureLayout *layout, const CmSubject *subject,
                         bool rows) {
  static const char *const fields[2][2] = {{"col_sums", "col_means"}, {"row_sums", "row_means"}};
  static const char *const labels[2][2] = {{"column sum", "column mean"}, {"row sum", "row mean"}};
  const GstStructure *record = subject->profiles;
  bool means = gst_structure_has_field(record, fields[rows][1]);
  GstCudaMatrixNumbers numbers;
  if (!gst_cuda_matrix_numbers_map(&numbers, gst_structure_get_value(record, fields[rows][means])))
    return;
  double least, greatest, start = fmax(0, gst_cuda_matrix_record_number(record, rows ? "y" : "x"));
  find_extremes(&numbers, &least, &greatest);
  CmRect box = rows ? layout->rows : layout->columns;
  CmAxis axis = {cm_scale_around(least, greatest), rows ? CM_SIDE_BOTTOM : CM_SIDE_LEFT,
                 .numbers = true, .label = labels[rows][means]};
  g_autofree CmPoint *points = g_try_new(CmPoint, numbers.count);
  for (gsize i = 0; points && i < numbers.count; i++) {
    double position = cm_scale_position(&axis.scale, number_at(&numbers, i));
    double cell = start + (double)i;
    points[i] =
        rows ? (CmPoint){cm_layout_y(layout, subject, cell), box.x + position * box.width}
             : (CmPoint){cm_layout_x(layout, subject, cell), box.y + (1 - position) * box.height};
  }
  cm_curve_draw(pen, box, points, points ? numbers.count : 0, rows, CM_PLOT_INK);
  cm_pen_axis(pen, box, &axis);
  gst_cuda_matrix_numbers_clear(&numbers);
}

void cm_draw_profiles(const CmPen *pen, const CmPictureLayout *layout, const CmSubject *subject) {
  cm_pen_frame(pen, layout->rows);
  cm_pen_frame(pen, layout->columns);
  if (subject->profiles) {
    draw_profile(pen, layout, subject, true);
    draw_profile(pen, layout, subject, false);
  }
}

/* Each line of pixels shows the fullest bin that touches it. */
static void draw_bins(const CmPen *pen, CmRect box, const GstCudaMatrixNumbers *bins,
                      const CmScale *range, const CmScale *scale) {
  int lines = (int)box.height;
  g_autofree double *counts = g_new0(double, lines);
  double step = (range->high - range->low) / (double)bins->count, fullest = 1;
  for (gsize i = 0; i < bins->count; i++) {
    double from = lines * cm_scale_position(scale, range->low + step * (double)i);
    double to = lines * cm_scale_position(scale, range->low + step * (double)(i + 1));
    if (!(to > 0 && from <= lines))
      continue;
    int first = (int)CLAMP(round(from), 0, lines - 1);
    for (int line = first; line < (int)CLAMP(round(to), first + 1, lines); line++)
      counts[line] = fmax(counts[line], number_at(bins, i));
    fullest = fmax(fullest, counts[first]);
  }
  for (int line = 0; line < lines; line++) {
    double length = round(box.width * log1p(counts[line]) / log1p(fullest));
    cairo_rectangle(pen->cairo, box.x + box.width - length, box.y + lines - 1 - line, length, 1);
  }
  cm_pen_colour(pen, 0x8c96a0, 1);
  cairo_fill(pen->cairo);
}

void cm_draw_histogram(const CmPen *pen, const CmPictureLayout *layout, const CmSubject *subject,
                       const CmScale *scale) {
  CmRect box = layout->histogram;
  const GstStructure *record = subject->histogram;
  GstCudaMatrixNumbers bins;
  if (!record || !gst_cuda_matrix_numbers_map(&bins, gst_structure_get_value(record, "histogram")))
    return;
  CmScale range =
      cm_scale_new(gst_cuda_matrix_record_number(record, "histogram_min"),
                   gst_cuda_matrix_record_number(record, "histogram_max"), CM_CURVE_LINEAR, false);
  draw_bins(pen, box, &bins, &range, scale);
  gst_cuda_matrix_numbers_clear(&bins);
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

gchar *cm_record_name(const GstStructure *record) {
  const gchar *a = gst_structure_get_string(record, "region_a");
  const gchar *b = gst_structure_get_string(record, "region_b");
  if (a && b)
    return g_strdup_printf("%s vs %s", a, g_str_equal(a, b) ? "reference" : b);
  const gchar *name = gst_structure_get_string(record, "region");
  name = name ? name : gst_structure_get_string(record, "element");
  return g_strdup(name ? name : gst_structure_get_name(record));
}

/* The others say which record it is, or can be seen in the picture. */
static bool is_figure(const gchar *field) {
  static const gchar *const others[] = {"frame", "pts",           "running_time",  "x",     "y",
                                        "width", "height",        "min_x",         "min_y", "max_x",
                                        "max_y", "histogram_min", "histogram_max", NULL};
  return !g_strv_contains(others, field);
}

/* Takes the lines that it draws from the top of the box. */
static void draw_record(const CmPen *pen, CmRect *box, const GstStructure *record) {
  double line = CM_LINE_HEIGHT * pen->unit, bottom = box->y + box->height, y = box->y + line / 3;
  if (box->height < 2 * line)
    return;
  g_autofree gchar *name = cm_record_name(record);
  cm_pen_text(pen, name, (CmText){.x = box->x, .y = y, .room = box->width, .bold = true});
  for (gint i = 0; i < gst_structure_n_fields(record) && y + 1.5 * line <= bottom; i++) {
    const gchar *field = gst_structure_nth_field_name(record, i);
    CmType type;
    CmValue value;
    if (!is_figure(field) ||
        !gst_cuda_matrix_value_number(gst_structure_get_value(record, field), &type, &value))
      continue;
    char text[CM_NUMBER_SIZE];
    cm_number_text(text, cm_value_to_double(type, value), type == CM_FLOAT64 ? 6 : 12);
    y += line;
    double taken = cm_pen_text(
        pen, field,
        (CmText){.x = box->x, .y = y, .room = 0.6 * box->width, .colour = CM_FAINT_INK});
    cm_pen_text(
        pen, text,
        (CmText){.x = box->x + box->width, .y = y, .align = 1, .room = 0.96 * box->width - taken});
  }
  box->y = y + 1.2 * line;
  box->height = bottom - box->y;
}

/* Each element has its first chosen record shown, and more while they fit in its share of the room.
 */
void cm_draw_figures(const CmPen *pen, const CmPictureLayout *layout, const CmSubject *subject) {
  CmRect box = layout->figures;
  guint elements = subject->style->element ? 1 : gst_cuda_matrix_array_size(subject->declarations);
  double share = box.height / MAX(elements, 1), room = 0, last_height = 0;
  const gchar *previous = NULL;
  for (guint i = 0; i < gst_cuda_matrix_array_size(subject->records); i++) {
    const GstStructure *record = gst_cuda_matrix_array_structure(subject->records, i);
    const gchar *element = gst_structure_get_string(record, "element");
    bool is_first = g_strcmp0(element, previous) != 0;
    if ((!is_first && last_height > fmin(room, box.height)) ||
        !gst_cuda_matrix_record_is_of(record, subject->style->element, subject->style->region))
      continue;
    double top = box.y;
    draw_record(pen, &box, record);
    last_height = box.y - top;
    room = (is_first ? share : room) - last_height;
    previous = element;
  }
}
