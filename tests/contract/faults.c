/* A fault at every call of the back end, in turn. The witness holds each frame and record that does
 * come out against the plain loops. */
#include "tests/contract/rig.h"
#include "tests/contract/simulated.h"
#include "tests/fake/fake.h"

enum { FRAMES = 4 };

typedef struct {
  Way way;
  gboolean lost;
  gboolean in_step; /* each frame is out before the next goes in */
} Plan;

/* Returns how many frames are known to have come out before the fault. */
static guint run_frames(Rig *rig, const Plan *plan, guint64 faults) {
  guint safe = 0;
  if (rig->list_length)
    rig_try_push(rig, FRAMES);
  for (guint frame = 0; frame < FRAMES && !rig->list_length; frame++) {
    if (frame == FRAMES - 1 && plan->way == WAY_STAGED)
      rig_set_shape(rig, (Shape){8, 8, 1});
    if (rig_try_push(rig, 1) != GST_FLOW_OK)
      break;
    if (plan->in_step)
      rig_drain(rig);
    safe += plan->in_step && fake_counts().faults == faults;
  }
  gst_pad_push_event(rig->source, gst_event_new_eos());
  return safe;
}

static void expect_outcome(Rig *rig, const Plan *plan, guint safe) {
  Witness *witness = rig->witness;
  if (!witness->errors) {
    g_assert_true(fake_counts().last_fault_refused_pinning);
    g_assert_cmpuint(witness->frames, ==, FRAMES);
    g_assert_cmpuint(witness->unreadable, ==, 0);
    return;
  }
  g_assert_cmpuint(witness->frames_at_error, >=, safe);
  /* A download fails only when its frame has come out, and GStreamer tries it again. */
  if (plan->in_step)
    g_assert_cmpuint(witness->frames, <=, safe + 1);
  guint errors = witness_expect_error(witness, FAKE_FAULT);
  if (!plan->lost) /* a lost device fails each element that goes on to use it */
    g_assert_cmpuint(errors, ==, 1);
}

/* FALSE once the run has fewer calls than that. */
static gboolean fail_call(Rig *rig, const Plan *plan, guint64 nth) {
  guint64 faults = fake_counts().faults;
  rig->witness->frames = rig->witness->unreadable = 0;
  fake_fail(nth, plan->lost);
  if (gst_element_set_state(rig->witness->pipeline, GST_STATE_PAUSED) == GST_STATE_CHANGE_FAILURE) {
    g_assert_cmpuint(witness_expect_error(rig->witness, FAKE_FAULT), ==, 1);
    return TRUE;
  }
  rig_begin(rig);
  guint safe = run_frames(rig, plan, faults);
  if (fake_counts().faults == faults) {
    g_assert_cmpuint(rig->witness->frames, ==, FRAMES);
    return FALSE;
  }
  expect_outcome(rig, plan, safe);
  return TRUE;
}

/* The same elements start again after each fault. */
static void fail_every_call(const Trial *trial, Way way) {
  g_autoptr(Rig) rig = rig_new(trial, way);
  rig->most_buffers = 2;
  rig->witness->may_be_unreadable = TRUE;
  for (gboolean lost = FALSE; lost <= TRUE; lost++) {
    Plan plan = {way, lost, .in_step = trial->depth < 4 && !trial->in_lists};
    guint64 nth = 0;
    for (gboolean struck = TRUE; struck;) {
      struck = fail_call(rig, &plan, ++nth);
      rig_stop(rig);
      witness_expect_no_error(rig->witness);
      trial->backend->check_clean();
    }
    g_assert_cmpuint(nth, >, 2 * FRAMES);
  }
  fake_fail(0, FALSE);
}

static void staged(const Trial *trial) {
  fail_every_call(trial, WAY_STAGED);
}

static void pool(const Trial *trial) {
  fail_every_call(trial, WAY_POOL);
}

static void pinned_in_place(const Trial *trial) {
  fail_every_call(trial, WAY_PINNED_IN_PLACE);
}

static void resident(const Trial *trial) {
  fail_every_call(trial, WAY_RESIDENT);
}

enum { REFERENCE_FRAME = 1000 };

static gboolean agrees_with_reference(const GstStructure *record, const Matrix *frame,
                                      const Matrix *earlier, gint setting) {
  const Stage *comparing = subject_named("cudablockdist-previous")->stages[0];
  g_autoptr(Matrix) reference = matrix_of_frame(REFERENCE_FRAME, USUAL_SHAPE);
  return comparing->agrees(record, frame, reference, setting);
}

/* A matrix from a file has its own way to the device. */
static void stored_matrix(const Trial *trial) {
  g_autoptr(Matrix) reference = matrix_of_frame(REFERENCE_FRAME, USUAL_SHAPE);
  g_autoptr(GString) table = g_string_new(NULL);
  for (gint i = 0; i < reference->width * reference->height; i++)
    g_string_append_printf(table, "%d%c", reference->cells[i],
                           (i + 1) % reference->width ? ' ' : '\n');
  g_autofree gchar *path = scratch_path("reference.txt");
  g_assert_true(g_file_set_contents(path, table->str, -1, NULL));
  g_autofree gchar *description = g_strdup_printf("cudablockdist reference=\"%s\"", path);
  const Stage stage = {
      "reference", description, "valid-max", {"60000"}, .agrees = agrees_with_reference};
  const Subject subject = {"reference", .stages = {&stage}};
  fail_every_call(&(Trial){trial->backend, &subject, .depth = trial->depth}, WAY_POOL);
}

/* The fault strikes while the device still has earlier frames. */
static void earlier_frames_come_first(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  guint64 faults = fake_counts().faults;
  /* A first frame may wait for the device, to put there what all frames need. */
  rig_push(rig, 1);
  rig_drain(rig);
  rig->slow = TRUE;
  fake_hold(TRUE);
  rig_push(rig, trial->depth - 1);
  fake_fail(1, FALSE);
  rig_feed(rig, 1);
  AWAIT(fake_counts().faults > faults);
  fake_hold(FALSE);
  g_assert_cmpint(rig_join(rig), ==, GST_FLOW_ERROR);
  g_assert_cmpuint(rig->witness->frames_at_error, ==, trial->depth);
  g_assert_cmpuint(witness_expect_error(rig->witness, FAKE_FAULT), ==, 1);

  rig_start_flush(rig);
  rig_stop_flush(rig);
  rig_push(rig, 3);
  rig_drain(rig);
  g_assert_cmpuint(rig->witness->frames, ==, trial->depth + 3);
}

/* Two frames have come out, and are on the device alone, when it is lost. */
static Rig *rig_of_a_lost_device(const Trial *trial, GPtrArray **kept) {
  Rig *rig = rig_new(trial, WAY_RESIDENT);
  rig->kept = *kept = g_ptr_array_new_with_free_func((GDestroyNotify)gst_buffer_unref);
  rig->witness->blind = TRUE;
  rig_begin(rig);
  rig_push(rig, 2);
  rig_drain(rig);
  fake_fail(1, TRUE);
  return rig;
}

static void frames_of_a_lost_device(const Trial *trial) {
  g_autoptr(GPtrArray) kept = NULL;
  Rig *rig = rig_of_a_lost_device(trial, &kept);
  g_assert_null(matrix_in_buffer(kept->pdata[0], USUAL_SHAPE));
  g_assert_null(matrix_in_buffer(kept->pdata[1], USUAL_SHAPE));
  g_assert_cmpuint(witness_expect_error(rig->witness, FAKE_FAULT), ==, 1);
  rig_free(rig);
  g_assert_null(matrix_in_buffer(kept->pdata[1], USUAL_SHAPE));
  fake_fail(0, FALSE);
}

static gpointer read_frame(gpointer buffer) {
  return matrix_in_buffer(buffer, USUAL_SHAPE);
}

/* Whoever is refused posts an error of its own, which must not overtake the cause while another
 * thread is still posting that. */
static void cause_precedes_refusals(const Trial *trial) {
  for (gboolean by_a_map = FALSE; by_a_map <= TRUE; by_a_map++) {
    g_autoptr(GPtrArray) kept = NULL;
    g_autoptr(Rig) rig = rig_of_a_lost_device(trial, &kept);
    rig->witness->delays_an_error = TRUE;
    GThread *reader = g_thread_new("reader", read_frame, kept->pdata[0]);
    AWAIT(!rig->witness->delays_an_error);
    if (by_a_map)
      g_assert_null(read_frame(kept->pdata[1]));
    else
      g_assert_cmpint(rig_try_push(rig, 1), ==, GST_FLOW_ERROR);
    g_assert_cmpuint(witness_expect_error(rig->witness, FAKE_FAULT), ==, 1);
    g_assert_null(g_thread_join(reader));
    fake_fail(0, FALSE);
  }
}

static Rig *automatic_rig(const Trial *trial) {
  Backend automatic = *trial->backend;
  automatic.property = "auto";
  return rig_new(&(Trial){&automatic, trial->subject, .depth = trial->depth}, WAY_POOL);
}

static void expect_backend(Rig *rig, const gchar *name) {
  g_auto(GValue) value = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(witness_element(rig->witness, "stage0")), "active-backend",
                        &value);
  g_autofree gchar *active = gst_value_serialize(&value);
  g_assert_cmpstr(active, ==, name);
}

static void run_four_frames(Rig *rig) {
  rig_begin(rig);
  rig_push(rig, FRAMES);
  rig_drain(rig);
  g_assert_cmpuint(rig->witness->frames, ==, FRAMES);
}

static guint64 calls_to_start(const Trial *trial) {
  g_autoptr(Rig) rig = automatic_rig(trial);
  guint64 calls = fake_counts().calls;
  witness_set_state(rig->witness, GST_STATE_PAUSED);
  return fake_counts().calls - calls;
}

/* In a chain, this leaves elements of both back ends side by side. */
static void auto_warns_of_an_unusable_gpu(const Trial *trial) {
  for (guint64 nth = calls_to_start(trial); nth > 0; nth--) {
    g_autoptr(Rig) rig = automatic_rig(trial);
    fake_fail(nth, FALSE);
    run_four_frames(rig);
    g_autoptr(GPtrArray) warnings = witness_claim(rig->witness, GST_MESSAGE_WARNING);
    g_assert_true(warnings->len == 1 && message_says(warnings->pdata[0], FAKE_FAULT));
    if (subject_length(trial->subject) == 1)
      expect_backend(rig, "cpu");
  }
}

static void auto_is_silent_without_a_gpu(const Trial *trial) {
  g_autoptr(Rig) rig = automatic_rig(trial);
  fake_unplug(TRUE);
  run_four_frames(rig);
  fake_unplug(FALSE);
  expect_backend(rig, "cpu");
  g_assert_cmpuint(rig->witness->warnings, ==, 0);
}

static void auto_never_falls_back_later(const Trial *trial) {
  g_autoptr(Rig) rig = automatic_rig(trial);
  run_four_frames(rig);
  fake_fail(1, TRUE);
  rig_set_shape(rig, (Shape){8, 8, 1});
  g_assert_cmpint(rig_try_push(rig, 1), ==, GST_FLOW_ERROR);
  witness_expect_error(rig->witness, FAKE_FAULT);
  expect_backend(rig, "cuda");
  g_assert_cmpuint(rig->witness->frames, ==, FRAMES);

  rig_stop(rig);
  rig->witness->frames = 0;
  run_four_frames(rig);
  expect_backend(rig, "cpu");
  fake_fail(0, FALSE);
}

static void cuda_without_a_gpu_is_an_error(const Trial *trial) {
  g_autoptr(Rig) rig = rig_new(trial, WAY_STAGED);
  fake_unplug(TRUE);
  g_assert_cmpint(gst_element_set_state(rig->witness->pipeline, GST_STATE_PAUSED), ==,
                  GST_STATE_CHANGE_FAILURE);
  fake_unplug(FALSE);
  g_assert_cmpuint(witness_expect_error(rig->witness, "no CUDA device"), ==, 1);
  run_four_frames(rig);
}

const Scenario fault_scenarios[] = {
    {"faults-when-staged", staged, COMPUTE_ONLY},
    {"faults-in-the-pool", pool, ONE_ELEMENT},
    {"faults-when-pinned-in-place", pinned_in_place, ONE_ELEMENT},
    {"faults-when-resident", resident, ONE_ELEMENT},
    {"faults-with-a-stored-matrix", stored_matrix, ONCE},
    {"earlier-frames-come-first", earlier_frames_come_first, EVERY_SUBJECT},
    {"frames-of-a-lost-device", frames_of_a_lost_device, ONCE},
    {"cause-precedes-refusals", cause_precedes_refusals, ONCE},
    {"auto-warns-of-an-unusable-gpu", auto_warns_of_an_unusable_gpu, COMPUTE_ONLY},
    {"auto-is-silent-without-a-gpu", auto_is_silent_without_a_gpu, COMPUTE_ONLY},
    {"auto-never-falls-back-later", auto_never_falls_back_later, COMPUTE_ONLY},
    {"cuda-without-a-gpu-is-an-error", cuda_without_a_gpu_is_an_error, COMPUTE_ONLY},
    {0},
};
