#include "plugin/view/figures.h"

#include "plugin/results/origin.h"

static gchar *describe_moment(const GstCudaMatrixSubject *subject) {
  const GstStructure *origin = gst_cuda_matrix_origin_get(subject->buffer);
  const gchar *file = origin ? gst_structure_get_string(origin, "file") : NULL;
  GstClockTime time = GST_BUFFER_PTS(subject->buffer);
  GString *moment = g_string_new(NULL);
  g_string_printf(moment, "frame %" G_GINT64_FORMAT, subject->number);
  for (gint i = 0; origin && i < gst_structure_n_fields(origin); i++) {
    const gchar *axis = gst_structure_nth_field_name(origin, (guint)i);
    gint64 index;
    if (gst_structure_get_int64(origin, axis, &index))
      g_string_append_printf(moment, ", %s %" G_GINT64_FORMAT, axis, index);
  }
  if (GST_CLOCK_TIME_IS_VALID(time))
    g_string_append_printf(moment, ", %" G_GUINT64_FORMAT ".%03u s", time / GST_SECOND,
                           (guint)(time / GST_MSECOND % 1000));
  if (file)
    g_string_append_printf(moment, ", %s", strrchr(file, '/') ? strrchr(file, '/') + 1 : file);
  return g_string_free(moment, FALSE);
}

/* Which colour is drawn is said under any title. */
static gchar *describe_frame(const GstCudaMatrixSubject *subject) {
  const GstCudaMatrixFormat *format = subject->frame.format;
  const gchar *component = subject->components.count > 1
                               ? "mean of R, G and B"
                               : gst_cuda_matrix_component_name(format, subject->components.first);
  GString *title = g_string_new(subject->style->title);
  if (!subject->style->title)
    g_string_printf(title, "%d × %d %s", subject->width, subject->height,
                    cm_type_name(format->type));
  if (component && title->len > 0 && !g_str_equal(component, "Y"))
    g_string_append_printf(title, ", %s", component);
  return g_string_free(title, FALSE);
}

void gst_cuda_matrix_draw_title(const GstCudaMatrixPen *pen,
                                const GstCudaMatrixPictureLayout *layout,
                                const GstCudaMatrixSubject *subject) {
  GstCudaMatrixRect box = layout->title;
  g_autofree gchar *moment = describe_moment(subject), *title = describe_frame(subject);
  double y = box.y + 0.45 * box.height;
  double taken = gst_cuda_matrix_pen_text(pen, moment,
                                          (GstCudaMatrixText){.x = box.x + box.width,
                                                              .y = y,
                                                              .align = 1,
                                                              .room = 0.6 * box.width,
                                                              .colour = GST_CUDA_MATRIX_FAINT_INK});
  gst_cuda_matrix_pen_text(
      pen, title,
      (GstCudaMatrixText){.x = box.x, .y = y, .room = 0.95 * box.width - taken, .bold = true});
}

/* The others say which record it is, or can be seen in the picture or its title. */
static bool is_figure(const gchar *field, const GstStructure *origin) {
  static const gchar *const others[] = {
      "frame", "pts",           "running_time",  "x",      "y",
      "width", "height",        "min_x",         "min_y",  "max_x",
      "max_y", "histogram_min", "histogram_max", "object", NULL};
  return !g_strv_contains(others, field) && !(origin && gst_structure_has_field(origin, field));
}

/* Takes the lines that it draws from the top of the box. */
static void draw_record(const GstCudaMatrixPen *pen, GstCudaMatrixRect *box,
                        GstCudaMatrixRecord record, const GstStructure *origin) {
  double line = GST_CUDA_MATRIX_LINE_HEIGHT * pen->unit, bottom = box->y + box->height,
         y = box->y + line / 3;
  if (box->height < 2 * line)
    return;
  g_autofree gchar *name = gst_cuda_matrix_record_name(record);
  gst_cuda_matrix_pen_text(
      pen, name, (GstCudaMatrixText){.x = box->x, .y = y, .room = box->width, .bold = true});
  for (guint i = 0; i < record.table->n_columns && y + 1.5 * line <= bottom; i++) {
    const gchar *field = cuda_matrix_table_name(record.table, i);
    CudaMatrixColumn column = cuda_matrix_table_nth_column(record.table, i);
    double value = cuda_matrix_column_get_double(&column, record.row);
    if (isnan(value) || !is_figure(field, origin))
      continue;
    char text[GST_CUDA_MATRIX_NUMBER_SIZE];
    gst_cuda_matrix_number_text(text, value, column.type == CUDA_MATRIX_FLOAT64 ? 6 : 12);
    y += line;
    double taken = gst_cuda_matrix_pen_text(
        pen, field,
        (GstCudaMatrixText){
            .x = box->x, .y = y, .room = 0.6 * box->width, .colour = GST_CUDA_MATRIX_FAINT_INK});
    gst_cuda_matrix_pen_text(
        pen, text,
        (GstCudaMatrixText){
            .x = box->x + box->width, .y = y, .align = 1, .room = 0.96 * box->width - taken});
  }
  box->y = y + 1.2 * line;
  box->height = bottom - box->y;
}

/* Each element has its first record shown, and more while they fit in its share of the room. */
void gst_cuda_matrix_draw_figures(const GstCudaMatrixPen *pen,
                                  const GstCudaMatrixPictureLayout *layout,
                                  const GstCudaMatrixSubject *subject) {
  const GstStructure *origin = gst_cuda_matrix_origin_get(subject->buffer);
  GstCudaMatrixRect box = layout->figures;
  guint sharing = subject->n_results - (subject->radial != NULL);
  for (guint i = 0; i < subject->n_results; i++) {
    if (gst_cuda_matrix_results_are_radial(&subject->results[i]))
      continue;
    double room = layout->figures.height / sharing;
    for (GstCudaMatrixRecords each =
             gst_cuda_matrix_records_begin(&subject->results[i], subject->style->region);
         gst_cuda_matrix_records_next(&each);) {
      double top = box.y;
      draw_record(pen, &box, each.record, origin);
      double height = box.y - top;
      room -= height;
      if (height == 0 || height > fmin(room, box.height))
        break;
    }
  }
}
