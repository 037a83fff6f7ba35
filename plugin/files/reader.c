#include "plugin/files/reader.h"

#include "plugin/common/error.h"
#include "plugin/files/activity.h"
#include "plugin/files/channel.h"
#include "plugin/files/file.h"
#include "plugin/files/location.h"
#include "plugin/files/values.h"

#define NOT_YET GST_FLOW_CUSTOM_SUCCESS

/* Between two looks at a run that is followed, in microseconds; and their share of the time. */
enum { LEAST_PAUSE = 20000, LONGEST_PAUSE = 1000000, PAUSES_PER_LOOK = 4 };

/* One file is open at a time. */
struct GstCudaMatrixSeries {
  GstCudaMatrixLocation location;
  GArray *starts; /* the first frame of each file that has been reached, as gint64 */
  guint index;
  gboolean is_open;
  gint64 n_frames; /* up to where the last search ended without a frame */
  GstCudaMatrixSighting sighting;
};

static gint64 start_of(const GstCudaMatrixSeries *series, guint index) {
  return g_array_index(series->starts, gint64, index);
}

static gboolean is_last(const GstCudaMatrixSeries *series) {
  return series->index + 1 >= series->location.paths->len;
}

static gboolean follows(const GstCudaMatrixReader *reader) {
  return reader->options.follow && !reader->input.is_pipe;
}

static gboolean open_file(GstCudaMatrixReader *reader, GError **error) {
  GstCudaMatrixSeries *series = reader->series;
  GstCudaMatrixInput *input = &reader->input;
  gint cancel_fd = input->cancel_fd;
  CmWorkers *workers = g_steal_pointer(&input->workers);
  gst_cuda_matrix_file_rewind(reader);
  gst_cuda_matrix_input_clear(input);
  series->is_open = gst_cuda_matrix_input_open(input, series->location.paths->pdata[series->index],
                                               cancel_fd, error);
  input->n_threads = reader->options.n_threads;
  input->workers = workers;
  reader->is_last = is_last(series);
  reader->is_unsettled =
      series->is_open && follows(reader) &&
      gst_cuda_matrix_file_activity(&series->sighting, input->fd) == GST_CUDA_MATRIX_FILE_BUSY;
  return series->is_open;
}

static void keep_track_of_parts(GstCudaMatrixReader *reader) {
  reader->members = g_hash_table_new(NULL, NULL);
  reader->parts = g_hash_table_new(NULL, NULL);
}

GstCudaMatrixReader *gst_cuda_matrix_reader_new(const gchar *location,
                                                const GstCudaMatrixReadOptions *options,
                                                gint cancel_fd, GError **error) {
  g_autoptr(GstCudaMatrixReader) reader = g_new0(GstCudaMatrixReader, 1);
  GstCudaMatrixSeries *series = reader->series = g_new0(GstCudaMatrixSeries, 1);
  const GstCudaMatrixLocation *files = &series->location;
  gst_cuda_matrix_location_init(&series->location, location);
  series->starts = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(gint64)), 1);
  reader->input = (GstCudaMatrixInput){g_strdup(files->name), .fd = -1, .cancel_fd = cancel_fd};
  if (options)
    reader->options = *options;
  const gchar *dataset = reader->options.dataset;
  reader->options.dataset = g_strdup(dataset ? dataset : files->dataset);
  if (dataset && files->dataset && !g_str_equal(dataset, files->dataset)) {
    gst_cuda_matrix_input_refuse(&reader->input, error,
                                 "its location names the dataset \"%s\", and dataset names \"%s\"",
                                 files->dataset, dataset);
    return NULL;
  }
  if (!gst_cuda_matrix_location_list(&series->location, &reader->options, error) ||
      (files->paths->len > 0 && !open_file(reader, error)))
    return NULL;
  if (files->is_many) {
    GST_DEBUG("\"%s\" names %u files", location, files->paths->len);
    keep_track_of_parts(reader);
  }
  return g_steal_pointer(&reader);
}

void gst_cuda_matrix_reader_free(GstCudaMatrixReader *reader) {
  gst_cuda_matrix_file_rewind(reader);
  gst_cuda_matrix_input_clear(&reader->input);
  g_clear_pointer(&reader->crew, gst_cuda_matrix_crew_free);
  gst_cuda_matrix_location_clear(&reader->series->location);
  g_array_unref(reader->series->starts);
  g_free(reader->series);
  g_clear_pointer(&reader->members, g_hash_table_unref);
  g_clear_pointer(&reader->parts, g_hash_table_unref);
  g_free(reader->options.dataset);
  g_free(reader);
}

GstCudaMatrixInput *gst_cuda_matrix_reader_input(GstCudaMatrixReader *reader) {
  return &reader->input;
}

static void go_to(GstCudaMatrixSeries *series, guint index) {
  series->is_open &= index == series->index;
  series->index = index;
}

/* To the last file that is known to begin at or before a frame. */
static void go_toward(GstCudaMatrixSeries *series, gint64 frame) {
  guint index = series->index;
  while (frame < start_of(series, index))
    index--;
  while (index + 1 < series->starts->len && frame >= start_of(series, index + 1))
    index++;
  go_to(series, index);
}

/* Past a file of `n_frames`. */
static void go_on(GstCudaMatrixReader *reader, gint64 n_frames) {
  GstCudaMatrixSeries *series = reader->series;
  gint64 start = start_of(series, series->index);
  start += MIN(n_frames, G_MAXINT64 - start);
  if (n_frames > 0)
    g_hash_table_add(reader->members,
                     gst_cuda_matrix_file_identity(series->location.paths->pdata[series->index]));
  go_to(series, series->index + 1);
  g_array_set_size(series->starts, series->index);
  g_array_append_val(series->starts, start);
}

static gboolean is_part(const GstCudaMatrixReader *reader) {
  return reader->parts && g_hash_table_size(reader->parts) > 0 &&
         g_hash_table_contains(reader->parts, gst_cuda_matrix_file_identity(reader->input.path));
}

/* Whether what a followed file has just given may be only a part of what it will give. */
static gboolean must_wait(GstCudaMatrixReader *reader, GstFlowReturn flow, const GError *error) {
  GstCudaMatrixSeries *series = reader->series;
  if (flow == GST_FLOW_OK)
    return reader->is_unsettled && !reader->facts.is_live &&
           !(reader->array && reader->format->reads_pipes);
  if (flow == GST_FLOW_EOS)
    return reader->is_unsettled || is_last(series);
  if (error->domain == GST_RESOURCE_ERROR)
    return FALSE;
  return (reader->may_come && is_last(series)) ||
         gst_cuda_matrix_file_activity(&series->sighting, reader->input.fd) !=
             GST_CUDA_MATRIX_FILE_LEFT;
}

static GstFlowReturn search_file(GstCudaMatrixReader *reader, gint64 frame, gint64 *n_frames,
                                 GError **error) {
  GstCudaMatrixSeries *series = reader->series;
  g_autoptr(GError) cause = NULL;
  GstFlowReturn flow = GST_FLOW_EOS;
  *n_frames = 0;
  if (!series->is_open && !open_file(reader, error))
    return GST_FLOW_ERROR;
  if (reader->format || !is_part(reader))
    flow = gst_cuda_matrix_file_find(reader, frame, n_frames, &cause);
  if (follows(reader) && must_wait(reader, flow, cause)) {
    GST_LOG("waiting for \"%s\": %s", reader->input.path, cause ? cause->message : "no new frame");
    gst_cuda_matrix_file_rewind(reader);
    series->is_open = FALSE;
    return NOT_YET;
  }
  if (cause)
    g_propagate_error(error, g_steal_pointer(&cause));
  return flow;
}

static GstFlowReturn search(GstCudaMatrixReader *reader, gint64 frame, GError **error) {
  GstCudaMatrixSeries *series = reader->series;
  if (series->location.paths->len == 0)
    return NOT_YET;
  for (go_toward(series, frame);;) {
    gint64 start = start_of(series, series->index), n_frames;
    GstFlowReturn flow = search_file(reader, frame - start, &n_frames, error);
    series->n_frames = start + MIN(n_frames, G_MAXINT64 - start);
    if (flow != GST_FLOW_EOS || is_last(series))
      return flow;
    go_on(reader, n_frames);
    if (frame > series->n_frames && !gst_cuda_matrix_input_pause(&reader->input, 0, error))
      return GST_FLOW_ERROR;
  }
}

GstFlowReturn gst_cuda_matrix_reader_find(GstCudaMatrixReader *reader, gint64 frame,
                                          GstCudaMatrixShape *shape, GError **error) {
  GstCudaMatrixSeries *series = reader->series;
  gint64 began = g_get_monotonic_time();
  GstFlowReturn flow;
  while ((flow = search(reader, frame, error)) == NOT_YET) {
    gint64 pause = PAUSES_PER_LOOK * (g_get_monotonic_time() - began);
    if (!gst_cuda_matrix_input_pause(&reader->input, CLAMP(pause, LEAST_PAUSE, LONGEST_PAUSE),
                                     error))
      return GST_FLOW_ERROR;
    began = g_get_monotonic_time();
    if (is_last(series) &&
        !gst_cuda_matrix_location_list(&series->location, &reader->options, error))
      return GST_FLOW_ERROR;
  }
  if (flow == GST_FLOW_OK)
    *shape = gst_cuda_matrix_values_shape(reader);
  return flow;
}

gboolean gst_cuda_matrix_reader_read(GstCudaMatrixReader *reader, gpointer data, GError **error) {
  return gst_cuda_matrix_file_read(reader, data, error);
}

GstCudaMatrixChunks *gst_cuda_matrix_reader_locate(GstCudaMatrixReader *reader) {
  return gst_cuda_matrix_channel_locate(reader);
}

const GstCudaMatrixInvalid *gst_cuda_matrix_reader_invalid(const GstCudaMatrixReader *reader) {
  return &reader->invalid;
}

const GstCudaMatrixStamp *gst_cuda_matrix_reader_stamp(const GstCudaMatrixReader *reader) {
  return &reader->stamp;
}

gdouble gst_cuda_matrix_reader_interval(const GstCudaMatrixReader *reader) {
  return reader->facts.interval;
}

const gchar *gst_cuda_matrix_reader_member(const GstCudaMatrixReader *reader) {
  return reader->members ? reader->input.path : NULL;
}

gint gst_cuda_matrix_reader_places(const GstCudaMatrixReader *reader,
                                   GstCudaMatrixPlace places[GST_CUDA_MATRIX_MAX_RANK]) {
  const GstCudaMatrixPlanes *planes = &reader->planes;
  gint64 inner = reader->n_frames;
  gint count = 0, n_long = 0;
  for (gint i = 0; i < planes->n_axes; i++) {
    const GstCudaMatrixAxis *axis = &planes->axes[i];
    n_long += axis->size > 1;
    if (axis->kind == GST_CUDA_MATRIX_AXIS_CHANNEL || axis->size == 1)
      continue;
    GstCudaMatrixPlace *place = &places[count++];
    inner = MAX(inner / axis->size, 1);
    place->index = reader->found / inner % axis->size;
    if (axis->kind == GST_CUDA_MATRIX_AXIS_UNNAMED)
      g_snprintf(place->name, sizeof place->name, "axis_%d", i);
    else
      g_strlcpy(place->name, axis->kind == GST_CUDA_MATRIX_AXIS_T ? "t" : "z", sizeof place->name);
  }
  return n_long > 1 ? count : 0;
}

gint64 gst_cuda_matrix_reader_count(GstCudaMatrixReader *reader) {
  search(reader, G_MAXINT64 - 1, NULL);
  return reader->series->n_frames;
}

guint gst_cuda_matrix_reader_files_ahead(const GstCudaMatrixReader *reader) {
  const GstCudaMatrixSeries *series = reader->series;
  guint index = series->index;
  if (index == 0 || reader->options.follow || g_hash_table_size(reader->parts) > 0 ||
      reader->first_frame > 0 || reader->n_frames != 1 ||
      start_of(series, index) - start_of(series, index - 1) != 1)
    return 0;
  return series->location.paths->len - index;
}

GstCudaMatrixReader *gst_cuda_matrix_reader_new_ahead(const GstCudaMatrixReader *run,
                                                      guint distance) {
  const GstCudaMatrixSeries *series = run->series;
  GstCudaMatrixReadOptions options = run->options;
  options.n_threads = 1;
  GstCudaMatrixReader *reader =
      gst_cuda_matrix_reader_new(series->location.paths->pdata[series->index + distance], &options,
                                 run->input.cancel_fd, NULL);
  if (reader && reader->members) /* the file is gone, and its name was taken for a glob */
    g_clear_pointer(&reader, gst_cuda_matrix_reader_free);
  if (reader)
    keep_track_of_parts(reader);
  return reader;
}

gboolean gst_cuda_matrix_reader_is_single(GstCudaMatrixReader *reader) {
  return search(reader, 1, NULL) == GST_FLOW_EOS && g_hash_table_size(reader->parts) == 0;
}

void gst_cuda_matrix_reader_pass_files(GstCudaMatrixReader *reader, guint count) {
  for (; count > 0 && !is_last(reader->series); count--)
    go_on(reader, 1);
}
