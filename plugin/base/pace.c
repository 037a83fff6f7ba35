#include "plugin/base/pace.h"

#define MOMENT (2 * GST_MSECOND)

enum {
  PAUSE_IN_BATCHES = 8, /* so a lone frame takes at most an eighth of upstream's time */
  CALM_ENOUGH = 16,
};

GstCudaMatrixPace gst_cuda_matrix_pace_new(guint depth) {
  return (GstCudaMatrixPace){.depth = depth, .window = depth, .last_end = GST_CLOCK_TIME_NONE};
}

void gst_cuda_matrix_pace_note_batch(GstCudaMatrixPace *pace, guint frames, GstClockTime start) {
  pace->last_end = gst_util_get_timestamp();
  pace->last_duration = pace->last_end - start;
  guint64 in_a_moment = frames * MOMENT / MAX(pace->last_duration, 1);
  guint widest = MIN(pace->window + frames, GST_CUDA_MATRIX_WIDEST_WINDOW);
  pace->window = (guint)CLAMP(in_a_moment, pace->depth, widest);
}

gboolean gst_cuda_matrix_pace_note_arrival(GstCudaMatrixPace *pace, gboolean ring_is_idle) {
  gboolean paused =
      ring_is_idle && GST_CLOCK_TIME_IS_VALID(pace->last_end) &&
      gst_util_get_timestamp() - pace->last_end >= PAUSE_IN_BATCHES * pace->last_duration;
  pace->calm = paused ? MIN(pace->calm + 1, 2 * CALM_ENOUGH) : pace->calm / 2;
  return paused && pace->calm >= CALM_ENOUGH;
}
