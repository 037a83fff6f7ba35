#include "plugin/base/ring.h"

#include "plugin/common/pad.h"

enum { PLACES = GST_CUDA_MATRIX_PLACES };

/* The longest waits worth a spin: of a stream of large frames at the link's rate for a place, and
 * of the task for a caller who answers each result with a frame. */
#define UPSTREAM_SPIN (100 * GST_USECOND)
#define TASK_SPIN (30 * GST_USECOND)

void gst_cuda_matrix_ring_init(GstCudaMatrixRing *ring, GstPad *source,
                               const GstCudaMatrixRingFunctions *functions, gpointer owner) {
  *ring = (GstCudaMatrixRing){
      .source = source, .functions = functions, .owner = owner, .flushing = TRUE};
  g_mutex_init(&ring->lock);
  gst_cuda_matrix_waiter_init(&ring->upstream);
  gst_cuda_matrix_waiter_init(&ring->task);
}

void gst_cuda_matrix_ring_clear(GstCudaMatrixRing *ring) {
  g_mutex_clear(&ring->lock);
  gst_cuda_matrix_waiter_clear(&ring->upstream);
  gst_cuda_matrix_waiter_clear(&ring->task);
}

static gboolean wants_frames(const GstCudaMatrixRing *ring) {
  return !ring->flushing && !ring->failed && gst_cuda_matrix_flow_goes_on(ring->flow);
}

static gboolean is_idle(const GstCudaMatrixRing *ring) {
  return ring->filled == 0 && !ring->pushing;
}

static gboolean fills_a_batch(guint frames, gsize bytes) {
  return frames >= GST_CUDA_MATRIX_BATCH_FRAMES || bytes >= GST_CUDA_MATRIX_BATCH_BYTES;
}

/* Finishes the oldest frame, and those of the first `filled` that are then ready. Returns how many,
 * and clears `sound` after an error. */
static guint finish_frames(GstCudaMatrixRing *ring, guint filled, guint share,
                           GstCudaMatrixFate fate, GstCudaMatrixOutbox *outbox, gboolean *sound) {
  guint count = 0, oldest = ring->oldest;
  for (gsize bytes = 0; count < filled && !fills_a_batch(count, bytes); count++) {
    const GstCudaMatrixRingEntry *entry = &ring->entries[(oldest + count) % PLACES];
    if ((count >= share && !entry->follows) || entry->came_as_list != outbox->came_as_list ||
        (count > 0 && !ring->functions->is_ready(ring->owner, entry->place)))
      break;
    for (guint ahead = 1; ring->functions->foresee && ahead <= 2 && count + ahead < filled; ahead++)
      ring->functions->foresee(ring->owner, ring->entries[(oldest + count + ahead) % PLACES].place,
                               ahead == 1);
    if (!*sound || !gst_cuda_matrix_flow_goes_on(outbox->flow))
      fate = GST_CUDA_MATRIX_FRAME_DROPPED;
    *sound &= ring->functions->finish(ring->owner, entry->place, fate, outbox);
    bytes += entry->bytes;
  }
  return count;
}

static void free_places(GstCudaMatrixRing *ring, guint count) {
  for (guint i = 0; i < count; i++) {
    ring->spare[ring->n_spare++] = (guint16)ring->entries[ring->oldest].place;
    ring->bytes -= ring->entries[ring->oldest].bytes;
    ring->oldest = (ring->oldest + 1) % PLACES;
  }
  ring->filled -= count;
  ring->unlaunched = MIN(ring->unlaunched, ring->filled);
}

static void note_flow(GstCudaMatrixRing *ring, const GstCudaMatrixOutbox *outbox, guint relinks) {
  if (!outbox->has_pushed)
    return;
  gboolean outdated = outbox->flow == GST_FLOW_NOT_LINKED && relinks != ring->relinks;
  ring->flow = outdated ? GST_FLOW_OK : outbox->flow;
  ring->told_unlinked &= ring->flow == GST_FLOW_NOT_LINKED;
}

/* With the lock, which it releases. The places are free again during the batch's last push. */
static void finish_batch(GstCudaMatrixRing *ring) {
  guint filled = ring->filled, relinks = ring->relinks;
  guint share = gst_cuda_matrix_pace_share(&ring->pace);
  GstCudaMatrixFate fate = !wants_frames(ring)              ? GST_CUDA_MATRIX_FRAME_DROPPED
                           : ring->borrowing && filled == 1 ? GST_CUDA_MATRIX_FRAME_AWAITED
                                                            : GST_CUDA_MATRIX_FRAME_WANTED;
  gboolean sound = TRUE;
  if (ring->unlaunched == filled) /* the wait for one launches them all */
    ring->unlaunched = 0;
  g_mutex_unlock(&ring->lock);
  GstClockTime start = gst_util_get_timestamp();
  GstCudaMatrixOutbox outbox = {.source = ring->source,
                                .came_as_list = ring->entries[ring->oldest].came_as_list};
  guint count = finish_frames(ring, filled, share, fate, &outbox, &sound);

  g_mutex_lock(&ring->lock);
  free_places(ring, count);
  ring->failed |= !sound;
  ring->pushing = TRUE;
  gst_cuda_matrix_waiter_call(&ring->upstream, &ring->lock);
  gst_cuda_matrix_outbox_send(&outbox);

  g_mutex_lock(&ring->lock);
  note_flow(ring, &outbox, relinks);
  gst_cuda_matrix_pace_note_batch(&ring->pace, count, start);
  ring->pushing = FALSE;
  if (is_idle(ring))
    gst_cuda_matrix_waiter_call(&ring->upstream, &ring->lock);
  else
    g_mutex_unlock(&ring->lock);
}

static gboolean task_must_wait(const GstCudaMatrixRing *ring) {
  return ring->running && (ring->filled == 0 || ring->borrowing);
}

/* With the lock. A task holds its pad's stream lock, which a flush from downstream needs too. */
static void await_frame(GstCudaMatrixRing *ring) {
  GST_PAD_STREAM_UNLOCK(ring->source);
  while (task_must_wait(ring))
    gst_cuda_matrix_waiter_wait(&ring->task, &ring->lock, ring->spins ? TASK_SPIN : 0);
  g_mutex_unlock(&ring->lock);
  GST_PAD_STREAM_LOCK(ring->source);
  g_mutex_lock(&ring->lock);
}

static void task(gpointer data) {
  GstCudaMatrixRing *ring = data;
  g_mutex_lock(&ring->lock);
  if (task_must_wait(ring))
    await_frame(ring);
  if (ring->running) {
    finish_batch(ring);
  } else {
    g_mutex_unlock(&ring->lock);
    gst_pad_pause_task(ring->source);
  }
}

gboolean gst_cuda_matrix_ring_start(GstCudaMatrixRing *ring, guint depth, gboolean spins) {
  g_mutex_lock(&ring->lock);
  ring->depth = depth;
  ring->spins = spins;
  ring->pace = gst_cuda_matrix_pace_new(depth);
  ring->next = ring->oldest = ring->filled = ring->unlaunched = 0;
  ring->bytes = 0;
  ring->reserved = -1;
  for (ring->n_spare = 0; ring->n_spare < PLACES; ring->n_spare++)
    ring->spare[ring->n_spare] = (guint16)(PLACES - 1 - ring->n_spare);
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
  gst_cuda_matrix_waiter_call(&ring->task, &ring->lock);
  gst_cuda_matrix_ring_start_flush(ring);
  gst_pad_stop_task(ring->source);
}

void gst_cuda_matrix_ring_start_flush(GstCudaMatrixRing *ring) {
  g_mutex_lock(&ring->lock);
  ring->flushing = TRUE;
  gst_cuda_matrix_waiter_call(&ring->upstream, &ring->lock);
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

/* With the lock. A ring that is filled past its depth keeps the device busy while we wake. */
static void await_task(GstCudaMatrixRing *ring) {
  gboolean spins = ring->spins && ring->filled <= ring->depth;
  gst_cuda_matrix_waiter_wait(&ring->upstream, &ring->lock, spins ? UPSTREAM_SPIN : 0);
}

void gst_cuda_matrix_ring_stop_flush(GstCudaMatrixRing *ring) {
  g_mutex_lock(&ring->lock);
  while (ring->running && !is_idle(ring))
    await_task(ring);
  ring->flushing = !ring->running;
  ring->failed = FALSE;
  ring->flow = GST_FLOW_OK;
  ring->pace = gst_cuda_matrix_pace_new(ring->depth);
  g_mutex_unlock(&ring->lock);
}

static void await_idle(GstCudaMatrixRing *ring) {
  while (!ring->flushing && !is_idle(ring))
    await_task(ring);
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

void gst_cuda_matrix_ring_meet_upstream(GstCudaMatrixRing *ring, GstPad *sink) {
  ring->may_borrow_thread = !gst_cuda_matrix_pad_shares_thread(sink);
}

static gboolean has_room(const GstCudaMatrixRing *ring) {
  return ring->filled < ring->depth ||
         (ring->filled < ring->pace.window && ring->bytes < GST_CUDA_MATRIX_RING_BYTES);
}

/* With the lock. The rest of a batch follows its first frame unasked. */
static GstFlowReturn open_batch(GstCudaMatrixRing *ring) {
  ring->is_lone = ring->may_borrow_thread && ring->depth > 1 &&
                  gst_cuda_matrix_pace_note_arrival(&ring->pace, is_idle(ring));
  while (wants_frames(ring) && !has_room(ring))
    await_task(ring);
  return wants_frames(ring) ? GST_FLOW_OK : flow_for_upstream(ring);
}

GstFlowReturn gst_cuda_matrix_ring_reserve(GstCudaMatrixRing *ring, guint *place) {
  g_mutex_lock(&ring->lock);
  GstFlowReturn flow = ring->open > 0 ? GST_FLOW_OK : open_batch(ring);
  if (flow == GST_FLOW_OK && ring->reserved < 0)
    ring->reserved = ring->spare[--ring->n_spare];
  gint following =
      ring->filled + ring->open > 0 && ring->n_spare > 0 ? ring->spare[ring->n_spare - 1] : -1;
  g_mutex_unlock(&ring->lock);
  if (following >= 0 && ring->functions->foresee)
    ring->functions->foresee(ring->owner, (guint)following, FALSE);
  *place = (guint)ring->reserved;
  return flow;
}

/* With the lock, which it releases. */
static void finish_here(GstCudaMatrixRing *ring) {
  ring->borrowing = TRUE;
  while (ring->filled > 0) {
    finish_batch(ring);
    g_mutex_lock(&ring->lock);
  }
  ring->borrowing = FALSE;
  g_mutex_unlock(&ring->lock);
}

/* Returns TRUE where this thread has finished the frames too. Else they are launched at once if the
 * device is idle, and otherwise when they make a batch, or when the task gets to them. */
static gboolean close_batch(GstCudaMatrixRing *ring, GstFlowReturn *flow) {
  gsize frame_bytes = ring->open_bytes / ring->open;
  g_mutex_lock(&ring->lock);
  gboolean was_idle = is_idle(ring);
  ring->filled += ring->open;
  ring->unlaunched += ring->open;
  ring->bytes += ring->open_bytes;
  ring->open = 0;
  ring->open_bytes = 0;
  if (ring->depth == 1 || (ring->is_lone && !ring->in_list)) {
    finish_here(ring);
    return TRUE;
  }
  gboolean launches = was_idle || ring->unlaunched >= gst_cuda_matrix_pace_share(&ring->pace) ||
                      fills_a_batch(ring->unlaunched, ring->unlaunched * frame_bytes);
  if (launches)
    ring->unlaunched = 0;
  if (flow) {
    *flow = gst_cuda_matrix_flow_goes_on(ring->flow) ? ring->flow : GST_FLOW_OK;
    ring->told_unlinked |= *flow == GST_FLOW_NOT_LINKED;
  }
  gst_cuda_matrix_waiter_call(&ring->task, &ring->lock);
  if (launches && ring->functions->launch)
    ring->functions->launch(ring->owner);
  return FALSE;
}

GstFlowReturn gst_cuda_matrix_ring_hand_over(GstCudaMatrixRing *ring, GstFlowReturn flow) {
  GstFlowReturn later = GST_FLOW_OK;
  if (ring->open > 0 && close_batch(ring, &later))
    later = gst_cuda_matrix_ring_take_flow(ring);
  gst_cuda_matrix_pace_note_return(&ring->pace);
  return gst_cuda_matrix_flow_after(flow, later);
}

GstFlowReturn gst_cuda_matrix_ring_take_list(GstCudaMatrixRing *ring, GstBufferList *list,
                                             GstCudaMatrixTake take) {
  ring->in_list = TRUE;
  ring->takes_list = gst_cuda_matrix_list_is_upstreams(list);
  GstFlowReturn flow = gst_cuda_matrix_list_feed(list, take, ring->owner);
  ring->in_list = ring->takes_list = FALSE;
  return gst_cuda_matrix_ring_hand_over(ring, flow);
}

GstFlowReturn gst_cuda_matrix_ring_commit(GstCudaMatrixRing *ring, gsize bytes) {
  ring->entries[ring->next] =
      (GstCudaMatrixRingEntry){(guint)ring->reserved, ring->takes_list, ring->open > 0, bytes};
  ring->reserved = -1;
  ring->next = (ring->next + 1) % PLACES;
  ring->open++;
  ring->open_bytes += bytes;
  return fills_a_batch(ring->open, ring->open_bytes)
             ? gst_cuda_matrix_ring_hand_over(ring, GST_FLOW_OK)
             : GST_FLOW_OK;
}

gboolean gst_cuda_matrix_ring_drain(GstCudaMatrixRing *ring) {
  if (ring->open > 0)
    close_batch(ring, NULL);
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
