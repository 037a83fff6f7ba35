#include "plugin/files/format.h"

#include <math.h>
#include <string.h>

#include "plugin/files/watch.h"

static const gchar *why_unfit(const GstCudaMatrixShape *shape, gint n_samples) {
  if (shape->width < 1 || shape->height < 1)
    return "is empty";
  if (shape->width > G_MAXINT32 || shape->height > G_MAXINT32)
    return "is past the limit of 2147483647 cells a side";
  if (shape->width * shape->height >
      GST_CUDA_MATRIX_MAX_FRAME_BYTES / cm_type_size(shape->type) / n_samples)
    return "is past the limit of 64 GiB";
  return NULL;
}

/* -1 where 64 bits cannot count them. */
static gint64 count_planes(const GstCudaMatrixPlanes *planes) {
  gint64 count = 1;
  gboolean overflows = FALSE;
  for (gint i = 0; i < planes->n_axes; i++) {
    if (planes->axes[i].size < 1)
      return 0;
    overflows |= __builtin_mul_overflow(count, planes->axes[i].size, &count);
  }
  return overflows ? -1 : count;
}

gboolean gst_cuda_matrix_begin_planes(GstCudaMatrixReader *reader,
                                      const GstCudaMatrixPlanes *planes, GError **error) {
  const GstCudaMatrixShape *shape = &planes->shape;
  gint n_samples = MAX(planes->n_samples, 1);
  gint64 n_planes = count_planes(planes);
  const gchar *why = why_unfit(shape, n_samples);
  if (n_planes < 0)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                       "its header promises more bytes than any file holds");
  if (why && n_planes > 0)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                       "a %s frame of %" G_GINT64_FORMAT "x%" G_GINT64_FORMAT " %s",
                                       cm_type_name(shape->type), shape->width, shape->height, why);
  gint64 n_frames = n_planes ? n_planes / gst_cuda_matrix_channel_planes(planes) : 0;
  reader->shape = *shape;
  reader->planes = *planes;
  reader->planes.n_samples = n_samples;
  reader->n_frames = MIN(n_frames, G_MAXINT64 - reader->first_frame);
  reader->n_runs++;
  return TRUE;
}

gboolean gst_cuda_matrix_begin_run(GstCudaMatrixReader *reader, GstCudaMatrixShape shape,
                                   gint64 n_frames, GError **error) {
  GstCudaMatrixPlanes planes = {.shape = shape, .n_axes = 1, .axes = {{.size = n_frames}}};
  return gst_cuda_matrix_begin_planes(reader, &planes, error);
}

void gst_cuda_matrix_limit_values(GstCudaMatrixReader *reader, gdouble least, gdouble greatest) {
  gst_cuda_matrix_invalid_add_range(&reader->facts.invalid, least, greatest);
}

gboolean gst_cuda_matrix_add_exact_marker(GstCudaMatrixReader *reader, CmValue marker,
                                          GError **error) {
  GstCudaMatrixRunFacts *facts = &reader->facts;
  if (facts->n_markers == GST_CUDA_MATRIX_MAX_MARKERS)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                       "it names more than the limit of %d values as invalid",
                                       GST_CUDA_MATRIX_MAX_MARKERS);
  facts->markers[facts->n_markers++] = marker;
  return TRUE;
}

gboolean gst_cuda_matrix_add_marker(GstCudaMatrixReader *reader, gdouble marker, GError **error) {
  CmType type = reader->shape.type;
  if (isnan(marker))
    return TRUE;
  if (cm_type_is_float(type)) {
    if (type != CM_FLOAT64)
      marker = type == CM_FLOAT32 ? (gfloat)marker : cm_half_to_double(cm_half_from_double(marker));
    return gst_cuda_matrix_add_exact_marker(reader, (CmValue){.f = marker}, error);
  }
  CmRange range = cm_range_new(type, marker, marker);
  return range.low.u != range.high.u || gst_cuda_matrix_add_exact_marker(reader, range.low, error);
}

guint8 *gst_cuda_matrix_frame_mask(GstCudaMatrixReader *reader, GError **error) {
  gsize size = gst_cuda_matrix_shape_cells(&reader->shape);
  if (!reader->frame_mask &&
      gst_cuda_matrix_input_allocate(&reader->input, &reader->frame_mask, size, error))
    memset(reader->frame_mask, 0, size);
  return reader->frame_mask;
}

gdouble gst_cuda_matrix_seconds_of(gdouble time, const gchar *unit) {
  static const struct {
    const gchar *prefix;
    gdouble seconds;
  } units[] = {{"ms", 1e-3},       {"milli", 1e-3}, {"us", 1e-6}, {"µs", 1e-6},
               {"\\u00B5s", 1e-6}, {"micro", 1e-6}, {"ns", 1e-9}, {"nano", 1e-9},
               {"s", 1},           {"min", 60},     {"h", 3600},  {"day", 86400}};
  for (gsize i = 0; isfinite(time) && time > 0 && i < G_N_ELEMENTS(units); i++) {
    if (g_str_has_prefix(unit && *unit ? unit : "s", units[i].prefix))
      return time * units[i].seconds;
  }
  return 0;
}

gboolean gst_cuda_matrix_add_part(GstCudaMatrixReader *reader, const gchar *path, GError **error) {
  gst_cuda_matrix_note_input(path);
  gpointer part = reader->parts ? gst_cuda_matrix_file_identity(path) : NULL;
  if (!part || part == gst_cuda_matrix_file_identity(reader->input.path))
    return TRUE;
  if (g_hash_table_contains(reader->members, part))
    return GST_CUDA_MATRIX_READER_REFUSE(
        reader, error,
        "it repeats the frames of \"%s\", which came before it; name only the one or the other",
        path);
  g_hash_table_add(reader->parts, part);
  return TRUE;
}

GstCudaMatrixChunks *gst_cuda_matrix_begin_chunks(GstCudaMatrixReader *reader, gint fd,
                                                  const gchar *path, gsize stride) {
  g_autoptr(GString) name = g_string_new(NULL);
  g_string_printf(name, "Frame %" G_GINT64_FORMAT " of \"%s\"", reader->first_frame + reader->found,
                  reader->input.path);
  if (!g_str_equal(path, reader->input.path))
    g_string_append_printf(name, ", in its part \"%s\",", path);
  if (!reader->crew)
    reader->crew = gst_cuda_matrix_crew_new(reader->options.n_threads);
  return gst_cuda_matrix_chunks_new(reader->crew, fd, g_utf8_make_valid(name->str, -1), stride);
}

/* As FITS stores unsigned integers, and ImageJ signed ones. */
gboolean gst_cuda_matrix_flips_sign(const GstCudaMatrixReader *reader) {
  CmType type = reader->shape.type;
  gdouble half = (gdouble)(G_GUINT64_CONSTANT(1) << (8 * cm_type_size(type) - 1));
  return !cm_type_is_float(type) && reader->facts.scale == 1 &&
         reader->facts.offset == (cm_type_is_signed(type) ? half : -half);
}

gint64 gst_cuda_matrix_channel_planes(const GstCudaMatrixPlanes *planes) {
  for (gint i = 0; i < planes->n_axes; i++) {
    if (planes->axes[i].kind == GST_CUDA_MATRIX_AXIS_CHANNEL)
      return planes->axes[i].size;
  }
  return 1;
}

gint64 gst_cuda_matrix_plane_of(const GstCudaMatrixPlanes *planes, gint64 frame, gint64 channel) {
  gint64 inner = 1;
  for (gint i = planes->n_axes; i-- > 0; inner *= planes->axes[i].size) {
    if (planes->axes[i].kind == GST_CUDA_MATRIX_AXIS_CHANNEL)
      return (frame / inner * planes->axes[i].size + channel) * inner + frame % inner;
  }
  return frame;
}

gboolean gst_cuda_matrix_find_type(gboolean is_float, gboolean is_signed, gint64 size,
                                   CmType *type) {
  for (gint i = 0; i < CM_TYPE_COUNT; i++) {
    *type = i;
    if (cm_type_is_float(i) == is_float && cm_type_is_signed(i) == is_signed &&
        cm_type_size(i) == size)
      return TRUE;
  }
  return FALSE;
}
