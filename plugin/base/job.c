#include "plugin/base/job.h"

#include "plugin/base/engine.h"
#include "plugin/common/error.h"

static gboolean queue_job(GstCudaMatrixFlight *flight, GError **error) {
  const GstCudaMatrixEngine *engine = flight->engine;
  CmStatus status;
  gst_cuda_matrix_device_trace(engine->device, "kernel");
  gboolean queued = engine->backend->launch(gst_cuda_matrix_flight_lane(flight),
                                            engine->setup.operation, flight->slot.job, &status);
  gst_cuda_matrix_device_trace(engine->device, NULL);
  flight->track->running = queued ? flight->slot.job : NULL;
  for (guint i = 0; queued && i < flight->modified->len; i++)
    queued = gst_cuda_matrix_flight_fence_off(flight, flight->modified->pdata[i], &status);
  g_ptr_array_set_size(flight->modified, 0);
  return queued || gst_cuda_matrix_fail(error, &status);
}

gboolean gst_cuda_matrix_slot_launch(GstCudaMatrixSlot *slot, GError **error) {
  GstCudaMatrixFlight *flight = (GstCudaMatrixFlight *)slot;
  gboolean lane_is_taken = flight->track->running && flight->track->running != slot->job;
  flight->launched |= 1u << flight->job_index;
  flight->has_effects = TRUE;
  return lane_is_taken || queue_job(flight, error);
}

gboolean gst_cuda_matrix_slot_run_again(GstCudaMatrixSlot *slot, GError **error) {
  GstCudaMatrixFlight *flight = (GstCudaMatrixFlight *)slot;
  return queue_job(flight, error) && gst_cuda_matrix_flight_wait(flight, error);
}
