// Counters in shared memory, for a window of the values or bins. A block counts one chunk into one
// window and then adds what is not 0 to device memory, so cells that agree cost no more than noise.
#pragma once

#include <algorithm>

#include "gpu/walk/reader.cuh"
#include "gpu/walk/warp.cuh"

namespace cm {

constexpr int most_window_threads = 1024;

// How the blocks of a counting kernel divide its slots.
struct Windows {
  int count;       // blocks for each chunk
  int slots;       // in each: a multiple of 64, followed by a spare one
  int log2_copies; // of each slot, so that fewer lanes of a warp queue at one address
  int threads;
  int64_t chunk_cells;

  Windows() = default;

  Windows(const Device &gpu, const CmRegionSet &set, int64_t all_slots) {
    constexpr int most_copied_slots = 8192, least_chunk = 16384, grain = 64;
    constexpr int cells_per_slot = 8; // fewer, and adding up the slots takes longer than counting
    int room =
        (gpu.shared_bytes - static_shared_bytes) / int{sizeof(unsigned)} / grain * grain - grain;
    // Wider windows would read a chunk less often, but leave more counts to add up.
    count = static_cast<int>(divide_up(all_slots, std::min<int>(room, 16384)));
    slots = static_cast<int>(divide_up(all_slots, int64_t{count} * grain) * grain);
    // A large block for each multiprocessor, short of those that the regions' ends add, where the
    // regions are few. Otherwise the blocks come in waves, and small ones fill those better.
    int64_t all = std::max(1, gpu.multiprocessors / count);
    bool few = set.n_regions <= std::max<int64_t>(1, all / 4);
    int64_t chunks = few ? std::max<int64_t>(1, all - set.n_regions) : 4 * all;
    int64_t least = std::max(least_chunk, cells_per_slot * slots);
    chunk_cells = std::clamp<int64_t>(divide_up(set.n_cells, chunks), least, 1 << 24);
    int64_t typical = std::min(chunk_cells, set.n_cells / set.n_regions);
    threads = (few && typical >= least_chunk / 2) || slots > most_copied_slots ? most_window_threads
                                                                               : 256;
    log2_copies = 0;
    while (log2_copies < 3 &&
           2 * slots << log2_copies <= std::min<int64_t>(most_copied_slots, typical / 4))
      log2_copies++;
  }

  Grid grid(int64_t chunks) const {
    return {chunks * count, threads, int{sizeof(unsigned)} * (slots + 1) << log2_copies};
  }
};

// One block's counters. Neighbouring blocks take the same chunk, which then comes from the cache.
class Window {
public:
  __device__ explicit Window(const Windows &windows) : windows_(windows) {
    extern __shared__ uint4 window_memory[];
    memory_ = window_memory;
    own_ = reinterpret_cast<char *>(counters() + (threadIdx.x & ((1U << windows.log2_copies) - 1)));
    pitch_ = sizeof(unsigned) << windows.log2_copies;
  }

  __device__ unsigned chunk() const { return blockIdx.x / windows_.count; }
  __device__ int first_slot() const {
    return static_cast<int>(blockIdx.x % windows_.count) * windows_.slots;
  }

  // A barrier must come between this and add().
  __device__ void clear() const {
    for (int i = static_cast<int>(threadIdx.x); i < windows_.slots / 4 << windows_.log2_copies;
         i += windows_.threads)
      memory_[i] = {};
  }

  // Cells that count for nothing go here, since a branch around each add() would cost more.
  __device__ unsigned spare() const { return windows_.slots; }

  // From the window's first slot.
  __device__ void add(unsigned slot) const {
    atomicAdd(reinterpret_cast<unsigned *>(own_ + slot * pitch_), 1);
  }

  // Run by the whole block, with `slots` a multiple of 64. Calls `body(slot, count, next count)`
  // for every other slot; the lanes of a warp get 64 in a row.
  template <typename Body>
  __device__ void drain_pairs(int slots, Body body) const {
    __syncthreads();
    for (int slot = 2 * static_cast<int>(threadIdx.x); slot < slots; slot += 2 * windows_.threads)
      body(slot, count(slot), count(slot + 1));
  }

  // Run by the whole block. Calls `body(slot, count)` where the count is not 0.
  template <typename Body>
  __device__ void drain(int slots, Body body) const {
    __syncthreads();
    for (int slot = static_cast<int>(threadIdx.x); slot < slots; slot += windows_.threads)
      if (unsigned sum = count(slot); sum != 0)
        body(slot, sum);
  }

private:
  __device__ unsigned *counters() const { return reinterpret_cast<unsigned *>(memory_); }

  // Each lane starts at another copy, and so in another bank.
  __device__ unsigned count(int slot) const {
    int copies = 1 << windows_.log2_copies;
    if (copies == 1)
      return counters()[slot];
    unsigned sum = 0;
#pragma unroll 8
    for (int copy = 0; copy < copies; copy++)
      sum += counters()[slot * copies + ((copy + lane_index()) & (copies - 1))];
    return sum;
  }

  const Windows &windows_;
  uint4 *memory_;
  char *own_;
  unsigned pitch_;
};

} // namespace cm
