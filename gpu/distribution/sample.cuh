// A sample is the valid values of one region in one frame.
#pragma once

#include "gpu/walk/tile.cuh"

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

// The bits of a cell that equals a bound of a CmRange. `zero` is the one of a float type's two that
// lies further out.
inline uint64_t bits_of_bound(CmType type, CmValue bound, double zero) {
  if (!cm_type_is_float(type))
    return bound.u;
  bound.f = bound.f == 0 ? zero : bound.f;
  auto single = static_cast<float>(bound.f);
  uint32_t bits = 0;
  memcpy(&bits, &single, sizeof bits);
  return type == CM_FLOAT64 ? bound.u : type == CM_FLOAT32 ? bits : cm_half_from_double(bound.f);
}

} // namespace cm
