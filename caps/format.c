#include "caps/format.h"

#include <string.h>

#include "caps/fail.h"
#include "caps/tensor.h"

#define MATRIX_NAME "application/x-matrix"
#define STRIDE "stride"
#define TYPE_NAMES                                                                                 \
  "{ uint8, int8, uint16, int16, uint32, int32, uint64, int64, float16, float32, float64 }"
#define RATE "framerate = " GST_VIDEO_FPS_RANGE
#define SIZE_AND_RATE "width = " GST_VIDEO_SIZE_RANGE ", height = " GST_VIDEO_SIZE_RANGE ", " RATE

/* The formats whose every sample is one byte or one 16-bit word. GStreamer's CUDA library has the
 * first group in 1.22 and the second from 1.24 or 1.26; an older one aborts on those. */
#define CUDA_FORMATS                                                                               \
  "I420, YV12, NV12, NV21, Y42B, Y444, P010_10LE, P016_LE, I420_10LE, I422_10LE, I422_12LE, "      \
  "Y444_16LE, YUY2, UYVY, RGB, BGR, RGBA, BGRA, ARGB, ABGR, RGBx, BGRx, RGBP, BGRP, GBR, GBRA"
#define CUDA_1_24_FORMATS "P012_LE, I420_12LE, Y444_10LE, Y444_12LE, GBR_10LE, GBR_12LE"
#define CUDA_1_26_FORMATS "VUYA"
#define HOST_FORMATS                                                                               \
  "GRAY8, GRAY16_LE, GRAY16_BE, " CUDA_FORMATS ", " CUDA_1_24_FORMATS ", " CUDA_1_26_FORMATS       \
  ", xRGB, xBGR, NV16, NV61, NV24, Y41B, YUV9, YVU9, A420, YVYU, VYUY, AYUV, v308, IYU2, "         \
  "P010_10BE, P012_BE, P016_BE, I420_10BE, I420_12BE, I422_10BE, I422_12BE, Y444_10BE, "           \
  "Y444_12BE, Y444_16BE, A420_10LE, A420_10BE, A422_10LE, A422_10BE, A444_10LE, A444_10BE, "       \
  "GBR_10BE, GBR_12BE, GBRA_10LE, GBRA_10BE, GBRA_12LE, GBRA_12BE"

#define BAYER_DEPTHS(p)                                                                            \
  p ", " p "10le, " p "10be, " p "12le, " p "12be, " p "14le, " p "14be, " p "16le, " p "16be"
#define BAYER_PAIR(p, q) BAYER_DEPTHS(p) ", " BAYER_DEPTHS(q)
#define BAYER_FORMATS BAYER_PAIR("bggr", "gbrg") ", " BAYER_PAIR("grbg", "rggb")

static GstCaps *cuda_memory_caps(void) {
  guint major, minor, micro, nano;
  gst_version(&major, &minor, &micro, &nano);
  g_autofree gchar *text = g_strconcat(
      "video/x-raw(" GST_CUDA_MATRIX_CUDA_FEATURE "), format = (string) { " CUDA_FORMATS,
      minor >= 24 ? ", " CUDA_1_24_FORMATS : "", minor >= 26 ? ", " CUDA_1_26_FORMATS : "",
      " }, " SIZE_AND_RATE, NULL);
  return gst_caps_from_string(text);
}

GstCaps *gst_cuda_matrix_caps_all(gboolean with_cuda_memory) {
  GstCaps *caps = with_cuda_memory ? cuda_memory_caps() : gst_caps_new_empty();
  gst_caps_append(caps,
                  gst_caps_from_string(
                      MATRIX_NAME
                      ", type = (string) " TYPE_NAMES ", " SIZE_AND_RATE "; "
                      "video/x-raw, format = (string) { " HOST_FORMATS " }, " SIZE_AND_RATE
                      "; video/x-bayer, format = (string) { " BAYER_FORMATS " }, " SIZE_AND_RATE
                      "; other/tensors, format = (string) static, num_tensors = (int) 1, " RATE));
  return caps;
}

GstCaps *gst_cuda_matrix_caps_new(GstCudaMatrixKind kind, CmType type, gint width, gint height,
                                  gint fps_n, gint fps_d) {
  GstCaps *caps;
  if (kind == GST_CUDA_MATRIX_KIND_TENSOR) {
    g_autofree gchar *dimensions = g_strdup_printf("%d:%d", width, height);
    return gst_caps_new_simple("other/tensors", "format", G_TYPE_STRING, "static", "num_tensors",
                               G_TYPE_INT, 1, "types", G_TYPE_STRING, cm_type_name(type),
                               "dimensions", G_TYPE_STRING, dimensions, "framerate",
                               GST_TYPE_FRACTION, fps_n, fps_d, NULL);
  }
  if (kind == GST_CUDA_MATRIX_KIND_MATRIX) {
    caps = gst_caps_new_simple(MATRIX_NAME, "type", G_TYPE_STRING, cm_type_name(type), NULL);
  } else if (kind == GST_CUDA_MATRIX_KIND_VIDEO && (type == CM_UINT8 || type == CM_UINT16)) {
    const gchar *wide = G_BYTE_ORDER == G_LITTLE_ENDIAN ? "GRAY16_LE" : "GRAY16_BE";
    caps = gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING,
                               type == CM_UINT8 ? "GRAY8" : wide, NULL);
  } else {
    return NULL;
  }
  gst_caps_set_simple(caps, "width", G_TYPE_INT, width, "height", G_TYPE_INT, height, "framerate",
                      GST_TYPE_FRACTION, fps_n, fps_d, NULL);
  return caps;
}

static gboolean refuse(const GstCaps *caps, const gchar *why, GError **error) {
  g_autofree gchar *text = gst_caps_to_string(caps);
  return GST_CUDA_MATRIX_FAIL(error, STREAM, FORMAT, "Cannot read these frames: %s (%s)", why,
                              text);
}

static gboolean read_size(GstCudaMatrixFormat *format, const GstStructure *fields) {
  return gst_structure_get_int(fields, "width", &format->width) && format->width > 0 &&
         gst_structure_get_int(fields, "height", &format->height) && format->height > 0;
}

static gboolean read_type(GstCudaMatrixFormat *format, const GstStructure *fields,
                          const gchar *field) {
  const gchar *name = gst_structure_get_string(fields, field);
  if (!name || !cm_type_from_name(name, &format->type))
    return FALSE;
  format->depth = 8 * (guint)cm_type_size(format->type);
  return TRUE;
}

static void set_samples(GstCudaMatrixFormat *format, guint depth, gboolean little_endian) {
  format->depth = depth;
  format->type = depth > 8 ? CM_UINT16 : CM_UINT8;
  format->swapped = depth > 8 && little_endian != (G_BYTE_ORDER == G_LITTLE_ENDIAN);
}

/* In caps that were typed, a lone size has become a number. */
static gboolean read_dimensions(const GstStructure *fields, CmTensorShape *shape) {
  gint size = 0;
  g_autofree gchar *text = gst_structure_get_int(fields, "dimensions", &size)
                               ? g_strdup_printf("%d", size)
                               : g_strdup(gst_structure_get_string(fields, "dimensions"));
  return text && cm_tensor_shape_parse(text, shape);
}

/* Each of the four readers returns NULL, or why it cannot. */
static const gchar *read_matrix(GstCudaMatrixFormat *format, const GstStructure *fields) {
  format->kind = GST_CUDA_MATRIX_KIND_MATRIX;
  if (!read_type(format, fields, "type") || !read_size(format, fields))
    return "a matrix needs a known type, a width and a height";
  format->stride = (gsize)format->width * (gsize)cm_type_size(format->type);
  return NULL;
}

static const gchar *read_tensor(GstCudaMatrixFormat *format, const GstStructure *fields) {
  CmTensorShape shape;
  format->kind = GST_CUDA_MATRIX_KIND_TENSOR;
  if (!read_type(format, fields, "types"))
    return "a tensor needs one known type in \"types\"";
  if (!read_dimensions(fields, &shape))
    return "a tensor needs \"dimensions\" such as 640:480, at most two of them above 1";
  format->width = shape.width;
  format->height = shape.height;
  format->stride = (gsize)format->width * (gsize)cm_type_size(format->type);
  return NULL;
}

static const gchar *read_bayer(GstCudaMatrixFormat *format, const GstStructure *fields) {
  const gchar *name = gst_structure_get_string(fields, "format");
  format->kind = GST_CUDA_MATRIX_KIND_BAYER;
  if (!name || strlen(name) < 4 || !read_size(format, fields))
    return "a mosaic needs a format, a width and a height";
  guint depth = name[4] ? (guint)g_ascii_strtoull(name + 4, NULL, 10) : 8;
  set_samples(format, depth, g_str_has_suffix(name, "le"));
  /* As GStreamer's own Bayer elements lay rows out: padded to four samples. */
  format->stride = GST_ROUND_UP_4((gsize)format->width) * (gsize)cm_type_size(format->type);
  return NULL;
}

static const gchar *read_video(GstCudaMatrixFormat *format, const GstCaps *caps) {
  GstVideoInfo *video = &format->video;
  format->kind = GST_CUDA_MATRIX_KIND_VIDEO;
  if (!read_size(format, gst_caps_get_structure(caps, 0)) || !gst_video_info_from_caps(video, caps))
    return "video needs a format, a width and a height, and a frame below 4 GiB";
  set_samples(format, GST_VIDEO_INFO_COMP_DEPTH(video, 0),
              GST_VIDEO_FORMAT_INFO_IS_LE(video->finfo));
  format->height = GST_VIDEO_INFO_FIELD_HEIGHT(video);
  format->n_components = GST_VIDEO_INFO_N_COMPONENTS(video);
  format->n_planes = GST_VIDEO_INFO_N_PLANES(video);
  format->stride = (gsize)video->stride[0];
  format->size = video->size;
  return NULL;
}

GstCudaMatrixCell gst_cuda_matrix_cell_of(const GstCudaMatrixFormat *format, guint plane) {
  if (format->kind != GST_CUDA_MATRIX_KIND_VIDEO)
    return (GstCudaMatrixCell){.size = cm_type_size(format->type)};
  const GstVideoFormatInfo *info = format->video.finfo;
  GstCudaMatrixCell cell = {0};
  for (guint c = 0; c < info->n_components; c++) {
    if (info->plane[c] == plane && info->pixel_stride[c] > cell.size)
      cell = (GstCudaMatrixCell){info->pixel_stride[c], info->w_sub[c], info->h_sub[c]};
  }
  return cell;
}

gsize gst_cuda_matrix_row_size(const GstCudaMatrixFormat *format) {
  GstCudaMatrixCell cell = gst_cuda_matrix_cell_of(format, 0);
  return (gsize)(gst_cuda_matrix_cells_in(format->width, cell.x_shift) * cell.size);
}

GstCudaMatrixFormat gst_cuda_matrix_format_with_stride(const GstCudaMatrixFormat *format,
                                                       gint stride) {
  GstCudaMatrixFormat padded = *format;
  padded.stride = (gsize)stride;
  padded.size = 0;
  gint samples = stride / cm_type_size(format->type);
  for (guint p = 0; p < format->n_planes; p++) {
    GstCudaMatrixCell cell = gst_cuda_matrix_cell_of(format, p);
    gint64 row = p ? gst_cuda_matrix_cells_in(samples, cell.x_shift) * cell.size : stride;
    padded.video.stride[p] = (gint)MIN(row, G_MAXINT);
    padded.video.offset[p] = padded.size;
    padded.size += (gsize)(row * gst_cuda_matrix_cells_in(format->height, cell.y_shift));
  }
  padded.video.size = padded.size;
  return padded;
}

static const gchar *read_stride(GstCudaMatrixFormat *format, const GstStructure *fields) {
  gint stride = 0;
  if (!gst_structure_has_field(fields, STRIDE))
    return NULL;
  if (!gst_structure_get_int(fields, STRIDE, &stride) || stride < 0 ||
      (gsize)stride < gst_cuda_matrix_row_size(format))
    return "\"" STRIDE "\" must be a number of bytes that holds a row";
  if ((gsize)stride != format->stride)
    *format = gst_cuda_matrix_format_with_stride(format, stride);
  format->stride_is_stated = TRUE;
  return NULL;
}

GstCaps *gst_cuda_matrix_caps_without_stride(GstCaps *caps) {
  caps = gst_caps_make_writable(caps);
  for (guint i = 0; i < gst_caps_get_size(caps); i++)
    gst_structure_remove_field(gst_caps_get_structure(caps, i), STRIDE);
  return caps;
}

gboolean gst_cuda_matrix_format_from_caps(GstCudaMatrixFormat *format, const GstCaps *caps,
                                          GError **error) {
  if (!gst_caps_is_fixed(caps))
    return refuse(caps, "the caps are not fixed", error);
  const GstStructure *fields = gst_caps_get_structure(caps, 0);
  const gchar *why = "they are not matrices, video or tensors";
  *format = (GstCudaMatrixFormat){.fps_d = 1, .n_components = 1, .n_planes = 1};
  gst_structure_get_fraction(fields, "framerate", &format->fps_n, &format->fps_d);
  format->cuda_memory =
      gst_caps_features_contains(gst_caps_get_features(caps, 0), GST_CUDA_MATRIX_CUDA_FEATURE);

  if (gst_structure_has_name(fields, MATRIX_NAME))
    why = read_matrix(format, fields);
  else if (gst_structure_has_name(fields, "video/x-raw"))
    why = read_video(format, caps);
  else if (gst_structure_has_name(fields, "video/x-bayer"))
    why = read_bayer(format, fields);
  else if (gst_structure_has_name(fields, "other/tensors"))
    why = read_tensor(format, fields);
  if (!why)
    why = read_stride(format, fields);
  if (why)
    return refuse(caps, why, error);

  if ((format->size == 0 &&
       !g_size_checked_mul(&format->size, format->stride, (gsize)format->height)) ||
      format->size > G_MAXSSIZE / 2)
    return refuse(caps, "a frame would not fit in memory", error);
  return TRUE;
}

GstCaps *gst_cuda_matrix_caps_resized(const GstCaps *caps, const GstCudaMatrixFormat *format,
                                      gint width, gint height) {
  GstCaps *resized = gst_cuda_matrix_caps_without_stride(gst_caps_copy(caps));
  GstStructure *fields = gst_caps_get_structure(resized, 0);
  if (format->kind != GST_CUDA_MATRIX_KIND_TENSOR) {
    gst_structure_set(fields, "width", G_TYPE_INT, width, "height", G_TYPE_INT, height, NULL);
    return resized;
  }
  CmTensorShape shape = {0};
  gchar dimensions[CM_TENSOR_TEXT_SIZE];
  read_dimensions(fields, &shape);
  shape.width = width;
  shape.height = height;
  cm_tensor_shape_print(&shape, dimensions);
  gst_structure_set(fields, "dimensions", G_TYPE_STRING, dimensions, NULL);
  return resized;
}
