// The back end's memory, and what it knows of an address without asking the driver.
#pragma once

#include <memory>
#include <mutex>

#include "gpu/driver.cuh"

namespace cm {

// All four want the device's context current.
void *allocate_memory(const CmDevice *device, CmMemoryKind kind, size_t size);
void release_memory(CmMemoryKind kind, void *memory);
void pin_memory(const CmDevice *device, void *memory, size_t size);
void unpin_memory(void *memory);

// Released with its last reference, on any thread.
std::shared_ptr<void> shared_memory(const CmDevice *device, CmMemoryKind kind, size_t size);

// Looks addresses up among all of that. Allocating and releasing wait while one of these exists.
class Allocations {
public:
  explicit Allocations(const CmDevice *device);

  // Whether the device's kernels can use all of these bytes.
  bool reach(const void *memory, size_t size) const;

private:
  const CmDevice *device_;
  std::lock_guard<std::mutex> guard_;
};

// Cuts small pieces from large allocations, each of which lasts as long as any of its pieces.
class Arena {
public:
  Arena(const CmDevice *device, CmMemoryKind kind) : device_(device), kind_(kind) {}

  // `size` is a multiple of the alignment that all pieces need.
  std::shared_ptr<void> take(size_t size);

private:
  const CmDevice *device_;
  CmMemoryKind kind_;
  std::mutex lock_;
  std::shared_ptr<void> slab_;
  size_t size_ = 0, used_ = 0;
};

} // namespace cm
