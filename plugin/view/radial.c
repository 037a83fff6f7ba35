#include "plugin/view/radial.h"

#include <math.h>

#include "plugin/view/curve.h"

typedef struct {
  GstCudaMatrixRecord records[GST_CUDA_MATRIX_MOST_TRACES];
  int count;
} Traces;

/* Of more records than there are inks, those at equal steps. */
static Traces choose_traces(const GstCudaMatrixResults *results) {
  Traces traces = {0};
  gint64 all = 0, index = 0;
  for (GstCudaMatrixRecords each = gst_cuda_matrix_records_begin(results, NULL);
       gst_cuda_matrix_records_next(&each);)
    all++;
  gint64 step = (all + GST_CUDA_MATRIX_MOST_TRACES - 1) / GST_CUDA_MATRIX_MOST_TRACES;
  for (GstCudaMatrixRecords each = gst_cuda_matrix_records_begin(results, NULL);
       step > 0 && gst_cuda_matrix_records_next(&each);)
    if (index++ % step == 0)
      traces.records[traces.count++] = each.record;
  return traces;
}

static const char *label_of(const GstStructure *declaration) {
  const gchar *unit = gst_structure_get_string(declaration, "unit");
  return g_strcmp0(unit, "2theta") == 0 ? "2θ (degrees)"
         : g_strcmp0(unit, "q") == 0    ? "q (1/nm)"
                                        : "radius (cells)";
}

static void draw_trace(const GstCudaMatrixPen *pen, GstCudaMatrixRect box,
                       const GstCudaMatrixPlotAxis axes[2], GstCudaMatrixRecord record,
                       uint32_t ink) {
  GstCudaMatrixNumbers positions = gst_cuda_matrix_record_numbers(record, "position");
  GstCudaMatrixNumbers values = gst_cuda_matrix_record_numbers(record, "intensity");
  gsize count = MIN(positions.count, values.count);
  g_autofree GstCudaMatrixPoint *points = g_try_new(GstCudaMatrixPoint, count);
  for (gsize i = 0; points && i < count; i++) {
    double x = gst_cuda_matrix_numbers_at(&positions, i),
           y = gst_cuda_matrix_numbers_at(&values, i);
    points[i] = (GstCudaMatrixPoint){
        box.x + box.width * gst_cuda_matrix_scale_position(&axes[0].scale, x),
        isnan(y) ? NAN
                 : box.y + box.height * (1 - gst_cuda_matrix_scale_position(&axes[1].scale, y))};
  }
  gst_cuda_matrix_curve_draw(pen, box, points, points ? count : 0, false, ink);
}

/* The intensity has the colour bar's curve. */
void gst_cuda_matrix_draw_radial(const GstCudaMatrixPen *pen, GstCudaMatrixRect box,
                                 const GstCudaMatrixSubject *subject) {
  Traces traces = choose_traces(subject->radial);
  GstCudaMatrixCurve curve = subject->style->curve;
  double first, last, least, greatest;
  gst_cuda_matrix_records_span(traces.records, (guint)traces.count, "position", &first, &last);
  gst_cuda_matrix_records_span(traces.records, (guint)traces.count, "intensity", &least, &greatest);
  gsize bins =
      traces.count ? gst_cuda_matrix_record_numbers(traces.records[0], "position").count : 0;
  double half_bin = bins > 1 ? (last - first) / (double)(bins - 1) / 2 : 0;
  GstCudaMatrixPlotAxis axes[] = {
      {gst_cuda_matrix_scale_new(first - half_bin, last + half_bin, GST_CUDA_MATRIX_CURVE_LINEAR,
                                 false),
       GST_CUDA_MATRIX_SIDE_BOTTOM, .numbers = true,
       .label = label_of(subject->radial->table.declaration)},
      {curve == GST_CUDA_MATRIX_CURVE_LINEAR
           ? gst_cuda_matrix_scale_around(least, greatest)
           : gst_cuda_matrix_scale_new(least, greatest + (greatest - least) / 8, curve, false),
       GST_CUDA_MATRIX_SIDE_LEFT, .numbers = true, .label = "intensity"}};
  for (int i = 0; i < traces.count; i++) {
    GstCudaMatrixRecord record = traces.records[i];
    uint32_t ink = gst_cuda_matrix_trace_ink(i);
    if (!gst_cuda_matrix_record_is_one_of_sectors(record))
      ink = gst_cuda_matrix_record_ink(record, ink);
    draw_trace(pen, box, axes, record, ink);
    g_autofree gchar *name = gst_cuda_matrix_record_name(record);
    if (traces.count > 1)
      gst_cuda_matrix_legend_draw(pen, box, i, name, ink);
  }
  gst_cuda_matrix_pen_frame(pen, box);
  gst_cuda_matrix_pen_axis(pen, box, &axes[0]);
  gst_cuda_matrix_pen_axis(pen, box, &axes[1]);
}
