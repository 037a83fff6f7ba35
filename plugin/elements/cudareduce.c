/**
 * SECTION:element-cudareduce
 *
 * Attaches the sums, extremes, profiles, moments, histogram, percentiles and beam widths of each
 * region to each frame. docs/metrics.md has the fields and their formulas.
 *
 *   gst-launch-1.0 -q videotestsrc ! cudareduce metrics=stats+profiles ! metricssink
 */
#include <math.h>

#include "caps/ops/reduce_columns.h"
#include "plugin/elements/elements.h"
#include "plugin/regions/readout.h"

#define DEFAULT_BINS 256
#define MAX_BINS (1 << 20)
#define MAX_PERCENTILES 1024
/* On the numbers in one kind of array, over all the regions of a frame. */
#define MAX_ARRAY_VALUES (1 << 26)

typedef struct {
  guint metrics, bins;
  gdouble threshold, histogram_min, histogram_max; /* infinite where not set */
  GArray *percentiles;                             /* of gdouble; replaced, never changed */
} Settings;

G_DECLARE_FINAL_TYPE(GstCudaMatrixReduce, gst_cuda_matrix_reduce, GST, CUDA_MATRIX_REDUCE,
                     GstCudaMatrixRegional)

struct _GstCudaMatrixReduce {
  GstCudaMatrixRegional parent;
  Settings requested; /* under the object lock */
  Settings active;    /* the streaming thread's; a bound of the histogram is NaN for the region's */
};

enum {
  PROP_METRICS = 1,
  PROP_THRESHOLD,
  PROP_BINS,
  PROP_HISTOGRAM_MIN,
  PROP_HISTOGRAM_MAX,
  PROP_PERCENTILES,
};

G_DEFINE_TYPE(GstCudaMatrixReduce, gst_cuda_matrix_reduce, GST_TYPE_CUDA_MATRIX_REGIONAL)
GST_ELEMENT_REGISTER_DEFINE(cudareduce, "cudareduce", GST_RANK_NONE,
                            gst_cuda_matrix_reduce_get_type())

static gpointer member_of(GObject *object, guint id) {
  Settings *settings = &GST_CUDA_MATRIX_REDUCE(object)->requested;
  gpointer members[] = {
      [PROP_METRICS] = &settings->metrics,
      [PROP_THRESHOLD] = &settings->threshold,
      [PROP_BINS] = &settings->bins,
      [PROP_HISTOGRAM_MIN] = &settings->histogram_min,
      [PROP_HISTOGRAM_MAX] = &settings->histogram_max,
      [PROP_PERCENTILES] = &settings->percentiles,
  };
  return members[id];
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_set(object, member_of(object, id), value);
  gst_cuda_matrix_base_changed(object);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_get(object, member_of(object, id), value);
}

static void default_histogram_bounds(Settings *settings, const GstCudaMatrixFormat *format) {
  gdouble least = NAN, greatest = NAN;
  if (!cm_type_is_float(format->type) && format->depth <= 16) {
    least = (gdouble)cm_type_least(format->type).i;
    greatest = least + (1 << format->depth) - 1;
  }
  if (isinf(settings->histogram_min))
    settings->histogram_min = least;
  if (isinf(settings->histogram_max))
    settings->histogram_max = greatest;
}

static gboolean check_percentiles(const GArray *percentiles, GError **error) {
  if (percentiles->len == 0 || percentiles->len > MAX_PERCENTILES)
    return GST_CUDA_MATRIX_REFUSE(error, "The property percentiles lists %u; it takes 1 to %d",
                                  percentiles->len, MAX_PERCENTILES);
  for (guint i = 0; i < percentiles->len; i++) {
    gdouble percentile = g_array_index(percentiles, gdouble, i);
    if (!(percentile >= 0 && percentile <= 100))
      return GST_CUDA_MATRIX_REFUSE(error, "The percentile %g is not from 0 to 100", percentile);
  }
  return TRUE;
}

static gboolean configure(GstCudaMatrixRegional *regional, const GstCudaMatrixFormat *format,
                          GError **error) {
  GstCudaMatrixReduce *self = GST_CUDA_MATRIX_REDUCE(regional);
  Settings *active = &self->active;
  g_clear_pointer(&active->percentiles, g_array_unref);
  GST_OBJECT_LOCK(self);
  *active = self->requested;
  g_array_ref(active->percentiles);
  GST_OBJECT_UNLOCK(self);
  default_histogram_bounds(active, format);
  if (active->metrics == 0)
    return GST_CUDA_MATRIX_REFUSE(error, "The property metrics chooses nothing to measure");
  if ((active->metrics & CM_METRIC_PERCENTILES) && !check_percentiles(active->percentiles, error))
    return FALSE;
  return !(active->metrics & CM_METRIC_HISTOGRAM) ||
         gst_cuda_matrix_regional_check_bounds(regional, "histogram", active->histogram_min,
                                               active->histogram_max, error);
}

static gboolean has_threshold(const Settings *settings) {
  return settings->threshold > -INFINITY;
}

static guint field_flags(GstCudaMatrixRegional *regional, const GstCudaMatrixRegions *layout) {
  const Settings *settings = &GST_CUDA_MATRIX_REDUCE(regional)->active;
  return settings->metrics | (has_threshold(settings) ? CM_REDUCE_HAS_THRESHOLD : 0) |
         (layout->backgrounds ? CM_REDUCE_HAS_BACKGROUNDS : 0) |
         (layout->weights ? CM_REDUCE_HAS_WEIGHTS : 0);
}

static gboolean check_array_sizes(const CmReduceJob *job, guint metrics, GError **error) {
  const CmRegionSet *set = job->regions;
  const struct {
    guint metrics;
    const gchar *name;
    gint64 values;
  } arrays[] = {
      {CM_METRIC_PROFILES | CM_METRIC_MEAN_PROFILES | CM_METRIC_BEAM, "profiles",
       set->n_rows + set->n_columns},
      {CM_METRIC_HISTOGRAM, "histograms", (gint64)set->n_regions * job->bins},
      {CM_METRIC_PERCENTILES, "percentiles", (gint64)set->n_regions * job->n_percentiles},
  };
  for (gsize i = 0; set->n_regions > 1 && i < G_N_ELEMENTS(arrays); i++) {
    if ((metrics & arrays[i].metrics) && arrays[i].values > MAX_ARRAY_VALUES)
      return GST_CUDA_MATRIX_REFUSE(
          error, "The %s of %d regions would hold %" G_GINT64_FORMAT " numbers; the limit is %d",
          arrays[i].name, set->n_regions, arrays[i].values, MAX_ARRAY_VALUES);
  }
  return TRUE;
}

static gboolean submit(GstCudaMatrixMeter *meter, GstCudaMatrixSlot *slot,
                       const GstCudaMatrixMeasured *matrix, GError **error) {
  GstCudaMatrixRegional *regional = (GstCudaMatrixRegional *)meter;
  const Settings *settings = &((GstCudaMatrixReduce *)meter)->active;
  GstCudaMatrixReduction *job = slot->job;
  GstCudaMatrixSelection *selection = &job->selection;
  if (!gst_cuda_matrix_regional_select(regional, slot, matrix, selection, error) ||
      !gst_cuda_matrix_regional_leave_out(regional, &matrix->invalid, selection, error))
    return FALSE;
  if (job->percentiles != settings->percentiles) {
    g_clear_pointer(&job->percentiles, g_array_unref);
    job->percentiles = g_array_ref(settings->percentiles);
  }
  job->reduce = (CmReduceJob){.view = matrix->view,
                              .regions = selection->set,
                              .metrics = settings->metrics & ~(guint)CM_METRIC_BEAM,
                              .valid_min = selection->valid_min,
                              .valid_max = selection->valid_max,
                              .has_threshold = has_threshold(settings),
                              .threshold = settings->threshold,
                              .bins = (int32_t)settings->bins,
                              .histogram_min = settings->histogram_min,
                              .histogram_max = settings->histogram_max,
                              .percentiles = (gdouble *)job->percentiles->data,
                              .n_percentiles = (int32_t)job->percentiles->len};
  return check_array_sizes(&job->reduce, settings->metrics, error) &&
         gst_cuda_matrix_reduction_add_extras(slot, (settings->metrics & CM_METRIC_BEAM) != 0,
                                              error) &&
         gst_cuda_matrix_slot_launch(slot, error);
}

static void finalize(GObject *object) {
  GstCudaMatrixReduce *self = GST_CUDA_MATRIX_REDUCE(object);
  g_array_unref(self->requested.percentiles);
  g_clear_pointer(&self->active.percentiles, g_array_unref);
  G_OBJECT_CLASS(gst_cuda_matrix_reduce_parent_class)->finalize(object);
}

static void gst_cuda_matrix_reduce_init(GstCudaMatrixReduce *self) {
  static const gdouble percentiles[] = {1, 50, 99};
  self->requested = (Settings){.metrics = CM_METRIC_STATS,
                               .bins = DEFAULT_BINS,
                               .threshold = -INFINITY,
                               .histogram_min = -INFINITY,
                               .histogram_max = INFINITY,
                               .percentiles = g_array_new(FALSE, FALSE, sizeof(gdouble))};
  g_array_append_vals(self->requested.percentiles, percentiles, G_N_ELEMENTS(percentiles));
}

static void install_properties(GObjectClass *klass) {
  static const GFlagsValue metrics[] = {
      {CM_METRIC_STATS, "Count, sum, mean, standard deviation, extremes and their places", "stats"},
      {CM_METRIC_PROFILES, "The sum of each row and of each column", "profiles"},
      {CM_METRIC_MEAN_PROFILES, "The mean of each row and of each column", "mean-profiles"},
      {CM_METRIC_MOMENTS, "Centroid, widths and angle, weighted by value", "moments"},
      {CM_METRIC_HISTOGRAM, "Counts in equal bins", "histogram"},
      {CM_METRIC_PERCENTILES, "Exact percentiles", "percentiles"},
      {CM_METRIC_BEAM, "A laser beam's centre, diameters and angle by ISO 11146", "beam"},
      {0, NULL, NULL}};
  GParamSpec *specs[] = {
      [PROP_METRICS] = g_param_spec_flags("metrics", "Metrics",
                                          "The groups of fields in each record, joined by \"+\"",
                                          g_flags_register_static("GstCudaMatrixMetrics", metrics),
                                          CM_METRIC_STATS, GST_CUDA_MATRIX_PARAM_LIVE),
      [PROP_THRESHOLD] = gst_cuda_matrix_regional_bound(
          "threshold", "Threshold",
          "Adds count_above, the values at or above this, to stats; only they weigh in moments "
          "(-inf = none)",
          -INFINITY),
      [PROP_BINS] = g_param_spec_uint("bins", "Bins", "The number of equal bins in a histogram", 1,
                                      MAX_BINS, DEFAULT_BINS, GST_CUDA_MATRIX_PARAM_LIVE),
      [PROP_HISTOGRAM_MIN] = gst_cuda_matrix_regional_bound(
          "histogram-min", "Histogram start",
          "The lower edge of the first bin (-inf = the format's least value for integers of up to "
          "16 bits, else the region's)",
          -INFINITY),
      [PROP_HISTOGRAM_MAX] = gst_cuda_matrix_regional_bound(
          "histogram-max", "Histogram end",
          "The upper edge of the last bin, which is inside it (inf = the format's greatest value "
          "for integers of up to 16 bits, else the region's)",
          INFINITY),
      [PROP_PERCENTILES] = gst_param_spec_array(
          "percentiles", "Percentiles",
          "The percentiles to report, each from 0 to 100 (default <1.0,50.0,99.0>)", NULL,
          GST_CUDA_MATRIX_PARAM_LIVE)};
  g_object_class_install_properties(klass, G_N_ELEMENTS(specs), specs);
}

static void gst_cuda_matrix_reduce_class_init(GstCudaMatrixReduceClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  GstCudaMatrixBaseClass *base_class = GST_CUDA_MATRIX_BASE_CLASS(klass);
  GstCudaMatrixRegionalClass *regional_class = GST_CUDA_MATRIX_REGIONAL_CLASS(klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  install_properties(object_class);

  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(klass), "Matrix reduction", "Filter/Analyzer/Video",
      "Attaches sums, extremes, profiles, moments, histograms, percentiles and beam widths of each "
      "region to each frame",
      GST_CUDA_MATRIX_AUTHOR);
  gst_cuda_matrix_base_class_add_pads(base_class, NULL);
  base_class->descriptor = &cm_reduce_operation;
  base_class->job_size = sizeof(GstCudaMatrixReduction);
  base_class->clear_job = gst_cuda_matrix_reduction_clear;
  regional_class->configure = configure;
  regional_class->field_flags = field_flags;
  GST_CUDA_MATRIX_METER_CLASS(klass)->submit = submit;
  GST_CUDA_MATRIX_METER_CLASS(klass)->list_extras = gst_cuda_matrix_reduction_list_extras;
  GST_CUDA_MATRIX_METER_CLASS(klass)->report = gst_cuda_matrix_readout;
}
