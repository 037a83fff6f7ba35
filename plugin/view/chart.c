#include "plugin/view/chart.h"

#include <math.h>

#include "plugin/view/curve.h"

typedef struct {
  double frame, values[CM_MOST_TRACES];
} Sample;

/* From Okabe and Ito's set, which readers with any colour vision tell apart. */
static const uint32_t inks[CM_MOST_TRACES] = {CM_PLOT_INK, 0xd55e00, 0x009e73,
                                              0xcc79a7,    0xe69f00, 0x56b4e9};

void cm_chart_clear(CmChart *chart) {
  g_free(chart->choice);
  for (int i = 0; i < chart->traces; i++) {
    g_free(chart->keys[i]);
    g_free(chart->names[i]);
  }
  g_clear_pointer(&chart->samples, g_array_unref);
  *chart = (CmChart){0};
}

/* -1 once the traces are all taken. */
static int trace_of(CmChart *chart, CmRecord record) {
  g_autofree gchar *name = cm_record_name(record);
  const gchar *element = GST_STR_NULL(cm_record_text(record, "element"));
  g_autofree gchar *key = g_strdup_printf("%s: %s", element, name);
  uint32_t ink = cm_record_ink(record, 0);
  bool name_taken = false;
  for (int i = 0; i < chart->traces; i++) {
    if (g_str_equal(chart->keys[i], key))
      return i;
    name_taken |= g_str_equal(chart->names[i], name);
    ink = ink == chart->inks[i] ? 0 : ink;
  }
  if (chart->traces == CM_MOST_TRACES)
    return -1;
  chart->inks[chart->traces] = ink ? ink : inks[chart->traces];
  chart->names[chart->traces] = g_strdup(name_taken ? key : name);
  chart->keys[chart->traces] = g_steal_pointer(&key);
  return chart->traces++;
}

static const Sample *sample_at(const CmChart *chart, guint index) {
  return &g_array_index(chart->samples, Sample, index);
}

/* Another choice, or a step back in the stream, begins a new chart. */
static void restart_if_needed(CmChart *chart, const CmSubject *subject) {
  const CmStyle *style = subject->style;
  g_autofree gchar *choice =
      g_strjoin("\n", style->field, GST_STR_NULL(style->element), style->region, NULL);
  if (g_strcmp0(choice, chart->choice) == 0 &&
      (!chart->samples->len ||
       sample_at(chart, chart->samples->len - 1)->frame <= (double)subject->number))
    return;
  cm_chart_clear(chart);
  chart->choice = g_steal_pointer(&choice);
  chart->samples = g_array_new(FALSE, FALSE, sizeof(Sample));
}

static void append(CmChart *chart, const Sample *sample, guint history) {
  g_array_append_val(chart->samples, *sample);
  chart->first = MAX(chart->first + history, chart->samples->len) - history;
  if (chart->first >= history) {
    g_array_remove_range(chart->samples, 0, chart->first);
    chart->first = 0;
  }
}

void cm_chart_add(CmChart *chart, const CmSubject *subject) {
  const CmStyle *style = subject->style;
  restart_if_needed(chart, subject);
  Sample sample = {.frame = (double)subject->number};
  for (int i = 0; i < CM_MOST_TRACES; i++)
    sample.values[i] = NAN;
  int found = 0;
  for (const CmResults *results = subject->results; results < subject->results + subject->n_results;
       results++) {
    CudaMatrixColumn column = cuda_matrix_table_column(&results->table, style->field);
    for (CmRecords each = cm_records_begin(results, style->region);
         found < CM_MOST_TRACES && cm_records_next(&each);) {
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

static CmScale value_scale(const CmChart *chart) {
  double least = INFINITY, greatest = -INFINITY;
  for (guint i = chart->first; i < chart->samples->len; i++) {
    for (int trace = 0; trace < chart->traces; trace++) {
      least = fmin(least, sample_at(chart, i)->values[trace]);
      greatest = fmax(greatest, sample_at(chart, i)->values[trace]);
    }
  }
  return cm_scale_around(least, greatest);
}

/* To the right of the chart, below the colour bar's numbers. */
static void draw_legend(const CmChart *chart, const CmPen *pen, CmRect box) {
  double unit = pen->unit, x = box.x + box.width + 14 * unit;
  for (int trace = 0; trace < chart->traces; trace++) {
    double y = box.y + (trace + 0.5) * box.height / CM_MOST_TRACES;
    cm_pen_fill(pen, (CmRect){x, round(y - unit), 20 * unit, round(3 * unit)}, chart->inks[trace]);
    cm_pen_text(pen, chart->names[trace], (CmText){.x = x + 28 * unit, .y = y, .room = 280 * unit});
  }
}

void cm_chart_draw(const CmChart *chart, const CmPen *pen, CmRect box, const char *field) {
  guint count = chart->samples->len - chart->first;
  const Sample *samples = sample_at(chart, chart->first);
  CmAxis frames = {cm_scale_new(samples[0].frame, samples[count - 1].frame, CM_CURVE_LINEAR, true),
                   CM_SIDE_BOTTOM, .numbers = true, .label = "frame"};
  CmAxis values = {value_scale(chart), CM_SIDE_LEFT, .numbers = true, .label = field};
  g_autofree CmPoint *points = g_new(CmPoint, count);
  for (int trace = 0; trace < chart->traces; trace++) {
    for (guint i = 0; i < count; i++)
      points[i] = (CmPoint){
          box.x + box.width * cm_scale_position(&frames.scale, samples[i].frame),
          box.y + box.height * (1 - cm_scale_position(&values.scale, samples[i].values[trace]))};
    cm_curve_draw(pen, box, points, count, false, chart->inks[trace]);
  }
  cm_pen_frame(pen, box);
  cm_pen_axis(pen, box, &frames);
  cm_pen_axis(pen, box, &values);
  draw_legend(chart, pen, box);
}
