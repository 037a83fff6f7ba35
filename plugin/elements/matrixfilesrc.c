/**
 * SECTION:element-matrixfilesrc
 *
 * Reads frames from a file, a pipe, a folder or a glob. The content says what format they have;
 * docs/files.md lists the formats.
 *
 *   gst-launch-1.0 -q matrixfilesrc location=run.h5 ! cudareduce ! metricssink
 *   gst-launch-1.0 -q matrixfilesrc location='run/img_*.tif' follow=true ! cudareduce ! metricssink
 */
#include <sys/eventfd.h>
#include <unistd.h>

#include "plugin/common/error.h"
#include "plugin/common/pad.h"
#include "plugin/elements/elements.h"
#include "plugin/files/ahead.h"

G_DECLARE_FINAL_TYPE(GstMatrixFileSrc, gst_matrix_file_src, GST, MATRIX_FILE_SRC, GstBaseSrc)

/* A position is a count of frames from `first-frame`. */
struct _GstMatrixFileSrc {
  GstBaseSrc parent;
  gint cancel_fd;

  /* Under the object lock. */
  GstCudaMatrixSourceSettings properties;
  GstCudaMatrixShape shape;        /* of the present frame; its width is 0 before the first */
  GstCudaMatrixTimeline *timeline; /* NULL until the first frame is found */

  /* The streaming thread's. */
  GstCudaMatrixSourceSettings settings; /* the properties as they were at the start */
  gint64 limit;                         /* the position at which `num-buffers` ends the stream */
  GstCudaMatrixReader *reader;
  GstCudaMatrixFormat format;
  gint64 position;
  GstCudaMatrixAhead *ahead; /* from `position` on; may be NULL */
  gboolean reverse;
  gint cancelled; /* atomic */
};

G_DEFINE_TYPE(GstMatrixFileSrc, gst_matrix_file_src, GST_TYPE_BASE_SRC)
GST_ELEMENT_REGISTER_DEFINE(matrixfilesrc, "matrixfilesrc", GST_RANK_NONE,
                            gst_matrix_file_src_get_type())

#define SELF(object) GST_MATRIX_FILE_SRC(object)
#define PARENT GST_BASE_SRC_CLASS(gst_matrix_file_src_parent_class)

static void drop_frames(GstMatrixFileSrc *self) {
  g_clear_pointer(&self->ahead, gst_cuda_matrix_ahead_free);
}

static GstCudaMatrixTimeline *ref_timeline(GstBaseSrc *source) {
  GST_OBJECT_LOCK(source);
  GstCudaMatrixTimeline *timeline = SELF(source)->timeline;
  timeline = timeline ? gst_cuda_matrix_timeline_ref(timeline) : NULL;
  GST_OBJECT_UNLOCK(source);
  return timeline;
}

static gboolean query(GstBaseSrc *source, GstQuery *query) {
  if (GST_QUERY_TYPE(query) != GST_QUERY_CONVERT && GST_QUERY_TYPE(query) != GST_QUERY_DURATION)
    return PARENT->query(source, query);
  g_autoptr(GstCudaMatrixTimeline) timeline = ref_timeline(source);
  GstFormat from, to;
  gint64 value, result;
  if (!timeline)
    return FALSE;
  if (GST_QUERY_TYPE(query) == GST_QUERY_CONVERT) {
    gst_query_parse_convert(query, &from, &value, &to, NULL);
    if (!gst_cuda_matrix_timeline_convert(timeline, from, value, to, &result))
      return FALSE;
    gst_query_set_convert(query, from, value, to, result);
    return TRUE;
  }
  gst_query_parse_duration(query, &to, NULL);
  value = gst_cuda_matrix_timeline_length(timeline);
  if (value < 0 ||
      !gst_cuda_matrix_timeline_convert(timeline, GST_FORMAT_DEFAULT, value, to, &result))
    return FALSE;
  gst_query_set_duration(query, to, result);
  return TRUE;
}

static gboolean is_seekable(GstBaseSrc *source) {
  g_autoptr(GstCudaMatrixTimeline) timeline = ref_timeline(source);
  return timeline && gst_cuda_matrix_timeline_is_seekable(timeline);
}

static gboolean do_seek(GstBaseSrc *source, GstSegment *segment) {
  GstMatrixFileSrc *self = SELF(source);
  if (!self->timeline) /* the parent's own seek at the start */
    return segment->rate > 0 && segment->start == 0;
  if (!gst_cuda_matrix_timeline_seek(self->timeline, segment, &self->position))
    return FALSE;
  drop_frames(self);
  self->reverse = segment->rate < 0;
  return TRUE;
}

static GstCaps *get_caps(GstBaseSrc *source, GstCaps *filter) {
  GstMatrixFileSrc *self = SELF(source);
  gint fps_n = 0, fps_d = 1;
  GST_OBJECT_LOCK(self);
  if (self->timeline)
    gst_cuda_matrix_timeline_rate(self->timeline, &fps_n, &fps_d);
  g_autoptr(GstCaps) caps =
      gst_cuda_matrix_source_caps(self->shape.width ? &self->shape : NULL, fps_n, fps_d);
  GST_OBJECT_UNLOCK(self);
  return filter ? gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST)
                : g_steal_pointer(&caps);
}

static void refuse_downstream(const GstMatrixFileSrc *self, GError **error) {
  gint fps_n, fps_d;
  gst_cuda_matrix_timeline_rate(self->timeline, &fps_n, &fps_d);
  g_set_error(error, GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION,
              "Downstream does not take the frames in \"%s\", which are %s, %dx%d, at %d/%d frames "
              "a second. Caps change none of these. For a picture or a film, put matrixview before "
              "the video elements. "
              "For another type, add cudamap type=... (video needs uint8 or uint16). For another "
              "rate, set the property framerate",
              self->settings.location, cm_type_name(self->shape.type), (gint)self->shape.width,
              (gint)self->shape.height, fps_n, fps_d);
}

/* In our order of preference, not downstream's. Until the first frame there is nothing to say. */
static gboolean negotiate(GstBaseSrc *source) {
  GstMatrixFileSrc *self = SELF(source);
  g_autoptr(GError) error = NULL;
  if (self->shape.width == 0)
    return TRUE;
  drop_frames(self);
  g_autoptr(GstCaps) ours = get_caps(source, NULL);
  g_autoptr(GstCaps) theirs = gst_pad_peer_query_caps(GST_BASE_SRC_PAD(source), ours);
  g_autoptr(GstCaps) caps = gst_caps_intersect_full(ours, theirs, GST_CAPS_INTERSECT_FIRST);
  if (gst_caps_is_empty(caps)) {
    refuse_downstream(self, &error);
  } else {
    caps = gst_caps_fixate(caps);
    if (gst_cuda_matrix_format_from_caps(&self->format, caps, &error))
      return gst_base_src_set_caps(source, caps);
  }
  gst_cuda_matrix_post_error(self, g_steal_pointer(&error));
  return FALSE;
}

static gboolean decide_allocation(GstBaseSrc *source, GstQuery *query) {
  gst_cuda_matrix_source_choose_pool(query, &SELF(source)->format);
  return PARENT->decide_allocation(source, query);
}

static void set_shape(GstMatrixFileSrc *self, GstCudaMatrixShape shape) {
  GST_OBJECT_LOCK(self);
  self->shape = shape;
  if (!self->timeline)
    self->timeline = gst_cuda_matrix_timeline_new(&self->settings, self->reader, self->limit);
  GST_OBJECT_UNLOCK(self);
}

/* Finds the frame at the present position, and says whether its shape is a new one. */
static GstFlowReturn find_frame(GstMatrixFileSrc *self, gboolean *changed, GError **error) {
  GstCudaMatrixShape shape;
  gint64 frame = self->settings.first_frame + self->position;
  GstFlowReturn flow = gst_cuda_matrix_reader_find(self->reader, frame, &shape, error);
  if (flow == GST_FLOW_EOS && self->position == 0 && frame > 0) {
    gst_cuda_matrix_input_fail(gst_cuda_matrix_reader_input(self->reader), error,
                               "first-frame %" G_GINT64_FORMAT
                               " is past its last frame. Frames are counted from 0",
                               frame);
    return GST_FLOW_ERROR;
  }
  *changed = flow == GST_FLOW_OK && !gst_cuda_matrix_shape_equal(&shape, &self->shape);
  if (*changed && !gst_cuda_matrix_source_check_memory(self->reader, &shape, error))
    return GST_FLOW_ERROR;
  if (*changed)
    set_shape(self, shape);
  return flow;
}

/* How many frames may be read from the present position on. */
static gint64 count_wanted(const GstMatrixFileSrc *self) {
  return self->reverse ? 1 : self->limit - self->position;
}

static GstFlowReturn begin_reading(GstMatrixFileSrc *self, GError **error) {
  GstBaseSrc *source = GST_BASE_SRC(self);
  gboolean changed;
  GstFlowReturn flow = find_frame(self, &changed, error);
  if (flow != GST_FLOW_OK)
    return flow;
  if (changed && !gst_base_src_negotiate(source))
    return gst_cuda_matrix_pad_is_flushing(source->srcpad) ? GST_FLOW_FLUSHING
                                                           : GST_FLOW_NOT_NEGOTIATED;
  if (!self->ahead)
    self->ahead = gst_cuda_matrix_ahead_new(source, self->reader, &self->format, self->timeline);
  return gst_cuda_matrix_ahead_begin(self->ahead, self->position, count_wanted(self), error);
}

/* Applications stop at an error, so the frames that are still on their way must arrive first. */
static GstFlowReturn fail_after_draining(GstMatrixFileSrc *self, GError *error) {
  GstPad *pad = GST_BASE_SRC_PAD(self);
  if (!g_atomic_int_get(&self->cancelled) && gst_pad_has_current_caps(pad)) {
    g_autoptr(GstQuery) drain = gst_query_new_drain();
    gst_pad_peer_query(pad, drain);
  }
  if (g_atomic_int_get(&self->cancelled)) {
    g_error_free(error);
    return GST_FLOW_FLUSHING;
  }
  gst_cuda_matrix_post_error(self, error);
  return GST_FLOW_ERROR;
}

static GstFlowReturn create(GstBaseSrc *source, guint64 offset, guint size, GstBuffer **result) {
  GstMatrixFileSrc *self = SELF(source);
  GError *error = NULL;
  if (self->position < 0 || self->position >= self->limit)
    return GST_FLOW_EOS;
  gboolean has_begun = self->ahead && !gst_cuda_matrix_ahead_is_empty(self->ahead);
  GstFlowReturn flow = has_begun ? GST_FLOW_OK : begin_reading(self, &error);
  if (flow == GST_FLOW_OK)
    flow = gst_cuda_matrix_ahead_take(self->ahead, self->settings.first_frame + self->position,
                                      self->position, count_wanted(self), result, &error);
  if (flow != GST_FLOW_OK)
    return error ? fail_after_draining(self, error) : flow;
  GST_LOG_OBJECT(self, "read %" GST_PTR_FORMAT, *result);
  self->position += self->reverse ? -1 : 1;
  return GST_FLOW_OK;
}

static gboolean unlock(GstBaseSrc *source) {
  g_atomic_int_set(&SELF(source)->cancelled, TRUE);
  eventfd_write(SELF(source)->cancel_fd, 1);
  return TRUE;
}

static gboolean unlock_stop(GstBaseSrc *source) {
  eventfd_t count;
  eventfd_read(SELF(source)->cancel_fd, &count);
  g_atomic_int_set(&SELF(source)->cancelled, FALSE);
  return TRUE;
}

static gboolean stop(GstBaseSrc *source) {
  GstMatrixFileSrc *self = SELF(source);
  drop_frames(self);
  g_clear_pointer(&self->reader, gst_cuda_matrix_reader_free);
  GST_OBJECT_LOCK(self);
  self->shape = (GstCudaMatrixShape){0};
  g_clear_pointer(&self->timeline, gst_cuda_matrix_timeline_unref);
  GST_OBJECT_UNLOCK(self);
  return TRUE;
}

/* A bad file fails the change of state. A pipe or a followed run may be silent, so it is left to
 * the task. */
static gboolean open_reader(GstMatrixFileSrc *self, GError **error) {
  const GstCudaMatrixSourceSettings *settings = &self->settings;
  gboolean changed;
  if (!settings->location)
    return GST_CUDA_MATRIX_FAIL(error, RESOURCE, NOT_FOUND, "No file to read: set location");
  self->reader =
      gst_cuda_matrix_reader_new(settings->location, &settings->options, self->cancel_fd, error);
  return self->reader &&
         (gst_cuda_matrix_reader_input(self->reader)->is_pipe || settings->options.follow ||
          find_frame(self, &changed, error) != GST_FLOW_ERROR);
}

static gboolean open_run(GstBaseSrc *source) {
  GstMatrixFileSrc *self = SELF(source);
  GError *error = NULL;
  GST_OBJECT_LOCK(self);
  gst_cuda_matrix_source_settings_clear(&self->settings);
  self->settings = gst_cuda_matrix_source_settings_copy(&self->properties);
  self->limit = source->num_buffers < 0 ? G_MAXINT64 : source->num_buffers;
  GST_OBJECT_UNLOCK(self);
  self->format = (GstCudaMatrixFormat){0};
  self->position = 0;
  self->reverse = FALSE;
  unlock_stop(source);
  if (!open_reader(self, &error)) {
    stop(source);
    gst_cuda_matrix_post_error(self, error);
    return FALSE;
  }
  return TRUE;
}

static gboolean start(GstBaseSrc *source) {
  /* The parent would count the frames that a seek flushes too, and end after a varying number. */
  source->num_buffers_left = -1;
  return SELF(source)->reader || open_run(source);
}

/* After a failure in start(), the parent would add that no proper error message was posted. */
static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  gboolean opens = transition == GST_STATE_CHANGE_READY_TO_PAUSED && !SELF(element)->reader;
  if (opens && !open_run(GST_BASE_SRC(element)))
    return GST_STATE_CHANGE_FAILURE;
  GstStateChangeReturn result = GST_ELEMENT_CLASS(PARENT)->change_state(element, transition);
  if (opens && result == GST_STATE_CHANGE_FAILURE)
    stop(GST_BASE_SRC(element));
  return result;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GST_OBJECT_LOCK(object);
  gst_cuda_matrix_source_settings_set(&SELF(object)->properties, id, value);
  GST_OBJECT_UNLOCK(object);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GST_OBJECT_LOCK(object);
  gst_cuda_matrix_source_settings_get(&SELF(object)->properties, id, value);
  GST_OBJECT_UNLOCK(object);
}

static void finalize(GObject *object) {
  GstMatrixFileSrc *self = SELF(object);
  gst_cuda_matrix_source_settings_clear(&self->properties);
  gst_cuda_matrix_source_settings_clear(&self->settings);
  close(self->cancel_fd);
  G_OBJECT_CLASS(PARENT)->finalize(object);
}

static void gst_matrix_file_src_init(GstMatrixFileSrc *self) {
  self->cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  self->properties.fps_n = GST_CUDA_MATRIX_DEFAULT_FRAMERATE;
  self->properties.fps_d = 1;
  gst_base_src_set_format(GST_BASE_SRC(self), GST_FORMAT_TIME);
}

static void gst_matrix_file_src_class_init(GstMatrixFileSrcClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
  GstBaseSrcClass *source_class = GST_BASE_SRC_CLASS(klass);
  g_autoptr(GstCaps) caps = gst_cuda_matrix_source_caps(NULL, 0, 1);

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  gst_cuda_matrix_source_settings_install(object_class);

  gst_element_class_set_static_metadata(element_class, "Matrix file source", "Source/File",
                                        "Reads frames from a file or a run of files: .npy, TIFF, "
                                        "HDF5, FITS, pictures, tables and more",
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
  source_class->is_seekable = is_seekable;
  source_class->do_seek = do_seek;
  source_class->query = query;
  source_class->create = create;
}
