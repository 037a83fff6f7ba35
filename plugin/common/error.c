#include "plugin/common/error.h"

#include <unistd.h>

GST_DEBUG_CATEGORY(gst_cuda_matrix_debug);

gboolean gst_cuda_matrix_fail(GError **error, const CmStatus *status) {
  GQuark domain = status->code == CM_ERROR_INPUT ? GST_STREAM_ERROR : GST_RESOURCE_ERROR;
  gint code = status->code == CM_ERROR_INPUT       ? GST_STREAM_ERROR_FAILED
              : status->code == CM_ERROR_MEMORY    ? GST_RESOURCE_ERROR_NO_SPACE_LEFT
              : status->code == CM_ERROR_NO_DEVICE ? GST_RESOURCE_ERROR_NOT_FOUND
                                                   : GST_RESOURCE_ERROR_FAILED;
  g_set_error_literal(error, domain, code, status->text);
  return FALSE;
}

gboolean gst_cuda_matrix_fail_without_caps(GError **error) {
  return GST_CUDA_MATRIX_FAIL(
      error, CORE, NEGOTIATION,
      "A buffer came without caps that say what frame it holds. Read arrays with "
      "matrixfilesrc and video with decodebin, and give appsrc fixed caps");
}

static gboolean note_running(gpointer running) {
  g_atomic_int_set((gint *)running, TRUE);
  return G_SOURCE_REMOVE;
}

/* A fault of gst-launch-1.0 forces this. Its bus_sync_handler() ends the program on an error by
 * calling g_main_loop_quit() from the thread that posts, and its bus watch ignores errors. If the
 * loop has not begun by then, the quit is lost and the program hangs; a bad first frame is that
 * quick. Only the name tells this program from others, which may run no main loop at all, and whose
 * errors must not be held up. */
static void await_launcher(void) {
  static gint running;
  const gchar *program = g_get_prgname();
  if (!program || !g_str_has_prefix(program, "gst-launch") || gettid() == getpid() ||
      g_atomic_int_get(&running))
    return;
  g_idle_add_full(G_PRIORITY_HIGH, note_running, &running, NULL);
  gint64 end = g_get_monotonic_time() + 2 * G_TIME_SPAN_SECOND;
  while (!g_atomic_int_get(&running) && g_get_monotonic_time() < end)
    g_usleep(1000);
}

void gst_cuda_matrix_post_error(gpointer element, GError *error) {
  await_launcher();
  gboolean known = error->domain == GST_STREAM_ERROR || error->domain == GST_RESOURCE_ERROR ||
                   error->domain == GST_CORE_ERROR || error->domain == GST_LIBRARY_ERROR;
  gst_element_message_full(element, GST_MESSAGE_ERROR, known ? error->domain : GST_STREAM_ERROR,
                           known ? error->code : GST_STREAM_ERROR_FAILED,
                           g_utf8_make_valid(error->message, -1), NULL, __FILE__, GST_FUNCTION,
                           __LINE__);
  g_error_free(error);
}
