#include "plugin/regions/regional.h"

#include <math.h>
#include <string.h>

#include "plugin/base/state.h"
#include "plugin/common/warning.h"
#include "plugin/memory/metas.h"
#include "plugin/regions/compile.h"

typedef struct {
  gchar *regions, *exclude;
  gboolean stale; /* one of the two was set, if only to the same text: read the files again */
  gboolean roi_meta;
  gdouble valid_min, valid_max;
} Settings;

typedef struct {
  Settings requested; /* under the object lock */

  /* The streaming thread's. */
  Settings active;
  gboolean has_measured;
  GstCudaMatrixMosaic mosaic; /* the caps' */
  GstCudaMatrixRegions *named;
  gchar *named_regions, *named_exclude; /* the texts that it was compiled from */
  GstCudaMatrixMosaic named_mosaic;
  /* What the last frame had, which serves until anything about it changes. */
  GstCudaMatrixRegions *layout;
  GArray *rois, *next_rois;
  GstCudaMatrixInvalid mask;                       /* has no bounds */
  const CmRegionSet *masked_named, *masked_layout; /* the two sets without it, or NULL */
} GstCudaMatrixRegionalPrivate;

typedef GstCudaMatrixRegionalPrivate Private;

enum { PROP_REGIONS = 1, PROP_ROI_META, PROP_EXCLUDE, PROP_VALID_MIN, PROP_VALID_MAX };

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(GstCudaMatrixRegional, gst_cuda_matrix_regional,
                                    GST_TYPE_CUDA_MATRIX_METER)

static Private *private_of(gpointer self) {
  return gst_cuda_matrix_regional_get_instance_private(self);
}

static void set_text(gchar **text, const gchar *value) {
  g_free(*text);
  *text = g_strdup(value);
}

static gpointer member_of(GObject *object, guint id) {
  Settings *settings = &private_of(object)->requested;
  gpointer members[] = {
      [PROP_REGIONS] = &settings->regions,     [PROP_ROI_META] = &settings->roi_meta,
      [PROP_EXCLUDE] = &settings->exclude,     [PROP_VALID_MIN] = &settings->valid_min,
      [PROP_VALID_MAX] = &settings->valid_max,
  };
  return members[id];
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GST_OBJECT_LOCK(object);
  gst_cuda_matrix_member_store(member_of(object, id), value);
  private_of(object)->requested.stale |= id == PROP_REGIONS || id == PROP_EXCLUDE;
  GST_OBJECT_UNLOCK(object);
  gst_cuda_matrix_base_changed(object);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_get(object, member_of(object, id), value);
}

gboolean gst_cuda_matrix_regional_check_bounds(GstCudaMatrixRegional *self, const gchar *name,
                                               gdouble low, gdouble high, GError **error) {
  if (!(low > high))
    return TRUE;
  g_autofree gchar *text = g_strdup_printf(
      "%s-min (%g) lies above %s-max (%g), so no value is inside", name, low, name, high);
  if (!private_of(self)->has_measured)
    return GST_CUDA_MATRIX_REFUSE(error, "%s", text);
  gst_cuda_matrix_warn(self, "%s", text);
  return TRUE;
}

static GstCudaMatrixMosaic mosaic_of_caps(gpointer self, const GstCudaMatrixFormat *format) {
  GstCudaMatrixMosaic mosaic = {{0}};
  if (format->kind == GST_CUDA_MATRIX_KIND_BAYER)
    g_strlcpy(mosaic.cells,
              gst_structure_get_string(
                  gst_caps_get_structure(gst_cuda_matrix_base_state(self)->caps, 0), "format"),
              sizeof mosaic.cells);
  return mosaic;
}

static gboolean configure(GstCudaMatrixBase *base, const GstCudaMatrixFormat *format,
                          GError **error) {
  GstCudaMatrixRegional *self = GST_CUDA_MATRIX_REGIONAL(base);
  Private *priv = private_of(self);
  Settings *active = &priv->active, *requested = &priv->requested;
  GST_OBJECT_LOCK(self);
  active->stale |= requested->stale;
  if (requested->stale) {
    set_text(&active->regions, requested->regions);
    set_text(&active->exclude, requested->exclude);
    requested->stale = FALSE;
  }
  active->roi_meta = requested->roi_meta;
  active->valid_min = requested->valid_min;
  active->valid_max = requested->valid_max;
  GST_OBJECT_UNLOCK(self);
  priv->mosaic = mosaic_of_caps(self, format);
  return gst_cuda_matrix_regional_check_bounds(self, "valid", active->valid_min, active->valid_max,
                                               error) &&
         GST_CUDA_MATRIX_REGIONAL_GET_CLASS(self)->configure(self, format, error);
}

static void forget_layout(Private *priv) {
  gst_cuda_matrix_regions_replace(&priv->layout, NULL);
  g_clear_pointer(&priv->masked_layout, cm_region_set_free);
}

static void forget_regions(Private *priv) {
  forget_layout(priv);
  gst_cuda_matrix_regions_replace(&priv->named, NULL);
  g_clear_pointer(&priv->masked_named, cm_region_set_free);
  gst_cuda_matrix_invalid_clear(&priv->mask);
}

static gboolean compile_named(GstCudaMatrixRegional *self, const GstCudaMatrixFrame *frame,
                              const CmView *view, GError **error) {
  Private *priv = private_of(self);
  Settings *active = &priv->active;
  GstCudaMatrixRegionsSource source = {.regions = active->regions,
                                       .exclude = active->exclude,
                                       .width = (gint)view->width,
                                       .height = (gint)view->height};
  for (gint i = 0; i < 4; i++) /* a crop may begin at any of its cells */
    source.mosaic.cells[i] = priv->mosaic.cells[i ^ (frame->x & 1) ^ 2 * (frame->y & 1)];
  gboolean fits = priv->named && priv->named->width == view->width &&
                  priv->named->height == view->height &&
                  g_str_equal(priv->named_mosaic.cells, source.mosaic.cells);
  if (fits && !active->stale)
    return TRUE;
  gboolean same_texts = g_strcmp0(priv->named_regions, active->regions) == 0 &&
                        g_strcmp0(priv->named_exclude, active->exclude) == 0;
  source.earlier = fits && !same_texts ? priv->named : NULL;
  g_autoptr(GError) cause = NULL;
  GstCudaMatrixRegions *named = gst_cuda_matrix_regions_compile(self, &source, &cause);
  if (named) {
    GST_DEBUG_OBJECT(self, "compiled %d regions", named->set->n_regions);
    forget_regions(priv);
    priv->named = named;
    set_text(&priv->named_regions, active->regions);
    set_text(&priv->named_exclude, active->exclude);
    priv->named_mosaic = source.mosaic;
  } else if (fits && same_texts) {
    gst_cuda_matrix_warn(self, "%s. What was read before stays in force", cause->message);
  } else {
    g_propagate_error(error, g_steal_pointer(&cause));
    return FALSE;
  }
  active->stale = FALSE;
  return TRUE;
}

/* From pixels to the cells of a component that they touch. */
static void clip(gint64 *start, gint64 *length, guint subsampling, gint pixels) {
  gint64 from = CLAMP(*start, 0, pixels), to = CLAMP(*start + *length, 0, pixels);
  *start = from >> subsampling;
  *length = to > from ? ((to - 1) >> subsampling) - *start + 1 : 0;
}

static void gather_rois(const GstCudaMatrixSlot *slot, guint component, GArray *rois) {
  const GstCudaMatrixFrame *frame = &slot->frame;
  GstCudaMatrixSubsampling subsampling = gst_cuda_matrix_subsampling_of(frame->format, component);
  g_autoptr(GArray) boxes = g_array_new(FALSE, FALSE, sizeof(GstCudaMatrixBox));
  gst_cuda_matrix_list_boxes(slot->input, boxes);
  for (guint i = 0; i < boxes->len; i++) {
    const GstCudaMatrixBox *box = &g_array_index(boxes, GstCudaMatrixBox, i);
    GstCudaMatrixRoi roi = {box->type, box->id, {box->x, box->y, box->width, box->height}};
    clip(&roi.box.x, &roi.box.width, subsampling.x, frame->width);
    clip(&roi.box.y, &roi.box.height, subsampling.y, frame->height);
    g_array_append_val(rois, roi);
  }
}

static gboolean same_rois(const GArray *a, const GArray *b) {
  return a->len == b->len &&
         (a->len == 0 || memcmp(a->data, b->data, a->len * sizeof(GstCudaMatrixRoi)) == 0);
}

static gboolean follow_rois(GstCudaMatrixRegional *self, const GstCudaMatrixSlot *slot,
                            guint component, GError **error) {
  Private *priv = private_of(self);
  GArray *rois = priv->next_rois;
  g_array_set_size(rois, 0);
  if (priv->active.roi_meta)
    gather_rois(slot, component, rois);
  if (priv->layout && same_rois(rois, priv->rois))
    return TRUE;
  priv->next_rois = priv->rois;
  priv->rois = rois;
  gst_cuda_matrix_meter_redeclare(&self->parent_instance);
  forget_layout(priv);
  gst_cuda_matrix_regions_replace(&priv->layout, rois->len ? NULL : priv->named);
  if (rois->len)
    priv->layout = gst_cuda_matrix_regions_extend(priv->named, rois, error);
  return priv->layout != NULL;
}

static guint declare(GstCudaMatrixMeter *meter, GstStructure *declaration) {
  const GstCudaMatrixRegionalClass *klass = GST_CUDA_MATRIX_REGIONAL_GET_CLASS(meter);
  Private *priv = private_of(meter);
  const GstCudaMatrixRegions *layout = priv->layout;
  priv->has_measured = TRUE;
  gst_structure_set(declaration, "valid-min", G_TYPE_DOUBLE, priv->active.valid_min, "valid-max",
                    G_TYPE_DOUBLE, priv->active.valid_max, "roi-meta", G_TYPE_BOOLEAN,
                    priv->active.roi_meta, NULL);
  if (layout->excluded)
    gst_structure_set(declaration, "excluded", GST_TYPE_BUFFER, layout->excluded, NULL);
  gst_structure_set_value(declaration, "regions", &layout->shapes);
  return klass->field_flags ? klass->field_flags((GstCudaMatrixRegional *)meter, layout) : 0;
}

static void replace_set(GstCudaMatrixSelection *selection, const CmRegionSet *set) {
  const CmRegionSet *old = selection->set;
  if (old == set)
    return;
  selection->set = set ? cm_region_set_ref(set) : NULL;
  cm_region_set_free(old);
}

void gst_cuda_matrix_selection_clear(GstCudaMatrixSelection *selection) {
  gst_cuda_matrix_regions_replace(&selection->layout, NULL);
  replace_set(selection, NULL);
}

gboolean gst_cuda_matrix_regional_select(GstCudaMatrixRegional *self, const GstCudaMatrixSlot *slot,
                                         const GstCudaMatrixMeasured *matrix,
                                         GstCudaMatrixSelection *selection, GError **error) {
  Private *priv = private_of(self);
  if (!compile_named(self, &slot->frame, &matrix->view, error) ||
      !follow_rois(self, slot, matrix->component, error))
    return FALSE;
  gst_cuda_matrix_regions_replace(&selection->layout, priv->layout);
  replace_set(selection, priv->layout->set);
  selection->n_named = priv->named->set->n_regions;
  selection->roi_meta = priv->active.roi_meta;
  selection->valid_min = priv->active.valid_min;
  selection->valid_max = priv->active.valid_max;
  return TRUE;
}

static gboolean follow_mask(GstCudaMatrixRegional *self, const GstCudaMatrixBitmap *bitmap,
                            GError **error) {
  Private *priv = private_of(self);
  GstCudaMatrixInvalid mask = GST_CUDA_MATRIX_ALL_VALID;
  mask.mask = *bitmap;
  gboolean same = priv->masked_named && gst_cuda_matrix_invalid_equal(&mask, &priv->mask);
  /* An equal one is taken too, so that the next comparison is by pointer. */
  gst_cuda_matrix_invalid_clear(&priv->mask);
  priv->mask = gst_cuda_matrix_invalid_copy(&mask);
  if (!same) {
    CmStatus status;
    GST_DEBUG_OBJECT(self, "the frame's mask of invalid cells is new");
    g_clear_pointer(&priv->masked_layout, cm_region_set_free);
    cm_region_set_free(priv->masked_named);
    priv->masked_named = cm_region_set_without(priv->named->set, bitmap->bits, &status);
    if (!priv->masked_named)
      return gst_cuda_matrix_fail(error, &status);
  }
  if (!priv->masked_layout)
    priv->masked_layout = priv->rois->len
                              ? gst_cuda_matrix_set_with_rois(priv->masked_named, priv->rois, error)
                              : cm_region_set_ref(priv->masked_named);
  return priv->masked_layout != NULL;
}

gboolean gst_cuda_matrix_regional_leave_out(GstCudaMatrixRegional *self,
                                            const GstCudaMatrixInvalid *invalid,
                                            GstCudaMatrixSelection *selection, GError **error) {
  selection->valid_min = MAX(selection->valid_min, invalid->valid_min);
  selection->valid_max = MIN(selection->valid_max, invalid->valid_max);
  if (!invalid->mask.bits)
    return TRUE;
  if (!follow_mask(self, &invalid->mask, error))
    return FALSE;
  replace_set(selection, private_of(self)->masked_layout);
  return TRUE;
}

static void stop(GstCudaMatrixBase *base) {
  forget_regions(private_of(base));
  private_of(base)->has_measured = FALSE;
  GST_CUDA_MATRIX_BASE_CLASS(gst_cuda_matrix_regional_parent_class)->stop(base);
}

static void finalize(GObject *object) {
  Private *priv = private_of(object);
  forget_regions(priv);
  g_free(priv->requested.regions);
  g_free(priv->requested.exclude);
  g_free(priv->active.regions);
  g_free(priv->active.exclude);
  g_free(priv->named_regions);
  g_free(priv->named_exclude);
  g_array_unref(priv->rois);
  g_array_unref(priv->next_rois);
  G_OBJECT_CLASS(gst_cuda_matrix_regional_parent_class)->finalize(object);
}

static void gst_cuda_matrix_regional_init(GstCudaMatrixRegional *self) {
  Private *priv = private_of(self);
  priv->requested = (Settings){.valid_min = -G_MAXDOUBLE, .valid_max = G_MAXDOUBLE};
  priv->mask = GST_CUDA_MATRIX_ALL_VALID;
  priv->rois = g_array_new(FALSE, FALSE, sizeof(GstCudaMatrixRoi));
  priv->next_rois = g_array_new(FALSE, FALSE, sizeof(GstCudaMatrixRoi));
}

GParamSpec *gst_cuda_matrix_regional_bound(const gchar *name, const gchar *nick, const gchar *blurb,
                                           gdouble initial) {
  return g_param_spec_double(name, nick, blurb, -INFINITY, INFINITY, initial,
                             GST_CUDA_MATRIX_PARAM_LIVE);
}

static void gst_cuda_matrix_regional_class_init(GstCudaMatrixRegionalClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  GST_CUDA_MATRIX_BASE_CLASS(klass)->stop = stop;
  GST_CUDA_MATRIX_BASE_CLASS(klass)->configure = configure;
  GST_CUDA_MATRIX_METER_CLASS(klass)->declare = declare;

  g_object_class_install_property(
      object_class, PROP_REGIONS,
      g_param_spec_string(
          "regions", "Regions",
          "Regions separated by \";\", each a name and then one of: x=,y=,width=,height= (a "
          "rectangle); columns=,rows= (a grid); cx=,cy=,radius= (a circle; with inner= a ring, "
          "with "
          "from=,to= a sector, with rings=N so many rings); polygon=1:2 9:3 4.5:8; mask=FILE; "
          "labels=FILE; roi=FILE (ImageJ's .roi or RoiSet.zip); mosaic=rggb or auto (its four "
          "colours); file=FILE or cells=3:5 9:2 (x:y coordinates; order=rc and base=1 for other "
          "habits). On cudareduce, weights=FILE adds the field weighted_sum, and background=NAME "
          "the field net. Without any there is one region, \"frame\"",
          NULL, GST_CUDA_MATRIX_PARAM_LIVE));
  g_object_class_install_property(
      object_class, PROP_ROI_META,
      g_param_spec_boolean("roi-meta", "Regions of interest",
                           "Also measure each region-of-interest meta and each GstAnalytics "
                           "detection on the frame, clipped to it and named TYPE_ID",
                           FALSE, GST_CUDA_MATRIX_PARAM_LIVE));
  g_object_class_install_property(
      object_class, PROP_EXCLUDE,
      g_param_spec_string("exclude", "Excluded cells",
                          "A mask file of the frame's size, whose non-zero cells (bad pixels) are "
                          "left out of every region",
                          NULL, GST_CUDA_MATRIX_PARAM_LIVE));
  g_object_class_install_property(
      object_class, PROP_VALID_MIN,
      gst_cuda_matrix_regional_bound(
          "valid-min", "Least valid value",
          "Values below this are left out, as NaN and the infinities always are", -G_MAXDOUBLE));
  g_object_class_install_property(
      object_class, PROP_VALID_MAX,
      gst_cuda_matrix_regional_bound("valid-max", "Greatest valid value",
                                     "Values above this are left out", G_MAXDOUBLE));
}
