/**
 * SECTION:element-cudapairdist
 *
 * Compares the distances within each frame with those within a reference, over all pairs i < j.
 * Each row is a point, or with `input=distances` the frame is a distance matrix.
 * docs/pairdist.md has the fields.
 *
 *   gst-launch-1.0 -q matrixfilesrc location=models.pdb ! cudapairdist ! metricssink
 */
#include <math.h>

#include "caps/ops/pairdist_columns.h"
#include "plugin/base/reference.h"
#include "plugin/elements/elements.h"

typedef enum { COMPARE_FIRST, COMPARE_PREVIOUS } Compare;
typedef enum { INPUT_POINTS, INPUT_DISTANCES } Input;

typedef struct {
  Compare compare;
  Input input;
  gdouble lower_cutoff, upper_cutoff;
  guint n_edges; /* which may be more than `box` holds */
  gdouble box[CM_PAIRDIST_MAX_BOX];
} Settings;

G_DECLARE_FINAL_TYPE(GstCudaMatrixPairdist, gst_cuda_matrix_pairdist, GST, CUDA_MATRIX_PAIRDIST,
                     GstCudaMatrixMeter)

struct _GstCudaMatrixPairdist {
  GstCudaMatrixMeter parent;
  GstCudaMatrixReference reference;
  Settings requested; /* under the object lock */
  Settings active;    /* the streaming thread's */
};

enum { PROP_REFERENCE = 1, PROP_COMPARE, PROP_INPUT, PROP_LOWER, PROP_UPPER, PROP_BOX };

G_DEFINE_TYPE(GstCudaMatrixPairdist, gst_cuda_matrix_pairdist, GST_TYPE_CUDA_MATRIX_METER)
GST_ELEMENT_REGISTER_DEFINE(cudapairdist, "cudapairdist", GST_RANK_NONE,
                            gst_cuda_matrix_pairdist_get_type())

static void set_box(Settings *settings, const GValue *edges) {
  settings->n_edges = gst_value_array_get_size(edges);
  for (guint i = 0; i < MIN(settings->n_edges, CM_PAIRDIST_MAX_BOX); i++)
    settings->box[i] = g_value_get_double(gst_value_array_get_value(edges, i));
}

static void get_box(const Settings *settings, GValue *edges) {
  for (guint i = 0; i < MIN(settings->n_edges, CM_PAIRDIST_MAX_BOX); i++) {
    GValue edge = G_VALUE_INIT;
    g_value_set_double(g_value_init(&edge, G_TYPE_DOUBLE), settings->box[i]);
    gst_value_array_append_and_take_value(edges, &edge);
  }
}

static gpointer member_of(GObject *object, guint id) {
  GstCudaMatrixPairdist *self = GST_CUDA_MATRIX_PAIRDIST(object);
  gpointer members[] = {
      [PROP_REFERENCE] = &self->reference.file.path, [PROP_COMPARE] = &self->requested.compare,
      [PROP_INPUT] = &self->requested.input,         [PROP_LOWER] = &self->requested.lower_cutoff,
      [PROP_UPPER] = &self->requested.upper_cutoff,
  };
  return members[id];
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GstCudaMatrixPairdist *self = GST_CUDA_MATRIX_PAIRDIST(object);
  GST_OBJECT_LOCK(object);
  if (id == PROP_REFERENCE)
    gst_cuda_matrix_operand_set_path(&self->reference.file, value);
  else if (id == PROP_BOX)
    set_box(&self->requested, value);
  else
    gst_cuda_matrix_member_store(member_of(object, id), value);
  GST_OBJECT_UNLOCK(object);
  gst_cuda_matrix_base_changed(object);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GST_OBJECT_LOCK(object);
  if (id == PROP_BOX)
    get_box(&GST_CUDA_MATRIX_PAIRDIST(object)->requested, value);
  else
    gst_cuda_matrix_member_load(member_of(object, id), value);
  GST_OBJECT_UNLOCK(object);
}

static void restart(GstCudaMatrixBase *base) {
  gst_cuda_matrix_reference_restart(&GST_CUDA_MATRIX_PAIRDIST(base)->reference);
}

static void reshape(GstCudaMatrixBase *base) {
  gst_cuda_matrix_reference_reshape(&GST_CUDA_MATRIX_PAIRDIST(base)->reference);
}

static gboolean check_box(const Settings *settings, GError **error) {
  if (settings->n_edges > 0 && settings->input == INPUT_DISTANCES)
    return GST_CUDA_MATRIX_REFUSE(error, "A box applies to points, not to input=distances");
  if (settings->n_edges > CM_PAIRDIST_MAX_BOX)
    return GST_CUDA_MATRIX_REFUSE(error, "The box has %u edges; the limit is %d", settings->n_edges,
                                  CM_PAIRDIST_MAX_BOX);
  for (guint i = 0; i < settings->n_edges; i++) {
    if (!isnormal(settings->box[i]) || settings->box[i] < 0)
      return GST_CUDA_MATRIX_REFUSE(
          error, "Each edge of the box must be finite and above 0, not %g", settings->box[i]);
  }
  return TRUE;
}

static gboolean configure(GstCudaMatrixBase *base, const GstCudaMatrixFormat *format,
                          GError **error) {
  GstCudaMatrixPairdist *self = GST_CUDA_MATRIX_PAIRDIST(base);
  GST_OBJECT_LOCK(self);
  self->active = self->requested;
  GST_OBJECT_UNLOCK(self);
  return check_box(&self->active, error);
}

static gboolean check_shape(const Settings *settings, const CmView *view, GError **error) {
  if (settings->input == INPUT_DISTANCES && view->width != view->height)
    return GST_CUDA_MATRIX_REFUSE(error,
                                  "input=distances needs a square frame, but this one is %dx%d",
                                  (gint)view->width, (gint)view->height);
  if (settings->n_edges > 0 && settings->n_edges != view->width)
    return GST_CUDA_MATRIX_REFUSE(error, "The box has %u edges, but each point has %d coordinates",
                                  settings->n_edges, (gint)view->width);
  return TRUE;
}

static gboolean submit(GstCudaMatrixMeter *meter, GstCudaMatrixSlot *slot,
                       const GstCudaMatrixMeasured *matrix, GError **error) {
  GstCudaMatrixPairdist *self = (GstCudaMatrixPairdist *)meter;
  GstCudaMatrixReference *reference = &self->reference;
  const Settings *settings = &self->active;
  GstCudaMatrixComparison views = {0};
  if (!check_shape(settings, &matrix->view, error) ||
      !gst_cuda_matrix_reference_update(reference, self, matrix, error))
    return FALSE;
  gst_cuda_matrix_reference_keep_first(reference, settings->compare == COMPARE_FIRST);
  if (!gst_cuda_matrix_reference_compare(reference, slot, matrix, &views, error))
    return FALSE;
  CmPairdistJob *job = slot->job;
  *job = (CmPairdistJob){.view = views.frame,
                         .reference = views.other,
                         .distances = settings->input == INPUT_DISTANCES,
                         .lower_cutoff = settings->lower_cutoff,
                         .upper_cutoff = settings->upper_cutoff,
                         .periodic = settings->n_edges > 0,
                         .reference_periodic = settings->n_edges > 0 && !reference->file.stored};
  memcpy(job->box, settings->box, sizeof job->box);
  return !views.other.data || gst_cuda_matrix_slot_launch(slot, error);
}

static gboolean report(GstCudaMatrixMeter *meter, GstCudaMatrixSlot *slot, GError **error) {
  CmRows rows = {0};
  cm_pairdist_rows(slot->job, &rows);
  return gst_cuda_matrix_meter_add_rows(meter, &rows, error);
}

static void stop(GstCudaMatrixBase *base) {
  gst_cuda_matrix_operand_unload(&GST_CUDA_MATRIX_PAIRDIST(base)->reference.file, base);
  GST_CUDA_MATRIX_BASE_CLASS(gst_cuda_matrix_pairdist_parent_class)->stop(base);
}

static void finalize(GObject *object) {
  g_free(GST_CUDA_MATRIX_PAIRDIST(object)->reference.file.path);
  G_OBJECT_CLASS(gst_cuda_matrix_pairdist_parent_class)->finalize(object);
}

static void gst_cuda_matrix_pairdist_init(GstCudaMatrixPairdist *self) {
  gst_cuda_matrix_reference_init(&self->reference);
  self->requested = (Settings){.lower_cutoff = -INFINITY, .upper_cutoff = INFINITY};
}

static void install_properties(GObjectClass *klass) {
  static const GEnumValue comparisons[] = {{COMPARE_FIRST, "The first frame", "first"},
                                           {COMPARE_PREVIOUS, "The previous frame", "previous"},
                                           {0, NULL, NULL}};
  static const GEnumValue inputs[] = {
      {INPUT_POINTS, "Each row is a point; distances are Euclidean", "points"},
      {INPUT_DISTANCES, "A square matrix of distances, whose upper triangle is read", "distances"},
      {0, NULL, NULL}};
  const GParamFlags live = GST_CUDA_MATRIX_PARAM_LIVE;
  GParamSpec *specs[] = {
      [PROP_REFERENCE] = g_param_spec_string(
          "reference", "Reference",
          "A file that matrixfilesrc reads, whose first frame is the reference in place of compare",
          NULL, live),
      [PROP_COMPARE] = g_param_spec_enum(
          "compare", "Compare",
          "Which frame of the stream is the reference; the first frame has no record",
          g_enum_register_static("GstCudaMatrixPairdistCompare", comparisons), COMPARE_FIRST, live),
      [PROP_INPUT] = g_param_spec_enum("input", "Input", "What the frames and the reference hold",
                                       g_enum_register_static("GstCudaMatrixPairdistInput", inputs),
                                       INPUT_POINTS, live),
      [PROP_LOWER] =
          g_param_spec_double("lower-cutoff", "Lower cutoff",
                              "Use only the pairs whose reference distance is above this",
                              -INFINITY, INFINITY, -INFINITY, live),
      [PROP_UPPER] =
          g_param_spec_double("upper-cutoff", "Upper cutoff",
                              "Use only the pairs whose reference distance is below this",
                              -INFINITY, INFINITY, INFINITY, live),
      [PROP_BOX] = gst_param_spec_array(
          "box", "Box",
          "The edges of a periodic box, one for each coordinate, such as <5.0,5.0,5.0>. Distances "
          "in the stream's frames are to the nearest image; those in a reference file never are",
          g_param_spec_double("edge", "Edge", "A length above 0", -INFINITY, INFINITY, 1, live),
          live)};
  g_object_class_install_properties(klass, G_N_ELEMENTS(specs), specs);
}

static void gst_cuda_matrix_pairdist_class_init(GstCudaMatrixPairdistClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  install_properties(object_class);
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(klass), "Pair distances", "Filter/Analyzer",
      "Attaches dRMSD: how the distances within a set of points differ from those in a reference",
      GST_CUDA_MATRIX_AUTHOR);

  GstCudaMatrixBaseClass *base_class = GST_CUDA_MATRIX_BASE_CLASS(klass);
  gst_cuda_matrix_base_class_add_pads(base_class, NULL);
  base_class->descriptor = &cm_pairdist_operation;
  base_class->job_size = sizeof(CmPairdistJob);
  base_class->configure = configure;
  base_class->restart = restart;
  base_class->reshape = reshape;
  base_class->stop = stop;
  GST_CUDA_MATRIX_METER_CLASS(klass)->submit = submit;
  GST_CUDA_MATRIX_METER_CLASS(klass)->report = report;
}
