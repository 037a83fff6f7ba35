#include "gpu/lane.cuh"

#include <algorithm>
#include <utility>

namespace cm {

ContextScope::ContextScope(const CmDevice *device) {
  check_driver(driver().push(static_cast<CUcontext>(device->context)), "enter its context");
}

ContextScope::~ContextScope() {
  CUcontext left;
  driver().pop(&left);
}

Scratch::~Scratch() {
  release_memory(kind_, memory_);
}

void *Scratch::reserve_bytes(size_t size) {
  if (memory_ != nullptr && size <= size_)
    return memory_;
  // What has grown once follows the frames, as regions from metas do: leave it room.
  size_t room = memory_ != nullptr ? size / 2 : 0;
  release_memory(kind_, std::exchange(memory_, nullptr));
  size_ = std::max<size_t>(size + room, 4096);
  memory_ = allocate_memory(kind_, size_);
  return memory_;
}

} // namespace cm
