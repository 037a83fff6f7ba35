/**
 * SECTION:element-metricsgate
 *
 * Passes only the hits: frames with a record whose `field` lies within `min` and `max`, or with
 * `invert` outside them. An absent value is no hit either way, and an array is one if any of its
 * values is. `pre-frames` before each hit and `post-frames` after it pass too, in order and each
 * once. Every other frame becomes a gap event, and is never read, so it stays where it lies.
 *
 *   gst-launch-1.0 matrixfilesrc location=scan.npy ! cudareduce ! \
 *     metricsgate field=max min=4000 pre-frames=2 post-frames=5 ! matrixfilesink location=hits.npy
 */
#include <math.h>

#include "caps/frame.h"
#include "plugin/common/error.h"
#include "plugin/common/followers.h"
#include "plugin/common/pad.h"
#include "plugin/common/property.h"
#include "plugin/elements/elements.h"
#include "plugin/memory/buffer.h"
#include "plugin/results/condition.h"
#include "plugin/results/gap.h"
#include "plugin/results/reading.h"

enum { MOST_PRE_FRAMES = 100000 };

/* A frame that a later hit may call for, with the gap that stands for it otherwise; or, with no
 * frame, an event that waits its turn behind such frames. */
typedef struct {
  GstBuffer *frame;
  GstEvent *event;
} Held;

G_DECLARE_FINAL_TYPE(GstMetricsGate, gst_metrics_gate, GST, METRICS_GATE, GstElement)

struct _GstMetricsGate {
  GstElement parent;
  GstPad *sink, *source;

  /* Guarded by the object lock. */
  GstCudaMatrixCondition condition;
  guint pre_frames, post_frames;
  guint64 passed, dropped;
  GstClockTime frame_duration;

  /* The streaming thread's. */
  GstSegment segment;
  GQueue held;
  guint held_frames; /* a gap from upstream counts as the frame that it stands for */
  guint frames_due;  /* after the last hit */
  gboolean prerolled, discontinuous, region_checked;
};

G_DEFINE_TYPE(GstMetricsGate, gst_metrics_gate, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE(metricsgate, "metricsgate", GST_RANK_NONE, gst_metrics_gate_get_type())

enum {
  PROP_FIELD = 1,
  PROP_MIN,
  PROP_MAX,
  PROP_INVERT,
  PROP_ELEMENT,
  PROP_REGION,
  PROP_PRE_FRAMES,
  PROP_POST_FRAMES,
  PROP_PASSED,
  PROP_DROPPED,
};

static void count(GstMetricsGate *self, guint64 *counter) {
  GST_OBJECT_LOCK(self);
  ++*counter;
  GST_OBJECT_UNLOCK(self);
}

static GstFlowReturn pass(GstMetricsGate *self, GstBuffer *frame) {
  if (self->discontinuous) {
    frame = gst_buffer_make_writable(frame);
    GST_BUFFER_FLAG_SET(frame, GST_BUFFER_FLAG_DISCONT);
  }
  self->discontinuous = FALSE;
  count(self, &self->passed);
  return gst_pad_push(self->source, frame);
}

static gboolean stands_for_frame(const Held *held) {
  return held->frame || GST_EVENT_TYPE(held->event) == GST_EVENT_GAP;
}

static void hold(GstMetricsGate *self, GstBuffer *frame, GstEvent *event) {
  Held *held = g_new(Held, 1);
  *held = (Held){frame, event};
  self->held_frames += stands_for_frame(held);
  g_queue_push_tail(&self->held, held);
}

static Held take_oldest(GstMetricsGate *self) {
  g_autofree Held *held = g_queue_pop_head(&self->held);
  self->held_frames -= stands_for_frame(held);
  return *held;
}

/* Leaves at most `kept` frames, and no event that has no frame to wait for. */
static void drop_oldest(GstMetricsGate *self, guint kept) {
  while (self->held.head && (self->held_frames > kept || !((Held *)self->held.head->data)->frame)) {
    Held held = take_oldest(self);
    if (held.frame) {
      gst_buffer_unref(held.frame);
      count(self, &self->dropped);
      self->discontinuous = TRUE;
    }
    if (held.event)
      gst_pad_push_event(self->source, held.event);
  }
}

static GstFlowReturn pass_held(GstMetricsGate *self) {
  GstFlowReturn flow = GST_FLOW_OK;
  while (self->held.head && flow == GST_FLOW_OK) {
    Held held = take_oldest(self);
    if (held.frame) {
      gst_clear_event(&held.event);
      flow = pass(self, held.frame);
    } else {
      gst_pad_push_event(self->source, held.event);
    }
  }
  return flow;
}

/* Held caps and tags still describe the frames that follow a flush, so the pad keeps them. */
static void forget_held(GstMetricsGate *self) {
  while (self->held.head) {
    Held held = take_oldest(self);
    if (held.event && GST_EVENT_IS_STICKY(held.event) &&
        GST_EVENT_TYPE(held.event) != GST_EVENT_SEGMENT)
      gst_pad_store_sticky_event(self->source, held.event);
    gst_clear_buffer(&held.frame);
    gst_clear_event(&held.event);
  }
  self->frames_due = 0;
  self->prerolled = self->discontinuous = FALSE;
  gst_segment_init(&self->segment, GST_FORMAT_UNDEFINED);
}

/* A sink cannot wait for the first held frame's fate: behind a tee, the other branches would fill
 * and stop the frames that decide it. A gap of no length lets it preroll and rules out nothing. */
static void preroll(GstMetricsGate *self, GstEvent *gap) {
  GstClockTime time;
  gst_event_parse_gap(gap, &time, NULL);
  gst_pad_push_event(self->source, gst_event_new_gap(time, 0));
}

static GstFlowReturn reject(GstMetricsGate *self, GstBuffer *frame, guint pre_frames) {
  GstEvent *gap = gst_cuda_matrix_gap_new(frame, &self->segment);
  hold(self, pre_frames ? gst_cuda_matrix_buffer_detach(frame) : frame, gap);
  if (pre_frames && gap && !self->prerolled)
    preroll(self, gap);
  drop_oldest(self, pre_frames);
  return gst_cuda_matrix_pad_is_flushing(self->source) ? GST_FLOW_FLUSHING : GST_FLOW_OK;
}

static GstFlowReturn admit(GstMetricsGate *self, GstBuffer *frame, guint pre_frames) {
  drop_oldest(self, pre_frames);
  GstFlowReturn flow = pass_held(self);
  if (flow == GST_FLOW_OK)
    return pass(self, frame);
  gst_buffer_unref(frame);
  return flow;
}

static gboolean hold_gap(GstMetricsGate *self, GstEvent *gap) {
  GST_OBJECT_LOCK(self);
  guint pre_frames = self->pre_frames;
  GST_OBJECT_UNLOCK(self);
  self->frames_due -= self->frames_due > 0;
  hold(self, NULL, gap);
  drop_oldest(self, pre_frames);
  return TRUE;
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *frame) {
  GstMetricsGate *self = GST_METRICS_GATE(parent);
  if (gst_cuda_matrix_is_placeholder(frame)) {
    GstEvent *gap = gst_cuda_matrix_gap_new(frame, &self->segment);
    gst_buffer_unref(frame);
    if (gap)
      hold_gap(self, gap);
    return GST_FLOW_OK;
  }
  GError *error = NULL;
  gboolean hit;
  GST_OBJECT_LOCK(self);
  gboolean tested = gst_cuda_matrix_condition_test(&self->condition, frame, &hit, &error);
  guint pre_frames = self->pre_frames, post_frames = self->post_frames;
  g_autofree gchar *region = self->region_checked ? NULL : g_strdup(self->condition.region);
  GST_OBJECT_UNLOCK(self);
  if (!tested) {
    gst_buffer_unref(frame);
    gst_cuda_matrix_post_error(self, error);
    return GST_FLOW_ERROR;
  }
  gst_cuda_matrix_warn_of_unknown_region(self, frame, region);
  self->region_checked = TRUE;

  gboolean wanted = hit || self->frames_due > 0;
  self->frames_due = hit ? post_frames : self->frames_due - wanted;
  GstFlowReturn flow = (wanted ? admit : reject)(self, frame, pre_frames);
  self->prerolled = TRUE;
  return flow;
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
    forget_held(self);
    return pushed;
  }
  case GST_EVENT_EOS:
  case GST_EVENT_SEGMENT_DONE:
  case GST_EVENT_STREAM_GROUP_DONE:
    drop_oldest(self, 0);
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
  if (!GST_EVENT_IS_SERIALIZED(event) || !self->held.head)
    return gst_pad_event_default(pad, parent, event);
  hold(self, NULL, event);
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
    self->passed = self->dropped = 0;
    GST_OBJECT_UNLOCK(self);
    self->region_checked = FALSE;
  }
  GstStateChangeReturn result =
      GST_ELEMENT_CLASS(gst_metrics_gate_parent_class)->change_state(element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    forget_held(self);
  return result;
}

static gpointer member_of(GObject *object, guint id) {
  GstMetricsGate *self = GST_METRICS_GATE(object);
  gpointer members[] = {
      [PROP_FIELD] = &self->condition.field,
      [PROP_MIN] = &self->condition.min,
      [PROP_MAX] = &self->condition.max,
      [PROP_INVERT] = &self->condition.invert,
      [PROP_ELEMENT] = &self->condition.element,
      [PROP_REGION] = &self->condition.region,
      [PROP_PRE_FRAMES] = &self->pre_frames,
      [PROP_POST_FRAMES] = &self->post_frames,
      [PROP_PASSED] = &self->passed,
      [PROP_DROPPED] = &self->dropped,
  };
  return members[id];
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_set(object, member_of(object, id), value);
  if (id == PROP_PRE_FRAMES)
    gst_element_post_message(GST_ELEMENT(object), gst_message_new_latency(GST_OBJECT(object)));
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_get(object, member_of(object, id), value);
}

static void finalize(GObject *object) {
  GstMetricsGate *self = GST_METRICS_GATE(object);
  g_free(self->condition.field);
  g_free(self->condition.element);
  g_free(self->condition.region);
  G_OBJECT_CLASS(gst_metrics_gate_parent_class)->finalize(object);
}

static void install_properties(GObjectClass *klass) {
  const GParamFlags read_only = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;
  const GParamFlags flags = GST_CUDA_MATRIX_PARAM_LIVE | G_PARAM_CONSTRUCT;
  GParamSpec *specs[] = {
      [PROP_FIELD] = g_param_spec_string(
          "field", "Field",
          "The field of the records to test, as in max; an array is a hit if any of its values is",
          NULL, flags),
      [PROP_MIN] = g_param_spec_double("min", "Minimum", "The least value that is a hit", -INFINITY,
                                       INFINITY, -INFINITY, flags),
      [PROP_MAX] = g_param_spec_double("max", "Maximum", "The greatest value that is a hit",
                                       -INFINITY, INFINITY, INFINITY, flags),
      [PROP_INVERT] = g_param_spec_boolean(
          "invert", "Invert",
          "Take the values outside min and max as hits; an absent value still is none", FALSE,
          flags),
      [PROP_ELEMENT] = g_param_spec_string(
          "element", "Element",
          "Test only the records of the element with this name; unset tests all", NULL, flags),
      [PROP_REGION] = g_param_spec_string(
          "region", "Region", "Test only the records of the region with this name; unset tests all",
          NULL, flags),
      [PROP_PRE_FRAMES] = g_param_spec_uint(
          "pre-frames", "Frames before",
          "How many frames before each hit pass too; that many are held in memory", 0,
          MOST_PRE_FRAMES, 0, flags),
      [PROP_POST_FRAMES] =
          g_param_spec_uint("post-frames", "Frames after",
                            "How many frames after each hit pass too", 0, G_MAXUINT, 0, flags),
      [PROP_PASSED] = g_param_spec_uint64("passed", "Passed", "How many frames have passed", 0,
                                          G_MAXUINT64, 0, read_only),
      [PROP_DROPPED] = g_param_spec_uint64("dropped", "Dropped", "How many frames have become gaps",
                                           0, G_MAXUINT64, 0, read_only),
  };
  g_object_class_install_properties(klass, G_N_ELEMENTS(specs), specs);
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
  forget_held(self);
}
