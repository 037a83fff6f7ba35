#include "plugin/memory/memory.h"

#include <stdlib.h>
#include <string.h>

#include "plugin/common/error.h"

/* What a back end's allocation is aligned to, as a mask. */
enum { BLOCK_ALIGN = 63 };

typedef struct {
  GstMemory memory; /* a part of another memory has nothing but this */
  GMutex lock;

  guint8 *host;            /* in one of the next three, or NULL */
  GstCudaMatrixBlock *own; /* from the allocator's shelf */
  gpointer pageable;       /* the same, past the budget */
  GstBuffer *foreign;      /* someone else's, mapped as `foreign_map` */
  GstMapInfo foreign_map;
  gboolean foreign_is_pinned;

  GstCudaMatrixBlock *block; /* the device side, if current; holds `block_size` from `block_at` */
  gsize block_at, block_size;
  GstCudaMatrixEncoded *encoded; /* the encoded side, if current */
  gboolean host_is_stale;
  gboolean fetched_unseen; /* downloaded ahead, and not mapped since */
  GstCudaMatrixStats *stats;
} Memory;

G_DECLARE_FINAL_TYPE(GstCudaMatrixAllocator, gst_cuda_matrix_allocator, GST, CUDA_MATRIX_ALLOCATOR,
                     GstAllocator)

struct _GstCudaMatrixAllocator {
  GstAllocator parent;
  GstCudaMatrixShelf *shelf;
  GstCudaMatrixStats *stats;
  atomic_bool has_decoded; /* one of its frames, on the host */
};

G_DEFINE_TYPE(GstCudaMatrixAllocator, gst_cuda_matrix_allocator, GST_TYPE_ALLOCATOR)

static Memory *memory_new(GstAllocator *allocator, GstMemoryFlags flags, GstMemory *parent,
                          gsize maxsize, gsize align, gsize offset, gsize size) {
  Memory *self = g_new0(Memory, 1);
  gst_memory_init(&self->memory, flags, allocator, parent, maxsize, align, offset, size);
  g_mutex_init(&self->lock);
  self->stats = gst_cuda_matrix_stats_ref(((GstCudaMatrixAllocator *)allocator)->stats);
  return self;
}

static gboolean ensure_host(Memory *self, CmStatus *status) {
  if (self->host)
    return TRUE;
  GstCudaMatrixShelf *shelf = ((GstCudaMatrixAllocator *)self->memory.allocator)->shelf;
  gsize align = self->memory.align | BLOCK_ALIGN, size = self->memory.maxsize;
  self->own = gst_cuda_matrix_shelf_take(shelf, size + (align - BLOCK_ALIGN), status);
  if (self->own) {
    self->host = self->own->data + (-(guintptr)self->own->data & align);
    return TRUE;
  }
  GST_INFO("this frame will be staged: %s", status->text);
  self->host = self->pageable = aligned_alloc(align + 1, (size | align) + 1);
  return self->host || cm_fail(status, CM_ERROR_MEMORY, "no memory for %zu bytes", size);
}

static CmCopy download_of(const Memory *self) {
  return (CmCopy){.to = self->host + self->block_at,
                  .from = self->block->data,
                  .bytes = self->block_size,
                  .rows = 1};
}

static void count_download(Memory *self) {
  self->host_is_stale = FALSE;
  self->stats->downloads++;
  self->stats->bytes_down += self->block_size;
}

static gboolean fetch(Memory *self, CmStatus *status) {
  GstCudaMatrixDevice *device = self->block->device;
  gst_cuda_matrix_device_trace(device, "download");
  CmCopy copy = download_of(self);
  gboolean fetched = gst_cuda_matrix_device_copy(device, self->block->fence, &copy, status);
  gst_cuda_matrix_device_trace(device, NULL);
  if (fetched) {
    count_download(self);
    self->stats->looked_at = TRUE;
  }
  return fetched;
}

static void drop_block(Memory *self) {
  if (self->fetched_unseen)
    self->stats->looked_at = FALSE;
  g_clear_pointer(&self->block, gst_cuda_matrix_block_unref);
  self->fetched_unseen = FALSE;
}

static void keep_only_host(Memory *self) {
  drop_block(self);
  g_clear_pointer(&self->encoded, gst_cuda_matrix_encoded_unref);
  self->host_is_stale = FALSE;
}

static gboolean refresh_host(Memory *self, CmLane *lane, GError **error) {
  CmStatus status;
  self->fetched_unseen = FALSE;
  if (!ensure_host(self, &status))
    return gst_cuda_matrix_fail(error, &status);
  if (self->host_is_stale && !self->encoded)
    return fetch(self, &status) || gst_cuda_matrix_fail(error, &status);
  if (self->host_is_stale) {
    ((GstCudaMatrixAllocator *)self->memory.allocator)->has_decoded = TRUE;
    self->host_is_stale = !gst_cuda_matrix_encoded_decode(self->encoded, lane, self->host, error);
  }
  return !self->host_is_stale;
}

guint8 *gst_cuda_matrix_memory_host(GstMemory *memory, CmLane *lane, GError **error) {
  Memory *self = (Memory *)memory;
  g_mutex_lock(&self->lock);
  gboolean ready = refresh_host(self, lane, error);
  g_mutex_unlock(&self->lock);
  return ready ? self->host + memory->offset : NULL;
}

void gst_cuda_matrix_memory_decode_ahead(GstMemory *memory) {
  Memory *self = (Memory *)memory;
  g_mutex_lock(&self->lock);
  if (self->encoded)
    refresh_host(self, NULL, NULL);
  g_mutex_unlock(&self->lock);
}

static gpointer memory_map(GstMemory *memory, gsize maxsize, GstMapFlags flags) {
  Memory *self = (Memory *)(memory->parent ? memory->parent : memory);
  GError *error = NULL;
  g_mutex_lock(&self->lock);
  gboolean ready = refresh_host(self, NULL, &error);
  if (ready && (flags & GST_MAP_WRITE))
    keep_only_host(self);
  g_mutex_unlock(&self->lock);
  if (ready)
    return self->host;
  gst_cuda_matrix_stats_post_error(self->stats, error);
  return NULL;
}

static void memory_unmap(GstMemory *memory) {}

static GstMemory *memory_share(GstMemory *memory, gssize offset, gssize size) {
  GstMemory *whole = memory->parent ? memory->parent : memory;
  return &memory_new(memory->allocator, GST_MEMORY_FLAG_READONLY, whole, memory->maxsize,
                     memory->align, memory->offset + (gsize)offset,
                     size < 0 ? memory->size - (gsize)offset : (gsize)size)
              ->memory;
}

/* Copies are system memory: whoever makes one is about to work on the host. */
static GstMemory *memory_copy(GstMemory *memory, gssize offset, gssize size) {
  gsize count = size < 0 ? memory->size - MIN((gsize)offset, memory->size) : (gsize)size;
  const guint8 *from = memory_map(memory, memory->maxsize, GST_MAP_READ);
  GstAllocationParams params = {.align = memory->align};
  GstMemory *copy = from ? gst_allocator_alloc(NULL, count, &params) : NULL;
  GstMapInfo to;
  if (copy && gst_memory_map(copy, &to, GST_MAP_WRITE)) {
    memcpy(to.data, from + memory->offset + offset, count);
    gst_memory_unmap(copy, &to);
  }
  return copy;
}

static GstMemory *allocator_alloc(GstAllocator *allocator, gsize size,
                                  GstAllocationParams *params) {
  GstMemoryFlags zeroed = GST_MEMORY_FLAG_ZERO_PREFIXED | GST_MEMORY_FLAG_ZERO_PADDED;
  Memory *self = memory_new(allocator, params->flags, NULL, params->prefix + size + params->padding,
                            params->align | BLOCK_ALIGN, params->prefix, size);
  CmStatus status;
  if (params->flags & zeroed) {
    if (!ensure_host(self, &status)) {
      gst_memory_unref(&self->memory);
      return NULL;
    }
    memset(self->host, 0, params->prefix);
    memset(self->host + params->prefix + size, 0, params->padding);
  }
  return &self->memory;
}

static void allocator_free(GstAllocator *allocator, GstMemory *memory) {
  Memory *self = (Memory *)memory;
  keep_only_host(self);
  g_clear_pointer(&self->own, gst_cuda_matrix_block_unref);
  free(self->pageable);
  if (self->foreign) {
    gst_buffer_unmap(self->foreign, &self->foreign_map);
    gst_buffer_unref(self->foreign);
  }
  gst_cuda_matrix_stats_unref(self->stats);
  g_mutex_clear(&self->lock);
  g_free(self);
}

static void allocator_finalize(GObject *object) {
  GstCudaMatrixAllocator *self = GST_CUDA_MATRIX_ALLOCATOR(object);
  gst_cuda_matrix_shelf_close(self->shelf);
  gst_cuda_matrix_stats_unref(self->stats);
  G_OBJECT_CLASS(gst_cuda_matrix_allocator_parent_class)->finalize(object);
}

static void gst_cuda_matrix_allocator_class_init(GstCudaMatrixAllocatorClass *klass) {
  G_OBJECT_CLASS(klass)->finalize = allocator_finalize;
  GST_ALLOCATOR_CLASS(klass)->alloc = allocator_alloc;
  GST_ALLOCATOR_CLASS(klass)->free = allocator_free;
}

static void gst_cuda_matrix_allocator_init(GstCudaMatrixAllocator *self) {
  self->parent.mem_type = "GstCudaMatrixMemory";
  self->parent.mem_map = memory_map;
  self->parent.mem_unmap = memory_unmap;
  self->parent.mem_share = memory_share;
  self->parent.mem_copy = memory_copy;
}

GstAllocator *gst_cuda_matrix_allocator_new(GstCudaMatrixDevice *device,
                                            GstCudaMatrixStats *stats) {
  GstCudaMatrixAllocator *self = g_object_new(gst_cuda_matrix_allocator_get_type(), NULL);
  self->shelf = gst_cuda_matrix_shelf_new(device, device->backend->discrete ? CM_MEMORY_PINNED
                                                                            : CM_MEMORY_DEVICE);
  self->stats = gst_cuda_matrix_stats_ref(stats);
  return gst_object_ref_sink(self);
}

gboolean gst_cuda_matrix_is_allocator(const GstAllocator *allocator) {
  return allocator && allocator->mem_map == memory_map;
}

gboolean gst_cuda_matrix_allocator_has_decoded(GstAllocator *allocator) {
  return GST_CUDA_MATRIX_ALLOCATOR(allocator)->has_decoded;
}

void gst_cuda_matrix_allocator_trim(GstAllocator *allocator) {
  gst_cuda_matrix_shelf_empty(GST_CUDA_MATRIX_ALLOCATOR(allocator)->shelf);
}

GstMemory *gst_cuda_matrix_memory_of(GstBuffer *buffer) {
  GstMemory *memory = gst_buffer_n_memory(buffer) == 1 ? gst_buffer_peek_memory(buffer, 0) : NULL;
  gboolean ours = memory && gst_cuda_matrix_is_allocator(memory->allocator);
  return ours && !memory->parent ? memory : NULL;
}

GstMemory *gst_cuda_matrix_memory_wrap(GstAllocator *allocator, GstBuffer *buffer,
                                       gboolean writable, gboolean is_pinned) {
  GstMapInfo map;
  if (!gst_buffer_map(buffer, &map, writable ? GST_MAP_READWRITE : GST_MAP_READ))
    return NULL;
  Memory *self = memory_new(allocator, writable ? 0 : GST_MEMORY_FLAG_READONLY, NULL, map.size, 0,
                            0, map.size);
  self->host = map.data;
  self->foreign = gst_buffer_ref(buffer);
  self->foreign_map = map;
  self->foreign_is_pinned = is_pinned;
  return &self->memory;
}

gboolean gst_cuda_matrix_memory_is_wrapper(GstMemory *memory) {
  return ((Memory *)memory)->foreign != NULL;
}

GstMemory *gst_cuda_matrix_memory_new_encoded(GstAllocator *allocator,
                                              GstCudaMatrixEncoded *encoded) {
  gsize size = (gsize)cm_decoded_size(&encoded->job.coding);
  Memory *self = memory_new(allocator, 0, NULL, size, BLOCK_ALIGN, 0, size);
  self->encoded = encoded;
  self->host_is_stale = TRUE;
  return &self->memory;
}

GstCudaMatrixEncoded *gst_cuda_matrix_memory_get_encoded(GstMemory *memory) {
  Memory *self = (Memory *)memory;
  g_mutex_lock(&self->lock);
  gboolean whole = self->encoded && memory->size == memory->maxsize;
  GstCudaMatrixEncoded *encoded = whole ? gst_cuda_matrix_encoded_ref(self->encoded) : NULL;
  g_mutex_unlock(&self->lock);
  return encoded;
}

static void set_block(Memory *self, GstCudaMatrixBlock *block) {
  gst_cuda_matrix_block_ref(block);
  drop_block(self);
  self->block = block;
  self->block_at = self->memory.offset;
  self->block_size = self->memory.size;
}

static GstCudaMatrixBlock *ref_block(Memory *self) {
  g_mutex_lock(&self->lock);
  gboolean covers =
      self->block && self->block_at == self->memory.offset && self->block_size >= self->memory.size;
  GstCudaMatrixBlock *block = covers ? gst_cuda_matrix_block_ref(self->block) : NULL;
  g_mutex_unlock(&self->lock);
  return block;
}

GstMemory *gst_cuda_matrix_memory_share_block(GstMemory *memory) {
  GstCudaMatrixBlock *block = ref_block((Memory *)memory);
  if (!block)
    return NULL;
  Memory *self = memory_new(memory->allocator, 0, NULL, memory->size, 0, 0, memory->size);
  gst_cuda_matrix_memory_replace(&self->memory, block, ((Memory *)memory)->stats);
  gst_cuda_matrix_block_unref(block);
  return &self->memory;
}

gboolean gst_cuda_matrix_memory_shares_block(GstMemory *memory) {
  const Memory *self = (Memory *)memory;
  return self->block && gst_cuda_matrix_block_is_shared(self->block);
}

gboolean gst_cuda_matrix_memory_wraps_block(GstMemory *memory) {
  Memory *self = (Memory *)memory;
  g_mutex_lock(&self->lock);
  gboolean wraps = self->block && gst_cuda_matrix_block_is_wrapper(self->block);
  g_mutex_unlock(&self->lock);
  return wraps;
}

GstCudaMatrixPath gst_cuda_matrix_memory_path(GstMemory *memory) {
  Memory *self = (Memory *)memory;
  if (self->own && self->own->device->backend->discrete)
    return GST_CUDA_MATRIX_PATH_POOL;
  return self->foreign_is_pinned ? GST_CUDA_MATRIX_PATH_PINNED_IN_PLACE
                                 : GST_CUDA_MATRIX_PATH_STAGED;
}

GstCudaMatrixBlock *gst_cuda_matrix_memory_get_block(GstMemory *memory,
                                                     const GstCudaMatrixDevice *device) {
  GstCudaMatrixBlock *block = ref_block((Memory *)memory);
  if (block && block->device != device)
    g_clear_pointer(&block, gst_cuda_matrix_block_unref);
  return block;
}

void gst_cuda_matrix_memory_offer_block(GstMemory *memory, GstCudaMatrixBlock *block) {
  Memory *self = (Memory *)memory;
  g_mutex_lock(&self->lock);
  if (!self->host_is_stale || self->encoded)
    set_block(self, block);
  g_mutex_unlock(&self->lock);
}

void gst_cuda_matrix_memory_replace(GstMemory *memory, GstCudaMatrixBlock *block,
                                    GstCudaMatrixStats *stats) {
  Memory *self = (Memory *)memory;
  g_mutex_lock(&self->lock);
  set_block(self, block);
  g_clear_pointer(&self->encoded, gst_cuda_matrix_encoded_unref);
  self->host_is_stale = TRUE;
  g_mutex_unlock(&self->lock);
  gst_cuda_matrix_stats_ref(stats);
  gst_cuda_matrix_stats_unref(self->stats);
  self->stats = stats;
}

gboolean gst_cuda_matrix_memory_fetch_ahead(GstMemory *memory, CmLane *lane, CmStatus *status) {
  Memory *self = (Memory *)memory;
  if (!ensure_host(self, status))
    return FALSE;
  CmCopy copy = download_of(self);
  if (!lane->device->backend->copy(lane, &copy, status))
    return FALSE;
  count_download(self);
  self->fetched_unseen = TRUE;
  return TRUE;
}

void gst_cuda_matrix_memory_forget(GstMemory *memory) {
  keep_only_host((Memory *)memory);
}
