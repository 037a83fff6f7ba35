#include "plugin/files/timeline.h"

#include "plugin/common/error.h"

struct GstCudaMatrixTimeline {
  GstCudaMatrixSourceSettings settings; /* with the rate that holds */
  gint64 limit;
  gboolean has_own_times, is_seekable;

  GMutex lock;
  gint64 length; /* -1 until someone asks */
};

static void take_interval(GstCudaMatrixSourceSettings *settings, gdouble interval) {
  gchar digits[G_ASCII_DTOSTR_BUF_SIZE];
  if (!(interval >= 1e-9 && interval <= G_MAXINT))
    return;
  if ((gfloat)interval == interval) /* 0.01 in single precision is meant as 100 a second */
    interval = g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, "%.7g", interval), NULL);
  gst_util_double_to_fraction(interval, &settings->fps_d, &settings->fps_n);
}

GstCudaMatrixTimeline *gst_cuda_matrix_timeline_new(const GstCudaMatrixSourceSettings *settings,
                                                    GstCudaMatrixReader *reader, gint64 limit) {
  GstCudaMatrixTimeline *self = g_atomic_rc_box_new0(GstCudaMatrixTimeline);
  self->settings = gst_cuda_matrix_source_settings_copy(settings);
  self->limit = limit;
  self->length = -1;
  self->is_seekable = !gst_cuda_matrix_reader_input(reader)->is_pipe && !settings->options.follow;
  g_mutex_init(&self->lock);
  if (!settings->has_framerate) {
    take_interval(&self->settings, gst_cuda_matrix_reader_interval(reader));
    self->has_own_times = GST_CLOCK_TIME_IS_VALID(gst_cuda_matrix_reader_stamp(reader)->time);
  }
  if (self->has_own_times)
    self->settings.fps_n = 0;
  GST_DEBUG("frames come at %d/%d a second%s", self->settings.fps_n, self->settings.fps_d,
            self->has_own_times ? ", each at its stored time" : "");
  return self;
}

GstCudaMatrixTimeline *gst_cuda_matrix_timeline_ref(GstCudaMatrixTimeline *self) {
  return g_atomic_rc_box_acquire(self);
}

static void clear(gpointer data) {
  GstCudaMatrixTimeline *self = data;
  gst_cuda_matrix_source_settings_clear(&self->settings);
  g_mutex_clear(&self->lock);
}

void gst_cuda_matrix_timeline_unref(GstCudaMatrixTimeline *self) {
  g_atomic_rc_box_release_full(self, clear);
}

void gst_cuda_matrix_timeline_rate(const GstCudaMatrixTimeline *self, gint *fps_n, gint *fps_d) {
  *fps_n = self->settings.fps_n;
  *fps_d = self->settings.fps_n ? self->settings.fps_d : 1;
}

gboolean gst_cuda_matrix_timeline_is_seekable(const GstCudaMatrixTimeline *self) {
  return self->is_seekable;
}

/* The streaming thread's reader stays where it is. */
static GstCudaMatrixReader *open_second_reader(const GstCudaMatrixTimeline *self) {
  return gst_cuda_matrix_reader_new(self->settings.location, &self->settings.options, -1, NULL);
}

gint64 gst_cuda_matrix_timeline_length(GstCudaMatrixTimeline *self) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  g_autoptr(GstCudaMatrixReader) reader =
      self->length < 0 && self->is_seekable ? open_second_reader(self) : NULL;
  if (reader) {
    gint64 length = gst_cuda_matrix_reader_count(reader) - self->settings.first_frame;
    self->length = CLAMP(length, 0, self->limit);
  }
  return self->length;
}

static GstClockTime even_time(const GstCudaMatrixSourceSettings *settings, gint64 position) {
  if (settings->fps_n == 0)
    return position == 0 ? 0 : GST_CLOCK_TIME_NONE;
  return gst_util_uint64_scale((guint64)position, (guint64)settings->fps_d * GST_SECOND,
                               (guint64)settings->fps_n);
}

static GstClockTime stored_time(const GstCudaMatrixTimeline *self, GstCudaMatrixReader *reader,
                                gint64 position) {
  GstCudaMatrixShape shape;
  gint64 frame = self->settings.first_frame + position;
  return reader && gst_cuda_matrix_reader_find(reader, frame, &shape, NULL) == GST_FLOW_OK
             ? gst_cuda_matrix_reader_stamp(reader)->time
             : GST_CLOCK_TIME_NONE;
}

/* Stored times end just after the last of them. */
static GstClockTime time_of(GstCudaMatrixTimeline *self, gint64 position) {
  if (!self->has_own_times)
    return even_time(&self->settings, position);
  gint64 length = gst_cuda_matrix_timeline_length(self);
  g_autoptr(GstCudaMatrixReader) reader = length > 0 ? open_second_reader(self) : NULL;
  GstClockTime time = stored_time(self, reader, MIN(position, length - 1));
  return time + (GST_CLOCK_TIME_IS_VALID(time) && position >= length);
}

/* How many frames have a time, rounded down as it is, before `time`. */
static gint64 count_before(GstCudaMatrixTimeline *self, GstClockTime time) {
  const GstCudaMatrixSourceSettings *settings = &self->settings;
  if (!self->has_own_times) {
    guint64 count = gst_util_uint64_scale_ceil(time, (guint64)settings->fps_n,
                                               (guint64)settings->fps_d * GST_SECOND);
    return (gint64)MIN(count, G_MAXINT64 / 4);
  }
  gint64 count = 0, end = time > 0 ? gst_cuda_matrix_timeline_length(self) : 0;
  g_autoptr(GstCudaMatrixReader) reader = end > 0 ? open_second_reader(self) : NULL;
  while (count < end) {
    gint64 middle = count + (end - count) / 2;
    if (stored_time(self, reader, middle) < time)
      count = middle + 1;
    else
      end = middle;
  }
  return count;
}

/* The frame that lasts through `time`. One with a stored time lasts no while, so it is the next. */
static gint64 position_at(GstCudaMatrixTimeline *self, GstClockTime time) {
  gint64 count = count_before(self, time + !self->has_own_times);
  return self->has_own_times ? count : MAX(count - 1, 0);
}

static gboolean is_timed(const GstCudaMatrixTimeline *self) {
  return self->settings.fps_n > 0 || (self->has_own_times && self->is_seekable);
}

gboolean gst_cuda_matrix_timeline_convert(GstCudaMatrixTimeline *self, GstFormat from, gint64 value,
                                          GstFormat to, gint64 *result) {
  if (from == to || value < 0)
    *result = value;
  else if (is_timed(self) && from == GST_FORMAT_DEFAULT && to == GST_FORMAT_TIME)
    *result = (gint64)time_of(self, value);
  else if (is_timed(self) && from == GST_FORMAT_TIME && to == GST_FORMAT_DEFAULT)
    *result = position_at(self, (GstClockTime)value);
  else
    return FALSE;
  return TRUE;
}

gboolean gst_cuda_matrix_timeline_seek(GstCudaMatrixTimeline *self, GstSegment *segment,
                                       gint64 *position) {
  if (!is_timed(self) && (segment->rate < 0 || segment->start > 0))
    return FALSE;
  segment->time = segment->start;
  if (segment->rate > 0) {
    *position = position_at(self, segment->position);
    return TRUE;
  }
  GstClockTime end = time_of(self, gst_cuda_matrix_timeline_length(self));
  segment->position = segment->stop = MAX(segment->start, MIN(segment->stop, end));
  *position = count_before(self, segment->stop) - 1;
  return TRUE;
}

void gst_cuda_matrix_timeline_stamp(const GstCudaMatrixTimeline *self, gint64 position,
                                    const GstCudaMatrixStamp *stored, GstBuffer *buffer) {
  const GstCudaMatrixSourceSettings *settings = &self->settings;
  gint64 number = stored->number >= 0 ? stored->number : settings->first_frame + position;
  GST_BUFFER_OFFSET(buffer) = (guint64)number;
  GST_BUFFER_OFFSET_END(buffer) = (guint64)number + 1;
  GST_BUFFER_PTS(buffer) = self->has_own_times ? stored->time : even_time(settings, position);
  if (settings->fps_n > 0)
    GST_BUFFER_DURATION(buffer) = even_time(settings, position + 1) - GST_BUFFER_PTS(buffer);
}
