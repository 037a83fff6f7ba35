/* The order of the frames in flight. The streaming thread fills places and hands them over. A task
 * on the source pad waits for the oldest, and finishes and pushes it with all that are ready behind
 * it, as a batch. So no frame waits for its successor. With a depth of 1 the streaming thread does
 * both, and so it does for lone frames where it may. */
#pragma once

#include "plugin/base/pace.h"
#include "plugin/base/waiter.h"
#include "plugin/common/lists.h"

G_BEGIN_DECLS

enum {
  /* A larger frame takes longer to cross the link than its own calls to the driver do. It counts as
   * a whole ring's bytes, and so shares nothing. */
  GST_CUDA_MATRIX_SMALL_FRAME = 1 << 20,
  /* A batch ends with the frame that reaches either. */
  GST_CUDA_MATRIX_BATCH_FRAMES = 64,
  GST_CUDA_MATRIX_BATCH_BYTES = 8 << 20,
  /* Past its depth the ring takes frames until it holds this: one batch is being filled, two are on
   * the device and one is being finished. */
  GST_CUDA_MATRIX_RING_BYTES = 4 * GST_CUDA_MATRIX_BATCH_BYTES,
  GST_CUDA_MATRIX_PLACES = GST_CUDA_MATRIX_WIDEST_WINDOW + GST_CUDA_MATRIX_BATCH_FRAMES,
};

typedef enum {
  GST_CUDA_MATRIX_FRAME_DROPPED,
  GST_CUDA_MATRIX_FRAME_WANTED,
  GST_CUDA_MATRIX_FRAME_AWAITED, /* by the streaming thread, which has no other in the ring */
} GstCudaMatrixFate;

typedef struct {
  /* Optional: starts the work of the frames that have been handed over. */
  void (*launch)(gpointer owner);
  /* Optional: this thread will come to a place in a frame or two; `is_next` if it finishes that
   * next. */
  void (*foresee)(gpointer owner, guint place, gboolean is_next);
  /* Whether a frame can be finished without a wait. */
  gboolean (*is_ready)(gpointer owner, guint place);
  /* Empties a place. Unless its frame is dropped, its output goes into the outbox. FALSE after an
   * error. */
  gboolean (*finish)(gpointer owner, guint place, GstCudaMatrixFate fate,
                     GstCudaMatrixOutbox *outbox);
} GstCudaMatrixRingFunctions;

typedef struct {
  guint place;
  gboolean came_as_list; /* as upstream's own */
  gboolean follows;      /* it was handed over with the one before */
  gsize bytes;
} GstCudaMatrixRingEntry;

typedef struct {
  GstPad *source;
  const GstCudaMatrixRingFunctions *functions;
  gpointer owner;
  guint depth;
  gboolean spins;

  /* An entry belongs to the thread that fills or finishes it. They also keep what both threads read
   * for each frame, above, from the cache lines that one writes, below. */
  GstCudaMatrixRingEntry entries[GST_CUDA_MATRIX_PLACES];

  /* The streaming thread's. */
  gboolean may_borrow_thread; /* no other branch would be held up by a push on it */
  gboolean in_list;           /* more frames may follow at once */
  gboolean takes_list;        /* that list is upstream's own */
  gint reserved;              /* a place, or -1 */
  guint next;                 /* the entry to fill */
  guint open;                 /* entries that are filled, and not yet handed over */
  gsize open_bytes;
  gboolean is_lone;

  GMutex lock; /* over the rest */
  GstCudaMatrixWaiter upstream, task;
  GstCudaMatrixPace pace;
  guint oldest, filled;
  guint unlaunched; /* the newest of those */
  gsize bytes;
  gboolean borrowing, pushing, flushing, running;
  GstFlowReturn flow; /* of the last push, until upstream has been told */
  gboolean told_unlinked;
  guint relinks;
  gboolean failed; /* until a flush */
  guint n_spare;
  guint16 spare[GST_CUDA_MATRIX_PLACES]; /* the last is taken first, so that few are ever used */
} GstCudaMatrixRing;

void gst_cuda_matrix_ring_init(GstCudaMatrixRing *ring, GstPad *source,
                               const GstCudaMatrixRingFunctions *functions, gpointer owner);
void gst_cuda_matrix_ring_clear(GstCudaMatrixRing *ring);

/* With `spins`, a thread whose waits are short stays on its core. */
gboolean gst_cuda_matrix_ring_start(GstCudaMatrixRing *ring, guint depth, gboolean spins);
/* Wakes the streaming thread and ends the task. Places may stay filled. */
void gst_cuda_matrix_ring_stop(GstCudaMatrixRing *ring);

/* From any thread. Frames in flight are dropped. */
void gst_cuda_matrix_ring_start_flush(GstCudaMatrixRing *ring);
gboolean gst_cuda_matrix_ring_is_flushing(GstCudaMatrixRing *ring);

/* From any thread. That downstream was not linked may no longer be true. */
void gst_cuda_matrix_ring_relink(GstCudaMatrixRing *ring);

/* The rest is for the streaming thread. A flow that is returned is for upstream. */
void gst_cuda_matrix_ring_stop_flush(GstCudaMatrixRing *ring);

/* At each segment: looks at whose thread feeds the sink pad. */
void gst_cuda_matrix_ring_meet_upstream(GstCudaMatrixRing *ring, GstPad *sink);

/* Waits for a free place; with anything but GST_FLOW_OK there is none. */
GstFlowReturn gst_cuda_matrix_ring_reserve(GstCudaMatrixRing *ring, guint *place);
/* The reserved place is filled, and holds so many bytes. It is handed over if its batch is full. */
GstFlowReturn gst_cuda_matrix_ring_commit(GstCudaMatrixRing *ring, gsize bytes);
/* Upstream has no more frames at hand; `flow` is what the last one got. */
GstFlowReturn gst_cuda_matrix_ring_hand_over(GstCudaMatrixRing *ring, GstFlowReturn flow);
/* Takes a list, has the owner `take` each frame into the ring, and hands them over. */
GstFlowReturn gst_cuda_matrix_ring_take_list(GstCudaMatrixRing *ring, GstBufferList *list,
                                             GstCudaMatrixTake take);

/* Hands over, and waits until the last push has returned. FALSE on a flush. */
gboolean gst_cuda_matrix_ring_drain(GstCudaMatrixRing *ring);

/* After a drain: what downstream last said, if upstream has not been told; it counts as told. */
GstFlowReturn gst_cuda_matrix_ring_take_flow(GstCudaMatrixRing *ring);

/* After a drain: refuses every frame until a flush. */
void gst_cuda_matrix_ring_fail(GstCudaMatrixRing *ring);

G_END_DECLS
