// The distributions of regions of 8-bit or 16-bit cells, from a count of each value.
#pragma once

#include "gpu/distribution/sample.cuh"

namespace cm {

// In device memory: for each sample and value, how many cells lie at or below it.
struct Counted {
  const uint32_t *seen;
  int n_values; // a power of two, 256 or more
  bool halves;  // the values are those of float16, in the order of their keys; else 1 apart
};

class Counter {
public:
  // Whether counting is possible, and cheaper than sorting.
  static bool suits(const Samples &samples);

  // No sample may have more than UINT32_MAX cells. The last kernel admits its successor early.
  Counted count(Lane &lane, const Samples &samples);

private:
  Chunks chunks_[2];
  Counters<uint32_t> counts_, groups_[2];
  int turn_ = 0;
  Scratch seen_;
};

} // namespace cm
