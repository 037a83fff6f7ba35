/* The contract of matrixfilesink, and of a metricsgate that holds frames back. matrixfilesrc is the
 * source of the pipelines in pipelines.c. */
#include <string.h>

#include "tests/contract/pipelines.h"
#include "tests/contract/rig.h"

/* Reads a .npy stack of frames that are numbered from 0, and from 0 again after each READY. Returns
 * how many it has. */
static guint count_saved_frames(const gchar *path) {
  g_autofree gchar *bytes = NULL;
  gsize size = 0, frame_size = shape_size(USUAL_SHAPE);
  g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
  g_assert_cmpuint(size, >, 10);
  gsize header = 10 + GST_READ_UINT16_LE(bytes + 8);
  const gchar *shape = strstr(bytes + 10, "'shape': (");
  g_assert_nonnull(shape);
  guint count = (guint)g_ascii_strtoull(shape + strlen("'shape': ("), NULL, 10);
  g_assert_cmpuint(size, ==, header + count * frame_size);
  for (guint i = 0, number = 0; i < count; i++, number++) {
    g_autoptr(GstBuffer) buffer =
        gst_buffer_new_memdup(bytes + header + i * frame_size, frame_size);
    g_autoptr(Matrix) found = matrix_in_buffer(buffer, USUAL_SHAPE);
    g_autoptr(Matrix) first = matrix_of_frame(0, USUAL_SHAPE);
    number = matrix_equal(found, first) ? 0 : number;
    g_autoptr(Matrix) frame = matrix_of_frame(number, USUAL_SHAPE);
    g_assert_true(matrix_equal(found, frame));
  }
  return count;
}

static Witness *recorder_new(const Trial *trial, const gchar *path) {
  g_autofree gchar *source = g_strconcat(stored_frames_source(), " num-buffers=20", NULL);
  g_autofree gchar *sink = g_strdup_printf("matrixfilesink name=sink location=\"%s\"", path);
  return pipeline_new(trial, source, sink);
}

static void file_is_whole_after_any_stop(const Trial *trial) {
  g_autofree gchar *path = scratch_path("stopped.npy");
  g_autoptr(Witness) witness = recorder_new(trial, path);
  for (guint round = 0; round < 100 / trial->backend->thrift; round++) {
    witness_set_state(witness, GST_STATE_PAUSED);
    pipeline_change_states(witness, 10);
    if (g_file_test(path, G_FILE_TEST_EXISTS)) /* there is none before the first caps */
      g_assert_cmpuint(count_saved_frames(path), <=, 10 * 20);
  }
  pipeline_play_out(witness);
  g_assert_cmpuint(count_saved_frames(path), ==, 20);
}

static void sixteen_files(const Trial *trial) {
  Witness *witnesses[16];
  gchar *paths[G_N_ELEMENTS(witnesses)];
  for (gsize i = 0; i < G_N_ELEMENTS(witnesses); i++) {
    g_autofree gchar *name = g_strdup_printf("%zu.npy", i);
    paths[i] = scratch_path(name);
    witnesses[i] = recorder_new(trial, paths[i]);
    witness_set_state(witnesses[i], GST_STATE_PLAYING);
  }
  for (gsize i = 0; i < G_N_ELEMENTS(witnesses); i++) {
    AWAIT(witnesses[i]->ends || witnesses[i]->errors);
    witness_free(witnesses[i]);
    g_assert_cmpuint(count_saved_frames(paths[i]), ==, 20);
    g_free(paths[i]);
  }
}

/* The rig's upstream, with a matrixfilesink in the place of its downstream. */
static Rig *rig_into_file(const Trial *trial, const gchar *path) {
  Rig *rig = rig_new(trial, WAY_PINNED_IN_PLACE);
  GstElement *sink = gst_element_factory_make_full("matrixfilesink", "location", path, NULL);
  gst_bin_add(GST_BIN(rig->witness->pipeline), sink);
  gst_pad_unlink(rig->outlet, rig->sink);
  g_assert_true(gst_element_link(GST_PAD_PARENT(rig->outlet), sink));
  rig->most_buffers = 1;
  rig_begin(rig);
  return rig;
}

static void file_takes_gaps_and_flushes(const Trial *trial) {
  g_autofree gchar *path = scratch_path("gaps.npy");
  g_autoptr(Rig) rig = rig_into_file(trial, path);
  rig_push(rig, 3);
  rig_send(rig, gst_event_new_gap(3 * FRAME_TIME, 0));
  g_assert_cmpuint(count_saved_frames(path), ==, 3);
  rig_start_flush(rig);
  rig_stop_flush(rig);
  GstBuffer *untimed = rig_next_frame(rig);
  GST_BUFFER_PTS(untimed) = GST_CLOCK_TIME_NONE;
  g_assert_cmpint(gst_pad_push(rig->source, untimed), ==, GST_FLOW_OK);
  rig_send(rig, gst_event_new_eos());
  g_assert_cmpuint(count_saved_frames(path), ==, 4);
}

static void file_refuses_a_new_shape(const Trial *trial) {
  g_autofree gchar *path = scratch_path("shapes.npy");
  g_autoptr(Rig) rig = rig_into_file(trial, path);
  rig_push(rig, 3);
  rig_set_shape(rig, (Shape){24, 24, 2});
  g_assert_cmpint(rig_try_push(rig, 4), <, GST_FLOW_EOS);
  g_autoptr(GPtrArray) errors = witness_claim(rig->witness, GST_MESSAGE_ERROR);
  g_assert_true(errors->len > 0 && message_says(errors->pdata[0], "24"));
  rig_stop(rig);
  g_assert_cmpuint(count_saved_frames(path), ==, 3);
}

static void open_gate(Rig *rig, gboolean open) {
  rig_drain(rig);
  g_object_set(witness_element(rig->witness, "gate"), "min", open ? 0.0 : 1e9, NULL);
}

/* The held frames must not keep the pool's one buffer, nor come out after a flush or a stop. */
static void gate_holds_frames(const Trial *trial) {
  Subject gated = *trial->subject;
  gated.follower = "metricsgate name=gate field=count pre-frames=3";
  g_autoptr(Rig) rig =
      rig_new(&(Trial){trial->backend, &gated, .depth = trial->depth}, WAY_PINNED_IN_PLACE);
  rig->most_buffers = 1;
  rig_begin(rig);
  open_gate(rig, FALSE);
  rig_push(rig, 8);
  open_gate(rig, TRUE);
  witness_forget_story(rig->witness);
  rig_push(rig, 1);
  open_gate(rig, FALSE);
  witness_expect(rig->witness, "5 6 7 8");

  rig_push(rig, 2);
  open_gate(rig, TRUE);
  rig_start_flush(rig);
  rig_stop_flush(rig);
  rig_push(rig, 1);
  open_gate(rig, FALSE);
  witness_expect(rig->witness, "flush-start flush-stop segment 11");
  rig_push(rig, 2);
  rig_drain(rig);
  rig_stop(rig);
  witness_expect(rig->witness, "");
}

const Scenario file_scenarios[] = {
    {"file-is-whole-after-any-stop", file_is_whole_after_any_stop, ONCE},
    {"sixteen-files", sixteen_files, ONCE},
    {"file-takes-gaps-and-flushes", file_takes_gaps_and_flushes, ONCE},
    {"file-refuses-a-new-shape", file_refuses_a_new_shape, ONCE},
    {"gate-holds-frames", gate_holds_frames, ONCE},
    {0},
};
