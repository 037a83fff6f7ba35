// The CUDA back end's table: contexts, memory, streams and events.
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>

#include "gpu/driver.cuh"
#include "gpu/gpu.h"
#include "gpu/lane.cuh"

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
  device.architecture = 10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                        attribute(cudaDevAttrComputeCapabilityMinor);

  cudaFuncAttributes probe;
  if (cudaFuncGetAttributes(&probe, probe_kernel) != cudaSuccess)
    fail(CM_ERROR_DEVICE, "this build has no code for the %s (%s); add %d to -Darchitectures",
         device.name, cudaGetErrorString(cudaGetLastError()), device.architecture);
  device.compiled_for = probe.ptxVersion;
}

CmDevice *open_device(const CmDeviceRequest *request, CmStatus *status) {
  try {
    int count = count_devices();
    if (request->context == nullptr && (request->id < 0 || request->id >= count))
      fail(CM_ERROR_DEVICE, "there is no CUDA device %d; this machine has %d", request->id, count);
    auto device = std::make_unique<Device>();
    device->backend = &cm_gpu_backend;
    device->context = request->context ? request->context : primary_context(request->id);
    ContextScope scope(device.get());
    describe(*device);
    return device.release();
  } catch (const Failure &failure) {
    *status = failure.status;
  } catch (const std::bad_alloc &) {
    cm_fail(status, CM_ERROR_MEMORY, "out of host memory");
  }
  return nullptr;
}

void close_device(CmDevice *device) {
  delete static_cast<Device *>(device);
}

// Frees have no one to report to; a lost device has already failed a wait.
template <typename Body>
void quietly(const CmDevice *device, Body body) {
  CmStatus ignored;
  guarded(device, &ignored, [&] {
    body();
    cudaGetLastError();
  });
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
    memory = allocate_memory(kind, size);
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
  return guarded(device, status, [&] {
    check(cudaHostRegister(memory, size, cudaHostRegisterPortable), "pin memory");
  });
}

void unpin(CmDevice *device, void *memory) {
  quietly(device, [&] { cudaHostUnregister(memory); });
}

cudaEvent_t new_event() {
  cudaEvent_t event;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
  return event;
}

cudaStream_t stream_of(CmLane *lane) {
  return static_cast<Lane *>(lane)->stream;
}

cudaEvent_t event_of(CmFence *fence) {
  return reinterpret_cast<cudaEvent_t>(fence);
}

void lane_free(CmLane *base) {
  Lane *lane = static_cast<Lane *>(base);
  quietly(lane->device, [&] {
    if (lane->stream != nullptr) {
      cudaStreamSynchronize(lane->stream);
      cudaStreamDestroy(lane->stream);
    }
    if (lane->foreign != nullptr)
      cudaEventDestroy(lane->foreign);
    lane->kept.clear();
  });
  delete lane;
}

CmLane *lane_new(CmDevice *device, CmStatus *status) {
  Lane *lane = nullptr;
  bool made = guarded(device, status, [&] {
    lane = new Lane();
    lane->device = device;
    // A blocking stream would take turns with everyone who uses the default one.
    check(cudaStreamCreateWithFlags(&lane->stream, cudaStreamNonBlocking), "create a stream");
    lane->foreign = new_event();
  });
  if (!made && lane != nullptr)
    lane_free(lane);
  return made ? lane : nullptr;
}

bool copy(CmLane *lane, const CmCopy *copy, CmStatus *status) {
  return guarded(lane->device, status, [&] {
    bool gapless = copy->to_stride == copy->bytes && copy->from_stride == copy->bytes;
    check(copy->rows == 1 || gapless
              ? cudaMemcpyAsync(copy->to, copy->from, copy->bytes * copy->rows, cudaMemcpyDefault,
                                stream_of(lane))
              : cudaMemcpy2DAsync(copy->to, copy->to_stride, copy->from, copy->from_stride,
                                  copy->bytes, copy->rows, cudaMemcpyDefault, stream_of(lane)),
          "copy a frame");
  });
}

bool wait(CmLane *lane, CmStatus *status) {
  return guarded(lane->device, status,
                 [&] { check(cudaStreamSynchronize(stream_of(lane)), "finish a frame"); });
}

const CmKernel *kernel_of(const CmOperationInfo *operation) {
#define FIND(name, Job)                                                                            \
  if (operation == &cm_##name##_operation)                                                         \
    return &name##_kernel;
  CM_OPERATIONS(FIND)
  return nullptr;
}

bool launch(CmLane *lane, const CmOperationInfo *operation, void *job, CmStatus *status) {
  const CmKernel *kernel = kernel_of(operation);
  return kernel ? kernel->launch(lane, job, status)
                : cm_fail(status, CM_ERROR_DEVICE, "CUDA has no operation '%s'", operation->name);
}

bool collect(CmLane *lane, const CmOperationInfo *operation, void *job, CmStatus *status) {
  const CmKernel *kernel = kernel_of(operation);
  return kernel->collect == nullptr || kernel->collect(lane, job, status);
}

CmFence *fence_new(CmDevice *device, CmStatus *status) {
  cudaEvent_t event = nullptr;
  guarded(device, status, [&] { event = new_event(); });
  return reinterpret_cast<CmFence *>(event);
}

void fence_free(CmDevice *device, CmFence *fence) {
  quietly(device, [&] { cudaEventDestroy(event_of(fence)); });
}

bool signal(CmLane *lane, CmFence *fence, CmStatus *status) {
  return guarded(lane->device, status, [&] {
    check(cudaEventRecord(event_of(fence), stream_of(lane)), "record an event");
  });
}

bool await(CmLane *lane, CmFence *fence, CmStatus *status) {
  return guarded(lane->device, status, [&] {
    check(cudaStreamWaitEvent(stream_of(lane), event_of(fence)), "wait for an event");
  });
}

bool await_stream(CmLane *lane, void *stream, CmStatus *status) {
  return guarded(lane->device, status, [&] {
    cudaEvent_t mark = static_cast<Lane *>(lane)->foreign;
    check(cudaEventRecord(mark, static_cast<cudaStream_t>(stream)), "mark upstream's stream");
    check(cudaStreamWaitEvent(stream_of(lane), mark), "wait for upstream's stream");
  });
}

void trace(const char *range) {
  range ? nvtxRangePushA(range) : nvtxRangePop();
}

} // namespace

} // namespace cm

const CmBackend cm_gpu_backend = {
    "cuda",           cm::open_device, cm::close_device, cm::allocate,   cm::release, cm::lane_new,
    cm::lane_free,    cm::copy,        cm::wait,         cm::launch,     cm::collect, true,
    cm::pin,          cm::unpin,       cm::fence_new,    cm::fence_free, cm::signal,  cm::await,
    cm::await_stream, cm::trace,       nullptr,          nullptr,        nullptr,     nullptr,
    nullptr,          nullptr,         nullptr,          nullptr,
};
