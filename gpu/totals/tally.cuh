// What one thread adds up as it walks down a tile, a vector of cells at each step: the parts that
// all types share, and the tally of those that are taken a cell at a time.
#pragma once

#include <limits>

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

// These two take one instruction each, where the compiler would make two or three.
__device__ inline bool has_bit(unsigned bits, int index) {
  unsigned bit = 0;
  asm("and.b32 %0, %1, %2;" : "=r"(bit) : "r"(bits), "r"(1U << index));
  return bit != 0;
}

__device__ inline void count_if(bool condition, int &count) {
  asm("{ .reg .pred p; setp.ne.s32 p, %1, 0; @p add.s32 %0, %0, 1; }"
      : "+r"(count)
      : "r"(int{condition}));
}

// The sum of the squares of a few thousand 32-bit cells. It may wrap, since the squares of their
// upper halves tell it to within 2^62.
class Squares {
public:
  template <typename N>
  __device__ void add(N cell) {
    using Wide = std::conditional_t<std::is_signed_v<N>, int64_t, uint64_t>;
    N upper = cell >> 16;
    wrapped_ += static_cast<uint64_t>(Wide{cell} * cell);
    uppers_ += static_cast<uint64_t>(Wide{upper} * upper);
  }

  __device__ CmUint128 sum() const {
    CmInt128 near = CmInt128{uppers_} << 32;
    return static_cast<CmUint128>(near + static_cast<int64_t>(wrapped_ - (uppers_ << 32)));
  }

private:
  uint64_t wrapped_ = 0, uppers_ = 0;
};

template <typename T, bool extras>
class CellTally {
public:
  using Cell = T;
  using Sum = std::conditional_t<is_float<T>, double, int64_t>;
  static constexpr bool keeps_highs = has_highs(type_of<T>);

  __device__ CellTally(const Pass &pass, const Tile &tile, const Track &track)
      : pass_(pass), track_(track), valid_(bounds(pass.source.valid, pass.valid_floats)),
        heavy_(bounds(pass.heavy, pass.heavy_floats)), merging_{type, type == CM_FLOAT64
                                                                          ? pass.scale(tile.region)
                                                                          : 1} {
    int32_t period = pass.source.gaps.period;
    ragged_ = __any_sync(all_lanes, track.in_box != 0 && track.in_box != all_cells<T>) ||
              (period != 0 && period < 2 * warp_lanes * cells);
    if constexpr (extras && !exact)
      if (pass.moments) {
        CmAnchor anchor = pass.anchor(tile.region);
        x_ = static_cast<double>(track.x - anchor.x);
        y_ = static_cast<double>(track.y - anchor.y);
      }
  }

  __device__ Merging merging() const { return merging_; }

  // All lanes of a warp call this together.
  template <bool steady>
  __device__ Line<Sum> add(const Vector &vector, int step) {
    N values[cells];
    bool kept[cells];
#pragma unroll
    for (int i = 0; i < cells; i++) {
      values[i] = static_cast<N>(vector.cell<T>(i));
      kept[i] = true;
    }
    if (!ragged_) {
      Extremes found = extremes_of(values);
      bool all = (vector.members == all_cells<T>)&(count_ != 0) & (found.least >= valid_.low) &
                 (found.greatest <= valid_.high);
#pragma unroll
      for (N value : values)
        all &= value == value;
      if (__all_sync(all_lanes, all || vector.members == 0))
        return all ? add_cells<true>(values, kept, found, step) : Line<Sum>{};
    }

    // Cells that are left out stand in as one of the thread's first step, which changes neither an
    // extreme nor the spread. So they take no branch.
#pragma unroll
    for (int i = 0; i < cells; i++)
      kept[i] = has_bit(vector.members, i) & valid_.hold(values[i]);
    if (count_ == 0)
      start(values, kept, step);
#pragma unroll
    for (int i = 0; i < cells; i++)
      values[i] = kept[i] ? values[i] : first_;
    return add_cells<false>(values, kept, extremes_of(values), step);
  }

  __device__ void carry() {}

  __device__ Line<Sum> column(int index) const {
    return columns_[index];
  }

  __device__ CmTotals totals() const {
    CmTotals totals{};
    totals.count = count_;
    totals.count_above = above_;
    totals.min = widen(min_);
    totals.max = widen(max_);
    totals.min_at = track_.at(min_step_);
    totals.max_at = track_.at(max_step_);
#pragma unroll
    for (const Line<Sum> &column : columns_) {
      if constexpr (is_float<T>)
        totals.sum += column.sum;
      else
        totals.exact_sum += CmInt128{column.highs} * (int64_t{1} << 32) + column.sum;
    }
    totals.exact_squares = squares_.sum();
    totals.spread =
        short_floats ? scatter_.spread(count_, totals.sum) : scatter_.spread(exact ? 0 : count_);
    if constexpr (extras && exact)
      exact_moments_.report(track_, totals.exact_moments);
    if constexpr (extras && !exact)
      memcpy(totals.moments, moments_, sizeof moments_);
    return totals;
  }

private:
  using N = Number<T>;
  static constexpr CmType type = type_of<T>;
  static constexpr bool exact = !is_float<T> && sizeof(T) <= 4;
  static constexpr int cells = vector_cells<T>;

  // Their sums in double are exact unless their spread is as large as they are, so the sum of their
  // distances follows from their own.
  static constexpr bool short_floats = std::is_same_v<N, float>;

  struct Extremes {
    N least, greatest;
  };

  __device__ static Bounds<N> bounds(const CmRange &range, Bounds<float> floats) {
    if constexpr (short_floats)
      return floats;
    else
      return Bounds<N>(range);
  }

  // The library's care for NaN costs several instructions in double.
  __device__ static Extremes extremes_of(const N (&values)[cells]) {
    if constexpr (cells == 2)
      return values[1] < values[0] ? Extremes{values[1], values[0]}
                                   : Extremes{values[0], values[1]};
    Extremes found{values[0], values[0]};
#pragma unroll
    for (int i = 1; i < cells; i++)
      found = {min(found.least, values[i]), max(found.greatest, values[i])};
    return found;
  }

  template <bool all_kept>
  __device__ __forceinline__ Line<Sum>
  add_cells(const N (&values)[cells], const bool (&kept)[cells], Extremes found, int step) {
    if (found.least < min_) {
      min_ = found.least;
      min_step_ = step;
    }
    if (found.greatest > max_) {
      max_ = found.greatest;
      max_step_ = step;
    }
    Line<Sum> row{is_float<T> ? Sum(-0.0) : 0, 0, 0}; // adding to -0 takes no instruction
#pragma unroll
    for (int i = 0; i < cells; i++)
      add_cell<all_kept>(values[i], kept[i], row, columns_[i]);
    count_ += row.count;
    if constexpr (extras)
      if (pass_.threshold || pass_.moments)
        weigh(values, kept, step);
    return row;
  }

  __device__ __forceinline__ void start(const N (&values)[cells], const bool (&kept)[cells],
                                        int step) {
#pragma unroll
    for (int i = 0; i < cells; i++)
      first_ = kept[i] ? values[i] : first_;
    min_ = max_ = first_;
    min_step_ = max_step_ = step;
    scatter_.start(widen(first_));
  }

  template <bool all_kept>
  __device__ void add_cell(N number, bool kept, Line<Sum> &row, Line<Sum> &column) {
    auto add_to = [&](Line<Sum> &line) {
      if constexpr (is_float<T> && !all_kept)
        line.sum = fma(static_cast<double>(number), kept ? 1.0 : 0.0, line.sum);
      else
        add_to_sum(line, type, widen(kept ? number : 0));
      if constexpr (all_kept)
        line.count++;
      else
        count_if(kept, line.count);
    };
    add_to(row);
    add_to(column);
    if constexpr (exact) {
      squares_.add(kept ? number : N{0});
    } else {
      scatter_.add(merging_, widen(number));
    }
  }

  __device__ __forceinline__ void weigh(const N (&values)[cells], const bool (&kept)[cells],
                                        int step) {
    std::conditional_t<exact, int64_t, double> w = 0, wx = 0, wxx = 0;
#pragma unroll
    for (int i = 0; i < cells; i++) {
      if (!kept[i] || !heavy_.hold(values[i]))
        continue;
      above_++;
      if constexpr (exact) {
        w += values[i];
        wx += int64_t{values[i]} * i;
        wxx += int64_t{values[i]} * i * i;
      } else {
        double weight = static_cast<double>(values[i]) * merging_.scale, x = x_ + i;
        w += weight;
        wx += weight * x;
        wxx = fma(weight * x, x, wxx);
      }
    }
    if constexpr (exact)
      exact_moments_.add(w, wx, wxx, step);
    else
      add_moments(moments_, w, wx, wxx, y_ + step * track_.pitch);
  }

  const Pass &pass_;
  Track track_;
  Bounds<N> valid_, heavy_;
  Merging merging_;
  bool ragged_;          // most steps of the warp have a vector with only some members
  double x_ = 0, y_ = 0; // of the first cell, from the anchor

  int count_ = 0, above_ = 0;
  N first_{}, min_{}, max_{};
  int min_step_ = 0, max_step_ = 0;
  Line<Sum> columns_[cells] = {};
  Squares squares_;
  Scatter scatter_;
  StepMoments exact_moments_;
  double moments_[CM_MOMENT_COUNT] = {};
};

} // namespace cm
