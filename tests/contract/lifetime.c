/* Stops, other threads, and what outlives an element. */
#include "tests/contract/rig.h"

static GstPadProbeReturn block(GstPad *pad, GstPadProbeInfo *info, gpointer reached) {
  *(atomic_bool *)reached = TRUE;
  return GST_PAD_PROBE_OK;
}

static void stop_when_full(const Trial *trial) {
  g_autoptr(Rig) rig = rig_new(trial, WAY_POOL);
  for (guint round = 0; round < 2; round++) {
    rig_begin(rig);
    rig_fill(rig, trial, ENDLESS);
    rig_stop(rig);
    g_assert_cmpint(rig->feed_flow, ==, GST_FLOW_FLUSHING);
    witness_expect(rig->witness, "stream-start caps segment 0");
  }
}

/* As an application does that takes an element out of a running pipeline. */
static void stop_behind_a_probe(const Trial *trial) {
  atomic_bool reached = FALSE;
  g_autoptr(Rig) rig = rig_start(trial);
  gst_pad_add_probe(rig->outlet, GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER, block,
                    (gpointer)&reached, NULL);
  rig_feed(rig, ENDLESS);
  AWAIT(reached);
  witness_set_state(rig->witness, GST_STATE_NULL);
  g_assert_cmpint(rig_join(rig), ==, GST_FLOW_FLUSHING);
}

/* Reads every property, and sets each that can change while playing to what it is. */
static void touch_properties(const GValue *item, gpointer unused) {
  GObject *element = g_value_get_object(item);
  guint count;
  g_autofree GParamSpec **specs =
      g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count);
  for (guint i = 0; i < count; i++) {
    g_auto(GValue) value = G_VALUE_INIT;
    g_object_get_property(element, specs[i]->name, &value);
    if (specs[i]->flags & GST_PARAM_MUTABLE_PLAYING)
      g_object_set_property(element, specs[i]->name, &value);
  }
}

static void properties_from_another_thread(const Trial *trial) {
  const Stage *stage = trial->subject->stages[0];
  g_autoptr(Rig) rig = rig_start(trial);
  GObject *element = G_OBJECT(witness_element(rig->witness, "stage0"));
  rig->witness->either_setting = TRUE;
  rig_feed(rig, 60 / trial->backend->thrift);
  for (guint round = 0; !rig->fed; round++) {
    gst_util_set_object_arg(element, stage->property, stage->settings[round % 2]);
    g_autoptr(GstIterator) elements = gst_bin_iterate_elements(GST_BIN(rig->witness->pipeline));
    gst_iterator_foreach(elements, touch_properties, NULL);
    gst_caps_unref(gst_pad_peer_query_caps(round % 2 ? rig->source : rig->sink, NULL));
  }
  g_assert_cmpint(rig_join(rig), ==, GST_FLOW_OK);
  rig_drain(rig);

  /* The last word holds from the very next frame. */
  gst_util_set_object_arg(element, stage->property, stage->settings[1]);
  rig_push(rig, 1);
  rig_drain(rig);
  gst_util_set_object_arg(element, stage->property, stage->settings[0]);
  rig->witness->either_setting = FALSE;
  rig_push(rig, 2);
  rig_drain(rig);
  g_assert_cmpuint(rig->witness->frames, ==, rig->accepted);
}

static void expect_kept_frames(const Subject *subject, GPtrArray *kept) {
  for (guint i = 0; i < kept->len; i++) {
    Expectation expected = {i, USUAL_SHAPE, i > 0, 0};
    g_autoptr(GstBuffer) copy = gst_buffer_copy_deep(kept->pdata[i]);
    g_assert_cmpint(subject_judge(subject, copy, &expected, TRUE), ==, VERDICT_RIGHT);
    g_assert_cmpint(subject_judge(subject, kept->pdata[i], &expected, TRUE), ==, VERDICT_RIGHT);
  }
}

/* Nobody looks at them while the element lives, so a GPU's results are still on the device. */
static void buffers_outlive_the_element(const Trial *trial) {
  for (Way way = 0; way < WAY_COUNT; way++) {
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func((GDestroyNotify)gst_buffer_unref);
    Rig *rig = rig_new(trial, way);
    GWeakRef element;
    g_weak_ref_init(&element, witness_element(rig->witness, "stage0"));
    rig->kept = kept;
    rig->witness->blind = TRUE;
    rig_begin(rig);
    rig_push(rig, 4);
    rig_drain(rig);
    rig_free(rig);
    g_assert_null(g_weak_ref_get(&element));
    g_weak_ref_clear(&element);
    g_assert_cmpuint(kept->len, ==, 4);
    expect_kept_frames(trial->subject, kept);
  }
}

static void messages_outlive_the_pipeline(const Trial *trial) {
  const Stage *stage = trial->subject->stages[0];
  Rig *rig = rig_new(trial, WAY_STAGED);
  g_object_set(witness_element(rig->witness, "stage0"), "post-messages", TRUE, NULL);
  rig_begin(rig);
  rig_push(rig, 5);
  rig_drain(rig);
  g_autoptr(GPtrArray) messages = witness_claim(rig->witness, GST_MESSAGE_ELEMENT);
  rig_free(rig);
  g_assert_cmpuint(messages->len, ==, 5);
  for (guint i = 0; i < messages->len; i++) {
    g_autoptr(Matrix) frame = matrix_of_frame(i, USUAL_SHAPE);
    g_assert_true(stage->agrees(gst_message_get_structure(messages->pdata[i]), frame, NULL, 0));
  }
}

const Scenario lifetime_scenarios[] = {
    {"stop-when-full", stop_when_full, EVERY_SUBJECT},
    {"stop-behind-a-probe", stop_behind_a_probe, EVERY_SUBJECT},
    {"properties-from-another-thread", properties_from_another_thread, EVERY_SUBJECT},
    {"buffers-outlive-the-element", buffers_outlive_the_element, EVERY_SUBJECT},
    {"messages-outlive-the-pipeline", messages_outlive_the_pipeline, ONCE},
    {0},
};
