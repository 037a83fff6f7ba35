#include "plugin/files/formats/tiff/series.h"

#include <math.h>
#include <string.h>

#include "plugin/files/formats/keys.h"

enum { METAMORPH_PLANES = 33629 };
enum { IMAGEJ_STRAIGHT_LINE = 0, IMAGEJ_NO_CALIBRATION = 20, IMAGEJ_SIGNED_SHIFT = 32768 };

gboolean gst_cuda_matrix_tiff_series_has_channels(const GstCudaMatrixTiffSeries *series) {
  for (gint i = 0; i < series->n_axes; i++) {
    if (series->axes[i].kind == GST_CUDA_MATRIX_AXIS_CHANNEL)
      return TRUE;
  }
  return FALSE;
}

void gst_cuda_matrix_tiff_series_add(GstCudaMatrixTiffSeries *series, gchar letter, gint64 size) {
  GstCudaMatrixAxisKind kind = GST_CUDA_MATRIX_AXIS_UNNAMED;
  letter = g_ascii_toupper(letter);
  if (letter == 'T' || letter == 'Z')
    kind = letter == 'T' ? GST_CUDA_MATRIX_AXIS_T : GST_CUDA_MATRIX_AXIS_Z;
  if ((letter == 'C' || letter == 'S') && !gst_cuda_matrix_tiff_series_has_channels(series))
    kind = GST_CUDA_MATRIX_AXIS_CHANNEL;
  if (size > 1)
    series->axes[series->n_axes++] = (GstCudaMatrixAxis){kind, size};
}

gdouble gst_cuda_matrix_tiff_series_count(const GstCudaMatrixTiffSeries *series) {
  gdouble count = 1;
  for (gint i = 0; i < series->n_axes; i++)
    count *= (gdouble)series->axes[i].size;
  return count;
}

gdouble gst_cuda_matrix_tiff_series_interval(const GstCudaMatrixTiffSeries *series, gdouble time,
                                             const gchar *unit) {
  gboolean has_time = FALSE, has_outer = FALSE;
  for (gint i = 0; i < series->n_axes; i++) {
    const GstCudaMatrixAxis *axis = &series->axes[i];
    if (axis->kind == GST_CUDA_MATRIX_AXIS_T)
      has_time = TRUE;
    else if (axis->kind != GST_CUDA_MATRIX_AXIS_CHANNEL && has_time)
      time /= (gdouble)axis->size;
    else
      has_outer |= axis->kind != GST_CUDA_MATRIX_AXIS_CHANNEL;
  }
  return has_time && has_outer ? 0 : gst_cuda_matrix_seconds_of(time, unit);
}

/* ImageJ measures c0 + c1 * stored in integer images, with signed ones stored 32768 higher. */
static gboolean read_calibration(GstCudaMatrixReader *reader, GHashTable *keys, CmType type,
                                 GstCudaMatrixTiffMeaning *meaning, GError **error) {
  gdouble function = gst_cuda_matrix_keys_number(keys, "cf");
  gdouble offset = gst_cuda_matrix_keys_number(keys, "c0");
  gdouble scale = gst_cuda_matrix_keys_number(keys, "c1");
  if (isnan(function) || function == IMAGEJ_NO_CALIBRATION || cm_type_size(type) > 2)
    return TRUE;
  if (function != IMAGEJ_STRAIGHT_LINE || !isfinite(offset) || !isfinite(scale))
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error,
        "its ImageJ calibration is not a straight line; to apply it, convert the "
        "image to 32-bit in ImageJ");
  meaning->scale = scale;
  meaning->offset = offset + (type == CM_INT16 ? IMAGEJ_SIGNED_SHIFT * scale : 0);
  return TRUE;
}

static gboolean read_imagej(GstCudaMatrixReader *reader, const gchar *text,
                            const GstCudaMatrixTiffPage *page, GstCudaMatrixTiffSeries *series,
                            GstCudaMatrixTiffMeaning *meaning, GError **error) {
  g_autoptr(GHashTable) keys = gst_cuda_matrix_keys_parse(text, strlen(text), "\r\n", '=');
  gint64 n_images = 0, n_channels = 1, n_slices = 1, n_times = 1;
  if (!gst_cuda_matrix_keys_count(reader, keys, "images", &n_images, error) ||
      !gst_cuda_matrix_keys_count(reader, keys, "channels", &n_channels, error) ||
      !gst_cuda_matrix_keys_count(reader, keys, "slices", &n_slices, error) ||
      !gst_cuda_matrix_keys_count(reader, keys, "frames", &n_times, error))
    return FALSE;
  if (n_channels == (gint64)page->n_samples * page->n_planes && page->bits > 8)
    n_channels = 1; /* ImageJ opens deep colours as channels, and may have called them so */
  const gchar *order = gst_cuda_matrix_keys_text(keys, "order"); /* the fastest first */
  if (strlen(order) != 3 || !strchr(order, 'c') || !strchr(order, 'z') || !strchr(order, 't'))
    order = "czt";
  for (gint i = 2; i >= 0; i--)
    gst_cuda_matrix_tiff_series_add(series, order[i],
                                    order[i] == 'c'   ? n_channels
                                    : order[i] == 'z' ? n_slices
                                                      : n_times);
  if (n_images > 0 && gst_cuda_matrix_tiff_series_count(series) != (gdouble)n_images) {
    series->n_axes = 0; /* as ImageJ does */
    gst_cuda_matrix_tiff_series_add(series, '?', n_images);
  }
  meaning->ignores_palette = TRUE;
  meaning->interval =
      gst_cuda_matrix_tiff_series_interval(series, gst_cuda_matrix_keys_number(keys, "finterval"),
                                           gst_cuda_matrix_keys_text(keys, "tunit"));
  return read_calibration(reader, keys, page->shape.type, meaning, error);
}

/* Parses a list of sizes, and returns how many of them lie outside a page; -1 unless the others
 * make up one plane of it. */
static gint parse_shape(const gchar *list, const GstCudaMatrixTiffPage *page,
                        gint64 sizes[GST_CUDA_MATRIX_MAX_RANK], gint *rank) {
  gchar *end;
  for (*rank = 0; *rank < GST_CUDA_MATRIX_MAX_RANK && strchr("[(,", *list) && *list; list = end) {
    sizes[*rank] = g_ascii_strtoll(list + 1, &end, 10);
    if (sizes[(*rank)++] < 1)
      return -1;
  }
  gdouble left = (gdouble)page->shape.width * (gdouble)page->shape.height * page->n_samples;
  gint n_outer = *rank;
  while (n_outer > 0 && left > 1)
    left /= (gdouble)sizes[--n_outer];
  return left == 1 && n_outer < GST_CUDA_MATRIX_MAX_RANK ? n_outer : -1;
}

/* tifffile writes {"shape": [48, 2, 130, 130], "axes": "TCYX"}, among the user's own items. */
static gboolean read_tifffile(GstCudaMatrixReader *reader, const gchar *text,
                              const GstCudaMatrixTiffPage *page, GstCudaMatrixTiffSeries *series,
                              GError **error) {
  static const gchar shape_key[] = "\"shape\": ", axes_key[] = "\"axes\": \"";
  gint64 sizes[GST_CUDA_MATRIX_MAX_RANK];
  gint rank = 0, n_outer = -1;
  for (const gchar *at = text; n_outer < 0 && (at = strstr(at, shape_key));)
    n_outer = parse_shape(at += strlen(shape_key), page, sizes, &rank);
  if (n_outer < 0)
    return TRUE;
  const gchar *axes = strstr(text, axes_key) ? strstr(text, axes_key) + strlen(axes_key) : "";
  gboolean is_named = rank > 0 && strcspn(axes, "\"") == (gsize)rank;
  if (page->n_planes > 1) {
    if (n_outer == 0 || sizes[--n_outer] != page->n_planes)
      return TRUE;
    /* Unasked, tifffile takes an axis of 3 or 4 frames for colours. */
    series->planes_are_frames =
        is_named ? !strchr("CS", axes[n_outer]) : !reader->options.has_channel;
  }
  for (gint i = 0; i < n_outer; i++) {
    if (is_named && sizes[i] > 1 && strchr("XY", axes[i]) && axes[rank - 1] == 'C')
      return GST_CUDA_MATRIX_READER_FAIL(
          reader, error, "its axes are %.*s; save it with Y and X last", rank, axes);
    gst_cuda_matrix_tiff_series_add(series, (gchar)(is_named ? axes[i] : '?'), sizes[i]);
  }
  series->has_one_directory = strstr(text, "\"truncated\": true") != NULL;
  return TRUE;
}

/* Such as "SI.hChannels.channelSave = [1;2]", or "channelsSave" before 2016. */
static gint64 count_scanimage_channels(const gchar *text) {
  const gchar *at = text ? strstr(text, ".channelSave = [") : NULL;
  if (text && !at)
    at = strstr(text, ".channelsSave = [");
  gint64 count = 0;
  for (; at && *at && *at != ']'; at++)
    count += g_ascii_isdigit(at[0]) && !g_ascii_isdigit(at[1]);
  return count;
}

gboolean gst_cuda_matrix_tiff_series_find(GstCudaMatrixReader *reader, GstCudaMatrixTiff *file,
                                          const GstCudaMatrixTiffPage *page,
                                          GstCudaMatrixTiffSeries *series,
                                          GstCudaMatrixTiffMeaning *meaning, GError **error) {
  g_autofree gchar *text = gst_cuda_matrix_tiff_text(file, TIFFTAG_IMAGEDESCRIPTION);
  guint32 n_planes;
  *series = (GstCudaMatrixTiffSeries){0};
  if (reader->n_runs == 0) {
    g_autofree gchar *software = gst_cuda_matrix_tiff_text(file, TIFFTAG_SOFTWARE);
    *meaning = (GstCudaMatrixTiffMeaning){
        .scale = 1,
        .marks_by_negatives = text && page->shape.type == CM_INT32 && strstr(text, "# Detector:") &&
                              (strstr(text, "PILATUS") || strstr(text, "EIGER")),
        .n_channels = MAX(count_scanimage_channels(software), count_scanimage_channels(text))};
    if (text && (g_str_has_prefix(text, "ImageJ=") || g_str_has_prefix(text, "SCIFIO=")))
      return read_imagej(reader, text, page, series, meaning, error);
  }
  if (text && *text == '{' && !read_tifffile(reader, text, page, series, error))
    return FALSE;
  if (series->n_axes > 0)
    return TRUE;
  gst_cuda_matrix_tiff_private(file, METAMORPH_PLANES, TIFF_RATIONAL, &n_planes);
  series->has_one_directory = n_planes > 1;
  meaning->ignores_palette |= n_planes > 0;
  gst_cuda_matrix_tiff_series_add(series, n_planes > 1 ? '?' : 'C',
                                  n_planes > 1 ? n_planes : meaning->n_channels);
  return TRUE;
}
