/**
 * SECTION:element-dectrissrc
 *
 * Receives the frames of a DECTRIS detector over its Stream2 interface. They stay compressed until
 * they are first read, so they cross the link to a GPU as they came. See docs/detectors.md.
 *
 *   gst-launch-1.0 -q dectrissrc uri=tcp://127.0.0.1:31001 ! cudareduce ! metricssink
 */
#include <sys/eventfd.h>
#include <unistd.h>

#include "plugin/common/error.h"
#include "plugin/common/pad.h"
#include "plugin/common/property.h"
#include "plugin/dectris/connection.h"
#include "plugin/dectris/series.h"
#include "plugin/dectris/settings.h"
#include "plugin/elements/elements.h"
#include "plugin/files/buffers.h"
#include "plugin/results/origin.h"

G_DECLARE_FINAL_TYPE(GstDectrisSrc, gst_dectris_src, GST, DECTRIS_SRC, GstBaseSrc)

struct _GstDectrisSrc {
  GstBaseSrc parent;
  gint cancel_fd;

  /* Under the object lock. */
  Stream2Settings properties;
  Stream2Counts counts;
  guint64 bytes_in, disconnections;
  GstCudaMatrixShape shape; /* its width is 0 before the first frame */
  gint fps_n, fps_d;

  /* The streaming thread's. */
  Stream2Settings settings; /* the properties as they were at the start */
  Stream2Connection *connection;
  Stream2Series series;
  GstCudaMatrixFormat format;
  GstCudaMatrixDecoder *decoder;
  gboolean has_skipped;
};

G_DEFINE_TYPE(GstDectrisSrc, gst_dectris_src, GST_TYPE_BASE_SRC)
GST_ELEMENT_REGISTER_DEFINE(dectrissrc, "dectrissrc", GST_RANK_NONE, gst_dectris_src_get_type())

#define SELF(object) GST_DECTRIS_SRC(object)

static gboolean can_stay_encoded(GstCapsFeatures *features, GstStructure *fields, gpointer unused) {
  g_autoptr(GstCaps) caps = gst_caps_new_full(gst_structure_copy(fields), NULL);
  GstCudaMatrixFormat format;
  return gst_cuda_matrix_format_from_caps(&format, caps, NULL) &&
         gst_cuda_matrix_decoder_suits(&format);
}

static GstCaps *get_caps(GstBaseSrc *source, GstCaps *filter) {
  GstDectrisSrc *self = SELF(source);
  GST_OBJECT_LOCK(self);
  const GstCudaMatrixShape *shape = self->shape.width ? &self->shape : NULL;
  g_autoptr(GstCaps) caps = gst_cuda_matrix_source_caps(shape, self->fps_n, self->fps_d);
  GST_OBJECT_UNLOCK(self);
  if (shape)
    gst_caps_filter_and_map_in_place(caps, can_stay_encoded, NULL);
  return filter ? gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST)
                : g_steal_pointer(&caps);
}

/* In our order of preference, not downstream's. Until the first frame there is nothing to say. */
static gboolean negotiate(GstBaseSrc *source) {
  GstDectrisSrc *self = SELF(source);
  GError *error = NULL;
  if (self->shape.width == 0)
    return TRUE;
  g_autoptr(GstCaps) ours = get_caps(source, NULL);
  g_autoptr(GstCaps) theirs = gst_pad_peer_query_caps(source->srcpad, ours);
  g_autoptr(GstCaps) caps = gst_caps_intersect_full(ours, theirs, GST_CAPS_INTERSECT_FIRST);
  if (gst_caps_is_empty(caps)) {
    (void)GST_CUDA_MATRIX_FAIL(&error, CORE, NEGOTIATION,
                               "Downstream does not take the detector's frames, which are %s, "
                               "%dx%d, at %d/%d frames a second; matrixview makes a picture of any",
                               cm_type_name(self->shape.type), (gint)self->shape.width,
                               (gint)self->shape.height, self->fps_n, self->fps_d);
  } else {
    caps = gst_caps_fixate(caps);
    if (gst_cuda_matrix_format_from_caps(&self->format, caps, &error))
      return gst_base_src_set_caps(source, caps);
  }
  gst_cuda_matrix_post_error(self, error);
  return FALSE;
}

static gboolean decide_allocation(GstBaseSrc *source, GstQuery *query) {
  GstDectrisSrc *self = SELF(source);
  g_autoptr(GstAllocator) allocator = NULL;
  GError *error = NULL;
  while (gst_query_get_n_allocation_pools(query) > 0)
    gst_query_remove_nth_allocation_pool(query, 0);
  if (gst_query_get_n_allocation_params(query) > 0)
    gst_query_parse_nth_allocation_param(query, 0, &allocator, NULL);
  g_clear_pointer(&self->decoder, gst_cuda_matrix_decoder_free);
  self->decoder = gst_cuda_matrix_decoder_new(GST_ELEMENT(self), allocator, &error);
  if (!self->decoder)
    gst_cuda_matrix_post_error(self, error);
  return self->decoder != NULL;
}

static gboolean settle_caps(GstDectrisSrc *self, const GstCudaMatrixShape *shape) {
  gint fps_n = 0, fps_d = 1;
  if (self->series.frame_time > 0)
    gst_util_double_to_fraction(1 / self->series.frame_time, &fps_n, &fps_d);
  if (self->decoder && gst_cuda_matrix_shape_equal(shape, &self->shape) && fps_n == self->fps_n &&
      fps_d == self->fps_d)
    return TRUE;
  g_clear_pointer(&self->decoder, gst_cuda_matrix_decoder_free);
  GST_OBJECT_LOCK(self);
  self->shape = *shape;
  self->fps_n = fps_n;
  self->fps_d = fps_d;
  GST_OBJECT_UNLOCK(self);
  return gst_base_src_negotiate(GST_BASE_SRC(self)) && self->decoder;
}

/* NULL between two series, when a detector has nothing to send. */
static gchar *describe_silence(const GstDectrisSrc *self) {
  if (!gst_cuda_matrix_stream2_is_connected(self->connection))
    return g_strdup("no detector answers there; check the address, and that its stream is enabled");
  if (self->series.is_open)
    return g_strdup_printf("series %" G_GINT64_FORMAT " has not ended, and %" G_GINT64_FORMAT
                           " of its images have come",
                           self->series.id, self->series.n_received);
  return NULL;
}

/* A long exposure is no silence. */
static gint64 deadline_after(const GstDectrisSrc *self, gint64 since, gdouble seconds) {
  gdouble exposure = MAX(self->series.frame_time, 0);
  return seconds > 0 ? since + (gint64)((seconds + exposure) * G_USEC_PER_SEC) : G_MAXINT64;
}

static GstFlowReturn receive(GstDectrisSrc *self, GBytes **bytes, GError **error) {
  const Stream2Settings *settings = &self->settings;
  gint64 since = g_get_monotonic_time(), give_up = deadline_after(self, since, settings->timeout);
  gint64 warn = deadline_after(self, since, settings->warn_after);
  for (;;) {
    Stream2Outcome outcome = gst_cuda_matrix_stream2_receive(self->connection, self->cancel_fd,
                                                             MIN(warn, give_up), bytes, error);
    if (outcome == STREAM2_LOST) {
      GST_OBJECT_LOCK(self);
      self->disconnections++;
      GST_OBJECT_UNLOCK(self);
      GST_CUDA_MATRIX_STREAM2_WARN(self, "The connection to %s was lost; connecting again",
                                   settings->uri);
      continue;
    }
    if (outcome != STREAM2_SILENT)
      return outcome == STREAM2_RECEIVED    ? GST_FLOW_OK
             : outcome == STREAM2_CANCELLED ? GST_FLOW_FLUSHING
                                            : GST_FLOW_ERROR;
    g_autofree gchar *state = describe_silence(self);
    g_autofree gchar *text = g_strdup_printf("Nothing has come from %s for %g s: %s", settings->uri,
                                             (gdouble)(MIN(warn, give_up) - since) / G_USEC_PER_SEC,
                                             state ? state : "no series has started");
    if (give_up <= warn) {
      (void)GST_CUDA_MATRIX_FAIL(error, RESOURCE, READ, "%s", text);
      return GST_FLOW_ERROR;
    }
    if (state)
      GST_CUDA_MATRIX_STREAM2_WARN(self, "%s", text);
    warn = G_MAXINT64;
  }
}

static gboolean parse(GstDectrisSrc *self, GBytes *bytes, Stream2Message *message, GError **error) {
  gsize size;
  const guint8 *data = g_bytes_get_data(bytes, &size);
  if (gst_cuda_matrix_stream2_parse(message, data, size, self->settings.channel,
                                    self->series.channel, error))
    return TRUE;
  g_prefix_error(error, "Cannot use a message from %s, after %" G_GUINT64_FORMAT " frames: ",
                 self->settings.uri, self->series.counts.frames);
  return FALSE;
}

/* Gives a frame only where the message is an image. */
static GstFlowReturn take_message(GstDectrisSrc *self, GBytes *bytes, GstBuffer **frame,
                                  GError **error) {
  Stream2Series *series = &self->series;
  g_auto(Stream2Message) message = {0};
  if (!parse(self, bytes, &message, error))
    return GST_FLOW_ERROR;
  if (message.type == STREAM2_OTHER) {
    if (!self->has_skipped)
      GST_CUDA_MATRIX_STREAM2_WARN(self, "Messages that are no start, image or end are skipped");
    self->has_skipped = TRUE;
    return GST_FLOW_OK;
  }
  gst_cuda_matrix_stream2_series_close(series, &message);
  if (self->settings.series > 0 && series->counts.series >= self->settings.series)
    return GST_FLOW_EOS;
  if (message.type != STREAM2_END && !gst_cuda_matrix_stream2_series_open(series, &message, error))
    return GST_FLOW_ERROR;
  if (message.type != STREAM2_IMAGE)
    return GST_FLOW_OK;
  if (!settle_caps(self, &message.array.shape))
    return gst_cuda_matrix_pad_is_flushing(GST_BASE_SRC_PAD(self)) ? GST_FLOW_FLUSHING
                                                                   : GST_FLOW_NOT_NEGOTIATED;
  *frame = gst_cuda_matrix_stream2_series_frame(series, &message, bytes, &self->format,
                                                self->decoder, error);
  if (*frame && self->settings.series != 1)
    gst_cuda_matrix_origin_set_index(*frame, "series", series->id);
  return *frame ? GST_FLOW_OK : GST_FLOW_ERROR;
}

static GstFlowReturn create(GstBaseSrc *source, guint64 offset, guint size, GstBuffer **frame) {
  GstDectrisSrc *self = SELF(source);
  GstFlowReturn flow = self->connection ? GST_FLOW_OK : GST_FLOW_EOS;
  GError *error = NULL;
  for (*frame = NULL; flow == GST_FLOW_OK && !*frame;) {
    g_autoptr(GBytes) bytes = NULL;
    flow = receive(self, &bytes, &error);
    if (flow != GST_FLOW_OK)
      break;
    flow = take_message(self, bytes, frame, &error);
    GST_OBJECT_LOCK(self);
    self->counts = self->series.counts;
    self->bytes_in += g_bytes_get_size(bytes);
    GST_OBJECT_UNLOCK(self);
  }
  if (flow == GST_FLOW_EOS ||
      flow == GST_FLOW_ERROR) /* or the backlog would take the next series */
    g_clear_pointer(&self->connection, gst_cuda_matrix_stream2_disconnect);
  if (error) { /* applications stop at it, so the frames on their way must arrive first */
    g_autoptr(GstQuery) drain = gst_query_new_drain();
    if (gst_pad_has_current_caps(source->srcpad))
      gst_pad_peer_query(source->srcpad, drain);
    gst_cuda_matrix_post_error(self, error);
  }
  return flow;
}

static gboolean unlock(GstBaseSrc *source) {
  eventfd_write(SELF(source)->cancel_fd, 1);
  return TRUE;
}

static gboolean unlock_stop(GstBaseSrc *source) {
  eventfd_t count;
  eventfd_read(SELF(source)->cancel_fd, &count);
  return TRUE;
}

static gboolean connect_to_detector(GstBaseSrc *source) {
  GstDectrisSrc *self = SELF(source);
  Stream2Settings *settings = &self->settings;
  GError *error = NULL;
  g_free(settings->uri);
  GST_OBJECT_LOCK(self);
  *settings = self->properties;
  settings->uri = g_strdup(settings->uri);
  self->counts = (Stream2Counts){0};
  self->bytes_in = self->disconnections = 0;
  GST_OBJECT_UNLOCK(self);
  self->has_skipped = FALSE;
  unlock_stop(source);
  if (settings->uri)
    self->connection =
        gst_cuda_matrix_stream2_connect(settings->uri, (gint)settings->backlog, &error);
  else
    (void)GST_CUDA_MATRIX_FAIL(&error, RESOURCE, NOT_FOUND,
                               "No detector to listen to: set uri to tcp://HOST:31001");
  if (error)
    gst_cuda_matrix_post_error(self, error);
  return self->connection != NULL;
}

static gboolean start(GstBaseSrc *source) {
  return SELF(source)->connection || connect_to_detector(source);
}

static gboolean stop(GstBaseSrc *source) {
  GstDectrisSrc *self = SELF(source);
  g_clear_pointer(&self->connection, gst_cuda_matrix_stream2_disconnect);
  g_clear_pointer(&self->decoder, gst_cuda_matrix_decoder_free);
  gst_cuda_matrix_stream2_series_reset(&self->series);
  GST_OBJECT_LOCK(self);
  self->shape = (GstCudaMatrixShape){0};
  GST_OBJECT_UNLOCK(self);
  return TRUE;
}

/* After a failure in start(), the parent would add that no proper error message was posted. */
static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  gboolean connects = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  if (connects && !start(GST_BASE_SRC(element)))
    return GST_STATE_CHANGE_FAILURE;
  GstStateChangeReturn result =
      GST_ELEMENT_CLASS(gst_dectris_src_parent_class)->change_state(element, transition);
  if (connects && result == GST_STATE_CHANGE_FAILURE)
    stop(GST_BASE_SRC(element));
  return result;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_set(object, gst_cuda_matrix_stream2_setting(&SELF(object)->properties, id),
                             value);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GstDectrisSrc *self = SELF(object);
  if (id != STREAM2_PROP_STATS) {
    gst_cuda_matrix_member_get(
        object, gst_cuda_matrix_stream2_setting(&SELF(object)->properties, id), value);
    return;
  }
  GST_OBJECT_LOCK(self);
  g_value_take_boxed(
      value, gst_structure_new("stats", "frames-out", G_TYPE_UINT64, self->counts.frames, "missing",
                               G_TYPE_UINT64, self->counts.missing, "out-of-order", G_TYPE_UINT64,
                               self->counts.out_of_order, "series", G_TYPE_UINT64,
                               self->counts.series, "bytes-in", G_TYPE_UINT64, self->bytes_in,
                               "disconnections", G_TYPE_UINT64, self->disconnections, NULL));
  GST_OBJECT_UNLOCK(self);
}

static void finalize(GObject *object) {
  GstDectrisSrc *self = SELF(object);
  g_free(self->properties.uri);
  g_free(self->settings.uri);
  close(self->cancel_fd);
  G_OBJECT_CLASS(gst_dectris_src_parent_class)->finalize(object);
}

static void gst_dectris_src_init(GstDectrisSrc *self) {
  self->cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  self->properties = GST_CUDA_MATRIX_STREAM2_DEFAULTS;
  self->series.source = GST_ELEMENT(self);
  gst_base_src_set_format(GST_BASE_SRC(self), GST_FORMAT_TIME);
  gst_base_src_set_live(GST_BASE_SRC(self), TRUE);
}

static void gst_dectris_src_class_init(GstDectrisSrcClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
  GstBaseSrcClass *source_class = GST_BASE_SRC_CLASS(klass);
  g_autoptr(GstCaps) caps = gst_cuda_matrix_source_caps(NULL, 0, 1);

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  gst_cuda_matrix_stream2_settings_install(object_class);

  gst_element_class_set_static_metadata(
      element_class, "DECTRIS detector source", "Source/Network",
      "Receives the frames of a DECTRIS detector over Stream2, and leaves them compressed",
      GST_CUDA_MATRIX_AUTHOR);
  gst_element_class_add_pad_template(
      element_class, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));

  element_class->change_state = change_state;
  source_class->start = start;
  source_class->stop = stop;
  source_class->unlock = unlock;
  source_class->unlock_stop = unlock_stop;
  source_class->get_caps = get_caps;
  source_class->negotiate = negotiate;
  source_class->decide_allocation = decide_allocation;
  source_class->create = create;
}
