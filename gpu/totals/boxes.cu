// The pass over rectangles and bitmaps. A block takes one tile: a power of two of its threads share
// each row, a vector to each, and every thread walks down its own columns.
#include "gpu/totals/packed.cuh"

namespace cm {
namespace {

// Loads that each thread keeps in flight.
constexpr int batch = 4;

// Each warp that shares a row writes a part of its own.
template <typename Tally, bool extras>
__device__ void write_row(const Pass &pass, Line<typename Tally::Sum> row, int lanes, bool writes,
                          int64_t index) {
  auto write = [&](Plane plane, auto mine) {
    auto sum = warp_sum(mine, lanes);
    if (writes)
      pass.planes[plane][index] = widen(sum);
  };
  write(plane_sums, row.sum);
  if constexpr (Tally::keeps_highs)
    write(plane_highs, row.highs);
  if (extras && pass.profile_counts)
    write(plane_counts, row.count);
}

// Adds up `of_column(index in the vector)` over the threads that share each column.
template <typename T, typename OfColumn>
__device__ void write_columns(const Tile &tile, CmValue *plane, BlockSlots &shared,
                              OfColumn of_column) {
  using Sum = decltype(of_column(0));
  constexpr int cells = vector_cells<T>;
  constexpr int pitch =
      block_threads + 128 / sizeof(Sum) / cells; // spreads a vector over the banks
  static_assert(cells * pitch * sizeof(Sum) <= sizeof(BlockSlots));
  Sum *sums = reinterpret_cast<Sum *>(shared);
  int thread = static_cast<int>(threadIdx.x), lanes = 1 << tile.log2_lanes;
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
    plane[tile.column_output + column] = widen(sum);
  }
  __syncthreads();
}

template <typename Tally, bool extras>
__global__ void __launch_bounds__(block_threads, resident_blocks(extras))
    tally_boxes(const __grid_constant__ Pass pass) {
  using T = typename Tally::Cell;
  __shared__ BlockSlots shared;
  admit_successor();
  const Tile tile = pass.source.tiles[blockIdx.x];
  int thread = static_cast<int>(threadIdx.x), lanes = 1 << tile.log2_lanes;
  int across = thread & (lanes - 1), top = thread >> tile.log2_lanes;
  Track track{vector_column<T>(tile, across), int64_t{tile.y} + top, tile.x,
              block_threads >> tile.log2_lanes};
  unsigned in_box = cells_in_box<T>(tile, across);
  int64_t row_output = tile.output + int64_t{across / warp_lanes} * tile.row_pitch;

  Tally tally(pass, tile, track);
  for (int step = 0; step * track.pitch < tile.height; step += batch) {
    Vector vectors[batch] = {};
    int next_row = top + step * track.pitch;
    load_vectors<T>(pass.source, tile, vectors, [&] {
      Place place{track.x, next_row, next_row < tile.height ? in_box : 0};
      next_row += track.pitch;
      return place;
    });
#pragma unroll
    for (int i = 0; i < batch; i++) {
      int row = top + (step + i) * track.pitch;
      auto line = tally.add(decode<T>(pass.source.view, vectors[i]), step + i);
      if (pass.profiles)
        write_row<Tally, extras>(pass, line, lanes, across % warp_lanes == 0 && row < tile.height,
                                 row_output + row);
    }
  }

  if (pass.profiles) {
    write_columns<T>(tile, pass.planes[plane_sums], shared,
                     [&](int cell) { return tally.column(cell).sum; });
    if constexpr (Tally::keeps_highs)
      write_columns<T>(tile, pass.planes[plane_highs], shared,
                       [&](int cell) { return tally.column(cell).highs; });
    if (extras && pass.profile_counts)
      write_columns<T>(tile, pass.planes[plane_counts], shared,
                       [&](int cell) { return tally.column(cell).count; });
  }
  merge_block(tally.totals(), tally.merging(), extras && pass.moments, shared,
              {pass.partials.first + blockIdx.x, pass.partials.pitch});
}

template <typename T, bool extras>
auto kernel_for() {
  if constexpr (!is_float<T> && sizeof(T) <= 2)
    return tally_boxes<PackedTally<std::make_unsigned_t<T>, extras>, extras>;
  else
    return tally_boxes<CellTally<T, extras>, extras>;
}

} // namespace

void launch_boxes(Lane &lane, const Pass &pass, int64_t count) {
  with_type(pass.source.view.type, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    launch(lane, pass.extras() ? kernel_for<T, true>() : kernel_for<T, false>(),
           {count, block_threads}, pass);
  });
}

} // namespace cm
