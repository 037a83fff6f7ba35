/* The table that a back end fills. Any thread may call any entry. One lane is used by one thread
 * at a time, but for `copy`, which several may call at once. */
#pragma once

#include "caps/operation.h"
#include "caps/status.h"

CM_BEGIN_DECLS

typedef struct CmBackend CmBackend;

/* A GPU in one CUDA context, or the CPU with its threads. A back end's own struct begins so. */
typedef struct {
  const CmBackend *backend;
  int id;        /* the CUDA ordinal */
  void *context; /* the CUcontext */
  char name[96];
} CmDevice;

/* An ordered queue of work, with the scratch memory of the operations that run on it. A back
 * end's own struct begins so. */
typedef struct {
  CmDevice *device;
} CmLane;

/* Lanes whose work goes to the device together, so that many small frames share each launch. */
typedef struct CmGroup CmGroup;

enum { CM_MAX_FLUSHES = 4 };

/* A point in one lane's queue, which other lanes can wait for. */
typedef struct CmFence CmFence;

typedef struct {
  int id;        /* CUDA: the ordinal, where no context is given */
  void *context; /* CUDA: someone's CUcontext to work in; NULL for the device's primary one */
  int threads;   /* CPU: 0 is automatic */
} CmDeviceRequest;

typedef enum {
  CM_MEMORY_DEVICE, /* what the kernels read: ordinary memory on the CPU */
  CM_MEMORY_PINNED, /* host memory that crosses the link at its full rate */
} CmMemoryKind;

/* `rows` runs of `bytes`, each side on the host or on a device. */
typedef struct {
  void *to;
  const void *from;
  size_t bytes, rows;
  size_t to_stride, from_stride; /* unused for one row */
} CmCopy;

struct CmBackend {
  const char *name;

  CmDevice *(*open)(const CmDeviceRequest *request, CmStatus *status);
  void (*close)(CmDevice *device);

  /* Aligned to 64 bytes or more. */
  void *(*allocate)(CmDevice *device, CmMemoryKind kind, size_t size, CmStatus *status);
  void (*release)(CmDevice *device, CmMemoryKind kind, void *memory);

  CmLane *(*lane_new)(CmDevice *device, CmStatus *status);
  void (*lane_free)(CmLane *lane);
  bool (*copy)(CmLane *lane, const CmCopy *copy, CmStatus *status);
  /* Returns when all that was queued has finished, or has failed. A long wait sleeps. */
  bool (*wait)(CmLane *lane, CmStatus *status);

  /* Queues an operation's job; the CPU runs it here. Scratch grows to the job's needs and is then
   * reused. */
  bool (*launch)(CmLane *lane, const CmOperationInfo *operation, void *job, CmStatus *status);
  /* After `wait`: completes the job's results, which last until the lane's next launch. */
  bool (*collect)(CmLane *lane, const CmOperationInfo *operation, void *job, CmStatus *status);

  /* The rest is set only where the device lies across a link; the CPU reads frames in place. */
  bool discrete;
  bool (*pin)(CmDevice *device, void *memory, size_t size, CmStatus *status);
  void (*unpin)(CmDevice *device, void *memory);
  CmFence *(*fence_new)(CmDevice *device, CmStatus *status);
  void (*fence_free)(CmDevice *device, CmFence *fence);
  /* Moves the fence to the present end of the lane's queue. */
  bool (*signal)(CmLane *lane, CmFence *fence, CmStatus *status);
  /* Holds the lane's later work back until the fence has been passed. */
  bool (*await)(CmLane *lane, CmFence *fence, CmStatus *status);
  /* The same for all that is queued on someone's CUstream in the device's context. */
  bool (*await_stream)(CmLane *lane, void *stream, CmStatus *status);
  /* Optional: opens a named range for profilers on this thread; NULL closes it. */
  void (*trace)(const char *range);

  /* Optional, all or none. A member of a group is a lane like any other, with the same results, but
   * it costs next to nothing to make, and the work that it is given is only recorded. So both sides
   * of a copy, and a stream that is awaited, must last until `wait`. A member's work keeps its
   * order; between members only fences do. `wait` and `lane_free` submit and flush what they need,
   * and so does an `await` on any other lane. */
  CmGroup *(*group_new)(CmDevice *device, CmStatus *status);
  void (*group_free)(CmGroup *group); /* after its members; fences may outlast it */
  CmLane *(*member_new)(CmGroup *group, CmStatus *status);
  /* Lets the next flush take the member's work. Another thread's flush thus splits no frame. */
  void (*submit)(CmLane *member);
  /* Sends the work of all submitted members. Up to CM_MAX_FLUSHES overlap on the device; one more
   * waits for the oldest. After a failure, the group sends nothing more. */
  bool (*flush)(CmGroup *group, CmStatus *status);
  /* Whether `wait` is known to return at once, as it is for all members of a flush once one of them
   * has been waited for. Asks no driver. */
  bool (*has_finished)(CmLane *member);

  /* On every back end: the bytes that a lane, of a group or not, holds as scratch. */
  size_t (*scratch_size)(CmLane *lane);
};

CM_END_DECLS
