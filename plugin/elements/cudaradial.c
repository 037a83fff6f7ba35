/**
 * SECTION:element-cudaradial
 *
 * Attaches the mean value against the distance from a centre to each frame: azimuthal integration.
 * docs/radial.md has the fields and their formulas.
 *
 *   gst-launch-1.0 -q matrixfilesrc location=rings.tif ! cudaradial poni=rings.poni ! metricssink
 */
#include "caps/ops/radial_columns.h"
#include "cpu/radial_plan.h"
#include "plugin/base/meter.h"
#include "plugin/common/warning.h"
#include "plugin/elements/elements.h"
#include "plugin/files/poni.h"
#include "plugin/transforms/validity.h"

#define DEFAULT_BINS 1000
#define MAX_BINS (1 << 20)
#define MAX_SECTORS 3600
#define MAX_ALL_BINS (1 << 22)

enum { UNIT_AUTO = -1 };
typedef enum { SPLIT_NONE, SPLIT_BBOX } Split;

static const GEnumValue units[] = {
    [CM_UNIT_CELLS] = {CM_UNIT_CELLS, "The distance from the centre, in pixels", "cells"},
    [CM_UNIT_TWO_THETA] = {CM_UNIT_TWO_THETA, "The scattering angle, in degrees", "2theta"},
    [CM_UNIT_Q] = {CM_UNIT_Q, "The scattering vector's length, in 1/nm", "q"},
    {UNIT_AUTO, "2theta with poni, else cells", "auto"},
    {0, NULL, NULL}};

typedef struct {
  gdouble center_x, center_y, min, max, polarization; /* infinite where not set */
  gint unit;
  guint bins, sectors;
  Split split;
  gboolean solid_angle;
} Settings;

G_DECLARE_FINAL_TYPE(GstCudaRadial, gst_cuda_radial, GST, CUDA_RADIAL, GstCudaMatrixMeter)

struct _GstCudaRadial {
  GstCudaMatrixMeter parent;
  GstCudaMatrixValidity validity;

  /* Under the object lock. */
  Settings requested;
  gchar *poni;
  gboolean poni_is_read;

  /* The streaming thread's. */
  Settings active;
  gchar *read_poni; /* the path of `file`; NULL without one */
  GstCudaMatrixPoniFile file;
  gboolean stale;
  CmRadialRequest request; /* of the plan; of no width where there is none */
  CmRadialPlan plan;       /* its arrays have moved to the next */
  GstCudaMatrixPersistent *arrays[CM_RADIAL_ARRAYS];
};

// clang-format off
enum {
  PROP_CENTER_X = 1, PROP_CENTER_Y, PROP_PONI, PROP_UNIT, PROP_BINS, PROP_MIN, PROP_MAX,
  PROP_SECTORS, PROP_SPLIT, PROP_SOLID_ANGLE, PROP_POLARIZATION, PROP_VALIDITY
};
// clang-format on

G_DEFINE_TYPE(GstCudaRadial, gst_cuda_radial, GST_TYPE_CUDA_MATRIX_METER)
GST_ELEMENT_REGISTER_DEFINE(cudaradial, "cudaradial", GST_RANK_NONE, gst_cuda_radial_get_type())

static gpointer member_of(GstCudaRadial *self, guint id) {
  Settings *settings = &self->requested;
  gpointer members[] = {
      [PROP_CENTER_X] = &settings->center_x,
      [PROP_CENTER_Y] = &settings->center_y,
      [PROP_PONI] = &self->poni,
      [PROP_UNIT] = &settings->unit,
      [PROP_BINS] = &settings->bins,
      [PROP_MIN] = &settings->min,
      [PROP_MAX] = &settings->max,
      [PROP_SECTORS] = &settings->sectors,
      [PROP_SPLIT] = &settings->split,
      [PROP_SOLID_ANGLE] = &settings->solid_angle,
      [PROP_POLARIZATION] = &settings->polarization,
  };
  return members[id];
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GstCudaRadial *self = GST_CUDA_RADIAL(object);
  GST_OBJECT_LOCK(self);
  if (id >= PROP_VALIDITY)
    gst_cuda_matrix_validity_set(&self->validity, id - PROP_VALIDITY, value);
  else
    gst_cuda_matrix_member_store(member_of(self, id), value);
  self->poni_is_read &= id != PROP_PONI;
  GST_OBJECT_UNLOCK(self);
  gst_cuda_matrix_base_changed(self);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GstCudaRadial *self = GST_CUDA_RADIAL(object);
  GST_OBJECT_LOCK(self);
  if (id >= PROP_VALIDITY)
    gst_cuda_matrix_validity_get(&self->validity, id - PROP_VALIDITY, value);
  else
    gst_cuda_matrix_member_load(member_of(self, id), value);
  GST_OBJECT_UNLOCK(self);
}

static gboolean read_poni(GstCudaRadial *self, const gchar *path, gboolean is_read,
                          GError **error) {
  gboolean same = g_strcmp0(path, self->read_poni) == 0;
  GstCudaMatrixPoniFile file = {0};
  g_autoptr(GError) cause = NULL;
  if (same && is_read)
    return TRUE;
  if (!path || gst_cuda_matrix_read_poni(path, &file, &cause)) {
    self->file = file;
    g_free(self->read_poni);
    self->read_poni = g_strdup(path);
    return TRUE;
  }
  if (same)
    gst_cuda_matrix_warn(self, "%s. What was read before stays in force", cause->message);
  else
    g_propagate_prefixed_error(error, g_steal_pointer(&cause), "The geometry: ");
  return same;
}

static gboolean check_settings(const GstCudaRadial *self, GError **error) {
  const Settings *settings = &self->active;
  gboolean has_poni = self->read_poni != NULL;
  if (has_poni && (isfinite(settings->center_x) || isfinite(settings->center_y)))
    return GST_CUDA_MATRIX_REFUSE(error, "Set either poni or center-x and center-y, not both");
  if (!has_poni && settings->unit != CM_UNIT_CELLS)
    return GST_CUDA_MATRIX_REFUSE(error, "unit=%s needs the detector's geometry: set poni",
                                  units[settings->unit].value_nick);
  if (settings->unit == CM_UNIT_Q && self->file.poni.wavelength == 0)
    return GST_CUDA_MATRIX_REFUSE(error, "unit=q needs a Wavelength, and \"%s\" has none",
                                  self->read_poni);
  if (isfinite(settings->polarization) && (!has_poni || settings->polarization < -1))
    return GST_CUDA_MATRIX_REFUSE(error, "polarization needs poni, and a factor from -1 to 1");
  return (guint64)settings->bins * settings->sectors <= MAX_ALL_BINS ||
         GST_CUDA_MATRIX_REFUSE(error, "%u sectors of %u bins are too many; the limit is %d in all",
                                settings->sectors, settings->bins, MAX_ALL_BINS);
}

static gboolean configure(GstCudaMatrixBase *base, const GstCudaMatrixFormat *format,
                          GError **error) {
  GstCudaRadial *self = GST_CUDA_RADIAL(base);
  GST_OBJECT_LOCK(self);
  self->active = self->requested;
  g_autofree gchar *path = self->poni && *self->poni ? g_strdup(self->poni) : NULL;
  gboolean is_read = self->poni_is_read;
  self->poni_is_read = TRUE;
  GST_OBJECT_UNLOCK(self);
  if (self->active.unit == UNIT_AUTO)
    self->active.unit = path ? CM_UNIT_TWO_THETA : CM_UNIT_CELLS;
  self->stale = TRUE;
  return read_poni(self, path, is_read, error) && check_settings(self, error);
}

static CmRadialRequest request_for(const GstCudaRadial *self, gint64 width, gint64 height) {
  const Settings *settings = &self->active;
  CmRadialRequest request = {.bins = {(CmUnit)settings->unit, settings->min, settings->max,
                                      (gint32)settings->bins, (gint32)settings->sectors,
                                      settings->split == SPLIT_BBOX},
                             .width = width,
                             .height = height};
  if (!self->read_poni) {
    request.geometry = cm_geometry_about(
        isinf(settings->center_x) ? (gdouble)(width - 1) / 2 : settings->center_x,
        isinf(settings->center_y) ? (gdouble)(height - 1) / 2 : settings->center_y);
    return request;
  }
  request.geometry = cm_geometry_of_poni(&self->file.poni, width, height);
  request.geometry.corrects_solid_angle = settings->solid_angle;
  request.geometry.corrects_polarization = isfinite(settings->polarization);
  request.geometry.polarization = isfinite(settings->polarization) ? settings->polarization : 0;
  return request;
}

static void forget_plan(GstCudaRadial *self) {
  self->request.width = 0;
  for (gint i = 0; i < CM_RADIAL_ARRAYS; i++)
    g_clear_pointer(&self->arrays[i], gst_cuda_matrix_persistent_free);
}

static gboolean update_plan(GstCudaRadial *self, const CmView *view, GError **error) {
  const GstCudaMatrixPoniFile *file = &self->file;
  if (file->width > 0 && (file->width != view->width || file->height != view->height))
    return GST_CUDA_MATRIX_REFUSE(error,
                                  "\"%s\" is for a detector of %" G_GINT64_FORMAT
                                  "x%" G_GINT64_FORMAT " (max_shape), but the frame is %dx%d",
                                  self->read_poni, file->width, file->height, (gint)view->width,
                                  (gint)view->height);
  CmRadialRequest request = request_for(self, view->width, view->height);
  if (cm_radial_same_request(&request, &self->request))
    return TRUE;
  forget_plan(self);
  guint threads;
  g_object_get(self, "n-threads", &threads, NULL);
  CmStatus status;
  CmWorkers *workers = cm_workers_new((gint)threads);
  gboolean made = workers ? cm_radial_plan_make(&request, workers, &self->plan, &status)
                          : cm_fail(&status, CM_ERROR_MEMORY, "out of host memory for threads");
  g_clear_pointer(&workers, cm_workers_free);
  if (!made)
    return gst_cuda_matrix_fail(error, &status);
  self->request = request;
  for (gint i = 0; i < CM_RADIAL_ARRAYS; i++) {
    if (self->plan.arrays[i].data)
      self->arrays[i] = gst_cuda_matrix_persistent_new(&self->plan.arrays[i]);
  }
  GST_DEBUG_OBJECT(self, "planned %u bins from %g to %g (%s), in %" G_GINT64_FORMAT " lists",
                   self->active.bins, self->plan.bins.min, self->plan.bins.max,
                   units[self->active.unit].value_nick, self->plan.arrays[CM_RADIAL_LISTS].height);
  return TRUE;
}

static gboolean submit(GstCudaMatrixMeter *meter, GstCudaMatrixSlot *slot,
                       const GstCudaMatrixMeasured *matrix, GError **error) {
  GstCudaRadial *self = (GstCudaRadial *)meter;
  const CmView *view = &matrix->view;
  if ((self->stale || view->width != self->request.width || view->height != self->request.height) &&
      (!gst_cuda_matrix_validity_configure(&self->validity, self, (gint)view->width,
                                           (gint)view->height, error) ||
       !update_plan(self, view, error)))
    return FALSE;
  self->stale = FALSE;

  g_auto(GstCudaMatrixInvalid) invalid = GST_CUDA_MATRIX_ALL_VALID;
  if (!gst_cuda_matrix_validity_of_input(&self->validity, slot, matrix->component, &invalid, error))
    return FALSE;
  CmRadialJob *job = slot->job;
  *job = (CmRadialJob){.view = *view,
                       .valid = gst_cuda_matrix_invalid_range(&invalid, view->type),
                       .plan = self->plan};
  for (gint i = 0; i < CM_RADIAL_ARRAYS; i++) {
    if (self->arrays[i] &&
        !gst_cuda_matrix_slot_place(slot, self->arrays[i], &job->plan.arrays[i], error))
      return FALSE;
  }
  return (!invalid.mask.bits || gst_cuda_matrix_validity_place(&self->validity, slot, &invalid.mask,
                                                               &job->mask, error)) &&
         gst_cuda_matrix_slot_launch(slot, error);
}

static guint declare(GstCudaMatrixMeter *meter, GstStructure *declaration) {
  const CmRadialPlan *plan = &GST_CUDA_RADIAL(meter)->plan;
  const GstCudaMatrixInvalid *own = &GST_CUDA_RADIAL(meter)->validity.own;
  gdouble x, y;
  cm_geometry_center(&plan->geometry, &x, &y);
  gst_structure_set(declaration, "unit", G_TYPE_STRING, units[plan->bins.unit].value_nick,
                    "valid-min", G_TYPE_DOUBLE, own->valid_min, "valid-max", G_TYPE_DOUBLE,
                    own->valid_max, NULL);
  if (own->mask.buffer)
    gst_structure_set(declaration, "excluded", GST_TYPE_BUFFER, own->mask.buffer, NULL);
  if (isfinite(x) && isfinite(y))
    gst_structure_set(declaration, "center-x", G_TYPE_DOUBLE, x, "center-y", G_TYPE_DOUBLE, y,
                      NULL);
  return plan->bins.split ? CM_RADIAL_SPLIT_CELLS : CM_RADIAL_WHOLE_CELLS;
}

static gboolean report(GstCudaMatrixMeter *meter, GstCudaMatrixSlot *slot, GError **error) {
  CmRows rows = {0};
  cm_radial_rows(slot->job, &rows);
  return gst_cuda_matrix_meter_add_rows(meter, &rows, error);
}

static void stop(GstCudaMatrixBase *base) {
  GstCudaRadial *self = GST_CUDA_RADIAL(base);
  forget_plan(self);
  g_clear_pointer(&self->read_poni, g_free);
  self->file = (GstCudaMatrixPoniFile){0};
  gst_cuda_matrix_validity_stop(&self->validity);
  GST_CUDA_MATRIX_BASE_CLASS(gst_cuda_radial_parent_class)->stop(base);
}

static void finalize(GObject *object) {
  g_free(GST_CUDA_RADIAL(object)->poni);
  gst_cuda_matrix_validity_finalize(&GST_CUDA_RADIAL(object)->validity);
  G_OBJECT_CLASS(gst_cuda_radial_parent_class)->finalize(object);
}

static void gst_cuda_radial_init(GstCudaRadial *self) {
  gst_cuda_matrix_validity_init(&self->validity);
  self->requested = (Settings){.center_x = -INFINITY,
                               .center_y = -INFINITY,
                               .min = -INFINITY,
                               .max = INFINITY,
                               .polarization = -INFINITY,
                               .unit = UNIT_AUTO,
                               .bins = DEFAULT_BINS,
                               .sectors = 1,
                               .solid_angle = TRUE};
}

static void install_properties(GObjectClass *klass) {
  static const GEnumValue splits[] = {
      {SPLIT_NONE, "Each cell goes to the bin of its centre", "none"},
      {SPLIT_BBOX, "Each cell is shared among the bins that it reaches, as in pyFAI", "bbox"},
      {0, NULL, NULL}};
  const GParamFlags live = GST_CUDA_MATRIX_PARAM_LIVE;
  GParamSpec *specs[] = {
      [PROP_CENTER_X] = g_param_spec_double(
          "center-x", "Centre x", "The centre's column; may be a fraction (-inf = the middle)",
          -INFINITY, G_MAXINT, -INFINITY, live),
      [PROP_CENTER_Y] = g_param_spec_double(
          "center-y", "Centre y", "The centre's row; may be a fraction (-inf = the middle)",
          -INFINITY, G_MAXINT, -INFINITY, live),
      [PROP_PONI] = g_param_spec_string("poni", "PONI file",
                                        "pyFAI's geometry file, in place of center-x and center-y",
                                        NULL, live),
      [PROP_UNIT] =
          g_param_spec_enum("unit", "Unit", "What position, min and max measure",
                            g_enum_register_static("GstCudaRadialUnit", units), UNIT_AUTO, live),
      [PROP_BINS] = g_param_spec_uint("bins", "Bins", "The number of equal bins from min to max", 1,
                                      MAX_BINS, DEFAULT_BINS, live),
      [PROP_MIN] = g_param_spec_double(
          "min", "Start",
          "The lower edge of the first bin (-inf = the least that the frame covers)", -INFINITY,
          G_MAXDOUBLE, -INFINITY, live),
      [PROP_MAX] = g_param_spec_double("max", "End",
                                       "The upper edge of the last bin, which is inside it (inf = "
                                       "the most that the frame covers)",
                                       0, INFINITY, INFINITY, live),
      [PROP_SECTORS] = g_param_spec_uint(
          "sectors", "Sectors", "The number of equal sectors, a record each, from +x toward +y", 1,
          MAX_SECTORS, 1, live),
      [PROP_SPLIT] =
          g_param_spec_enum("split", "Pixel splitting", "How a cell is given to the bins",
                            g_enum_register_static("GstCudaRadialSplit", splits), SPLIT_NONE, live),
      [PROP_SOLID_ANGLE] =
          g_param_spec_boolean("solid-angle", "Solid angle",
                               "With poni: correct for the solid angle of each cell", TRUE, live),
      [PROP_POLARIZATION] = g_param_spec_double(
          "polarization", "Polarization",
          "With poni: correct for the beam's polarization by pyFAI's factor, from -1 to 1; 0 is "
          "unpolarized and 1 horizontal (-inf = no correction)",
          -INFINITY, 1, -INFINITY, live)};
  g_object_class_install_properties(klass, G_N_ELEMENTS(specs), specs);
  gst_cuda_matrix_validity_install(klass, PROP_VALIDITY);
}

static void gst_cuda_radial_class_init(GstCudaRadialClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  install_properties(object_class);
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(klass), "Azimuthal integration", "Filter/Analyzer/Video",
      "Attaches the radial profile: the mean value against the distance from a centre",
      GST_CUDA_MATRIX_AUTHOR);

  GstCudaMatrixBaseClass *base_class = GST_CUDA_MATRIX_BASE_CLASS(klass);
  gst_cuda_matrix_base_class_add_pads(base_class, NULL);
  base_class->descriptor = &cm_radial_operation;
  base_class->job_size = sizeof(CmRadialJob);
  base_class->configure = configure;
  base_class->stop = stop;
  GST_CUDA_MATRIX_METER_CLASS(klass)->submit = submit;
  GST_CUDA_MATRIX_METER_CLASS(klass)->declare = declare;
  GST_CUDA_MATRIX_METER_CLASS(klass)->report = report;
}
