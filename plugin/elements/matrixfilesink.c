/**
 * SECTION:element-matrixfilesink
 *
 * Writes frames to one .npy stack, which NumPy can read at every moment.
 *
 *   gst-launch-1.0 videotestsrc num-buffers=10 ! matrixfilesink location=frames.npy
 */
#include <gst/base/gstbasesink.h>

#include "caps/frame.h"
#include "plugin/common/error.h"
#include "plugin/common/property.h"
#include "plugin/elements/elements.h"
#include "plugin/files/writers/pipeline.h"
#include "plugin/files/writers/writer.h"

G_DECLARE_FINAL_TYPE(GstMatrixFileSink, gst_matrix_file_sink, GST, MATRIX_FILE_SINK, GstBaseSink)

struct _GstMatrixFileSink {
  GstBaseSink parent;

  /* Under the object lock. */
  gchar *location;
  guint component;

  /* The streaming thread's. */
  GstCudaMatrixWriter *writer;
  GstCudaMatrixFormat format;
};

enum { PROP_LOCATION = 1, PROP_COMPONENT };

G_DEFINE_TYPE(GstMatrixFileSink, gst_matrix_file_sink, GST_TYPE_BASE_SINK)
GST_ELEMENT_REGISTER_DEFINE(matrixfilesink, "matrixfilesink", GST_RANK_NONE,
                            gst_matrix_file_sink_get_type())

#define SELF(object) GST_MATRIX_FILE_SINK(object)
#define PARENT GST_BASE_SINK_CLASS(gst_matrix_file_sink_parent_class)

static gboolean succeed_or_post(GstBaseSink *sink, GError *error) {
  if (error)
    gst_cuda_matrix_post_error(sink, error);
  return error == NULL;
}

static gboolean start(GstBaseSink *sink) {
  GError *error = NULL;
  g_autofree gchar *location = NULL;
  g_object_get(sink, "location", &location, NULL);
  SELF(sink)->format = (GstCudaMatrixFormat){0};
  if (!location)
    g_set_error(&error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND,
                "No file to write: set location");
  else if (gst_cuda_matrix_check_not_read(GST_ELEMENT(sink), location, &error))
    SELF(sink)->writer = gst_cuda_matrix_writer_new(location, &error);
  return succeed_or_post(sink, error);
}

static gboolean stop(GstBaseSink *sink) {
  g_clear_pointer(&SELF(sink)->writer, gst_cuda_matrix_writer_free);
  return TRUE;
}

static gboolean set_caps(GstBaseSink *sink, GstCaps *caps) {
  GstCudaMatrixFormat *format = &SELF(sink)->format;
  GError *error = NULL;
  if (gst_cuda_matrix_format_from_caps(format, caps, &error))
    gst_cuda_matrix_writer_expect(
        SELF(sink)->writer, &(GstCudaMatrixShape){format->type, format->width, format->height},
        &error);
  return succeed_or_post(sink, error);
}

static gboolean propose_allocation(GstBaseSink *sink, GstQuery *query) {
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  return TRUE;
}

static GstFlowReturn render(GstBaseSink *sink, GstBuffer *buffer) {
  GstMatrixFileSink *self = SELF(sink);
  GstCudaMatrixMapping mapping = {0};
  CmView view;
  GError *error = NULL;
  if (self->format.size == 0) {
    gst_cuda_matrix_fail_without_caps(&error);
    gst_cuda_matrix_post_error(sink, error);
    return GST_FLOW_NOT_NEGOTIATED;
  }
  if (gst_cuda_matrix_is_placeholder(buffer))
    return GST_FLOW_OK;
  GST_OBJECT_LOCK(self);
  guint component = self->component;
  GST_OBJECT_UNLOCK(self);
  if (gst_cuda_matrix_map_component(&self->format, buffer, component, &view, &mapping, &error))
    gst_cuda_matrix_writer_append(self->writer, &view, &error);
  gst_cuda_matrix_mapping_clear(&mapping);
  return succeed_or_post(sink, error) ? GST_FLOW_OK : GST_FLOW_ERROR;
}

static gboolean event(GstBaseSink *sink, GstEvent *event) {
  GError *error = NULL;
  if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
    gst_cuda_matrix_writer_check(SELF(sink)->writer, &error);
  succeed_or_post(sink, error);
  return PARENT->event(sink, event);
}

static gboolean post_message(GstElement *sink, GstMessage *message) {
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS &&
      !gst_base_sink_is_async_enabled(GST_BASE_SINK(sink)))
    gst_cuda_matrix_let_pipeline_end(sink);
  return GST_ELEMENT_CLASS(PARENT)->post_message(sink, message);
}

static gpointer member_of(GObject *object, guint id) {
  return id == PROP_LOCATION ? (gpointer)&SELF(object)->location
                             : (gpointer)&SELF(object)->component;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_set(object, member_of(object, id), value);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_get(object, member_of(object, id), value);
}

static void finalize(GObject *object) {
  g_free(SELF(object)->location);
  G_OBJECT_CLASS(PARENT)->finalize(object);
}

static void gst_matrix_file_sink_init(GstMatrixFileSink *self) {
  /* Behind a gate there may never be a first frame to wait for. */
  g_object_set(self, "sync", FALSE, "async", FALSE, "enable-last-sample", FALSE, NULL);
}

static void gst_matrix_file_sink_class_init(GstMatrixFileSinkClass *klass) {
  const GParamFlags flags = GST_CUDA_MATRIX_PARAM_READY;
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
  GstBaseSinkClass *sink_class = GST_BASE_SINK_CLASS(klass);
  g_autoptr(GstCaps) caps = gst_cuda_matrix_caps_all(FALSE);

  sink_class->start = start;
  sink_class->stop = stop;
  sink_class->set_caps = set_caps;
  sink_class->propose_allocation = propose_allocation;
  sink_class->render = render;
  sink_class->event = event;
  element_class->post_message = post_message;

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  g_object_class_install_property(object_class, PROP_LOCATION,
                                  g_param_spec_string("location", "Location",
                                                      "The .npy file to write, or to replace", NULL,
                                                      flags));
  g_object_class_install_property(
      object_class, PROP_COMPONENT,
      g_param_spec_uint("component", "Component",
                        "Which component of a colour frame is saved (Y, U, V or R, G, B, A)", 0,
                        GST_VIDEO_MAX_COMPONENTS - 1, 0, flags));

  gst_element_class_set_static_metadata(
      element_class, "Matrix file sink", "Sink/File",
      "Writes frames to one .npy stack, which stays readable after a kill or on a full disk",
      GST_CUDA_MATRIX_AUTHOR);
  gst_element_class_add_pad_template(
      element_class, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
}
