#include "tests/contract/rig.h"

#include <gst/video/video.h>

#define FRAME_CAPS "video/x-raw, format={GRAY8, GRAY16_LE}; application/x-matrix"

enum { WIDE_STRIDE = 4096 };

const gchar *const way_names[] = {"staged", "pinned-pool", "pinned-in-place", "resident"};

static Rig *rig_of(GstPad *pad) {
  return gst_pad_get_element_private(pad);
}

static gboolean is_flushing(GstPad *pad) {
  GST_OBJECT_LOCK(pad);
  gboolean flushing = GST_PAD_IS_FLUSHING(pad);
  GST_OBJECT_UNLOCK(pad);
  return flushing;
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  Rig *rig = rig_of(pad);
  GstFlowReturn answer = rig->answer;
  if (rig->kept)
    g_ptr_array_add(rig->kept, buffer);
  else
    gst_buffer_unref(buffer);
  if (rig->slow)
    g_usleep(200);
  AWAIT(!rig->blocked || is_flushing(pad));
  return is_flushing(pad) ? GST_FLOW_FLUSHING : answer;
}

static GstFlowReturn chain_list(GstPad *pad, GstObject *parent, GstBufferList *given) {
  g_autoptr(GstBufferList) list = given;
  GstFlowReturn flow = GST_FLOW_OK;
  rig_of(pad)->lists++;
  for (guint i = 0; i < gst_buffer_list_length(list) && flow == GST_FLOW_OK; i++)
    flow = chain(pad, parent, gst_buffer_ref(gst_buffer_list_get(list, i)));
  return flow;
}

static gboolean take_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  gst_event_unref(event);
  return TRUE;
}

static gboolean answer_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION)
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  else if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY)
    gst_query_set_latency(query, TRUE, UPSTREAM_LATENCY, UPSTREAM_MOST_LATENCY);
  else
    return gst_pad_query_default(pad, parent, query);
  return TRUE;
}

static GstPad *pad_new(Rig *rig, GstPadDirection direction) {
  /* Few caps, since negotiating all that the elements know would take most of the suite's time. */
  static GstStaticPadTemplate templates[] = {
      GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS(FRAME_CAPS)),
      GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS,
                              GST_STATIC_CAPS(FRAME_CAPS "; video/x-raw, format=BGRx; "
                                                         "application/x-ndjson"))};
  GstPad *pad = gst_pad_new_from_static_template(&templates[direction == GST_PAD_SINK], "rig");
  gst_pad_set_element_private(pad, rig);
  gst_pad_set_event_function(pad, take_event);
  gst_pad_set_query_function(pad, answer_query);
  return gst_object_ref_sink(pad);
}

Rig *rig_new(const Trial *trial, Way way) {
  g_autofree gchar *subject = trial_describe(trial);
  g_autofree gchar *description =
      way == WAY_RESIDENT ? g_strdup_printf("cudamap max=250 backend=%s frames-in-flight=%u ! %s",
                                            trial->backend->property, trial->depth, subject)
                          : g_strdup(subject);
  Rig *rig = g_new0(Rig, 1);
  rig->way = way;
  rig->list_length = trial->in_lists ? 7 : 0;
  rig->witness = witness_new(trial->subject, description);
  rig->source = pad_new(rig, GST_PAD_SRC);
  rig->sink = pad_new(rig, GST_PAD_SINK);
  gst_pad_set_chain_function(rig->sink, chain);
  gst_pad_set_chain_list_function(rig->sink, chain_list);
  witness_watch(rig->witness, rig->sink);

  GstBin *bin = GST_BIN(rig->witness->pipeline);
  g_autoptr(GstPad) inlet = gst_bin_find_unlinked_pad(bin, GST_PAD_SINK);
  rig->outlet = gst_bin_find_unlinked_pad(bin, GST_PAD_SRC);
  g_assert_cmpint(gst_pad_link(rig->source, inlet), ==, GST_PAD_LINK_OK);
  g_assert_cmpint(gst_pad_link(rig->outlet, rig->sink), ==, GST_PAD_LINK_OK);
  return rig;
}

void rig_begin(Rig *rig) {
  gst_pad_set_active(rig->sink, TRUE);
  witness_set_state(rig->witness, GST_STATE_PLAYING);
  gst_pad_set_active(rig->source, TRUE);
  rig->next = 0;
  rig_send(rig, gst_event_new_stream_start("frames"));
  rig_set_shape(rig, USUAL_SHAPE);
  rig_send_segment(rig, GST_FORMAT_TIME);
}

Rig *rig_start(const Trial *trial) {
  Rig *rig = rig_new(trial, WAY_STAGED);
  rig_begin(rig);
  return rig;
}

static void drop_pool(Rig *rig) {
  if (rig->pool)
    gst_buffer_pool_set_active(rig->pool, FALSE);
  gst_clear_object(&rig->pool);
}

void rig_stop(Rig *rig) {
  gst_pad_set_active(rig->sink, FALSE);
  witness_set_state(rig->witness, GST_STATE_NULL);
  if (rig->feeder)
    rig_join(rig);
  gst_pad_set_active(rig->source, FALSE);
  drop_pool(rig);
}

void rig_free(Rig *rig) {
  rig_stop(rig);
  gst_object_unref(rig->outlet);
  witness_free(rig->witness);
  gst_object_unref(rig->source);
  gst_object_unref(rig->sink);
  g_free(rig);
}

static void choose_pool(Rig *rig, GstCaps *caps) {
  g_autoptr(GstQuery) query = gst_query_new_allocation(caps, TRUE);
  gst_pad_peer_query(rig->source, query);
  if (rig->way == WAY_POOL && gst_query_get_n_allocation_pools(query) > 0)
    gst_query_parse_nth_allocation_pool(query, 0, &rig->pool, NULL, NULL, NULL);
  if (!rig->pool)
    rig->pool = gst_buffer_pool_new();
  gsize size =
      rig->way == WAY_POOL ? shape_size(rig->shape) : (gsize)WIDE_STRIDE * rig->shape.height;
  GstStructure *config = gst_buffer_pool_get_config(rig->pool);
  gst_buffer_pool_config_set_params(config, caps, (guint)size, 0, rig->most_buffers);
  g_assert_true(gst_buffer_pool_set_config(rig->pool, config));
  g_assert_true(gst_buffer_pool_set_active(rig->pool, TRUE));
}

void rig_set_shape(Rig *rig, Shape shape) {
  g_autoptr(GstCaps) caps = shape_to_caps(shape);
  rig->shape = shape;
  gst_pad_push_event(rig->source, gst_event_new_caps(caps));
  drop_pool(rig);
  if (rig->way == WAY_POOL || rig->way == WAY_PINNED_IN_PLACE)
    choose_pool(rig, caps);
}

void rig_send(Rig *rig, GstEvent *event) {
  g_assert_true(gst_pad_push_event(rig->source, event));
}

void rig_send_segment(Rig *rig, GstFormat format) {
  GstSegment segment;
  gst_segment_init(&segment, format);
  rig_send(rig, gst_event_new_segment(&segment));
}

void rig_drain(Rig *rig) {
  g_autoptr(GstQuery) query = gst_query_new_drain();
  gst_pad_peer_query(rig->source, query);
}

GstBuffer *rig_next_frame(Rig *rig) {
  const Shape shape = rig->shape;
  GstBuffer *buffer = NULL;
  if (rig->pool)
    g_assert_cmpint(gst_buffer_pool_acquire_buffer(rig->pool, &buffer, NULL), ==, GST_FLOW_OK);
  else
    buffer = gst_buffer_new_allocate(NULL, shape_size(shape), NULL);
  if (rig->way == WAY_PINNED_IN_PLACE)
    gst_buffer_add_video_meta_full(
        buffer, 0, shape.cell_size == 1 ? GST_VIDEO_FORMAT_GRAY8 : GST_VIDEO_FORMAT_GRAY16_LE,
        (guint)shape.width, (guint)shape.height, 1, (gsize[GST_VIDEO_MAX_PLANES]){0},
        (gint[GST_VIDEO_MAX_PLANES]){WIDE_STRIDE});
  frame_paint(buffer, rig->next++, shape);
  return buffer;
}

static GstFlowReturn push_list(Rig *rig, guint length) {
  GstBufferList *list = gst_buffer_list_new();
  while (gst_buffer_list_length(list) < length)
    gst_buffer_list_add(list, rig_next_frame(rig));
  return gst_pad_push_list(rig->source, list);
}

GstFlowReturn rig_try_push(Rig *rig, guint64 count) {
  GstFlowReturn flow = GST_FLOW_OK;
  guint longest = CLAMP(rig->list_length, 1, rig->most_buffers ? rig->most_buffers : G_MAXUINT);
  while (count > 0 && flow == GST_FLOW_OK) {
    guint length = (guint)MIN(count, longest);
    flow =
        rig->list_length ? push_list(rig, length) : gst_pad_push(rig->source, rig_next_frame(rig));
    rig->accepted += flow == GST_FLOW_OK ? length : 0;
    count -= length;
  }
  return flow;
}

void rig_push(Rig *rig, guint64 count) {
  GstFlowReturn flow = rig_try_push(rig, count);
  if (flow == GST_FLOW_OK)
    return;
  witness_expect_no_error(rig->witness);
  g_error("a push returned %s", gst_flow_get_name(flow));
}

static gpointer feed(gpointer data) {
  Rig *rig = data;
  rig->feed_flow = rig_try_push(rig, rig->feed_count);
  rig->fed = TRUE;
  return NULL;
}

void rig_feed(Rig *rig, guint64 count) {
  rig->feed_count = count;
  rig->fed = FALSE;
  rig->feeder = g_thread_new("feeder", feed, rig);
}

GstFlowReturn rig_join(Rig *rig) {
  AWAIT(rig->fed);
  g_thread_join(g_steal_pointer(&rig->feeder));
  return rig->feed_flow;
}

void rig_fill(Rig *rig, const Trial *trial, guint64 count) {
  guint accepted = rig->accepted, frames = rig->witness->frames;
  rig->blocked = TRUE;
  rig_feed(rig, count);
  AWAIT(rig->witness->frames > frames && rig->accepted - accepted >= trial_capacity(trial));
}

void rig_start_flush(Rig *rig) {
  gst_pad_push_event(rig->source, gst_event_new_flush_start());
}

void rig_stop_flush(Rig *rig) {
  rig_send(rig, gst_event_new_flush_stop(TRUE));
  rig_send_segment(rig, GST_FORMAT_TIME);
}
