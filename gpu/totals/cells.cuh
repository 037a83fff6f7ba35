// The tally of the types that are taken a cell at a time.
#pragma once

#include "gpu/totals/tally.cuh"

namespace cm {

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
