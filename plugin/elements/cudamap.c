/**
 * SECTION:element-cudamap
 *
 * Element-wise arithmetic in one pass: subtracts `dark`, multiplies by `gain` and `scale`, adds
 * `offset`, reduces modulo `modulus`, clamps to `min` and `max`, and converts to `type`. Each step
 * is off by default, and equals NumPy's on the value as a float64. Invalid cells stay invalid.
 *
 * Downstream chooses a matrix, grey video or a tensor, so this is also the bridge between them.
 *
 *   gst-launch-1.0 matrixfilesrc location=scan.npy ! cudamap dark=dark.npy gain=gain.npy ! \
 *     cudareduce ! metricssink
 */
#include <math.h>

#include "plugin/base/operand.h"
#include "plugin/base/transform.h"
#include "plugin/common/component.h"
#include "plugin/elements/elements.h"
#include "plugin/transforms/component_caps.h"
#include "plugin/transforms/steps.h"
#include "plugin/transforms/validity.h"

G_DECLARE_FINAL_TYPE(GstCudaMatrixMap, gst_cuda_matrix_map, GST, CUDA_MATRIX_MAP,
                     GstCudaMatrixTransform)

typedef struct {
  GstCudaMatrixSteps steps;
  gint component;
} Settings;

typedef struct {
  CmMapJob map;
  GstCudaMatrixBitmap mask; /* the cells that are invalid whatever their value */
} Job;

struct _GstCudaMatrixMap {
  GstCudaMatrixTransform parent;
  GstCudaMatrixOperand dark, gain;
  GstCudaMatrixValidity validity;

  /* Under the object lock. */
  Settings requested;
  gchar *modulus;

  /* The streaming thread's. */
  GstCudaMatrixSteps steps;
  guint component;
  CmMapJob job; /* without its views and its invalid cells */
};

enum {
  PROP_DARK = 1,
  PROP_GAIN,
  PROP_SCALE,
  PROP_OFFSET,
  PROP_MODULUS,
  PROP_MIN,
  PROP_MAX,
  PROP_TYPE,
  PROP_COMPONENT,
  PROP_VALIDITY
};

G_DEFINE_TYPE(GstCudaMatrixMap, gst_cuda_matrix_map, GST_TYPE_CUDA_MATRIX_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE(cudamap, "cudamap", GST_RANK_NONE, gst_cuda_matrix_map_get_type())

static gpointer member_of(GObject *object, guint id) {
  GstCudaMatrixMap *self = GST_CUDA_MATRIX_MAP(object);
  gpointer members[] = {
      [PROP_DARK] = &self->dark.path,
      [PROP_GAIN] = &self->gain.path,
      [PROP_SCALE] = &self->requested.steps.scale,
      [PROP_OFFSET] = &self->requested.steps.offset,
      [PROP_MODULUS] = &self->modulus,
      [PROP_MIN] = &self->requested.steps.min,
      [PROP_MAX] = &self->requested.steps.max,
      [PROP_TYPE] = &self->requested.steps.type,
      [PROP_COMPONENT] = &self->requested.component,
  };
  return members[id];
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GstCudaMatrixMap *self = GST_CUDA_MATRIX_MAP(object);
  GST_OBJECT_LOCK(object);
  if (id >= PROP_VALIDITY)
    gst_cuda_matrix_validity_set(&self->validity, id - PROP_VALIDITY, value);
  else if (id == PROP_DARK || id == PROP_GAIN)
    gst_cuda_matrix_operand_set_path(id == PROP_DARK ? &self->dark : &self->gain, value);
  else
    gst_cuda_matrix_member_store(member_of(object, id), value);
  self->requested.steps.corrects = self->dark.path || self->gain.path;
  if (id == PROP_MODULUS)
    self->requested.steps.modulus = gst_cuda_matrix_modulus_parse(self->modulus);
  GST_OBJECT_UNLOCK(object);
  gst_cuda_matrix_base_changed(object);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GST_OBJECT_LOCK(object);
  if (id >= PROP_VALIDITY)
    gst_cuda_matrix_validity_get(&GST_CUDA_MATRIX_MAP(object)->validity, id - PROP_VALIDITY, value);
  else
    gst_cuda_matrix_member_load(member_of(object, id), value);
  GST_OBJECT_UNLOCK(object);
}

static GstCaps *other_caps(GstCudaMatrixBase *base, GstPadDirection pad, GstCaps *caps) {
  GstCudaMatrixMap *self = GST_CUDA_MATRIX_MAP(base);
  GST_OBJECT_LOCK(self);
  Settings settings = self->requested;
  GST_OBJECT_UNLOCK(self);
  CmType results[CM_TYPE_COUNT];
  for (CmType input = CM_UINT8; input <= CM_FLOAT64; input++)
    results[input] = gst_cuda_matrix_steps_result(&settings.steps, input);
  return gst_cuda_matrix_caps_opposite(pad, caps, results, settings.component <= 0);
}

static gboolean configure(GstCudaMatrixBase *base, const GstCudaMatrixFormat *format,
                          GError **error) {
  GstCudaMatrixMap *self = GST_CUDA_MATRIX_MAP(base);
  GST_OBJECT_LOCK(self);
  Settings settings = self->requested;
  g_autofree gchar *modulus = g_strdup(self->modulus);
  GST_OBJECT_UNLOCK(self);
  if (!gst_cuda_matrix_choose_component(format, settings.component, &self->component, error))
    return FALSE;
  GstVideoRectangle size = gst_cuda_matrix_component_size(format, self->component);
  if (!gst_cuda_matrix_operand_update(&self->dark, self, size.w, size.h, error) ||
      !gst_cuda_matrix_operand_update(&self->gain, self, size.w, size.h, error) ||
      !gst_cuda_matrix_validity_configure(&self->validity, self, size.w, size.h, error))
    return FALSE;
  self->steps = settings.steps;
  /* Of what was loaded: the paths may have changed since the lock was held. */
  self->steps.corrects = self->dark.stored || self->gain.stored;
  return gst_cuda_matrix_steps_compile(&self->steps, modulus, format->type, &self->job, error);
}

static GstCaps *output_caps(GstCudaMatrixTransform *transform, GstCaps *caps,
                            const GstCudaMatrixFormat *format, GError **error) {
  const GstCudaMatrixMap *self = GST_CUDA_MATRIX_MAP(transform);
  return gst_cuda_matrix_caps_of_component(
      caps, format, self->component, gst_cuda_matrix_steps_result(&self->steps, format->type));
}

/* Divides the input's invalid cells between the job and the output's meta. A float output gets NaN.
 * An integer one keeps the mask, and the range as long as no value changes. */
static void divide_invalid(const GstCudaMatrixMap *self, CmType input, GstCudaMatrixPlan *plan,
                           Job *job) {
  GstCudaMatrixInvalid *invalid = &plan->invalid;
  CmType output = plan->output->type;
  gst_cuda_matrix_bitmap_clear(&job->mask);
  job->mask = gst_cuda_matrix_bitmap_ref(&invalid->mask);
  job->map = self->job;
  if (cm_type_is_float(output))
    gst_cuda_matrix_bitmap_clear(&invalid->mask);
  else if (input == output && gst_cuda_matrix_steps_are_idle(&self->steps))
    return;
  if (invalid->valid_min != -INFINITY || invalid->valid_max != INFINITY) {
    job->map.valid = gst_cuda_matrix_invalid_range(invalid, input);
    job->map.has_valid = !job->map.valid.everything;
  }
  invalid->valid_min = -INFINITY;
  invalid->valid_max = INFINITY;
}

static gboolean needs_mask(const Job *job, CmType output) {
  return job->mask.buffer && cm_type_is_float(output);
}

static gboolean choose_mode(GstCudaMatrixTransform *transform, GstCudaMatrixSlot *slot,
                            GstCudaMatrixPlan *plan, GError **error) {
  GstCudaMatrixMap *self = (GstCudaMatrixMap *)transform;
  const GstCudaMatrixFormat *input = slot->frame.format;
  Job *job = slot->job;
  if (!gst_cuda_matrix_validity_of_input(&self->validity, slot, self->component, &plan->invalid,
                                         error))
    return FALSE;
  divide_invalid(self, input->type, plan, job);
  gboolean same_cells = input->n_components == 1 && input->type == plan->output->type &&
                        input->swapped == plan->output->swapped;
  gboolean idle = gst_cuda_matrix_steps_are_idle(&self->steps) && !job->map.has_valid &&
                  !needs_mask(job, plan->output->type);
  if (same_cells && idle && !plan->cannot_pass)
    plan->mode = GST_CUDA_MATRIX_PASS;
  else if (same_cells && !plan->cannot_rewrite && !plan->copy_is_faster)
    plan->mode = GST_CUDA_MATRIX_REWRITE;
  plan->planes = gst_cuda_matrix_planes_of(input, self->component, error);
  return plan->planes != 0;
}

static gboolean place(const GstCudaMatrixOperand *operand, GstCudaMatrixSlot *slot, CmView *view,
                      GError **error) {
  return !operand->stored || gst_cuda_matrix_slot_place(slot, operand->stored, view, error);
}

static gboolean submit(GstCudaMatrixTransform *transform, GstCudaMatrixSlot *slot,
                       const GstCudaMatrixFrame *to, GError **error) {
  GstCudaMatrixMap *self = (GstCudaMatrixMap *)transform;
  Job *job = slot->job;
  CmMapJob *map = &job->map;
  map->from = gst_cuda_matrix_frame_view(&slot->frame, self->component);
  map->to = gst_cuda_matrix_frame_view(to, 0);
  return place(&self->dark, slot, &map->dark, error) &&
         place(&self->gain, slot, &map->gain, error) &&
         (!needs_mask(job, map->to.type) ||
          gst_cuda_matrix_validity_place(&self->validity, slot, &job->mask, &map->mask, error)) &&
         gst_cuda_matrix_slot_launch(slot, error);
}

static void move_regions(GstCudaMatrixTransform *transform, const GstCudaMatrixFrame *from,
                         GstBuffer *output) {
  gst_cuda_matrix_regions_to_component(from->format, ((GstCudaMatrixMap *)transform)->component,
                                       output);
}

static void finish(GstCudaMatrixTransform *transform, GstCudaMatrixSlot *slot,
                   const GstCudaMatrixFormat *format, GstBuffer *output) {
  const Job *job = slot->job;
  if (!job->map.invalid)
    return;
  g_auto(GstCudaMatrixInvalid) invalid = GST_CUDA_MATRIX_ALL_VALID;
  invalid.mask = gst_cuda_matrix_bitmap_ref(&job->mask);
  gst_cuda_matrix_validity_add_found(&((GstCudaMatrixMap *)transform)->validity, &invalid.mask,
                                     job->map.invalid, format->width, format->height);
  gst_cuda_matrix_invalid_attach(output, format, &invalid);
}

static gboolean may_report(const GstCudaMatrixSlot *slot) {
  return cm_map_may_report(&((const Job *)slot->job)->map);
}

static void clear_job(gpointer job) {
  gst_cuda_matrix_bitmap_clear(&((Job *)job)->mask);
}

static void stop(GstCudaMatrixBase *base) {
  GstCudaMatrixMap *self = GST_CUDA_MATRIX_MAP(base);
  gst_cuda_matrix_operand_unload(&self->dark, self);
  gst_cuda_matrix_operand_unload(&self->gain, self);
  gst_cuda_matrix_validity_stop(&self->validity);
  GST_CUDA_MATRIX_BASE_CLASS(gst_cuda_matrix_map_parent_class)->stop(base);
}

static void finalize(GObject *object) {
  GstCudaMatrixMap *self = GST_CUDA_MATRIX_MAP(object);
  g_free(self->dark.path);
  g_free(self->gain.path);
  g_free(self->modulus);
  gst_cuda_matrix_validity_finalize(&self->validity);
  G_OBJECT_CLASS(gst_cuda_matrix_map_parent_class)->finalize(object);
}

static void gst_cuda_matrix_map_init(GstCudaMatrixMap *self) {
  self->dark = (GstCudaMatrixOperand){.role = "The dark frame", .use = GST_CUDA_MATRIX_USE_DARK};
  self->gain = (GstCudaMatrixOperand){.role = "The gain frame", .use = GST_CUDA_MATRIX_USE_GAIN};
  gst_cuda_matrix_validity_init(&self->validity);
  self->requested.component = GST_CUDA_MATRIX_COMPONENT_AUTO;
  self->requested.steps = (GstCudaMatrixSteps){
      .scale = 1, .min = -INFINITY, .max = INFINITY, .type = GST_CUDA_MATRIX_TYPE_AUTO};
}

static void install_properties(GObjectClass *klass) {
  const GParamFlags live = GST_CUDA_MATRIX_PARAM_LIVE, controlled = live | GST_PARAM_CONTROLLABLE;
  GType types = gst_cuda_matrix_register_cell_types(
      "GstCudaMatrixMapType", "The input's, or another where that cannot hold the results");
  GParamSpec *specs[] = {
      [PROP_DARK] = g_param_spec_string("dark", "Dark frame",
                                        "A file that matrixfilesrc reads: its frame, or the mean "
                                        "of its stack, is subtracted first",
                                        NULL, live),
      [PROP_GAIN] = g_param_spec_string(
          "gain", "Gain frame",
          "A file with one frame, by which each cell is multiplied after the dark frame", NULL,
          live),
      [PROP_SCALE] =
          g_param_spec_double("scale", "Scale", "A factor, applied after the gain frame; 1 is off",
                              -G_MAXDOUBLE, G_MAXDOUBLE, 1, controlled),
      [PROP_OFFSET] = g_param_spec_double("offset", "Offset", "Added after the scale; 0 is off",
                                          -G_MAXDOUBLE, G_MAXDOUBLE, 0, controlled),
      [PROP_MODULUS] = g_param_spec_string(
          "modulus", "Modulus",
          "A decimal number p: after the offset, each value becomes its remainder from 0 up to p, "
          "as numpy.mod. A whole p on integers with no earlier step is exact to 64 bits; 0 is off",
          NULL, live),
      [PROP_MIN] = g_param_spec_double("min", "Minimum",
                                       "After the modulus, lower values are raised to this one",
                                       -INFINITY, INFINITY, -INFINITY, controlled),
      [PROP_MAX] = g_param_spec_double("max", "Maximum",
                                       "After the modulus, higher values are lowered to this one",
                                       -INFINITY, INFINITY, INFINITY, controlled),
      [PROP_TYPE] = g_param_spec_enum("type", "Type",
                                      "The output's type. An integer type rounds to nearest even "
                                      "and saturates; NaN and the infinities become invalid cells",
                                      types, GST_CUDA_MATRIX_TYPE_AUTO, live),
      [PROP_COMPONENT] = gst_cuda_matrix_single_component_property(live)};
  g_object_class_install_properties(klass, G_N_ELEMENTS(specs), specs);
  gst_cuda_matrix_validity_install(klass, PROP_VALIDITY);
}

static void gst_cuda_matrix_map_class_init(GstCudaMatrixMapClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  install_properties(object_class);
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(klass), "Element-wise arithmetic", "Filter/Converter/Video",
      "Corrects, scales, reduces modulo p, clamps and converts each cell in one pass, and converts "
      "between matrices, grey video and tensors",
      GST_CUDA_MATRIX_AUTHOR);

  GstCudaMatrixBaseClass *base_class = GST_CUDA_MATRIX_BASE_CLASS(klass);
  gst_cuda_matrix_base_class_add_pads(base_class, gst_cuda_matrix_caps_single());
  base_class->descriptor = &cm_map_operation;
  base_class->job_size = sizeof(Job);
  base_class->clear_job = clear_job;
  base_class->configure = configure;
  base_class->other_caps = other_caps;
  base_class->stop = stop;

  GstCudaMatrixTransformClass *transform_class = GST_CUDA_MATRIX_TRANSFORM_CLASS(klass);
  transform_class->output_caps = output_caps;
  transform_class->plan = choose_mode;
  transform_class->submit = submit;
  transform_class->move_regions = move_regions;
  transform_class->finish = finish;
  transform_class->may_report = may_report;
}
