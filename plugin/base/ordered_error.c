/* Applications stop at an error, so it must not overtake the frames that came before it, here or in
 * a queue further down. But downstream may wait for something that the failure has made impossible,
 * such as another branch's preroll, so the error does not wait for ever. */
#include "plugin/base/ordered_error.h"

#define LONGEST_DELAY (5 * GST_SECOND)

typedef struct {
  GstCudaMatrixStats *stats;
  GError *error;
} Overdue;

static gboolean post_overdue(GstClock *clock, GstClockTime time, GstClockID timer, gpointer data) {
  Overdue *overdue = data;
  gst_cuda_matrix_stats_post_error(overdue->stats, g_steal_pointer(&overdue->error));
  return TRUE;
}

static void overdue_free(gpointer data) {
  Overdue *overdue = data;
  gst_cuda_matrix_stats_unref(overdue->stats);
  g_clear_error(&overdue->error);
  g_free(overdue);
}

static GstClockID start_timer(GstCudaMatrixState *state, const GError *error) {
  g_autoptr(GstClock) clock = gst_system_clock_obtain();
  GstClockID timer = gst_clock_new_single_shot_id(clock, gst_clock_get_time(clock) + LONGEST_DELAY);
  Overdue overdue = {gst_cuda_matrix_stats_ref(state->stats), g_error_copy(error)};
  gst_clock_id_wait_async(timer, post_overdue, g_memdup2(&overdue, sizeof overdue), overdue_free);
  return timer;
}

static void stop_timer(GstClockID timer) {
  gst_clock_id_unschedule(timer);
  gst_clock_id_unref(timer);
}

static void drain_downstream(GstCudaMatrixState *state) {
  g_autoptr(GstQuery) query = gst_query_new_drain();
  if (state->stats->frames_out > 0)
    gst_pad_peer_query(state->source, query);
}

gboolean gst_cuda_matrix_error_from_upstream(GstCudaMatrixState *state, GError *error) {
  GstClockID timer = start_timer(state, error);
  gboolean drained = gst_cuda_matrix_ring_drain(&state->ring);
  if (drained)
    drain_downstream(state);
  stop_timer(timer);
  if (!drained || gst_cuda_matrix_ring_is_flushing(&state->ring)) {
    g_error_free(error);
    return FALSE;
  }
  gst_cuda_matrix_ring_fail(&state->ring);
  gst_cuda_matrix_stats_post_error(state->stats, error);
  return TRUE;
}

void gst_cuda_matrix_error_from_ring(GstCudaMatrixState *state, GstCudaMatrixOutbox *outbox,
                                     GError *error) {
  GstClockID timer = start_timer(state, error);
  gst_cuda_matrix_outbox_send(outbox);
  drain_downstream(state);
  stop_timer(timer);
  gst_cuda_matrix_stats_post_error(state->stats, error);
}
