// The values that each region's percentiles lie between.
#pragma once

#include "caps/ops/reduce.h"
#include "gpu/distribution/selection.cuh"
#include "gpu/distribution/sorted.cuh"

namespace cm {

class Percentiles {
public:
  // Queues the work and points the job's `ranked` at where it will be.
  void launch(Lane &lane, const Source &source, CmReduceJob &job);

private:
  Selector selector_;
  Sorter sorter_;
  Mirrored<double> percentiles_;
  Scratch result_{CM_MEMORY_PINNED};
};

} // namespace cm
