#include "plugin/common/threads.h"

G_LOCK_DEFINE_STATIC(making);

/* The pool is exclusive. GLib starts the threads of a shared one from a thread of its own, which a
 * forked child does not have. */
void gst_cuda_matrix_threads_push(GstCudaMatrixThreads *threads, gpointer item) {
  G_LOCK(making);
  if (!threads->pool)
    threads->pool =
        g_thread_pool_new(threads->function, threads->owner, threads->count, TRUE, NULL);
  GThreadPool *pool = threads->pool;
  G_UNLOCK(making);
  if (pool && g_thread_pool_get_num_threads(pool) > 0)
    g_thread_pool_push(pool, item, NULL);
  else
    threads->function(item, threads->owner);
}

void gst_cuda_matrix_threads_stop(GstCudaMatrixThreads *threads) {
  if (threads->pool)
    g_thread_pool_free(g_steal_pointer(&threads->pool), FALSE, TRUE);
}
