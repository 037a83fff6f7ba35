/**
 * SECTION:element-metricsenc
 *
 * Turns the records on each frame into text, for a network sink or a program; files are written by
 * metricssink. A frame's lines leave at once, in one buffer with its times, and a frame without
 * records becomes a gap. The frames themselves are never read, so they may have any format and lie
 * anywhere.
 *
 *   gst-launch-1.0 matrixfilesrc location=scan.npy ! cudareduce ! \
 *     metricsenc format=csv fields=frame,mean,max ! tcpserversink port=5000
 */

#include "caps/frame.h"
#include "plugin/common/error.h"
#include "plugin/common/lists.h"
#include "plugin/common/pad.h"
#include "plugin/common/property.h"
#include "plugin/elements/elements.h"
#include "plugin/results/declarations.h"
#include "plugin/results/gap.h"
#include "plugin/results/text/encoder.h"

#define JSONL_CAPS "application/x-ndjson"
#define CSV_CAPS "text/csv"
#define INFLUX_CAPS "application/x-influx-line-protocol"

G_DECLARE_FINAL_TYPE(GstMetricsEnc, gst_metrics_enc, GST, METRICS_ENC, GstElement)

struct _GstMetricsEnc {
  GstElement parent;
  GstPad *sink, *source;

  /* Properties, guarded by the object lock. */
  GstCudaMatrixTextFormat format;
  GstCudaMatrixProjectionSettings settings;

  /* The streaming thread's, from the start on. */
  GstCudaMatrixTextFormat active_format;
  GstCudaMatrixProjection projection;
  GstCudaMatrixEncoder *encoder;
  GstSegment segment;
  GstCudaMatrixOutbox outbox; /* empty between pushes from upstream */
  GstEvent *last_gap;         /* its declarations give a table without rows its header */
  gboolean header_due, failed;
  gsize last_size; /* of a frame's text */
};

G_DEFINE_TYPE(GstMetricsEnc, gst_metrics_enc, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE(metricsenc, "metricsenc", GST_RANK_NONE, gst_metrics_enc_get_type())

enum { PROP_FORMAT = GST_CUDA_MATRIX_PROJECTION_PROPERTIES + 1 };

static GType register_formats(void) {
  static const GEnumValue values[] = {GST_CUDA_MATRIX_TEXT_FORMAT_VALUES, {0, NULL, NULL}};
  return g_enum_register_static("GstCudaMatrixTextFormat", values);
}

static GstCaps *caps_of(GstCudaMatrixTextFormat format) {
  static const gchar *const names[] = {
      [GST_CUDA_MATRIX_TEXT_JSONL] = JSONL_CAPS,
      [GST_CUDA_MATRIX_TEXT_CSV] = CSV_CAPS,
      [GST_CUDA_MATRIX_TEXT_INFLUX] = INFLUX_CAPS,
  };
  return gst_caps_new_empty_simple(names[format]);
}

/* Network sinks send the caps' stream header to each client that joins late. */
static gboolean push_caps(GstMetricsEnc *self, GstBuffer *header) {
  g_autoptr(GstCaps) caps = caps_of(self->active_format);
  if (header) {
    GValue headers = G_VALUE_INIT;
    GValue item = G_VALUE_INIT;
    gst_value_set_buffer(g_value_init(&item, GST_TYPE_BUFFER), header);
    gst_value_array_append_and_take_value(gst_value_array_init(&headers, 1), &item);
    gst_structure_take_value(gst_caps_get_structure(caps, 0), "streamheader", &headers);
  }
  return gst_pad_push_event(self->source, gst_event_new_caps(caps));
}

static GstBuffer *wrap_text(GString *text) {
  gsize size = text->len;
  return gst_buffer_new_wrapped(g_string_free(text, FALSE), size);
}

static GstFlowReturn push_header(GstMetricsEnc *self, const GValue *declarations) {
  GstFlowReturn flow = gst_cuda_matrix_outbox_send(&self->outbox);
  if (!gst_cuda_matrix_flow_goes_on(flow))
    return flow;
  GString *text = g_string_new(NULL);
  gst_cuda_matrix_encoder_append_header(self->encoder, declarations, text);
  GstBuffer *header = wrap_text(text);
  GST_BUFFER_FLAG_SET(header, GST_BUFFER_FLAG_HEADER);
  self->header_due = FALSE;
  push_caps(self, header);
  return gst_pad_push(self->source, header);
}

static GstFlowReturn push_gap(GstMetricsEnc *self, GstBuffer *frame) {
  GstEvent *gap = gst_cuda_matrix_gap_new(frame, &self->segment);
  if (gap)
    gst_cuda_matrix_outbox_send_event(&self->outbox, gap);
  return gst_cuda_matrix_pad_is_flushing(self->source) ? GST_FLOW_FLUSHING : self->outbox.flow;
}

static GstFlowReturn encode(GstMetricsEnc *self, GstBuffer *frame, GError **error) {
  if (!gst_cuda_matrix_projection_check_frame(&self->projection, frame, error))
    return GST_FLOW_ERROR;
  const GValue *declarations = self->header_due ? gst_cuda_matrix_declarations_of(frame) : NULL;
  GstFlowReturn flow = declarations ? push_header(self, declarations) : GST_FLOW_OK;
  if (flow != GST_FLOW_OK)
    return flow;
  g_autoptr(GString) text = g_string_sized_new(self->last_size);
  if (!gst_cuda_matrix_encoder_append_records(self->encoder, frame, text, error))
    return GST_FLOW_ERROR;
  self->last_size = text->len;
  GST_LOG_OBJECT(self, "%" G_GSIZE_FORMAT " bytes for %" GST_PTR_FORMAT, text->len, frame);
  if (text->len == 0)
    return push_gap(self, frame);
  GstBuffer *lines = wrap_text(g_steal_pointer(&text));
  GST_BUFFER_PTS(lines) = GST_BUFFER_PTS(frame);
  GST_BUFFER_DURATION(lines) = GST_BUFFER_DURATION(frame);
  return gst_cuda_matrix_outbox_add(&self->outbox, lines);
}

static GstFlowReturn take(gpointer element, GstBuffer *frame) {
  GstMetricsEnc *self = element;
  GError *error = NULL;
  GstFlowReturn flow = self->failed ? GST_FLOW_ERROR : encode(self, frame, &error);
  gst_buffer_unref(frame);
  if (error) {
    gst_cuda_matrix_outbox_send(&self->outbox);
    gst_cuda_matrix_post_error(self, error);
  }
  return flow;
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *frame) {
  return gst_cuda_matrix_outbox_close(&GST_METRICS_ENC(parent)->outbox, take(parent, frame));
}

static GstFlowReturn chain_list(GstPad *pad, GstObject *parent, GstBufferList *list) {
  return gst_cuda_matrix_outbox_feed(&GST_METRICS_ENC(parent)->outbox, list, take, parent);
}

/* A misspelt field is reported at once, and not only when a gate first opens. */
static void note_gap(GstMetricsEnc *self, GstEvent *gap) {
  const GValue *declarations = gst_cuda_matrix_gap_get_declarations(gap);
  GError *error = NULL;
  if (!declarations || self->failed)
    return;
  self->failed = !gst_cuda_matrix_projection_check(&self->projection, declarations, &error);
  if (self->failed)
    gst_cuda_matrix_post_error(self, error);
  else
    gst_event_replace(&self->last_gap, gap);
}

/* A flush empties filesink's file, but cannot take back what fdsink has written. */
static gboolean stop_flush(GstMetricsEnc *self, GstEvent *event) {
  gboolean pushed = gst_pad_push_event(self->source, event);
  gint64 written = 0;
  if (self->active_format == GST_CUDA_MATRIX_TEXT_CSV &&
      !(gst_pad_peer_query_position(self->source, GST_FORMAT_BYTES, &written) && written > 0))
    self->header_due = TRUE;
  return pushed;
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  GstMetricsEnc *self = GST_METRICS_ENC(parent);
  switch (GST_EVENT_TYPE(event)) {
  case GST_EVENT_CAPS:
    gst_event_unref(event);
    return gst_pad_has_current_caps(self->source) || push_caps(self, NULL);
  case GST_EVENT_SEGMENT:
    gst_event_copy_segment(event, &self->segment);
    break;
  case GST_EVENT_FLUSH_STOP:
    return stop_flush(self, event);
  case GST_EVENT_GAP:
    note_gap(self, event);
    break;
  case GST_EVENT_EOS:
    if (self->header_due && self->last_gap)
      push_header(self, gst_cuda_matrix_gap_get_declarations(self->last_gap));
    break;
  default:
    break;
  }
  return gst_pad_event_default(pad, parent, event);
}

static gboolean sink_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION)
    return gst_pad_query_default(pad, parent, query);
  /* No frame is read here, so upstream need not copy one to pack or crop it. */
  gst_cuda_matrix_allow_layout_metas(query);
  return TRUE;
}

static void answer_caps(GstMetricsEnc *self, GstQuery *query) {
  GST_OBJECT_LOCK(self);
  g_autoptr(GstCaps) caps = caps_of(self->format);
  GST_OBJECT_UNLOCK(self);
  GstCaps *filter;
  gst_query_parse_caps(query, &filter);
  g_autoptr(GstCaps) result = gst_caps_intersect(filter ? filter : caps, caps);
  gst_query_set_caps_result(query, result);
}

static gboolean source_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  GstFormat format = GST_FORMAT_TIME;
  if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS) {
    answer_caps(GST_METRICS_ENC(parent), query);
    return TRUE;
  }
  if (GST_QUERY_TYPE(query) == GST_QUERY_POSITION)
    gst_query_parse_position(query, &format, NULL);
  else if (GST_QUERY_TYPE(query) == GST_QUERY_DURATION)
    gst_query_parse_duration(query, &format, NULL);
  /* Upstream's bytes are not the text's. */
  return format != GST_FORMAT_BYTES && gst_pad_query_default(pad, parent, query);
}

static void start(GstMetricsEnc *self) {
  GST_OBJECT_LOCK(self);
  self->active_format = self->format;
  self->projection = gst_cuda_matrix_projection_new(&self->settings);
  GST_OBJECT_UNLOCK(self);
  self->encoder = gst_cuda_matrix_encoder_new(self->active_format, &self->projection);
  self->header_due = self->active_format == GST_CUDA_MATRIX_TEXT_CSV;
  self->failed = FALSE;
  gst_segment_init(&self->segment, GST_FORMAT_UNDEFINED);
}

static void stop(GstMetricsEnc *self) {
  g_clear_pointer(&self->encoder, gst_cuda_matrix_encoder_free);
  gst_cuda_matrix_projection_clear(&self->projection);
  gst_clear_event(&self->last_gap);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED)
    start(GST_METRICS_ENC(element));
  GstStateChangeReturn result =
      GST_ELEMENT_CLASS(gst_metrics_enc_parent_class)->change_state(element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    stop(GST_METRICS_ENC(element));
  return result;
}

static gpointer member_of(GObject *object, guint id) {
  GstMetricsEnc *self = GST_METRICS_ENC(object);
  return id == PROP_FORMAT ? (gpointer)&self->format
                           : gst_cuda_matrix_projection_member(&self->settings, id);
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_set(object, member_of(object, id), value);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_get(object, member_of(object, id), value);
}

static void finalize(GObject *object) {
  g_free(GST_METRICS_ENC(object)->settings.fields);
  G_OBJECT_CLASS(gst_metrics_enc_parent_class)->finalize(object);
}

static GstStaticPadTemplate sink_template =
    GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);
static GstStaticPadTemplate source_template = GST_STATIC_PAD_TEMPLATE(
    "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS(JSONL_CAPS "; " CSV_CAPS "; " INFLUX_CAPS));

static void gst_metrics_enc_class_init(GstMetricsEncClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;

  const GParamFlags flags = GST_CUDA_MATRIX_PARAM_READY;
  g_object_class_install_property(object_class, PROP_FORMAT,
                                  g_param_spec_enum("format", "Format", "The kind of text to write",
                                                    register_formats(), GST_CUDA_MATRIX_TEXT_JSONL,
                                                    flags));
  gst_cuda_matrix_projection_install(object_class);

  GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
  element_class->change_state = change_state;
  gst_element_class_add_static_pad_template(element_class, &sink_template);
  gst_element_class_add_static_pad_template(element_class, &source_template);
  gst_element_class_set_static_metadata(
      element_class, "Metrics encoder", "Encoder/Metadata",
      "Turns the records on each frame into JSON Lines, CSV or line protocol",
      GST_CUDA_MATRIX_AUTHOR);
}

static void gst_metrics_enc_init(GstMetricsEnc *self) {
  self->sink = gst_pad_new_from_static_template(&sink_template, "sink");
  gst_pad_set_chain_function(self->sink, chain);
  gst_cuda_matrix_pad_take_lists(self->sink, chain_list);
  gst_pad_set_event_function(self->sink, sink_event);
  gst_cuda_matrix_pad_excuse_stopping(self->sink);
  gst_pad_set_query_function(self->sink, sink_query);
  gst_element_add_pad(GST_ELEMENT(self), self->sink);

  self->source = gst_pad_new_from_static_template(&source_template, "src");
  gst_pad_set_query_function(self->source, source_query);
  gst_element_add_pad(GST_ELEMENT(self), self->source);
  self->outbox.source = self->source;
}
