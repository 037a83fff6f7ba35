// Each region's histogram.
#pragma once

#include "caps/ops/reduce.h"
#include "gpu/walk/tile.cuh"
#include "gpu/walk/warp.cuh"

namespace cm {

class Histograms {
public:
  // Queues the work and points the job's histograms at where they will be. `totals`, in device
  // memory, are read where a bound is the region's own.
  void launch(Lane &lane, const Source &source, const CmTotals *totals, CmReduceJob &job);

private:
  Chunks chunks_;
  Counters<Count> counters_;
  Scratch result_{CM_MEMORY_PINNED};
};

} // namespace cm
