/**
 * SECTION:element-cudafilter
 *
 * Filters across neighbouring cells, as scipy.ndimage does: Gaussian, box, median, Laplacian, Sobel
 * or a kernel from a file. It also sums blocks of cells, and repairs invalid ones.
 *
 *   gst-launch-1.0 matrixfilesrc location=scan.npy ! cudafilter sigma=2 ! cudareduce ! metricssink
 */
#include "plugin/base/operand.h"
#include "plugin/base/transform.h"
#include "plugin/common/component.h"
#include "plugin/elements/elements.h"
#include "plugin/transforms/component_caps.h"
#include "plugin/transforms/filtering.h"
#include "plugin/transforms/validity.h"

G_DECLARE_FINAL_TYPE(GstCudaFilter, gst_cuda_filter, GST, CUDA_FILTER, GstCudaMatrixTransform)

enum { DEFAULT_SIGMA = 1, DEFAULT_SIZE = 3 };

typedef struct {
  CmFilter filter;
  gboolean filter_was_set;
  gint size, component;
  gdouble sigma;
} Settings;

typedef struct {
  CmFilterJob filter;
  GstCudaMatrixBitmap mask;
} Job;

struct _GstCudaFilter {
  GstCudaMatrixTransform parent;
  GstCudaMatrixOperand kernel;
  GstCudaMatrixValidity validity;
  Settings requested; /* under the object lock */

  /* The streaming thread's. */
  CmFilterJob job; /* without its views and its invalid cells */
  guint component;
  gboolean has_begun;
  GstCudaMatrixUnrepaired unrepaired;
};

enum { PROP_FILTER = 1, PROP_SIGMA, PROP_SIZE, PROP_KERNEL, PROP_COMPONENT, PROP_VALIDITY };

G_DEFINE_TYPE(GstCudaFilter, gst_cuda_filter, GST_TYPE_CUDA_MATRIX_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE(cudafilter, "cudafilter", GST_RANK_NONE, gst_cuda_filter_get_type())

static const GEnumValue filters[] = {
    {CM_FILTER_GAUSSIAN, "The mean under a Gaussian of sigma", "gaussian"},
    {CM_FILTER_BOX, "The mean of size x size cells", "box"},
    {CM_FILTER_MEDIAN, "The median of size x size cells", "median"},
    {CM_FILTER_LAPLACIAN, "The four neighbours, less four times the cell", "laplacian"},
    {CM_FILTER_SOBEL, "The magnitude of the Sobel gradient", "sobel"},
    {CM_FILTER_KERNEL, "The correlation with the kernel", "kernel"},
    {CM_FILTER_BIN, "One cell for the sum of each size x size block", "bin"},
    {CM_FILTER_REPAIR, "The median of its valid neighbours for each invalid cell", "repair"},
    {0},
};

static gpointer member_of(GObject *object, guint id) {
  GstCudaFilter *self = GST_CUDA_FILTER(object);
  gpointer members[] = {
      [PROP_FILTER] = &self->requested.filter,       [PROP_SIGMA] = &self->requested.sigma,
      [PROP_SIZE] = &self->requested.size,           [PROP_KERNEL] = &self->kernel.path,
      [PROP_COMPONENT] = &self->requested.component,
  };
  return members[id];
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GstCudaFilter *self = GST_CUDA_FILTER(object);
  GST_OBJECT_LOCK(object);
  if (id >= PROP_VALIDITY)
    gst_cuda_matrix_validity_set(&self->validity, id - PROP_VALIDITY, value);
  else if (id == PROP_KERNEL)
    gst_cuda_matrix_operand_set_path(&self->kernel, value);
  else
    gst_cuda_matrix_member_store(member_of(object, id), value);
  self->requested.filter_was_set |= id == PROP_FILTER;
  if (!self->requested.filter_was_set)
    self->requested.filter = self->kernel.path ? CM_FILTER_KERNEL : CM_FILTER_GAUSSIAN;
  GST_OBJECT_UNLOCK(object);
  gst_cuda_matrix_base_changed(object);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GST_OBJECT_LOCK(object);
  if (id >= PROP_VALIDITY)
    gst_cuda_matrix_validity_get(&GST_CUDA_FILTER(object)->validity, id - PROP_VALIDITY, value);
  else
    gst_cuda_matrix_member_load(member_of(object, id), value);
  GST_OBJECT_UNLOCK(object);
}

static Settings requested_of(GstCudaFilter *self) {
  GST_OBJECT_LOCK(self);
  Settings settings = self->requested;
  GST_OBJECT_UNLOCK(self);
  return settings;
}

static GstCaps *other_caps(GstCudaMatrixBase *base, GstPadDirection pad, GstCaps *caps) {
  Settings settings = requested_of(GST_CUDA_FILTER(base));
  CmType results[CM_TYPE_COUNT];
  for (guint input = 0; input < CM_TYPE_COUNT; input++)
    results[input] = cm_filter_result(settings.filter, settings.size, (CmType)input);
  return gst_cuda_matrix_caps_opposite(pad, caps, results,
                                       settings.component <= 0 && settings.filter != CM_FILTER_BIN);
}

static gboolean takes_medians(CmFilter filter) {
  return filter == CM_FILTER_MEDIAN || filter == CM_FILTER_REPAIR;
}

static gboolean check_settings(const Settings *settings, gboolean has_kernel, GError **error) {
  const gchar *name = filters[settings->filter].value_nick;
  gint size = settings->size;
  if (takes_medians(settings->filter) && (size < 3 || size > CM_MAX_MEDIAN || size % 2 == 0))
    return GST_CUDA_MATRIX_REFUSE(error, "filter=%s takes a size of 3, 5 or 7, not %d", name, size);
  gint most = settings->filter == CM_FILTER_BIN ? CM_MAX_BIN : CM_MAX_TAPS;
  if ((settings->filter == CM_FILTER_BIN || settings->filter == CM_FILTER_BOX) &&
      (size < 1 || size > most))
    return GST_CUDA_MATRIX_REFUSE(error, "filter=%s takes a size from 1 to %d, not %d", name, most,
                                  size);
  if (!(settings->sigma >= 0 && settings->sigma <= CM_MAX_SIGMA))
    return GST_CUDA_MATRIX_REFUSE(error, "sigma must be from 0 to %d, not %g", CM_MAX_SIGMA,
                                  settings->sigma);
  return settings->filter != CM_FILTER_KERNEL || has_kernel ||
         GST_CUDA_MATRIX_REFUSE(error, "filter=kernel needs a file in the property kernel");
}

/* A setting that the filter has no use for is a mistake at the start. Later it may be meant for
 * the next filter, since properties change one at a time. */
static gboolean check_all_used(const Settings *settings, gboolean has_kernel, GError **error) {
  CmFilter filter = settings->filter;
  gboolean has_size = takes_medians(filter) || filter == CM_FILTER_BOX || filter == CM_FILTER_BIN;
  const gchar *unused = NULL;
  if (settings->sigma != DEFAULT_SIGMA && filter != CM_FILTER_GAUSSIAN)
    unused = "sigma, which is for gaussian";
  else if (settings->size != DEFAULT_SIZE && !has_size)
    unused = "size, which is for box, median, bin and repair";
  else if (has_kernel && filter != CM_FILTER_KERNEL)
    unused = "kernel, which is for filter=kernel";
  return !unused ||
         GST_CUDA_MATRIX_REFUSE(error, "filter=%s takes no %s", filters[filter].value_nick, unused);
}

static gboolean configure(GstCudaMatrixBase *base, const GstCudaMatrixFormat *format,
                          GError **error) {
  GstCudaFilter *self = GST_CUDA_FILTER(base);
  Settings settings = requested_of(self);
  if (!gst_cuda_matrix_choose_component(format, settings.component, &self->component, error))
    return FALSE;
  GstVideoRectangle size = gst_cuda_matrix_component_size(format, self->component);
  if (!gst_cuda_matrix_operand_update(&self->kernel, self, CM_MAX_KERNEL, CM_MAX_KERNEL, error) ||
      !gst_cuda_matrix_validity_configure(&self->validity, self, size.w, size.h, error) ||
      !check_settings(&settings, self->kernel.stored != NULL, error) ||
      (!self->has_begun && !check_all_used(&settings, self->kernel.stored != NULL, error)))
    return FALSE;
  self->has_begun = TRUE;
  self->job =
      (CmFilterJob){.filter = settings.filter, .size = settings.size, .sigma = settings.sigma};
  GST_DEBUG_OBJECT(self, "%s with size %d and sigma %g, on component %u",
                   filters[settings.filter].value_nick, settings.size, settings.sigma,
                   self->component);
  return TRUE;
}

static GstCaps *output_caps(GstCudaMatrixTransform *transform, GstCaps *caps,
                            const GstCudaMatrixFormat *format, GError **error) {
  const GstCudaFilter *self = GST_CUDA_FILTER(transform);
  return gst_cuda_matrix_filter_caps(&self->job, caps, format, self->component, error);
}

static gboolean plan_frame(GstCudaMatrixTransform *transform, GstCudaMatrixSlot *slot,
                           GstCudaMatrixPlan *plan, GError **error) {
  GstCudaFilter *self = (GstCudaFilter *)transform;
  const GstCudaMatrixFormat *input = slot->frame.format;
  Job *job = slot->job;
  if (!gst_cuda_matrix_validity_of_input(&self->validity, slot, self->component, &plan->invalid,
                                         error))
    return FALSE;
  job->filter = self->job;
  job->filter.valid = gst_cuda_matrix_invalid_range(&plan->invalid, input->type);
  gst_cuda_matrix_bitmap_clear(&job->mask);
  job->mask = gst_cuda_matrix_bitmap_ref(&plan->invalid.mask);
  gst_cuda_matrix_filter_invalid(&job->filter, input->type, &self->unrepaired, &plan->invalid);

  gboolean idle =
      job->filter.filter == CM_FILTER_REPAIR && job->filter.valid.everything && !job->mask.buffer;
  if (idle && input->n_components == 1 && input->swapped == plan->output->swapped &&
      !plan->cannot_pass)
    plan->mode = GST_CUDA_MATRIX_PASS;
  plan->planes = gst_cuda_matrix_planes_of(input, self->component, error);
  return plan->planes != 0;
}

static gboolean submit(GstCudaMatrixTransform *transform, GstCudaMatrixSlot *slot,
                       const GstCudaMatrixFrame *to, GError **error) {
  GstCudaFilter *self = (GstCudaFilter *)transform;
  Job *job = slot->job;
  CmFilterJob *filter = &job->filter;
  filter->from = gst_cuda_matrix_frame_view(&slot->frame, self->component);
  filter->to = gst_cuda_matrix_frame_view(to, 0);
  return (filter->filter != CM_FILTER_KERNEL ||
          gst_cuda_matrix_slot_place(slot, self->kernel.stored, &filter->kernel, error)) &&
         (!job->mask.buffer || gst_cuda_matrix_validity_place(&self->validity, slot, &job->mask,
                                                              &filter->mask, error)) &&
         gst_cuda_matrix_slot_launch(slot, error);
}

static void move_regions(GstCudaMatrixTransform *transform, const GstCudaMatrixFrame *from,
                         GstBuffer *output) {
  const GstCudaFilter *self = (GstCudaFilter *)transform;
  gst_cuda_matrix_regions_to_component(from->format, self->component, output);
  if (self->job.filter == CM_FILTER_BIN)
    gst_cuda_matrix_regions_to_bins(output, self->job.size);
}

static void clear_job(gpointer job) {
  gst_cuda_matrix_bitmap_clear(&((Job *)job)->mask);
}

static void stop(GstCudaMatrixBase *base) {
  GstCudaFilter *self = GST_CUDA_FILTER(base);
  self->has_begun = FALSE;
  gst_cuda_matrix_operand_unload(&self->kernel, self);
  gst_cuda_matrix_validity_stop(&self->validity);
  gst_cuda_matrix_unrepaired_clear(&self->unrepaired);
  GST_CUDA_MATRIX_BASE_CLASS(gst_cuda_filter_parent_class)->stop(base);
}

static void finalize(GObject *object) {
  GstCudaFilter *self = GST_CUDA_FILTER(object);
  g_free(self->kernel.path);
  gst_cuda_matrix_validity_finalize(&self->validity);
  G_OBJECT_CLASS(gst_cuda_filter_parent_class)->finalize(object);
}

static void gst_cuda_filter_init(GstCudaFilter *self) {
  self->kernel = (GstCudaMatrixOperand){.role = "The kernel", .use = GST_CUDA_MATRIX_USE_KERNEL};
  self->requested = (Settings){
      .size = DEFAULT_SIZE, .sigma = DEFAULT_SIGMA, .component = GST_CUDA_MATRIX_COMPONENT_AUTO};
  gst_cuda_matrix_validity_init(&self->validity);
}

/* GLib would keep the default in place of a value out of range, so check_settings() has the limits.
 */
static void install_properties(GObjectClass *klass) {
  const GParamFlags live = GST_CUDA_MATRIX_PARAM_LIVE;
  GParamSpec *specs[] = {
      [PROP_FILTER] = g_param_spec_enum(
          "filter", "Filter", "What becomes of each cell. Until this is set, a kernel chooses it",
          g_enum_register_static("GstCudaFilterKind", filters), CM_FILTER_GAUSSIAN, live),
      [PROP_SIGMA] = g_param_spec_double(
          "sigma", "Sigma", "The Gaussian's standard deviation, in cells, from 0 to 256",
          -G_MAXDOUBLE, G_MAXDOUBLE, DEFAULT_SIGMA, live | GST_PARAM_CONTROLLABLE),
      [PROP_SIZE] = g_param_spec_int(
          "size", "Size",
          "The side of the square, in cells: up to 2049 for box, up to 256 for bin, and 3, 5 or 7 "
          "for median and repair",
          G_MININT, G_MAXINT, DEFAULT_SIZE, live),
      [PROP_KERNEL] = g_param_spec_string(
          "kernel", "Kernel",
          "A file that matrixfilesrc reads, with one frame of at most 255 x 255 weights", NULL,
          live),
      [PROP_COMPONENT] = gst_cuda_matrix_single_component_property(live)};
  g_object_class_install_properties(klass, G_N_ELEMENTS(specs), specs);
  gst_cuda_matrix_validity_install(klass, PROP_VALIDITY);
}

static void gst_cuda_filter_class_init(GstCudaFilterClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  install_properties(object_class);
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(klass), "Neighbourhood filter", "Filter/Converter/Video",
      "Smooths, differentiates, correlates, bins or repairs each frame", GST_CUDA_MATRIX_AUTHOR);

  GstCudaMatrixBaseClass *base_class = GST_CUDA_MATRIX_BASE_CLASS(klass);
  gst_cuda_matrix_base_class_add_pads(base_class, gst_cuda_matrix_caps_single());
  base_class->descriptor = &cm_filter_operation;
  base_class->job_size = sizeof(Job);
  base_class->clear_job = clear_job;
  base_class->configure = configure;
  base_class->other_caps = other_caps;
  base_class->stop = stop;

  GstCudaMatrixTransformClass *transform_class = GST_CUDA_MATRIX_TRANSFORM_CLASS(klass);
  transform_class->output_caps = output_caps;
  transform_class->plan = plan_frame;
  transform_class->submit = submit;
  transform_class->move_regions = move_regions;
}
