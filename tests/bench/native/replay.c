/* Usage: replay SOURCE ELEMENTS COUNT FILE
 *
 * Gathers the frames of the pipeline SOURCE, pushes COUNT of them in turn into ELEMENTS, which must
 * work in the pushing thread, and prints the seconds that this thread spent. What ELEMENTS made of
 * the first turn, which is not timed, goes to FILE. */
#include <gst/gst.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tests/bench/native/fail.h"

static GstElement *launch(const char *elements, GstPadProbeCallback on_buffer, gpointer data) {
  g_autofree gchar *text =
      g_strconcat(elements, " ! fakesink name=end async=false enable-last-sample=false", NULL);
  GError *error = NULL;
  GstElement *pipeline = gst_parse_launch(text, &error);
  if (error)
    fail(error->message);
  g_autoptr(GstElement) end = gst_bin_get_by_name(GST_BIN(pipeline), "end");
  gst_pad_add_probe(end->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, on_buffer, data, NULL);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  return pipeline;
}

static void finish(GstElement *pipeline) {
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  g_autoptr(GstMessage) message =
      gst_bus_timed_pop_filtered(bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) {
    GError *error;
    gst_message_parse_error(message, &error, NULL);
    fail(error->message);
  }
  gst_element_set_state(pipeline, GST_STATE_NULL);
  gst_object_unref(pipeline);
}

typedef struct {
  GPtrArray *frames;
  GstCaps *caps;
  FILE *file;
} Replay;

static GstPadProbeReturn gather(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Replay *replay = data;
  g_ptr_array_add(replay->frames, gst_buffer_ref(info->data));
  gst_caps_take(&replay->caps, gst_pad_get_current_caps(pad));
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn save(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Replay *replay = data;
  GstMapInfo map;
  if (!replay->file)
    return GST_PAD_PROBE_REMOVE;
  if (!gst_buffer_map(info->data, &map, GST_MAP_READ) ||
      fwrite(map.data, 1, map.size, replay->file) != map.size)
    fail("cannot save the output");
  gst_buffer_unmap(info->data, &map);
  return GST_PAD_PROBE_OK;
}

static double thread_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void push(GstPad *pad, const GPtrArray *frames, guint64 count) {
  for (guint64 i = 0; i < count; i++)
    if (gst_pad_chain(pad, gst_buffer_ref(frames->pdata[i % frames->len])) != GST_FLOW_OK)
      fail("a frame was refused");
}

int main(int argc, char **argv) {
  gst_init(&argc, &argv);
  if (argc != 5)
    fail("Usage: replay SOURCE ELEMENTS COUNT FILE");
  Replay replay = {g_ptr_array_new_with_free_func((GDestroyNotify)gst_buffer_unref), NULL,
                   fopen(argv[4], "wb")};
  finish(launch(argv[1], gather, &replay));
  if (!replay.file || !replay.caps)
    fail("there is no file to write, or no frame to push");

  GstElement *pipeline = launch(argv[2], save, &replay);
  g_autoptr(GstPad) pad = gst_bin_find_unlinked_pad(GST_BIN(pipeline), GST_PAD_SINK);
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_pad_send_event(pad, gst_event_new_stream_start("replay"));
  gst_pad_send_event(pad, gst_event_new_caps(replay.caps));
  gst_pad_send_event(pad, gst_event_new_segment(&segment));
  push(pad, replay.frames, replay.frames->len);
  g_clear_pointer(&replay.file, fclose);

  double start = thread_seconds();
  push(pad, replay.frames, g_ascii_strtoull(argv[3], NULL, 10));
  char seconds[G_ASCII_DTOSTR_BUF_SIZE];
  puts(g_ascii_dtostr(seconds, sizeof seconds, thread_seconds() - start));

  gst_pad_send_event(pad, gst_event_new_eos());
  finish(pipeline);
  g_ptr_array_unref(replay.frames);
  gst_caps_unref(replay.caps);
  return EXIT_SUCCESS;
}
