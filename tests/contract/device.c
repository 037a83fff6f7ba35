/* What the elements ask of a GPU: overlap, and memory. */
#include "caps/ops/temporal.h"
#include "tests/contract/rig.h"
#include "tests/contract/simulated.h"
#include "tests/fake/fake.h"

static const Shape large = {64, 64, 2};

static gint64 bytes_held(void) {
  FakeCounts counts = fake_counts();
  return counts.device_bytes + counts.pinned_bytes;
}

static guint launches_of(const Trial *trial, guint frames) {
  return frames * (1 + trial->subject->stages[0]->extras);
}

/* Holds completion back until the first stage has `depth` frames. */
static void fill_the_device(Rig *rig, const Trial *trial, guint64 count) {
  guint64 launches = fake_counts().launches;
  fake_hold(TRUE);
  rig_feed(rig, count);
  AWAIT(fake_counts().launches - launches >= launches_of(trial, trial->depth));
}

static Rig *rig_past_first_frame(const Trial *trial) {
  Rig *rig = rig_start(trial);
  rig_push(rig, 1);
  rig_drain(rig);
  return rig;
}

static void frames_overlap(const Trial *trial) {
  g_autoptr(Rig) rig = rig_past_first_frame(trial);
  guint64 launches = fake_counts().launches;
  fill_the_device(rig, trial, 10);
  linger();
  /* The first frame has left quickly, which may have made room for one more. */
  g_assert_cmpuint(fake_counts().launches - launches, <=, launches_of(trial, trial->depth + 1));
  g_assert_cmpuint(rig->witness->frames, ==, 1);
  fake_hold(FALSE);
  g_assert_cmpint(rig_join(rig), ==, GST_FLOW_OK);
  AWAIT(rig->witness->frames == 11);
}

static void a_list_shares_a_launch(const Trial *trial) {
  g_autoptr(Rig) rig = rig_past_first_frame(trial);
  guint64 flushes = fake_counts().flushes;
  rig->list_length = FRAMES_IN_A_BATCH;
  rig_push(rig, FRAMES_IN_A_BATCH);
  rig_drain(rig);
  g_assert_cmpuint(rig->witness->frames, ==, 1 + FRAMES_IN_A_BATCH);
  g_assert_cmpuint(fake_counts().flushes - flushes, ==, subject_length(trial->subject));
}

static gboolean shares_launches(Rig *rig) {
  guint64 flushes = fake_counts().flushes;
  rig_push(rig, 100);
  rig_drain(rig);
  return fake_counts().flushes - flushes < 100;
}

static void waiting_frames_share_launches(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  AWAIT(shares_launches(rig));
}

static GstPadProbeReturn read_frame(GstPad *pad, GstPadProbeInfo *info, gpointer matrix) {
  *(Matrix **)matrix = matrix_in_buffer(info->data, USUAL_SHAPE);
  return GST_PAD_PROBE_REMOVE;
}

/* The second element queues its work before the first has waited. A map between them does wait. */
static void a_lone_frame_goes_on_unfinished(const Trial *trial) {
  const Stage *transpose = subject_named("cudatranspose")->stages[0];
  const Subject pair = {"pair", .stages = {transpose, trial->subject->stages[0]}};
  g_autoptr(Rig) rig = rig_new(&(Trial){trial->backend, &pair, .depth = 1}, WAY_POOL);
  rig->witness->blind = TRUE;
  rig_begin(rig);
  rig_push(rig, 1);
  guint64 launches = fake_counts().launches;
  fake_hold(TRUE);
  rig_feed(rig, 1);
  AWAIT(fake_counts().launches == launches + 2);
  fake_hold(FALSE);
  g_assert_cmpint(rig_join(rig), ==, GST_FLOW_OK);

  g_autoptr(Matrix) seen = NULL;
  gst_pad_add_probe(witness_element(rig->witness, "stage0")->srcpads->data,
                    GST_PAD_PROBE_TYPE_BUFFER, read_frame, (gpointer)&seen, NULL);
  rig_push(rig, 1);
  g_autoptr(Matrix) input = matrix_of_frame(2, USUAL_SHAPE);
  g_autoptr(Matrix) expected = transpose->make(input, 0);
  g_assert_true(seen && matrix_equal(seen, expected));
  g_assert_cmpuint(rig->witness->frames, ==, 3);
}

static gpointer release_soon(gpointer unused) {
  linger();
  fake_hold(FALSE);
  return NULL;
}

static void flush_while_the_device_works(const Trial *trial) {
  g_autoptr(Rig) rig = rig_past_first_frame(trial);
  fill_the_device(rig, trial, ENDLESS);
  rig_start_flush(rig);
  GThread *device = g_thread_new("device", release_soon, NULL);
  g_assert_cmpint(rig_join(rig), ==, GST_FLOW_FLUSHING);
  rig_stop_flush(rig);
  g_thread_join(device);
  rig->next = 50;
  rig_push(rig, 2);
  rig_drain(rig);
  witness_expect(rig->witness, "stream-start caps segment 0 flush-start flush-stop segment 50 51");
}

/* The simulated GPU aborts if memory is freed under work that is still queued. */
static void stop_while_the_device_works(const Trial *trial) {
  g_autoptr(Rig) rig = rig_past_first_frame(trial);
  fill_the_device(rig, trial, ENDLESS);
  GThread *device = g_thread_new("device", release_soon, NULL);
  rig_stop(rig);
  g_thread_join(device);
  g_assert_cmpint(bytes_held(), ==, 0);
}

static void steady_state_allocates_nothing(const Trial *trial) {
  for (Way way = 0; way < WAY_COUNT; way++) {
    g_autoptr(Rig) rig = rig_new(trial, way);
    rig_begin(rig);
    /* One at a time, every place in the ring comes round and the same buffers are used again. */
    FakeCounts warm = {0};
    for (guint frame = 0; frame < 40; frame++) {
      warm = frame == 10 ? fake_counts() : warm;
      rig_push(rig, 1);
      rig_drain(rig);
    }
    FakeCounts later = fake_counts();
    g_assert_cmpuint(later.allocations, ==, warm.allocations);
    g_assert_cmpuint(later.pins, ==, warm.pins);
    g_assert_cmpint(later.objects, ==, warm.objects);
    if (way == WAY_POOL)
      g_assert_cmpuint(later.pageable_copies, ==, warm.pageable_copies);
  }
}

/* Each place holds an input and an output or an earlier frame, and one frame is on its way out. */
static gint64 most_bytes(const Trial *trial, Shape shape) {
  gint64 cells = GST_ROUND_UP_N(shape.width * shape.height, CM_TEMPORAL_TILE);
  return (gint64)(shape_size(shape) * 2 * (trial->depth + 1)) +
         cells * trial->subject->stages[0]->state_bytes;
}

static void memory_follows_the_depth(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  rig_set_shape(rig, large);
  rig_fill(rig, trial, ENDLESS);
  linger();
  g_assert_cmpint(fake_counts().device_bytes, <=, most_bytes(trial, large));
  g_assert_cmpint(fake_counts().pinned_bytes, <=, most_bytes(trial, large));
}

static void nothing_kept_from_an_old_size(const Trial *trial) {
  const Shape small = {4, 4, 2};
  for (Way way = WAY_STAGED; way <= WAY_POOL; way++) {
    g_autoptr(Rig) rig = rig_new(trial, way);
    rig_begin(rig);
    rig_set_shape(rig, large);
    rig_push(rig, 6);
    rig_set_shape(rig, small);
    rig_push(rig, 6);
    rig_drain(rig);
    g_assert_cmpint(bytes_held(), <, (gint64)shape_size(large));
  }
}

static void nothing_kept_in_ready(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  rig_push(rig, 6);
  witness_set_state(rig->witness, GST_STATE_READY);
  g_assert_cmpint(bytes_held(), ==, 0);
  g_assert_cmpint(fake_counts().objects, ==, 0);
}

const Scenario device_scenarios[] = {
    {"frames-overlap", frames_overlap, COMPUTE_ONLY},
    {"a-list-shares-a-launch", a_list_shares_a_launch, EVERY_SUBJECT},
    {"waiting-frames-share-launches", waiting_frames_share_launches, ONCE},
    {"a-lone-frame-goes-on-unfinished", a_lone_frame_goes_on_unfinished, ONCE},
    {"flush-while-the-device-works", flush_while_the_device_works, COMPUTE_ONLY},
    {"stop-while-the-device-works", stop_while_the_device_works, COMPUTE_ONLY},
    {"steady-state-allocates-nothing", steady_state_allocates_nothing, EVERY_SUBJECT},
    {"memory-follows-the-depth", memory_follows_the_depth, ONE_ELEMENT},
    {"nothing-kept-from-an-old-size", nothing_kept_from_an_old_size, EVERY_SUBJECT},
    {"nothing-kept-in-ready", nothing_kept_in_ready, EVERY_SUBJECT},
    {0},
};
