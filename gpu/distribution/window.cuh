// Counters in shared memory, for a window of the values or bins. A block counts one chunk into one
// window and then adds what is not 0 to device memory, so cells that agree cost no more than noise.
#pragma once

#include <algorithm>

#include "gpu/walk/vector.cuh"
#include "gpu/walk/warp.cuh"

namespace cm {

using Count = unsigned long long; // the type of CUDA's 64-bit atomics

constexpr int most_window_threads = 1024;

// How the blocks of a counting kernel divide its slots.
struct Windows {
  int count;       // blocks for each chunk
  int slots;       // in each
  int log2_copies; // of each slot; with 32, no two lanes of a warp meet in a bank
  int threads;
  int64_t chunk_cells;

  Windows() = default;

  Windows(const Device &gpu, const CmRegionSet &set, int64_t all_slots) {
    constexpr int most_slots = 16384, most_copied_slots = 8192, least_chunk = 16384;
    count = static_cast<int>(divide_up(all_slots, most_slots));
    slots = static_cast<int>(std::min<int64_t>(divide_up(all_slots, 32) * 32, most_slots));
    // A chunk for each multiprocessor, short of a few for those that the regions' ends add.
    int64_t chunks = std::max(1, gpu.multiprocessors / count - 1);
    chunk_cells = std::clamp<int64_t>(divide_up(set.n_cells, chunks), least_chunk, 1 << 24);
    int64_t typical = std::min(chunk_cells, set.n_cells / set.n_regions);
    threads = typical >= least_chunk || slots > most_copied_slots ? most_window_threads : 256;
    log2_copies = 0;
    while (log2_copies < 5 &&
           2 * slots << log2_copies <= std::min<int64_t>(most_copied_slots, typical / 4))
      log2_copies++;
  }

  Grid grid(int64_t chunks) const {
    return {chunks * count, threads, static_cast<int>(sizeof(unsigned) * slots) << log2_copies};
  }
};

// One block's counters. Neighbouring blocks take the same chunk, which then comes from the cache.
class Window {
public:
  __device__ explicit Window(const Windows &windows) : windows_(windows) {
    extern __shared__ uint4 window_memory[];
    counters_ = reinterpret_cast<unsigned *>(window_memory);
    own_ = counters_ + (threadIdx.x & ((1U << windows.log2_copies) - 1));
    for (int i = static_cast<int>(threadIdx.x); i < windows.slots / 4 << windows.log2_copies;
         i += windows.threads)
      window_memory[i] = {};
  }

  __device__ unsigned chunk() const { return blockIdx.x / windows_.count; }
  __device__ int first_slot() const {
    return static_cast<int>(blockIdx.x % windows_.count) * windows_.slots;
  }

  // From the window's first slot. A barrier must come between the constructor and this.
  __device__ void add(unsigned slot) const { atomicAdd(own_ + (slot << windows_.log2_copies), 1); }

  // Calls `body(slot among all, count)` for each slot; the lanes of a warp get 32 in a row.
  template <typename Body>
  __device__ void drain(Body body) const {
    int copies = 1 << windows_.log2_copies, first = first_slot();
    __syncthreads();
    for (int slot = static_cast<int>(threadIdx.x); slot < windows_.slots;
         slot += windows_.threads) {
      unsigned count = 0;
      for (int copy = 0; copy < copies; copy++)
        count += counters_[slot * copies + ((copy + slot) & (copies - 1))];
      body(first + slot, count);
    }
  }

private:
  const Windows &windows_;
  unsigned *counters_, *own_;
};

// Calls `body(Tag<T>{})` for an integer type of 8 or 16 bits.
template <typename Body>
void with_narrow_type(CmType type, Body body) {
  with_type(type, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    if constexpr (is_narrow(type_of<T>))
      body(tag);
  });
}

} // namespace cm
