// Kernel launches, and small arrays that the host keeps on the device.
#pragma once

#include <cstring>
#include <utility>
#include <vector>

#include "gpu/kernel.cuh"
#include "gpu/lane.cuh"

namespace cm {

// In PTX, since CUDA 11.8 has no functions for these.
__device__ inline void admit_successor() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

__device__ inline void await_predecessor() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

template <typename... Parameters>
void launch(Lane &lane, Start start, const Kernel<Parameters...> &kernel, Grid grid,
            const Given<Parameters> &...values) {
  if (grid.blocks == 0)
    return;
  if (grid.blocks > INT32_MAX)
    check(cudaErrorInvalidConfiguration, "cover so much with one kernel");
  const Arguments<Parameters...> arguments{{{values}...}};
  lane.launch({kernel, grid, start, sizeof arguments}, &arguments);
}

template <typename... Parameters>
void launch(Lane &lane, Start start, void (*kernel)(Parameters...), Grid grid,
            const Given<Parameters> &...values) {
  launch(lane, start, Kernel<Parameters...>(kernel), grid, values...);
}

template <typename AnyKernel, typename... Values>
void launch(Lane &lane, AnyKernel kernel, Grid grid, const Values &...values) {
  launch(lane, Start::in_turn, kernel, grid, values...);
}

template <typename T>
T *reserve_zeroed(Lane &lane, Scratch &scratch, size_t count) {
  T *memory = scratch.reserve<T>(count);
  lane.clear(memory, count * sizeof(T));
  return memory;
}

// Counters that the last kernel to read them sets back to 0, which saves a launch for each frame.
template <typename T>
class Counters {
public:
  T *take(Lane &lane, size_t count) {
    taken_ = count;
    return std::exchange(cleared_, 0) >= count ? scratch_.reserve<T>(count)
                                               : reserve_zeroed<T>(lane, scratch_, count);
  }

  // For a kernel that only clears them.
  T *take_to_clear(size_t count) {
    taken_ = count;
    cleared_ = 0;
    return scratch_.reserve<T>(count);
  }

  // To be called once that kernel is queued.
  void mark_cleared() { cleared_ = taken_; }

private:
  Scratch scratch_;
  size_t taken_ = 0, cleared_ = 0;
};

template <typename T>
const T *upload(Lane &lane, Scratch &scratch, const T *values, size_t count) {
  T *copy = scratch.reserve<T>(count);
  if (count != 0)
    lane.upload(copy, values, count * sizeof(T));
  return copy;
}

template <typename T>
const T *upload(Lane &lane, Scratch &scratch, const std::vector<T> &values) {
  return upload(lane, scratch, values.data(), values.size());
}

// An array that comes with every job and seldom changes.
template <typename T>
class Mirrored {
public:
  const T *on_device(Lane &lane, const T *values, size_t count) {
    if (values == nullptr || count == 0)
      return nullptr;
    if (last_.size() != count || memcmp(last_.data(), values, count * sizeof(T)) != 0) {
      last_.clear();
      copy_ = upload(lane, scratch_, values, count);
      last_.assign(values, values + count);
    }
    return copy_;
  }

private:
  Scratch scratch_;
  std::vector<T> last_;
  const T *copy_ = nullptr;
};

} // namespace cm
