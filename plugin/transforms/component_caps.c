#include "plugin/transforms/component_caps.h"

#include <math.h>

#include "plugin/memory/metas.h"
#include "plugin/transforms/choices.h"

#define ASPECT "pixel-aspect-ratio"

GstVideoRectangle gst_cuda_matrix_component_size(const GstCudaMatrixFormat *format,
                                                 guint component) {
  GstCudaMatrixSubsampling subsampling = gst_cuda_matrix_subsampling_of(format, component);
  return (GstVideoRectangle){.w = GST_VIDEO_SUB_SCALE(subsampling.x, format->width),
                             .h = GST_VIDEO_SUB_SCALE(subsampling.y, format->height)};
}

static gboolean is_single(const GstCudaMatrixChoice *choice, gpointer unused) {
  return !choice->video || choice->video->n_components == 1;
}

GstCaps *gst_cuda_matrix_caps_single(void) {
  return gst_cuda_matrix_caps_select(gst_caps_new_any(), is_single, NULL);
}

static gboolean is_rgb_as(const GstCudaMatrixChoice *choice, gpointer wanted) {
  return (choice->video && GST_VIDEO_FORMAT_INFO_IS_RGB(choice->video)) == GPOINTER_TO_INT(wanted);
}

/* Every frame. A source that has the choice takes one whose component need not be named. */
static GstCaps *with_rgb_last(void) {
  return gst_caps_merge(
      gst_cuda_matrix_caps_select(gst_caps_new_any(), is_rgb_as, GINT_TO_POINTER(FALSE)),
      gst_cuda_matrix_caps_select(gst_caps_new_any(), is_rgb_as, GINT_TO_POINTER(TRUE)));
}

static void keep_field(GstStructure *to, const GstStructure *from, const gchar *field) {
  if (gst_structure_has_field(from, field))
    gst_cuda_matrix_copy_field(to, field, from, field);
}

/* Takes the candidates. */
static GstCaps *make_alike(GstCaps *candidates, const GstStructure *like, gboolean same_size) {
  GstCaps *alike = gst_caps_make_writable(candidates);
  for (guint i = 0; i < gst_caps_get_size(alike); i++) {
    GstStructure *fields = gst_caps_get_structure(alike, i);
    keep_field(fields, like, "framerate");
    if (same_size && gst_structure_has_field(fields, "width")) {
      keep_field(fields, like, "width");
      keep_field(fields, like, "height");
    }
  }
  return alike;
}

/* The types that can stand opposite these, which are those of `pad`. */
static guint other_types(const CmType results[CM_TYPE_COUNT], GstPadDirection pad, guint types) {
  guint others = 0;
  for (guint input = 0; input < CM_TYPE_COUNT; input++) {
    guint output = results[input];
    others |= pad == GST_PAD_SINK ? (types >> input & 1) << output : (types >> output & 1) << input;
  }
  return others;
}

GstCaps *gst_cuda_matrix_caps_opposite(GstPadDirection pad, GstCaps *caps,
                                       const CmType results[CM_TYPE_COUNT], gboolean same_size) {
  g_autoptr(GstCaps) possible =
      pad == GST_PAD_SINK ? gst_cuda_matrix_caps_single() : with_rgb_last();
  if (gst_caps_is_any(caps))
    return g_steal_pointer(&possible);

  GstCaps *other = gst_caps_new_empty();
  for (guint i = 0; i < gst_caps_get_size(caps); i++) {
    g_autoptr(GstCaps) one = gst_caps_copy_nth(caps, i);
    guint types = other_types(results, pad, gst_cuda_matrix_caps_types(one));
    GstCaps *typed = gst_cuda_matrix_caps_select_types(gst_caps_ref(possible), types);
    other = gst_caps_merge(other, make_alike(typed, gst_caps_get_structure(one, 0), same_size));
  }
  return other;
}

static void append_with(GstCaps *caps, const GstCaps *one, const gchar *field, const gchar *text) {
  GstCaps *variant = gst_caps_copy(one);
  gst_caps_set_simple(variant, field, G_TYPE_STRING, text, NULL);
  gst_caps_append(caps, variant);
}

/* Caps compare dimensions as text, so each usual spelling is offered. */
static void append_tensors(GstCaps *caps, const GstCaps *plain) {
  static const gchar *const ones[][2] = {
      {"", ""}, {"", ":1"}, {"", ":1:1"}, {"1:", ""}, {"1:", ":1"}};
  const gchar *size = gst_structure_get_string(gst_caps_get_structure(plain, 0), "dimensions");
  for (gsize i = 0; i < G_N_ELEMENTS(ones); i++) {
    g_autofree gchar *dimensions = g_strconcat(ones[i][0], size, ones[i][1], NULL);
    append_with(caps, plain, "dimensions", dimensions);
  }
}

static void append_video(GstCaps *caps, GstCaps *grey, const GstStructure *input,
                         const GstCudaMatrixFormat *format, GstCudaMatrixSubsampling subsampling,
                         CmType type) {
  GstStructure *fields = gst_caps_get_structure(grey, 0);
  gint across = 1, down = 1;
  gboolean stated = gst_structure_get_fraction(input, ASPECT, &across, &down);
  if ((stated || subsampling.x != subsampling.y) &&
      gst_util_fraction_multiply(across, down, 1 << subsampling.x, 1 << subsampling.y, &across,
                                 &down))
    gst_structure_set(fields, ASPECT, GST_TYPE_FRACTION, across, down, NULL);
  if (GST_VIDEO_INFO_INTERLACE_MODE(&format->video) != GST_VIDEO_INTERLACE_MODE_ALTERNATE) {
    keep_field(fields, input, "interlace-mode");
    keep_field(fields, input, "field-order");
  }
  gst_caps_append(caps, gst_caps_copy(grey));
  if (type == CM_UINT16)
    append_with(caps, grey, "format", G_BYTE_ORDER == G_LITTLE_ENDIAN ? "GRAY16_BE" : "GRAY16_LE");
}

GstCaps *gst_cuda_matrix_caps_of_component(GstCaps *caps, const GstCudaMatrixFormat *format,
                                           guint component, CmType type) {
  GstCaps *offered = gst_caps_new_empty();
  if (format->kind == GST_CUDA_MATRIX_KIND_TENSOR)
    append_with(offered, caps, "types", cm_type_name(type));
  else if (format->n_components == 1 && type == format->type)
    gst_caps_append(offered, gst_caps_copy(caps));

  GstCudaMatrixSubsampling subsampling = gst_cuda_matrix_subsampling_of(format, component);
  GstVideoRectangle size = gst_cuda_matrix_component_size(format, component);
  const GstCudaMatrixKind kinds[] = {format->kind, GST_CUDA_MATRIX_KIND_MATRIX,
                                     GST_CUDA_MATRIX_KIND_VIDEO, GST_CUDA_MATRIX_KIND_TENSOR};
  for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
    g_autoptr(GstCaps) plain =
        gst_cuda_matrix_caps_new(kinds[i], type, size.w, size.h, format->fps_n, format->fps_d);
    if (!plain || (i > 0 && kinds[i] == format->kind))
      continue;
    if (kinds[i] == GST_CUDA_MATRIX_KIND_TENSOR)
      append_tensors(offered, plain);
    else if (kinds[i] == GST_CUDA_MATRIX_KIND_VIDEO)
      append_video(offered, plain, gst_caps_get_structure(caps, 0), format, subsampling, type);
    else
      gst_caps_append(offered, g_steal_pointer(&plain));
  }
  return offered;
}

/* To every sample that the span touches. */
static void shrink_span(gint64 *start, gint64 *length, guint shift) {
  gint64 end = (*start + *length + (1 << shift) - 1) >> shift;
  *start >>= shift;
  *length = *length ? end - *start : 0;
}

static void widen_span(gint64 *start, gint64 *length, gdouble reach) {
  gdouble centre = (gdouble)*start + (gdouble)*length / 2;
  *start = (gint64)floor(centre - reach / 2);
  *length = (gint64)ceil(centre + reach / 2) - *start;
}

static void shrink_box(GstCudaMatrixBox *box, gconstpointer data) {
  const GstCudaMatrixSubsampling *subsampling = data;
  /* A turned box would become a parallelogram, so the upright one around it takes its place. */
  if (subsampling->x != subsampling->y && isfinite(box->angle) && box->angle != 0) {
    gdouble cosine = fabsf(cosf(box->angle)), sine = fabsf(sinf(box->angle));
    gdouble width = (gdouble)box->width, height = (gdouble)box->height;
    widen_span(&box->x, &box->width, width * cosine + height * sine);
    widen_span(&box->y, &box->height, width * sine + height * cosine);
    box->angle = 0;
  }
  shrink_span(&box->x, &box->width, subsampling->x);
  shrink_span(&box->y, &box->height, subsampling->y);
}

void gst_cuda_matrix_regions_to_component(const GstCudaMatrixFormat *format, guint component,
                                          GstBuffer *buffer) {
  GstCudaMatrixSubsampling subsampling = gst_cuda_matrix_subsampling_of(format, component);
  if (subsampling.x || subsampling.y)
    gst_cuda_matrix_move_boxes(buffer, shrink_box, &subsampling);
}
