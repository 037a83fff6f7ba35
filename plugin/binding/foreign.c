#include "plugin/binding/foreign.h"

#include <dlfcn.h>

#include "plugin/common/error.h"
#include "plugin/memory/memory.h"

#define LEGACY_STREAM GINT_TO_POINTER(1)

typedef struct {
  GstCudaMatrixGpu gpu;
  GstCudaMatrixStats *stats;
  /* The driver's, which return 0 for success. */
  gint (*get_context)(gpointer *context);
  gint (*query_stream)(gpointer stream);
} Open;

static GSList *open_gpus;
G_LOCK_DEFINE_STATIC(open_gpus);

static Open *open_new(gint id, GError **error) {
  CmStatus status;
  GstCudaMatrixDevice *device = gst_cuda_matrix_device_open_gpu(NULL, id, &status);
  CmLane *lane = device ? device->backend->lane_new(device->handle, &status) : NULL;
  if (!lane) {
    g_clear_pointer(&device, gst_cuda_matrix_device_unref);
    gst_cuda_matrix_fail(error, &status);
    g_prefix_error(error, "Cannot read an array on GPU %d: ", id);
    return NULL;
  }
  GST_DEBUG("GPU %d stays open until the process ends", id);
  Open *self = g_new0(Open, 1);
  self->stats = gst_cuda_matrix_stats_new(NULL);
  self->gpu.device = device;
  self->gpu.allocator = gst_cuda_matrix_allocator_new(device, self->stats);
  self->gpu.lane = lane;
  g_mutex_init(&self->gpu.lock);
  void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  self->get_context = driver ? dlsym(driver, "cuCtxGetCurrent") : NULL;
  self->query_stream = driver ? dlsym(driver, "cuStreamQuery") : NULL;
  return self;
}

GstCudaMatrixGpu *gst_cuda_matrix_gpu_get(gint id, GError **error) {
  G_LOCK(open_gpus);
  GSList *item = open_gpus;
  while (item && ((Open *)item->data)->gpu.device->handle->id != id)
    item = item->next;
  Open *found = item ? item->data : open_new(id, error);
  if (found && !item)
    open_gpus = g_slist_prepend(open_gpus, found);
  G_UNLOCK(open_gpus);
  return found ? &found->gpu : NULL;
}

/* To ask is several times quicker than to wait, and mostly nothing is queued. */
static gboolean is_known_idle(const Open *self) {
  gpointer current = NULL;
  return self->get_context && self->query_stream && self->get_context(&current) == 0 && current &&
         current == self->gpu.device->handle->context && self->query_stream(LEGACY_STREAM) == 0;
}

gboolean gst_cuda_matrix_gpu_await(GstCudaMatrixGpu *gpu, GError **error) {
  const CmBackend *backend = gpu->device->backend;
  CmStatus status;
  if (!backend->await_stream || is_known_idle((Open *)gpu))
    return TRUE;
  g_mutex_lock(&gpu->lock);
  gboolean done =
      backend->await_stream(gpu->lane, LEGACY_STREAM, &status) && backend->wait(gpu->lane, &status);
  g_mutex_unlock(&gpu->lock);
  return done || gst_cuda_matrix_fail(error, &status);
}

GstMemory *gst_cuda_matrix_gpu_wrap(GstCudaMatrixGpu *gpu, gpointer data, gsize size,
                                    GDestroyNotify release, gpointer owner) {
  GstCudaMatrixBlock *block = gst_cuda_matrix_block_wrap(gpu->device, data, size, release, owner);
  GstMemory *memory = gst_allocator_alloc(gpu->allocator, size, NULL);
  gst_cuda_matrix_memory_replace(memory, block, ((Open *)gpu)->stats);
  gst_cuda_matrix_block_unref(block);
  GST_MINI_OBJECT_FLAG_SET(memory, GST_MEMORY_FLAG_READONLY);
  return memory;
}
