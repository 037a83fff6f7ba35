/* Times frames through a chain of elements, and checks each one.
 *
 *   stream ELEMENTS CAPS SOURCE SINK SECONDS [STREAMS]
 *
 * SOURCE  pool     the pool that the elements propose
 *         stock    a pool of system memory
 *         wrapped  the application's own arrays
 *         cuda     frames that cudaupload has put on the device
 * SINK    records  adds up the sums of the first table, whose regions cover the frame once
 *         held     the same, and keeps every frame's metas
 *         rows     counts the rows of the first table
 *         moved    the same, with a circle as the region, which is moved before every frame
 *         text     takes what an encoder has made of the records
 *         turned   maps the frame, which has been transposed
 *         lone-... any of those, with each frame sent a millisecond after the last came out
 *         next-... the same with no pause, as by a caller that waits for each result
 *
 * Every frame on the host is noise with three cells that hold its number. Prints a JSON object
 * for each of the STREAMS, which run side by side; `cpu_ns` is the whole process's. */
#include <gst/gst.h>
#include <gst/video/video.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "plugin/results/cudamatrix.h"
#include "tests/bench/native/fail.h"

enum { COPIES = 16, CUDA_COPIES = 32, WARM_UP = 3 * COPIES, MARKS = 3, MARK_PERIOD = 251 };
enum { MOST_STREAMS = 64 };

/* Small frames also warm up for this long, while the elements come to hold more of them. */
#define SMALL_WARM_UP (50 * GST_MSECOND)

static pthread_barrier_t all_streams;

typedef struct Stream {
  GstVideoInfo info;
  GstCaps *caps;
  gboolean wide, lone, pauses, on_device;
  guint8 *noise; /* with 0 in the marked cells */
  gint64 noise_sum;

  GstPad *source, *sink;
  GstBufferPool *pool;
  GHashTable *filled;
  gpointer copies[CUDA_COPIES]; /* arrays, or buffers on the device */

  /* Each thread writes a cache line of its own. */
  _Alignas(128) gint sent;
  GstClockTime sent_at;

  _Alignas(128) gint received; /* atomic */
  GArray *delays;
  gboolean (*is_right)(struct Stream *stream, GstBuffer *buffer, guint mark);
  gint64 rows;
  GPtrArray *held;
  GstElement *moved;
} Stream;

static guint mark_of(const Stream *stream, gint frame) {
  return 1 + (guint)frame % (stream->on_device ? CUDA_COPIES : MARK_PERIOD);
}

/* Where a mark lies: in the first row, the middle one and the last. */
static gsize mark_at(const Stream *stream, gint mark, gboolean turned) {
  gsize width = (gsize)stream->info.width, height = (gsize)stream->info.height;
  gsize x = (width - 1) * (gsize)mark / 2, y = (height - 1) * (gsize)mark / 2;
  return (turned ? x * height + y : y * width + x) << stream->wide;
}

static void mark(const Stream *stream, guint8 *data, guint value) {
  for (gint i = 0; i < MARKS; i++) {
    if (stream->wide)
      GST_WRITE_UINT16_LE(data + mark_at(stream, i, FALSE), value);
    else
      data[mark_at(stream, i, FALSE)] = (guint8)value;
  }
}

static void make_noise(Stream *stream) {
  guint64 state = 1;
  stream->noise = g_malloc(stream->info.size);
  for (gsize i = 0; i < stream->info.size; i++) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    stream->noise[i] = (guint8)(state >> 56);
  }
  mark(stream, stream->noise, 0);
  for (gsize i = 0; i < (gsize)stream->info.width * (gsize)stream->info.height; i++)
    stream->noise_sum +=
        stream->wide ? GST_READ_UINT16_LE(stream->noise + 2 * i) : stream->noise[i];
}

static gboolean shows_marks(Stream *stream, GstBuffer *buffer, guint value) {
  GstMapInfo map;
  gboolean right = gst_buffer_map(buffer, &map, GST_MAP_READ);
  for (gint i = 0; right && i < MARKS; i++)
    right = map.data[mark_at(stream, i, TRUE)] == value;
  gst_buffer_unmap(buffer, &map);
  return right;
}

static gboolean sums_marks(Stream *stream, GstBuffer *buffer, guint value) {
  g_auto(CudaMatrixTable) table = {0};
  cuda_matrix_table_map(&table, buffer, 0);
  CudaMatrixColumn sums = cuda_matrix_table_column(&table, "sum");
  gint64 sum = 0;
  for (gint64 row = 0; row < sums.n_rows; row++)
    sum += ((const gint64 *)sums.values)[row];
  stream->rows += table.n_rows;
  return sum == stream->noise_sum + MARKS * (gint64)value;
}

static gboolean has_table(Stream *stream, GstBuffer *buffer, guint value) {
  g_auto(CudaMatrixTable) table = {0};
  gboolean found = cuda_matrix_table_map(&table, buffer, 0);
  stream->rows += table.n_rows;
  return found;
}

static gboolean ends_a_line(Stream *stream, GstBuffer *buffer, guint value) {
  return gst_buffer_memcmp(buffer, gst_buffer_get_size(buffer) - 1, "\n", 1) == 0;
}

static gsize heap_in_use(void) {
  struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

static GstFlowReturn receive(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  Stream *stream = gst_pad_get_element_private(pad);
  if (GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_HEADER)) {
    gst_buffer_unref(buffer);
    return GST_FLOW_OK;
  }
  if (stream->lone) {
    GstClockTime delay = gst_util_get_timestamp() - stream->sent_at;
    g_array_append_val(stream->delays, delay);
  }
  guint value = mark_of(stream, g_atomic_int_get(&stream->received));
  if (!stream->is_right(stream, buffer, value))
    fail("a frame came out wrong");
  if (stream->held)
    g_ptr_array_add(stream->held, gst_buffer_copy_region(buffer, GST_BUFFER_COPY_META, 0, -1));
  gst_buffer_unref(buffer);
  g_atomic_int_inc(&stream->received);
  return GST_FLOW_OK;
}

/* A gap stands for a frame that gives no output. */
static gboolean receive_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_GAP)
    g_atomic_int_inc(&((Stream *)gst_pad_get_element_private(pad))->received);
  gst_event_unref(event);
  return TRUE;
}

static GstBuffer *from_pool(Stream *stream) {
  GstBuffer *buffer = NULL;
  GstMapInfo map;
  if (gst_buffer_pool_acquire_buffer(stream->pool, &buffer, NULL) != GST_FLOW_OK ||
      !gst_buffer_map(buffer, &map, GST_MAP_WRITE))
    fail("the pool gave no buffer");
  if (g_hash_table_add(stream->filled, map.data))
    memcpy(map.data, stream->noise, stream->info.size);
  mark(stream, map.data, mark_of(stream, stream->sent));
  gst_buffer_unmap(buffer, &map);
  return buffer;
}

static GstBuffer *wrapped(Stream *stream, gint frame) {
  gpointer *array = &stream->copies[frame % COPIES];
  gsize size = stream->info.size;
  if (!*array)
    *array = g_memdup2(stream->noise, size);
  mark(stream, *array, mark_of(stream, frame));
  return gst_buffer_new_wrapped_full(0, *array, size, 0, size, NULL, NULL);
}

static void put_on_device(Stream *stream) {
  GstElement *pipeline = gst_parse_launch_full(
      "appsrc name=in ! cudaupload ! video/x-raw(memory:CUDAMemory) ! appsink name=out sync=false",
      NULL, GST_PARSE_FLAG_FATAL_ERRORS, NULL);
  if (!pipeline) {
    puts("there is no cudaupload");
    exit(77);
  }
  g_autoptr(GstElement) in = gst_bin_get_by_name(GST_BIN(pipeline), "in");
  g_autoptr(GstElement) out = gst_bin_get_by_name(GST_BIN(pipeline), "out");
  g_object_set(in, "caps", stream->caps, NULL);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  GstBuffer *uploaded[CUDA_COPIES];
  for (gint i = 0; i < CUDA_COPIES; i++) {
    g_autoptr(GstBuffer) buffer = wrapped(stream, i);
    g_autoptr(GstSample) sample = NULL;
    GstFlowReturn flow;
    g_signal_emit_by_name(in, "push-buffer", buffer, &flow);
    g_signal_emit_by_name(out, "try-pull-sample", 10 * GST_SECOND, &sample);
    if (!sample)
      fail("cudaupload gave no frame");
    uploaded[i] = gst_buffer_ref(gst_sample_get_buffer(sample));
  }
  memcpy(stream->copies, uploaded, sizeof uploaded);
  stream->caps = gst_caps_copy(stream->caps);
  gst_caps_set_features(stream->caps, 0, gst_caps_features_new("memory:CUDAMemory", NULL));
}

static void start_pool(Stream *stream, gboolean proposed) {
  g_autoptr(GstQuery) query = gst_query_new_allocation(stream->caps, TRUE);
  if (proposed && gst_pad_peer_query(stream->source, query))
    gst_query_parse_nth_allocation_pool(query, 0, &stream->pool, NULL, NULL, NULL);
  if (!stream->pool)
    stream->pool = gst_video_buffer_pool_new();
  GstStructure *config = gst_buffer_pool_get_config(stream->pool);
  gst_buffer_pool_config_set_params(config, stream->caps, (guint)stream->info.size, COPIES, 0);
  if (!gst_buffer_pool_set_config(stream->pool, config) ||
      !gst_buffer_pool_set_active(stream->pool, TRUE))
    fail("the pool did not start");
  stream->filled = g_hash_table_new(NULL, NULL);
}

static GstElement *start(Stream *stream, const gchar *elements) {
  GError *error = NULL;
  GstElement *bin = gst_parse_bin_from_description(elements, FALSE, &error);
  if (error)
    fail(error->message);
  GstBus *bus = gst_bus_new();
  gst_bus_set_sync_handler(bus, fail_on_error, NULL, NULL);
  gst_element_set_bus(bin, bus);
  stream->source = gst_pad_new("source", GST_PAD_SRC);
  stream->sink = gst_pad_new("sink", GST_PAD_SINK);
  gst_pad_set_element_private(stream->sink, stream);
  gst_pad_set_chain_function(stream->sink, receive);
  gst_pad_set_event_function(stream->sink, receive_event);
  GstPadLinkCheck unchecked = GST_PAD_LINK_CHECK_NOTHING;
  gst_pad_link_full(stream->source, gst_bin_find_unlinked_pad(GST_BIN(bin), GST_PAD_SINK),
                    unchecked);
  gst_pad_link_full(gst_bin_find_unlinked_pad(GST_BIN(bin), GST_PAD_SRC), stream->sink, unchecked);
  gst_pad_set_active(stream->source, TRUE);
  gst_pad_set_active(stream->sink, TRUE);
  gst_element_set_state(bin, GST_STATE_PLAYING);

  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_pad_push_event(stream->source, gst_event_new_stream_start("stream"));
  gst_pad_push_event(stream->source, gst_event_new_caps(stream->caps));
  gst_pad_push_event(stream->source, gst_event_new_segment(&segment));
  return bin;
}

static void drain(Stream *stream) {
  g_autoptr(GstQuery) query = gst_query_new_drain();
  gst_pad_peer_query(stream->source, query);
  if (g_atomic_int_get(&stream->received) != stream->sent)
    fail("a frame was lost");
}

static void send(Stream *stream) {
  if (stream->moved) {
    g_autofree gchar *circle =
        g_strdup_printf("spot,cx=%d.5,cy=500,radius=200", 700 + stream->sent % 400);
    g_object_set(stream->moved, "regions", circle, NULL);
  }
  GstBuffer *buffer = stream->pool ? from_pool(stream)
                      : stream->on_device
                          ? gst_buffer_copy(stream->copies[stream->sent % CUDA_COPIES])
                          : wrapped(stream, stream->sent);
  GST_BUFFER_PTS(buffer) = (GstClockTime)stream->sent++ * GST_MSECOND;
  stream->sent_at = gst_util_get_timestamp();
  if (gst_pad_push(stream->source, buffer) != GST_FLOW_OK)
    fail("a frame was refused");
  if (stream->pauses)
    g_usleep(1000);
  if (stream->lone)
    drain(stream);
}

static void print_stats(GstElement *bin) {
  guint64 uploads = 0, downloads = 0;
  g_autofree gchar *path = NULL;
  for (const GList *item = GST_BIN_CHILDREN(bin); item; item = item->next) {
    g_autoptr(GstStructure) stats = NULL;
    guint64 up = 0, down = 0;
    if (!g_object_class_find_property(G_OBJECT_GET_CLASS(item->data), "stats"))
      continue;
    g_object_get(item->data, "stats", &stats, NULL);
    g_clear_pointer(&path, g_free); /* the first element is the last child */
    gst_structure_get(stats, "uploads", G_TYPE_UINT64, &up, "downloads", G_TYPE_UINT64, &down,
                      "path", G_TYPE_STRING, &path, NULL);
    uploads += up;
    downloads += down;
  }
  printf("\"path\": \"%s\", \"uploads\": %" G_GUINT64_FORMAT ", \"downloads\": %" G_GUINT64_FORMAT,
         path, uploads, downloads);
}

static void set_up(Stream *stream, const gchar *caps, const gchar *source, const gchar *sink) {
  stream->caps = gst_caps_from_string(caps);
  if (!stream->caps || !gst_video_info_from_caps(&stream->info, stream->caps))
    fail("these are not video caps");
  stream->wide = GST_VIDEO_INFO_COMP_DEPTH(&stream->info, 0) > 8;
  stream->on_device = g_str_equal(source, "cuda");
  stream->pauses = g_str_has_prefix(sink, "lone-");
  stream->lone = stream->pauses || g_str_has_prefix(sink, "next-");
  sink += stream->lone ? strlen("lone-") : 0;
  stream->held = g_str_equal(sink, "held") ? g_ptr_array_new() : NULL;
  stream->is_right = g_str_equal(sink, "turned")                               ? shows_marks
                     : g_str_equal(sink, "rows") || g_str_equal(sink, "moved") ? has_table
                     : g_str_equal(sink, "text")                               ? ends_a_line
                                                                               : sums_marks;
  stream->delays = g_array_new(FALSE, FALSE, sizeof(GstClockTime));
  make_noise(stream);
  if (stream->on_device)
    put_on_device(stream);
}

static void warm_up(Stream *stream) {
  while (stream->sent < WARM_UP)
    send(stream);
  GstClockTime end = stream->sent_at + SMALL_WARM_UP;
  while (stream->info.size <= 1 << 20 && stream->sent_at < end)
    send(stream);
  drain(stream);
  g_array_set_size(stream->delays, 0);
  stream->rows = 0;
}

static GstClockTime cpu_time(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return GST_TIMESPEC_TO_TIME(now);
}

static gpointer run(gpointer data) {
  gchar **words = data;
  Stream stream = {0};
  set_up(&stream, words[2], words[3], words[4]);
  GstElement *bin = start(&stream, words[1]);
  stream.moved = g_str_equal(words[4], "moved") ? GST_BIN_CHILDREN(bin)->data : NULL;
  if (g_str_equal(words[3], "pool") || g_str_equal(words[3], "stock"))
    start_pool(&stream, g_str_equal(words[3], "pool"));
  warm_up(&stream);
  pthread_barrier_wait(&all_streams);

  gint warm = stream.sent;
  gsize heap = heap_in_use();
  GstClockTime begin = gst_util_get_timestamp(), cpu_begin = cpu_time();
  GstClockTime end = begin + (GstClockTime)(g_ascii_strtod(words[5], NULL) * GST_SECOND);
  while (stream.sent_at < end)
    send(&stream);
  drain(&stream);
  GstClockTime time = gst_util_get_timestamp() - begin, cpu = cpu_time() - cpu_begin;
  pthread_barrier_wait(&all_streams);

  flockfile(stdout);
  printf("{\"ns\": %" G_GUINT64_FORMAT ", \"cpu_ns\": %" G_GUINT64_FORMAT
         ", \"timed\": %d, \"sent\": %d, \"delays\": [",
         time, cpu, stream.sent - warm, stream.sent);
  for (guint i = 0; i < stream.delays->len; i++)
    printf("%s%" G_GUINT64_FORMAT, i ? "," : "", g_array_index(stream.delays, GstClockTime, i));
  printf("], \"rows\": %" G_GINT64_FORMAT ", \"heap\": %zd, ", stream.rows,
         (gssize)(heap_in_use() - heap));
  print_stats(bin);
  puts("}");
  funlockfile(stdout);
  gst_element_set_state(bin, GST_STATE_NULL);
  return NULL;
}

int main(int argc, char **argv) {
  GThread *others[MOST_STREAMS];
  guint64 streams = 1;
  gst_init(&argc, &argv);
  if (argc != 6 &&
      !(argc == 7 && g_ascii_string_to_unsigned(argv[6], 10, 1, MOST_STREAMS, &streams, NULL)))
    fail("usage: stream ELEMENTS CAPS SOURCE SINK SECONDS [STREAMS]");
  pthread_barrier_init(&all_streams, NULL, (guint)streams);
  for (guint i = 1; i < streams; i++)
    others[i] = g_thread_new("stream", run, argv);
  run(argv);
  for (guint i = 1; i < streams; i++)
    g_thread_join(others[i]);
  return 0;
}
