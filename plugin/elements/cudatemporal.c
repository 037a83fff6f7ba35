/**
 * SECTION:element-cudatemporal
 *
 * Combines frames, cell by cell: the sum, mean, extremes or variance of the whole stream, of each
 * group of frames or of a sliding window, or each frame less the one before or less a background.
 * A value that is invalid in one frame is left out of that cell.
 *
 *   gst-launch-1.0 matrixfilesrc location=scan.npy ! cudatemporal operation=mean ! \
 *     matrixfilesink location=dark.npy
 */
#include "plugin/base/transform.h"
#include "plugin/common/component.h"
#include "plugin/common/warning.h"
#include "plugin/elements/elements.h"
#include "plugin/transforms/combination.h"
#include "plugin/transforms/component_caps.h"
#include "plugin/transforms/validity.h"

G_DECLARE_FINAL_TYPE(GstCudaMatrixTemporal, gst_cuda_matrix_temporal, GST, CUDA_MATRIX_TEMPORAL,
                     GstCudaMatrixTransform)

typedef struct {
  /* What the state depends on. */
  GstCudaMatrixCombination combination;
  gint component;

  gdouble alpha;
  guint ddof;
  gint type; /* a CmType, or auto */
} Settings;

typedef struct {
  CmTemporalJob temporal;
  GstCudaMatrixBitmap mask;
  gint64 number; /* of the last frame in it, as counted here */
} Job;

struct _GstCudaMatrixTemporal {
  GstCudaMatrixTransform parent;
  GstCudaMatrixValidity validity;

  /* Under the object lock, which the streaming thread need not take to read the last two. */
  Settings requested, settings;
  gboolean started;

  /* The streaming thread's. */
  guint component;
  GstCudaMatrixPersistent *state;
  CmTemporalHistory history;
  gint64 received;
};

enum {
  PROP_OPERATION = 1,
  PROP_FRAMES,
  PROP_SLIDING,
  PROP_DDOF,
  PROP_ALPHA,
  PROP_TYPE,
  PROP_COMPONENT,
  PROP_VALIDITY
};

G_DEFINE_TYPE(GstCudaMatrixTemporal, gst_cuda_matrix_temporal, GST_TYPE_CUDA_MATRIX_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE(cudatemporal, "cudatemporal", GST_RANK_NONE,
                            gst_cuda_matrix_temporal_get_type())

static gpointer member_of(GObject *object, guint id) {
  Settings *requested = &GST_CUDA_MATRIX_TEMPORAL(object)->requested;
  gpointer members[] = {
      [PROP_OPERATION] = &requested->combination.operation,
      [PROP_FRAMES] = &requested->combination.frames,
      [PROP_SLIDING] = &requested->combination.sliding,
      [PROP_DDOF] = &requested->ddof,
      [PROP_ALPHA] = &requested->alpha,
      [PROP_TYPE] = &requested->type,
      [PROP_COMPONENT] = &requested->component,
  };
  return members[id];
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GST_OBJECT_LOCK(object);
  if (id >= PROP_VALIDITY)
    gst_cuda_matrix_validity_set(&GST_CUDA_MATRIX_TEMPORAL(object)->validity, id - PROP_VALIDITY,
                                 value);
  else
    gst_cuda_matrix_member_store(member_of(object, id), value);
  GST_OBJECT_UNLOCK(object);
  gst_cuda_matrix_base_changed(object);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GST_OBJECT_LOCK(object);
  if (id >= PROP_VALIDITY)
    gst_cuda_matrix_validity_get(&GST_CUDA_MATRIX_TEMPORAL(object)->validity, id - PROP_VALIDITY,
                                 value);
  else
    gst_cuda_matrix_member_load(member_of(object, id), value);
  GST_OBJECT_UNLOCK(object);
}

/* With the object lock. */
static Settings next_settings(const GstCudaMatrixTemporal *self) {
  Settings next = self->requested;
  if (self->started) {
    next.combination = self->settings.combination;
    next.component = self->settings.component;
  }
  return next;
}

static CmType result_type(const Settings *settings, CmType input) {
  return settings->type == GST_CUDA_MATRIX_TYPE_AUTO
             ? cm_temporal_result_type(settings->combination.operation, input)
             : (CmType)settings->type;
}

static GstCaps *other_caps(GstCudaMatrixBase *base, GstPadDirection pad, GstCaps *caps) {
  GST_OBJECT_LOCK(base);
  Settings settings = next_settings(GST_CUDA_MATRIX_TEMPORAL(base));
  GST_OBJECT_UNLOCK(base);
  CmType results[CM_TYPE_COUNT];
  for (CmType input = CM_UINT8; input <= CM_FLOAT64; input++)
    results[input] = result_type(&settings, input);
  return gst_cuda_matrix_combination_set_rate(
      &settings.combination, pad,
      gst_cuda_matrix_caps_opposite(pad, caps, results, settings.component <= 0));
}

static gboolean configure(GstCudaMatrixBase *base, const GstCudaMatrixFormat *format,
                          GError **error) {
  GstCudaMatrixTemporal *self = GST_CUDA_MATRIX_TEMPORAL(base);
  GST_OBJECT_LOCK(self);
  self->settings = next_settings(self);
  self->started = TRUE;
  GST_OBJECT_UNLOCK(self);
  if (!gst_cuda_matrix_combination_check(&self->settings.combination, error) ||
      !gst_cuda_matrix_choose_component(format, self->settings.component, &self->component, error))
    return FALSE;
  GstVideoRectangle size = gst_cuda_matrix_component_size(format, self->component);
  return gst_cuda_matrix_validity_configure(&self->validity, self, size.w, size.h, error);
}

static GstCaps *output_caps(GstCudaMatrixTransform *transform, GstCaps *caps,
                            const GstCudaMatrixFormat *format, GError **error) {
  const GstCudaMatrixTemporal *self = GST_CUDA_MATRIX_TEMPORAL(transform);
  CmType type = result_type(&self->settings, format->type);
  return gst_cuda_matrix_combination_set_rate(
      &self->settings.combination, GST_PAD_SINK,
      gst_cuda_matrix_caps_of_component(caps, format, self->component, type));
}

static gboolean owes_frame(GstCudaMatrixTransform *transform) {
  const GstCudaMatrixTemporal *self = (GstCudaMatrixTemporal *)transform;
  return gst_cuda_matrix_combination_has_groups(&self->settings.combination) &&
         self->history.frames > 0;
}

/* Whether the next frame is the last before the state starts afresh. */
static gboolean ends_group(const GstCudaMatrixTemporal *self) {
  const GstCudaMatrixCombination *combination = &self->settings.combination;
  if (combination->frames > 0)
    return !combination->sliding && self->history.frames + 1 == combination->frames;
  return !cm_temporal_compares(combination->operation) &&
         self->history.frames + 1 == CM_TEMPORAL_MAX_FRAMES;
}

static gboolean makes_frame(const GstCudaMatrixTemporal *self) {
  const GstCudaMatrixCombination *combination = &self->settings.combination;
  return cm_temporal_compares(combination->operation) ? self->history.frames > 0
                                                      : combination->sliding || ends_group(self);
}

static gboolean plan_job(GstCudaMatrixTransform *transform, GstCudaMatrixSlot *slot,
                         GstCudaMatrixPlan *plan, GError **error) {
  GstCudaMatrixTemporal *self = (GstCudaMatrixTemporal *)transform;
  const GstCudaMatrixCombination *combination = &self->settings.combination;
  const GstCudaMatrixFormat *input = slot->frame.format;
  g_auto(GstCudaMatrixInvalid) invalid = GST_CUDA_MATRIX_ALL_VALID;
  if (!slot->is_rest &&
      !gst_cuda_matrix_validity_of_input(&self->validity, slot, self->component, &invalid, error))
    return FALSE;
  Job *job = slot->job;
  gst_cuda_matrix_bitmap_clear(&job->mask);
  job->mask = gst_cuda_matrix_bitmap_ref(&invalid.mask);
  job->temporal = (CmTemporalJob){
      .from = cm_view_packed(NULL, input->type, plan->output->width, plan->output->height),
      .valid = gst_cuda_matrix_invalid_range(&invalid, input->type),
      .ddof = (int)self->settings.ddof,
      .alpha = self->settings.alpha,
      .operation = combination->operation,
      .window = combination->sliding ? combination->frames : 0,
      .history = self->history};
  if (!slot->is_rest && !makes_frame(self))
    plan->mode = GST_CUDA_MATRIX_GATHER;
  plan->planes = gst_cuda_matrix_planes_of(input, self->component, error);
  return plan->planes != 0;
}

static gboolean reserve_state(GstCudaMatrixTemporal *self, GstCudaMatrixSlot *slot,
                              const CmTemporalJob *job, GError **error) {
  gdouble size = cm_temporal_state_size(job);
  GST_DEBUG_OBJECT(self, "reserving %.0f bytes of state", size);
  self->state = gst_cuda_matrix_slot_reserve(slot, (gsize)MIN(size, 0x1p62), error);
  if (!self->state && job->window > 0)
    g_prefix_error(error,
                   "A sliding window of %" G_GINT64_FORMAT " frames needs %.3f GB: ", job->window,
                   size / 1e9);
  return self->state != NULL;
}

static gboolean submit(GstCudaMatrixTransform *transform, GstCudaMatrixSlot *slot,
                       const GstCudaMatrixFrame *to, GError **error) {
  GstCudaMatrixTemporal *self = (GstCudaMatrixTemporal *)transform;
  Job *job = slot->job;
  CmTemporalJob *temporal = &job->temporal;
  if (!slot->is_rest)
    temporal->from = gst_cuda_matrix_frame_view(&slot->frame, self->component);
  if (to)
    temporal->to = gst_cuda_matrix_frame_view(to, 0);
  CmView state;
  if ((job->mask.buffer && !gst_cuda_matrix_validity_place(&self->validity, slot, &job->mask,
                                                           &temporal->mask, error)) ||
      (!self->state && !reserve_state(self, slot, temporal, error)) ||
      !gst_cuda_matrix_slot_modify(slot, self->state, &state, error))
    return FALSE;
  temporal->state = state.data;

  gboolean afresh = slot->is_rest || ends_group(self);
  if (afresh && !slot->is_rest && self->settings.combination.frames == 0)
    gst_cuda_matrix_warn(self, "A result combines at most %d frames. The next starts afresh",
                         CM_TEMPORAL_MAX_FRAMES);
  self->history = afresh ? (CmTemporalHistory){0} : cm_temporal_history_after(temporal);
  self->received += !slot->is_rest;
  job->number = self->received - 1;
  return gst_cuda_matrix_slot_launch(slot, error);
}

static void move_regions(GstCudaMatrixTransform *transform, const GstCudaMatrixFrame *from,
                         GstBuffer *output) {
  gst_cuda_matrix_regions_to_component(from->format,
                                       ((GstCudaMatrixTemporal *)transform)->component, output);
}

static void finish(GstCudaMatrixTransform *transform, GstCudaMatrixSlot *slot,
                   const GstCudaMatrixFormat *format, GstBuffer *output) {
  const Job *job = slot->job;
  /* Downstream would count only the frames that it gets. */
  GST_BUFFER_OFFSET(output) = (guint64)gst_cuda_matrix_source_number(output, job->number);
  GST_BUFFER_OFFSET_END(output) = GST_BUFFER_OFFSET(output) + 1;
  if (!job->temporal.invalid)
    return;
  g_auto(GstCudaMatrixInvalid) invalid = GST_CUDA_MATRIX_ALL_VALID;
  gst_cuda_matrix_validity_add_found(&((GstCudaMatrixTemporal *)transform)->validity, &invalid.mask,
                                     job->temporal.invalid, format->width, format->height);
  gst_cuda_matrix_invalid_attach(output, format, &invalid);
}

static gboolean may_report(const GstCudaMatrixSlot *slot) {
  return cm_temporal_may_report(&((const Job *)slot->job)->temporal);
}

static void clear_job(gpointer job) {
  gst_cuda_matrix_bitmap_clear(&((Job *)job)->mask);
}

static void restart(GstCudaMatrixBase *base) {
  GST_CUDA_MATRIX_TEMPORAL(base)->history = (CmTemporalHistory){0};
}

static void reshape(GstCudaMatrixBase *base) {
  restart(base);
  g_clear_pointer(&GST_CUDA_MATRIX_TEMPORAL(base)->state, gst_cuda_matrix_persistent_free);
}

static void stop(GstCudaMatrixBase *base) {
  GstCudaMatrixTemporal *self = GST_CUDA_MATRIX_TEMPORAL(base);
  reshape(base);
  gst_cuda_matrix_validity_stop(&self->validity);
  self->received = 0;
  GST_OBJECT_LOCK(self);
  self->started = FALSE;
  GST_OBJECT_UNLOCK(self);
  GST_CUDA_MATRIX_BASE_CLASS(gst_cuda_matrix_temporal_parent_class)->stop(base);
}

static void finalize(GObject *object) {
  gst_cuda_matrix_validity_finalize(&GST_CUDA_MATRIX_TEMPORAL(object)->validity);
  G_OBJECT_CLASS(gst_cuda_matrix_temporal_parent_class)->finalize(object);
}

#define DEFAULT_ALPHA 0.05

static void gst_cuda_matrix_temporal_init(GstCudaMatrixTemporal *self) {
  gst_cuda_matrix_validity_init(&self->validity);
  self->requested = (Settings){.combination.operation = CM_TEMPORAL_MEAN,
                               .component = GST_CUDA_MATRIX_COMPONENT_AUTO,
                               .alpha = DEFAULT_ALPHA,
                               .type = GST_CUDA_MATRIX_TYPE_AUTO};
}

static void install_properties(GObjectClass *klass) {
  const GParamFlags ready = GST_CUDA_MATRIX_PARAM_READY, live = GST_CUDA_MATRIX_PARAM_LIVE;
  GType types = gst_cuda_matrix_register_cell_types(
      "GstCudaMatrixTemporalType",
      "The input's for min and max, int64 for a sum of integers, and else a float type");
  GParamSpec *specs[] = {
      [PROP_OPERATION] = g_param_spec_enum(
          "operation", "Operation", "What is made of the valid values that each cell has had",
          gst_cuda_matrix_temporal_operation_get_type(), CM_TEMPORAL_MEAN, ready),
      [PROP_FRAMES] = g_param_spec_uint(
          "frames", "Frames",
          "One frame comes out for each so many, and one for a shorter rest at the end; 0 is the "
          "whole stream",
          0, CM_TEMPORAL_MAX_FRAMES, 0, ready),
      [PROP_SLIDING] = g_param_spec_boolean(
          "sliding", "Sliding",
          "One frame comes out for each one, over the last 'frames' or as many as there have been",
          FALSE, ready),
      [PROP_DDOF] = g_param_spec_uint(
          "ddof", "Delta degrees of freedom",
          "The variance divides by the number of values less this: 1 for the sample variance", 0,
          G_MAXINT, 0, live),
      [PROP_ALPHA] = g_param_spec_double(
          "alpha", "Alpha",
          "The share of the way to each frame that the background moves; 0 keeps the first frame",
          0, 1, DEFAULT_ALPHA, live | GST_PARAM_CONTROLLABLE),
      [PROP_TYPE] = g_param_spec_enum("type", "Type",
                                      "The output's type. An integer type rounds to nearest even "
                                      "and saturates, but a sum that it cannot hold is invalid",
                                      types, GST_CUDA_MATRIX_TYPE_AUTO, live),
      [PROP_COMPONENT] = gst_cuda_matrix_single_component_property(ready)};
  g_object_class_install_properties(klass, G_N_ELEMENTS(specs), specs);
  gst_cuda_matrix_validity_install(klass, PROP_VALIDITY);
}

static void gst_cuda_matrix_temporal_class_init(GstCudaMatrixTemporalClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  install_properties(object_class);
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(klass), "Frames combined over time", "Filter/Converter/Video",
      "Sums, averages or compares frames cell by cell, in groups or in a sliding window",
      GST_CUDA_MATRIX_AUTHOR);

  GstCudaMatrixBaseClass *base_class = GST_CUDA_MATRIX_BASE_CLASS(klass);
  gst_cuda_matrix_base_class_add_pads(base_class, gst_cuda_matrix_caps_single());
  base_class->descriptor = &cm_temporal_operation;
  base_class->job_size = sizeof(Job);
  base_class->clear_job = clear_job;
  base_class->configure = configure;
  base_class->other_caps = other_caps;
  base_class->restart = restart;
  base_class->reshape = reshape;
  base_class->stop = stop;

  GstCudaMatrixTransformClass *transform_class = GST_CUDA_MATRIX_TRANSFORM_CLASS(klass);
  transform_class->output_caps = output_caps;
  transform_class->plan = plan_job;
  transform_class->submit = submit;
  transform_class->move_regions = move_regions;
  transform_class->owes_frame = owes_frame;
  transform_class->finish = finish;
  transform_class->may_report = may_report;
}
