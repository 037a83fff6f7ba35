// Each region against itself in an earlier frame, or just two against each other, for regions of
// 8-bit or 16-bit integers that are too small to be worth a counter for every value.
#pragma once

#include "gpu/blockdist/pairs.cuh"
#include "gpu/distribution/sample.cuh"

namespace cm {

class DistinctCounter {
public:
  // Whether a block can hold the values of a region of `most_cells`.
  static bool suits(const Device &gpu, const Samples &samples, int64_t most_cells);

  // Writes a result for each pair. The kernel admits its successor early.
  void compare(Lane &lane, const Samples &samples, int64_t most_cells, CmPairTotals *results);

private:
  Chunks regions_;
};

} // namespace cm
