/* readstack FILE FRAME_BYTES THREADS: prints the sum of each uint16 frame that matrixfilesrc reads
 * from FILE, and then, a line for each round, the seconds that it and that read() take. */
#include <fcntl.h>
#include <gst/gst.h>
#include <stdlib.h>
#include <unistd.h>

enum { ROUNDS = 7, PAGE = 4096 };

static void print_sum(GstElement *sink, GstBuffer *buffer, GstPad *pad, gpointer data) {
  GstMapInfo map;
  guint64 sum = 0;
  gst_buffer_map(buffer, &map, GST_MAP_READ);
  for (gsize i = 0; i < map.size / sizeof(guint16); i++)
    sum += ((const guint16 *)map.data)[i];
  gst_buffer_unmap(buffer, &map);
  g_print("%" G_GUINT64_FORMAT " ", sum);
}

static gdouble seconds_since(gint64 start) {
  return (gdouble)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
}

/* From opening the file to the end of the stream. */
static gdouble time_element(const gchar *path, const gchar *threads, gboolean print_sums) {
  g_autoptr(GstElement) pipeline =
      gst_parse_launch("matrixfilesrc name=source ! fakesink name=sink", NULL);
  g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "source");
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  g_object_set(source, "location", path, NULL);
  gst_util_set_object_arg(G_OBJECT(source), "n-threads", threads);
  g_object_set(sink, "signal-handoffs", print_sums, "enable-last-sample", FALSE, NULL);
  g_signal_connect(sink, "handoff", G_CALLBACK(print_sum), NULL);

  gint64 start = g_get_monotonic_time();
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  g_autoptr(GstMessage) end = gst_bus_timed_pop_filtered(
      GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  gdouble seconds = seconds_since(start);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR)
    g_error("matrixfilesrc failed on %s", path);
  return seconds;
}

/* A frame's bytes at a time, into one buffer that is already in memory. */
static gdouble time_read(const gchar *path, gpointer buffer, gsize size) {
  gint64 start = g_get_monotonic_time();
  gint fd = open(path, O_RDONLY);
  while (read(fd, buffer, size) > 0)
    continue;
  close(fd);
  return seconds_since(start);
}

int main(int argc, char **argv) {
  gst_init(&argc, &argv);
  if (argc != 4)
    return EXIT_FAILURE;
  gsize size = g_ascii_strtoull(argv[2], NULL, 10);
  gpointer buffer = aligned_alloc(PAGE, GST_ROUND_UP_N(size, PAGE));
  time_element(argv[1], argv[3], TRUE);
  time_read(argv[1], buffer, size);
  for (gint round = 0; round < ROUNDS; round++) {
    g_print("\n%f", time_element(argv[1], argv[3], FALSE));
    g_print(" %f", time_read(argv[1], buffer, size));
  }
  free(buffer);
  return EXIT_SUCCESS;
}
