#include "plugin/view/chart.h"

#include <math.h>

typedef struct {
  double frame, values[GST_CUDA_MATRIX_MOST_TRACES];
} Sample;

void gst_cuda_matrix_chart_clear(GstCudaMatrixChart *chart) {
  g_free(chart->choice);
  for (int i = 0; i < chart->traces; i++) {
    g_free(chart->keys[i]);
    g_free(chart->names[i]);
  }
  g_clear_pointer(&chart->samples, g_array_unref);
  *chart = (GstCudaMatrixChart){0};
}

/* -1 once the traces are all taken. */
static int trace_of(GstCudaMatrixChart *chart, GstCudaMatrixRecord record) {
  g_autofree gchar *name = gst_cuda_matrix_record_name(record);
  const gchar *element = GST_STR_NULL(gst_cuda_matrix_record_text(record, "element"));
  g_autofree gchar *key = g_strdup_printf("%s: %s", element, name);
  uint32_t ink = gst_cuda_matrix_record_ink(record, 0);
  bool name_taken = false;
  for (int i = 0; i < chart->traces; i++) {
    if (g_str_equal(chart->keys[i], key))
      return i;
    name_taken |= g_str_equal(chart->names[i], name);
    ink = ink == chart->inks[i] ? 0 : ink;
  }
  if (chart->traces == GST_CUDA_MATRIX_MOST_TRACES)
    return -1;
  chart->inks[chart->traces] = ink ? ink : gst_cuda_matrix_trace_ink(chart->traces);
  chart->names[chart->traces] = g_strdup(name_taken ? key : name);
  chart->keys[chart->traces] = g_steal_pointer(&key);
  return chart->traces++;
}

static const Sample *sample_at(const GstCudaMatrixChart *chart, guint index) {
  return &g_array_index(chart->samples, Sample, index);
}

/* Another choice, or a step back in the stream, begins a new chart. */
static void restart_if_needed(GstCudaMatrixChart *chart, const GstCudaMatrixSubject *subject) {
  const GstCudaMatrixStyle *style = subject->style;
  g_autofree gchar *choice =
      g_strjoin("\n", style->field, GST_STR_NULL(style->element), style->region, NULL);
  if (g_strcmp0(choice, chart->choice) == 0 &&
      (!chart->samples->len ||
       sample_at(chart, chart->samples->len - 1)->frame <= (double)subject->number))
    return;
  gst_cuda_matrix_chart_clear(chart);
  chart->choice = g_steal_pointer(&choice);
  chart->samples = g_array_new(FALSE, FALSE, sizeof(Sample));
}

static void append(GstCudaMatrixChart *chart, const Sample *sample, guint history) {
  g_array_append_val(chart->samples, *sample);
  chart->first = MAX(chart->first + history, chart->samples->len) - history;
  if (chart->first >= history) {
    g_array_remove_range(chart->samples, 0, chart->first);
    chart->first = 0;
  }
}

void gst_cuda_matrix_chart_add(GstCudaMatrixChart *chart, const GstCudaMatrixSubject *subject) {
  const GstCudaMatrixStyle *style = subject->style;
  restart_if_needed(chart, subject);
  Sample sample = {.frame = (double)subject->number};
  for (int i = 0; i < GST_CUDA_MATRIX_MOST_TRACES; i++)
    sample.values[i] = NAN;
  int found = 0;
  for (const GstCudaMatrixResults *results = subject->results;
       results < subject->results + subject->n_results; results++) {
    CudaMatrixColumn column = cuda_matrix_table_column(&results->table, style->field);
    for (GstCudaMatrixRecords each = gst_cuda_matrix_records_begin(results, style->region);
         found < GST_CUDA_MATRIX_MOST_TRACES && gst_cuda_matrix_records_next(&each);) {
      double value = cuda_matrix_column_get_double(&column, each.record.row);
      int trace = isnan(value) ? -1 : trace_of(chart, each.record);
      if (trace >= 0 && isnan(sample.values[trace])) {
        sample.values[trace] = value;
        found++;
      }
    }
  }
  append(chart, &sample, style->history);
}

static GstCudaMatrixScale value_scale(const GstCudaMatrixChart *chart) {
  double least = INFINITY, greatest = -INFINITY;
  for (guint i = chart->first; i < chart->samples->len; i++) {
    for (int trace = 0; trace < chart->traces; trace++) {
      least = fmin(least, sample_at(chart, i)->values[trace]);
      greatest = fmax(greatest, sample_at(chart, i)->values[trace]);
    }
  }
  return gst_cuda_matrix_scale_around(least, greatest);
}

void gst_cuda_matrix_chart_draw(const GstCudaMatrixChart *chart, const GstCudaMatrixPen *pen,
                                GstCudaMatrixRect box, const char *field) {
  guint count = chart->samples->len - chart->first;
  const Sample *samples = sample_at(chart, chart->first);
  GstCudaMatrixPlotAxis frames = {gst_cuda_matrix_scale_new(samples[0].frame,
                                                            samples[count - 1].frame,
                                                            GST_CUDA_MATRIX_CURVE_LINEAR, true),
                                  GST_CUDA_MATRIX_SIDE_BOTTOM, .numbers = true, .label = "frame"};
  GstCudaMatrixPlotAxis values = {value_scale(chart), GST_CUDA_MATRIX_SIDE_LEFT, .numbers = true,
                                  .label = field};
  g_autofree GstCudaMatrixPoint *points = g_new(GstCudaMatrixPoint, count);
  for (int trace = 0; trace < chart->traces; trace++) {
    for (guint i = 0; i < count; i++)
      points[i] = (GstCudaMatrixPoint){
          box.x + box.width * gst_cuda_matrix_scale_position(&frames.scale, samples[i].frame),
          box.y + box.height * (1 - gst_cuda_matrix_scale_position(&values.scale,
                                                                   samples[i].values[trace]))};
    gst_cuda_matrix_curve_draw(pen, box, points, count, false, chart->inks[trace]);
    gst_cuda_matrix_legend_draw(pen, box, trace, chart->names[trace], chart->inks[trace]);
  }
  gst_cuda_matrix_pen_frame(pen, box);
  gst_cuda_matrix_pen_axis(pen, box, &frames);
  gst_cuda_matrix_pen_axis(pen, box, &values);
}
