#include "plugin/base/pace.h"

#include <time.h>

#define MOMENT (2 * GST_MSECOND)

enum { PAUSE_IN_BATCHES = 4, CALM_ENOUGH = 16 };

GstCudaMatrixPace gst_cuda_matrix_pace_new(guint depth) {
  return (GstCudaMatrixPace){.depth = depth, .window = depth};
}

void gst_cuda_matrix_pace_note_batch(GstCudaMatrixPace *pace, guint frames, GstClockTime start) {
  pace->last_end = gst_util_get_timestamp();
  pace->last_duration = pace->last_end - start;
  guint64 in_a_moment = frames * MOMENT / MAX(pace->last_duration, 1);
  guint widest = MIN(pace->window + frames, GST_CUDA_MATRIX_WIDEST_WINDOW);
  pace->window = (guint)CLAMP(in_a_moment, pace->depth, widest);
}

gboolean gst_cuda_matrix_pace_note_arrival(GstCudaMatrixPace *pace, gboolean ring_is_idle) {
  GstClockTime pause = PAUSE_IN_BATCHES * pace->last_duration;
  pace->pause = ring_is_idle && gst_util_get_timestamp() - pace->last_end >= pause ? pause : 0;
  if (!pace->pause)
    pace->calm /= 2;
  return pace->pause && pace->calm >= CALM_ENOUGH;
}

/* A source that works through the pauses, as a decoder does, has no time to lend. */
void gst_cuda_matrix_pace_note_return(GstCudaMatrixPace *pace) {
  struct timespec worked;
  if (!pace->pause || clock_gettime(CLOCK_THREAD_CPUTIME_ID, &worked) != 0)
    return;
  GstClockTimeDiff slept = GST_CLOCK_DIFF(GST_TIMESPEC_TO_TIME(worked), gst_util_get_timestamp());
  gboolean rested = slept - pace->slept >= (GstClockTimeDiff)pace->pause;
  pace->calm = rested ? MIN(pace->calm + 1, 2 * CALM_ENOUGH) : pace->calm / 2;
  pace->slept = slept;
  pace->pause = 0;
}
