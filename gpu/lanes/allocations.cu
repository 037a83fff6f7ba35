#include "gpu/lanes/allocations.cuh"

#include <algorithm>
#include <cstdio>
#include <vector>

namespace cm {
namespace {

struct Extent {
  uintptr_t first, end;
  const void *context;
};

struct Known {
  std::mutex lock;
  std::vector<Extent> extents; // in order, since each frame is looked up and few are allocated

  // How many begin at or before an address. Without branches, which could not be predicted.
  size_t count_until(uintptr_t address) const {
    size_t low = 0;
    for (size_t left = extents.size(); left > 1; left -= left / 2)
      low += extents[low + left / 2].first <= address ? left / 2 : 0;
    return extents.empty() || extents[low].first > address ? 0 : low + 1;
  }
};

// Never destroyed: streaming threads may outlive main().
Known &known() {
  static Known &all = *new Known;
  return all;
}

void remember(const CmDevice *device, const void *memory, size_t size) {
  auto first = reinterpret_cast<uintptr_t>(memory);
  std::lock_guard<std::mutex> guard(known().lock);
  auto place = known().extents.begin() + static_cast<ptrdiff_t>(known().count_until(first));
  known().extents.insert(place, {first, first + size, device->context});
}

void forget(const void *memory) {
  auto first = reinterpret_cast<uintptr_t>(memory);
  std::lock_guard<std::mutex> guard(known().lock);
  size_t count = known().count_until(first);
  if (count != 0 && known().extents[count - 1].first == first)
    known().extents.erase(known().extents.begin() + static_cast<ptrdiff_t>(count - 1));
}

} // namespace

void *allocate_memory(const CmDevice *device, CmMemoryKind kind, size_t size) {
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
  remember(device, memory, size);
  return memory;
}

void release_memory(CmMemoryKind kind, void *memory) {
  if (memory == nullptr)
    return;
  forget(memory);
  kind == CM_MEMORY_DEVICE ? cudaFree(memory) : cudaFreeHost(memory);
}

void pin_memory(const CmDevice *device, void *memory, size_t size) {
  check(cudaHostRegister(memory, size, cudaHostRegisterPortable), "pin memory");
  // On some systems, kernels would need another address for it.
  void *mapped = nullptr;
  if (cudaHostGetDevicePointer(&mapped, memory, 0) != cudaSuccess)
    cudaGetLastError();
  else if (mapped == memory)
    remember(device, memory, size);
}

void unpin_memory(void *memory) {
  forget(memory);
  cudaHostUnregister(memory);
}

std::shared_ptr<void> shared_memory(const CmDevice *device, CmMemoryKind kind, size_t size) {
  return {allocate_memory(device, kind, size),
          [=](void *memory) { quietly(device, [&] { release_memory(kind, memory); }); }};
}

Allocations::Allocations(const CmDevice *device) : device_(device), guard_(known().lock) {}

bool Allocations::reach(const void *memory, size_t size) const {
  auto first = reinterpret_cast<uintptr_t>(memory);
  size_t count = known().count_until(first);
  if (count == 0)
    return false;
  const Extent &extent = known().extents[count - 1];
  return first + size <= extent.end && extent.context == device_->context;
}

std::shared_ptr<void> Arena::take(size_t size) {
  constexpr size_t least_slab = 64 << 10, most_slab = 8 << 20;
  if (size > most_slab / 8)
    return shared_memory(device_, kind_, size);
  std::lock_guard<std::mutex> guard(lock_);
  if (size > size_ - used_) {
    size_t next = std::clamp(2 * std::max(size_, size), least_slab, most_slab);
    slab_ = shared_memory(device_, kind_, next);
    size_ = next;
    used_ = 0;
  }
  used_ += size;
  return {slab_, static_cast<char *>(slab_.get()) + used_ - size};
}

} // namespace cm
