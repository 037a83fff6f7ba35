#include "plugin/base/backend_choice.h"

#include "plugin/device/context.h"
#include "plugin/device/interop.h"

static gboolean start_engine(GstCudaMatrixBase *self, CmStatus *status) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  const GstCudaMatrixBaseClass *klass = GST_CUDA_MATRIX_BASE_GET_CLASS(self);
  GstCudaMatrixEngineSetup setup = {.element = GST_ELEMENT(self),
                                    .stats = state->stats,
                                    .frame_size = state->format.size,
                                    .threads = (gint)state->chosen.threads,
                                    .operation = klass->descriptor,
                                    .job_size = klass->job_size,
                                    .clear_job = klass->clear_job};
  state->engine = gst_cuda_matrix_engine_new(&setup, state->device, status);
  return state->engine != NULL;
}

static void swap_device(GstCudaMatrixBase *self, GstCudaMatrixDevice *device) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  GST_OBJECT_LOCK(self);
  GstCudaMatrixDevice *old = state->device;
  state->device = device;
  if (device)
    state->active =
        device->backend->discrete ? GST_CUDA_MATRIX_BACKEND_CUDA : GST_CUDA_MATRIX_BACKEND_CPU;
  GST_OBJECT_UNLOCK(self);
  g_clear_pointer(&old, gst_cuda_matrix_device_unref);
}

/* Takes a device, or the NULL of one that did not open. */
static gboolean work_on(GstCudaMatrixBase *self, GstCudaMatrixDevice *device) {
  if (!device)
    return FALSE;
  g_clear_pointer(&gst_cuda_matrix_base_state(self)->engine, gst_cuda_matrix_engine_free);
  GST_INFO_OBJECT(self, "computing on %s (%s)", device->backend->name, device->handle->name);
  swap_device(self, device);
  return TRUE;
}

static gboolean open_gpu(GstCudaMatrixBase *self, CmStatus *status) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  gint id = state->chosen.device_id;
  g_autoptr(GstObject) found = gst_cuda_matrix_context_find(GST_ELEMENT(self), id);
  if (!work_on(self, gst_cuda_matrix_device_open_gpu(found, MAX(id, 0), status)))
    return FALSE;
  if (!found && state->device->context)
    gst_cuda_matrix_context_announce(GST_ELEMENT(self), state->device->context);
  return TRUE;
}

gboolean gst_cuda_matrix_open_backend(GstCudaMatrixBase *self, GError **error) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  GST_OBJECT_LOCK(self);
  state->chosen = state->wanted;
  gst_cuda_matrix_stats_unref(state->stats);
  state->stats = gst_cuda_matrix_stats_new(GST_ELEMENT(self));
  GST_OBJECT_UNLOCK(self);

  GstCudaMatrixBackend backend = state->chosen.backend;
  CmStatus status = {.code = CM_ERROR_NO_DEVICE};
  if (backend == GST_CUDA_MATRIX_BACKEND_CPU || !open_gpu(self, &status)) {
    if (backend == GST_CUDA_MATRIX_BACKEND_CUDA) {
      g_strlcat(status.text, ". Leave backend out to compute on the CPU", sizeof status.text);
      gst_cuda_matrix_fail(error, &status);
      g_prefix_error(error, "Cannot use backend=cuda: ");
      return FALSE;
    }
    if (status.code != CM_ERROR_NO_DEVICE)
      GST_ELEMENT_WARNING(self, RESOURCE, FAILED,
                          ("Computing on the CPU, as the GPU is unusable: %s", status.text),
                          (NULL));
    gint threads = (gint)state->chosen.threads;
    if (!work_on(self, gst_cuda_matrix_device_open_cpu(threads, &status)))
      return gst_cuda_matrix_fail(error, &status);
  }
  g_object_notify(G_OBJECT(self), "active-backend");
  return TRUE;
}

void gst_cuda_matrix_close_backend(GstCudaMatrixBase *self) {
  g_clear_pointer(&gst_cuda_matrix_base_state(self)->engine, gst_cuda_matrix_engine_free);
  swap_device(self, NULL);
}

static gboolean should_follow(const GstCudaMatrixState *state, GstObject *context) {
  gint id = state->chosen.device_id;
  return context && state->device->context &&
         !gst_cuda_matrix_device_is_in(state->device, context) &&
         (id < 0 || gst_cuda_matrix_context_device_id(context) == id);
}

GstFlowReturn gst_cuda_matrix_ready_backend(GstCudaMatrixBase *self, GstBuffer *buffer,
                                            GError **error) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  GstObject *context = gst_cuda_matrix_interop_context_of(buffer);
  CmStatus status;
  gboolean ready = TRUE;
  if (should_follow(state, context)) {
    if (!gst_cuda_matrix_ring_drain(&state->ring))
      return GST_FLOW_FLUSHING;
    ready = work_on(self, gst_cuda_matrix_device_open_gpu(context, 0, &status));
    gst_pad_mark_reconfigure(state->source);
  }
  ready = ready && (state->engine || start_engine(self, &status));
  return ready || gst_cuda_matrix_fail(error, &status) ? GST_FLOW_OK : GST_FLOW_ERROR;
}
