// A sample is the valid values of one region in one frame.
#pragma once

#include "gpu/walk/tile.cuh"
#include "gpu/walk/value.cuh"

namespace cm {

// The regions of the first frame, and then those of the second, if there is one.
struct Samples {
  const CmRegionSet *set;
  int n_frames;
  Source frames[2];

  int64_t count() const { return int64_t{n_frames} * set->n_regions; }
  int64_t n_cells() const { return n_frames * set->n_cells; }
  bool of_one_type() const { return frames[0].view.type == frames[n_frames - 1].view.type; }
};

} // namespace cm
