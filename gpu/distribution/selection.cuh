// Finds the values of given ranks without sorting. Each pass over the regions counts one byte of
// the keys, from the top, among those that begin as the value of some rank is known to.
#pragma once

#include "caps/ops/reduce.h"
#include "gpu/walk/tile.cuh"
#include "gpu/walk/warp.cuh"

namespace cm {

// The two values that each percentile of each region lies between.
struct Picks {
  const double *percentiles;
  int per_region;
  CmValue *result;

  __device__ int64_t rank(int pick, Count n_values) const {
    CmRank ranks = cm_percentile_rank(percentiles[pick / 2], static_cast<int64_t>(n_values));
    return pick % 2 == 0 ? ranks.below : ranks.above;
  }
};

class Selector {
public:
  // Whether the picks are few enough, and the regions large enough to be worth their counters.
  static bool suits(const CmRegionSet &set, const Picks &picks);

  void select(Lane &lane, const Source &source, const CmRegionSet &set, const Picks &picks);

private:
  Chunks chunks_;
  Counters<Count> counts_;
  Scratch searches_;
};

} // namespace cm
