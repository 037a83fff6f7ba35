// Calls to the CUDA driver and runtime, with their failures thrown.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>

#include <new>

#include "caps/backend.h"

namespace cm {

// Inside the back end, failures are thrown; caught() turns them into a status at its edge.
struct Failure {
  CmStatus status;
};

template <typename... Arguments>
[[noreturn]] void fail(CmCode code, const char *format, Arguments... arguments) {
  Failure failure;
  cm_fail(&failure.status, code, format, arguments...);
  throw failure;
}

// `doing` completes "CUDA failed to ...".
void check(cudaError_t error, const char *doing);
void check_driver(CUresult result, const char *doing);

// The driver's context calls, which the runtime does not offer. They are looked up on first use, so
// that the plugin loads without a driver.
struct Driver {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);

  template <typename Function>
  Function *find(const char *name) const {
    return library ? reinterpret_cast<Function *>(dlsym(library, name)) : nullptr;
  }

  decltype(cuGetErrorString) *describe = find<decltype(cuGetErrorString)>("cuGetErrorString");
  decltype(cuDeviceGetName) *get_name = find<decltype(cuDeviceGetName)>("cuDeviceGetName");
  decltype(cuDevicePrimaryCtxRetain) *retain =
      find<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain");
  decltype(cuCtxPushCurrent) *push = find<decltype(cuCtxPushCurrent)>("cuCtxPushCurrent_v2");
  decltype(cuCtxPopCurrent) *pop = find<decltype(cuCtxPopCurrent)>("cuCtxPopCurrent_v2");
};

const Driver &driver();

// Makes a device's context current, and the caller's again afterwards.
class ContextScope {
public:
  explicit ContextScope(const CmDevice *device);
  ContextScope(const ContextScope &) = delete;
  ContextScope &operator=(const ContextScope &) = delete;
  ~ContextScope();
};

template <typename Body>
bool caught(CmStatus *status, Body body) {
  try {
    body();
    return true;
  } catch (const Failure &failure) {
    *status = failure.status;
    return false;
  } catch (const std::bad_alloc &) {
    return cm_fail(status, CM_ERROR_MEMORY, "out of host memory");
  }
}

template <typename Body>
bool guarded(const CmDevice *device, CmStatus *status, Body body) {
  return caught(status, [&] {
    ContextScope scope(device);
    body();
  });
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

} // namespace cm
