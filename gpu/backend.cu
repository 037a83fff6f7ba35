// The CUDA back end's table: contexts, memory, lanes, fences and groups.
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>

#include "gpu/driver.cuh"
#include "gpu/gpu.h"
#include "gpu/lanes/allocations.cuh"
#include "gpu/lanes/direct.cuh"
#include "gpu/lanes/group.cuh"

struct CmGroup {
  std::shared_ptr<cm::Group> group;
};

namespace cm {
namespace {

int count_devices() {
  if (driver().push == nullptr)
    fail(CM_ERROR_NO_DEVICE, "%s", "no NVIDIA driver is installed (libcuda.so.1 was not found)");
  int count = 0;
  cudaError_t error = cudaGetDeviceCount(&count);
  if (error == cudaErrorNoDevice || error == cudaErrorStubLibrary)
    fail(CM_ERROR_NO_DEVICE, "%s", "the NVIDIA driver sees no CUDA device");
  check(error, "start");
  return count;
}

// Retained for the life of the process, as the CUDA runtime does: a context takes a third of a
// second to create, which a pipeline that restarts should not pay again.
CUcontext primary_context(int id) {
  static std::mutex lock;
  static std::map<int, CUcontext> retained;
  std::lock_guard<std::mutex> guard(lock);
  CUcontext &context = retained[id];
  if (context == nullptr)
    check_driver(driver().retain(&context, id), "create a context");
  return context;
}

__global__ void probe_kernel() {}

void describe(Device &device) {
  auto attribute = [&](cudaDeviceAttr which) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, device.id), "describe the device");
    return value;
  };
  check(cudaGetDevice(&device.id), "find the context's device");
  check_driver(driver().get_name(device.name, sizeof device.name, device.id), "name the device");
  device.multiprocessors = attribute(cudaDevAttrMultiProcessorCount);
  // Tests plan for fewer, so that small frames take the paths of large ones.
  if (const char *cap = getenv("CUDAMATRIX_CUDA_MULTIPROCESSORS"))
    device.multiprocessors =
        static_cast<int>(std::clamp<long>(strtol(cap, nullptr, 10), 1, device.multiprocessors));
  device.shared_bytes = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  int architecture = 10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                     attribute(cudaDevAttrComputeCapabilityMinor);

  cudaFuncAttributes probe;
  if (cudaFuncGetAttributes(&probe, probe_kernel) != cudaSuccess)
    fail(CM_ERROR_DEVICE, "this build has no code for the %s (%s); add %d to -Darchitectures",
         device.name, cudaGetErrorString(cudaGetLastError()), architecture);
  device.compiled_for = probe.ptxVersion;
}

CmDevice *open_device(const CmDeviceRequest *request, CmStatus *status) {
  std::unique_ptr<OpenDevice> device;
  bool opened = caught(status, [&] {
    int count = count_devices();
    if (request->context == nullptr && (request->id < 0 || request->id >= count))
      fail(CM_ERROR_DEVICE, "there is no CUDA device %d; this machine has %d", request->id, count);
    device = std::make_unique<OpenDevice>();
    device->backend = &cm_gpu_backend;
    device->context = request->context ? request->context : primary_context(request->id);
    ContextScope scope(device.get());
    describe(*device);
  });
  return opened ? device.release() : nullptr;
}

void close_device(CmDevice *device) {
  delete static_cast<OpenDevice *>(device);
}

// Kernels load the padding and ignore it; a sanitizer would take that for a fault if it were unset.
void clear_padding(void *memory, size_t size) {
  if (size % 16 == 0)
    return;
  check(cudaMemsetAsync(static_cast<char *>(memory) + size, 0, 16 - size % 16, cudaStreamPerThread),
        "clear memory");
  check(cudaStreamSynchronize(cudaStreamPerThread), "clear memory");
}

void *allocate(CmDevice *device, CmMemoryKind kind, size_t size, CmStatus *status) {
  void *memory = nullptr;
  bool made = guarded(device, status, [&] {
    memory = allocate_memory(device, kind, size);
    if (kind == CM_MEMORY_DEVICE)
      clear_padding(memory, size);
  });
  if (!made)
    quietly(device, [&] { release_memory(kind, memory); });
  return made ? memory : nullptr;
}

void release(CmDevice *device, CmMemoryKind kind, void *memory) {
  quietly(device, [&] { release_memory(kind, memory); });
}

bool pin(CmDevice *device, void *memory, size_t size, CmStatus *status) {
  return guarded(device, status, [&] { pin_memory(device, memory, size); });
}

void unpin(CmDevice *device, void *memory) {
  quietly(device, [&] { unpin_memory(memory); });
}

Queue &queue_of(CmLane *lane) {
  return *static_cast<Queue *>(lane);
}

CmLane *lane_new(CmDevice *device, CmStatus *status) {
  Queue *lane = nullptr;
  guarded(device, status, [&] { lane = new DirectLane(device); });
  return lane;
}

void lane_free(CmLane *lane) {
  delete &queue_of(lane);
}

bool copy(CmLane *lane, const CmCopy *copy, CmStatus *status) {
  return caught(status, [&] { queue_of(lane).copy(*copy); });
}

bool wait(CmLane *lane, CmStatus *status) {
  return caught(status, [&] { queue_of(lane).finish(); });
}

const CmKernel &kernel_of(const CmOperationInfo *operation) {
#define FIND(name, Job)                                                                            \
  if (operation == &cm_##name##_operation)                                                         \
    return name##_kernel;
  CM_OPERATIONS(FIND)
  fail(CM_ERROR_DEVICE, "CUDA has no operation '%s'", operation->name);
}

bool launch(CmLane *lane, const CmOperationInfo *operation, void *job, CmStatus *status) {
  return caught(status, [&] {
    LaneScope scope(queue_of(lane));
    kernel_of(operation).launch(queue_of(lane), job);
  });
}

bool collect(CmLane *lane, const CmOperationInfo *operation, void *job, CmStatus *status) {
  return caught(status, [&] {
    if (auto *step = kernel_of(operation).collect) {
      LaneScope scope(queue_of(lane));
      step(queue_of(lane), job);
    }
  });
}

CmFence *fence_new(CmDevice *device, CmStatus *status) {
  CmFence *fence = nullptr;
  caught(status, [&] { fence = new CmFence; });
  return fence;
}

void fence_free(CmDevice *device, CmFence *fence) {
  delete fence;
}

bool signal(CmLane *lane, CmFence *fence, CmStatus *status) {
  return caught(status, [&] {
    std::lock_guard<std::mutex> guard(fence->lock);
    fence->mark.reset(); // which frees its event for this one
    fence->mark = queue_of(lane).signal();
  });
}

bool await(CmLane *lane, CmFence *fence, CmStatus *status) {
  return caught(status, [&] {
    std::unique_lock<std::mutex> guard(fence->lock);
    std::shared_ptr<Mark> mark = fence->mark;
    guard.unlock();
    if (mark)
      queue_of(lane).await(mark);
  });
}

bool await_stream(CmLane *lane, void *stream, CmStatus *status) {
  return caught(status, [&] { queue_of(lane).await_stream(static_cast<cudaStream_t>(stream)); });
}

void trace(const char *range) {
  range ? nvtxRangePushA(range) : nvtxRangePop();
}

CmGroup *group_new(CmDevice *device, CmStatus *status) {
  CmGroup *group = nullptr;
  caught(status, [&] { group = new CmGroup{new_group(device)}; });
  return group;
}

void group_free(CmGroup *group) {
  delete group;
}

CmLane *member_new(CmGroup *group, CmStatus *status) {
  Queue *member = nullptr;
  caught(status, [&] { member = new_member(group->group).release(); });
  return member;
}

// Where this fails for want of memory, `wait` tries again.
void submit_member(CmLane *member) {
  CmStatus ignored;
  caught(&ignored, [&] { submit(queue_of(member)); });
}

bool flush_group(CmGroup *group, CmStatus *status) {
  return caught(status, [&] { flush(*group->group); });
}

bool member_has_finished(CmLane *member) {
  return has_finished(queue_of(member));
}

size_t scratch_size(CmLane *lane) {
  return queue_of(lane).scratch_size;
}

} // namespace

} // namespace cm

const CmBackend cm_gpu_backend = {
    "cuda",           cm::open_device,
    cm::close_device, cm::allocate,
    cm::release,      cm::lane_new,
    cm::lane_free,    cm::copy,
    cm::wait,         cm::launch,
    cm::collect,      true,
    cm::pin,          cm::unpin,
    cm::fence_new,    cm::fence_free,
    cm::signal,       cm::await,
    cm::await_stream, cm::trace,
    cm::group_new,    cm::group_free,
    cm::member_new,   cm::submit_member,
    cm::flush_group,  cm::member_has_finished,
    cm::scratch_size,
};
