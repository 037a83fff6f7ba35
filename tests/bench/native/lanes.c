#include "tests/bench/native/bench.h"

#include "caps/ops/blockdist.h"
#include "caps/ops/map.h"
#include "caps/ops/pairdist.h"
#include "caps/ops/reduce.h"
#include "caps/ops/transpose.h"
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

size_t bench_job_size(CmOperation operation) {
  static const size_t sizes[CM_OPERATION_COUNT] = {[CM_REDUCE] = sizeof(CmReduceJob),
                                                   [CM_BLOCKDIST] = sizeof(CmBlockdistJob),
                                                   [CM_PAIRDIST] = sizeof(CmPairdistJob),
                                                   [CM_TRANSPOSE] = sizeof(CmTransposeJob),
                                                   [CM_MAP] = sizeof(CmMapJob)};
  return sizes[operation];
}

bool bench_run(CmLane *lane, CmOperation operation, void *job, CmStatus *status) {
  const CmBackend *backend = lane->device->backend;
  const CmKernel *kernel = backend->kernels[operation];
  return kernel->launch(lane, job, status) && backend->wait(lane, status) &&
         (!kernel->collect || kernel->collect(lane, job, status));
}
