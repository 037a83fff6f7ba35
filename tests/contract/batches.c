/* Frames that share a batch, buffer lists, and what an element holds for their sake. */
#include "tests/contract/rig.h"

/* Long enough that not even one frame leaves in the ring's moment. */
enum { STALL_MICROSECONDS = 2500 };

static void lists_pass_on(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  rig_push(rig, 1);
  rig_drain(rig);
  rig->list_length = 2 * FRAMES_IN_A_BATCH + 3;
  rig_push(rig, rig->list_length);
  g_assert_cmpint(gst_pad_push_list(rig->source, gst_buffer_list_new()), ==, GST_FLOW_OK);
  AWAIT(rig->witness->frames == 1 + rig->list_length);
  rig_drain(rig);
  if (trial->subject->output != OUTPUT_PICTURES)
    g_assert_cmpuint(rig->lists, >, 0);
}

static GstPadProbeReturn count(GstPad *pad, GstPadProbeInfo *info, gpointer seen) {
  ++*(atomic_uint *)seen;
  return GST_PAD_PROBE_OK;
}

static void probes_miss_nothing(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  g_autoptr(GstPad) inner =
      gst_element_get_static_pad(witness_element(rig->witness, "stage0"), "src");
  GstPad *pads[] = {inner, rig->outlet, rig->sink};
  rig->list_length = 5;
  for (gsize i = 0; i < G_N_ELEMENTS(pads); i++) {
    atomic_uint seen = 0;
    gulong probe =
        gst_pad_add_probe(pads[i], GST_PAD_PROBE_TYPE_BUFFER, count, (gpointer)&seen, NULL);
    rig_push(rig, 10);
    rig_drain(rig);
    gst_pad_remove_probe(pads[i], probe);
    g_assert_cmpuint(seen, ==, 10);
  }
}

static void single_frames_stay_single(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  rig_push(rig, 100);
  rig_drain(rig);
  g_assert_cmpuint(rig->witness->frames, ==, 100);
  g_assert_cmpuint(rig->lists, ==, 0);
}

static void bad_frame_in_a_list(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  GstBufferList *list = gst_buffer_list_new();
  for (guint i = 0; i < 9; i++)
    gst_buffer_list_add(list,
                        i == 6 ? gst_buffer_new_allocate(NULL, 100, NULL) : rig_next_frame(rig));
  g_assert_cmpint(gst_pad_push_list(rig->source, list), ==, GST_FLOW_ERROR);
  g_assert_cmpuint(rig->witness->frames_at_error, ==, 6);
  g_assert_cmpuint(witness_expect_error(rig->witness, "100"), ==, 1);
  g_assert_cmpuint(rig->witness->frames, ==, 6);
}

/* Frames that no one judges, so that they leave as quickly as they can. */
typedef struct {
  Rig *rig;
  GstBuffer *frame;
  atomic_uint sent, arrived, stall;
  atomic_bool blocked, ends;
  _Atomic(GThread *) pusher;
} Rush;

static GstPadProbeReturn swallow(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Rush *rush = data;
  if (rush->stall)
    g_usleep(rush->stall);
  AWAIT(!rush->blocked);
  rush->pusher = g_thread_self();
  rush->arrived++;
  return GST_PAD_PROBE_DROP;
}

static void rush_begin(Rush *rush, const Trial *trial, Shape shape) {
  *rush = (Rush){.rig = rig_start(trial)};
  rig_set_shape(rush->rig, shape);
  rush->frame = rig_next_frame(rush->rig);
  gst_pad_add_probe(rush->rig->outlet, GST_PAD_PROBE_TYPE_BUFFER, swallow, rush, NULL);
}

static void rush_clear(Rush *rush) {
  rig_drain(rush->rig);
  g_assert_cmpuint(rush->arrived, ==, rush->sent);
  gst_buffer_unref(rush->frame);
  rig_free(rush->rig);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rush, rush_clear)

static void rush_push(Rush *rush, guint frames) {
  for (guint i = 0; i < frames; i++, rush->sent++)
    g_assert_cmpint(gst_pad_push(rush->rig->source, gst_buffer_ref(rush->frame)), ==, GST_FLOW_OK);
}

static gpointer rush_on(gpointer data) {
  Rush *rush = data;
  while (!rush->ends)
    rush_push(rush, 1);
  return NULL;
}

/* How many frames are taken in once downstream blocks. */
static guint held_when_blocked(Rush *rush, const Trial *trial) {
  rig_drain(rush->rig);
  rush->blocked = TRUE;
  rush->ends = FALSE;
  GThread *upstream = g_thread_new("upstream", rush_on, rush);
  AWAIT(rush->sent - rush->arrived >= trial->depth);
  guint held = 0;
  for (; held != rush->sent - rush->arrived; g_usleep(10000))
    held = rush->sent - rush->arrived;
  rush->ends = TRUE;
  rush->blocked = FALSE;
  g_thread_join(upstream);
  return held;
}

/* After a quick start. A busy machine may take several tries to be quick. */
static guint held_after_a_rush(Rush *rush, const Trial *trial) {
  rush_push(rush, 500);
  return held_when_blocked(rush, trial);
}

static void holds_by_downstreams_pace(const Trial *trial) {
  g_auto(Rush) rush;
  guint held = 0;
  rush_begin(&rush, trial, USUAL_SHAPE);
  AWAIT((held = held_after_a_rush(&rush, trial)) > trial_capacity(trial));
  g_assert_cmpuint(held, <=, trial_capacity(trial) + MOST_FRAMES_IN_BATCHES);
  rig_drain(rush.rig);
  rush.stall = STALL_MICROSECONDS;
  rush_push(&rush, 2);
  rig_drain(rush.rig);
  rush.stall = 0;
  g_assert_cmpuint(held_when_blocked(&rush, trial), <=, trial_capacity(trial));
}

static void holds_few_bytes(const Trial *trial) {
  const Shape largest = {1024, 512, 2}, too_large = {1024, 513, 2};
  g_auto(Rush) small, large;
  rush_begin(&small, trial, largest);
  rush_begin(&large, trial, too_large);
  rush_push(&small, 100);
  g_assert_cmpuint(held_when_blocked(&small, trial), <=,
                   trial_capacity(trial) + MOST_BYTES_IN_BATCHES / shape_size(largest));
  rush_push(&large, 20);
  g_assert_cmpuint(held_when_blocked(&large, trial), <=, trial_capacity(trial));
}

static gboolean lone_frame_stays_on_this_thread(Rush *rush) {
  gint64 start = g_get_monotonic_time();
  rush_push(rush, 1);
  rig_drain(rush->rig);
  g_usleep(5 * (gulong)(g_get_monotonic_time() - start));
  linger();
  return rush->pusher == g_thread_self();
}

static void lone_frames_wake_no_one(const Trial *trial) {
  g_auto(Rush) rush, large;
  rush_begin(&large, trial, (Shape){1024, 513, 2});
  AWAIT(lone_frame_stays_on_this_thread(&large));
  rush_begin(&rush, trial, USUAL_SHAPE);
  AWAIT(lone_frame_stays_on_this_thread(&rush));
  /* A stream that speeds up gets its second thread back. */
  AWAIT((rush_push(&rush, 10), rush.pusher != g_thread_self()));
}

/* A sink that pauses would keep the thread from the other branch, which could then not preroll. */
static void lone_frames_leave_a_tees_thread(const Trial *trial) {
  g_autoptr(GstElement) tee = gst_object_ref_sink(gst_element_factory_make("tee", NULL));
  g_auto(Rush) rush;
  rush_begin(&rush, trial, USUAL_SHAPE);
  g_autoptr(GstPad) inlet = gst_pad_get_peer(rush.rig->source);
  g_autoptr(GstPad) branch = gst_element_request_pad_simple(tee, "src_%u");
  gst_element_set_state(tee, GST_STATE_PLAYING);
  gst_pad_unlink(rush.rig->source, inlet);
  g_assert_cmpint(gst_pad_link(rush.rig->source, tee->sinkpads->data), ==, GST_PAD_LINK_OK);
  g_assert_cmpint(gst_pad_link_full(branch, inlet, GST_PAD_LINK_CHECK_NOTHING), ==,
                  GST_PAD_LINK_OK);
  for (guint frame = 0; frame < 60; frame++)
    g_assert_false(lone_frame_stays_on_this_thread(&rush));
  gst_element_set_state(tee, GST_STATE_NULL);
}

const Scenario batch_scenarios[] = {
    {"lists-pass-on", lists_pass_on, EVERY_SUBJECT},
    {"probes-miss-nothing", probes_miss_nothing, EVERY_SUBJECT},
    {"single-frames-stay-single", single_frames_stay_single, EVERY_SUBJECT},
    {"bad-frame-in-a-list", bad_frame_in_a_list, EVERY_SUBJECT},
    {"holds-by-downstreams-pace", holds_by_downstreams_pace, ONCE},
    {"holds-few-bytes", holds_few_bytes, ONCE},
    {"lone-frames-wake-no-one", lone_frames_wake_no_one, ONCE},
    {"lone-frames-leave-a-tees-thread", lone_frames_leave_a_tees_thread, ONCE},
    {0},
};
