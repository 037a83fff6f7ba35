#include "plugin/device/block.h"

#include "plugin/device/budget.h"

/* A block that this many requests have passed over is of a size that the stream no longer has. */
enum { STALE_AFTER = 64 };

struct GstCudaMatrixShelf {
  GstCudaMatrixDevice *device;
  CmMemoryKind kind;
  GMutex lock;
  GQueue idle; /* the last one back comes first */
  guint64 requests;
  gboolean closed;
};

typedef struct {
  GstCudaMatrixBlock block;
  GstCudaMatrixShelf *shelf; /* a reference while the block is in use; NULL in a wrapper */
  GDestroyNotify release;    /* a wrapper's */
  gpointer owner;
  gint references;
  guint64 idle_since;
  GList link;
} Entry;

GstCudaMatrixShelf *gst_cuda_matrix_shelf_new(GstCudaMatrixDevice *device, CmMemoryKind kind) {
  GstCudaMatrixShelf *shelf = g_atomic_rc_box_new0(GstCudaMatrixShelf);
  shelf->device = gst_cuda_matrix_device_ref(device);
  shelf->kind = kind;
  g_mutex_init(&shelf->lock);
  return shelf;
}

static void shelf_finalize(gpointer data) {
  GstCudaMatrixShelf *shelf = data;
  gst_cuda_matrix_device_unref(shelf->device);
  g_mutex_clear(&shelf->lock);
}

static Entry *entry_new(GstCudaMatrixShelf *shelf, gsize size, CmStatus *status) {
  GstCudaMatrixDevice *device = shelf->device;
  gboolean pinned = shelf->kind == CM_MEMORY_PINNED;
  if (pinned && !gst_cuda_matrix_budget_claim(size)) {
    cm_fail(status, CM_ERROR_MEMORY, "the budget of pinned memory is spent");
    return NULL;
  }
  guint8 *data = device->backend->allocate(device->handle, shelf->kind, size, status);
  if (!data) {
    if (pinned)
      gst_cuda_matrix_budget_refund(size);
    return NULL;
  }
  Entry *entry = g_new0(Entry, 1);
  entry->block = (GstCudaMatrixBlock){.data = data, .size = size, .device = device};
  entry->shelf = shelf;
  entry->link.data = entry;
  return entry;
}

static void entry_free(Entry *entry) {
  GstCudaMatrixDevice *device = entry->block.device;
  if (entry->block.fence)
    device->backend->fence_free(device->handle, entry->block.fence);
  if (entry->shelf) {
    device->backend->release(device->handle, entry->shelf->kind, entry->block.data);
    if (entry->shelf->kind == CM_MEMORY_PINNED)
      gst_cuda_matrix_budget_refund(entry->block.size);
  } else {
    entry->release(entry->owner);
    gst_cuda_matrix_device_unref(device);
  }
  g_free(entry);
}

static void free_idle(GstCudaMatrixShelf *shelf, guint64 passed_over) {
  for (;;) {
    g_mutex_lock(&shelf->lock);
    Entry *oldest = g_queue_peek_tail(&shelf->idle);
    gboolean stale = oldest && shelf->requests - oldest->idle_since >= passed_over;
    if (stale)
      g_queue_unlink(&shelf->idle, &oldest->link);
    g_mutex_unlock(&shelf->lock);
    if (!stale)
      return;
    entry_free(oldest);
  }
}

static Entry *take_idle(GstCudaMatrixShelf *shelf, gsize size) {
  Entry *found = NULL;
  g_mutex_lock(&shelf->lock);
  shelf->requests++;
  for (GList *link = shelf->idle.head; link && !found; link = link->next) {
    Entry *entry = link->data;
    if (entry->block.size >= size && entry->block.size - size <= size / 4)
      found = entry;
  }
  if (found)
    g_queue_unlink(&shelf->idle, &found->link);
  g_mutex_unlock(&shelf->lock);
  return found;
}

GstCudaMatrixBlock *gst_cuda_matrix_shelf_take(GstCudaMatrixShelf *shelf, gsize size,
                                               CmStatus *status) {
  size = MAX(size, 1);
  Entry *entry = take_idle(shelf, size);
  if (!entry) {
    free_idle(shelf, STALE_AFTER);
    entry = entry_new(shelf, size, status);
  }
  if (!entry)
    return NULL;
  entry->shelf = g_atomic_rc_box_acquire(shelf);
  entry->references = 1;
  entry->block.may_be_unfinished = FALSE;
  return &entry->block;
}

gsize gst_cuda_matrix_shelf_round(gsize size) {
  gsize step = MAX((gsize)1 << (g_bit_storage(size) - 1) >> 2, 4096);
  return GST_ROUND_UP_N(size, step);
}

void gst_cuda_matrix_shelf_empty(GstCudaMatrixShelf *shelf) {
  free_idle(shelf, 0);
}

void gst_cuda_matrix_shelf_close(GstCudaMatrixShelf *shelf) {
  g_mutex_lock(&shelf->lock);
  shelf->closed = TRUE;
  g_mutex_unlock(&shelf->lock);
  gst_cuda_matrix_shelf_empty(shelf);
  g_atomic_rc_box_release_full(shelf, shelf_finalize);
}

GstCudaMatrixBlock *gst_cuda_matrix_block_wrap(GstCudaMatrixDevice *device, gpointer data,
                                               gsize size, GDestroyNotify release, gpointer owner) {
  Entry entry = {
      .block = {.data = data, .size = size, .device = gst_cuda_matrix_device_ref(device)},
      .release = release,
      .owner = owner,
      .references = 1};
  return g_memdup2(&entry, sizeof entry);
}

gboolean gst_cuda_matrix_block_is_wrapper(const GstCudaMatrixBlock *block) {
  return ((const Entry *)block)->shelf == NULL;
}

GstCudaMatrixBlock *gst_cuda_matrix_block_ref(GstCudaMatrixBlock *block) {
  g_atomic_int_inc(&((Entry *)block)->references);
  return block;
}

gboolean gst_cuda_matrix_block_is_shared(GstCudaMatrixBlock *block) {
  return gst_cuda_matrix_block_is_wrapper(block) ||
         g_atomic_int_get(&((Entry *)block)->references) > 1;
}

void gst_cuda_matrix_block_unref(GstCudaMatrixBlock *block) {
  Entry *entry = (Entry *)block;
  if (!g_atomic_int_dec_and_test(&entry->references))
    return;
  GstCudaMatrixShelf *shelf = entry->shelf;
  if (!shelf) {
    entry_free(entry);
    return;
  }
  g_mutex_lock(&shelf->lock);
  gboolean kept = !shelf->closed;
  if (kept) {
    entry->idle_since = shelf->requests;
    g_queue_push_head_link(&shelf->idle, &entry->link);
  }
  g_mutex_unlock(&shelf->lock);
  if (!kept)
    entry_free(entry);
  g_atomic_rc_box_release_full(shelf, shelf_finalize);
}
