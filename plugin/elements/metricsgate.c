/**
 * SECTION:element-metricsgate
 *
 * Passes only the hits: frames with a record that meets `condition`, or whose `field` lies within
 * `min` and `max`. An absent value is never a hit, and an array is one if any of its values is.
 * No frame before `first-frame` is a hit. `pre-frames` before each hit and `post-frames` after it
 * pass too, in order and each once. Every other frame becomes a gap event, and is never read, so it
 * stays where it lies.
 *
 *   gst-launch-1.0 matrixfilesrc location=scan.npy ! cudareduce ! \
 *     metricsgate condition="max > 4000 and mean < 10" pre-frames=2 ! \
 *     matrixfilesink location=hits.npy
 */
#include "caps/frame.h"
#include "plugin/common/error.h"
#include "plugin/common/followers.h"
#include "plugin/common/pad.h"
#include "plugin/common/property.h"
#include "plugin/common/warning.h"
#include "plugin/elements/elements.h"
#include "plugin/memory/buffer.h"
#include "plugin/results/backlog.h"
#include "plugin/results/gap.h"
#include "plugin/results/trigger.h"
#include "plugin/results/wall_time.h"

enum { MOST_PRE_FRAMES = 100000 };

G_DECLARE_FINAL_TYPE(GstMetricsGate, gst_metrics_gate, GST, METRICS_GATE, GstElement)

struct _GstMetricsGate {
  GstElement parent;
  GstPad *sink, *source;

  GstCudaMatrixTrigger trigger;
  GstCudaMatrixBacklog backlog;

  /* Guarded by the object lock. */
  guint pre_frames, post_frames;
  guint64 first_frame;
  GstClockTime frame_duration;

  /* The streaming thread's. */
  GstSegment segment;
  guint64 received;
  guint frames_due; /* after the last hit */
  gboolean playing, prerolled;
};

G_DEFINE_TYPE(GstMetricsGate, gst_metrics_gate, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE(metricsgate, "metricsgate", GST_RANK_NONE, gst_metrics_gate_get_type())

enum {
  PROP_PRE_FRAMES = GST_CUDA_MATRIX_TRIGGER_PROPERTIES + 1,
  PROP_POST_FRAMES,
  PROP_FIRST_FRAME,
  PROP_PASSED,
  PROP_DROPPED,
};

static void forget_frames(GstMetricsGate *self) {
  gst_cuda_matrix_backlog_forget(&self->backlog);
  self->frames_due = 0;
  self->prerolled = FALSE;
  gst_segment_init(&self->segment, GST_FORMAT_UNDEFINED);
}

/* Too many are an error at the first frame, or when the frames grow, and else a warning. */
static gboolean follow_pre_frames(GstMetricsGate *self, guint pre_frames, GstBuffer *frame,
                                  GError **error) {
  if (gst_cuda_matrix_backlog_reserve(&self->backlog, pre_frames, frame, error))
    return TRUE;
  if (!self->playing || pre_frames <= self->backlog.capacity)
    return FALSE;
  gst_cuda_matrix_warn(self, "%s The gate goes on as it was.", (*error)->message);
  g_clear_error(error);
  g_object_set(self, "pre-frames", self->backlog.capacity, NULL);
  return TRUE;
}

/* A sink cannot wait for the first held frame's fate: behind a tee, the other branches would fill
 * and stop the frames that decide it. A gap of no length lets it preroll and rules out nothing. */
static void preroll(GstMetricsGate *self, GstEvent *gap) {
  GstClockTime time;
  gst_event_parse_gap(gap, &time, NULL);
  gst_cuda_matrix_outbox_send_event(&self->backlog.outbox, gst_event_new_gap(time, 0));
}

static GstFlowReturn reject(GstMetricsGate *self, GstBuffer *frame) {
  GstEvent *gap = gst_cuda_matrix_gap_new(frame, &self->segment);
  if (self->backlog.capacity > 0) {
    frame = gst_buffer_make_writable(gst_cuda_matrix_buffer_detach(frame));
    gst_cuda_matrix_wall_time_keep(frame);
  }
  gst_cuda_matrix_backlog_hold(&self->backlog, frame, gap);
  if (self->backlog.capacity > 0 && gap && !self->prerolled)
    preroll(self, gap);
  gst_cuda_matrix_backlog_drop_oldest(&self->backlog, self->backlog.capacity);
  return gst_cuda_matrix_pad_is_flushing(self->source) ? GST_FLOW_FLUSHING
                                                       : self->backlog.outbox.flow;
}

static GstFlowReturn admit(GstMetricsGate *self, GstBuffer *frame) {
  gst_cuda_matrix_backlog_drop_oldest(&self->backlog, self->backlog.capacity);
  return gst_cuda_matrix_backlog_pass(&self->backlog, frame);
}

static gboolean hold_gap(GstMetricsGate *self, GstEvent *gap) {
  self->frames_due -= self->frames_due > 0;
  gst_cuda_matrix_backlog_hold(&self->backlog, NULL, gap);
  gst_cuda_matrix_backlog_drop_oldest(&self->backlog, self->backlog.capacity);
  return TRUE;
}

/* Elements behind the gate would count only the frames that pass. */
static GstBuffer *numbered(GstBuffer *frame, guint64 number) {
  frame = gst_buffer_make_writable(frame);
  GST_BUFFER_OFFSET(frame) = number;
  GST_BUFFER_OFFSET_END(frame) = number + 1;
  return frame;
}

static GstFlowReturn take(gpointer element, GstBuffer *frame) {
  GstMetricsGate *self = element;
  if (gst_cuda_matrix_is_placeholder(frame)) {
    GstEvent *gap = gst_cuda_matrix_gap_new(frame, &self->segment);
    gst_buffer_unref(frame);
    if (gap)
      hold_gap(self, gap);
    return GST_FLOW_OK;
  }
  GError *error = NULL;
  GST_OBJECT_LOCK(self);
  guint pre_frames = self->pre_frames, post_frames = self->post_frames;
  guint64 first_frame = self->first_frame, number = self->received++;
  gboolean only_counts = first_frame > 0 && gst_cuda_matrix_trigger_is_unset(&self->trigger);
  GST_OBJECT_UNLOCK(self);
  gboolean hit = number >= first_frame;
  if (only_counts)
    frame = numbered(frame, number);
  if ((hit && !only_counts && !gst_cuda_matrix_trigger_test(&self->trigger, frame, &hit, &error)) ||
      !follow_pre_frames(self, pre_frames, frame, &error)) {
    gst_buffer_unref(frame);
    gst_cuda_matrix_outbox_send(&self->backlog.outbox);
    gst_cuda_matrix_post_error(self, error);
    return GST_FLOW_ERROR;
  }
  GST_LOG_OBJECT(self, "%s: %" GST_PTR_FORMAT, hit ? "A hit" : "No hit", frame);
  gboolean wanted = hit || self->frames_due > 0;
  self->frames_due = hit ? post_frames : self->frames_due - wanted;
  GstFlowReturn flow = (wanted ? admit : reject)(self, frame);
  self->playing = self->prerolled = TRUE;
  return flow;
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *frame) {
  return gst_cuda_matrix_outbox_close(&GST_METRICS_GATE(parent)->backlog.outbox,
                                      take(parent, frame));
}

static GstFlowReturn chain_list(GstPad *pad, GstObject *parent, GstBufferList *list) {
  return gst_cuda_matrix_outbox_feed(&GST_METRICS_GATE(parent)->backlog.outbox, list, take, parent);
}

static void note_frame_rate(GstMetricsGate *self, GstEvent *event) {
  GstCaps *caps;
  gint frames = 0, seconds = 1;
  gst_event_parse_caps(event, &caps);
  gst_structure_get_fraction(gst_caps_get_structure(caps, 0), "framerate", &frames, &seconds);
  GST_OBJECT_LOCK(self);
  self->frame_duration = frames > 0 ? gst_util_uint64_scale_int(GST_SECOND, seconds, frames) : 0;
  GST_OBJECT_UNLOCK(self);
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  GstMetricsGate *self = GST_METRICS_GATE(parent);
  switch (GST_EVENT_TYPE(event)) {
  case GST_EVENT_FLUSH_STOP: {
    gboolean pushed = gst_pad_event_default(pad, parent, event);
    forget_frames(self);
    return pushed;
  }
  case GST_EVENT_EOS:
  case GST_EVENT_SEGMENT_DONE:
  case GST_EVENT_STREAM_GROUP_DONE:
    gst_cuda_matrix_backlog_drop_oldest(&self->backlog, 0);
    break;
  case GST_EVENT_SEGMENT:
    gst_event_copy_segment(event, &self->segment);
    break;
  case GST_EVENT_CAPS:
    note_frame_rate(self, event);
    break;
  case GST_EVENT_GAP:
    return hold_gap(self, event);
  default:
    break;
  }
  if (!GST_EVENT_IS_SERIALIZED(event) || !self->backlog.items.head)
    return gst_pad_event_default(pad, parent, event);
  gst_cuda_matrix_backlog_hold(&self->backlog, NULL, event);
  return TRUE;
}

static gboolean sink_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  gboolean survey = gst_cuda_matrix_followers_answer(query, GST_CUDA_MATRIX_FOLLOWER_GATE);
  return gst_pad_query_default(pad, parent, query) && !survey;
}

static gboolean source_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  GstMetricsGate *self = GST_METRICS_GATE(parent);
  if (!gst_pad_query_default(pad, parent, query))
    return FALSE;
  if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY) {
    gboolean live;
    GstClockTime least, most;
    gst_query_parse_latency(query, &live, &least, &most);
    GST_OBJECT_LOCK(self);
    GstClockTime delay = self->pre_frames * self->frame_duration;
    GST_OBJECT_UNLOCK(self);
    gst_query_set_latency(query, live, least + delay,
                          GST_CLOCK_TIME_IS_VALID(most) ? most + delay : most);
  }
  return TRUE;
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  GstMetricsGate *self = GST_METRICS_GATE(element);
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) {
    GST_OBJECT_LOCK(self);
    self->backlog.passed = self->backlog.dropped = 0;
    GST_OBJECT_UNLOCK(self);
  }
  GstStateChangeReturn result =
      GST_ELEMENT_CLASS(gst_metrics_gate_parent_class)->change_state(element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
    forget_frames(self);
    gst_cuda_matrix_trigger_stop(&self->trigger);
    self->playing = FALSE;
    self->received = 0;
  }
  return result;
}

static gpointer member_of(GObject *object, guint id) {
  GstMetricsGate *self = GST_METRICS_GATE(object);
  gpointer members[] = {
      [PROP_PRE_FRAMES] = &self->pre_frames,   [PROP_POST_FRAMES] = &self->post_frames,
      [PROP_FIRST_FRAME] = &self->first_frame, [PROP_PASSED] = &self->backlog.passed,
      [PROP_DROPPED] = &self->backlog.dropped,
  };
  return id < PROP_PRE_FRAMES ? gst_cuda_matrix_trigger_member(&self->trigger, id) : members[id];
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GST_OBJECT_LOCK(object);
  gst_cuda_matrix_member_store(member_of(object, id), value);
  GST_METRICS_GATE(object)->trigger.changed |= id < PROP_PRE_FRAMES;
  GST_OBJECT_UNLOCK(object);
  if (id == PROP_PRE_FRAMES)
    gst_element_post_message(GST_ELEMENT(object), gst_message_new_latency(GST_OBJECT(object)));
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_get(object, member_of(object, id), value);
}

static void finalize(GObject *object) {
  gst_cuda_matrix_condition_settings_clear(&GST_METRICS_GATE(object)->trigger.settings);
  G_OBJECT_CLASS(gst_metrics_gate_parent_class)->finalize(object);
}

static void install_properties(GObjectClass *klass) {
  const GParamFlags read_only = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;
  const GParamFlags flags = GST_CUDA_MATRIX_PARAM_LIVE | G_PARAM_CONSTRUCT;
  GParamSpec *specs[] = {
      [PROP_PRE_FRAMES] = g_param_spec_uint(
          "pre-frames", "Frames before",
          "How many frames before each hit pass too; that many are held in memory", 0,
          MOST_PRE_FRAMES, 0, flags),
      [PROP_POST_FRAMES] =
          g_param_spec_uint("post-frames", "Frames after",
                            "How many frames after each hit pass too", 0, G_MAXUINT, 0, flags),
      [PROP_FIRST_FRAME] = g_param_spec_uint64(
          "first-frame", "First frame",
          "How many frames at the start are no hits; with no other test, all later ones are", 0,
          G_MAXUINT64, 0, flags),
      [PROP_PASSED] = g_param_spec_uint64("passed", "Passed", "How many frames have passed", 0,
                                          G_MAXUINT64, 0, read_only),
      [PROP_DROPPED] = g_param_spec_uint64("dropped", "Dropped", "How many frames have become gaps",
                                           0, G_MAXUINT64, 0, read_only),
  };
  gst_cuda_matrix_trigger_install(klass);
  for (guint id = PROP_PRE_FRAMES; id < G_N_ELEMENTS(specs); id++)
    g_object_class_install_property(klass, id, specs[id]);
}

static GstStaticPadTemplate sink_template =
    GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);
static GstStaticPadTemplate source_template =
    GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);

static void gst_metrics_gate_class_init(GstMetricsGateClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  install_properties(object_class);

  GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
  element_class->change_state = change_state;
  gst_element_class_add_static_pad_template(element_class, &sink_template);
  gst_element_class_add_static_pad_template(element_class, &source_template);
  gst_element_class_set_static_metadata(
      element_class, "Metrics gate", "Filter/Metadata",
      "Passes the frames whose records meet a condition, with some before and after each",
      GST_CUDA_MATRIX_AUTHOR);
}

static void gst_metrics_gate_init(GstMetricsGate *self) {
  self->sink = gst_pad_new_from_static_template(&sink_template, "sink");
  gst_pad_set_chain_function(self->sink, chain);
  gst_cuda_matrix_pad_take_lists(self->sink, chain_list);
  gst_pad_set_event_function(self->sink, sink_event);
  gst_cuda_matrix_pad_excuse_stopping(self->sink);
  gst_pad_set_query_function(self->sink, sink_query);
  GST_PAD_SET_PROXY_CAPS(self->sink);
  GST_PAD_SET_PROXY_ALLOCATION(self->sink);
  gst_element_add_pad(GST_ELEMENT(self), self->sink);

  self->source = gst_pad_new_from_static_template(&source_template, "src");
  gst_pad_set_query_function(self->source, source_query);
  GST_PAD_SET_PROXY_CAPS(self->source);
  gst_element_add_pad(GST_ELEMENT(self), self->source);
  self->backlog.outbox.source = self->source;
  self->trigger.element = GST_ELEMENT(self);
  forget_frames(self);
}
