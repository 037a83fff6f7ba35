// A tile's sums along its rows and its columns. Each is a part that the finishing kernel adds to
// those of other tiles, or else is whole already and goes straight to the host.
#pragma once

#include "gpu/totals/tally.cuh"

namespace cm {

// The shared memory that a block's rows, and its columns, are gathered in.
using RowStage = CmInt128[block_threads];
using ColumnStage = uint4[5 * block_threads];

// A line's sum as one number.
template <typename Tally>
__device__ auto sum_of(const Line<typename Tally::Sum> &line) {
  if constexpr (Tally::keeps_highs)
    return CmInt128{line.highs} * (int64_t{1} << 32) + line.sum;
  else
    return line.sum;
}

template <typename Sum>
__device__ void write_entry(const Pass &pass, Plane plane, bool whole, int64_t index, Sum sum) {
  if constexpr (!std::is_same_v<Sum, CmInt128>) {
    (whole ? pass.results[plane] : pass.planes[plane])[index] = widen(sum);
  } else if (whole) {
    pass.results[plane][index].f = static_cast<double>(sum);
  } else {
    pass.planes[plane][index].i = static_cast<int64_t>(sum & UINT32_MAX);
    pass.planes[plane_highs][index].i = static_cast<int64_t>(sum >> 32);
  }
}

// As warp_sum(), for one vector's part of a row.
template <typename Sum>
__device__ Sum row_sum(Sum part, int lanes) {
  if (lanes < warp_lanes) {
#pragma unroll 1
    for (int distance = lanes / 2; distance > 0; distance /= 2)
      part += exchange(part, distance);
    return part;
  }
  if constexpr (std::is_same_v<Sum, int64_t>) // 35 bits at most, and warps add ints at once
    return static_cast<int64_t>(warp_sum(static_cast<int>(part >> 16))) * 65536 +
           warp_sum(static_cast<int>(part & 65535));
  else
    return warp_sum(part);
}

// In a round, a block takes at most as many steps as a warp has lanes in a row, and each of those
// lanes keeps the sum of one step. Run by the whole block, this writes them side by side.
template <typename Sum>
__device__ void write_rows(const Pass &pass, const Tile &tile, Plane plane, int first_step,
                           int end_step, RowStage &stage, Sum kept) {
  Sum *sums = reinterpret_cast<Sum *>(stage);
  int thread = static_cast<int>(threadIdx.x), log2_pitch = log2_block_threads - tile.log2_lanes;
  int across = thread & ((1 << tile.log2_lanes) - 1), first = first_step << log2_pitch;
  sums[(across << log2_pitch) + (thread >> tile.log2_lanes)] = kept;
  __syncthreads();
  if (int rows = warp_lanes << log2_pitch;
      first + thread < min(end_step << log2_pitch, tile.height)) {
    Sum sum = 0;
#pragma unroll 1
    for (int other = thread; other < block_threads; other += rows)
      sum += sums[other];
    write_entry(pass, plane, tile.whole_rows, tile.output + first + thread, sum);
  }
  __syncthreads();
}

// Adds up `of_column(index in the vector)` over the threads that share each column.
template <typename T, typename OfColumn>
__device__ void write_columns(const Pass &pass, const Tile &tile, Plane plane, ColumnStage &stage,
                              OfColumn of_column) {
  using Sum = decltype(of_column(0));
  constexpr int cells = vector_cells<T>;
  constexpr int pitch =
      block_threads + 128 / sizeof(Sum) / cells; // spreads a vector over the banks
  static_assert(cells * pitch * sizeof(Sum) <= sizeof stage);
  Sum *sums = reinterpret_cast<Sum *>(stage);
  int thread = static_cast<int>(threadIdx.x), lanes = 1 << tile.log2_lanes;
  __syncthreads();
#pragma unroll
  for (int cell = 0; cell < cells; cell++)
    sums[cell * pitch + thread] = of_column(cell);
  __syncthreads();
#pragma unroll 1
  for (int column = thread; column < tile.width; column += block_threads) {
    int offset = column + (tile.x & (cells - 1));
    const Sum *own = sums + offset % cells * pitch + offset / cells;
    Sum sum = 0;
#pragma unroll 8
    for (int other = 0; other < block_threads; other += lanes)
      sum += own[other];
    write_entry(pass, plane, tile.whole_columns, tile.column_output + column, sum);
  }
}

} // namespace cm
