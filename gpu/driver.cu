#include "gpu/driver.cuh"

namespace cm {

void check(cudaError_t error, const char *doing) {
  if (error == cudaSuccess)
    return;
  cudaGetLastError(); // or the next launch's check would report it again
  fail(error == cudaErrorMemoryAllocation ? CM_ERROR_MEMORY : CM_ERROR_DEVICE,
       "CUDA failed to %s: %s", doing, cudaGetErrorString(error));
}

void check_driver(CUresult result, const char *doing) {
  const char *text = nullptr;
  if (result == CUDA_SUCCESS)
    return;
  driver().describe(result, &text);
  fail(result == CUDA_ERROR_OUT_OF_MEMORY ? CM_ERROR_MEMORY : CM_ERROR_DEVICE,
       "CUDA failed to %s: %s", doing, text ? text : "unknown error");
}

const Driver &driver() {
  static const Driver loaded{};
  return loaded;
}

ContextScope::ContextScope(const CmDevice *device) {
  check_driver(driver().push(static_cast<CUcontext>(device->context)), "enter its context");
}

ContextScope::~ContextScope() {
  CUcontext left;
  driver().pop(&left);
}

} // namespace cm
