/* A thread that waits for another under a lock. Waking a sleeper takes longer than a small frame's
 * whole trip to the GPU, so it spins instead, but only after a wait that was short. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct {
  GCond woken;
  gint calls; /* atomic */
  gboolean asleep;
  GstClockTime since, last_wait;
} GstCudaMatrixWaiter;

void gst_cuda_matrix_waiter_init(GstCudaMatrixWaiter *waiter);
void gst_cuda_matrix_waiter_clear(GstCudaMatrixWaiter *waiter);

/* With the lock: returns once it has been called, or earlier. It spins for at most `spin`. */
void gst_cuda_matrix_waiter_wait(GstCudaMatrixWaiter *waiter, GMutex *lock, GstClockTime spin);

/* Releases the lock, and calls the waiter. */
void gst_cuda_matrix_waiter_call(GstCudaMatrixWaiter *waiter, GMutex *lock);

G_END_DECLS
