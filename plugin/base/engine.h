/* What an element holds on its back end for frames of one size: a flight for each frame in flight,
 * and the memory that they recycle. A new size gets a new engine, so nothing of the old is kept. */
#pragma once

#include "cpu/workers.h"
#include "plugin/base/ring.h"
#include "plugin/base/slot.h"
#include "plugin/common/followers.h"
#include "plugin/device/block.h"
#include "plugin/device/stats.h"
#include "plugin/memory/encoded.h"
#include "plugin/results/schema.h"

G_BEGIN_DECLS

enum { GST_CUDA_MATRIX_MAX_DEPTH = 16, GST_CUDA_MATRIX_MAX_JOBS = 3 };

typedef struct GstCudaMatrixEngine GstCudaMatrixEngine;

/* A lane, and what the present frame has put on it. */
typedef struct {
  CmLane *lane;
  gboolean queued;
  gpointer running; /* the job whose results the lane has, or is going to have */
} GstCudaMatrixTrack;

/* A slot, with all that only the base classes see. */
typedef struct {
  GstCudaMatrixSlot slot;
  GstCudaMatrixEngine *engine;
  /* In a group each job has its own, once it is needed. Else they take turns on the first. */
  GstCudaMatrixTrack tracks[GST_CUDA_MATRIX_MAX_JOBS];
  CmFence *branching;                      /* on the first, for the others */
  gpointer jobs[GST_CUDA_MATRIX_MAX_JOBS]; /* one for each measured component */
  GstCudaMatrixBlock *own; /* for uploads that no one else sees; NULL until there is one */
  guint8 *window;          /* pinned, for staging */
  gsize window_size;
  guint32 *damaged;            /* pinned, for the job that decodes; NULL until there is one */
  GstCudaMatrixSchema *schema; /* of its latest frame's records */

  /* Of the present frame. */
  GstClockTime arrival;
  guint job_index;           /* which of them the slot has */
  GstCudaMatrixTrack *track; /* that job's */
  guint launched;            /* a bit for each job, queued or waiting for its turn */
  GstCudaMatrixPath path;
  GstCudaMatrixEncoded *encoded; /* a reference, where the lane decodes the input */
  GstCudaMatrixBlock *uploaded;  /* the whole input, where that was asked for */
  GstCudaMatrixBlock *result;    /* the whole output, unless that is CUDA or host memory */
  GPtrArray *blocks;             /* all that the lane's work reads or writes */
  GPtrArray *modified;           /* those that hold state, until the job is queued */
  gboolean has_effects;          /* on later frames, so it cannot be begun again */
  gboolean has_no_output;
  gboolean downloads; /* its result, ahead of a map */
  GstBuffer *output;
  gint64 number;
  guint first_component;
  gboolean posts;                                     /* its records go on the bus too */
  GstCudaMatrixMapping input_mapping, output_mapping; /* last, since most of these is seldom used */
  CmDecodeJob decoding;

  max_align_t room_for_jobs[];
} GstCudaMatrixFlight;

typedef struct {
  GstElement *element;
  GstCudaMatrixStats *stats;
  gsize frame_size;
  gint threads;
  const CmOperationInfo *operation;
  gsize job_size;
  void (*clear_job)(gpointer job);
} GstCudaMatrixEngineSetup;

struct GstCudaMatrixEngine {
  GstCudaMatrixEngineSetup setup;
  GstCudaMatrixDevice *device;
  const CmBackend *backend;
  GstCudaMatrixShelf *shelf;   /* of device memory */
  GstCudaMatrixShelf *results; /* the same for new frames, which come back at other times */
  CmGroup *group;              /* of the flights' lanes; NULL where each has its own */
  GstAllocator *allocator;     /* NULL where the back end reads the host's memory */
  CmWorkers *copiers;          /* NULL until a large frame is staged */
  GstCudaMatrixFlight *flights[GST_CUDA_MATRIX_PLACES]; /* NULL until a place is first used */
};

GstCudaMatrixEngine *gst_cuda_matrix_engine_new(const GstCudaMatrixEngineSetup *setup,
                                                GstCudaMatrixDevice *device, CmStatus *status);
void gst_cuda_matrix_engine_free(GstCudaMatrixEngine *engine);

/* The flight of a place in the ring, which is made if need be. */
GstCudaMatrixFlight *gst_cuda_matrix_engine_flight(GstCudaMatrixEngine *engine, guint place,
                                                   GError **error);

/* Starts the work of all flights that have been submitted. A failure is left to their waits. */
void gst_cuda_matrix_engine_launch(GstCudaMatrixEngine *engine);

/* Device memory that lasts until the flight is cleared; not a reference. The second is `result`. */
GstCudaMatrixBlock *gst_cuda_matrix_flight_take_block(GstCudaMatrixFlight *flight, gsize size,
                                                      GError **error);
gboolean gst_cuda_matrix_flight_take_result(GstCudaMatrixFlight *flight, gsize size,
                                            GError **error);

/* The same, which stays with the flight from frame to frame, and must never be passed on. */
GstCudaMatrixBlock *gst_cuda_matrix_flight_own_block(GstCudaMatrixFlight *flight, gsize size,
                                                     GError **error);

/* The lane, to queue work on. */
CmLane *gst_cuda_matrix_flight_lane(GstCudaMatrixFlight *flight);

/* Other lanes that take the block from now on wait for what this one has queued. */
gboolean gst_cuda_matrix_flight_fence_off(GstCudaMatrixFlight *flight, GstCudaMatrixBlock *block,
                                          CmStatus *status);

/* After the submit: starts the work, and leaves `result` to its other holders, behind its fence. */
gboolean gst_cuda_matrix_flight_let_go_of_result(GstCudaMatrixFlight *flight, GError **error);

/* The first readies a job's track, behind the frame's upload. Both give the slot that job. */
gboolean gst_cuda_matrix_flight_begin_job(GstCudaMatrixFlight *flight, guint index, GError **error);
void gst_cuda_matrix_flight_choose_job(GstCudaMatrixFlight *flight, guint index);

/* All of the frame's work is on the lane. Returns the bytes that it counts for in the ring. */
gsize gst_cuda_matrix_flight_submit(GstCudaMatrixFlight *flight);

/* Whether the next would return at once. */
gboolean gst_cuda_matrix_flight_is_ready(const GstCudaMatrixFlight *flight);

/* Waits for the job's lane, and completes the job's results. Fails on a frame that it found
 * damaged. */
gboolean gst_cuda_matrix_flight_wait(GstCudaMatrixFlight *flight, GError **error);

/* Lets go of the frame, once the back end has. The first gives its input back. */
GstBuffer *gst_cuda_matrix_flight_withdraw(GstCudaMatrixFlight *flight);
void gst_cuda_matrix_flight_clear(GstCudaMatrixFlight *flight);

void gst_cuda_matrix_flight_unmap(GstCudaMatrixFlight *flight);

G_END_DECLS
