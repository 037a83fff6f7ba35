/* What the ring learns from the time that its batches take: how many frames to let in, and whether
 * frames come so seldom that the streaming thread has the time to finish them itself. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

enum { GST_CUDA_MATRIX_WIDEST_WINDOW = 256 };

typedef struct {
  guint depth;
  /* The frames that leave in a moment, from `depth` up. So nothing grows stale behind a slow sink
   * or one that waits for the clock. */
  guint window;
  GstClockTime last_end, last_duration; /* of a batch */

  /* The streaming thread's. */
  GstClockTime pause;     /* that the present frame had to come after; 0 where it came sooner */
  GstClockTimeDiff slept; /* the clock less the thread's CPU time, after the last such frame */
  guint calm;             /* grows with each pause that the thread has slept through */
} GstCudaMatrixPace;

GstCudaMatrixPace gst_cuda_matrix_pace_new(guint depth);

/* The frames that make a batch: four take turns in the window. */
static inline guint gst_cuda_matrix_pace_share(const GstCudaMatrixPace *pace) {
  return MAX(pace->window / 4, 1);
}

/* A batch has been waited for, finished and pushed, from `start` until now. */
void gst_cuda_matrix_pace_note_batch(GstCudaMatrixPace *pace, guint frames, GstClockTime start);

/* A frame comes. Returns whether it is a lone one in a stream of such. */
gboolean gst_cuda_matrix_pace_note_arrival(GstCudaMatrixPace *pace, gboolean ring_is_idle);

/* It has been handed over, or finished. Needs no lock. */
void gst_cuda_matrix_pace_note_return(GstCudaMatrixPace *pace);

G_END_DECLS
