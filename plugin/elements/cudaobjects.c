/**
 * SECTION:element-cudaobjects
 *
 * Finds the connected groups of foreground cells in each frame, and attaches their number and each
 * one's box, stats, moments and shape. docs/objects.md has the methods and the fields.
 *
 *   gst-launch-1.0 -q videotestsrc pattern=ball ! cudaobjects ! metricssink
 */
#include <math.h>

#include "caps/ops/objects_columns.h"
#include "plugin/base/meter.h"
#include "plugin/elements/elements.h"
#include "plugin/transforms/validity.h"

enum { METHOD_AUTO = -1, POLARITY_BRIGHT = 0, POLARITY_DARK };

typedef struct {
  gint method, polarity, connectivity;
  gdouble threshold; /* -inf where not set */
  CmDispersion dispersion;
  guint64 min_count, max_count;
  guint metrics, records;
  gboolean exclude_edges, attach_roi;
} Settings;

typedef struct {
  CmObjectsJob objects;
  guint flags; /* that choose the fields */
  gboolean attaches, is_first;
  GstCudaMatrixSubsampling subsampling;
} Job;

G_DECLARE_FINAL_TYPE(GstCudaObjects, gst_cuda_objects, GST, CUDA_OBJECTS, GstCudaMatrixMeter)

struct _GstCudaObjects {
  GstCudaMatrixMeter parent;
  Settings requested; /* under the object lock */
  GstCudaMatrixValidity validity;

  /* The streaming thread's. */
  Settings active;
  gboolean validity_is_stale;

  GArray *boxes; /* the pushing thread's: of Box, for the frame that is being reported */
};

typedef struct {
  GstVideoRectangle pixels;
  gint number;
} Box;

enum {
  PROP_METHOD = 1,
  PROP_THRESHOLD,
  PROP_POLARITY,
  PROP_WINDOW,
  PROP_SIGMA_BACKGROUND,
  PROP_SIGMA_STRONG,
  PROP_GAIN,
  PROP_CONNECTIVITY,
  PROP_MIN_COUNT,
  PROP_MAX_COUNT,
  PROP_EXCLUDE_EDGES,
  PROP_METRICS,
  PROP_RECORDS,
  PROP_ATTACH_ROI,
  PROP_VALIDITY,
};

G_DEFINE_TYPE(GstCudaObjects, gst_cuda_objects, GST_TYPE_CUDA_MATRIX_METER)
GST_ELEMENT_REGISTER_DEFINE(cudaobjects, "cudaobjects", GST_RANK_NONE, gst_cuda_objects_get_type())

static gpointer member_of(GObject *object, guint id) {
  Settings *settings = &GST_CUDA_OBJECTS(object)->requested;
  gpointer members[] = {
      [PROP_METHOD] = &settings->method,
      [PROP_THRESHOLD] = &settings->threshold,
      [PROP_POLARITY] = &settings->polarity,
      [PROP_WINDOW] = &settings->dispersion.window,
      [PROP_SIGMA_BACKGROUND] = &settings->dispersion.sigma_background,
      [PROP_SIGMA_STRONG] = &settings->dispersion.sigma_strong,
      [PROP_GAIN] = &settings->dispersion.gain,
      [PROP_CONNECTIVITY] = &settings->connectivity,
      [PROP_MIN_COUNT] = &settings->min_count,
      [PROP_MAX_COUNT] = &settings->max_count,
      [PROP_EXCLUDE_EDGES] = &settings->exclude_edges,
      [PROP_METRICS] = &settings->metrics,
      [PROP_RECORDS] = &settings->records,
      [PROP_ATTACH_ROI] = &settings->attach_roi,
  };
  return members[id];
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GST_OBJECT_LOCK(object);
  if (id >= PROP_VALIDITY)
    gst_cuda_matrix_validity_set(&GST_CUDA_OBJECTS(object)->validity, id - PROP_VALIDITY, value);
  else
    gst_cuda_matrix_member_store(member_of(object, id), value);
  GST_OBJECT_UNLOCK(object);
  gst_cuda_matrix_base_changed(object);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GST_OBJECT_LOCK(object);
  if (id >= PROP_VALIDITY)
    gst_cuda_matrix_validity_get(&GST_CUDA_OBJECTS(object)->validity, id - PROP_VALIDITY, value);
  else
    gst_cuda_matrix_member_load(member_of(object, id), value);
  GST_OBJECT_UNLOCK(object);
}

static gboolean check_settings(const Settings *settings, GError **error) {
  if (settings->method == CM_OBJECTS_THRESHOLD && settings->threshold == -INFINITY)
    return GST_CUDA_MATRIX_REFUSE(error, "method=threshold needs the property threshold");
  if (settings->method == CM_OBJECTS_DISPERSION && settings->polarity == POLARITY_DARK)
    return GST_CUDA_MATRIX_REFUSE(error, "method=dispersion finds only bright spots, so it does "
                                         "not go with polarity=dark");
  if (settings->dispersion.window % 2 == 0 || settings->dispersion.gain == 0)
    return GST_CUDA_MATRIX_REFUSE(error, "window (%d) must be odd, and gain (%g) above 0",
                                  settings->dispersion.window, settings->dispersion.gain);
  if (settings->connectivity != 4 && settings->connectivity != 8)
    return GST_CUDA_MATRIX_REFUSE(error, "connectivity is 4 or 8, not %d", settings->connectivity);
  if (settings->max_count != 0 && settings->min_count > settings->max_count)
    return GST_CUDA_MATRIX_REFUSE(
        error, "min-count (%" G_GUINT64_FORMAT ") is above max-count (%" G_GUINT64_FORMAT ")",
        settings->min_count, settings->max_count);
  return settings->records != 0 ||
         GST_CUDA_MATRIX_REFUSE(error, "The property records chooses nothing to report");
}

static gboolean configure(GstCudaMatrixBase *base, const GstCudaMatrixFormat *format,
                          GError **error) {
  GstCudaObjects *self = GST_CUDA_OBJECTS(base);
  Settings *active = &self->active;
  GST_OBJECT_LOCK(self);
  *active = self->requested;
  GST_OBJECT_UNLOCK(self);
  if (active->method == METHOD_AUTO)
    active->method = active->threshold > -INFINITY ? CM_OBJECTS_THRESHOLD : CM_OBJECTS_OTSU;
  self->validity_is_stale = TRUE;
  if ((gint64)format->width * format->height > CM_OBJECTS_MAX_CELLS)
    return GST_CUDA_MATRIX_REFUSE(
        error, "A frame of %d×%d cells is too large to label; the limit is %" G_GINT64_FORMAT,
        format->width, format->height, CM_OBJECTS_MAX_CELLS);
  return check_settings(active, error);
}

static guint declare(GstCudaMatrixMeter *meter, GstStructure *declaration) {
  const Settings *settings = &GST_CUDA_OBJECTS(meter)->active;
  return settings->metrics | settings->records;
}

/* The mask of `exclude` has the size of the component, which only a frame tells. */
static gboolean leave_out_invalid(GstCudaObjects *self, GstCudaMatrixSlot *slot, guint component,
                                  CmObjectsJob *job, GError **error) {
  if (self->validity_is_stale &&
      !gst_cuda_matrix_validity_configure(&self->validity, self, (gint)job->view.width,
                                          (gint)job->view.height, error))
    return FALSE;
  self->validity_is_stale = FALSE;
  g_auto(GstCudaMatrixInvalid) invalid = GST_CUDA_MATRIX_ALL_VALID;
  if (!gst_cuda_matrix_validity_of_input(&self->validity, slot, component, &invalid, error))
    return FALSE;
  job->valid_min = invalid.valid_min;
  job->valid_max = invalid.valid_max;
  return !invalid.mask.buffer ||
         gst_cuda_matrix_validity_place(&self->validity, slot, &invalid.mask, &job->mask, error);
}

static gboolean submit(GstCudaMatrixMeter *meter, GstCudaMatrixSlot *slot,
                       const GstCudaMatrixMeasured *matrix, GError **error) {
  GstCudaObjects *self = (GstCudaObjects *)meter;
  const Settings *settings = &self->active;
  gboolean has_objects = (settings->records & CM_RECORDS_OBJECTS) != 0;
  Job *job = slot->job;
  job->objects = (CmObjectsJob){
      .view = matrix->view,
      .method = (CmObjectsMethod)settings->method,
      .threshold = settings->threshold,
      .dispersion = settings->dispersion,
      .min_count = (int64_t)settings->min_count,
      .max_count = settings->max_count ? (int64_t)settings->max_count : INT64_MAX,
      .dark = settings->polarity == POLARITY_DARK,
      .diagonal = settings->connectivity == 8,
      .exclude_edges = settings->exclude_edges,
      .lists = has_objects || settings->attach_roi,
      .weighs = has_objects && (settings->metrics & (CM_METRIC_STATS | CM_METRIC_MOMENTS))};
  job->flags = settings->metrics | settings->records;
  job->attaches = settings->attach_roi;
  job->is_first = matrix->index == 0;
  job->subsampling = gst_cuda_matrix_subsampling_of(slot->frame.format, matrix->component);
  return leave_out_invalid(self, slot, matrix->component, &job->objects, error) &&
         gst_cuda_matrix_slot_launch(slot, error);
}

static void keep_boxes(GArray *boxes, const GstCudaMatrixFrame *frame, const Job *job) {
  GstCudaMatrixSubsampling shift = job->subsampling;
  for (gint64 i = 0; i < job->objects.summary.objects; i++) {
    const CmObject *object = &job->objects.objects[i];
    gint x = object->left << shift.x, y = object->top << shift.y;
    gint right = (gint)MIN((gint64)(object->right + 1) << shift.x, frame->width);
    gint bottom = (gint)MIN((gint64)(object->bottom + 1) << shift.y, frame->height);
    Box box = {{x, y, right - x, bottom - y}, (gint)(i + 1)};
    g_array_append_val(boxes, box);
  }
}

static gboolean report(GstCudaMatrixMeter *meter, GstCudaMatrixSlot *slot, GError **error) {
  GArray *boxes = ((GstCudaObjects *)meter)->boxes;
  const Job *job = slot->job;
  GST_LOG_OBJECT(meter, "%" G_GINT64_FORMAT " objects at the level %g",
                 job->objects.summary.objects, job->objects.summary.level);
  gint64 too_large = job->flags & CM_METRIC_STATS ? cm_objects_find_overflow(&job->objects) : -1;
  if (too_large >= 0)
    return GST_CUDA_MATRIX_FAIL(error, STREAM, FAILED,
                                "Object %" G_GINT64_FORMAT
                                ": its sum does not fit a signed integer of 64 bits",
                                too_large + 1);
  if (job->is_first)
    g_array_set_size(boxes, 0);
  if (job->attaches)
    keep_boxes(boxes, &slot->frame, job);
  CmObjectsResults results = {&job->objects, job->flags};
  CmRows rows = {0};
  cm_objects_rows(&results, &rows);
  return gst_cuda_matrix_meter_add_rows(meter, &rows, error);
}

static void annotate(GstCudaMatrixMeter *meter, GstBuffer *output) {
  const GArray *boxes = ((GstCudaObjects *)meter)->boxes;
  GQuark type = g_quark_from_static_string("object");
  for (guint i = 0; i < boxes->len; i++) {
    const Box *box = &g_array_index(boxes, Box, i);
    gst_buffer_add_video_region_of_interest_meta_id(output, type, (guint)box->pixels.x,
                                                    (guint)box->pixels.y, (guint)box->pixels.w,
                                                    (guint)box->pixels.h)
        ->id = box->number;
  }
}

static void stop(GstCudaMatrixBase *base) {
  gst_cuda_matrix_validity_stop(&GST_CUDA_OBJECTS(base)->validity);
  GST_CUDA_MATRIX_BASE_CLASS(gst_cuda_objects_parent_class)->stop(base);
}

static void finalize(GObject *object) {
  gst_cuda_matrix_validity_finalize(&GST_CUDA_OBJECTS(object)->validity);
  g_array_unref(GST_CUDA_OBJECTS(object)->boxes);
  G_OBJECT_CLASS(gst_cuda_objects_parent_class)->finalize(object);
}

static void gst_cuda_objects_init(GstCudaObjects *self) {
  gst_cuda_matrix_validity_init(&self->validity);
  self->boxes = g_array_new(FALSE, FALSE, sizeof(Box));
}

static void install_properties(GObjectClass *klass) {
  static const GEnumValue methods[] = {
      {METHOD_AUTO, "threshold where that property is set, else otsu", "auto"},
      {CM_OBJECTS_THRESHOLD, "The values at or above threshold", "threshold"},
      {CM_OBJECTS_OTSU, "The values above each frame's own level, by Otsu's method", "otsu"},
      {CM_OBJECTS_DISPERSION, "The counts that stand out of their window, as in DIALS",
       "dispersion"},
      {0, NULL, NULL}};
  static const GEnumValue polarities[] = {
      {POLARITY_BRIGHT, "Objects are brighter than their background", "bright"},
      {POLARITY_DARK, "Objects are the values at or below the level", "dark"},
      {0, NULL, NULL}};
  static const GFlagsValue metrics[] = {
      {CM_METRIC_STATS, "Sum, mean, standard deviation, extremes and their places", "stats"},
      {CM_METRIC_MOMENTS, "Centroid, widths and angle, weighted by value", "moments"},
      {CM_METRIC_SHAPE, "Centre, axes and angle, unweighted", "shape"},
      {0, NULL, NULL}};
  static const GFlagsValue records[] = {
      {CM_RECORDS_SUMMARY, "One for each frame, with the number of objects", "summary"},
      {CM_RECORDS_OBJECTS, "One for each object", "objects"},
      {0, NULL, NULL}};
  const GParamFlags live = GST_CUDA_MATRIX_PARAM_LIVE | G_PARAM_CONSTRUCT;
  GParamSpec *specs[] = {
      [PROP_METHOD] = g_param_spec_enum("method", "Method", "Which cells are foreground",
                                        g_enum_register_static("GstCudaObjectsMethod", methods),
                                        METHOD_AUTO, live),
      [PROP_THRESHOLD] = g_param_spec_double(
          "threshold", "Threshold",
          "The level of method=threshold, and the least strong value of dispersion (-inf = none)",
          -INFINITY, G_MAXDOUBLE, -INFINITY, live | GST_PARAM_CONTROLLABLE),
      [PROP_POLARITY] = g_param_spec_enum(
          "polarity", "Polarity", "On which side of the level the objects are",
          g_enum_register_static("GstCudaObjectsPolarity", polarities), POLARITY_BRIGHT, live),
      [PROP_WINDOW] = g_param_spec_int("window", "Window",
                                       "Dispersion: the side of the square around each cell; odd",
                                       3, CM_DISPERSION_MAX_WINDOW, 7, live),
      [PROP_SIGMA_BACKGROUND] = g_param_spec_double(
          "sigma-background", "Sigmas of the window",
          "Dispersion: by how many standard errors a window must vary more than counting noise", 0,
          G_MAXDOUBLE, 6, live),
      [PROP_SIGMA_STRONG] = g_param_spec_double(
          "sigma-strong", "Sigmas of the cell",
          "Dispersion: by how many standard deviations a cell must lie above its window's mean", 0,
          G_MAXDOUBLE, 3, live),
      [PROP_GAIN] = g_param_spec_double("gain", "Gain", "Dispersion: the counts of one photon", 0,
                                        G_MAXDOUBLE, 1, live),
      [PROP_CONNECTIVITY] = g_param_spec_int(
          "connectivity", "Connectivity",
          "8: cells that share an edge or a corner are connected; 4: only those that share an edge",
          4, 8, 8, live),
      [PROP_MIN_COUNT] = g_param_spec_uint64(
          "min-count", "Least area", "Objects of fewer cells are left out", 0, G_MAXINT64, 1, live),
      [PROP_MAX_COUNT] = g_param_spec_uint64("max-count", "Greatest area",
                                             "Objects of more cells are left out (0 = none)", 0,
                                             G_MAXINT64, 0, live),
      [PROP_EXCLUDE_EDGES] =
          g_param_spec_boolean("exclude-edges", "Exclude edges",
                               "Leave out the objects that touch the frame's edge", FALSE, live),
      [PROP_METRICS] = g_param_spec_flags(
          "metrics", "Metrics", "The groups of fields in each object's record, joined by \"+\"",
          g_flags_register_static("GstCudaObjectsMetrics", metrics),
          CM_METRIC_STATS | CM_METRIC_MOMENTS | CM_METRIC_SHAPE, live),
      [PROP_RECORDS] = g_param_spec_flags("records", "Records",
                                          "The kinds of record on each frame, joined by \"+\"",
                                          g_flags_register_static("GstCudaObjectsRecords", records),
                                          CM_RECORDS_SUMMARY | CM_RECORDS_OBJECTS, live),
      [PROP_ATTACH_ROI] = g_param_spec_boolean(
          "attach-roi", "Attach regions of interest",
          "Also attach each object's box as a region-of-interest meta of the type \"object\"",
          FALSE, live)};
  g_object_class_install_properties(klass, G_N_ELEMENTS(specs), specs);
  gst_cuda_matrix_validity_install(klass, PROP_VALIDITY);
}

static void gst_cuda_objects_class_init(GstCudaObjectsClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  GstCudaMatrixBaseClass *base_class = GST_CUDA_MATRIX_BASE_CLASS(klass);
  GstCudaMatrixMeterClass *meter_class = GST_CUDA_MATRIX_METER_CLASS(klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  install_properties(object_class);

  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(klass), "Object finder", "Filter/Analyzer/Video",
      "Counts the spots, cells or particles in each frame, and measures each",
      GST_CUDA_MATRIX_AUTHOR);
  gst_cuda_matrix_base_class_add_pads(base_class, NULL);
  base_class->descriptor = &cm_objects_operation;
  base_class->job_size = sizeof(Job);
  base_class->configure = configure;
  base_class->stop = stop;
  meter_class->submit = submit;
  meter_class->declare = declare;
  meter_class->report = report;
  meter_class->annotate = annotate;
}
