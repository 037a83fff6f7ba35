#include "plugin/regions/readout.h"

#include "caps/ops/minor_axis.h"
#include "caps/ops/reduce_columns.h"

void gst_cuda_matrix_reduction_clear(gpointer reduction) {
  GstCudaMatrixReduction *job = reduction;
  gst_cuda_matrix_selection_clear(&job->selection);
  g_clear_pointer(&job->percentiles, g_array_unref);
  g_clear_pointer(&job->figures, g_free);
  g_clear_pointer(&job->anchors, g_free);
  job->n_figures = 0;
  g_clear_pointer(&job->weighted.sums, g_free);
  g_clear_pointer(&job->beam.beams, g_free);
}

gboolean gst_cuda_matrix_reduction_add_extras(GstCudaMatrixSlot *slot, gboolean beam,
                                              GError **error) {
  GstCudaMatrixReduction *job = slot->job;
  const CmReduceJob *reduce = &job->reduce;
  GstCudaMatrixPersistent **weights = job->selection.layout->weights;
  job->beam.regions = job->weighted.regions = NULL;
  if (beam)
    job->beam = (CmBeamJob){reduce->view, reduce->regions, reduce->valid_min, reduce->valid_max,
                            g_renew(CmBeam, job->beam.beams, reduce->regions->n_regions)};
  if (!weights || !(reduce->metrics & CM_METRIC_STATS))
    return TRUE;
  CmView placed;
  if (!gst_cuda_matrix_slot_place(slot, *weights, &placed, error))
    return FALSE;
  job->weighted = (CmWeightedSumsJob){
      reduce->view,      reduce->regions, reduce->valid_min,
      reduce->valid_max, placed,          g_renew(gdouble, job->weighted.sums, placed.height)};
  return TRUE;
}

guint gst_cuda_matrix_reduction_list_extras(gpointer reduction, GstCudaMatrixExtra *extras) {
  GstCudaMatrixReduction *job = reduction;
  guint count = 0;
  if (job->beam.regions)
    extras[count++] = (GstCudaMatrixExtra){&cm_beam_operation, &job->beam};
  if (job->weighted.regions)
    extras[count++] = (GstCudaMatrixExtra){&cm_weighted_sums_operation, &job->weighted};
  return count;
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

static gboolean settle_regions(GstCudaMatrixReduction *job) {
  gboolean settled = TRUE;
  for (gint i = 0; i < job->n_figures; i++)
    settled &= cm_figures_settle(&job->reduce, i, &job->figures[i], &job->anchors[i]);
  return settled;
}

static gboolean settle(GstCudaMatrixMeter *meter, GstCudaMatrixSlot *slot, GError **error) {
  GstCudaMatrixReduction *job = slot->job;
  gint count = job->reduce.regions->n_regions;
  if (count != job->n_figures) {
    job->figures = g_renew(CmFigures, job->figures, count);
    job->anchors = g_renew(CmAnchor, job->anchors, count);
    job->n_figures = count;
  }
  while (!settle_regions(job)) {
    GST_LOG_OBJECT(meter, "sums in double lost digits or range: running the frame again");
    job->reduce.anchors = job->anchors;
    if (!gst_cuda_matrix_slot_run_again(slot, error))
      return FALSE;
  }
  return !(job->reduce.metrics & CM_METRIC_MOMENTS) || measure_minor_axes(meter, job, error);
}

gboolean gst_cuda_matrix_readout(GstCudaMatrixMeter *meter, GstCudaMatrixSlot *slot,
                                 GError **error) {
  GstCudaMatrixReduction *job = slot->job;
  const GstCudaMatrixRegions *layout = job->selection.layout;
  CmReduceResults results = {.job = &job->reduce,
                             .names = gst_cuda_matrix_regions_names(layout),
                             .weight_images = (const int32_t *)layout->weight_images->data,
                             .n_weighted = (int32_t)layout->weight_images->len,
                             .weighted_sums = job->weighted.sums,
                             .beams = job->beam.regions ? job->beam.beams : NULL};
  if (layout->backgrounds) {
    results.backgrounds = (const int32_t *)layout->backgrounds->data;
    results.n_backgrounds = (int32_t)layout->backgrounds->len;
  }
  if (!cm_type_is_exact(job->reduce.view.type) &&
      (job->reduce.metrics & (CM_METRIC_STATS | CM_METRIC_MOMENTS))) {
    if (!settle(meter, slot, error))
      return FALSE;
    results.figures = job->figures;
  }
  CmRows rows = {0};
  cm_reduce_rows(&results, &rows);
  return gst_cuda_matrix_meter_add_rows(meter, &rows, error) &&
         (results.first_overflow == rows.count ||
          GST_CUDA_MATRIX_FAIL(
              error, STREAM, FAILED,
              "Region \"%s\": its sum, about %g, does not fit a signed integer of 64 bits",
              gst_cuda_matrix_regions_name(layout, results.first_overflow),
              (gdouble)job->reduce.totals[results.first_overflow].exact_sum));
}
