#include "gpu/driver.cuh"

#include <cstdio>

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

void *allocate_memory(CmMemoryKind kind, size_t size) {
  void *memory = nullptr;
  // Whole vectors, which kernels may load at the last cell.
  size_t padded = (size + 15) & ~size_t{15};
  cudaError_t error = kind == CM_MEMORY_DEVICE
                          ? cudaMalloc(&memory, padded)
                          : cudaHostAlloc(&memory, padded, cudaHostAllocPortable);
  if (error != cudaSuccess) {
    char doing[64];
    snprintf(doing, sizeof doing, "allocate %zu bytes of %s memory", size,
             kind == CM_MEMORY_DEVICE ? "device" : "pinned");
    check(error, doing);
  }
  return memory;
}

void release_memory(CmMemoryKind kind, void *memory) {
  if (memory != nullptr)
    kind == CM_MEMORY_DEVICE ? cudaFree(memory) : cudaFreeHost(memory);
}

} // namespace cm
