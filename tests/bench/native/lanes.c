#include "tests/bench/native/bench.h"

#include <string.h>

#include "caps/ops/list.h"
#include "cpu/cpu.h"
#include "gpu/gpu.h"

CmLane *bench_open(bool cuda, int threads, CmStatus *status) {
  const CmBackend *backend = cuda ? &cm_gpu_backend : &cm_cpu_backend;
  CmDevice *device = backend->open(&(CmDeviceRequest){.threads = threads}, status);
  if (!device)
    return NULL;
  CmLane *lane = backend->lane_new(device, status);
  if (!lane)
    backend->close(device);
  return lane;
}

void bench_close(CmLane *lane) {
  CmDevice *device = lane->device;
  device->backend->lane_free(lane);
  device->backend->close(device);
}

const char *bench_device_name(const CmLane *lane) {
  return lane->device->name;
}

void *bench_allocate(CmLane *lane, size_t size, CmStatus *status) {
  return lane->device->backend->allocate(lane->device, CM_MEMORY_DEVICE, size, status);
}

void bench_release(CmLane *lane, void *memory) {
  lane->device->backend->release(lane->device, CM_MEMORY_DEVICE, memory);
}

bool bench_copy(CmLane *lane, void *to, const void *from, size_t size, CmStatus *status) {
  const CmBackend *backend = lane->device->backend;
  CmCopy copy = {.to = to, .from = from, .bytes = size, .rows = 1};
  return backend->copy(lane, &copy, status) && backend->wait(lane, status);
}

const CmOperationInfo *bench_operation(const char *name, size_t job_size) {
#define ENTRY(name, Job) &cm_##name##_operation,
  static const CmOperationInfo *const all[] = {CM_OPERATIONS(ENTRY) NULL};
  const CmOperationInfo *const *each = all;
  while (*each && (strcmp((*each)->name, name) != 0 || (*each)->job_size != job_size))
    each++;
  return *each;
}

bool bench_run(CmLane *lane, const CmOperationInfo *operation, void *job, CmStatus *status) {
  const CmBackend *backend = lane->device->backend;
  return backend->launch(lane, operation, job, status) && backend->wait(lane, status) &&
         backend->collect(lane, operation, job, status);
}
