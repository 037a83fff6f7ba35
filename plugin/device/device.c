#include "plugin/device/device.h"

#include "cpu/cpu.h"
#include "gpu/gpu.h"
#include "plugin/device/interop.h"

typedef struct {
  GstCudaMatrixDevice device;
  guint references; /* under the lock of `gpus` */
  GMutex copying;
  CmLane *lane;
} Shared;

static GSList *gpus;
G_LOCK_DEFINE_STATIC(gpus);

/* Takes the handle. */
static Shared *shared_new(CmDevice *handle, CmStatus *status) {
  CmLane *lane = handle->backend->lane_new(handle, status);
  if (!lane) {
    handle->backend->close(handle);
    return NULL;
  }
  Shared *shared = g_new0(Shared, 1);
  shared->device.backend = handle->backend;
  shared->device.handle = handle;
  shared->references = 1;
  shared->lane = lane;
  g_mutex_init(&shared->copying);
  return shared;
}

GstCudaMatrixDevice *gst_cuda_matrix_device_open_cpu(gint threads, CmStatus *status) {
  CmDevice *handle = cm_cpu_backend.open(&(CmDeviceRequest){.threads = threads}, status);
  return handle ? (GstCudaMatrixDevice *)shared_new(handle, status) : NULL;
}

static Shared *find_open(const CmDevice *handle) {
  for (GSList *item = gpus; item; item = item->next) {
    Shared *shared = item->data;
    const CmDevice *other = shared->device.handle;
    if (other->context == handle->context && other->id == handle->id)
      return shared;
  }
  return NULL;
}

GstCudaMatrixDevice *gst_cuda_matrix_device_open_gpu(GstObject *context, gint id,
                                                     CmStatus *status) {
  CmDeviceRequest request = {.id = id,
                             .context = context ? gst_cuda_matrix_interop_handle(context) : NULL};
  CmDevice *handle = cm_gpu_backend.open(&request, status);
  if (!handle)
    return NULL;
  G_LOCK(gpus);
  Shared *shared = find_open(handle);
  if (shared) {
    shared->references++;
    cm_gpu_backend.close(handle);
  } else {
    shared = shared_new(handle, status);
    if (shared) {
      shared->device.context =
          request.context ? gst_object_ref(context) : gst_cuda_matrix_interop_wrap(handle);
      gpus = g_slist_prepend(gpus, shared);
    }
  }
  G_UNLOCK(gpus);
  return (GstCudaMatrixDevice *)shared;
}

GstCudaMatrixDevice *gst_cuda_matrix_device_ref(GstCudaMatrixDevice *device) {
  G_LOCK(gpus);
  ((Shared *)device)->references++;
  G_UNLOCK(gpus);
  return device;
}

void gst_cuda_matrix_device_unref(GstCudaMatrixDevice *device) {
  Shared *shared = (Shared *)device;
  G_LOCK(gpus);
  gboolean last = --shared->references == 0;
  if (last)
    gpus = g_slist_remove(gpus, shared);
  G_UNLOCK(gpus);
  if (!last)
    return;
  device->backend->lane_free(shared->lane);
  device->backend->close(device->handle);
  gst_clear_object(&device->context);
  g_mutex_clear(&shared->copying);
  g_free(shared);
}

gboolean gst_cuda_matrix_device_is_in(const GstCudaMatrixDevice *device, GstObject *context) {
  return context && device->context &&
         (context == device->context ||
          gst_cuda_matrix_interop_handle(context) == device->handle->context);
}

gboolean gst_cuda_matrix_device_copy(GstCudaMatrixDevice *device, CmFence *fence,
                                     const CmCopy *copy, CmStatus *status) {
  Shared *shared = (Shared *)device;
  const CmBackend *backend = device->backend;
  g_mutex_lock(&shared->copying);
  gboolean queued = (!fence || backend->await(shared->lane, fence, status)) &&
                    backend->copy(shared->lane, copy, status);
  CmStatus ignored;
  gboolean done = backend->wait(shared->lane, queued ? status : &ignored) && queued;
  g_mutex_unlock(&shared->copying);
  return done;
}
