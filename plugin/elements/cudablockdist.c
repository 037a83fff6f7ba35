/**
 * SECTION:element-cudablockdist
 *
 * Attaches the distances between the value distributions of two regions, or of a region and itself
 * in another frame. docs/metrics.md has the fields and their formulas.
 *
 *   gst-launch-1.0 -q videotestsrc ! cudablockdist regions=half,columns=2,rows=1 ! metricssink
 */
#include "caps/ops/blockdist_columns.h"
#include "plugin/base/reference.h"
#include "plugin/elements/elements.h"
#include "plugin/regions/regional.h"

#define MAX_PAIRS (1 << 20)

typedef enum { COMPARE_AUTO, COMPARE_REGIONS, COMPARE_PREVIOUS, COMPARE_FIRST } Compare;

typedef struct {
  CmBlockdistJob blockdist;
  GstCudaMatrixSelection selection;
} Job;

G_DECLARE_FINAL_TYPE(GstCudaMatrixBlockdist, gst_cuda_matrix_blockdist, GST, CUDA_MATRIX_BLOCKDIST,
                     GstCudaMatrixRegional)

struct _GstCudaMatrixBlockdist {
  GstCudaMatrixRegional parent;

  GstCudaMatrixReference reference;
  Compare requested_compare; /* under the object lock */
  Compare compare;           /* the streaming thread's */
};

enum { PROP_COMPARE = 1, PROP_REFERENCE };

G_DEFINE_TYPE(GstCudaMatrixBlockdist, gst_cuda_matrix_blockdist, GST_TYPE_CUDA_MATRIX_REGIONAL)
GST_ELEMENT_REGISTER_DEFINE(cudablockdist, "cudablockdist", GST_RANK_NONE,
                            gst_cuda_matrix_blockdist_get_type())

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GstCudaMatrixBlockdist *self = GST_CUDA_MATRIX_BLOCKDIST(object);
  GST_OBJECT_LOCK(self);
  if (id == PROP_COMPARE)
    self->requested_compare = g_value_get_enum(value);
  else
    gst_cuda_matrix_operand_set_path(&self->reference.file, value);
  GST_OBJECT_UNLOCK(self);
  gst_cuda_matrix_base_changed(self);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GstCudaMatrixBlockdist *self = GST_CUDA_MATRIX_BLOCKDIST(object);
  GST_OBJECT_LOCK(self);
  if (id == PROP_COMPARE)
    g_value_set_enum(value, (gint)self->requested_compare);
  else
    g_value_set_string(value, self->reference.file.path);
  GST_OBJECT_UNLOCK(self);
}

static void restart(GstCudaMatrixBase *base) {
  gst_cuda_matrix_reference_restart(&GST_CUDA_MATRIX_BLOCKDIST(base)->reference);
}

static void reshape(GstCudaMatrixBase *base) {
  gst_cuda_matrix_reference_reshape(&GST_CUDA_MATRIX_BLOCKDIST(base)->reference);
}

static void stop(GstCudaMatrixBase *base) {
  gst_cuda_matrix_operand_unload(&GST_CUDA_MATRIX_BLOCKDIST(base)->reference.file, base);
  GST_CUDA_MATRIX_BASE_CLASS(gst_cuda_matrix_blockdist_parent_class)->stop(base);
}

static gboolean configure(GstCudaMatrixRegional *regional, const GstCudaMatrixFormat *format,
                          GError **error) {
  GstCudaMatrixBlockdist *self = GST_CUDA_MATRIX_BLOCKDIST(regional);
  GST_OBJECT_LOCK(self);
  self->compare = self->requested_compare;
  GST_OBJECT_UNLOCK(self);
  return TRUE;
}

static gboolean check_regions(const GstCudaMatrixRegions *layout, GError **error) {
  for (gint i = 0; i < layout->set->n_regions; i++) {
    const gchar *name = gst_cuda_matrix_regions_name(layout, i);
    if (gst_cuda_matrix_regions_link(layout->backgrounds, i) >= 0)
      return GST_CUDA_MATRIX_REFUSE(error, "Region \"%s\": only cudareduce takes a background",
                                    name);
    if (gst_cuda_matrix_regions_link(layout->weight_images, i) >= 0)
      return GST_CUDA_MATRIX_REFUSE(
          error, "Region \"%s\": only cudareduce takes weights; mask= takes their non-zero cells",
          name);
    if (layout->set->regions[i].n_cells > CM_BLOCKDIST_MAX_CELLS)
      return GST_CUDA_MATRIX_REFUSE(error, "Region \"%s\": it has more cells than the limit of %u",
                                    name, CM_BLOCKDIST_MAX_CELLS);
  }
  return TRUE;
}

static gboolean check_pairs(const GstCudaMatrixSelection *selection, GError **error) {
  gint64 count = selection->set->n_regions, pairs = count * (count - 1) / 2;
  if (pairs == 0 && !selection->roi_meta)
    return GST_CUDA_MATRIX_REFUSE(error, "compare=regions needs two regions or more, and has one. "
                                         "Set regions, or compare=previous to compare frames");
  return pairs <= MAX_PAIRS ||
         GST_CUDA_MATRIX_REFUSE(error,
                                "%d regions make %" G_GINT64_FORMAT " pairs; the limit is %d",
                                (gint)count, pairs, MAX_PAIRS);
}

static gboolean is_pairwise(const GstCudaMatrixBlockdist *self, gint n_regions) {
  return !self->reference.file.stored &&
         (self->compare == COMPARE_REGIONS || (self->compare == COMPARE_AUTO && n_regions > 1));
}

/* Leaves `other` without data where the frame's regions are compared with each other. */
static gboolean choose_views(GstCudaMatrixBlockdist *self, GstCudaMatrixSlot *slot,
                             const GstCudaMatrixMeasured *matrix, GstCudaMatrixComparison *views,
                             GError **error) {
  const GstCudaMatrixSelection *selection = &((Job *)slot->job)->selection;
  GstCudaMatrixReference *reference = &self->reference;
  if (!is_pairwise(self, selection->set->n_regions)) {
    gst_cuda_matrix_reference_keep_first(reference, self->compare == COMPARE_FIRST);
    return gst_cuda_matrix_reference_compare(reference, slot, matrix, views, error);
  }
  if (!check_pairs(selection, error))
    return FALSE;
  views->frame = matrix->view;
  views->must_leave_out = TRUE;
  /* The next frame may have no region of interest, and then needs this one. */
  if (!is_pairwise(self, selection->n_named))
    return gst_cuda_matrix_reference_keep(reference, slot, matrix, error);
  gst_cuda_matrix_reference_restart(reference);
  return TRUE;
}

static gboolean submit(GstCudaMatrixMeter *meter, GstCudaMatrixSlot *slot,
                       const GstCudaMatrixMeasured *matrix, GError **error) {
  GstCudaMatrixBlockdist *self = (GstCudaMatrixBlockdist *)meter;
  Job *job = slot->job;
  GstCudaMatrixSelection *selection = &job->selection;
  guint64 checked = selection->layout ? selection->layout->set->serial : 0;
  if (!gst_cuda_matrix_regional_select(&self->parent, slot, matrix, selection, error) ||
      (selection->set->serial != checked && !check_regions(selection->layout, error))) {
    gst_cuda_matrix_selection_clear(selection);
    return FALSE;
  }
  GstCudaMatrixComparison views = {.can_leave_out = TRUE};
  if (!gst_cuda_matrix_reference_update(&self->reference, self, matrix, error) ||
      !choose_views(self, slot, matrix, &views, error) ||
      (views.must_leave_out &&
       !gst_cuda_matrix_regional_leave_out(&self->parent, &matrix->invalid, selection, error)))
    return FALSE;
  job->blockdist = (CmBlockdistJob){.view = views.frame,
                                    .earlier = views.other,
                                    .regions = selection->set,
                                    .valid_min = selection->valid_min,
                                    .valid_max = selection->valid_max};
  gint count = selection->set->n_regions;
  gboolean has_pairs = views.other.data || (count > 1 && is_pairwise(self, count));
  return !has_pairs || gst_cuda_matrix_slot_launch(slot, error);
}

static gboolean report(GstCudaMatrixMeter *meter, GstCudaMatrixSlot *slot, GError **error) {
  const Job *job = slot->job;
  CmRows rows = {0};
  cm_blockdist_rows(&job->blockdist, gst_cuda_matrix_regions_names(job->selection.layout), &rows);
  return gst_cuda_matrix_meter_add_rows(meter, &rows, error);
}

static void clear_job(gpointer job) {
  gst_cuda_matrix_selection_clear(&((Job *)job)->selection);
}

static void finalize(GObject *object) {
  g_free(GST_CUDA_MATRIX_BLOCKDIST(object)->reference.file.path);
  G_OBJECT_CLASS(gst_cuda_matrix_blockdist_parent_class)->finalize(object);
}

static void gst_cuda_matrix_blockdist_init(GstCudaMatrixBlockdist *self) {
  gst_cuda_matrix_reference_init(&self->reference);
}

static void install_properties(GObjectClass *klass) {
  static const GEnumValue comparisons[] = {
      {COMPARE_AUTO, "regions with two or more, else previous", "auto"},
      {COMPARE_REGIONS, "Each pair of regions", "regions"},
      {COMPARE_PREVIOUS, "Each region with itself in the previous frame", "previous"},
      {COMPARE_FIRST, "Each region with itself in the first frame", "first"},
      {0, NULL, NULL}};
  g_object_class_install_property(
      klass, PROP_COMPARE,
      g_param_spec_enum("compare", "Compare",
                        "What is compared; with previous and first, the first frame has no record",
                        g_enum_register_static("GstCudaMatrixBlockdistCompare", comparisons),
                        COMPARE_AUTO, GST_CUDA_MATRIX_PARAM_LIVE));
  g_object_class_install_property(
      klass, PROP_REFERENCE,
      g_param_spec_string("reference", "Reference",
                          "A file that matrixfilesrc reads: each region is compared with itself in "
                          "its first frame, whatever compare says",
                          NULL, GST_CUDA_MATRIX_PARAM_LIVE));
}

static void gst_cuda_matrix_blockdist_class_init(GstCudaMatrixBlockdistClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  object_class->finalize = finalize;
  object_class->get_property = get_property;
  object_class->set_property = set_property;
  install_properties(object_class);
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(klass), "Block distance", "Filter/Analyzer/Video",
      "Attaches the mean absolute difference over all pairs of values, and the energy and "
      "Wasserstein distances, between regions or between frames",
      GST_CUDA_MATRIX_AUTHOR);

  GstCudaMatrixBaseClass *base_class = GST_CUDA_MATRIX_BASE_CLASS(klass);
  gst_cuda_matrix_base_class_add_pads(base_class, NULL);
  base_class->descriptor = &cm_blockdist_operation;
  base_class->job_size = sizeof(Job);
  base_class->clear_job = clear_job;
  base_class->restart = restart;
  base_class->reshape = reshape;
  base_class->stop = stop;
  GST_CUDA_MATRIX_METER_CLASS(klass)->report = report;
  GST_CUDA_MATRIX_METER_CLASS(klass)->submit = submit;
  GST_CUDA_MATRIX_REGIONAL_CLASS(klass)->configure = configure;
}
