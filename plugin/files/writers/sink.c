#include "plugin/files/writers/sink.h"

/* Shared with the signal's closure, which another thread may be running. */
struct GstCudaMatrixErrorWatch {
  GstBus *bus; /* NULL outside a pipeline */
  gulong handler;
  gint saw_error; /* atomic */
};

static GstObject *top_of(GstElement *element) {
  GstObject *top = gst_object_ref(element);
  for (GstObject *parent; (parent = gst_object_get_parent(top)); top = parent)
    gst_object_unref(top);
  return top;
}

static gint compare_to_bin(gconstpointer child, gconstpointer unused) {
  return !GST_IS_BIN(child);
}

/* A fault of GstBin forces this. It forwards EOS only while its private `posted_playing` is set,
 * which gst_bin_post_message() sets or clears after each of the bin's own state changes, in the
 * order in which the posting ends. With no sink to wait for, a bin such as decodebin completes
 * PAUSED on a thread of its own. The application can overtake that thread on its way to PLAYING,
 * and the flag stays clear for good; `fakesink async=false` hangs in the same way. Posting the
 * state again is the only way to set it. The usual cure, `async`, would hang behind a valve and in
 * a tee's branch without a queue. */
static void let_pipeline_end(GstElement *sink) {
  g_autoptr(GstObject) top = top_of(sink);
  if (!GST_IS_BIN(top))
    return;
  GST_OBJECT_LOCK(top);
  gboolean at_risk = GST_STATE(top) == GST_STATE_PLAYING &&
                     GST_STATE_PENDING(top) == GST_STATE_VOID_PENDING &&
                     g_list_find_custom(GST_BIN_CHILDREN(top), NULL, compare_to_bin);
  GST_OBJECT_UNLOCK(top);
  if (at_risk)
    gst_element_post_message(
        GST_ELEMENT(top), gst_message_new_state_changed(top, GST_STATE_PLAYING, GST_STATE_PLAYING,
                                                        GST_STATE_VOID_PENDING));
}

static gboolean post_message(GstElement *sink, GstMessage *message) {
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS &&
      !gst_base_sink_is_async_enabled(GST_BASE_SINK(sink)))
    let_pipeline_end(sink);
  return GST_ELEMENT_CLASS(g_type_class_peek(GST_TYPE_BASE_SINK))->post_message(sink, message);
}

void gst_cuda_matrix_sink_class_init(GstBaseSinkClass *klass) {
  GST_ELEMENT_CLASS(klass)->post_message = post_message;
}

void gst_cuda_matrix_sink_init(GstBaseSink *sink) {
  g_object_set(sink, "sync", FALSE, "async", FALSE, "enable-last-sample", FALSE, NULL);
}

static void note_error(GstBus *bus, GstMessage *message, GstCudaMatrixErrorWatch *watch) {
  g_atomic_int_set(&watch->saw_error, TRUE);
}

static void release(gpointer watch, GClosure *closure) {
  g_atomic_rc_box_release(watch);
}

GstCudaMatrixErrorWatch *gst_cuda_matrix_error_watch_new(GstBaseSink *sink) {
  g_autoptr(GstObject) top = top_of(GST_ELEMENT(sink));
  GstCudaMatrixErrorWatch *watch = g_atomic_rc_box_new0(GstCudaMatrixErrorWatch);
  watch->bus = gst_element_get_bus(GST_ELEMENT(top));
  if (watch->bus) {
    gst_bus_enable_sync_message_emission(watch->bus);
    watch->handler =
        g_signal_connect_data(watch->bus, "sync-message::error", G_CALLBACK(note_error),
                              g_atomic_rc_box_acquire(watch), release, 0);
  }
  return watch;
}

void gst_cuda_matrix_error_watch_free(GstCudaMatrixErrorWatch *watch) {
  if (watch->bus) {
    g_signal_handler_disconnect(watch->bus, watch->handler);
    gst_bus_disable_sync_message_emission(watch->bus);
    gst_object_unref(watch->bus);
  }
  g_atomic_rc_box_release(watch);
}

gboolean gst_cuda_matrix_error_watch_saw_error(const GstCudaMatrixErrorWatch *watch) {
  return g_atomic_int_get(&watch->saw_error);
}
