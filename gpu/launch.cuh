// Kernel launches, and small arrays that the host keeps on the device.
#pragma once

#include <cstring>
#include <utility>
#include <vector>

#include "gpu/lane.cuh"

namespace cm {

// The most that a kernel with dynamic shared memory may declare besides.
constexpr int static_shared_bytes = 1024;

struct Grid {
  int64_t blocks;
  dim3 threads;
  int shared_bytes = 0;
  unsigned rows = 1; // of `blocks` each
};

// A kernel that starts early is set up while the one before it runs, which hides the gap between
// the two. It must call await_predecessor() before it touches memory that any kernel writes.
enum class Start { in_turn, early };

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

template <typename Kernel, typename... Arguments>
void launch(Lane &lane, Start start, Kernel kernel, Grid grid, const Arguments &...arguments) {
  constexpr int shared_without_asking = 48 << 10;
  if (grid.blocks == 0)
    return;
  if (grid.blocks > INT32_MAX)
    check(cudaErrorInvalidConfiguration, "cover so much with one kernel");
  if (grid.shared_bytes > shared_without_asking - static_shared_bytes)
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               lane.gpu().shared_bytes - static_shared_bytes),
          "enlarge a kernel's shared memory");

  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t configuration{};
  configuration.gridDim = dim3(static_cast<unsigned>(grid.blocks), grid.rows);
  configuration.blockDim = grid.threads;
  configuration.dynamicSmemBytes = grid.shared_bytes;
  configuration.stream = lane.stream;
  configuration.attrs = &early;
  configuration.numAttrs = start == Start::early && lane.gpu().compiled_for >= 90 ? 1 : 0;
  check(cudaLaunchKernelEx(&configuration, kernel, arguments...), "launch a kernel");
}

template <typename Kernel, typename... Arguments>
void launch(Lane &lane, Kernel kernel, Grid grid, const Arguments &...arguments) {
  launch(lane, Start::in_turn, kernel, grid, arguments...);
}

template <typename T>
T *reserve_zeroed(Lane &lane, Scratch &scratch, size_t count) {
  T *memory = scratch.reserve<T>(count);
  check(cudaMemsetAsync(memory, 0, count * sizeof(T), lane.stream), "clear its counters");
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

// `values` are pageable memory, which CUDA has read by the time the call returns.
template <typename T>
const T *upload(Lane &lane, Scratch &scratch, const T *values, size_t count) {
  T *copy = scratch.reserve<T>(count);
  if (count != 0)
    check(cudaMemcpyAsync(copy, values, count * sizeof(T), cudaMemcpyHostToDevice, lane.stream),
          "upload the regions");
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
