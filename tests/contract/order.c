/* Frames and events keep their order, and no frame waits for another. */
#include "tests/contract/rig.h"

static GstEvent *custom_event(GstEventType type) {
  return gst_event_new_custom(type, gst_structure_new_empty("marker"));
}

static void one_in_one_out(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  for (guint count = 1; count <= 3; count++) {
    rig_push(rig, 1);
    AWAIT(rig->witness->frames == count);
  }
  witness_expect(rig->witness, "stream-start caps segment 0 1 2");
}

static void event_order(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  rig->slow = TRUE;
  rig_push(rig, 3);
  rig_send(rig, gst_event_new_tag(gst_tag_list_new(GST_TAG_TITLE, "a scan", NULL)));
  rig_push(rig, 2);
  rig_send(rig, custom_event(GST_EVENT_CUSTOM_DOWNSTREAM));
  rig_push(rig, 2);
  rig_send_segment(rig, GST_FORMAT_TIME);
  rig_push(rig, 2);
  rig_drain(rig);
  witness_expect(rig->witness,
                 "stream-start caps segment 0 1 2 tag 3 4 custom-downstream 5 6 segment 7 8");
  rig_push(rig, 3);
  rig_send(rig, gst_event_new_eos());
  witness_expect(rig->witness, "9 10 11 eos");
  g_assert_cmpuint(witness_statistic(rig->witness, "stage0", "frames-in"), ==, 12);
  g_assert_cmpuint(witness_statistic(rig->witness, "stage0", "frames-out"), ==, 12);
}

static void urgent_events_overtake(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  rig_fill(rig, trial, ENDLESS);
  rig_send(rig, custom_event(GST_EVENT_CUSTOM_DOWNSTREAM_OOB));
  witness_expect(rig->witness, "stream-start caps segment 0 custom-downstream-oob");
}

static void end_without_frames(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  rig_send(rig, gst_event_new_eos());
  AWAIT(GST_PAD_IS_EOS(rig->sink));
  g_assert_cmpuint(rig->witness->frames, ==, 0);
}

static void stream_after_the_end(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  rig_push(rig, 2);
  rig_send(rig, gst_event_new_eos());
  rig_send(rig, gst_event_new_stream_start("more frames"));
  rig_send_segment(rig, GST_FORMAT_TIME);
  rig_push(rig, 2);
  rig_drain(rig);
  witness_expect(rig->witness, "stream-start caps segment 0 1 eos stream-start segment 2 3");
}

static void new_shapes_in_flight(const Trial *trial) {
  const Shape shapes[] = {{24, 24, 2}, {24, 24, 1}, {8, 20, 1}, {20, 8, 1}, {16, 16, 2}};
  for (Way way = WAY_STAGED; way <= WAY_POOL; way++) {
    g_autoptr(Rig) rig = rig_new(trial, way);
    rig_begin(rig);
    for (gsize i = 0; i < G_N_ELEMENTS(shapes); i++) {
      rig_push(rig, 5);
      rig_set_shape(rig, shapes[i]);
    }
    rig_push(rig, 5);
    rig_drain(rig);
    g_assert_cmpuint(rig->witness->frames, ==, rig->accepted);
  }
}

static void renegotiation_in_flight(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  for (guint round = 0; round < 4; round++) {
    rig_push(rig, 3);
    gst_pad_push_event(rig->sink, gst_event_new_reconfigure());
  }
  rig_drain(rig);
  g_assert_cmpuint(rig->witness->frames, ==, 12);
}

static void push_untimed(Rig *rig) {
  GstBuffer *buffer = rig_next_frame(rig);
  GST_BUFFER_PTS(buffer) = GST_BUFFER_DURATION(buffer) = GST_CLOCK_TIME_NONE;
  g_assert_cmpint(gst_pad_push(rig->source, buffer), ==, GST_FLOW_OK);
}

static void gaps_and_missing_times(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  rig->slow = TRUE;
  rig_send(rig, gst_event_new_gap(0, 0));
  rig_push(rig, 2);
  rig_send(rig, gst_event_new_gap(2 * FRAME_TIME, 0));
  push_untimed(rig);
  rig_push(rig, 1);
  rig_send_segment(rig, GST_FORMAT_BYTES);
  push_untimed(rig);
  rig_drain(rig);
  witness_expect(rig->witness, "stream-start caps segment gap 0 1 gap 2 3 segment 4");
}

/* Some sources mark a gap with an empty buffer. */
static void empty_gap_buffers(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  rig->slow = TRUE;
  for (guint round = 0; round < 2; round++) {
    GstBuffer *gap = gst_buffer_new();
    GST_BUFFER_FLAG_SET(gap, GST_BUFFER_FLAG_GAP);
    GST_BUFFER_PTS(gap) = rig->next * FRAME_TIME;
    g_assert_cmpint(gst_pad_push(rig->source, gap), ==, GST_FLOW_OK);
    rig_push(rig, 3);
  }
  rig_drain(rig);
  g_assert_cmpuint(rig->witness->frames, ==, 6);
  if (!trial->subject->follower)
    witness_expect(rig->witness, "stream-start caps segment empty 0 1 2 empty 3 4 5");
}

static void latency(const Trial *trial) {
  g_autoptr(Rig) rig = rig_start(trial);
  g_autoptr(GstQuery) query = gst_query_new_latency();
  GstClockTime least, most;
  gboolean live;
  rig_push(rig, 1);
  rig_drain(rig);
  g_assert_true(gst_pad_peer_query(rig->sink, query));
  gst_query_parse_latency(query, &live, &least, &most);
  guint places = trial->depth > 1 ? trial->depth * subject_length(trial->subject) : 0;
  g_assert_true(live);
  g_assert_cmpuint(least, ==, UPSTREAM_LATENCY);
  g_assert_cmpuint(most, ==, UPSTREAM_MOST_LATENCY + places * FRAME_TIME);
}

static void every_way(const Trial *trial) {
  for (Way way = 0; way < WAY_COUNT; way++) {
    g_autoptr(Rig) rig = rig_new(trial, way);
    g_autoptr(GstStructure) stats = NULL;
    rig->most_buffers = 3;
    rig_begin(rig);
    rig_push(rig, 8);
    /* A buffer's first trip is staged. A frame that goes alone does not make the pool grow. */
    for (guint alone = 0; alone < 4; alone++) {
      rig_drain(rig);
      rig_push(rig, 1);
    }
    rig_drain(rig);
    g_assert_cmpuint(rig->witness->frames, ==, 12);
    g_object_get(witness_element(rig->witness, "stage0"), "stats", &stats, NULL);
    g_assert_cmpstr(gst_structure_get_string(stats, "path"), ==,
                    trial->backend->discrete ? way_names[way] : "host");
  }
}

const Scenario order_scenarios[] = {
    {"one-in-one-out", one_in_one_out, EVERY_SUBJECT},
    {"event-order", event_order, EVERY_SUBJECT},
    {"urgent-events-overtake", urgent_events_overtake, EVERY_SUBJECT},
    {"end-without-frames", end_without_frames, EVERY_SUBJECT},
    {"stream-after-the-end", stream_after_the_end, EVERY_SUBJECT},
    {"new-shapes-in-flight", new_shapes_in_flight, EVERY_SUBJECT},
    {"renegotiation-in-flight", renegotiation_in_flight, EVERY_SUBJECT},
    {"gaps-and-missing-times", gaps_and_missing_times, EVERY_SUBJECT},
    {"empty-gap-buffers", empty_gap_buffers, EVERY_SUBJECT},
    {"latency", latency, COMPUTE_ONLY},
    {"every-way", every_way, COMPUTE_ONLY},
    {0},
};
