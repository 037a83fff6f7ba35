// What one thread adds up as it walks down a tile, a vector of cells at each step: the parts that
// all types share.
#pragma once

#include "gpu/totals/pass.cuh"
#include "gpu/walk/vector.cuh"

namespace cm {

// The same value, which the compiler must now keep in a register instead of working it out anew at
// each step of a loop. All lanes of a warp call this together.
template <typename T>
__device__ T kept_in_register(T value) {
  return __shfl_sync(all_lanes, value, lane_index());
}

// Where a thread's vectors lie.
struct Track {
  int64_t x, y;  // of the first cell at step 0
  int32_t left;  // the tile's first column
  int32_t pitch; // rows from a step to the next
  int32_t steps;
  unsigned in_box; // the cells of each vector that lie in the tile

  __device__ CmCell at(int step) const {
    return {static_cast<int32_t>(x < left ? left : x), static_cast<int32_t>(y + step * pitch)};
  }
};

// The valid cells of one row or column, as far as one thread has them; see Plane.
template <typename Sum>
struct Line {
  Sum sum;
  int count;
  Sum highs;
};

// Exact moments, gathered in a thread's own small coordinates: its cell and its step.
class StepMoments {
public:
  template <typename Sum>
  __device__ void add(Sum w, Sum wx, Sum wxx, int step) {
    sums_[CM_W] += w;
    sums_[CM_WX] += wx;
    sums_[CM_WXX] += wxx;
    sums_[CM_WY] += int64_t{w} * step;
    sums_[CM_WYY] += int64_t{w} * int64_t{step * step};
    sums_[CM_WXY] += int64_t{wx} * step;
  }

  __device__ void report(const Track &track, CmInt128 (&moments)[CM_MOMENT_COUNT]) const {
    moments[CM_W] = sums_[CM_W];
    moments[CM_WX] = sums_[CM_WX];
    moments[CM_WXX] = sums_[CM_WXX];
    moments[CM_WY] = sums_[CM_WY] * track.pitch;
    moments[CM_WXY] = sums_[CM_WXY] * track.pitch;
    moments[CM_WYY] = CmInt128{sums_[CM_WYY]} * int64_t{track.pitch * track.pitch};
    cm_moments_move(moments, track.x, track.y);
  }

private:
  int64_t sums_[CM_MOMENT_COUNT] = {};
};

// Adds one row's weights, and their first and second moments in x, at `y` from the anchor.
__device__ inline void add_moments(double (&moments)[CM_MOMENT_COUNT], double w, double wx,
                                   double wxx, double y) {
  moments[CM_W] += w;
  moments[CM_WX] += wx;
  moments[CM_WXX] += wxx;
  moments[CM_WY] += w * y;
  moments[CM_WYY] = fma(w * y, y, moments[CM_WYY]);
  moments[CM_WXY] = fma(wx, y, moments[CM_WXY]);
}

// The spread of a short run of values, about the first of them.
class Scatter {
public:
  __device__ void start(CmValue pivot) { pivot_ = pivot; }

  __device__ void add(Merging merging, CmValue value) {
    double distance = merging.distance(value, pivot_);
    distances_ += distance;
    squares_ = fma(distance, distance, squares_);
  }

  __device__ CmSpread spread(int64_t count) const {
    return count != 0 ? cm_spread_new(pivot_, count, distances_, squares_) : CmSpread{};
  }

  // The same from the values' sum.
  __device__ CmSpread spread(int64_t count, double sum) const {
    double distances = sum - static_cast<double>(count) * pivot_.f;
    return count != 0 ? cm_spread_new(pivot_, count, distances, squares_) : CmSpread{};
  }

private:
  CmValue pivot_{};
  double distances_ = 0, squares_ = 0;
};

// Adds a valid value of any type to the sum of a line of CmValues' members.
template <typename Sum>
__device__ void add_to_sum(Line<Sum> &line, CmType type, CmValue value) {
  if constexpr (is_float<Sum>) {
    line.sum += value.f;
  } else if (has_highs(type)) {
    line.sum += value.i & UINT32_MAX;
    line.highs += type == CM_INT64 ? value.i >> 32 : static_cast<int64_t>(value.u >> 32);
  } else {
    line.sum += value.i;
  }
}

} // namespace cm
