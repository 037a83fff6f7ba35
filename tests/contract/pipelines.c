#include "tests/contract/pipelines.h"

#define SINK "fakesink name=sink sync=false"

static GstPad *pad_of(Witness *witness, const gchar *element, const gchar *name) {
  return gst_element_get_static_pad(witness_element(witness, element), name);
}

Witness *pipeline_new(const Trial *trial, const gchar *source, const gchar *rest) {
  g_autofree gchar *subject = trial_describe(trial);
  g_autofree gchar *description = g_strjoin(" ! ", source, subject, rest, NULL);
  Witness *witness = witness_new(trial->subject, description);
  g_autoptr(GstPad) pad = pad_of(witness, "sink", "sink");
  witness_watch(witness, pad);
  return witness;
}

void pipeline_play_out(Witness *witness) {
  guint ends = witness->ends;
  witness_set_state(witness, GST_STATE_PLAYING);
  AWAIT(witness->ends > ends || witness->errors);
  witness_expect_no_error(witness);
}

void pipeline_await_state(Witness *witness) {
  g_assert_cmpint(
      gst_element_get_state(witness->pipeline, NULL, NULL, PATIENCE_SECONDS * GST_SECOND), ==,
      GST_STATE_CHANGE_SUCCESS);
}

/* GstBin finishes a change to PLAYING on a thread of its own, which can overtake a later change
 * downward whatever the elements are. So PLAYING is asked for only after the preroll. */
void pipeline_change_states(Witness *witness, guint changes) {
  for (guint change = 0; change < changes; change++) {
    GstState state = (GstState)g_test_rand_int_range(GST_STATE_NULL, GST_STATE_PLAYING + 1);
    if (state == GST_STATE_PLAYING) {
      witness_set_state(witness, GST_STATE_PAUSED);
      pipeline_await_state(witness);
    }
    witness_set_state(witness, state);
    if (state >= GST_STATE_PAUSED)
      dither();
    witness_expect_no_error(witness);
  }
  witness_set_state(witness, GST_STATE_NULL);
}

static gchar *first_frames(guint count, const gchar *more) {
  return g_strdup_printf("%s num-buffers=%u %s", stored_frames_source(), count, more);
}

static void preroll(const Trial *trial) {
  g_autofree gchar *source = first_frames(1, "");
  g_autoptr(Witness) witness = pipeline_new(trial, source, SINK);
  witness_set_state(witness, GST_STATE_PAUSED);
  pipeline_await_state(witness);
  witness_expect(witness, "stream-start caps segment 0");
  pipeline_play_out(witness);
  witness_expect(witness, "eos");
}

static void seek_to(Witness *witness, guint frame) {
  g_assert_true(gst_element_seek_simple(witness->pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                        (gint64)(frame * FRAME_TIME)));
  pipeline_await_state(witness);
  AWAIT(witness->first_number == frame);
}

static void seek_when_full(const Trial *trial) {
  const guint targets[] = {200, 7, 0, STORED_FRAMES - 1, 100};
  g_autoptr(Witness) witness = pipeline_new(trial, stored_frames_source(), SINK);
  witness_set_state(witness, GST_STATE_PAUSED);
  pipeline_await_state(witness);
  AWAIT(witness_statistic(witness, "stage0", "frames-in") > trial_capacity(trial));
  for (gsize i = 0; i < G_N_ELEMENTS(targets); i++) {
    seek_to(witness, targets[i]);
    dither();
  }
  witness_set_state(witness, GST_STATE_PLAYING);
  pipeline_await_state(witness);
  seek_to(witness, STORED_FRAMES - 10);
  AWAIT(witness->last_number == STORED_FRAMES - 1 && witness->ends > 0);
  seek_to(witness, STORED_FRAMES - 5);
}

/* With the three depths, each subject sees a thousand changes on each back end. */
static void states_at_any_moment(const Trial *trial) {
  guint changes = trial->subject->follower ? 1000 : 334;
  g_autofree gchar *source = first_frames(40, "");
  g_autoptr(Witness) witness = pipeline_new(trial, source, SINK);
  pipeline_change_states(witness, changes / trial->backend->thrift);
  witness->frames = 0;
  pipeline_play_out(witness);
  g_assert_cmpuint(witness->frames, ==, 40);
}

static GstPadProbeReturn paint(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  frame_paint(info->data, GST_BUFFER_OFFSET(info->data), USUAL_SHAPE);
  return GST_PAD_PROBE_OK;
}

static void live_source_and_slow_sink(const Trial *trial) {
  g_autoptr(Witness) witness =
      pipeline_new(trial,
                   "videotestsrc name=source is-live=true num-buffers=12 ! "
                   "video/x-raw,format=GRAY16_LE,width=16,height=16,framerate=5000/1",
                   "identity sleep-time=800 ! " SINK);
  g_autoptr(GstPad) pad = pad_of(witness, "source", "src");
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, paint, NULL, NULL);
  g_assert_cmpint(gst_element_set_state(witness->pipeline, GST_STATE_PAUSED), ==,
                  GST_STATE_CHANGE_NO_PREROLL);
  pipeline_play_out(witness);
  g_assert_cmpuint(witness->frames, ==, 12);
}

static gpointer run_whole(gpointer data) {
  g_autoptr(Witness) witness = data;
  pipeline_play_out(witness);
  return GUINT_TO_POINTER(witness->frames);
}

static void sixteen_pipelines(const Trial *trial) {
  g_autofree gchar *source = first_frames(8, "");
  Witness *witnesses[16];
  GThread *threads[G_N_ELEMENTS(witnesses)];
  for (gsize i = 0; i < G_N_ELEMENTS(threads); i++)
    witnesses[i] = pipeline_new(trial, source, SINK);
  for (gsize i = 0; i < G_N_ELEMENTS(threads); i++)
    threads[i] = g_thread_new("pipeline", run_whole, witnesses[i]);
  for (gsize i = 0; i < G_N_ELEMENTS(threads); i++)
    g_assert_cmpuint(GPOINTER_TO_UINT(g_thread_join(threads[i])), ==, 8);
}

static GstPadProbeReturn expect_untouched(GstPad *pad, GstPadProbeInfo *info, gpointer count) {
  g_autoptr(Matrix) found = matrix_in_buffer(info->data, USUAL_SHAPE);
  g_autoptr(Matrix) frame = matrix_of_frame(GST_BUFFER_OFFSET(info->data), USUAL_SHAPE);
  g_assert_true(matrix_equal(found, frame));
  ++*(atomic_uint *)count;
  return GST_PAD_PROBE_OK;
}

/* The other branch shares each frame, with its device side, and must not see it change. */
static void behind_a_tee(const Trial *trial) {
  atomic_uint untouched = 0;
  g_autofree gchar *branches = g_strdup_printf(
      "! cudamap max=250 backend=%s ! tee name=t ! queue ! identity sleep-time=200 ! "
      "fakesink name=other sync=false t. ! queue",
      trial->backend->property);
  g_autofree gchar *source = first_frames(16, branches);
  g_autoptr(Witness) witness = pipeline_new(trial, source, SINK);
  g_autoptr(GstPad) pad = pad_of(witness, "other", "sink");
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, expect_untouched, (gpointer)&untouched, NULL);
  pipeline_play_out(witness);
  g_assert_cmpuint(witness->frames, ==, 16);
  g_assert_cmpuint(untouched, ==, 16);
}

static GstPadProbeReturn cut_the_seventh(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  if (GST_BUFFER_OFFSET(info->data) == 6)
    gst_buffer_set_size(info->data, 100);
  return GST_PAD_PROBE_OK;
}

/* Applications stop at an error, so it must not overtake the frames that wait in a queue. */
static void error_follows_queued_frames(const Trial *trial) {
  g_autoptr(Witness) witness =
      pipeline_new(trial, stored_frames_source(), "queue ! identity sleep-time=300 ! " SINK);
  g_autoptr(GstPad) pad = pad_of(witness, "source", "src");
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, cut_the_seventh, NULL, NULL);
  witness_set_state(witness, GST_STATE_PLAYING);
  AWAIT(witness->errors);
  witness_set_state(witness, GST_STATE_NULL);
  g_assert_cmpuint(witness->frames_at_error, ==, 6);
  witness_expect_error(witness, "100");
}

const Scenario pipeline_scenarios[] = {
    {"preroll", preroll, EVERY_SUBJECT},
    {"seek-when-full", seek_when_full, EVERY_SUBJECT},
    {"states-at-any-moment", states_at_any_moment, EVERY_SUBJECT},
    {"live-source-and-slow-sink", live_source_and_slow_sink, EVERY_SUBJECT},
    {"sixteen-pipelines", sixteen_pipelines, EVERY_SUBJECT},
    {"behind-a-tee", behind_a_tee, EVERY_SUBJECT},
    {"error-follows-queued-frames", error_follows_queued_frames, EVERY_SUBJECT},
    {0},
};
