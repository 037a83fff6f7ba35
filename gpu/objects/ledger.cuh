// Where the objects' sums are gathered, in any order, and how that order is put right.
#pragma once

#include "gpu/objects/forest.cuh"
#include "gpu/objects/keys.cuh"

namespace cm::objects {

// An extreme's place has its rank in the high half, and the complement of its cell's index in the
// low half. The rank is a key of an exact type, and for the others 1 where the value is the
// extreme.
enum Peak { min_place, max_place, left_complement, right, bottom, n_peaks };

// One object's. All but the last two members start as zeros, and are raised by atomics.
struct alignas(16) Tally {
  CmInt128 sums[CM_SUM_COUNT];
  Extremes extremes; // types that are not exact
  Count peaks[n_peaks];
  uint32_t cells, first; // the index of its first cell
};

// The set of the objects' first cells: a bit for each cell of the frame, and above those two levels
// of counts. A warp finds an object's number in it, with no sorting and no scan.
struct Ranks {
  static constexpr int per_lane = 4, fan = per_lane * warp_lanes;
  static constexpr uint32_t run_cells = 32 * fan, group_cells = run_cells * fan;
  uint32_t *bits, *runs, *groups;

  __device__ void add(uint32_t cell) const {
    atomicOr(bits + cell / 32, 1U << cell % 32);
    atomicAdd(runs + cell / run_cells, 1);
    atomicAdd(groups + cell / group_cells, 1);
  }

  // How many come before a cell.
  __device__ uint32_t of(uint32_t cell) const {
    uint32_t count = 0;
#pragma unroll
    for (int i = 0; i < per_lane; i++) {
      uint32_t word = cell / run_cells * fan + i * warp_lanes + lane_index();
      uint32_t run = cell / group_cells * fan + i * warp_lanes + lane_index();
      unsigned before = word < cell / 32 ? all_lanes : (1U << cell % 32) - 1;
      count += word <= cell / 32 ? __popc(bits[word] & before) : 0;
      count += run < cell / run_cells ? runs[run] : 0;
    }
    for (uint32_t group = lane_index(); group < cell / group_cells; group += warp_lanes)
      count += groups[group];
    return warp_sum(count);
  }
};

struct Ledger {
  CmObjectsJob job;
  Forest forest;
  Ranks ranks;
  Tally *tallies;
  uint32_t capacity; // of tallies; 0 where the job lists no objects

  // Once the objects have been chosen.
  __device__ bool is_whole() const {
    return forest.is_whole() && forest.progress->objects <= capacity;
  }
};

// Turns a value of an exact type into a key of 32 bits, and back.
__device__ inline int64_t key_offset(CmType type) {
  return cm_type_is_signed(type) ? int64_t{1} << 31 : 0;
}

} // namespace cm::objects
