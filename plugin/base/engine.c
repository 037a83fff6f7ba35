#include "plugin/base/engine.h"

#include "plugin/common/error.h"
#include "plugin/memory/memory.h"

static gboolean has_small_frames(const GstCudaMatrixEngine *engine) {
  return engine->setup.frame_size <= GST_CUDA_MATRIX_SMALL_FRAME;
}

GstCudaMatrixEngine *gst_cuda_matrix_engine_new(const GstCudaMatrixEngineSetup *setup,
                                                GstCudaMatrixDevice *device, CmStatus *status) {
  GstCudaMatrixEngine *engine = g_new0(GstCudaMatrixEngine, 1);
  engine->setup = *setup;
  engine->device = gst_cuda_matrix_device_ref(device);
  engine->backend = device->backend;
  engine->shelf = gst_cuda_matrix_shelf_new(device, CM_MEMORY_DEVICE);
  engine->results = gst_cuda_matrix_shelf_new(device, CM_MEMORY_DEVICE);
  if (engine->backend->discrete)
    engine->allocator = gst_cuda_matrix_allocator_new(device, setup->stats);
  if (engine->backend->group_new && has_small_frames(engine)) {
    engine->group = engine->backend->group_new(device->handle, status);
    if (!engine->group)
      g_clear_pointer(&engine, gst_cuda_matrix_engine_free);
  }
  return engine;
}

static GstCudaMatrixFlight *flight_new(GstCudaMatrixEngine *engine, CmStatus *status) {
  CmLane *lane = engine->group ? engine->backend->member_new(engine->group, status)
                               : engine->backend->lane_new(engine->device->handle, status);
  if (!lane)
    return NULL;
  gsize job_size = GST_ROUND_UP_N(engine->setup.job_size, sizeof(max_align_t));
  GstCudaMatrixFlight *flight = g_malloc0(sizeof *flight + GST_CUDA_MATRIX_MAX_JOBS * job_size);
  flight->engine = engine;
  flight->tracks[0].lane = lane;
  for (guint j = 0; j < GST_CUDA_MATRIX_MAX_JOBS; j++)
    flight->jobs[j] = (guint8 *)flight->room_for_jobs + j * job_size;
  gst_cuda_matrix_flight_choose_job(flight, 0);
  flight->modified = g_ptr_array_new();
  flight->blocks = g_ptr_array_new_with_free_func((GDestroyNotify)gst_cuda_matrix_block_unref);
  return flight;
}

static void flight_free(GstCudaMatrixFlight *flight) {
  const GstCudaMatrixEngine *engine = flight->engine;
  gst_cuda_matrix_flight_clear(flight);
  g_clear_pointer(&flight->own, gst_cuda_matrix_block_unref);
  if (flight->branching)
    engine->backend->fence_free(engine->device->handle, flight->branching);
  if (flight->window)
    engine->backend->release(engine->device->handle, CM_MEMORY_PINNED, flight->window);
  if (flight->damaged)
    engine->backend->release(engine->device->handle, CM_MEMORY_PINNED, flight->damaged);
  for (guint j = 0; j < GST_CUDA_MATRIX_MAX_JOBS; j++) {
    if (flight->tracks[j].lane)
      engine->backend->lane_free(flight->tracks[j].lane);
    if (engine->setup.clear_job)
      engine->setup.clear_job(flight->jobs[j]);
  }
  g_clear_pointer(&flight->schema, gst_cuda_matrix_schema_unref);
  g_ptr_array_unref(flight->modified);
  g_ptr_array_unref(flight->blocks);
  g_free(flight);
}

void gst_cuda_matrix_engine_free(GstCudaMatrixEngine *engine) {
  for (guint place = 0; place < GST_CUDA_MATRIX_PLACES; place++)
    g_clear_pointer(&engine->flights[place], flight_free);
  if (engine->group)
    engine->backend->group_free(engine->group);
  g_clear_pointer(&engine->copiers, cm_workers_free);
  gst_clear_object(&engine->allocator);
  gst_cuda_matrix_shelf_close(engine->shelf);
  gst_cuda_matrix_shelf_close(engine->results);
  gst_cuda_matrix_device_unref(engine->device);
  g_free(engine);
}

GstCudaMatrixFlight *gst_cuda_matrix_engine_flight(GstCudaMatrixEngine *engine, guint place,
                                                   GError **error) {
  CmStatus status;
  if (!engine->flights[place] && !(engine->flights[place] = flight_new(engine, &status)))
    gst_cuda_matrix_fail(error, &status);
  return engine->flights[place];
}

void gst_cuda_matrix_engine_launch(GstCudaMatrixEngine *engine) {
  CmStatus ignored;
  if (engine->group)
    engine->backend->flush(engine->group, &ignored);
}

static GstCudaMatrixBlock *take_block(GstCudaMatrixFlight *flight, GstCudaMatrixShelf *shelf,
                                      gsize size, GError **error) {
  CmStatus status;
  GstCudaMatrixBlock *block = gst_cuda_matrix_shelf_take(shelf, size, &status);
  if (block)
    g_ptr_array_add(flight->blocks, block);
  else
    gst_cuda_matrix_fail(error, &status);
  return block;
}

GstCudaMatrixBlock *gst_cuda_matrix_flight_take_block(GstCudaMatrixFlight *flight, gsize size,
                                                      GError **error) {
  return take_block(flight, flight->engine->shelf, size, error);
}

static gboolean ensure_fence(GstCudaMatrixBlock *block, CmStatus *status) {
  if (!block->fence)
    block->fence = block->device->backend->fence_new(block->device->handle, status);
  return block->fence != NULL;
}

gboolean gst_cuda_matrix_flight_take_result(GstCudaMatrixFlight *flight, gsize size,
                                            GError **error) {
  CmStatus status;
  flight->result = take_block(flight, flight->engine->results, size, error);
  return flight->result &&
         (ensure_fence(flight->result, &status) || gst_cuda_matrix_fail(error, &status));
}

GstCudaMatrixBlock *gst_cuda_matrix_flight_own_block(GstCudaMatrixFlight *flight, gsize size,
                                                     GError **error) {
  CmStatus status;
  if (flight->own && flight->own->size < size)
    g_clear_pointer(&flight->own, gst_cuda_matrix_block_unref);
  if (!flight->own &&
      !(flight->own = gst_cuda_matrix_shelf_take(flight->engine->shelf, size, &status)))
    gst_cuda_matrix_fail(error, &status);
  return flight->own;
}

CmLane *gst_cuda_matrix_flight_lane(GstCudaMatrixFlight *flight) {
  flight->track->queued = TRUE;
  return flight->track->lane;
}

void gst_cuda_matrix_flight_choose_job(GstCudaMatrixFlight *flight, guint index) {
  flight->job_index = index;
  flight->slot.job = flight->jobs[index];
  flight->track = &flight->tracks[flight->engine->group ? index : 0];
}

static gboolean branch_off(GstCudaMatrixFlight *flight, CmStatus *status) {
  const GstCudaMatrixEngine *engine = flight->engine;
  const CmBackend *backend = engine->backend;
  GstCudaMatrixTrack *first = flight->tracks, *track = flight->track;
  if (!flight->branching &&
      !(flight->branching = backend->fence_new(engine->device->handle, status)))
    return FALSE;
  if (!track->lane && !(track->lane = backend->member_new(engine->group, status)))
    return FALSE;
  first->queued = track->queued = TRUE;
  return (flight->job_index > 1 || backend->signal(first->lane, flight->branching, status)) &&
         backend->await(track->lane, flight->branching, status);
}

gboolean gst_cuda_matrix_flight_begin_job(GstCudaMatrixFlight *flight, guint index,
                                          GError **error) {
  CmStatus status;
  gst_cuda_matrix_flight_choose_job(flight, index);
  return flight->track == flight->tracks || branch_off(flight, &status) ||
         gst_cuda_matrix_fail(error, &status);
}

gboolean gst_cuda_matrix_flight_fence_off(GstCudaMatrixFlight *flight, GstCudaMatrixBlock *block,
                                          CmStatus *status) {
  const CmBackend *backend = flight->engine->backend;
  return !backend->discrete || (ensure_fence(block, status) &&
                                backend->signal(flight->track->lane, block->fence, status));
}

/* Only this engine takes blocks from that shelf, and not before the flight is cleared. */
gboolean gst_cuda_matrix_flight_let_go_of_result(GstCudaMatrixFlight *flight, GError **error) {
  CmStatus status;
  if (!gst_cuda_matrix_flight_fence_off(flight, flight->result, &status))
    return gst_cuda_matrix_fail(error, &status);
  flight->result->may_be_unfinished = TRUE;
  g_ptr_array_remove_fast(flight->blocks, g_steal_pointer(&flight->result));
  gst_cuda_matrix_engine_launch(flight->engine);
  return TRUE;
}

gsize gst_cuda_matrix_flight_submit(GstCudaMatrixFlight *flight) {
  const GstCudaMatrixEngine *engine = flight->engine;
  const CmBackend *backend = engine->backend;
  if (!has_small_frames(engine) || (backend->discrete && !engine->group))
    return GST_CUDA_MATRIX_RING_BYTES;
  gsize bytes = gst_buffer_get_size(flight->slot.input) +
                (flight->output ? gst_buffer_get_size(flight->output) : 0);
  for (guint j = 0; j < GST_CUDA_MATRIX_MAX_JOBS && flight->tracks[j].queued; j++) {
    bytes += backend->scratch_size(flight->tracks[j].lane);
    if (engine->group)
      backend->submit(flight->tracks[j].lane);
  }
  gst_cuda_matrix_flight_choose_job(flight, 0);
  return bytes;
}

gboolean gst_cuda_matrix_flight_is_ready(const GstCudaMatrixFlight *flight) {
  const GstCudaMatrixEngine *engine = flight->engine;
  return !flight->track->queued || !engine->backend->discrete ||
         (engine->group && engine->backend->has_finished(flight->track->lane));
}

gboolean gst_cuda_matrix_flight_wait(GstCudaMatrixFlight *flight, GError **error) {
  CmStatus status;
  if (flight->track->queued && !flight->engine->backend->wait(flight->track->lane, &status))
    return gst_cuda_matrix_fail(error, &status);
  flight->track->queued = FALSE;
  if (flight->encoded && *flight->damaged) {
    cm_decode_fail(&status);
    return gst_cuda_matrix_encoded_fail(flight->encoded, &status, error);
  }
  if (flight->track->running &&
      !flight->engine->backend->collect(flight->track->lane, flight->engine->setup.operation,
                                        flight->track->running, &status)) {
    flight->track->queued = TRUE; /* collecting may have queued more */
    return gst_cuda_matrix_fail(error, &status);
  }
  return TRUE;
}

void gst_cuda_matrix_flight_unmap(GstCudaMatrixFlight *flight) {
  gst_cuda_matrix_mapping_clear(&flight->input_mapping);
  gst_cuda_matrix_mapping_clear(&flight->output_mapping);
}

GstBuffer *gst_cuda_matrix_flight_withdraw(GstCudaMatrixFlight *flight) {
  CmStatus ignored;
  for (guint j = 0; j < GST_CUDA_MATRIX_MAX_JOBS; j++) {
    GstCudaMatrixTrack *track = &flight->tracks[j];
    if (track->queued)
      flight->engine->backend->wait(track->lane, &ignored);
    *track = (GstCudaMatrixTrack){.lane = track->lane};
  }
  flight->has_effects = flight->has_no_output = flight->downloads = FALSE;
  flight->launched = 0;
  gst_cuda_matrix_flight_choose_job(flight, 0);
  flight->uploaded = flight->result = NULL;
  gst_cuda_matrix_flight_unmap(flight);
  if (flight->blocks->len > 0) { /* else their cache lines can stay with the streaming thread */
    g_ptr_array_set_size(flight->blocks, 0);
    g_ptr_array_set_size(flight->modified, 0);
  }
  g_clear_pointer(&flight->encoded, gst_cuda_matrix_encoded_unref);
  gst_clear_buffer(&flight->output);
  return g_steal_pointer(&flight->slot.input);
}

void gst_cuda_matrix_flight_clear(GstCudaMatrixFlight *flight) {
  GstBuffer *input = gst_cuda_matrix_flight_withdraw(flight);
  gst_clear_buffer(&input);
}
