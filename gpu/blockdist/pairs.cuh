// The pairs of samples that are compared, and what a thread adds up for one of them.
#pragma once

#include "caps/ops/blockdist.h"
#include "gpu/cell.cuh"
#include "gpu/launch.cuh"
#include "gpu/walk/warp.cuh"

namespace cm {

struct Pair {
  int64_t a, b;
};

struct Pairs {
  int64_t count;
  int64_t n_regions;
  bool across_frames;
  int shares;           // blocks for each pair
  CmPairTotals *shared; // each block's result

  __device__ int64_t before(int64_t a) const { return a * (2 * n_regions - a - 1) / 2; }

  __device__ Pair at(int64_t index) const {
    if (across_frames)
      return {index, n_regions + index};
    double side = static_cast<double>(n_regions) - 0.5;
    auto a = static_cast<int64_t>(side - sqrt(side * side - 2 * static_cast<double>(index)));
    a += before(a + 1) <= index ? 1 : before(a) > index ? -1 : 0;
    return {a, a + 1 + index - before(a)};
  }

  // A block for each pair across, and for each share down.
  Grid grid(int threads) const { return {count, threads, 0, static_cast<unsigned>(shares)}; }

  __device__ CmPairTotals &own_share() const {
    return shared[int64_t{blockIdx.x} * shares + blockIdx.y];
  }

  // Where this block's share of `length` items begins, or with `next`, ends.
  __device__ int64_t bound(int64_t length, int next) const {
    return min(length, divide_up(length, shares) * (blockIdx.y + next));
  }
};

__device__ inline CmIntegrals warp_integrals(CmIntegrals sums) {
  return {warp_sum(sums.crossing), warp_sum(sums.absolute), warp_sum(sums.squared)};
}

__device__ inline void add_integrals(CmIntegrals &sums, const CmIntegrals &more) {
  sums.crossing += more.crossing;
  sums.absolute += more.absolute;
  sums.squared += more.squared;
}

// One thread's part of a pair's integrals.
struct Integration {
  uint32_t count_a, count_b;
  double unit = cm_blockdist_unit(count_a, count_b);
  CmIntegrals sums{};

  __device__ bool is_empty() const { return count_a == 0 || count_b == 0; }

  __device__ void add(uint32_t seen_a, uint32_t seen_b, double length) {
    cm_integrals_add(&sums, seen_a, count_a, seen_b, count_b, unit, length);
  }

  // Run by the whole block, of so many `warps`.
  template <int warps>
  __device__ void report(CmPairTotals &to) const {
    __shared__ CmIntegrals of_warps[warps];
    CmIntegrals total = warp_integrals(sums);
    if (lane_index() == 0)
      of_warps[warp_index()] = total;
    __syncthreads();
    if (threadIdx.x != 0)
      return;
    for (int warp = 1; warp < warps; warp++)
      add_integrals(total, of_warps[warp]);
    to = {count_a, count_b, total};
  }
};

} // namespace cm
