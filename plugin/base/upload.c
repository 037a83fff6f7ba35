#include "plugin/base/upload.h"

#include "plugin/base/staging.h"
#include "plugin/common/error.h"
#include "plugin/device/interop.h"
#include "plugin/memory/buffer.h"
#include "plugin/memory/decoder.h"
#include "plugin/memory/memory.h"
#include "plugin/memory/pin.h"

/* Bytes on the host, and where they go in a block. */
typedef struct {
  const guint8 *from;
  gsize size, at;
  gboolean is_pageable; /* whatever the flight's path; such a run comes first */
} Run;

gboolean gst_cuda_matrix_flight_is_direct(const GstCudaMatrixFlight *flight) {
  const GstCudaMatrixFrame *frame = &flight->slot.frame;
  for (guint p = 0; p < frame->format->n_planes; p++) {
    if (!gst_cuda_matrix_frame_is_aligned(frame, p, frame->offsets[p]))
      return FALSE;
  }
  GstBuffer *input = flight->slot.input;
  return gst_buffer_n_memory(input) == 1 &&
         gst_cuda_matrix_frame_is_aligned(frame, 0, gst_buffer_peek_memory(input, 0)->offset);
}

void gst_cuda_matrix_frame_place(GstCudaMatrixFrame *frame, guint8 *start) {
  for (guint p = 0; p < frame->format->n_planes; p++)
    frame->planes[p].data = start + frame->offsets[p];
}

static guint8 *map_whole(GstBuffer *buffer, GstMapFlags flags, GstCudaMatrixMapping *mapping,
                         GError **error) {
  mapping->buffer = buffer;
  if (!gst_buffer_map(buffer, &mapping->maps[0], flags)) {
    gst_cuda_matrix_fail_to_map(error);
    return NULL;
  }
  mapping->n_maps = 1;
  return mapping->maps[0].data;
}

gboolean gst_cuda_matrix_flight_map_cuda(GstCudaMatrixFlight *flight, GstCudaMatrixFrame *frame,
                                         GstBuffer *buffer, GstMapFlags flags,
                                         GstCudaMatrixMapping *mapping, GError **error) {
  guint8 *start = map_whole(buffer, flags | GST_CUDA_MATRIX_MAP_CUDA, mapping, error);
  if (!start)
    return FALSE;
  gst_cuda_matrix_frame_place(frame, start);
  return gst_cuda_matrix_interop_await(mapping->maps[0].memory, gst_cuda_matrix_flight_lane(flight),
                                       error);
}

static gboolean send(GstCudaMatrixFlight *flight, GstCudaMatrixBlock *block, const Run *run,
                     gsize total, CmStatus *status) {
  guint8 *to = block->data + run->at;
  if (flight->path == GST_CUDA_MATRIX_PATH_STAGED)
    return gst_cuda_matrix_stage(flight, to, run->from, run->size, run->at, total, status);
  if (run->is_pageable)
    return gst_cuda_matrix_stage(flight, to, run->from, run->size, 0, run->size, status);
  CmCopy copy = {.to = to, .from = run->from, .bytes = run->size, .rows = 1};
  return flight->engine->backend->copy(gst_cuda_matrix_flight_lane(flight), &copy, status);
}

/* `block` is NULL where there was none to be had. */
static GstCudaMatrixBlock *send_all(GstCudaMatrixFlight *flight, GstCudaMatrixBlock *block,
                                    const Run *runs, guint count, gsize total, GError **error) {
  GstCudaMatrixStats *stats = flight->engine->setup.stats;
  gboolean sent = block != NULL;
  CmStatus status;
  gst_cuda_matrix_device_trace(flight->engine->device, "upload");
  for (guint i = 0; sent && i < count; i++) {
    sent = send(flight, block, &runs[i], total, &status) || gst_cuda_matrix_fail(error, &status);
    stats->bytes_up += sent ? runs[i].size : 0;
  }
  gst_cuda_matrix_device_trace(flight->engine->device, NULL);
  stats->uploads += sent ? 1 : 0;
  return sent ? block : NULL;
}

/* Sends the planes in a mask, which have host addresses, each to a well aligned place. */
static gboolean send_planes(GstCudaMatrixFlight *flight, guint mask, GError **error) {
  GstCudaMatrixFrame *frame = &flight->slot.frame;
  CmPlane *planes[CM_MAX_PLANES];
  Run runs[CM_MAX_PLANES] = {0};
  guint count = 0;
  gsize total = 0;
  for (guint p = 0; p < frame->format->n_planes; p++) {
    if (!(mask >> p & 1))
      continue;
    planes[count] = &frame->planes[p];
    runs[count] = (Run){planes[count]->data, gst_cuda_matrix_plane_span(planes[count]),
                        GST_ROUND_UP_N(total, (gsize)256), FALSE};
    total = runs[count].at + runs[count].size;
    count++;
  }
  GstCudaMatrixBlock *block = send_all(
      flight, gst_cuda_matrix_flight_own_block(flight, total, error), runs, count, total, error);
  for (guint i = 0; block && i < count; i++)
    planes[i]->data = block->data + runs[i].at;
  return block != NULL;
}

/* Takes the reference. */
static gboolean use_resident(GstCudaMatrixFlight *flight, GstCudaMatrixBlock *block,
                             GError **error) {
  CmStatus status;
  g_ptr_array_add(flight->blocks, block);
  gst_cuda_matrix_frame_place(&flight->slot.frame, block->data);
  flight->path = GST_CUDA_MATRIX_PATH_RESIDENT;
  flight->uploaded = block;
  return !block->may_be_unfinished ||
         flight->engine->backend->await(gst_cuda_matrix_flight_lane(flight), block->fence,
                                        &status) ||
         gst_cuda_matrix_fail(error, &status);
}

static GstCudaMatrixPath path_of(const GstCudaMatrixFlight *flight, GstBuffer *buffer,
                                 guint8 *start) {
  GstMemory *ours = gst_cuda_matrix_memory_of(buffer);
  if (ours)
    return gst_cuda_matrix_memory_path(ours);
  return gst_buffer_n_memory(buffer) == 1 &&
                 gst_cuda_matrix_pin_in_place(flight->engine->device, buffer, start)
             ? GST_CUDA_MATRIX_PATH_PINNED_IN_PLACE
             : GST_CUDA_MATRIX_PATH_STAGED;
}

/* Sends the index and the bytes to one block, and gives the job their addresses there. */
static gboolean send_encoded(GstCudaMatrixFlight *flight, CmDecodeJob *job, GError **error) {
  gsize index_size = (gsize)(job->n_blocks + 1) * sizeof *job->starts;
  Run runs[] = {{(const guint8 *)job->starts, index_size, 0, TRUE},
                {job->from, (gsize)job->size, GST_ROUND_UP_N(index_size, (gsize)256), FALSE}};
  gsize total = gst_cuda_matrix_shelf_round(runs[1].at + runs[1].size);
  GstCudaMatrixBlock *block =
      send_all(flight, gst_cuda_matrix_flight_take_block(flight, total, error), runs,
               G_N_ELEMENTS(runs), total, error);
  if (!block)
    return FALSE;
  job->starts = (const guint32 *)block->data;
  job->from = block->data + runs[1].at;
  return TRUE;
}

static gboolean launch_decoding(GstCudaMatrixFlight *flight, CmStatus *status) {
  const CmBackend *backend = flight->engine->backend;
  if (!flight->damaged)
    flight->damaged = backend->allocate(flight->engine->device->handle, CM_MEMORY_PINNED,
                                        sizeof *flight->damaged, status);
  if (!flight->damaged)
    return FALSE;
  *flight->damaged = 0;
  flight->decoding.damaged = flight->damaged;
  return backend->launch(gst_cuda_matrix_flight_lane(flight), &cm_decode_operation,
                         &flight->decoding, status);
}

/* The element's own job follows on the lane at once. Where the bytes prove damaged it has worked on
 * rubbish, and gst_cuda_matrix_flight_wait() fails before anyone sees its results. */
static gboolean upload_encoded(GstCudaMatrixFlight *flight, GstCudaMatrixEncoded *encoded,
                               gboolean whole, GError **error) {
  CmDecodeJob *job = &flight->decoding;
  *job = encoded->job;
  flight->encoded = gst_cuda_matrix_encoded_ref(encoded);
  flight->path = path_of(flight, encoded->buffer, encoded->map.data);
  gsize planes_size = (gsize)cm_decode_planes_size(job);
  GstCudaMatrixBlock *frame =
      gst_cuda_matrix_flight_take_block(flight, (gsize)cm_decoded_size(&job->coding), error);
  GstCudaMatrixBlock *planes =
      frame && planes_size ? gst_cuda_matrix_flight_take_block(flight, planes_size, error) : frame;
  if (!planes || !send_encoded(flight, job, error))
    return FALSE;
  job->to = frame->data;
  job->planes = planes_size ? planes->data : NULL;
  gst_cuda_matrix_frame_place(&flight->slot.frame, frame->data);
  flight->uploaded = whole ? frame : NULL;
  CmStatus status;
  return launch_decoding(flight, &status) || gst_cuda_matrix_fail(error, &status);
}

/* A map would do the same, but on all threads whatever `n-threads` says, and its error would
 * overtake the frames in flight. */
static gboolean decode_on_host(GstCudaMatrixFlight *flight, GError **error) {
  g_autoptr(GstCudaMatrixEncoded) encoded = gst_cuda_matrix_buffer_get_encoded(flight->slot.input);
  return !encoded || gst_cuda_matrix_memory_host(
                         gst_cuda_matrix_memory_of(flight->slot.input),
                         flight->engine->backend->discrete ? NULL : flight->track->lane, error);
}

static gboolean upload_direct(GstCudaMatrixFlight *flight, guint planes, gboolean whole,
                              GError **error) {
  GstBuffer *input = flight->slot.input;
  GstMemory *ours = gst_cuda_matrix_memory_of(input);
  GstCudaMatrixBlock *resident =
      ours ? gst_cuda_matrix_memory_get_block(ours, flight->engine->device) : NULL;
  if (resident)
    return use_resident(flight, resident, error);
  g_autoptr(GstCudaMatrixEncoded) encoded = gst_cuda_matrix_buffer_get_encoded(input);
  if (encoded && !gst_cuda_matrix_encoded_is_for_host(encoded))
    return upload_encoded(flight, encoded, whole, error);
  if (!decode_on_host(flight, error))
    return FALSE;
  guint8 *start = map_whole(input, GST_MAP_READ, &flight->input_mapping, error);
  if (!start)
    return FALSE;
  flight->path = path_of(flight, input, start);
  gst_cuda_matrix_frame_place(&flight->slot.frame, start);
  if (!whole)
    return send_planes(flight, planes, error);
  Run all = {start, gst_buffer_get_size(input), 0, FALSE};
  flight->uploaded = send_all(flight, gst_cuda_matrix_flight_take_block(flight, all.size, error),
                              &all, 1, all.size, error);
  if (flight->uploaded)
    gst_cuda_matrix_frame_place(&flight->slot.frame, flight->uploaded->data);
  return flight->uploaded != NULL;
}

static gboolean upload(GstCudaMatrixFlight *flight, guint planes, GstCudaMatrixAccess access,
                       GError **error) {
  GstCudaMatrixSlot *slot = &flight->slot;
  GstMapFlags flags = access == GST_CUDA_MATRIX_WRITE ? GST_MAP_READWRITE : GST_MAP_READ;
  if (!flight->engine->backend->discrete) {
    flight->path = GST_CUDA_MATRIX_PATH_HOST;
    return decode_on_host(flight, error) &&
           gst_cuda_matrix_frame_map(&slot->frame, slot->input, planes, flags,
                                     &flight->input_mapping, error);
  }
  flight->path = GST_CUDA_MATRIX_PATH_STAGED;
  if (!gst_cuda_matrix_flight_is_direct(flight))
    return gst_cuda_matrix_frame_map(&slot->frame, slot->input, planes, GST_MAP_READ,
                                     &flight->input_mapping, error) &&
           send_planes(flight, planes, error);
  GstObject *context = gst_cuda_matrix_interop_context_of(slot->input);
  if (!gst_cuda_matrix_device_is_in(flight->engine->device, context))
    return upload_direct(flight, planes, access != GST_CUDA_MATRIX_READ && !context, error);
  flight->path = GST_CUDA_MATRIX_PATH_CUDA_MEMORY;
  return gst_cuda_matrix_flight_map_cuda(flight, &slot->frame, slot->input, flags,
                                         &flight->input_mapping, error);
}

gboolean gst_cuda_matrix_flight_upload(GstCudaMatrixFlight *flight, guint planes,
                                       GstCudaMatrixAccess access, GError **error) {
  const GstCudaMatrixEngineSetup *setup = &flight->engine->setup;
  if (!upload(flight, planes, access, error))
    return FALSE;
  gst_cuda_matrix_stats_note_path(setup->stats, setup->element, flight->path);
  return TRUE;
}

gboolean gst_cuda_matrix_flight_adopt_input(GstCudaMatrixFlight *flight, GError **error) {
  GstBuffer *input = flight->slot.input;
  flight->slot.input = gst_cuda_matrix_memory_of(input)
                           ? gst_buffer_make_writable(input)
                           : gst_cuda_matrix_buffer_wrap(
                                 flight->engine->allocator, input,
                                 flight->path == GST_CUDA_MATRIX_PATH_PINNED_IN_PLACE, error);
  return flight->slot.input != NULL;
}
