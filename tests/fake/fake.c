#include "tests/fake/fake.h"

#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "gpu/gpu.h"
#include "tests/fake/lanes.h"
#include "tests/fake/ranges.h"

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

static bool copy(CmLane *lane, const CmCopy *copy, CmStatus *status) {
  LOCKED;
  Place to = place_of(copy->to, (copy->rows - 1) * copy->to_stride + copy->bytes);
  Place from = place_of(copy->from, (copy->rows - 1) * copy->from_stride + copy->bytes);
  g_assert_true(to == DEVICE || from == DEVICE);
  fake.counts.pageable_copies += to == PAGEABLE || from == PAGEABLE;
  return enqueue(lane, &(Step){.copy = *copy}, "copy", status);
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
    .wait = lane_wait,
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
    .submit = member_submit,
    .flush = group_flush,
    .has_finished = member_has_finished,
    .scratch_size = scratch_size,
};
