/**
 * SECTION:element-metricssink
 *
 * Writes the records on each frame to a file, a pipe or the standard output, as JSON Lines, CSV,
 * InfluxDB's line protocol, aligned text or HDF5. Each frame's rows are written at once, so a kill
 * loses at most the frame, or the list of frames, being written. An existing file stays whole until
 * there are rows to replace it with. The frames themselves are never read.
 *
 *   gst-launch-1.0 -q matrixfilesrc location=scan.npy ! cudareduce ! metricssink
 *   gst-launch-1.0 matrixfilesrc location=scan.npy ! cudareduce ! \
 *     metricssink location=scan.csv fields=frame,mean,max append=true
 */
#include "caps/frame.h"
#include "plugin/common/error.h"
#include "plugin/common/lists.h"
#include "plugin/common/property.h"
#include "plugin/elements/elements.h"
#include "plugin/files/writers/records.h"
#include "plugin/files/writers/sink.h"
#include "plugin/results/declarations.h"
#include "plugin/results/gap.h"

G_DECLARE_FINAL_TYPE(GstMetricsSink, gst_metrics_sink, GST, METRICS_SINK, GstBaseSink)

struct _GstMetricsSink {
  GstBaseSink parent;

  /* Guarded by the object lock. */
  GstCudaMatrixRecordSettings settings;
  gboolean changed;

  /* The streaming thread's. */
  GstCudaMatrixRecordWriter *writer;
  GstCudaMatrixErrorWatch *errors;
  gboolean failed;
  gboolean collects;  /* the rows of a list, for one write */
  gboolean cut_short; /* a pipe's reader has not had all the rows */
};

G_DEFINE_TYPE(GstMetricsSink, gst_metrics_sink, GST_TYPE_BASE_SINK)
GST_ELEMENT_REGISTER_DEFINE(metricssink, "metricssink", GST_RANK_NONE, gst_metrics_sink_get_type())

#define PARENT GST_BASE_SINK_CLASS(gst_metrics_sink_parent_class)

enum { PROP_LOCATION = GST_CUDA_MATRIX_PROJECTION_PROPERTIES + 1, PROP_FORMAT, PROP_APPEND };

static GstCudaMatrixDestination *destination_of(GstMetricsSink *self) {
  return gst_cuda_matrix_record_writer_destination(self->writer);
}

static GstFlowReturn fail(GstMetricsSink *self, GError *error) {
  self->failed = TRUE;
  gst_cuda_matrix_post_error(self, error);
  return GST_FLOW_ERROR;
}

/* A pause interrupts the wait for a pipe's reader, and playing takes it up again. */
static GstFlowReturn deliver(GstMetricsSink *self,
                             gboolean (*step)(GstCudaMatrixRecordWriter *, GError **)) {
  GstFlowReturn flow = GST_FLOW_OK;
  GError *error = NULL;
  while (flow == GST_FLOW_OK && !step(self->writer, &error)) {
    if (!g_error_matches(error, GST_CUDA_MATRIX_DESTINATION_INTERRUPTED))
      return fail(self, error);
    g_clear_error(&error);
    flow = gst_base_sink_wait_preroll(GST_BASE_SINK(self));
  }
  self->cut_short = flow != GST_FLOW_OK;
  return flow;
}

static GstFlowReturn render(GstBaseSink *sink, GstBuffer *frame) {
  GstMetricsSink *self = GST_METRICS_SINK(sink);
  GError *error = NULL;
  if (self->failed)
    return GST_FLOW_ERROR;
  GST_LOG_OBJECT(self, "Writing the records of %" GST_PTR_FORMAT, frame);
  if (!gst_cuda_matrix_record_writer_add(self->writer, frame, &error))
    return fail(self, error);
  return self->collects ? GST_FLOW_OK : deliver(self, gst_cuda_matrix_record_writer_send);
}

/* New columns may be refused, and must not take the rows before them along. */
static gboolean has_one_declaration(GstBufferList *list) {
  const GValue *first = NULL;
  for (guint i = 0; i < gst_buffer_list_length(list); i++) {
    const GValue *declarations = gst_cuda_matrix_declarations_of(gst_buffer_list_get(list, i));
    if (!declarations || (first && gst_value_compare(first, declarations) != GST_VALUE_EQUAL))
      return FALSE;
    first = declarations;
  }
  return first != NULL;
}

static GstFlowReturn take(gpointer sink, GstBuffer *frame) {
  GstPad *pad = GST_BASE_SINK_PAD(sink);
  return GST_PAD_CHAINFUNC(pad)(pad, sink, frame);
}

/* Once a flush or a stop has begun, nothing would interrupt a wait for a pipe's reader. */
static GstFlowReturn deliver_list(GstMetricsSink *self) {
  GstBaseSink *sink = &self->parent;
  if (!sink->flushing)
    return deliver(self, gst_cuda_matrix_record_writer_send);
  GST_BASE_SINK_GET_CLASS(sink)->unlock(sink);
  self->cut_short = !gst_cuda_matrix_record_writer_send(self->writer, NULL);
  GST_BASE_SINK_GET_CLASS(sink)->unlock_stop(sink);
  return GST_FLOW_FLUSHING;
}

/* With `render_list`, the base class would clip and time a whole list by its first frame. */
static GstFlowReturn chain_list(GstPad *pad, GstObject *parent, GstBufferList *list) {
  GstMetricsSink *self = GST_METRICS_SINK(parent);
  self->collects = !gst_base_sink_get_sync(&self->parent) && has_one_declaration(list);
  GstFlowReturn flow = gst_cuda_matrix_list_feed(list, take, self);
  GST_BASE_SINK_PREROLL_LOCK(self);
  if (self->collects && !self->failed)
    flow = gst_cuda_matrix_flow_after(flow, deliver_list(self));
  GST_BASE_SINK_PREROLL_UNLOCK(self);
  self->collects = FALSE;
  return flow;
}

/* A source also ends its stream after an error, which is no reason to replace a file. */
static void finish(GstMetricsSink *self) {
  if (!gst_cuda_matrix_error_watch_saw_error(self->errors) ||
      !gst_cuda_matrix_destination_replaces(destination_of(self)))
    deliver(self, gst_cuda_matrix_record_writer_finish);
}

static gboolean take_event(GstBaseSink *sink, GstEvent *event) {
  GstMetricsSink *self = GST_METRICS_SINK(sink);
  GError *error = NULL;
  if (GST_EVENT_TYPE(event) == GST_EVENT_EOS && !self->failed)
    finish(self);
  if (GST_EVENT_TYPE(event) == GST_EVENT_GAP && !self->failed &&
      !gst_cuda_matrix_record_writer_declare(self->writer,
                                             gst_cuda_matrix_gap_get_declarations(event), &error))
    fail(self, error);
  return PARENT->event(sink, event);
}

/* No frame is read here, so upstream need not copy one to pack or crop it. */
static gboolean propose_allocation(GstBaseSink *sink, GstQuery *query) {
  gst_cuda_matrix_allow_layout_metas(query);
  return TRUE;
}

static gboolean interrupt(GstBaseSink *sink, gboolean interrupted) {
  GstMetricsSink *self = GST_METRICS_SINK(sink);
  if (self->writer)
    gst_cuda_matrix_destination_interrupt(destination_of(self), interrupted);
  return TRUE;
}

static gboolean unlock(GstBaseSink *sink) {
  return interrupt(sink, TRUE);
}

static gboolean unlock_stop(GstBaseSink *sink) {
  return interrupt(sink, FALSE);
}

static gboolean start(GstBaseSink *sink) {
  GST_METRICS_SINK(sink)->errors = gst_cuda_matrix_error_watch_new(sink);
  return TRUE;
}

static gboolean stop(GstBaseSink *sink) {
  g_clear_pointer(&GST_METRICS_SINK(sink)->errors, gst_cuda_matrix_error_watch_free);
  g_clear_pointer(&GST_METRICS_SINK(sink)->writer, gst_cuda_matrix_record_writer_free);
  return TRUE;
}

/* Not start(), which comes before READY, where the properties may still change. Unless one has, a
 * stream that follows another adds to its rows. */
static gboolean open_writer(GstMetricsSink *self) {
  GError *error = NULL;
  GST_OBJECT_LOCK(self);
  GstCudaMatrixRecordSettings settings = self->settings;
  g_autofree gchar *location = settings.location = g_strdup(settings.location);
  g_autofree gchar *fields = settings.projection.fields = g_strdup(settings.projection.fields);
  gboolean anew = self->changed || self->failed || !self->writer;
  self->changed = self->failed = FALSE;
  GST_OBJECT_UNLOCK(self);
  if (anew) {
    g_clear_pointer(&self->writer, gst_cuda_matrix_record_writer_free);
    GST_DEBUG_OBJECT(self, "Opening \"%s\" for the fields: %s", GST_STR_NULL(location),
                     fields ? fields : "all");
    self->writer = gst_cuda_matrix_record_writer_new(&settings, &error);
  }
  if (error)
    fail(self, error);
  return !self->failed;
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  GstMetricsSink *self = GST_METRICS_SINK(element);
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !open_writer(self))
    return GST_STATE_CHANGE_FAILURE;
  GstStateChangeReturn result = GST_ELEMENT_CLASS(PARENT)->change_state(element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY && self->cut_short) {
    self->cut_short = FALSE;
    GST_ELEMENT_WARNING(self, RESOURCE, WRITE,
                        ("Stopped before the reader of \"%s\" had taken the last frame's rows",
                         gst_cuda_matrix_destination_path(destination_of(self))),
                        (NULL));
  }
  return result;
}

static gpointer member_of(GObject *object, guint id) {
  GstCudaMatrixRecordSettings *settings = &GST_METRICS_SINK(object)->settings;
  gpointer members[] = {
      [PROP_LOCATION] = &settings->location,
      [PROP_FORMAT] = &settings->format,
      [PROP_APPEND] = &settings->append,
  };
  return id < PROP_LOCATION ? gst_cuda_matrix_projection_member(&settings->projection, id)
                            : members[id];
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GST_OBJECT_LOCK(object);
  gst_cuda_matrix_member_store(member_of(object, id), value);
  GST_METRICS_SINK(object)->changed = TRUE;
  GST_OBJECT_UNLOCK(object);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_get(object, member_of(object, id), value);
}

static void finalize(GObject *object) {
  g_free(GST_METRICS_SINK(object)->settings.location);
  g_free(GST_METRICS_SINK(object)->settings.projection.fields);
  G_OBJECT_CLASS(PARENT)->finalize(object);
}

static void install_properties(GObjectClass *klass) {
  static const GEnumValue formats[] = {
      {GST_CUDA_MATRIX_RECORDS_AUTO,
       "By the extension; without one, text at a terminal and else jsonl", "auto"},
      GST_CUDA_MATRIX_TEXT_FORMAT_VALUES,
      {GST_CUDA_MATRIX_RECORDS_HDF5, "HDF5: a group for each element, a dataset for each field",
       "hdf5"},
      {GST_CUDA_MATRIX_TEXT_ALIGNED, "Aligned and rounded, for reading", "text"},
      {0, NULL, NULL}};
  const GParamFlags flags = GST_CUDA_MATRIX_PARAM_READY | G_PARAM_CONSTRUCT;
  g_object_class_install_property(
      klass, PROP_LOCATION,
      g_param_spec_string("location", "Location",
                          "The file or pipe to write; - is the standard output", "-", flags));
  g_object_class_install_property(
      klass, PROP_FORMAT,
      g_param_spec_enum("format", "Format", "What to write",
                        g_enum_register_static("GstCudaMatrixRecordFormat", formats),
                        GST_CUDA_MATRIX_RECORDS_AUTO, flags));
  g_object_class_install_property(
      klass, PROP_APPEND,
      g_param_spec_boolean(
          "append", "Append",
          "Add to the file; a CSV file keeps its one header, and other columns are an error", FALSE,
          flags));
  gst_cuda_matrix_projection_install(klass);
}

static void gst_metrics_sink_class_init(GstMetricsSinkClass *klass) {
  static GstStaticPadTemplate sink_template =
      GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  install_properties(object_class);

  GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
  element_class->change_state = change_state;
  gst_element_class_add_static_pad_template(element_class, &sink_template);
  gst_element_class_set_static_metadata(
      element_class, "Metrics sink", "Sink/File/Metadata",
      "Writes the records on each frame to a file or the standard output, and loses none in a kill",
      GST_CUDA_MATRIX_AUTHOR);

  GstBaseSinkClass *sink_class = GST_BASE_SINK_CLASS(klass);
  gst_cuda_matrix_sink_class_init(sink_class);
  sink_class->start = start;
  sink_class->stop = stop;
  sink_class->propose_allocation = propose_allocation;
  sink_class->render = render;
  sink_class->event = take_event;
  sink_class->unlock = unlock;
  sink_class->unlock_stop = unlock_stop;
}

static void gst_metrics_sink_init(GstMetricsSink *self) {
  gst_cuda_matrix_sink_init(GST_BASE_SINK(self));
  gst_cuda_matrix_pad_take_lists(GST_BASE_SINK_PAD(self), chain_list);
}
