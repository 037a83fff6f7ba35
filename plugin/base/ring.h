/* The order of the frames in flight. The streaming thread fills the next place, and a task on the
 * source pad finishes the oldest and pushes it, so no frame waits for its successor. With a depth
 * of 1 the streaming thread does both. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Empties a place. If its frame is `wanted`, gives the buffer to push, or leaves that NULL where
 * the frame has no output. FALSE after an error. */
typedef gboolean (*GstCudaMatrixFinish)(gpointer owner, guint place, gboolean wanted,
                                        GstBuffer **output);

typedef struct {
  GstPad *source;
  GstCudaMatrixFinish finish;
  gpointer owner;
  guint depth;
  gboolean spins;

  GMutex lock; /* over the rest */
  GCond changed;
  gint changes; /* atomic */
  guint sleepers;
  guint oldest, filled;
  gboolean pushing, flushing, running;
  GstFlowReturn flow; /* of the last push, until upstream has been told */
  gboolean told_unlinked;
  guint relinks;
  gboolean failed; /* until a flush */
} GstCudaMatrixRing;

void gst_cuda_matrix_ring_init(GstCudaMatrixRing *ring, GstPad *source, GstCudaMatrixFinish finish,
                               gpointer owner);
void gst_cuda_matrix_ring_clear(GstCudaMatrixRing *ring);

/* With `spins`, a thread waits briefly on its core before it sleeps. */
gboolean gst_cuda_matrix_ring_start(GstCudaMatrixRing *ring, guint depth, gboolean spins);
/* Wakes the streaming thread and ends the task. Places may stay filled. */
void gst_cuda_matrix_ring_stop(GstCudaMatrixRing *ring);

/* From any thread. Frames in flight are dropped. */
void gst_cuda_matrix_ring_start_flush(GstCudaMatrixRing *ring);
gboolean gst_cuda_matrix_ring_is_flushing(GstCudaMatrixRing *ring);

/* From any thread. That downstream was not linked may no longer be true. */
void gst_cuda_matrix_ring_relink(GstCudaMatrixRing *ring);

/* The rest is for the streaming thread. */
void gst_cuda_matrix_ring_stop_flush(GstCudaMatrixRing *ring);

/* Waits for a free place. Anything but GST_FLOW_OK is for upstream, and there is no place. */
GstFlowReturn gst_cuda_matrix_ring_reserve(GstCudaMatrixRing *ring, guint *place);
/* Hands the reserved place over; the result is for upstream. */
GstFlowReturn gst_cuda_matrix_ring_commit(GstCudaMatrixRing *ring);

/* Waits until the last push has returned. FALSE on a flush. */
gboolean gst_cuda_matrix_ring_drain(GstCudaMatrixRing *ring);

/* After a drain: what downstream last said, if upstream has not been told; it counts as told. */
GstFlowReturn gst_cuda_matrix_ring_take_flow(GstCudaMatrixRing *ring);

/* After a drain: refuses every frame until a flush. */
void gst_cuda_matrix_ring_fail(GstCudaMatrixRing *ring);

G_END_DECLS
