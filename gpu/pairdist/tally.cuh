// The totals of a pair-distance kernel: from each thread's to the grid's, in a fixed order.
#pragma once

#include <cub/block/block_reduce.cuh>

#include "caps/ops/pairdist.h"
#include "gpu/cell.cuh"

namespace cm {

constexpr int pair_threads = 128;

constexpr int double_run = 8; // the pairs that a thread works on at once

struct Cutoffs {
  double lower, upper;

  // Never true of NaN or an infinity, even where both are off.
  __device__ bool keep(double reference) const { return reference > lower && reference < upper; }
};

struct Tally {
  int64_t pairs;
  double sum, max;
  uint64_t max_at; // i in the upper half and j in the lower: the lesser comes first in row order

  __device__ static Tally none() { return {0, 0, -1, 0}; }

  __device__ void offer_max(double difference, uint64_t at) {
    if (difference > max || (difference == max && at < max_at)) {
      max = difference;
      max_at = at;
    }
  }

  __device__ void offer_max(double difference, unsigned i, unsigned j) {
    offer_max(difference, uint64_t{i} << 32 | j);
  }

  __device__ void add(double distance, double reference, Cutoffs cutoffs, unsigned i, unsigned j) {
    if (!isfinite(distance) || !cutoffs.keep(reference))
      return;
    double difference = fabs(distance - reference);
    pairs++;
    sum = fma(difference, difference, sum);
    offer_max(difference, i, j);
  }

  __device__ unsigned max_i() const { return max_at >> 32; }
  __device__ unsigned max_j() const { return static_cast<unsigned>(max_at); }
};

struct MergeTallies {
  __device__ Tally operator()(Tally a, const Tally &b) const {
    a.pairs += b.pairs;
    a.sum += b.sum;
    a.offer_max(b.max, b.max_at);
    return a;
  }
};

// The block's tally, in all of its threads.
__device__ inline Tally merge_block(const Tally &tally) {
  using Reduce = cub::BlockReduce<Tally, pair_threads>;
  __shared__ typename Reduce::TempStorage storage;
  __shared__ Tally merged;
  Tally first_threads = Reduce(storage).Reduce(tally, MergeTallies{});
  if (threadIdx.x == 0)
    merged = first_threads;
  __syncthreads();
  return merged;
}

// Where the blocks of a grid meet.
struct Meeting {
  Tally *tallies;    // one for each block
  unsigned *arrived; // 0 between launches
  CmPairdistTotals *totals;

  // True in the block that finishes last, whose `tally` becomes the whole grid's.
  __device__ bool merge(Tally &tally) const {
    tally = merge_block(tally);
    bool last = false;
    if (threadIdx.x == 0) {
      tallies[blockIdx.x] = tally;
      __threadfence();
      last = atomicInc(arrived, gridDim.x - 1) == gridDim.x - 1;
      __threadfence();
    }
    if (!__syncthreads_or(last))
      return false;
    tally = Tally::none();
#pragma unroll 4
    for (unsigned block = threadIdx.x; block < gridDim.x; block += pair_threads)
      tally = MergeTallies{}(tally, tallies[block]);
    tally = merge_block(tally);
    return true;
  }

  __device__ void publish(const Tally &tally) const {
    if (threadIdx.x == 0)
      *totals = {tally.pairs, tally.sum, tally.max, tally.max_i(), tally.max_j()};
  }
};

// The upper triangle of `count` points, cut into bands of `rows`, and those into tiles of
// `columns`.
struct Triangle {
  unsigned count, rows, columns;

  __host__ __device__ unsigned tiles_in_band(unsigned top) const {
    return (count - top + columns - 1) / columns;
  }

  int64_t tiles() const {
    int64_t sum = 0;
    for (unsigned top = 0; top < count; top += rows)
      sum += tiles_in_band(top);
    return sum;
  }

  // Calls `visit(top, left, right)` for this block's tiles. The blocks take them in turn.
  template <typename Visit>
  __device__ void for_each_tile(Visit visit) const {
    unsigned tile = blockIdx.x;
    for (unsigned top = 0; top < count; top += rows) {
      unsigned in_band = tiles_in_band(top);
      for (; tile < in_band; tile += gridDim.x) {
        unsigned left = top + tile * columns;
        visit(top, left, min(left + columns, count));
      }
      tile -= in_band;
    }
  }
};

} // namespace cm
