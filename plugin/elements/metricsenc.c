/**
 * SECTION:element-metricsenc
 *
 * Writes the records on each frame as text, in one buffer that leaves at once with the frame's
 * times. A frame without records becomes a gap. The frames themselves are never read, so they may
 * have any format and lie anywhere.
 *
 * `format=jsonl` writes an object a line, with every field that its element declares, and `null`
 * for an absent value. `format=csv` writes a header with the fields of all elements, then a row a
 * record; an array is one cell, separated by spaces. `fields` chooses and orders the fields.
 *
 * Each number reads back exactly, whatever the locale. In CSV, text that a spreadsheet would run as
 * a formula gets an apostrophe in front.
 *
 *   gst-launch-1.0 -q matrixfilesrc location=scan.npy ! cudareduce ! metricsenc ! fdsink
 *   gst-launch-1.0 matrixfilesrc location=scan.npy ! cudareduce ! \
 *     metricsenc format=csv fields=frame,mean,max ! filesink location=scan.csv
 */

#include "caps/frame.h"
#include "plugin/common/error.h"
#include "plugin/common/pad.h"
#include "plugin/common/property.h"
#include "plugin/elements/elements.h"
#include "plugin/results/gap.h"
#include "plugin/results/reading.h"
#include "plugin/results/text/encoder.h"

#define JSONL_CAPS "application/x-ndjson"
#define CSV_CAPS "text/csv"

G_DECLARE_FINAL_TYPE(GstMetricsEnc, gst_metrics_enc, GST, METRICS_ENC, GstElement)

struct _GstMetricsEnc {
  GstElement parent;
  GstPad *sink, *source;

  /* Properties, guarded by the object lock. */
  GstCudaMatrixTextFormat format;
  gchar *fields;

  /* The streaming thread's, from the start on. */
  GstCudaMatrixTextFormat active_format;
  GstCudaMatrixEncoder *encoder;
  GstSegment segment;
  GstEvent *last_gap; /* its declarations give a table without rows its header */
  gboolean seen_meta, header_due;
  gsize last_size; /* of a frame's text */
};

G_DEFINE_TYPE(GstMetricsEnc, gst_metrics_enc, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE(metricsenc, "metricsenc", GST_RANK_NONE, gst_metrics_enc_get_type())

enum { PROP_FORMAT = 1, PROP_FIELDS };

static GType register_formats(void) {
  static const GEnumValue values[] = {
      {GST_CUDA_MATRIX_TEXT_JSONL, "JSON Lines: an object for each record", "jsonl"},
      {GST_CUDA_MATRIX_TEXT_CSV, "CSV: a header, then a row for each record", "csv"},
      {0, NULL, NULL}};
  return g_enum_register_static("GstCudaMatrixTextFormat", values);
}

static GstCaps *caps_of(GstCudaMatrixTextFormat format) {
  return gst_caps_new_empty_simple(format == GST_CUDA_MATRIX_TEXT_CSV ? CSV_CAPS : JSONL_CAPS);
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

static GstFlowReturn push_header(GstMetricsEnc *self, const GValue *declarations,
                                 const GValue *records) {
  GString *text = g_string_new(NULL);
  gst_cuda_matrix_encoder_append_header(self->encoder, declarations, records, text);
  GstBuffer *header = wrap_text(text);
  GST_BUFFER_FLAG_SET(header, GST_BUFFER_FLAG_HEADER);
  self->header_due = FALSE;
  push_caps(self, header);
  return gst_pad_push(self->source, header);
}

static GstFlowReturn push_gap(GstMetricsEnc *self, GstBuffer *frame) {
  GstEvent *gap = gst_cuda_matrix_gap_new(frame, &self->segment);
  if (gap)
    gst_pad_push_event(self->source, gap);
  return gst_cuda_matrix_pad_is_flushing(self->source) ? GST_FLOW_FLUSHING : GST_FLOW_OK;
}

static GstFlowReturn push_records(GstMetricsEnc *self, GstBuffer *frame, GError **error) {
  const GValue *declarations = gst_cuda_matrix_meta_get_declarations(frame);
  const GValue *records = gst_cuda_matrix_meta_get_records(frame);
  GstFlowReturn flow = self->header_due ? push_header(self, declarations, records) : GST_FLOW_OK;
  if (flow != GST_FLOW_OK)
    return flow;
  if (gst_cuda_matrix_array_size(records) == 0)
    return push_gap(self, frame);

  g_autoptr(GString) text = g_string_sized_new(self->last_size);
  if (!gst_cuda_matrix_encoder_append_records(self->encoder, declarations, records, text, error))
    return GST_FLOW_ERROR;
  self->last_size = text->len;
  GstBuffer *lines = wrap_text(g_steal_pointer(&text));
  GST_BUFFER_PTS(lines) = GST_BUFFER_PTS(frame);
  GST_BUFFER_DURATION(lines) = GST_BUFFER_DURATION(frame);
  return gst_pad_push(self->source, lines);
}

/* A misspelt name in `fields` gives an empty column. It is no error: the field may come later. */
static void warn_of_unknown_fields(GstMetricsEnc *self, GstBuffer *frame) {
  GST_OBJECT_LOCK(self);
  g_auto(GStrv) names = g_strsplit(self->fields ? self->fields : "", ",", -1);
  GST_OBJECT_UNLOCK(self);
  for (gchar **name = names; *name; name++) {
    g_autoptr(GError) error = NULL;
    if (!gst_cuda_matrix_require_field(gst_cuda_matrix_meta_get_declarations(frame), NULL,
                                       g_strstrip(*name), &error))
      GST_ELEMENT_WARNING(self, RESOURCE, SETTINGS, ("%s", error->message), (NULL));
  }
}

static GstFlowReturn encode(GstMetricsEnc *self, GstBuffer *frame, GError **error) {
  /* An encoder upstream makes header buffers of its own, and a source may mark a buffer empty. */
  gboolean may_be_bare =
      self->seen_meta || GST_BUFFER_FLAGS(frame) & (GST_BUFFER_FLAG_HEADER | GST_BUFFER_FLAG_GAP);
  if (!gst_cuda_matrix_require_meta(frame, may_be_bare ? NULL : error))
    return may_be_bare ? push_gap(self, frame) : GST_FLOW_ERROR;
  if (!self->seen_meta)
    warn_of_unknown_fields(self, frame);
  self->seen_meta = TRUE;
  return push_records(self, frame, error);
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *frame) {
  GError *error = NULL;
  GstFlowReturn flow = encode(GST_METRICS_ENC(parent), frame, &error);
  gst_buffer_unref(frame);
  if (error)
    gst_cuda_matrix_post_error(parent, error);
  return flow;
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
    if (gst_cuda_matrix_gap_get_declarations(event))
      gst_event_replace(&self->last_gap, event);
    break;
  case GST_EVENT_EOS:
    if (self->header_due && self->last_gap)
      push_header(self, gst_cuda_matrix_gap_get_declarations(self->last_gap), NULL);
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
  self->encoder = gst_cuda_matrix_encoder_new(self->format, self->fields);
  GST_OBJECT_UNLOCK(self);
  self->header_due = self->active_format == GST_CUDA_MATRIX_TEXT_CSV;
  self->seen_meta = FALSE;
  gst_segment_init(&self->segment, GST_FORMAT_UNDEFINED);
}

static void stop(GstMetricsEnc *self) {
  g_clear_pointer(&self->encoder, gst_cuda_matrix_encoder_free);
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
  return id == PROP_FORMAT ? (gpointer)&self->format : (gpointer)&self->fields;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_set(object, member_of(object, id), value);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_get(object, member_of(object, id), value);
}

static void finalize(GObject *object) {
  g_free(GST_METRICS_ENC(object)->fields);
  G_OBJECT_CLASS(gst_metrics_enc_parent_class)->finalize(object);
}

static GstStaticPadTemplate sink_template =
    GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);
static GstStaticPadTemplate source_template = GST_STATIC_PAD_TEMPLATE(
    "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS(JSONL_CAPS "; " CSV_CAPS));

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
  g_object_class_install_property(
      object_class, PROP_FIELDS,
      g_param_spec_string("fields", "Fields",
                          "The only fields to write, in order, as in frame,region,mean; unset "
                          "writes all that the elements upstream declare",
                          NULL, flags));

  GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
  element_class->change_state = change_state;
  gst_element_class_add_static_pad_template(element_class, &sink_template);
  gst_element_class_add_static_pad_template(element_class, &source_template);
  gst_element_class_set_static_metadata(element_class, "Metrics encoder", "Encoder/Metadata",
                                        "Writes the records on each frame as JSON Lines or CSV",
                                        GST_CUDA_MATRIX_AUTHOR);
}

static void gst_metrics_enc_init(GstMetricsEnc *self) {
  self->sink = gst_pad_new_from_static_template(&sink_template, "sink");
  gst_pad_set_chain_function(self->sink, chain);
  gst_pad_set_event_function(self->sink, sink_event);
  gst_cuda_matrix_pad_excuse_stopping(self->sink);
  gst_pad_set_query_function(self->sink, sink_query);
  gst_element_add_pad(GST_ELEMENT(self), self->sink);

  self->source = gst_pad_new_from_static_template(&source_template, "src");
  gst_pad_set_query_function(self->source, source_query);
  gst_element_add_pad(GST_ELEMENT(self), self->source);
}
