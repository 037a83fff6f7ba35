#include "plugin/base/staging.h"

#include <string.h>

enum {
  PIECE = 1 << 20,   /* queueing a piece costs a few microseconds, and crossing takes twenty */
  WINDOW = 64 << 20, /* larger frames go through it in turns */
  MOST_THREADS = 8,  /* enough to keep PCIe 5 busy */
};

typedef struct {
  CmLane *lane;
  guint8 *to, *window;
  const guint8 *from;
  gsize size;
  atomic_bool failed;
  CmStatus *status;
} Turn;

static void stage_piece(void *data, int64_t piece, int thread) {
  Turn *turn = data;
  gsize at = (gsize)piece * PIECE, size = MIN(turn->size - at, (gsize)PIECE);
  CmCopy copy = {.to = turn->to + at, .from = turn->window + at, .bytes = size, .rows = 1};
  CmStatus status;
  memcpy(turn->window + at, turn->from + at, size);
  if (!turn->lane->device->backend->copy(turn->lane, &copy, &status) &&
      !atomic_exchange(&turn->failed, TRUE))
    *turn->status = status;
}

static gboolean run(GstCudaMatrixEngine *engine, Turn *turn) {
  int64_t pieces = (int64_t)((turn->size + PIECE - 1) / PIECE);
  if (pieces > 1 && !engine->copiers) {
    gint automatic = MIN(cm_usable_cpus(), MOST_THREADS);
    engine->copiers = cm_workers_new(engine->setup.threads ? engine->setup.threads : automatic);
  }
  if (pieces > 1 && engine->copiers) {
    cm_workers_run(engine->copiers, pieces, stage_piece, turn);
  } else {
    for (int64_t piece = 0; piece < pieces; piece++)
      stage_piece(turn, piece, 0);
  }
  return !turn->failed;
}

static gboolean ensure_window(GstCudaMatrixFlight *flight, gsize size, CmStatus *status) {
  const CmBackend *backend = flight->engine->backend;
  CmDevice *device = flight->engine->device->handle;
  if (flight->window_size >= size)
    return TRUE;
  if (flight->window)
    backend->release(device, CM_MEMORY_PINNED, flight->window);
  flight->window = backend->allocate(device, CM_MEMORY_PINNED, size, status);
  flight->window_size = flight->window ? size : 0;
  return flight->window != NULL;
}

gboolean gst_cuda_matrix_stage(GstCudaMatrixFlight *flight, guint8 *to, const guint8 *from,
                               gsize size, gsize at, gsize total, CmStatus *status) {
  if (!ensure_window(flight, MIN(total, (gsize)WINDOW), status))
    return FALSE;
  CmLane *lane = gst_cuda_matrix_flight_lane(flight);
  gboolean in_turns = total > WINDOW;
  for (gsize done = 0; done < size; done += WINDOW) {
    Turn turn = {.lane = lane,
                 .to = to + done,
                 .window = flight->window + (in_turns ? 0 : at),
                 .from = from + done,
                 .size = MIN(size - done, (gsize)WINDOW),
                 .status = status};
    if ((in_turns && !flight->engine->backend->wait(lane, status)) || !run(flight->engine, &turn))
      return FALSE;
  }
  return TRUE;
}
