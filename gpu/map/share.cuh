// The cells that one thread of a map takes.
#pragma once

#include <cstring>

#include "caps/ops/arithmetic.h"
#include "gpu/cell.cuh"
#include "gpu/map/invalid.cuh"

namespace cm::map {

// A job, with what the host works out once.
struct Plan : CmMapJob {
  double reciprocal;
  uint64_t whole_reciprocal;
  bool clamps;
  CmWholeBounds bounds;
  int64_t least; // of an integer output
  uint64_t greatest;
  uint64_t whole_min, whole_max; // `min` and `max`, converted to it
  unsigned blocks_across;
  Report report;
  int64_t first_column; // of the launch
};

// Neighbouring cells, moved by one access, or by several of 16 bytes.
template <typename T, int count>
struct alignas(count * sizeof(T) < 16 ? count * sizeof(T) : 16) Group {
  T cells[count];
};

// One thread's cells: some groups of one row, a block's width apart.
template <int group_size, int thread_cells>
class Share {
public:
  static constexpr int group = group_size, cells = thread_cells;

  __device__ explicit Share(const Plan &plan)
      : x_((int64_t{blockIdx.x % plan.blocks_across} * groups * blockDim.x + threadIdx.x) * group),
        y_(int64_t{blockIdx.x / plan.blocks_across} * blockDim.y + threadIdx.y),
        left_(y_ < plan.from.height ? static_cast<int>(min(plan.from.width - x_, int64_t{1} << 30))
                                    : 0) {}

  __device__ bool empty() const { return left_ <= 0; }

  // Cells past the row's end read as 0.
  template <typename T>
  __device__ void load(const CmView &view, T (&values)[cells]) const {
#pragma unroll
    for (int g = 0; g < groups; g++) {
      Group<T, group> loaded = {};
      if (offset(g) < left_)
        loaded = *address<T>(view, g);
      memcpy(&values[g * group], &loaded, sizeof loaded);
    }
    if constexpr (std::is_same_v<T, uint16_t>) {
      if (view.swapped || view.shift != 0)
        for_each([&](int i) { values[i] = ordered(view, values[i]) >> view.shift; });
    }
  }

  // Stores `convert(i)` as each cell.
  template <typename T, typename Convert>
  __device__ void store(const CmView &view, Convert convert) const {
#pragma unroll
    for (int g = 0; g < groups; g++) {
      Group<T, group> stored;
#pragma unroll
      for (int i = 0; i < group; i++) {
        stored.cells[i] = convert(g * group + i);
        if constexpr (std::is_same_v<T, uint16_t>)
          stored.cells[i] = ordered(view, stored.cells[i]);
      }
      if (offset(g) < left_)
        *address<T>(view, g) = stored;
    }
  }

  // Reports the cells for which `is_invalid(i)` holds.
  template <typename Test>
  __device__ void report(const Plan &plan, Test is_invalid) const {
    unsigned invalid = 0;
    for_each([&](int i) { invalid |= static_cast<unsigned>(is_invalid(i)) << i; });
    for (int g = 0; invalid != 0 && offset(g) < left_; g++, invalid >>= group) {
      if (unsigned in_group = invalid & ((1U << group) - 1))
        report_cells(plan.report, y_ * plan.report.width + plan.first_column + x_ + offset(g),
                     in_group);
    }
  }

  template <typename Visit>
  __device__ static void for_each(Visit visit) {
#pragma unroll
    for (int i = 0; i < cells; i++)
      visit(i);
  }

private:
  static constexpr int groups = cells / group;

  __device__ static int offset(int g) {
    return static_cast<int>(g * group * blockDim.x);
  }

  __device__ static uint16_t ordered(const CmView &view, uint16_t cell) {
    return __byte_perm(cell, 0, view.swapped ? 0x4401 : 0x4410);
  }

  template <typename T>
  __device__ Group<T, group> *address(const CmView &view, int g) const {
    int step = group > 1 ? sizeof(T) : view.step;
    char *first = static_cast<char *>(view.data) + y_ * view.stride + x_ * step;
    return reinterpret_cast<Group<T, group> *>(first + offset(g) * step);
  }

  int64_t x_, y_;
  int left_;
};

} // namespace cm::map
