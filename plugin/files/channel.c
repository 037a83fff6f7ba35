#include "plugin/files/channel.h"

#include <string.h>

#include "plugin/files/array.h"

enum { MAX_LISTED = 16 };

static gint64 count_channels(const GstCudaMatrixPlanes *planes) {
  gint64 count = gst_cuda_matrix_channel_planes(planes);
  return MIN(count, G_MAXINT32) * planes->n_samples;
}

static gchar *list_channels(const GstCudaMatrixReader *reader) {
  GString *list = g_string_new(NULL);
  GStrv names = reader->facts.channel_names;
  gint64 count = count_channels(&reader->planes), n_names = names ? g_strv_length(names) : 0;
  for (gint i = 0; i < MIN(count, MAX_LISTED); i++) {
    g_string_append_printf(list, "%s%d", i ? ", " : "", i);
    if (i < n_names && *names[i])
      g_string_append_printf(list, " (%.60s)", names[i]);
  }
  if (count > MAX_LISTED)
    g_string_append_printf(list, " and so on to %" G_GINT64_FORMAT, count - 1);
  return g_string_free(list, FALSE);
}

gboolean gst_cuda_matrix_channel_check(GstCudaMatrixReader *reader, GError **error) {
  if (reader->options.channel < count_channels(&reader->planes))
    return TRUE;
  g_autofree gchar *list = list_channels(reader);
  return GST_CUDA_MATRIX_READER_REFUSE(reader, error, "it has no channel %u, only %s",
                                       reader->options.channel, list);
}

gint64 gst_cuda_matrix_channel_plane(const GstCudaMatrixReader *reader) {
  return gst_cuda_matrix_plane_of(&reader->planes, reader->found,
                                  (gint64)reader->options.channel / reader->planes.n_samples);
}

GstCudaMatrixChunks *gst_cuda_matrix_channel_locate(GstCudaMatrixReader *reader) {
  gboolean is_alone = reader->planes.n_samples == 1 &&
                      (reader->options.has_channel || count_channels(&reader->planes) == 1);
  return is_alone && reader->format->locate
             ? reader->format->locate(reader, gst_cuda_matrix_channel_plane(reader))
             : NULL;
}

/* `samples` is room for a plane of several, else NULL. With `is_held` it has the plane already. */
static gboolean read_one(GstCudaMatrixReader *reader, gint64 channel, gboolean is_held,
                         guint8 *samples, guint8 *data, GError **error) {
  gint64 n_samples = reader->planes.n_samples, size = cm_type_size(reader->shape.type);
  gint64 plane = gst_cuda_matrix_plane_of(&reader->planes, reader->found, channel / n_samples);
  if (!is_held && !(reader->array ? gst_cuda_matrix_array_read : reader->format->read)(
                      reader, plane, samples ? samples : data, error))
    return FALSE;
  if (samples)
    gst_cuda_matrix_gather(data, samples + channel % n_samples * size,
                           (gint64)gst_cuda_matrix_shape_cells(&reader->shape), n_samples * size,
                           size);
  return TRUE;
}

static gboolean compare_others(GstCudaMatrixReader *reader, guint8 *samples, const guint8 *first,
                               GError **error) {
  const GstCudaMatrixPlanes *planes = &reader->planes;
  gsize size = gst_cuda_matrix_shape_bytes(&reader->shape);
  g_autofree guint8 *other = NULL;
  for (gint64 channel = 1; channel < count_channels(planes); channel++) {
    gint64 sample = channel % planes->n_samples;
    if (sample >= planes->n_samples - planes->n_alpha)
      continue;
    if (!gst_cuda_matrix_input_allocate(&reader->input, &other, size, error) ||
        !read_one(reader, channel, sample > 0, samples, other, error))
      return FALSE;
    if (memcmp(first, other, size) != 0) {
      g_autofree gchar *list = list_channels(reader);
      return GST_CUDA_MATRIX_READER_REFUSE(
          reader, error,
          "the channels of frame %" G_GINT64_FORMAT " differ: set channel to one of %s%s",
          reader->first_frame + reader->found, list,
          planes->n_samples == 1 ? ", or frame-axis=0 if they are frames" : "");
    }
  }
  return TRUE;
}

gboolean gst_cuda_matrix_channel_read(GstCudaMatrixReader *reader, gpointer data, GError **error) {
  gsize size = gst_cuda_matrix_shape_bytes(&reader->shape) * (gsize)reader->planes.n_samples;
  g_autofree guint8 *samples = NULL;
  if (reader->planes.n_samples > 1 &&
      !gst_cuda_matrix_input_allocate(&reader->input, &samples, size, error))
    return FALSE;
  return read_one(reader, reader->options.channel, FALSE, samples, data, error) &&
         (reader->options.has_channel || compare_others(reader, samples, data, error));
}
