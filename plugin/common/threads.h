/* Work for another thread, from a pool that is made when it is first needed. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Set the first three members, and zero the last. */
typedef struct {
  GFunc function;
  gpointer owner; /* its second argument */
  gint count;
  GThreadPool *pool;
} GstCudaMatrixThreads;

/* Any thread. Where the system gives no threads, the function runs here. */
void gst_cuda_matrix_threads_push(GstCudaMatrixThreads *threads, gpointer item);

/* Waits for all that was pushed, and ends the threads. */
void gst_cuda_matrix_threads_stop(GstCudaMatrixThreads *threads);

G_END_DECLS
