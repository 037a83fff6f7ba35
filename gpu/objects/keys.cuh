// Extremes as the maxima of keys, so that atomics can find them in memory that starts as zeros.
#pragma once

#include "gpu/walk/value.cuh"
#include "gpu/walk/warp.cuh"

namespace cm::objects {

__device__ inline Count warp_max(Count key) {
#pragma unroll
  for (int distance = 1; distance < warp_lanes; distance *= 2)
    key = max(key, exchange(key, distance));
  return key;
}

struct Extremes {
  Count low, high; // `low` is the complement of the least key

  __device__ void add(CmType type, CmValue value) {
    if (cm_type_is_float(type))
      value.f += 0.0; // both zeros have one key
    Count key = key_of_bits(widened_type(type), value.u);
    low = ::max(low, ~key);
    high = ::max(high, key);
  }

  // Adds those of a whole warp to those in memory.
  __device__ void commit(Extremes *to) const {
    Count all_low = warp_max(low), all_high = warp_max(high);
    if (lane_index() < 2)
      atomicMax(lane_index() == 0 ? &to->low : &to->high, lane_index() == 0 ? all_low : all_high);
  }

  __device__ bool any() const { return (low | high) != 0; }
  __device__ CmValue min(CmType type) const { return value_of_key(widened_type(type), ~low); }
  __device__ CmValue max(CmType type) const { return value_of_key(widened_type(type), high); }
};

} // namespace cm::objects
