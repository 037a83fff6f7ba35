/* An element that combines frames: state in the order of the frames, no output for an input, and
 * output at the end. */
#include <gst/app/app.h>

#include "tests/contract/suite.h"

enum { GROUP = 4 };

static void push_frames(GstElement *source, guint64 first, guint64 end, Shape shape) {
  g_autoptr(GstCaps) caps = shape_to_caps(shape);
  gst_app_src_set_caps(GST_APP_SRC(source), caps);
  for (guint64 number = first; number < end; number++) {
    GstBuffer *buffer = gst_buffer_new_allocate(NULL, shape_size(shape), NULL);
    frame_paint(buffer, number, shape);
    g_assert_cmpint(gst_app_src_push_buffer(GST_APP_SRC(source), buffer), ==, GST_FLOW_OK);
  }
}

static void expect_sum(GstElement *sink, guint64 first, guint64 end, Shape shape) {
  g_autoptr(GstSample) sample =
      gst_app_sink_try_pull_sample(GST_APP_SINK(sink), PATIENCE_SECONDS * GST_SECOND);
  g_assert_nonnull(sample);
  GstBuffer *buffer = gst_sample_get_buffer(sample);
  g_assert_cmpuint(GST_BUFFER_OFFSET(buffer), ==, end - 1);
  g_assert_cmpuint(GST_BUFFER_PTS(buffer), ==, (end - 1) * FRAME_TIME);
  gsize cells = (gsize)shape.width * shape.height;
  g_autofree gdouble *wanted = g_new0(gdouble, cells);
  for (guint64 number = first; number < end; number++) {
    g_autoptr(Matrix) frame = matrix_of_frame(number, shape);
    for (gsize i = 0; i < cells; i++)
      wanted[i] += frame->cells[i];
  }
  g_assert_cmpuint(gst_buffer_get_size(buffer), ==, cells * sizeof(gdouble));
  g_assert_cmpint(gst_buffer_memcmp(buffer, 0, wanted, cells * sizeof(gdouble)), ==, 0);
}

static GstPadProbeReturn count_gap(GstPad *pad, GstPadProbeInfo *info, gpointer gaps) {
  if (GST_EVENT_TYPE(info->data) == GST_EVENT_GAP)
    g_atomic_int_inc((gint *)gaps);
  return GST_PAD_PROBE_OK;
}

static void gather_at_depth(const Backend *backend, guint depth) {
  const Shape large = {256, 128, 2}, small = {8, 4, 1};
  g_autofree gchar *text = g_strdup_printf(
      "appsrc name=source format=time max-bytes=0 ! "
      "cudatemporal operation=sum type=float64 frames=%d backend=%s frames-in-flight=%u ! "
      "appsink name=sink sync=false enable-last-sample=false",
      GROUP, backend->property, depth);
  g_autoptr(GstElement) pipeline = gst_parse_launch(text, NULL);
  g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "source");
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  g_autoptr(GstPad) pad = gst_element_get_static_pad(sink, "sink");
  gint gaps = 0;
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, count_gap, &gaps, NULL);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);

  /* A gap prerolls the sink, and a flush drops what has been gathered. */
  push_frames(source, 0, 2, large);
  gst_element_get_state(pipeline, NULL, NULL, PATIENCE_SECONDS * GST_SECOND);
  AWAIT(g_atomic_int_get(&gaps) == 2);
  gst_element_send_event(source, gst_event_new_flush_start());
  gst_element_send_event(source, gst_event_new_flush_stop(TRUE));

  push_frames(source, 2, 25, large);
  push_frames(source, 25, 31, small);
  gst_app_src_end_of_stream(GST_APP_SRC(source));
  for (guint64 first = 2; first < 25; first += GROUP)
    expect_sum(sink, first, MIN(first + GROUP, 25), large);
  expect_sum(sink, 25, 29, small);
  expect_sum(sink, 29, 31, small);
  AWAIT(gst_app_sink_is_eos(GST_APP_SINK(sink)));
  g_assert_cmpint(g_atomic_int_get(&gaps), ==, 2 + 29 - 6);
  gst_element_set_state(pipeline, GST_STATE_NULL);
}

static void gathering(const Trial *trial) {
  for (guint depth = 1; depth <= 4; depth *= 2)
    gather_at_depth(trial->backend, depth);
}

const Scenario gathering_scenarios[] = {{"gathering", gathering, ONCE}, {0}};
