/* Times one element, ours or a stock one, on frames of noise that together pass the cache.
 *
 *   element ELEMENT CAPS SECONDS
 *
 * Prints a JSON object: the median time from a push until its frame has come out, the MD5 sum of
 * the first frame out, and for an 8-bit frame with a record whether that had the right sum. */
#include <gst/check/gstharness.h>
#include <gst/video/video.h>
#include <stdio.h>
#include <stdlib.h>

#include "plugin/results/cudamatrix.h"

enum { PAST_CACHE = 256 << 20, LEAST_TIMED = 4 };

static gint compare_times(gconstpointer a, gconstpointer b) {
  GstClockTime first = *(const GstClockTime *)a, second = *(const GstClockTime *)b;
  return (first > second) - (first < second);
}

static guint8 *make_noise(gsize size) {
  guint64 *words = g_malloc(size + sizeof *words), state = 1;
  for (gsize i = 0; i <= size / sizeof *words; i++) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    words[i] = state ^ state >> 32;
  }
  return (guint8 *)words;
}

static GstBuffer *pass_frame(GstHarness *harness, guint8 *data, gsize size, gsize turn) {
  GstBuffer *buffer = gst_buffer_new_wrapped_full(0, data, size, 0, size, NULL, NULL);
  GST_BUFFER_PTS(buffer) = turn * GST_MSECOND;
  buffer = gst_harness_push(harness, buffer) == GST_FLOW_OK ? gst_harness_pull(harness) : NULL;
  if (!buffer) {
    fputs("no frame came out\n", stderr);
    exit(1);
  }
  return buffer;
}

static gboolean has_right_sum(GstBuffer *buffer, const guint8 *cells, gint64 count) {
  g_auto(CudaMatrixTable) table = {0};
  gint64 sum = -1;
  if (!cuda_matrix_table_map(&table, buffer, 0) ||
      !cuda_matrix_table_get_int64(&table, 0, "sum", &sum))
    return FALSE;
  for (gint64 i = 0; i < count; i++)
    sum -= cells[i];
  return sum == 0;
}

static void print_result(GstBuffer *buffer, const guint8 *input, const GstVideoInfo *info) {
  GstMapInfo map;
  gst_buffer_map(buffer, &map, GST_MAP_READ);
  g_autofree gchar *md5 = g_compute_checksum_for_data(G_CHECKSUM_MD5, map.data, map.size);
  gst_buffer_unmap(buffer, &map);
  gboolean right = has_right_sum(buffer, input, (gint64)info->width * info->height);
  printf("{\"md5\": \"%s\", \"right_sum\": %s, ", md5, right ? "true" : "false");
}

int main(int argc, char **argv) {
  gst_init(&argc, &argv);
  GstCaps *caps = argc == 4 ? gst_caps_from_string(argv[2]) : NULL;
  GstVideoInfo info;
  if (!caps || !gst_video_info_from_caps(&info, caps)) {
    fputs("usage: element ELEMENT VIDEO-CAPS SECONDS\n", stderr);
    return 1;
  }
  g_autoptr(GstElement) known = gst_parse_launch(argv[1], NULL);
  if (!known) {
    printf("there is no %s\n", argv[1]);
    return 77;
  }
  gsize copies = PAST_CACHE / info.size + 1;
  g_autofree guint8 *noise = make_noise(copies * info.size);
  GstHarness *harness = gst_harness_new_parse(argv[1]);
  gst_harness_set_src_caps(harness, caps);
  GstBuffer *first = pass_frame(harness, noise, info.size, 0);
  print_result(first, noise, &info);
  gst_buffer_unref(first);

  g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(GstClockTime));
  GstClockTime end = gst_util_get_timestamp() + g_ascii_strtod(argv[3], NULL) * GST_SECOND;
  for (gsize turn = 1; times->len < LEAST_TIMED || gst_util_get_timestamp() < end; turn++) {
    GstClockTime start = gst_util_get_timestamp();
    gst_buffer_unref(pass_frame(harness, noise + turn % copies * info.size, info.size, turn));
    GstClockTime time = gst_util_get_timestamp() - start;
    g_array_append_val(times, time);
  }
  g_array_sort(times, compare_times);
  printf("\"ns\": %" G_GUINT64_FORMAT "}\n", g_array_index(times, GstClockTime, times->len / 2));
  gst_harness_teardown(harness);
  return 0;
}
