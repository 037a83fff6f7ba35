#include "tests/fake/fake.h"

#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "gpu/gpu.h"
#include "tests/fake/ranges.h"

typedef struct {
  CmDevice device;
  CmDevice *cpu;
} Device;

struct CmGroup {
  CmDevice *device;
  GSList *members;
  guint64 flushes;
  guint64 failed_flush; /* 0, or the first whose members fail */
  CmStatus failure;
};

typedef struct {
  CmLane lane;
  CmLane *cpu;
  GQueue queue;
  guint64 number;
  guint64 done; /* steps */
  CmStatus failure;

  CmGroup *group;
  gboolean submitted;
  guint64 flush; /* the one that took its steps; 0 while it has steps that none has */
} Lane;

struct CmFence {
  guint64 lane; /* its number, since a fence can outlive it; 0 for none */
  guint64 steps;
};

/* A copy, a job or a wait for a fence. */
typedef struct {
  CmCopy copy;
  const CmOperationInfo *operation;
  void *job;
  CmFence after;
} Step;

static struct {
  GMutex lock;
  GCond released;
  gboolean held, lost, unplugged;
  guint64 failing_call;
  FakeCounts counts;
  GSList *lanes;
} fake;

#define LOCKED g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&fake.lock)

FakeCounts fake_counts(void) {
  LOCKED;
  return fake.counts;
}

void fake_hold(gboolean held) {
  LOCKED;
  fake.held = held;
  g_cond_broadcast(&fake.released);
}

void fake_fail(guint64 nth, gboolean lost) {
  LOCKED;
  fake.failing_call = nth ? fake.counts.calls + nth : 0;
  fake.lost = lost;
}

void fake_unplug(gboolean unplugged) {
  LOCKED;
  fake.unplugged = unplugged;
}

static bool works(const char *call, CmCode code, CmStatus *status) {
  guint64 number = ++fake.counts.calls;
  if (!fake.failing_call || number < fake.failing_call ||
      (number > fake.failing_call && !fake.lost))
    return true;
  fake.counts.faults++;
  fake.counts.last_fault_refused_pinning = strstr(call, "pin") != NULL;
  return cm_fail(status, fake.lost ? CM_ERROR_DEVICE : code, FAKE_FAULT " in %s", call);
}

static gint64 *bytes_in(Place place) {
  return place == DEVICE ? &fake.counts.device_bytes : &fake.counts.pinned_bytes;
}

static void add_range(const void *data, size_t size, Place place) {
  range_add(data, size, place);
  *bytes_in(place) += (gint64)size;
}

static void remove_range(const void *data, Place place) {
  *bytes_in(place) -= (gint64)range_remove(data, place);
}

static void check_job(const CmOperationInfo *operation, const void *job) {
  CmSpan spans[CM_MAX_SPANS] = {0};
  operation->device_spans(job, spans);
  for (const CmSpan *span = spans; span < spans + CM_MAX_SPANS; span++) {
    if (!span->data)
      continue;
    g_assert_true(place_of(span->data, (size_t)span->size) == DEVICE);
    g_assert_true(((guintptr)span->data | (guintptr)span->stride) % (guintptr)span->alignment == 0);
  }
}

/* NOLINTNEXTLINE(misc-no-recursion): a fence only ever points back in time */
static void run_until(Lane *lane, guint64 steps) {
  while (lane->done < steps) {
    g_autofree Step *step = g_queue_pop_head(&lane->queue);
    lane->done++;
    for (const GSList *other = fake.lanes; step->after.lane && other; other = other->next) {
      if (((Lane *)other->data)->number == step->after.lane)
        run_until(other->data, step->after.steps);
    }
    for (size_t row = 0; row < step->copy.rows; row++)
      memcpy((guint8 *)step->copy.to + row * step->copy.to_stride,
             (const guint8 *)step->copy.from + row * step->copy.from_stride, step->copy.bytes);
    if (step->job) {
      check_job(step->operation, step->job);
      cm_cpu_backend.launch(lane->cpu, step->operation, step->job, &lane->failure);
    }
  }
}

static guint64 steps_queued(const Lane *lane) {
  return lane->done + lane->queue.length;
}

static bool enqueue(CmLane *lane, const Step *step, const char *call, CmStatus *status) {
  if (!works(call, CM_ERROR_DEVICE, status))
    return false;
  g_assert_false(((Lane *)lane)->submitted);
  g_queue_push_tail(&((Lane *)lane)->queue, g_memdup2(step, sizeof *step));
  ((Lane *)lane)->flush = 0;
  return true;
}

static CmDevice *open_device(const CmDeviceRequest *request, CmStatus *status) {
  LOCKED;
  if (fake.unplugged) {
    cm_fail(status, CM_ERROR_NO_DEVICE, "the NVIDIA driver sees no CUDA device");
    return NULL;
  }
  if (request->id != 0) {
    cm_fail(status, CM_ERROR_DEVICE, "there is no CUDA device %d; this machine has 1", request->id);
    return NULL;
  }
  if (!works("open", CM_ERROR_DEVICE, status))
    return NULL;
  Device *device = g_new(Device, 1);
  *device = (Device){{.backend = &cm_gpu_backend, .name = "a simulated GPU"},
                     cm_cpu_backend.open(&(CmDeviceRequest){.threads = 1}, status)};
  fake.counts.objects++;
  return &device->device;
}

static void close_device(CmDevice *device) {
  LOCKED;
  cm_cpu_backend.close(((Device *)device)->cpu);
  g_free(device);
  fake.counts.objects--;
}

static void *allocate(CmDevice *device, CmMemoryKind kind, size_t size, CmStatus *status) {
  LOCKED;
  if (!works(kind == CM_MEMORY_DEVICE ? "allocate on the device" : "allocate pinned memory",
             CM_ERROR_MEMORY, status))
    return NULL;
  void *memory = cm_cpu_backend.allocate(((Device *)device)->cpu, kind, size, status);
  if (!memory)
    return NULL;
  add_range(memory, size, kind == CM_MEMORY_DEVICE ? DEVICE : PINNED);
  fake.counts.allocations++;
  return memset(memory, 0xa5, size);
}

static void release(CmDevice *device, CmMemoryKind kind, void *memory) {
  LOCKED;
  remove_range(memory, kind == CM_MEMORY_DEVICE ? DEVICE : PINNED);
  cm_cpu_backend.release(((Device *)device)->cpu, kind, memory);
}

static bool pin(CmDevice *device, void *memory, size_t size, CmStatus *status) {
  LOCKED;
  if (!works("pin", CM_ERROR_MEMORY, status))
    return false;
  add_range(memory, size, PINNED);
  fake.counts.pins++;
  return true;
}

static void unpin(CmDevice *device, void *memory) {
  LOCKED;
  remove_range(memory, PINNED);
}

static CmLane *lane_new(CmDevice *device, CmStatus *status) {
  LOCKED;
  if (!works("lane_new", CM_ERROR_MEMORY, status))
    return NULL;
  Lane *lane = g_new0(Lane, 1);
  lane->lane.device = device;
  lane->number = fake.counts.calls;
  lane->cpu = cm_cpu_backend.lane_new(((Device *)device)->cpu, status);
  fake.lanes = g_slist_prepend(fake.lanes, lane);
  fake.counts.objects++;
  return &lane->lane;
}

static void lane_free(CmLane *base) {
  LOCKED;
  Lane *lane = (Lane *)base;
  g_assert_true(g_queue_is_empty(&lane->queue));
  fake.lanes = g_slist_remove(fake.lanes, lane);
  if (lane->group)
    lane->group->members = g_slist_remove(lane->group->members, lane);
  cm_cpu_backend.lane_free(lane->cpu);
  g_free(lane);
  fake.counts.objects--;
}

static bool copy(CmLane *lane, const CmCopy *copy, CmStatus *status) {
  LOCKED;
  Place to = place_of(copy->to, (copy->rows - 1) * copy->to_stride + copy->bytes);
  Place from = place_of(copy->from, (copy->rows - 1) * copy->from_stride + copy->bytes);
  g_assert_true(to == DEVICE || from == DEVICE);
  fake.counts.pageable_copies += to == PAGEABLE || from == PAGEABLE;
  return enqueue(lane, &(Step){.copy = *copy}, "copy", status);
}

static void fail_from(CmGroup *group, guint64 flush, const CmStatus *status) {
  if (group->failed_flush && group->failed_flush <= flush)
    return;
  group->failed_flush = flush;
  group->failure = *status;
}

static void flush_group(CmGroup *group) {
  guint64 count = 0;
  for (const GSList *item = group->members; item; item = item->next) {
    Lane *member = item->data;
    count += member->submitted;
    member->flush = member->submitted ? group->flushes + 1 : member->flush;
    member->submitted = FALSE;
  }
  if (count == 0)
    return;
  CmStatus status;
  group->flushes++;
  fake.counts.flushes++;
  if (!works("flush", CM_ERROR_DEVICE, &status))
    fail_from(group, group->flushes, &status);
}

/* All members of its flush finish with it, in an order that is not that of their frames. */
static bool finish_flush(Lane *lane, bool waited, CmStatus *status) {
  CmGroup *group = lane->group;
  if (!waited)
    fail_from(group, lane->flush, status);
  *status = group->failure;
  if (group->failed_flush && group->failed_flush <= lane->flush)
    return false;
  for (const GSList *item = group->members; item; item = item->next) {
    if (((Lane *)item->data)->flush == lane->flush)
      run_until(item->data, steps_queued(item->data));
  }
  return true;
}

static bool wait_for(CmLane *base, CmStatus *status) {
  LOCKED;
  Lane *lane = (Lane *)base;
  if (lane->group && lane->flush == 0) {
    lane->submitted = TRUE;
    flush_group(lane->group);
  }
  while (fake.held)
    g_cond_wait(&fake.released, &fake.lock);
  bool waited = works("wait", CM_ERROR_DEVICE, status);
  if (!(lane->group ? finish_flush(lane, waited, status) : waited)) {
    lane->done = steps_queued(lane);
    g_queue_clear_full(&lane->queue, g_free);
    return false;
  }
  run_until(lane, steps_queued(lane));
  *status = lane->failure;
  lane->failure.code = CM_OK;
  return status->code == CM_OK;
}

static CmFence *fence_new(CmDevice *device, CmStatus *status) {
  LOCKED;
  if (!works("fence_new", CM_ERROR_MEMORY, status))
    return NULL;
  fake.counts.objects++;
  return g_new0(CmFence, 1);
}

static void fence_free(CmDevice *device, CmFence *fence) {
  LOCKED;
  g_free(fence);
  fake.counts.objects--;
}

static bool signal_fence(CmLane *lane, CmFence *fence, CmStatus *status) {
  LOCKED;
  *fence = (CmFence){((Lane *)lane)->number, steps_queued((Lane *)lane)};
  return works("signal", CM_ERROR_DEVICE, status);
}

static bool await_fence(CmLane *lane, CmFence *fence, CmStatus *status) {
  LOCKED;
  return enqueue(lane, &(Step){.after = *fence}, "await", status);
}

static bool launch(CmLane *lane, const CmOperationInfo *operation, void *job, CmStatus *status) {
  LOCKED;
  fake.counts.launches++;
  return enqueue(lane, &(Step){.operation = operation, .job = job}, "launch", status);
}

static bool collect(CmLane *lane, const CmOperationInfo *operation, void *job, CmStatus *status) {
  LOCKED;
  return works("collect", CM_ERROR_DEVICE, status) &&
         cm_cpu_backend.collect(((Lane *)lane)->cpu, operation, job, status);
}

static CmGroup *group_new(CmDevice *device, CmStatus *status) {
  LOCKED;
  if (!works("group_new", CM_ERROR_MEMORY, status))
    return NULL;
  fake.counts.objects++;
  return g_memdup2(&(CmGroup){.device = device}, sizeof(CmGroup));
}

static void group_free(CmGroup *group) {
  LOCKED;
  g_assert_null(group->members);
  g_free(group);
  fake.counts.objects--;
}

static CmLane *member_new(CmGroup *group, CmStatus *status) {
  Lane *lane = (Lane *)lane_new(group->device, status);
  LOCKED;
  if (lane) {
    lane->group = group;
    group->members = g_slist_prepend(group->members, lane);
  }
  return (CmLane *)lane;
}

static void submit(CmLane *member) {
  LOCKED;
  ((Lane *)member)->submitted = ((Lane *)member)->flush == 0;
}

static bool flush(CmGroup *group, CmStatus *status) {
  LOCKED;
  flush_group(group);
  *status = group->failure;
  return !group->failed_flush;
}

static bool has_finished(CmLane *member) {
  LOCKED;
  return g_queue_is_empty(&((Lane *)member)->queue);
}

static size_t scratch_size(CmLane *lane) {
  LOCKED;
  return cm_cpu_backend.scratch_size(((Lane *)lane)->cpu);
}

const CmBackend cm_gpu_backend = {
    .name = "cuda",
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .lane_new = lane_new,
    .lane_free = lane_free,
    .copy = copy,
    .wait = wait_for,
    .launch = launch,
    .collect = collect,
    .discrete = true,
    .pin = pin,
    .unpin = unpin,
    .fence_new = fence_new,
    .fence_free = fence_free,
    .signal = signal_fence,
    .await = await_fence,
    .group_new = group_new,
    .group_free = group_free,
    .member_new = member_new,
    .submit = submit,
    .flush = flush,
    .has_finished = has_finished,
    .scratch_size = scratch_size,
};
