#include "plugin/binding/session.h"

#include "plugin/binding/description.h"
#include "plugin/binding/entry.h"
#include "plugin/binding/foreign.h"
#include "plugin/binding/setting.h"
#include "plugin/binding/tasks.h"
#include "plugin/common/error.h"

/* Of a stream that warns on every frame, and that nobody reads. */
enum { MOST_WARNINGS = 1000 };

struct GstCudaMatrixSession {
  GstBin *pipeline;
  GstCudaMatrixEntry *entry;
  GstCudaMatrixCollector *collector;
  GstCudaMatrixFeed feed; /* its pad is NULL where there is a source */

  GMutex lock; /* over the rest */
  GQueue messages;
  gchar *missing; /* what a decoder could not find */
  gboolean has_failed, is_ending;
  GThread *ender;
};

typedef GstCudaMatrixSession Session;

gint gst_cuda_matrix_session_prepare(void) {
  static gsize once;
  if (g_once_init_enter(&once)) {
    gst_cuda_matrix_tasks_prepare();
    gst_element_register(NULL, GST_CUDA_MATRIX_ENTRY_NAME, GST_RANK_NONE,
                         gst_cuda_matrix_entry_get_type());
    gst_element_register(NULL, GST_CUDA_MATRIX_COLLECTOR_NAME, GST_RANK_NONE,
                         gst_cuda_matrix_collector_get_type());
    g_once_init_leave(&once, TRUE);
  }
  return GST_CUDA_MATRIX_BINDING_VERSION;
}

/* The first error is the cause of any others. */
static void note(Session *self, gboolean is_error, const gchar *element, const gchar *text,
                 const gchar *debug) {
  const gchar *reason = debug ? strstr(debug, "streaming stopped, reason") : NULL;
  g_mutex_lock(&self->lock);
  if (!self->has_failed && (is_error || self->messages.length < MOST_WARNINGS)) {
    GString *message = g_string_new(NULL);
    g_string_printf(message, "%c%s\n%s", is_error ? 'E' : 'W', element, text);
    if (reason)
      g_string_append_printf(message, " (%s)", reason);
    if (is_error && self->missing)
      g_string_append_printf(message, " Missing element: %s", self->missing);
    g_queue_push_tail(&self->messages, g_string_free(message, FALSE));
  }
  self->has_failed |= is_error;
  g_mutex_unlock(&self->lock);
  if (is_error)
    gst_cuda_matrix_collector_set_ended(self->collector, TRUE);
}

static void note_message(Session *self, GstMessage *message) {
  gboolean is_error = GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR;
  g_autoptr(GError) error = NULL;
  g_autofree gchar *debug = NULL;
  (is_error ? gst_message_parse_error : gst_message_parse_warning)(message, &error, &debug);
  note(self, is_error, GST_MESSAGE_SRC_NAME(message), error->message, debug);
}

static void note_missing(Session *self, GstMessage *message) {
  g_mutex_lock(&self->lock);
  g_free(self->missing);
  self->missing = g_strdup(gst_structure_get_string(gst_message_get_structure(message), "name"));
  g_mutex_unlock(&self->lock);
}

static GstBusSyncReply handle_message(GstBus *bus, GstMessage *message, gpointer data) {
  Session *self = data;
  GstMessageType type = GST_MESSAGE_TYPE(message);
  if (type == GST_MESSAGE_ERROR || type == GST_MESSAGE_WARNING)
    note_message(self, message);
  else if (type == GST_MESSAGE_EOS)
    gst_cuda_matrix_collector_set_ended(self->collector, TRUE);
  else if (type == GST_MESSAGE_STREAM_STATUS)
    gst_cuda_matrix_tasks_provide(message);
  else if (gst_message_has_name(message, "missing-plugin"))
    note_missing(self, message);
  gst_message_unref(message);
  return GST_BUS_DROP;
}

Session *gst_cuda_matrix_session_new(const gchar *source, const gchar *elements,
                                     const gchar *const *settings, GError **error) {
  GstBin *pipeline = gst_cuda_matrix_description_parse(source, elements, settings, error);
  if (!pipeline)
    return NULL;
  GST_DEBUG_OBJECT(pipeline, "has \"%s\" behind %s", elements, *source ? source : "arrays");
  Session *self = g_new0(Session, 1);
  self->pipeline = pipeline;
  self->entry = (gpointer)gst_bin_get_by_name(pipeline, GST_CUDA_MATRIX_ENTRY_NAME);
  self->collector = (gpointer)gst_bin_get_by_name(pipeline, GST_CUDA_MATRIX_COLLECTOR_NAME);
  self->feed.pad = *source ? NULL : GST_ELEMENT(self->entry)->srcpads->data;
  g_mutex_init(&self->lock);
  g_autoptr(GstBus) bus = gst_element_get_bus(GST_ELEMENT(pipeline));
  gst_bus_set_sync_handler(bus, handle_message, self, NULL);
  return self;
}

void gst_cuda_matrix_session_free(Session *self) {
  gst_cuda_matrix_session_close(self);
  g_autoptr(GstBus) bus = gst_element_get_bus(GST_ELEMENT(self->pipeline));
  gst_bus_set_sync_handler(bus, NULL, NULL, NULL);
  gst_object_unref(self->entry);
  gst_object_unref(self->collector);
  gst_object_unref(self->pipeline);
  g_queue_clear_full(&self->messages, g_free);
  g_free(self->missing);
  g_mutex_clear(&self->lock);
  g_free(self);
}

gboolean gst_cuda_matrix_session_set(Session *self, const gchar *element, const gchar *property,
                                     const gchar *text, GError **error) {
  return gst_cuda_matrix_setting_write(self->pipeline, element, property, text, error);
}

gchar *gst_cuda_matrix_session_get(Session *self, const gchar *element, const gchar *property,
                                   GError **error) {
  return gst_cuda_matrix_setting_read(self->pipeline, element, property, error);
}

gchar *gst_cuda_matrix_session_factories(Session *self) {
  GString *names = g_string_new(NULL);
  for (GList *item = self->pipeline->children; item; item = item->next) {
    if (!gst_cuda_matrix_is_internal(item->data))
      g_string_append_printf(names, "%s ", GST_OBJECT_NAME(gst_element_get_factory(item->data)));
  }
  return g_string_free(names, FALSE);
}

gboolean gst_cuda_matrix_session_seek(Session *self, const gchar *source, gint64 frame,
                                      GError **error) {
  g_autoptr(GstElement) found = gst_cuda_matrix_find_element(self->pipeline, source, error);
  gst_cuda_matrix_entry_ignore_segments(self->entry);
  return found && gst_element_seek_simple(found, GST_FORMAT_DEFAULT, GST_SEEK_FLAG_ACCURATE, frame);
}

void gst_cuda_matrix_session_set_range(Session *self, gint64 first, gint64 count) {
  gst_cuda_matrix_entry_set_range(self->entry, first, count);
}

void gst_cuda_matrix_session_permit(Session *self, gint64 count) {
  gst_cuda_matrix_entry_permit(self->entry, count);
}

gint64 gst_cuda_matrix_session_passed(Session *self) {
  return self->feed.pad ? self->feed.number : gst_cuda_matrix_entry_passed(self->entry);
}

gint64 gst_cuda_matrix_session_total(Session *self) {
  return gst_cuda_matrix_entry_total(self->entry);
}

void gst_cuda_matrix_session_want(Session *self, const GstCudaMatrixWanted *wanted) {
  gst_cuda_matrix_collector_want(self->collector, wanted);
}

gint gst_cuda_matrix_session_wait(Session *self, gint64 microseconds, gboolean for_batch) {
  gboolean ended = gst_cuda_matrix_collector_wait(self->collector, microseconds, for_batch);
  g_mutex_lock(&self->lock);
  gboolean has_messages = self->messages.length > 0;
  g_mutex_unlock(&self->lock);
  return (ended ? GST_CUDA_MATRIX_SESSION_ENDED : 0) |
         (has_messages ? GST_CUDA_MATRIX_SESSION_HAS_MESSAGES : 0);
}

GstCudaMatrixBatch *gst_cuda_matrix_session_take(Session *self) {
  return gst_cuda_matrix_collector_take(self->collector);
}

GstSample *gst_cuda_matrix_session_newest(Session *self, gint64 *index) {
  return gst_cuda_matrix_collector_newest(self->collector, index);
}

static gboolean has_backend(gpointer element) {
  return g_object_class_find_property(G_OBJECT_GET_CLASS(element), "active-backend") != NULL;
}

static gint gpu_of(gpointer element) {
  gint id = -1;
  g_object_get(element, "cuda-device-id", &id, NULL);
  return id;
}

static void keep_gpu_open(Session *self, GstElement *element) {
  g_autofree gchar *backend = gst_cuda_matrix_setting_read(self->pipeline, GST_OBJECT_NAME(element),
                                                           "active-backend", NULL);
  if (g_strcmp0(backend, "scuda") == 0)
    gst_cuda_matrix_gpu_get(MAX(gpu_of(element), 0), NULL);
}

gint gst_cuda_matrix_session_start(Session *self, gint64 gpu, gboolean one_by_one) {
  GstElement *first = NULL;
  for (GList *item = self->pipeline->children; item; item = item->next) {
    if (!has_backend(item->data))
      continue;
    first = item->data;
    if (gpu >= 0 && gpu_of(first) < 0)
      g_object_set(first, "cuda-device-id", (gint)gpu, NULL);
    if (one_by_one)
      g_object_set(first, "frames-in-flight", 1, NULL);
  }
  if (gst_element_set_state(GST_ELEMENT(self->pipeline), GST_STATE_PLAYING) ==
      GST_STATE_CHANGE_FAILURE)
    note(self, TRUE, "", "An element could not start, and gave no reason", NULL);
  else if (first)
    keep_gpu_open(self, first);
  return gst_cuda_matrix_session_wait(self, 0, FALSE);
}

gint gst_cuda_matrix_session_push(Session *self, GstCudaMatrixFrames *frames, gboolean drain) {
  g_autoptr(GError) error = NULL;
  gboolean pushed = !frames || gst_cuda_matrix_feed_push(&self->feed, frames, &error);
  if (drain || !pushed)
    gst_cuda_matrix_feed_drain(&self->feed);
  if (!pushed)
    note(self, TRUE, "", error->message, NULL);
  return gst_cuda_matrix_session_wait(self, 0, FALSE);
}

void gst_cuda_matrix_session_flush(Session *self) {
  gst_cuda_matrix_feed_drain(&self->feed);
  gst_cuda_matrix_feed_flush(&self->feed);
  for (GstCudaMatrixBatch *batch; (batch = gst_cuda_matrix_collector_take(self->collector));)
    gst_cuda_matrix_batch_free(batch);
  g_mutex_lock(&self->lock);
  g_queue_clear_full(&self->messages, g_free);
  self->has_failed = FALSE;
  g_mutex_unlock(&self->lock);
  gst_cuda_matrix_collector_set_ended(self->collector, FALSE);
}

/* A source takes this only once its thread has come back, which a blocked sink can put off. */
static gpointer end_source(gpointer pipeline) {
  gst_element_send_event(pipeline, gst_event_new_eos());
  return NULL;
}

/* With the lock. Returns whether the source has yet to be told. */
static gboolean begin_ending(Session *self) {
  gboolean was_ending = self->is_ending;
  self->is_ending = TRUE;
  gst_cuda_matrix_collector_open(self->collector);
  return !gst_cuda_matrix_entry_release(self->entry) && !was_ending;
}

void gst_cuda_matrix_session_end(Session *self) {
  if (self->feed.pad) {
    gst_cuda_matrix_feed_end(&self->feed);
    return;
  }
  g_mutex_lock(&self->lock);
  if (begin_ending(self))
    self->ender = g_thread_new(NULL, end_source, self->pipeline);
  g_mutex_unlock(&self->lock);
}

void gst_cuda_matrix_session_close(Session *self) {
  g_mutex_lock(&self->lock);
  begin_ending(self);
  GThread *ender = g_steal_pointer(&self->ender);
  g_mutex_unlock(&self->lock);
  if (ender)
    g_thread_join(ender);
  gst_element_set_state(GST_ELEMENT(self->pipeline), GST_STATE_NULL);
  gst_cuda_matrix_collector_set_ended(self->collector, TRUE);
}

gchar *gst_cuda_matrix_session_take_message(Session *self) {
  g_mutex_lock(&self->lock);
  gchar *message = g_queue_pop_head(&self->messages);
  g_mutex_unlock(&self->lock);
  return message;
}
