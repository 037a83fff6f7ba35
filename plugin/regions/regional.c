#include "plugin/regions/regional.h"

#include <math.h>
#include <string.h>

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
  GstCudaMatrixRegions *named;
  /* What the last frame had, which serves until anything about it changes. */
  GstCudaMatrixRegions *layout;
  GstCaps *declaration;
  GArray *rois, *next_rois;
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
  GST_ELEMENT_WARNING(self, RESOURCE, SETTINGS, ("%s", text), (NULL));
  return TRUE;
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
  gst_clear_caps(&priv->declaration);
  return gst_cuda_matrix_regional_check_bounds(self, "valid", active->valid_min, active->valid_max,
                                               error) &&
         GST_CUDA_MATRIX_REGIONAL_GET_CLASS(self)->configure(self, format, error);
}

static void forget_regions(Private *priv) {
  gst_cuda_matrix_regions_replace(&priv->named, NULL);
  gst_cuda_matrix_regions_replace(&priv->layout, NULL);
  gst_clear_caps(&priv->declaration);
}

static gboolean compile_named(GstCudaMatrixRegional *self, const CmView *view, GError **error) {
  Private *priv = private_of(self);
  if (priv->named && !priv->active.stale && priv->named->width == view->width &&
      priv->named->height == view->height)
    return TRUE;
  forget_regions(priv);
  priv->active.stale = FALSE;
  priv->named = gst_cuda_matrix_regions_new(priv->active.regions, priv->active.exclude,
                                            (gint)view->width, (gint)view->height, error);
  if (priv->named)
    GST_DEBUG_OBJECT(self, "compiled %d regions", priv->named->set->n_regions);
  return priv->named != NULL;
}

/* From pixels to the cells of a component that they touch. Detectors store a start left of the
 * frame in the unsigned field, so it is read as signed. */
static void clip(guint start, guint length, guint subsampling, gint pixels, gint64 *first,
                 gint64 *count) {
  gint64 from = CLAMP((gint64)(gint)start, 0, pixels);
  gint64 to = CLAMP((gint64)(gint)start + length, 0, pixels);
  *first = from >> subsampling;
  *count = to > from ? ((to - 1) >> subsampling) - *first + 1 : 0;
}

static void gather_rois(const GstCudaMatrixSlot *slot, guint component, GArray *rois) {
  const GstCudaMatrixFrame *frame = &slot->frame;
  GstCudaMatrixSubsampling subsampling = gst_cuda_matrix_subsampling_of(frame->format, component);
  GType api = GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE;
  gpointer state = NULL;
  for (GstMeta *each; (each = gst_buffer_iterate_meta_filtered(slot->input, &state, api));) {
    const GstVideoRegionOfInterestMeta *meta = (GstVideoRegionOfInterestMeta *)each;
    GstCudaMatrixRoi roi = {.type = meta->roi_type, .id = meta->id};
    CmBox *box = &roi.box;
    clip(meta->x, meta->w, subsampling.x, frame->width, &box->x, &box->width);
    clip(meta->y, meta->h, subsampling.y, frame->height, &box->y, &box->height);
    g_array_append_val(rois, roi);
  }
}

static gboolean same_rois(const GArray *a, const GArray *b) {
  return a->len == b->len &&
         (a->len == 0 || memcmp(a->data, b->data, a->len * sizeof(GstCudaMatrixRoi)) == 0);
}

static gboolean follow_rois(Private *priv, const GstCudaMatrixSlot *slot, guint component,
                            GError **error) {
  GArray *rois = priv->next_rois;
  g_array_set_size(rois, 0);
  if (priv->active.roi_meta)
    gather_rois(slot, component, rois);
  if (priv->layout && same_rois(rois, priv->rois))
    return TRUE;
  priv->next_rois = priv->rois;
  priv->rois = rois;
  gst_clear_caps(&priv->declaration);
  gst_cuda_matrix_regions_replace(&priv->layout, rois->len ? NULL : priv->named);
  if (rois->len)
    priv->layout = gst_cuda_matrix_regions_extend(priv->named, rois, error);
  return priv->layout != NULL;
}

static GstCaps *declare(GstCudaMatrixRegional *self, guint component) {
  const Private *priv = private_of(self);
  const GstCudaMatrixRegions *layout = priv->layout;
  g_autoptr(GPtrArray) fields = g_ptr_array_new();
  GST_CUDA_MATRIX_REGIONAL_GET_CLASS(self)->list_fields(self, layout, fields);
  g_ptr_array_add(fields, NULL);
  GstCaps *declaration =
      gst_cuda_matrix_declaration_new(GST_ELEMENT(self), (const gchar *const *)fields->pdata,
                                      component, layout->width, layout->height);
  GstStructure *structure = gst_caps_get_structure(declaration, 0);
  gst_structure_set(structure, "valid-min", G_TYPE_DOUBLE, priv->active.valid_min, "valid-max",
                    G_TYPE_DOUBLE, priv->active.valid_max, NULL);
  if (layout->excluded)
    gst_structure_set(structure, "excluded", GST_TYPE_BUFFER, layout->excluded, NULL);
  gst_structure_set_value(structure, "regions", &layout->shapes);
  return declaration;
}

static GstCaps *submit(GstCudaMatrixMeter *meter, GstCudaMatrixSlot *slot, const CmView *view,
                       guint component, GError **error) {
  GstCudaMatrixRegional *self = (GstCudaMatrixRegional *)meter;
  Private *priv = private_of(self);
  if (!compile_named(self, view, error) || !follow_rois(priv, slot, component, error))
    return NULL;
  GstCudaMatrixSelection selection = {priv->layout, priv->named->set->n_regions,
                                      priv->active.roi_meta, priv->active.valid_min,
                                      priv->active.valid_max};
  if (!GST_CUDA_MATRIX_REGIONAL_GET_CLASS(self)->submit(self, slot, view, &selection, error))
    return NULL;
  priv->has_measured = TRUE;
  if (!priv->declaration)
    priv->declaration = declare(self, component);
  return gst_caps_ref(priv->declaration);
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
  g_array_unref(priv->rois);
  g_array_unref(priv->next_rois);
  G_OBJECT_CLASS(gst_cuda_matrix_regional_parent_class)->finalize(object);
}

static void gst_cuda_matrix_regional_init(GstCudaMatrixRegional *self) {
  Private *priv = private_of(self);
  priv->requested = (Settings){.valid_min = -G_MAXDOUBLE, .valid_max = G_MAXDOUBLE};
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
  GST_CUDA_MATRIX_METER_CLASS(klass)->submit = submit;

  g_object_class_install_property(
      object_class, PROP_REGIONS,
      g_param_spec_string(
          "regions", "Regions",
          "Regions separated by \";\", each a name and then one of: x=,y=,width=,height= (a "
          "rectangle); columns=,rows= (a grid); mask=FILE; labels=FILE; file=FILE or cells=3:5 9:2 "
          "(x:y coordinates; order=rc and base=1 for other habits). On cudareduce, background=NAME "
          "adds the field net. Without any there is one region, \"frame\"",
          NULL, GST_CUDA_MATRIX_PARAM_LIVE));
  g_object_class_install_property(
      object_class, PROP_ROI_META,
      g_param_spec_boolean("roi-meta", "Regions of interest",
                           "Also measure each region-of-interest meta on the frame, clipped to it "
                           "and named TYPE_ID",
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
