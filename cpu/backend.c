#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "cpu/operations.h"

typedef struct {
  CmDevice base;
  const CmLevel *level;
  CmWorkers *workers;
} Device;

typedef struct {
  CmLane base;
  CmExecutor executor;
  CmWorkspace workspaces[];
} Lane;

static bool had_memory(bool had, const char *purpose, CmStatus *status) {
  return had || cm_fail(status, CM_ERROR_MEMORY, "out of host memory for %s", purpose);
}

static CmDevice *open_device(const CmDeviceRequest *request, CmStatus *status) {
  const CmLevel *level = cm_level_choose(status);
  if (!level)
    return NULL;
  Device *device = malloc(sizeof *device);
  CmWorkers *workers = device ? cm_workers_new(request->threads) : NULL;
  if (!workers) {
    free(device);
    had_memory(false, "the CPU's threads", status);
    return NULL;
  }
  *device = (Device){.base.backend = &cm_cpu_backend, .level = level, .workers = workers};
  int threads = cm_workers_count(workers);
  (void)snprintf(device->base.name, sizeof device->base.name, "CPU (%s, %d thread%s)", level->name,
                 threads, threads == 1 ? "" : "s");
  return &device->base;
}

static void close_device(CmDevice *device) {
  cm_workers_free(((Device *)device)->workers);
  free(device);
}

const char *cm_cpu_device_level(const CmDevice *device) {
  return ((const Device *)device)->level->name;
}

static void *allocate(CmDevice *device, CmMemoryKind kind, size_t size, CmStatus *status) {
  void *memory = cm_allocate_aligned(size);
  if (!memory)
    cm_fail(status, CM_ERROR_MEMORY, "out of host memory for %zu bytes", size);
  return memory;
}

static void release(CmDevice *device, CmMemoryKind kind, void *memory) {
  free(memory);
}

static CmLane *lane_new(CmDevice *base, CmStatus *status) {
  Device *device = (Device *)base;
  int threads = cm_workers_count(device->workers);
  Lane *lane = calloc(1, sizeof *lane + (size_t)threads * sizeof(CmWorkspace));
  if (!lane) {
    had_memory(false, "a queue of work", status);
    return NULL;
  }
  lane->base.device = base;
  lane->executor =
      (CmExecutor){device->level->routines, device->workers, threads, lane->workspaces};
  return &lane->base;
}

static const CmExecutor *executor_of(const CmLane *lane) {
  return &((const Lane *)lane)->executor;
}

static void lane_free(CmLane *lane) {
  const CmExecutor *executor = executor_of(lane);
  for (int thread = 0; thread < executor->threads; thread++)
    cm_workspace_clear(&executor->workspaces[thread]);
  free(lane);
}

static bool copy_rows(CmLane *lane, const CmCopy *copy, CmStatus *status) {
  for (size_t row = 0; row < copy->rows; row++) {
    memcpy((char *)copy->to + row * copy->to_stride,
           (const char *)copy->from + row * copy->from_stride, copy->bytes);
  }
  return true;
}

static bool wait_for_lane(CmLane *lane, CmStatus *status) {
  return true;
}

static bool launch(CmLane *lane, const CmOperationInfo *operation, void *job, CmStatus *status) {
  const CmExecutor *executor = executor_of(lane);
#define RUN(name, Job)                                                                             \
  if (operation == &cm_##name##_operation)                                                         \
    return had_memory(cm_cpu_##name(executor, job), "the operation '" #name "'", status);
  CM_OPERATIONS(RUN)
  return cm_fail(status, CM_ERROR_DEVICE, "the CPU has no operation '%s'", operation->name);
}

static bool collect(CmLane *lane, const CmOperationInfo *operation, void *job, CmStatus *status) {
  return true;
}

static size_t scratch_size(CmLane *lane) {
  const CmExecutor *executor = executor_of(lane);
  size_t size = 0;
  for (int thread = 0; thread < executor->threads; thread++) {
    for (int kind = 0; kind < CM_SCRATCH_KINDS; kind++)
      size += executor->workspaces[thread].kinds[kind].size;
  }
  return size;
}

const CmBackend cm_cpu_backend = {
    .name = "cpu",
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .lane_new = lane_new,
    .lane_free = lane_free,
    .copy = copy_rows,
    .wait = wait_for_lane,
    .launch = launch,
    .collect = collect,
    .scratch_size = scratch_size,
};
