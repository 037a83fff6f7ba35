#include "plugin/memory/invalid.h"

#include <string.h>

#include "caps/fail.h"

static const GstMetaInfo *meta_info, *guard_info;

void gst_cuda_matrix_invalid_clear(GstCudaMatrixInvalid *invalid) {
  gst_cuda_matrix_bitmap_clear(&invalid->mask);
  *invalid = GST_CUDA_MATRIX_ALL_VALID;
}

GstCudaMatrixInvalid gst_cuda_matrix_invalid_copy(const GstCudaMatrixInvalid *invalid) {
  return (GstCudaMatrixInvalid){invalid->valid_min, invalid->valid_max,
                                gst_cuda_matrix_bitmap_ref(&invalid->mask)};
}

gboolean gst_cuda_matrix_invalid_equal(const GstCudaMatrixInvalid *a,
                                       const GstCudaMatrixInvalid *b) {
  return a->valid_min == b->valid_min && a->valid_max == b->valid_max &&
         gst_cuda_matrix_bitmap_equal(&a->mask, &b->mask);
}

gboolean gst_cuda_matrix_invalid_is_empty(const GstCudaMatrixInvalid *invalid) {
  return gst_cuda_matrix_invalid_equal(invalid, &GST_CUDA_MATRIX_ALL_VALID);
}

static const GstMetaInfo *register_meta(const gchar *name, const gchar **tags) {
  const GstMetaInfo *known = gst_meta_get_info(name);
  return known ? known : gst_meta_register_custom(name, tags, NULL, NULL, NULL);
}

void gst_cuda_matrix_invalid_register(void) {
  static const gchar *no_tags[] = {NULL};
  static const gchar *guard_tags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                      GST_META_TAG_VIDEO_ORIENTATION_STR,
                                      GST_META_TAG_VIDEO_COLORSPACE_STR, NULL};
  meta_info = register_meta(GST_CUDA_MATRIX_INVALID_META_NAME, no_tags);
  guard_info = register_meta(GST_CUDA_MATRIX_GUARD_META_NAME, guard_tags);
}

gboolean gst_cuda_matrix_invalid_owns_meta(const GstMeta *meta) {
  return meta->info == meta_info || meta->info == guard_info;
}

static gboolean drop_if_ours(GstBuffer *buffer, GstMeta **meta, gpointer unused) {
  if (gst_cuda_matrix_invalid_owns_meta(*meta))
    *meta = NULL;
  return TRUE;
}

void gst_cuda_matrix_invalid_attach(GstBuffer *buffer, const GstCudaMatrixFormat *format,
                                    const GstCudaMatrixInvalid *invalid) {
  gst_buffer_foreach_meta(buffer, drop_if_ours, NULL);
  if (gst_cuda_matrix_invalid_is_empty(invalid))
    return;
  GstStructure *fields =
      gst_custom_meta_get_structure((GstCustomMeta *)gst_buffer_add_meta(buffer, meta_info, NULL));
  gst_structure_set(fields, "type", G_TYPE_STRING, cm_type_name(format->type), "components",
                    G_TYPE_INT, (gint)format->n_components, "width", G_TYPE_INT, format->width,
                    "height", G_TYPE_INT, format->height, NULL);
  if (invalid->valid_min != -INFINITY)
    gst_structure_set(fields, "valid-min", G_TYPE_DOUBLE, invalid->valid_min, NULL);
  if (invalid->valid_max != INFINITY)
    gst_structure_set(fields, "valid-max", G_TYPE_DOUBLE, invalid->valid_max, NULL);
  if (invalid->mask.buffer) {
    gst_structure_set(fields, "mask", GST_TYPE_BUFFER, invalid->mask.buffer, "guarded",
                      G_TYPE_BOOLEAN, TRUE, NULL);
    gst_buffer_add_meta(buffer, guard_info, NULL);
  }
}

#define MALFORMED(error, ...)                                                                      \
  GST_CUDA_MATRIX_FAIL(error, STREAM, FORMAT,                                                      \
                       "In the frame's " GST_CUDA_MATRIX_INVALID_META_NAME ", " __VA_ARGS__)

static gboolean fail_as_outdated(GError **error, const gchar *change) {
  return GST_CUDA_MATRIX_FAIL(error, STREAM, FORMAT,
                              "The frame came with invalid cells, but an element on its way %s, so "
                              "they cannot be told from data. Put that element later, or use "
                              "cudamap or cudatranspose in its place",
                              change);
}

/* Any number will do: bindings choose a type by the value. */
static gboolean read_number(const GstStructure *fields, const gchar *name, gdouble *number,
                            GError **error) {
  const GValue *value = gst_structure_get_value(fields, name);
  GValue converted = G_VALUE_INIT;
  if (!value)
    return TRUE;
  if (!g_value_transform(value, g_value_init(&converted, G_TYPE_DOUBLE)) ||
      isnan(g_value_get_double(&converted)))
    return MALFORMED(error, "%s is not a number", name);
  *number = g_value_get_double(&converted);
  return TRUE;
}

/* Finds the frame within the picture that the meta describes, if it still does. */
static gboolean find_frame(GstBuffer *buffer, const GstCudaMatrixFrame *frame,
                           const GstStructure *fields, GstCudaMatrixBitmapCut *cut,
                           GError **error) {
  const GstCudaMatrixFormat *format = frame->format;
  const GstVideoMeta *video = gst_buffer_get_video_meta(buffer);
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta(buffer);
  gdouble stored_width = video ? video->width : (guint)format->width, width = stored_width;
  gdouble stored_height = video ? video->height : (guint)format->height, height = stored_height;
  gdouble components = format->n_components;
  if (!read_number(fields, "width", &width, error) ||
      !read_number(fields, "height", &height, error) ||
      !read_number(fields, "components", &components, error))
    return FALSE;
  const gchar *type = gst_structure_get_string(fields, "type");
  if ((type && !g_str_equal(type, cm_type_name(format->type))) ||
      components != format->n_components)
    return fail_as_outdated(error, "has converted its values");
  if ((width != stored_width || height != stored_height) &&
      (crop || width != frame->width || height != frame->height)) {
    g_autofree gchar *change = g_strdup_printf("has changed its size from %gx%g to %gx%g", width,
                                               height, stored_width, stored_height);
    return fail_as_outdated(error, change);
  }
  cut->width = (gint)MIN(width, G_MAXINT);
  cut->height = (gint)MIN(height, G_MAXINT);
  cut->window = (GstVideoRectangle){crop ? (gint)crop->x : 0, crop ? (gint)crop->y : 0,
                                    frame->width, frame->height};
  return TRUE;
}

static gboolean read_mask(GstBuffer *buffer, const GstStructure *fields,
                          const GstCudaMatrixBitmapCut *cut, GstCudaMatrixBitmap *mask,
                          GError **error) {
  const GValue *value = gst_structure_get_value(fields, "mask");
  if (!value)
    return TRUE;
  GstBuffer *bits = GST_VALUE_HOLDS_BUFFER(value) ? gst_value_get_buffer(value) : NULL;
  gsize size = gst_cuda_matrix_bitmap_stride(cut->width) * (gsize)cut->height;
  if (!bits || gst_buffer_get_size(bits) != size || !gst_structure_has_field(fields, "width") ||
      !gst_structure_has_field(fields, "height"))
    return MALFORMED(error,
                     "mask must be a GstBuffer of %zu bytes for %dx%d cells, and come with width "
                     "and height",
                     size, cut->width, cut->height);
  gboolean guarded = FALSE;
  gst_structure_get_boolean(fields, "guarded", &guarded);
  if (guarded && !gst_buffer_get_meta(buffer, guard_info->api))
    return fail_as_outdated(error, "has redrawn it, and may have moved its pixels");
  return gst_cuda_matrix_bitmap_cut(bits, cut, mask) || gst_cuda_matrix_fail_to_map(error);
}

gboolean gst_cuda_matrix_invalid_get(GstBuffer *buffer, const GstCudaMatrixFrame *frame,
                                     guint component, GstCudaMatrixInvalid *invalid,
                                     GError **error) {
  *invalid = GST_CUDA_MATRIX_ALL_VALID;
  GstMeta *meta = gst_buffer_get_meta(buffer, meta_info->api);
  if (!meta)
    return TRUE;
  const GstStructure *fields = gst_custom_meta_get_structure((GstCustomMeta *)meta);
  GstCudaMatrixSubsampling subsampling = gst_cuda_matrix_subsampling_of(frame->format, component);
  GstCudaMatrixBitmapCut cut = {.x_shift = subsampling.x, .y_shift = subsampling.y};
  return read_number(fields, "valid-min", &invalid->valid_min, error) &&
         read_number(fields, "valid-max", &invalid->valid_max, error) &&
         find_frame(buffer, frame, fields, &cut, error) &&
         read_mask(buffer, fields, &cut, &invalid->mask, error);
}

void gst_cuda_matrix_invalid_add_range(GstCudaMatrixInvalid *invalid, gdouble valid_min,
                                       gdouble valid_max) {
  invalid->valid_min = fmax(invalid->valid_min, valid_min);
  invalid->valid_max = fmin(invalid->valid_max, valid_max);
}

/* The cells that have a value, or those that have another. */
static void add_cells(GstCudaMatrixInvalid *invalid, const CmView *cells, CmValue value,
                      gboolean equal) {
  guint8 *bits = gst_cuda_matrix_bits_new(cells->width, cells->height);
  for (gint64 y = 0; y < cells->height; y++) {
    for (gint64 x = 0; x < cells->width; x++) {
      CmValue cell = cm_view_get(cells, x, y);
      if ((cm_type_is_float(cells->type) ? cell.f == value.f : cell.u == value.u) == equal)
        gst_cuda_matrix_bits_set(bits, cells->width, x, y);
    }
  }
  gst_cuda_matrix_bitmap_add_bits(&invalid->mask, bits, (gint)cells->width, (gint)cells->height);
}

void gst_cuda_matrix_invalid_add_nonzero(GstCudaMatrixInvalid *invalid, const CmView *marks) {
  add_cells(invalid, marks, (CmValue){0}, FALSE);
}

gboolean gst_cuda_matrix_invalid_add_extreme(GstCudaMatrixInvalid *invalid, CmType type,
                                             CmValue value) {
  if (!cm_type_is_exact(type))
    return FALSE;
  CmRange range = gst_cuda_matrix_invalid_range(invalid, type);
  if (!cm_range_holds(type, &range, value))
    return TRUE;
  if (value.i == range.high.i)
    invalid->valid_max = (gdouble)(value.i - 1);
  else if (value.i == range.low.i)
    invalid->valid_min = (gdouble)(value.i + 1);
  return value.i == range.high.i || value.i == range.low.i;
}

void gst_cuda_matrix_invalid_add_value(GstCudaMatrixInvalid *invalid, const CmView *cells,
                                       CmValue value) {
  if (!gst_cuda_matrix_invalid_add_extreme(invalid, cells->type, value))
    add_cells(invalid, cells, value, TRUE);
}

void gst_cuda_matrix_invalid_stamp(const GstCudaMatrixInvalid *invalid, const CmView *cells) {
  const union {
    guint16 half;
    gfloat single;
    gdouble wide;
  } nans[] = {{.half = 0x7e00}, {.single = NAN}, {.wide = NAN}};
  gboolean bounded = invalid->valid_min != -INFINITY || invalid->valid_max != INFINITY;
  for (gint64 y = 0; (bounded || invalid->mask.bits) && y < cells->height; y++) {
    guint8 *row = (guint8 *)cells->data + y * cells->stride;
    for (gint64 x = 0; x < cells->width; x++) {
      gdouble value = bounded ? cm_view_get(cells, x, y).f : 0;
      if (value < invalid->valid_min || value > invalid->valid_max ||
          gst_cuda_matrix_bitmap_has(&invalid->mask, x, y))
        memcpy(row + x * cells->step, &nans[cells->type - CM_FLOAT16],
               (gsize)cm_type_size(cells->type));
    }
  }
}
