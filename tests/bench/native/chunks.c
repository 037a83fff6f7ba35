/* Times encoded frames through matrixdecode and a chain of elements.
 *
 *   chunks ELEMENTS CAPS SOURCE FIELD SECONDS FILE...
 *
 * SOURCE  pinned   memory from the allocator that the elements propose
 *         wrapped  the application's own arrays
 * FIELD   a column of 64-bit integers in the first table, which is added up for each frame
 *
 * Each file holds a frame's bytes. They are sent in turn, from so many copies that none is cached,
 * and a frame must give the same total each time. With other caps than those of encoded frames,
 * matrixdecode is left out. Prints a JSON object. */
#include <gst/gst.h>
#include <stdio.h>
#include <stdlib.h>

#include "plugin/results/cudamatrix.h"
#include "tests/bench/native/fail.h"

enum { PAST_CACHE = 192 << 20, MOST_COPIES = 256, WARM_UP = 24, FIRST_FILE = 6 };

static struct {
  GstPad *source;
  GPtrArray *copies; /* of memories */
  const gchar *field;
  guint n_files;
  gint64 *totals; /* for each file; -1 until its frame has come out */
  guint64 sent, received;
} play;

static GstFlowReturn receive(GstPad *pad, GstObject *parent, GstBuffer *given) {
  g_autoptr(GstBuffer) buffer = given;
  g_auto(CudaMatrixTable) table = {0};
  if (!cuda_matrix_table_map(&table, buffer, 0))
    fail("a frame came out without a table");
  CudaMatrixColumn column = cuda_matrix_table_column(&table, play.field);
  gint64 total = 0, *known = &play.totals[GST_BUFFER_OFFSET(buffer) % play.n_files];
  for (gint64 row = 0; column.values && row < column.n_rows; row++)
    total += ((const gint64 *)column.values)[row];
  if (*known != -1 && *known != total)
    fail("a frame came out otherwise than before");
  *known = total;
  play.received++;
  return GST_FLOW_OK;
}

static GstElement *start(const gchar *elements, GstCaps *caps) {
  GError *error = NULL;
  gboolean encoded =
      gst_structure_has_name(gst_caps_get_structure(caps, 0), "application/x-matrix-encoded");
  g_autofree gchar *text = g_strconcat(encoded ? "matrixdecode ! " : "", elements, NULL);
  GstElement *bin = gst_parse_bin_from_description(text, TRUE, &error);
  if (error)
    fail(error->message);
  GstBus *bus = gst_bus_new();
  gst_bus_set_sync_handler(bus, fail_on_error, NULL, NULL);
  gst_element_set_bus(bin, bus);
  GstPad *sink = gst_pad_new("sink", GST_PAD_SINK);
  play.source = gst_pad_new("source", GST_PAD_SRC);
  gst_pad_set_chain_function(sink, receive);
  gst_pad_link(play.source, gst_element_get_static_pad(bin, "sink"));
  gst_pad_link(gst_element_get_static_pad(bin, "src"), sink);
  gst_pad_set_active(play.source, TRUE);
  gst_pad_set_active(sink, TRUE);
  gst_element_set_state(bin, GST_STATE_PLAYING);

  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_pad_push_event(play.source, gst_event_new_stream_start("chunks"));
  gst_pad_push_event(play.source, gst_event_new_caps(caps));
  gst_pad_push_event(play.source, gst_event_new_segment(&segment));
  return bin;
}

static void load(gchar **files, GstCaps *caps, gboolean pinned) {
  g_autoptr(GstQuery) query = gst_query_new_allocation(caps, FALSE);
  g_autoptr(GstAllocator) allocator = NULL;
  if (pinned && gst_pad_peer_query(play.source, query) &&
      gst_query_get_n_allocation_params(query) > 0)
    gst_query_parse_nth_allocation_param(query, 0, &allocator, NULL);
  play.copies = g_ptr_array_new();
  for (gsize total = 0; total < PAST_CACHE && play.copies->len < MOST_COPIES;) {
    for (guint i = 0; i < play.n_files; i++) {
      g_autoptr(GMappedFile) file = g_mapped_file_new(files[i], FALSE, NULL);
      if (!file)
        fail("a file cannot be read");
      gsize size = g_mapped_file_get_length(file);
      g_autoptr(GstBuffer) buffer = gst_buffer_new_allocate(allocator, size, NULL);
      total += gst_buffer_fill(buffer, 0, g_mapped_file_get_contents(file), size) + 1;
      g_ptr_array_add(play.copies, gst_buffer_get_memory(buffer, 0));
    }
  }
}

/* Returns once the last of them has come out. */
static void send_until(guint64 count, GstClockTime end) {
  while (play.sent < count || gst_util_get_timestamp() < end) {
    GstBuffer *buffer = gst_buffer_new();
    gst_buffer_append_memory(buffer,
                             gst_memory_ref(play.copies->pdata[play.sent % play.copies->len]));
    GST_BUFFER_PTS(buffer) = play.sent * GST_MSECOND;
    GST_BUFFER_OFFSET(buffer) = play.sent++;
    GST_BUFFER_OFFSET_END(buffer) = play.sent;
    if (gst_pad_push(play.source, buffer) != GST_FLOW_OK)
      fail("a frame was refused");
  }
  g_autoptr(GstQuery) drain = gst_query_new_drain();
  gst_pad_peer_query(play.source, drain);
}

static void print_moved(GstElement *bin) {
  guint64 moved[2] = {0};
  for (const GList *item = GST_BIN_CHILDREN(bin); item; item = item->next) {
    g_autoptr(GstStructure) stats = NULL;
    guint64 up = 0, down = 0;
    if (!g_object_class_find_property(G_OBJECT_GET_CLASS(item->data), "stats"))
      continue;
    g_object_get(item->data, "stats", &stats, NULL);
    gst_structure_get(stats, "bytes-up", G_TYPE_UINT64, &up, "bytes-down", G_TYPE_UINT64, &down,
                      NULL);
    moved[0] += up;
    moved[1] += down;
  }
  printf("\"bytes_up\": %" G_GUINT64_FORMAT ", \"bytes_down\": %" G_GUINT64_FORMAT,
         moved[0] / play.sent, moved[1] / play.sent);
}

int main(int argc, char **argv) {
  gst_init(&argc, &argv);
  GstCaps *caps = argc > FIRST_FILE ? gst_caps_from_string(argv[2]) : NULL;
  if (!caps)
    fail("usage: chunks ELEMENTS CAPS SOURCE FIELD SECONDS FILE...");
  play.field = argv[4];
  play.n_files = (guint)(argc - FIRST_FILE);
  play.totals = g_new(gint64, play.n_files);
  for (guint i = 0; i < play.n_files; i++)
    play.totals[i] = -1;
  GstElement *bin = start(argv[1], caps);
  load(argv + FIRST_FILE, caps, g_str_equal(argv[3], "pinned"));

  send_until(MAX(WARM_UP, play.n_files), 0);
  guint64 sent = play.sent, received = play.received;
  GstClockTime begin = gst_util_get_timestamp();
  send_until(sent + 1, begin + (GstClockTime)(g_ascii_strtod(argv[5], NULL) * GST_SECOND));
  double frames = (double)(play.sent - sent);
  printf("{\"seconds\": %g, \"passed\": %g, \"totals\": [",
         (double)(gst_util_get_timestamp() - begin) / GST_SECOND / frames,
         (double)(play.received - received) / frames);
  for (guint i = 0; i < play.n_files; i++)
    printf("%s%" G_GINT64_FORMAT, i ? ", " : "", play.totals[i]);
  printf("], ");
  print_moved(bin);
  puts("}");
  gst_element_set_state(bin, GST_STATE_NULL);
  return 0;
}
