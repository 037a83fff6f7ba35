/**
 * SECTION:element-cudablockdist
 *
 * Attaches the distances between the value distributions of two regions, or of a region and itself
 * in another frame. docs/metrics.md has the fields and their formulas.
 *
 *   gst-launch-1.0 -q videotestsrc ! cudablockdist regions=half,columns=2,rows=1 ! \
 *     metricsenc ! fdsink
 */
#include "caps/ops/blockdist.h"
#include "plugin/base/operand.h"
#include "plugin/elements/elements.h"
#include "plugin/files/load.h"
#include "plugin/regions/regional.h"

#define MAX_PAIRS (1 << 20)

typedef enum { COMPARE_AUTO, COMPARE_REGIONS, COMPARE_PREVIOUS, COMPARE_FIRST } Compare;

typedef struct {
  CmBlockdistJob blockdist;
  GstCudaMatrixRegions *layout;
} Job;

G_DECLARE_FINAL_TYPE(GstCudaBlockdist, gst_cuda_blockdist, GST, CUDA_BLOCKDIST,
                     GstCudaMatrixRegional)

struct _GstCudaBlockdist {
  GstCudaMatrixRegional parent;

  GstCudaMatrixOperand reference;
  Compare requested_compare; /* under the object lock */

  /* The streaming thread's. */
  Compare compare;
  GstCudaMatrixPersistent *earlier;
};

enum { PROP_COMPARE = 1, PROP_REFERENCE };

G_DEFINE_TYPE(GstCudaBlockdist, gst_cuda_blockdist, GST_TYPE_CUDA_MATRIX_REGIONAL)
GST_ELEMENT_REGISTER_DEFINE(cudablockdist, "cudablockdist", GST_RANK_NONE,
                            gst_cuda_blockdist_get_type())

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GstCudaBlockdist *self = GST_CUDA_BLOCKDIST(object);
  GST_OBJECT_LOCK(self);
  if (id == PROP_COMPARE)
    self->requested_compare = g_value_get_enum(value);
  else
    gst_cuda_matrix_operand_set_path(&self->reference, value);
  GST_OBJECT_UNLOCK(self);
  gst_cuda_matrix_base_changed(self);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GstCudaBlockdist *self = GST_CUDA_BLOCKDIST(object);
  GST_OBJECT_LOCK(self);
  if (id == PROP_COMPARE)
    g_value_set_enum(value, (gint)self->requested_compare);
  else
    g_value_set_string(value, self->reference.path);
  GST_OBJECT_UNLOCK(self);
}

static void forget_earlier(GstCudaBlockdist *self) {
  g_clear_pointer(&self->earlier, gst_cuda_matrix_persistent_free);
}

static void reset(GstCudaMatrixBase *base) {
  forget_earlier(GST_CUDA_BLOCKDIST(base));
}

static void stop(GstCudaMatrixBase *base) {
  gst_cuda_matrix_operand_unload(&GST_CUDA_BLOCKDIST(base)->reference, base);
  GST_CUDA_MATRIX_BASE_CLASS(gst_cuda_blockdist_parent_class)->stop(base);
}

static gboolean configure(GstCudaMatrixRegional *regional, const GstCudaMatrixFormat *format,
                          GError **error) {
  GstCudaBlockdist *self = GST_CUDA_BLOCKDIST(regional);
  GST_OBJECT_LOCK(self);
  Compare compare = self->requested_compare;
  GST_OBJECT_UNLOCK(self);
  if ((compare == COMPARE_FIRST) != (self->compare == COMPARE_FIRST))
    forget_earlier(self);
  self->compare = compare;
  return gst_cuda_matrix_operand_load(&self->reference, self, error);
}

static void list_fields(GstCudaMatrixRegional *regional, const GstCudaMatrixRegions *layout,
                        GPtrArray *fields) {
  static const gchar *const names[] = {"region_a",      "region_b",        "count_a",    "count_b",
                                       "mean_abs_diff", "energy_distance", "wasserstein"};
  for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
    g_ptr_array_add(fields, (gpointer)names[i]);
}

static gboolean check_regions(const GstCudaMatrixRegions *layout, GError **error) {
  for (gint i = 0; i < layout->set->n_regions; i++) {
    const gchar *name = gst_cuda_matrix_regions_name(layout, i);
    if (gst_cuda_matrix_regions_background(layout, i) >= 0)
      return GST_CUDA_MATRIX_REFUSE(error, "Region \"%s\": only cudareduce takes a background",
                                    name);
    if (layout->set->regions[i].n_cells > CM_BLOCKDIST_MAX_CELLS)
      return GST_CUDA_MATRIX_REFUSE(error, "Region \"%s\": it has more cells than the limit of %u",
                                    name, CM_BLOCKDIST_MAX_CELLS);
  }
  return TRUE;
}

static gboolean compare_regions(GstCudaMatrixSlot *slot, gboolean more_may_come, GError **error) {
  const CmBlockdistJob *job = slot->job;
  gint64 pairs = cm_blockdist_pair_count(job);
  if (pairs == 0)
    return more_may_come ||
           GST_CUDA_MATRIX_REFUSE(error, "compare=regions needs two regions or more, and has one");
  if (pairs > MAX_PAIRS)
    return GST_CUDA_MATRIX_REFUSE(error,
                                  "%d regions make %" G_GINT64_FORMAT " pairs; the limit is %d",
                                  job->regions->n_regions, pairs, MAX_PAIRS);
  return gst_cuda_matrix_slot_launch(slot, error);
}

static gboolean is_pairwise(const GstCudaBlockdist *self, gint n_regions) {
  return self->compare == COMPARE_REGIONS || (self->compare == COMPARE_AUTO && n_regions > 1);
}

static gboolean submit(GstCudaMatrixRegional *regional, GstCudaMatrixSlot *slot, const CmView *view,
                       const GstCudaMatrixSelection *selection, GError **error) {
  GstCudaBlockdist *self = (GstCudaBlockdist *)regional;
  Job *job = slot->job;
  if (job->layout != selection->layout && !check_regions(selection->layout, error))
    return FALSE;
  gst_cuda_matrix_regions_replace(&job->layout, selection->layout);
  job->blockdist = (CmBlockdistJob){.view = *view,
                                    .regions = job->layout->set,
                                    .valid_min = selection->valid_min,
                                    .valid_max = selection->valid_max};
  CmView *earlier = &job->blockdist.earlier;
  if (self->reference.stored) {
    forget_earlier(self);
    return gst_cuda_matrix_operand_place(&self->reference, slot, view, earlier, error) &&
           gst_cuda_matrix_slot_launch(slot, error);
  }
  if (is_pairwise(self, selection->n_named)) {
    forget_earlier(self);
    return compare_regions(slot, selection->roi_meta, error);
  }
  /* The next frame may have no region of interest, and then needs this one. */
  if (is_pairwise(self, job->layout->set->n_regions))
    return gst_cuda_matrix_recall_frame(&self->earlier, FALSE, slot, view, NULL, error) &&
           compare_regions(slot, TRUE, error);
  return gst_cuda_matrix_recall_frame(&self->earlier, self->compare == COMPARE_FIRST, slot, view,
                                      earlier, error) &&
         (!earlier->data || gst_cuda_matrix_slot_launch(slot, error));
}

static void add_record(GstCudaMatrixMeter *meter, const GstCudaMatrixRegions *layout, gint a,
                       gint b, const CmPairTotals *totals) {
  GstStructure *record = gst_cuda_matrix_meter_add_record(meter);
  CmDistances distances = cm_blockdist_distances(totals);
  gst_cuda_matrix_record_set_string(record, "region_a", gst_cuda_matrix_regions_name(layout, a));
  gst_cuda_matrix_record_set_string(record, "region_b", gst_cuda_matrix_regions_name(layout, b));
  gst_cuda_matrix_record_set_int(record, "count_a", totals->count_a);
  gst_cuda_matrix_record_set_int(record, "count_b", totals->count_b);
  gst_cuda_matrix_record_set_double(record, "mean_abs_diff", distances.mean_abs_diff);
  gst_cuda_matrix_record_set_double(record, "energy_distance", distances.energy_distance);
  gst_cuda_matrix_record_set_double(record, "wasserstein", distances.wasserstein);
}

static gboolean report(GstCudaMatrixMeter *meter, GstCudaMatrixSlot *slot, GError **error) {
  const Job *job = slot->job;
  const CmPairTotals *pair = job->blockdist.pairs;
  gint count = job->layout->set->n_regions;
  for (gint a = 0; a < count; a++) {
    if (job->blockdist.earlier.data)
      add_record(meter, job->layout, a, a, pair++);
    for (gint b = a + 1; !job->blockdist.earlier.data && b < count; b++)
      add_record(meter, job->layout, a, b, pair++);
  }
  return TRUE;
}

static void clear_job(gpointer job) {
  gst_cuda_matrix_regions_replace(&((Job *)job)->layout, NULL);
}

static void finalize(GObject *object) {
  g_free(GST_CUDA_BLOCKDIST(object)->reference.path);
  G_OBJECT_CLASS(gst_cuda_blockdist_parent_class)->finalize(object);
}

static void gst_cuda_blockdist_init(GstCudaBlockdist *self) {
  self->reference =
      (GstCudaMatrixOperand){.role = "The reference", .load = gst_cuda_matrix_load_first};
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

static void gst_cuda_blockdist_class_init(GstCudaBlockdistClass *klass) {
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
  base_class->operation = CM_BLOCKDIST;
  base_class->job_size = sizeof(Job);
  base_class->clear_job = clear_job;
  base_class->reset = reset;
  base_class->stop = stop;
  GST_CUDA_MATRIX_METER_CLASS(klass)->report = report;

  GstCudaMatrixRegionalClass *regional_class = GST_CUDA_MATRIX_REGIONAL_CLASS(klass);
  regional_class->configure = configure;
  regional_class->list_fields = list_fields;
  regional_class->submit = submit;
}
