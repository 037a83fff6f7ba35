/* Flushes, and neighbours that block, fail, go away or send what is no frame. */
#include "tests/contract/rig.h"

static void expect_recovery(Rig *rig) {
  rig->blocked = FALSE;
  rig->answer = GST_FLOW_OK;
  rig_stop_flush(rig);
  rig->next += 100;
  guint frames = rig->witness->frames;
  rig_push(rig, 3);
  rig_drain(rig);
  g_assert_cmpuint(rig->witness->frames, ==, frames + 3);
  g_assert_cmpuint(rig->witness->first_number, ==, rig->next - 3);
}

static void flush_when_full(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  for (guint round = 0; round < 3; round++) {
    rig_fill(rig, trial, ENDLESS);
    witness_forget_story(rig->witness);
    rig_start_flush(rig);
    g_assert_cmpint(rig_join(rig), ==, GST_FLOW_FLUSHING);
    expect_recovery(rig);
    guint first = (guint)rig->next - 3;
    g_autofree gchar *story =
        g_strdup_printf("flush-start flush-stop segment %u %u %u", first, first + 1, first + 2);
    witness_expect(rig->witness, story);
  }
}

static void flush_at_any_moment(const Trial *trial) {
  g_autoptr(Rig) rig = rig_new(trial, WAY_POOL);
  rig_begin(rig);
  for (guint round = 0; round < 20 / trial->backend->thrift; round++) {
    rig_feed(rig, ENDLESS);
    dither();
    if (round % 2)
      gst_pad_push_event(rig->sink, gst_event_new_reconfigure());
    rig_start_flush(rig);
    g_assert_cmpint(rig_join(rig), ==, GST_FLOW_FLUSHING);
    expect_recovery(rig);
  }
}

static gpointer push_with_new_caps(gpointer data) {
  Rig *rig = data;
  rig->shape = (Shape){24, 24, 1};
  g_autoptr(GstCaps) caps = shape_to_caps(rig->shape);
  g_autoptr(GstEvent) event = gst_event_new_caps(caps);
  gst_pad_store_sticky_event(rig->source, event);
  return GINT_TO_POINTER(rig_try_push(rig, 1));
}

/* The caps wait behind a frame that is stuck. They must be neither lost nor taken for refused. */
static void flush_while_caps_wait(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  rig->blocked = trial->depth > 1;
  rig_push(rig, 1);
  AWAIT(rig->witness->frames == 1);
  rig->blocked = TRUE;
  GThread *upstream = g_thread_new("upstream", push_with_new_caps, rig);
  linger();
  rig_start_flush(rig);
  g_assert_cmpint(GPOINTER_TO_INT(g_thread_join(upstream)), ==, GST_FLOW_FLUSHING);
  expect_recovery(rig);
}

/* An application may send a flush to a sink, which passes it upstream. */
static void flush_from_downstream(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  rig_push(rig, 2);
  rig_drain(rig);
  gst_pad_push_event(rig->sink, gst_event_new_flush_start());
  gst_pad_push_event(rig->sink, gst_event_new_flush_stop(TRUE));
  rig_start_flush(rig);
  expect_recovery(rig);
}

static void blocked_downstream(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  guint count = trial_capacity(trial) + 5;
  rig_fill(rig, trial, count);
  linger();
  if (subject_length(trial->subject) == 1) /* in a chain, the first frames leave most at once */
    g_assert_cmpuint(rig->accepted, ==, trial_capacity(trial));
  rig->blocked = FALSE;
  g_assert_cmpint(rig_join(rig), ==, GST_FLOW_OK);
  rig_drain(rig);
  g_assert_cmpuint(rig->witness->frames, ==, count);
}

static guint until_told(const Trial *trial) {
  guint batches = trial->depth > 1 ? subject_length(trial->subject) * MOST_FRAMES_IN_BATCHES : 0;
  return 2 * (trial_capacity(trial) + batches) + 1;
}

static void failing_downstream(const Trial *trial) {
  const GstFlowReturn answers[] = {GST_FLOW_ERROR, GST_FLOW_NOT_NEGOTIATED, GST_FLOW_EOS};
  g_autoptr(Rig) rig = rig_start(trial);
  for (gsize i = 0; i < G_N_ELEMENTS(answers); i++) {
    guint frames = rig->witness->frames;
    rig->answer = answers[i];
    g_assert_cmpint(rig_try_push(rig, until_told(trial)), ==, answers[i]);
    rig_drain(rig);
    g_assert_cmpuint(rig->witness->frames, ==, frames + 1);
    rig_start_flush(rig);
    expect_recovery(rig);
  }
}

/* No later push can return the failure, so the end of the stream must not look like success. */
static void last_frame_fails(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  rig->answer = GST_FLOW_NOT_NEGOTIATED;
  GstFlowReturn flow = rig_try_push(rig, 1);
  gst_pad_push_event(rig->source, gst_event_new_eos());
  if (trial->depth == 1)
    g_assert_cmpint(flow, ==, GST_FLOW_NOT_NEGOTIATED);
  else
    g_assert_cmpuint(witness_expect_error(rig->witness, "not-negotiated"), ==, 1);
}

static void unlinked_downstream(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  rig_push(rig, 2);
  rig_drain(rig);
  gst_pad_unlink(rig->outlet, rig->sink);
  g_assert_cmpint(rig_try_push(rig, until_told(trial)), ==, GST_FLOW_NOT_LINKED);
  rig_drain(rig);

  /* What the old link said is no news of the new one. */
  rig->witness->may_miss_frames = TRUE;
  g_assert_cmpint(gst_pad_link(rig->outlet, rig->sink), ==, GST_PAD_LINK_OK);
  rig_push(rig, 8);
  rig_send(rig, gst_event_new_eos());
  g_assert_cmpuint(rig->witness->frames, ==, 10);
}

static void linked_late(const Trial *trial) {
  g_autoptr(Rig) rig = rig_new(trial, WAY_STAGED);
  gst_pad_unlink(rig->outlet, rig->sink);
  rig_begin(rig);
  g_assert_cmpint(gst_pad_link(rig->outlet, rig->sink), ==, GST_PAD_LINK_OK);
  rig_push(rig, 3);
  rig_drain(rig);
  witness_expect(rig->witness, "stream-start caps segment 0 1 2");
}

static void pool_of_few_buffers(const Trial *trial) {
  for (guint buffers = 1; buffers <= 2; buffers++) {
    g_autoptr(Rig) rig = rig_new(trial, WAY_PINNED_IN_PLACE);
    rig->most_buffers = buffers;
    rig_begin(rig);
    rig_feed(rig, 12);
    g_assert_cmpint(rig_join(rig), ==, GST_FLOW_OK);
    AWAIT(rig->witness->frames == 12);
  }
}

static GstFlowReturn push_short_buffer(Rig *rig) {
  return gst_pad_push(rig->source, gst_buffer_new_allocate(NULL, 100, NULL));
}

static void bad_frame_after_good_ones(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  rig->slow = TRUE;
  rig_push(rig, 6);
  g_assert_cmpint(push_short_buffer(rig), ==, GST_FLOW_ERROR);
  g_assert_cmpint(push_short_buffer(rig), ==, GST_FLOW_ERROR);
  g_assert_cmpint(rig_try_push(rig, 1), ==, GST_FLOW_ERROR);
  g_assert_cmpuint(rig->witness->frames_at_error, ==, 6);
  g_assert_cmpuint(witness_expect_error(rig->witness, "100"), ==, 1);
  rig_start_flush(rig);
  expect_recovery(rig);
}

/* Downstream may be waiting for something that the failure has made impossible. */
static void error_behind_a_stuck_frame(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  rig->blocked = TRUE;
  rig_push(rig, 1);
  rig->shape.height /= 2;
  rig_feed(rig, 1);
  AWAIT(rig->witness->errors == 1);
  witness_expect_error(rig->witness, "256");
}

const Scenario flow_scenarios[] = {
    {"flush-when-full", flush_when_full, EVERY_SUBJECT},
    {"flush-at-any-moment", flush_at_any_moment, EVERY_SUBJECT},
    {"flush-while-caps-wait", flush_while_caps_wait, EVERY_SUBJECT},
    {"flush-from-downstream", flush_from_downstream, EVERY_SUBJECT},
    {"blocked-downstream", blocked_downstream, EVERY_SUBJECT},
    {"failing-downstream", failing_downstream, EVERY_SUBJECT},
    {"last-frame-fails", last_frame_fails, EVERY_SUBJECT},
    {"unlinked-downstream", unlinked_downstream, EVERY_SUBJECT},
    {"linked-late", linked_late, EVERY_SUBJECT},
    {"pool-of-few-buffers", pool_of_few_buffers, EVERY_SUBJECT},
    {"bad-frame-after-good-ones", bad_frame_after_good_ones, EVERY_SUBJECT},
    {0},
};

const Scenario patient_scenarios[] = {
    {"error-behind-a-stuck-frame", error_behind_a_stuck_frame, ONCE},
    {0},
};
