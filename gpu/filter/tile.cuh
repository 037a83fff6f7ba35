// How the filters read a frame: each thread of a block takes a run of rows of one column into its
// registers. The loads are single cells, so no layout is special, and are all in flight at once.
#pragma once

#include "caps/ops/filter.h"
#include "gpu/cell.cuh"
#include "gpu/follow.cuh"
#include "gpu/launch.cuh"
#include "gpu/walk/value.cuh"

namespace cm::filter {

constexpr int columns = 128; // the threads of a block
constexpr int rows = 16;     // that a block makes

// The columns that a block makes. Its stores begin with a sector of memory.
__host__ __device__ constexpr int tile_width(int radius) {
  return (columns - 2 * radius) / 8 * 8;
}

inline Grid grid_of_tiles(const CmView &to, int radius, int height = rows) {
  return {divide_up(to.width, tile_width(radius)) * divide_up(to.height, height), columns};
}

inline bool has_aligned_rows(const CmView &view, int bytes) {
  return cm_view_is_plain(&view) &&
         (reinterpret_cast<uintptr_t>(view.data) | view.stride) % bytes == 0;
}

struct Corner {
  int64_t x, y;
};

__device__ inline Corner corner_of_tile(const CmView &to, int radius, int height = rows) {
  unsigned width = tile_width(radius), across = (static_cast<unsigned>(to.width) - 1) / width + 1;
  return {blockIdx.x % across * width, blockIdx.x / across * height};
}

template <int N>
using RowBits = std::conditional_t<(N > 32), uint64_t, unsigned>;

// The rows that a block reads, mirrored once for all its threads.
template <int N>
struct alignas(16) Rows {
  int64_t offsets[N];
  int numbers[N];

  __device__ void find(const CmView &from, int64_t top) {
    if (threadIdx.x < N) {
      int64_t y = cm_mirrored(top + threadIdx.x, from.height);
      offsets[threadIdx.x] = y * from.stride;
      numbers[threadIdx.x] = static_cast<int>(y);
    }
    follow_predecessor();
    __syncthreads();
  }

  template <typename T>
  __device__ void load(const CmView &from, int64_t x, T (&cells)[N]) const {
    const char *column = static_cast<const char *>(from.data) + x * from.step;
#pragma unroll
    for (int i = 0; i < N; i++)
      cells[i] = *reinterpret_cast<const T *>(column + offsets[i]);
    if constexpr (std::is_same_v<T, uint16_t>) {
      if (from.swapped || from.shift != 0) {
#pragma unroll
        for (T &cell : cells)
          cell = __byte_perm(cell, 0, from.swapped ? 0x4401 : 0x4410) >> from.shift;
      }
    }
  }

  __device__ RowBits<N> masked(const CmView &mask, int64_t x) const {
    RowBits<N> bits = 0;
    if (mask.data != nullptr) {
      const uint8_t *column = static_cast<const uint8_t *>(mask.data) + (x >> 3);
#pragma unroll 8
      for (int i = 0; i < N; i++)
        bits |= RowBits<N>{column[numbers[i] * mask.stride] >> (x & 7) & 1U} << i;
    }
    return bits;
  }
};

// The type of the results of cells of type T.
template <typename T>
using RealOf = std::conditional_t<sizeof(T) <= 2 || std::is_same_v<T, float>, float, double>;

// Converts the cells that `load` gives, and returns which are invalid by their value or by
// `masked`. Those become `blank`. Only the types whose results are `Real` are compiled, or all.
template <bool any_type = false, typename Real, int N, typename Load, typename Masked>
__device__ RowBits<N> read_reals(const CmFilterJob &job, Real blank, Real (&values)[N], Load load,
                                 Masked masked) {
  RowBits<N> invalid = 0;
  with_cell_type(job.from.type, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    if constexpr (any_type || std::is_same_v<RealOf<T>, Real>) {
      T cells[N];
      load(cells);
#pragma unroll
      for (int i = 0; i < N; i++)
        values[i] = static_cast<Real>(static_cast<Number<T>>(cells[i]));
      if (!job.valid.everything) {
        Bounds<Number<T>> bounds(job.valid);
#pragma unroll
        for (int i = 0; i < N; i++)
          invalid |= RowBits<N>{!bounds.hold(static_cast<Number<T>>(cells[i]))} << i;
      }
    }
  });
  invalid |= masked();
  if (invalid != 0) {
#pragma unroll
    for (int i = 0; i < N; i++)
      values[i] = invalid >> i & 1 ? blank : values[i];
  }
  return invalid;
}

// The same for column `x` from row `top` on. The whole block must call it.
template <bool any_type = false, typename Real, int N>
__device__ RowBits<N> read_column(const CmFilterJob &job, int64_t x, int64_t top, Real blank,
                                  Real (&values)[N]) {
  __shared__ Rows<N> lines;
  lines.find(job.from, top);
  x = cm_mirrored(x, job.from.width);
  return read_reals<any_type>(
      job, blank, values, [&](auto &cells) { lines.load(job.from, x, cells); },
      [&] { return lines.masked(job.mask, x); });
}

template <typename T>
__device__ T *cell_of(const CmView &to, int64_t x, int64_t y) {
  return reinterpret_cast<T *>(static_cast<char *>(to.data) + y * to.stride) + x;
}

// Writes those of the values that lie above the frame's last row, and have a bit in `chosen`.
template <typename T, typename Value, int N>
__device__ void write_column(const CmView &to, int64_t x, int64_t y, const Value (&values)[N],
                             unsigned chosen = ~0U) {
  char *cell = reinterpret_cast<char *>(cell_of<T>(to, x, y));
  int left = static_cast<int>(to.height - y);
#pragma unroll
  for (int i = 0; i < N; i++, cell += to.stride) {
    if (i < left && (chosen >> i & 1) != 0)
      *reinterpret_cast<T *>(cell) = static_cast<T>(values[i]);
  }
}

// The same in the view's float type.
template <int N>
__device__ void write_reals(const CmView &to, int64_t x, int64_t y, const double (&values)[N]) {
  if (to.type == CM_FLOAT32)
    write_column<float>(to, x, y, values);
  else
    write_column<double>(to, x, y, values);
}

} // namespace cm::filter
