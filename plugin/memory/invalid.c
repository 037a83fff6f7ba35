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
  cut->window = (GstVideoRectangle){frame->x, frame->y, frame->width, frame->height};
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

enum { RUN = 512 }; /* cells */

#define MATCH(Cell)                                                                                \
  for (gint i = 0; i < length; i++)                                                                \
  flags[i] = ((const Cell *)first)[i] == (Cell)value.u

/* Sets a flag to whether each cell of a run has a value, which their type can hold. */
static void match_run(const CmView *cells, gint64 x, gint64 y, gint length, CmValue value,
                      guint8 *restrict flags) {
  gconstpointer first = (const guint8 *)cells->data + y * cells->stride + x * cells->step;
  if (!cm_view_is_plain(cells) || cm_type_is_float(cells->type)) {
    for (gint i = 0; i < length; i++) {
      CmValue cell = cm_view_get(cells, x + i, y);
      flags[i] = cm_type_is_float(cells->type) ? cell.f == value.f : cell.u == value.u;
    }
  } else if (cells->step == 1) {
    MATCH(guint8);
  } else if (cells->step == 2) {
    MATCH(guint16);
  } else if (cells->step == 4) {
    MATCH(guint32);
  } else {
    MATCH(guint64);
  }
}

/* The product gathers the lowest bit of each of eight bytes in its highest byte. */
static guint8 pack_flags(const guint8 *flags) {
  guint64 word;
  memcpy(&word, flags, sizeof word);
  return (guint8)(GUINT64_FROM_LE(word) * 0x0102040810204080U >> 56);
}

/* The cells that have a value, or those that have another. */
static void add_cells(GstCudaMatrixInvalid *invalid, const CmView *cells, CmValue value,
                      gboolean equal) {
  guint8 *bits = gst_cuda_matrix_bits_new(cells->width, cells->height), *next = bits;
  guint8 flags[RUN] = {0};
  for (gint64 y = 0; y < cells->height; y++) {
    for (gint64 x = 0; x < cells->width; x += RUN) {
      gint length = (gint)MIN(RUN, cells->width - x);
      match_run(cells, x, y, length, value, flags);
      for (gint i = 0; i < length; i += 8)
        *next++ = pack_flags(flags + i) ^ (equal ? 0 : 0xff);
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

static inline void put_nan(const CmView *cells, guint8 *row, gint64 x) {
  gpointer cell = row + x * cells->step;
  if (cells->type == CM_FLOAT64)
    *(gdouble *)cell = NAN;
  else if (cells->type == CM_FLOAT32)
    *(gfloat *)cell = NAN;
  else
    *(guint16 *)cell = cm_half_from_double(NAN);
}

static inline gdouble get_real(const CmView *cells, const guint8 *row, gint64 x) {
  gconstpointer cell = row + x * cells->step;
  if (cells->type == CM_FLOAT16)
    return cm_half_to_double(*(const guint16 *)cell);
  return cells->type == CM_FLOAT64 ? *(const gdouble *)cell : *(const gfloat *)cell;
}

void gst_cuda_matrix_invalid_stamp(const GstCudaMatrixInvalid *invalid, const CmView *cells) {
  const CmView view = *cells; /* which no store below can change */
  const gdouble low = invalid->valid_min, high = invalid->valid_max;
  const guint8 *mask = invalid->mask.bits;
  for (gint64 y = 0; y < view.height; y++) {
    guint8 *row = (guint8 *)view.data + y * view.stride;
    for (gint64 x = 0; (low != -INFINITY || high != INFINITY) && x < view.width; x++) {
      gdouble value = get_real(&view, row, x);
      if (value < low || value > high)
        put_nan(&view, row, x);
    }
    for (gint64 x = 0; mask && x < view.width; x += 8) {
      for (guint bits = *mask++; bits; bits &= bits - 1)
        put_nan(&view, row, x + __builtin_ctz(bits));
    }
  }
}
