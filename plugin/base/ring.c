#include "plugin/base/ring.h"

/* Waking a thread takes longer than a small frame's whole trip to the GPU and back. */
#define SPIN_TIME (60 * GST_USECOND)

void gst_cuda_matrix_ring_init(GstCudaMatrixRing *ring, GstPad *source, GstCudaMatrixFinish finish,
                               gpointer owner) {
  *ring = (GstCudaMatrixRing){.source = source, .finish = finish, .owner = owner, .flushing = TRUE};
  g_mutex_init(&ring->lock);
  g_cond_init(&ring->changed);
}

void gst_cuda_matrix_ring_clear(GstCudaMatrixRing *ring) {
  g_mutex_clear(&ring->lock);
  g_cond_clear(&ring->changed);
}

static void unlock_and_tell(GstCudaMatrixRing *ring) {
  gboolean sleepers = ring->sleepers > 0;
  g_mutex_unlock(&ring->lock);
  g_atomic_int_inc(&ring->changes);
  if (sleepers)
    g_cond_broadcast(&ring->changed);
}

/* With the lock: returns when something may have changed. Spins and sleeps by turns. */
static void await_change(GstCudaMatrixRing *ring, gboolean *spun) {
  if (ring->spins && !*spun) {
    gint seen = g_atomic_int_get(&ring->changes);
    g_mutex_unlock(&ring->lock);
    GstClockTime end = gst_util_get_timestamp() + SPIN_TIME;
    while (g_atomic_int_get(&ring->changes) == seen && !*spun)
      *spun = gst_util_get_timestamp() > end;
    g_mutex_lock(&ring->lock);
    return;
  }
  ring->sleepers++;
  g_cond_wait(&ring->changed, &ring->lock);
  ring->sleepers--;
  *spun = FALSE;
}

/* An unlinked pad may be linked later, and its frames' messages are still wanted. */
static gboolean goes_on(GstFlowReturn flow) {
  return flow >= GST_FLOW_OK || flow == GST_FLOW_NOT_LINKED;
}

static gboolean wants_frames(const GstCudaMatrixRing *ring) {
  return !ring->flushing && !ring->failed && goes_on(ring->flow);
}

/* With the lock, which it releases. The place is free again while its frame is being pushed. */
static void finish_oldest(GstCudaMatrixRing *ring) {
  guint place = ring->oldest;
  gboolean wanted = wants_frames(ring);
  g_mutex_unlock(&ring->lock);
  GstBuffer *buffer = NULL;
  gboolean finished = ring->finish(ring->owner, place, wanted, &buffer);

  g_mutex_lock(&ring->lock);
  ring->oldest = (place + 1) % ring->depth;
  ring->filled--;
  ring->failed |= !finished;
  ring->pushing = buffer != NULL;
  guint relinks = ring->relinks;
  unlock_and_tell(ring);
  if (!buffer)
    return;
  GstFlowReturn flow = gst_pad_push(ring->source, buffer);

  g_mutex_lock(&ring->lock);
  if (flow == GST_FLOW_NOT_LINKED && relinks != ring->relinks)
    flow = GST_FLOW_OK;
  ring->told_unlinked &= flow == GST_FLOW_NOT_LINKED;
  ring->flow = flow;
  ring->pushing = FALSE;
  unlock_and_tell(ring);
}

/* With the lock. A task holds its pad's stream lock, which a flush from downstream needs too. */
static void await_frame(GstCudaMatrixRing *ring) {
  gboolean spun = FALSE;
  GST_PAD_STREAM_UNLOCK(ring->source);
  while (ring->running && ring->filled == 0)
    await_change(ring, &spun);
  g_mutex_unlock(&ring->lock);
  GST_PAD_STREAM_LOCK(ring->source);
  g_mutex_lock(&ring->lock);
}

static void task(gpointer data) {
  GstCudaMatrixRing *ring = data;
  g_mutex_lock(&ring->lock);
  if (ring->filled == 0)
    await_frame(ring);
  if (ring->running) {
    finish_oldest(ring);
  } else {
    g_mutex_unlock(&ring->lock);
    gst_pad_pause_task(ring->source);
  }
}

gboolean gst_cuda_matrix_ring_start(GstCudaMatrixRing *ring, guint depth, gboolean spins) {
  g_mutex_lock(&ring->lock);
  ring->depth = depth;
  ring->spins = spins;
  ring->oldest = ring->filled = 0;
  ring->flushing = ring->failed = ring->told_unlinked = FALSE;
  ring->flow = GST_FLOW_OK;
  ring->running = TRUE;
  g_mutex_unlock(&ring->lock);
  return depth == 1 || gst_pad_start_task(ring->source, task, ring, NULL);
}

void gst_cuda_matrix_ring_stop(GstCudaMatrixRing *ring) {
  g_mutex_lock(&ring->lock);
  ring->running = FALSE;
  ring->flushing = TRUE;
  unlock_and_tell(ring);
  gst_pad_stop_task(ring->source);
}

void gst_cuda_matrix_ring_start_flush(GstCudaMatrixRing *ring) {
  g_mutex_lock(&ring->lock);
  ring->flushing = TRUE;
  unlock_and_tell(ring);
}

gboolean gst_cuda_matrix_ring_is_flushing(GstCudaMatrixRing *ring) {
  g_mutex_lock(&ring->lock);
  gboolean flushing = ring->flushing;
  g_mutex_unlock(&ring->lock);
  return flushing;
}

void gst_cuda_matrix_ring_relink(GstCudaMatrixRing *ring) {
  g_mutex_lock(&ring->lock);
  ring->relinks++;
  if (ring->flow == GST_FLOW_NOT_LINKED)
    ring->flow = GST_FLOW_OK;
  g_mutex_unlock(&ring->lock);
}

void gst_cuda_matrix_ring_stop_flush(GstCudaMatrixRing *ring) {
  gboolean spun = FALSE;
  g_mutex_lock(&ring->lock);
  while (ring->running && (ring->filled > 0 || ring->pushing))
    await_change(ring, &spun);
  ring->flushing = !ring->running;
  ring->failed = FALSE;
  ring->flow = GST_FLOW_OK;
  g_mutex_unlock(&ring->lock);
}

static void await_idle(GstCudaMatrixRing *ring) {
  gboolean spun = FALSE;
  while (!ring->flushing && (ring->filled > 0 || ring->pushing))
    await_change(ring, &spun);
}

/* A result that stops the stream is told once, as an element without a thread would tell it: the
 * frames behind it are dropped, and if upstream goes on, so do we. */
static GstFlowReturn flow_for_upstream(GstCudaMatrixRing *ring) {
  if (wants_frames(ring))
    return ring->flow;
  await_idle(ring);
  if (ring->flushing)
    return GST_FLOW_FLUSHING;
  GstFlowReturn flow = ring->failed ? GST_FLOW_ERROR : ring->flow;
  ring->flow = GST_FLOW_OK;
  return flow;
}

GstFlowReturn gst_cuda_matrix_ring_reserve(GstCudaMatrixRing *ring, guint *place) {
  gboolean spun = FALSE;
  g_mutex_lock(&ring->lock);
  while (wants_frames(ring) && ring->filled == ring->depth)
    await_change(ring, &spun);
  GstFlowReturn flow = wants_frames(ring) ? GST_FLOW_OK : flow_for_upstream(ring);
  *place = (ring->oldest + ring->filled) % MAX(ring->depth, 1);
  /* A task that spins is woken now, to be ready when the frame has been queued. */
  if (ring->spins && ring->sleepers > 0)
    unlock_and_tell(ring);
  else
    g_mutex_unlock(&ring->lock);
  return flow;
}

GstFlowReturn gst_cuda_matrix_ring_commit(GstCudaMatrixRing *ring) {
  g_mutex_lock(&ring->lock);
  ring->filled++;
  if (ring->depth > 1) {
    GstFlowReturn flow = goes_on(ring->flow) ? ring->flow : GST_FLOW_OK;
    ring->told_unlinked |= flow == GST_FLOW_NOT_LINKED;
    unlock_and_tell(ring);
    return flow;
  }
  finish_oldest(ring);
  return gst_cuda_matrix_ring_take_flow(ring);
}

gboolean gst_cuda_matrix_ring_drain(GstCudaMatrixRing *ring) {
  g_mutex_lock(&ring->lock);
  await_idle(ring);
  gboolean drained = !ring->flushing;
  g_mutex_unlock(&ring->lock);
  return drained;
}

GstFlowReturn gst_cuda_matrix_ring_take_flow(GstCudaMatrixRing *ring) {
  g_mutex_lock(&ring->lock);
  GstFlowReturn flow = flow_for_upstream(ring);
  if (flow == GST_FLOW_NOT_LINKED && ring->told_unlinked)
    flow = GST_FLOW_OK;
  ring->flow = GST_FLOW_OK;
  g_mutex_unlock(&ring->lock);
  return flow;
}

void gst_cuda_matrix_ring_fail(GstCudaMatrixRing *ring) {
  g_mutex_lock(&ring->lock);
  ring->failed = TRUE;
  g_mutex_unlock(&ring->lock);
}
