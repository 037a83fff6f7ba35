#include "plugin/regions/readout.h"

#include "caps/ops/histogram.h"
#include "caps/ops/minor_axis.h"

void gst_cuda_matrix_reduction_clear(gpointer reduction) {
  GstCudaMatrixReduction *job = reduction;
  gst_cuda_matrix_regions_replace(&job->layout, NULL);
  g_clear_pointer(&job->percentiles, g_array_unref);
  g_clear_pointer(&job->figures, g_free);
  g_clear_pointer(&job->anchors, g_free);
  job->n_figures = 0;
}

void gst_cuda_matrix_readout_list_fields(guint metrics, gboolean has_threshold,
                                         gboolean has_backgrounds, GPtrArray *fields) {
  gboolean stats = (metrics & CM_METRIC_STATS) != 0;
  const struct {
    guint wanted;
    const gchar *names[11];
  } groups[] = {
      {TRUE, {"region"}},
      {stats, {"count", "sum", "mean", "stddev", "min", "max", "min_x", "min_y", "max_x", "max_y"}},
      {stats && has_threshold, {"count_above"}},
      {stats && has_backgrounds, {"net"}},
      {TRUE, {"x", "y", "width", "height"}},
      {metrics & CM_METRIC_PROFILES, {"row_sums", "col_sums"}},
      {metrics & CM_METRIC_MEAN_PROFILES, {"row_means", "col_means"}},
      {metrics & CM_METRIC_MOMENTS,
       {"centroid_x", "centroid_y", "sigma_x", "sigma_y", "cov_xy", "sigma_major", "sigma_minor",
        "angle"}},
      {metrics & CM_METRIC_HISTOGRAM, {"histogram", "histogram_min", "histogram_max"}},
      {metrics & CM_METRIC_PERCENTILES, {"percentiles"}},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(groups); i++) {
    for (const gchar *const *name = groups[i].names; groups[i].wanted && *name; name++)
      g_ptr_array_add(fields, (gpointer)*name);
  }
}

static void set_value(GstStructure *record, const gchar *field, CmType type, CmValue value) {
  if (cm_type_is_exact(type))
    gst_cuda_matrix_record_set_int(record, field, value.i);
  else /* adding 0 makes -0 and 0, which compare equal, read the same */
    gst_cuda_matrix_record_set_double(record, field, cm_value_to_double(type, value) + 0.0);
}

static gboolean add_stats(GstStructure *record, const GstCudaMatrixReduction *job, gint region,
                          GError **error) {
  const CmTotals *totals = &job->reduce.totals[region];
  const CmFigures *figures = &job->figures[region];
  CmType type = job->reduce.view.type;
  CmValue sum = {.f = figures->sum};
  if (cm_type_is_exact(type) && !cm_figures_exact_sum(totals, &sum.i))
    return GST_CUDA_MATRIX_FAIL(
        error, STREAM, FAILED,
        "Region \"%s\": its sum, about %g, does not fit a signed integer of 64 bits",
        gst_cuda_matrix_regions_name(job->layout, region), figures->sum);
  gst_cuda_matrix_record_set_int(record, "count", totals->count);
  set_value(record, "sum", cm_type_is_exact(type) ? type : CM_FLOAT64, sum);
  if (totals->count > 0) {
    gst_cuda_matrix_record_set_double(record, "mean", figures->mean);
    gst_cuda_matrix_record_set_double(record, "stddev", figures->stddev);
    set_value(record, "min", type, totals->min);
    set_value(record, "max", type, totals->max);
    gst_cuda_matrix_record_set_int(record, "min_x", totals->min_at.x);
    gst_cuda_matrix_record_set_int(record, "min_y", totals->min_at.y);
    gst_cuda_matrix_record_set_int(record, "max_x", totals->max_at.x);
    gst_cuda_matrix_record_set_int(record, "max_y", totals->max_at.y);
  }
  if (job->reduce.has_threshold)
    gst_cuda_matrix_record_set_int(record, "count_above", totals->count ? totals->count_above : 0);
  gint background = gst_cuda_matrix_regions_background(job->layout, region);
  if (background >= 0)
    gst_cuda_matrix_record_set_double(
        record, "net", cm_figures_net(&job->reduce, job->figures, region, background));
  return TRUE;
}

static void add_box(GstStructure *record, const CmRegion *region) {
  if (region->width > 0) {
    gst_cuda_matrix_record_set_int(record, "x", region->x);
    gst_cuda_matrix_record_set_int(record, "y", region->y);
  }
  gst_cuda_matrix_record_set_int(record, "width", region->width);
  gst_cuda_matrix_record_set_int(record, "height", region->height);
}

static void add_profile(GstStructure *record, const gchar *field, CmType type, const CmValue *sums,
                        const int64_t *counts, gint length) {
  if (!counts && type != CM_FLOAT64) {
    gst_cuda_matrix_record_set_array(record, field, cm_type_is_exact(type) ? CM_INT64 : CM_FLOAT64,
                                     sums, (gsize)length);
    return;
  }
  gdouble *profile = g_new(gdouble, length);
  cm_figures_profile(type, sums, counts, length, profile);
  gst_cuda_matrix_record_take_array(record, field, CM_FLOAT64, profile, (gsize)length);
}

static void add_profiles(GstStructure *record, const CmReduceJob *job, const CmRegion *region) {
  gint64 row = region->first_row, column = region->first_column;
  CmType type = job->view.type;
  if (job->metrics & CM_METRIC_PROFILES) {
    add_profile(record, "row_sums", type, job->row_sums + row, NULL, region->height);
    add_profile(record, "col_sums", type, job->column_sums + column, NULL, region->width);
  }
  if (job->metrics & CM_METRIC_MEAN_PROFILES) {
    add_profile(record, "row_means", type, job->row_sums + row, job->row_counts + row,
                region->height);
    add_profile(record, "col_means", type, job->column_sums + column, job->column_counts + column,
                region->width);
  }
}

static void add_shape(GstStructure *record, const CmShape *shape) {
  gst_cuda_matrix_record_set_double(record, "centroid_x", shape->centroid_x);
  gst_cuda_matrix_record_set_double(record, "centroid_y", shape->centroid_y);
  gst_cuda_matrix_record_set_double(record, "sigma_x", shape->sigma_x);
  gst_cuda_matrix_record_set_double(record, "sigma_y", shape->sigma_y);
  gst_cuda_matrix_record_set_double(record, "cov_xy", shape->cov_xy);
  gst_cuda_matrix_record_set_double(record, "sigma_major", shape->sigma_major);
  gst_cuda_matrix_record_set_double(record, "sigma_minor", shape->sigma_minor);
  gst_cuda_matrix_record_set_double(record, "angle", shape->angle);
}

static void add_histogram(GstStructure *record, const CmReduceJob *job, gint region) {
  CmBins bins = cm_bins_new(job->view.type, job->bins, job->histogram_min, job->histogram_max,
                            cm_reduce_needs_totals(job) ? &job->totals[region] : &(CmTotals){0});
  gst_cuda_matrix_record_set_array(record, "histogram", CM_INT64,
                                   job->histograms + (gint64)region * job->bins, (gsize)job->bins);
  gst_cuda_matrix_record_set_double(record, "histogram_min", bins.low + 0.0);
  gst_cuda_matrix_record_set_double(record, "histogram_max", bins.high + 0.0);
}

static void add_percentiles(GstStructure *record, const CmReduceJob *job, gint region) {
  gdouble *values = g_new(gdouble, job->n_percentiles);
  cm_figures_percentiles(job, region, values);
  gst_cuda_matrix_record_take_array(record, "percentiles", CM_FLOAT64, values,
                                    (gsize)job->n_percentiles);
}

static gboolean fill_record(GstStructure *record, const GstCudaMatrixReduction *job, gint index,
                            GError **error) {
  const CmReduceJob *reduce = &job->reduce;
  const CmRegion *region = &reduce->regions->regions[index];
  gst_cuda_matrix_record_set_string(record, "region",
                                    gst_cuda_matrix_regions_name(job->layout, index));
  if ((reduce->metrics & CM_METRIC_STATS) && !add_stats(record, job, index, error))
    return FALSE;
  add_box(record, region);
  if (region->width > 0)
    add_profiles(record, reduce, region);
  if (reduce->metrics & CM_METRIC_MOMENTS)
    add_shape(record, &job->figures[index].shape);
  if (reduce->metrics & CM_METRIC_HISTOGRAM)
    add_histogram(record, reduce, index);
  if ((reduce->metrics & CM_METRIC_PERCENTILES) && reduce->totals[index].count > 0)
    add_percentiles(record, reduce, index);
  return TRUE;
}

static gboolean measure_minor_axes(GstCudaMatrixMeter *meter, GstCudaMatrixReduction *job,
                                   GError **error) {
  CmView host = {0};
  for (gint i = 0; i < job->n_figures; i++) {
    if (!job->figures[i].minor_axis_is_inexact)
      continue;
    if (!host.data && !gst_cuda_matrix_meter_read_on_host(meter, &host, error))
      return FALSE;
    cm_minor_axis_measure(&job->reduce, &host, i, &job->figures[i].shape);
  }
  return TRUE;
}

gboolean gst_cuda_matrix_readout(GstCudaMatrixMeter *meter, GstCudaMatrixSlot *slot,
                                 GError **error) {
  GstCudaMatrixReduction *job = slot->job;
  gint count = job->reduce.regions->n_regions;
  if (count != job->n_figures) {
    job->figures = g_renew(CmFigures, job->figures, count);
    job->anchors = g_renew(CmAnchor, job->anchors, count);
    job->n_figures = count;
  }
  while (!cm_figures_settle(&job->reduce, job->figures, job->anchors)) {
    GST_LOG_OBJECT(meter, "sums in double lost digits or range: running the frame again");
    job->reduce.anchors = job->anchors;
    if (!gst_cuda_matrix_slot_run_again(slot, error))
      return FALSE;
  }
  if ((job->reduce.metrics & CM_METRIC_MOMENTS) && !measure_minor_axes(meter, job, error))
    return FALSE;
  for (gint i = 0; i < count; i++) {
    if (!fill_record(gst_cuda_matrix_meter_add_record(meter), job, i, error))
      return FALSE;
  }
  return TRUE;
}
