/**
 * SECTION:element-matrixfilesink
 *
 * Saves frames as a .npy stack, as NeXus HDF5 or as TIFF, which can be read at every moment.
 *
 *   gst-launch-1.0 videotestsrc num-buffers=10 ! video/x-raw,format=GRAY16_LE ! \
 *     matrixfilesink location=frames.h5 compression=gzip
 */
#include <gst/base/gstbasesink.h>

#include "caps/frame.h"
#include "plugin/common/component.h"
#include "plugin/common/error.h"
#include "plugin/common/property.h"
#include "plugin/elements/elements.h"
#include "plugin/files/writers/sink.h"
#include "plugin/files/writers/writer.h"
#include "plugin/memory/decoder.h"
#include "plugin/results/meta.h"

G_DECLARE_FINAL_TYPE(GstMatrixFileSink, gst_matrix_file_sink, GST, MATRIX_FILE_SINK, GstBaseSink)

struct _GstMatrixFileSink {
  GstBaseSink parent;

  /* Under the object lock. */
  gchar *location;
  gint component;
  GstCudaMatrixCompression compression;
  gboolean file_changed;

  /* The streaming thread's. */
  GstCudaMatrixWriter *writer;
  GstCudaMatrixFormat format;
  gint64 n_frames;
  GstCudaMatrixErrorWatch *errors;
};

enum { PROP_LOCATION = 1, PROP_COMPONENT, PROP_COMPRESSION };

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

static gboolean stop(GstBaseSink *sink) {
  g_clear_pointer(&SELF(sink)->writer, gst_cuda_matrix_writer_free);
  g_clear_pointer(&SELF(sink)->errors, gst_cuda_matrix_error_watch_free);
  return TRUE;
}

/* Not start(), which comes before READY, where the properties may still change. Unless the file's
 * have, a stream that follows another adds to its recording. */
static gboolean open_writer(GstBaseSink *sink) {
  GstMatrixFileSink *self = SELF(sink);
  GError *error = NULL;
  GST_OBJECT_LOCK(self);
  g_autofree gchar *location = g_strdup(self->location);
  GstCudaMatrixCompression compression = self->compression;
  gboolean anew = self->file_changed || self->n_frames == 0 || !self->writer;
  self->file_changed = FALSE;
  GST_OBJECT_UNLOCK(self);
  if (!anew)
    return TRUE;
  stop(sink);
  self->format = (GstCudaMatrixFormat){0};
  self->n_frames = 0;
  self->errors = gst_cuda_matrix_error_watch_new(sink);
  self->writer = gst_cuda_matrix_writer_new(location, compression, &error);
  return succeed_or_post(sink, error);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !open_writer(GST_BASE_SINK(element)))
    return GST_STATE_CHANGE_FAILURE;
  return GST_ELEMENT_CLASS(PARENT)->change_state(element, transition);
}

static gboolean choose_component(GstMatrixFileSink *self, guint *component, GError **error) {
  GST_OBJECT_LOCK(self);
  gint property = self->component;
  GST_OBJECT_UNLOCK(self);
  return gst_cuda_matrix_choose_component(&self->format, property, component, error);
}

static gboolean set_caps(GstBaseSink *sink, GstCaps *caps) {
  GstCudaMatrixFormat *format = &SELF(sink)->format;
  GError *error = NULL;
  guint component;
  if (gst_cuda_matrix_format_from_caps(format, caps, &error) &&
      choose_component(SELF(sink), &component, &error))
    gst_cuda_matrix_writer_expect(
        SELF(sink)->writer, &(GstCudaMatrixShape){format->type, format->width, format->height},
        &error);
  return succeed_or_post(sink, error);
}

static gboolean propose_allocation(GstBaseSink *sink, GstQuery *query) {
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  return TRUE;
}

/* Whether encoded bytes are exactly the frame, as the recording is to have it. */
static gboolean is_frame(const CmCoding *coding, const GstCudaMatrixFormat *format,
                         const GstCudaMatrixFrame *frame, const GstCudaMatrixInvalid *invalid) {
  const CmPlane *plane = &frame->planes[0];
  return !cm_encoding_is_packed(coding->encoding) && gst_cuda_matrix_decoder_suits(format) &&
         format->n_components == 1 && coding->cell_size == cm_type_size(format->type) &&
         plane->width * plane->height == coding->width * coding->height &&
         plane->stride == plane->width * coding->cell_size &&
         (!cm_type_is_float(format->type) || gst_cuda_matrix_invalid_is_empty(invalid));
}

static gboolean append(GstMatrixFileSink *self, GstBuffer *buffer, const GstCudaMatrixFrame *frame,
                       guint component, const GstCudaMatrixStamp *stamp, GError **error) {
  g_autoptr(GstCudaMatrixEncoded) encoded = gst_cuda_matrix_buffer_get_encoded(buffer);
  if (encoded && is_frame(&encoded->job.coding, &self->format, frame, &stamp->invalid)) {
    const CmDecodeJob *job = &encoded->job;
    GstCudaMatrixShape shape = {self->format.type, frame->planes[0].width, frame->planes[0].height};
    GstCudaMatrixCompression compression = job->coding.encoding == CM_ENCODING_LZ4
                                               ? GST_CUDA_MATRIX_COMPRESSION_LZ4
                                               : GST_CUDA_MATRIX_COMPRESSION_BSLZ4;
    if (gst_cuda_matrix_writer_takes(self->writer, compression))
      return gst_cuda_matrix_writer_append_chunk(self->writer, &shape, compression, job->from,
                                                 (gsize)job->size, stamp, error);
  }
  GstCudaMatrixMapping mapping = {0};
  CmView view;
  gboolean saved =
      gst_cuda_matrix_map_component(&self->format, buffer, component, &view, &mapping, error) &&
      gst_cuda_matrix_writer_append(self->writer, &view, stamp, error);
  gst_cuda_matrix_mapping_clear(&mapping);
  return saved;
}

static gboolean save(GstMatrixFileSink *self, GstBuffer *buffer, GError **error) {
  GstCudaMatrixStamp stamp = {.time = GST_BUFFER_PTS(buffer), .invalid = GST_CUDA_MATRIX_ALL_VALID};
  if (!gst_cuda_matrix_meta_get_frame_number(buffer, &stamp.number))
    stamp.number = gst_cuda_matrix_source_number(buffer, self->n_frames);
  GstCudaMatrixFrame frame;
  guint component;
  GST_LOG_OBJECT(self, "Saving frame %" G_GINT64_FORMAT, stamp.number);
  gboolean saved = choose_component(self, &component, error) &&
                   gst_cuda_matrix_frame_locate(&frame, &self->format, buffer, error) &&
                   gst_cuda_matrix_invalid_get(buffer, &frame, component, &stamp.invalid, error) &&
                   append(self, buffer, &frame, component, &stamp, error);
  self->n_frames += saved;
  gst_cuda_matrix_invalid_clear(&stamp.invalid);
  return saved;
}

static GstFlowReturn render(GstBaseSink *sink, GstBuffer *buffer) {
  GstMatrixFileSink *self = SELF(sink);
  GError *error = NULL;
  if (self->format.size == 0) {
    gst_cuda_matrix_fail_without_caps(&error);
    gst_cuda_matrix_post_error(sink, error);
    return GST_FLOW_NOT_NEGOTIATED;
  }
  if (!gst_cuda_matrix_is_placeholder(buffer))
    save(self, buffer, &error);
  return succeed_or_post(sink, error) ? GST_FLOW_OK : GST_FLOW_ERROR;
}

static void finish(GstMatrixFileSink *self) {
  GError *error = NULL;
  if (self->n_frames == 0 && gst_cuda_matrix_error_watch_saw_error(self->errors))
    GST_DEBUG_OBJECT(self, "The run has failed before its first frame, and replaces no file");
  else
    gst_cuda_matrix_writer_finish(self->writer, &error);
  succeed_or_post(GST_BASE_SINK(self), error);
}

static gboolean event(GstBaseSink *sink, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
    finish(SELF(sink));
  return PARENT->event(sink, event);
}

static gpointer member_of(GObject *object, guint id) {
  GstMatrixFileSink *self = SELF(object);
  if (id == PROP_LOCATION)
    return &self->location;
  return id == PROP_COMPONENT ? (gpointer)&self->component : (gpointer)&self->compression;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GST_OBJECT_LOCK(object);
  gst_cuda_matrix_member_store(member_of(object, id), value);
  SELF(object)->file_changed |= id != PROP_COMPONENT;
  GST_OBJECT_UNLOCK(object);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_get(object, member_of(object, id), value);
}

static void finalize(GObject *object) {
  g_free(SELF(object)->location);
  G_OBJECT_CLASS(PARENT)->finalize(object);
}

static void gst_matrix_file_sink_init(GstMatrixFileSink *self) {
  self->component = GST_CUDA_MATRIX_COMPONENT_AUTO;
  self->compression = GST_CUDA_MATRIX_COMPRESSION_AUTO;
  gst_cuda_matrix_sink_init(GST_BASE_SINK(self));
}

static void gst_matrix_file_sink_class_init(GstMatrixFileSinkClass *klass) {
  const GParamFlags flags = GST_CUDA_MATRIX_PARAM_READY;
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
  GstBaseSinkClass *sink_class = GST_BASE_SINK_CLASS(klass);
  g_autoptr(GstCaps) caps = gst_cuda_matrix_caps_all(FALSE);

  element_class->change_state = change_state;
  sink_class->stop = stop;
  sink_class->set_caps = set_caps;
  sink_class->propose_allocation = propose_allocation;
  sink_class->render = render;
  sink_class->event = event;
  gst_cuda_matrix_sink_class_init(sink_class);

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  g_object_class_install_property(
      object_class, PROP_LOCATION,
      g_param_spec_string("location", "Location",
                          "The file to write, in the format of its extension: .npy; .h5, .hdf5 or "
                          ".nxs; .tif or .tiff. An older one stays until the first frame is saved",
                          NULL, flags));
  g_object_class_install_property(
      object_class, PROP_COMPONENT,
      gst_cuda_matrix_component_property(
          "Which component of a colour frame is saved, from 0 (Y, U, V or R, G, B, A); -1 is the "
          "luma of YUV, and refuses RGB",
          flags));
  g_object_class_install_property(
      object_class, PROP_COMPRESSION,
      g_param_spec_enum("compression", "Compression",
                        "How the frames of an HDF5 file are compressed. Those that come so are "
                        "saved as they came",
                        gst_cuda_matrix_compression_get_type(), GST_CUDA_MATRIX_COMPRESSION_AUTO,
                        flags));

  gst_element_class_set_static_metadata(
      element_class, "Matrix file sink", "Sink/File",
      "Saves frames as .npy, HDF5 or TIFF, which stay readable after a kill or on a full disk",
      GST_CUDA_MATRIX_AUTHOR);
  gst_element_class_add_pad_template(
      element_class, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
}
