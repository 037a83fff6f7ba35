// The tally of float16 cells where nothing is weighed. They are compared a word at a time, and
// those that are left out are summed as 0.
#pragma once

#include <limits>

#include "gpu/totals/packed.cuh"

namespace cm {

class HalfTally {
public:
  using Cell = __half;
  using Sum = double;
  static constexpr bool keeps_highs = false;

  __device__ HalfTally(const Pass &pass, const Tile &, const Track &track)
      : track_(track), low_(twice(pass.valid_floats.low)), high_(twice(pass.valid_floats.high)) {}

  __device__ Merging merging() const { return {CM_FLOAT16, 1}; }

  template <bool steady>
  __device__ Line<double> add(const Vector &vector, int step) {
    Line<double> row{-0.0, 0, 0}; // adding to -0 takes no instruction
    unsigned least = 0, greatest = 0, ones = 0;
#pragma unroll
    for (int i = 0; i < 4; i++) {
      unsigned word = vector.word(i);
      unsigned mask = P::mask(vector.members, i) & at_least(word, low_) & at_least(high_, word);
      unsigned or_nan = word | ~mask, or_zero = word & mask;
      least = i == 0 ? or_nan : pick<true>(least, or_nan);
      greatest = i == 0 ? or_nan : pick<false>(greatest, or_nan);
      ones += mask & P::ones;
#pragma unroll
      for (int cell = 0; cell < P::cells; cell++) {
        double value = to_double(static_cast<uint16_t>(or_zero >> (P::bits * cell)));
        row.sum += value;
        columns_[P::cells * i + cell] += value;
        squares_ = fma(value, value, squares_);
      }
    }
    count_ = P::dot<0>(ones, 0, count_);
    if (float value = extreme<true>(least); value < min_) {
      min_ = value;
      min_step_ = step;
    }
    if (float value = extreme<false>(greatest); value > max_) {
      max_ = value;
      max_step_ = step;
    }
    return row;
  }

  __device__ void carry() {}

  __device__ Line<double> column(int index) const {
    return {columns_[index], 0, 0};
  }

  __device__ CmTotals totals() const {
    CmTotals totals{};
    if (count_ == 0)
      return totals;
    totals.count = count_;
    totals.min.f = min_;
    totals.max.f = max_;
    totals.min_at = track_.at(min_step_);
    totals.max_at = track_.at(max_step_);
#pragma unroll
    for (double column : columns_)
      totals.sum += column;
    // All of this is exact, unless the values' spread is as large as they are.
    double pivot = min_, distances = totals.sum - pivot * count_;
    totals.spread =
        cm_spread_new(totals.min, count_, distances, squares_ - pivot * (totals.sum + distances));
    return totals;
  }

private:
  using P = Packed<uint16_t>;

  __device__ static unsigned twice(float value) {
    return __half_as_ushort(__float2half(value)) * P::ones;
  }

  __device__ static float to_float(unsigned bits) {
    return __half2float(__ushort_as_half(static_cast<uint16_t>(bits)));
  }

  __device__ static double to_double(uint16_t bits) {
    double value = 0;
    asm("cvt.f64.f16 %0, %1;" : "=d"(value) : "h"(bits));
    return value;
  }

  // All ones in the cells where it holds.
  __device__ static unsigned at_least(unsigned a, unsigned b) {
    unsigned mask = 0;
    asm("set.ge.u32.f16x2 %0, %1, %2;" : "=r"(mask) : "r"(a), "r"(b));
    return mask;
  }

  // The lesser or the greater of each two cells, where one is NaN the other.
  template <bool lesser>
  __device__ static unsigned pick(unsigned a, unsigned b) {
#if __CUDA_ARCH__ >= 800
    if constexpr (lesser)
      asm("min.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    else
      asm("max.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
#else
    unsigned take_a = (lesser ? at_least(b, a) : at_least(a, b)) | ~at_least(b, b);
    return (a & take_a) | (b & ~take_a);
#endif
  }

  template <bool lesser>
  __device__ static float extreme(unsigned word) {
    return to_float(pick<lesser>(word, word << P::bits | word >> P::bits));
  }

  Track track_;
  unsigned low_, high_;

  unsigned count_ = 0;
  float min_ = std::numeric_limits<float>::infinity(), max_ = -min_;
  int min_step_ = 0, max_step_ = 0;
  double columns_[vector_cells<Cell>] = {}, squares_ = 0;
};

} // namespace cm
