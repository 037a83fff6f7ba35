/* Times a series of Stream2 over loopback, from a thread of this program to one receiver.
 *
 *   loopback ELEMENTS COUNT START IMAGE END
 *
 * The three files hold a message each. The image is sent COUNT times, and ends with its id in eight
 * bytes. It goes to dectrissrc and the elements; without any, to a bare ZeroMQ socket. Prints a
 * JSON object: the seconds for an image, and the `sum` that each frame's table had, or -1. */
#include <gst/gst.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

#include "plugin/results/cudamatrix.h"
#include "tests/bench/native/fail.h"

/* There are more copies of the image than ZeroMQ holds for sending, so none changes under it. */
enum { BACKLOG = 32, SEND_QUEUE = 4, COPIES = 12, WARM_UP = 40 };

static struct {
  void *socket;
  gchar **files;
  gint64 count, received, sum;
  GstClockTime begin, end;
} run = {.sum = -1};

static gchar *load(gint index, gsize *size) {
  gchar *bytes = NULL;
  if (!g_file_get_contents(run.files[index], &bytes, size, NULL))
    fail("a file cannot be read");
  return bytes;
}

static void send_file(gint index) {
  gsize size;
  g_autofree gchar *bytes = load(index, &size);
  zmq_send(run.socket, bytes, size, 0);
}

static gpointer send_series(gpointer unused) {
  static gchar *copies[COPIES];
  gsize size = 0;
  for (gint i = 0; i < COPIES; i++)
    copies[i] = load(1, &size);
  send_file(0);
  for (gint64 id = 0; id < run.count; id++) {
    if (id == WARM_UP) /* not when it arrives, as a backlog would then be a head start */
      run.begin = gst_util_get_timestamp();
    gint64 number = GINT64_TO_BE(id);
    memcpy(copies[id % COPIES] + size - sizeof number, &number, sizeof number);
    zmq_send_const(run.socket, copies[id % COPIES], size, 0);
  }
  send_file(2);
  return NULL;
}

static void count_image(void) {
  run.end = gst_util_get_timestamp();
  run.received++;
}

static void *open_socket(gint type, gint option, gint backlog) {
  void *socket = zmq_socket(zmq_ctx_new(), type);
  zmq_setsockopt(socket, option, &backlog, sizeof backlog);
  return socket;
}

static void receive_bare(const gchar *uri) {
  void *socket = open_socket(ZMQ_PULL, ZMQ_RCVHWM, BACKLOG);
  zmq_msg_t message;
  zmq_connect(socket, uri);
  zmq_msg_init(&message);
  for (gint64 i = 0; i < run.count + 2; i++) {
    if (zmq_msg_recv(&message, socket, 0) < 0)
      fail(zmq_strerror(zmq_errno()));
    if (i > 0 && i <= run.count)
      count_image();
  }
}

static GstPadProbeReturn on_frame(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  GstBuffer *frame = GST_PAD_PROBE_INFO_BUFFER(info);
  g_auto(CudaMatrixTable) table = {0};
  const gint64 *sums = cuda_matrix_table_map(&table, frame, 0)
                           ? cuda_matrix_table_column(&table, "sum").values
                           : NULL;
  gint64 sum = sums ? *sums : -1;
  if (GST_BUFFER_OFFSET(frame) != (guint64)run.received || (run.received > 0 && sum != run.sum))
    fail("a frame is missing, or came out otherwise than before");
  run.sum = sum;
  count_image();
  return GST_PAD_PROBE_OK;
}

static void receive_frames(const gchar *uri, const gchar *elements) {
  GError *error = NULL;
  g_autofree gchar *text = g_strdup_printf("dectrissrc uri=%s backlog=%d ! %s ! fakesink name=sink",
                                           uri, BACKLOG, elements);
  g_autoptr(GstElement) pipeline = gst_parse_launch(text, &error);
  if (error)
    fail(error->message);
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  gst_pad_add_probe(sink->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, on_frame, NULL, NULL);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  g_autoptr(GstMessage) last = gst_bus_timed_pop_filtered(
      GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  if (GST_MESSAGE_TYPE(last) == GST_MESSAGE_ERROR) {
    gst_message_parse_error(last, &error, NULL);
    fail(error->message);
  }
  gst_element_set_state(pipeline, GST_STATE_NULL);
}

int main(int argc, char **argv) {
  gchar uri[64];
  gsize size = sizeof uri;
  gst_init(&argc, &argv);
  if (argc != 6)
    fail("usage: loopback ELEMENTS COUNT START IMAGE END");
  run.count = WARM_UP + g_ascii_strtoll(argv[2], NULL, 10);
  run.files = argv + 3;
  run.socket = open_socket(ZMQ_PUSH, ZMQ_SNDHWM, SEND_QUEUE);
  if (zmq_bind(run.socket, "tcp://127.0.0.1:*") != 0 ||
      zmq_getsockopt(run.socket, ZMQ_LAST_ENDPOINT, uri, &size) != 0)
    fail(zmq_strerror(zmq_errno()));
  GThread *sender = g_thread_new("sender", send_series, NULL);
  if (*argv[1])
    receive_frames(uri, argv[1]);
  else
    receive_bare(uri);
  g_thread_join(sender);
  if (run.received != run.count)
    fail("frames are missing");
  printf("{\"seconds\": %g, \"sum\": %" G_GINT64_FORMAT "}\n",
         (double)(run.end - run.begin) / GST_SECOND / (double)(run.count - WARM_UP), run.sum);
  return 0;
}
