// The distributions of regions of 8-bit or 16-bit integers, as a count for each value.
#pragma once

#include "gpu/distribution/sample.cuh"
#include "gpu/walk/warp.cuh"

namespace cm {

// Values are also counted in groups, so that a warp finds a rank in two looks.
constexpr int group_values = 256;

// In device memory, for each sample: a count for each value, and one for each group.
struct Counted {
  const uint64_t *of_values, *of_groups;
  int64_t n_samples;
  int n_values; // a power of two, and at least one group
  int least;    // the value that comes first

  __host__ __device__ int n_groups() const { return n_values / group_values; }
};

// Up to a group's worth of counts, in order across the lanes of a warp.
struct WarpCounts {
  static constexpr int each = group_values / warp_lanes;
  uint64_t own[each];
  uint64_t sum = 0; // of `own`

  __device__ WarpCounts(const uint64_t *counts, int length) {
#pragma unroll
    for (int i = 0; i < each; i++) {
      own[i] = lane_index() * each + i < length ? counts[lane_index() * each + i] : 0;
      sum += own[i];
    }
  }
};

class Counter {
public:
  // Whether counting is possible, and cheaper than sorting.
  static bool suits(const Samples &samples);

  Counted count(Lane &lane, const Samples &samples);

private:
  Chunks chunks_[2];
  Scratch counts_;
};

} // namespace cm
