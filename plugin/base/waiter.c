#include "plugin/base/waiter.h"

void gst_cuda_matrix_waiter_init(GstCudaMatrixWaiter *waiter) {
  *waiter = (GstCudaMatrixWaiter){.last_wait = GST_CLOCK_TIME_NONE};
  g_cond_init(&waiter->woken);
}

void gst_cuda_matrix_waiter_clear(GstCudaMatrixWaiter *waiter) {
  g_cond_clear(&waiter->woken);
}

void gst_cuda_matrix_waiter_wait(GstCudaMatrixWaiter *waiter, GMutex *lock, GstClockTime spin) {
  gint seen = g_atomic_int_get(&waiter->calls);
  GstClockTime start = waiter->since = gst_util_get_timestamp();
  if (waiter->last_wait < spin) {
    g_mutex_unlock(lock);
    /* To wait for the lock that the caller still has would be to sleep after all. */
    gboolean locked = FALSE;
    while (!locked && gst_util_get_timestamp() - start < spin)
      locked = g_atomic_int_get(&waiter->calls) != seen && g_mutex_trylock(lock);
    if (!locked)
      g_mutex_lock(lock);
  }
  if (g_atomic_int_get(&waiter->calls) == seen) {
    waiter->asleep = TRUE;
    g_cond_wait(&waiter->woken, lock);
  }
}

void gst_cuda_matrix_waiter_call(GstCudaMatrixWaiter *waiter, GMutex *lock) {
  gboolean asleep = waiter->asleep;
  if (asleep) /* the time to wake is no part of it */
    waiter->last_wait = gst_util_get_timestamp() - waiter->since;
  waiter->asleep = FALSE;
  g_atomic_int_inc(&waiter->calls);
  g_mutex_unlock(lock);
  if (asleep)
    g_cond_broadcast(&waiter->woken);
}
