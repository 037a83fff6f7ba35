// The pass over rectangles and bitmaps. A block takes one tile: a power of two of its threads share
// each row, a vector to each, and every thread walks down its own columns.
#include "gpu/totals/feed.cuh"
#include "gpu/totals/packed.cuh"

namespace cm {
namespace {

// Calls `body(plane, member of a Line)` for each plane that the profiles have.
template <typename Tally, bool extras, typename Body>
__device__ __forceinline__ void for_each_plane(const Pass &pass, Body body) {
  using Own = Line<typename Tally::Sum>;
  body(pass.planes[plane_sums], &Own::sum);
  if constexpr (Tally::keeps_highs)
    body(pass.planes[plane_highs], &Own::highs);
  if (extras && pass.profile_counts)
    body(pass.planes[plane_counts], &Own::count);
}

// As warp_sum(), for one vector's part of a row.
template <typename Sum>
__device__ Sum row_sum(Sum part, int lanes) {
  if constexpr (std::is_same_v<Sum, int64_t>)
    if (lanes == warp_lanes) // 35 bits at most, and warps add ints in one instruction
      return static_cast<int64_t>(warp_sum(static_cast<int>(part >> 16))) * 65536 +
             warp_sum(static_cast<int>(part & 65535));
  return warp_sum(part, lanes);
}

// Takes a thread down its track. Each warp that shares a row writes its own part of the row's sum.
template <Reading reading, bool extras, typename Tally>
__device__ __forceinline__ void walk_down(const Pass &pass, const Tile &tile, const Track &track,
                                          Tally &tally, BlockSlots &shared) {
  constexpr bool whole = reading == Reading::whole;
  Feed<typename Tally::Cell, reading> feed(pass.source, tile, track, pass.passing, shared);
  int lanes = whole ? warp_lanes : min(1 << tile.log2_lanes, warp_lanes);
  int strip = static_cast<int>(threadIdx.x & ((1U << tile.log2_lanes) - 1)) / warp_lanes;
  int64_t output = tile.output + int64_t{strip} * tile.row_pitch + (track.y - tile.y);
  int own_rows = (lane_index() & (lanes - 1)) == 0 ? track.steps : 0;
  int warp_steps = __shfl_sync(all_lanes, track.steps, 0);
  for (int first = 0; first < warp_steps; first += round_steps) {
    int end = min(first + round_steps, warp_steps), own_step = first + lane_index();
    Line<typename Tally::Sum> kept{}; // where a warp has one row at a step, each lane keeps one
#pragma unroll(whole && !extras ? 2 : 1)
    for (int step = first; step < end; step++) {
      auto row = tally.template add<whole>(feed.next(), step);
      if (pass.profiles)
        for_each_plane<Tally, extras>(pass, [&](CmValue *plane, auto member) {
          auto sum = row_sum(row.*member, lanes);
          if (lanes == warp_lanes)
            kept.*member = step == own_step ? sum : kept.*member;
          else if (step < own_rows)
            plane[output + step * track.pitch] = widen(sum);
        });
    }
    if (pass.profiles && lanes == warp_lanes && own_step < end)
      for_each_plane<Tally, extras>(pass, [&](CmValue *plane, auto member) {
        plane[output + own_step * track.pitch] = widen(kept.*member);
      });
    tally.carry();
  }
}

// Threads take rows in turn, so that the block reads neighbours. Where warps write the sums of
// their rows, each takes a run of them instead, so that it writes neighbours.
template <typename T>
__device__ Track track_of_thread(const Tile &tile, bool profiles) {
  int thread = static_cast<int>(threadIdx.x), log2_down = log2_block_threads - tile.log2_lanes;
  int across = thread & ((1 << tile.log2_lanes) - 1), down = thread >> tile.log2_lanes;
  auto share = [&](int rows) { return (rows + (1 << log2_down) - 1) >> log2_down; };
  Track track{vector_column<T>(tile, across), int64_t{tile.y} + down,       tile.x, 1 << log2_down,
              share(tile.height - down),      cells_in_box<T>(tile, across)};
  if (profiles && 1 << tile.log2_lanes >= warp_lanes) {
    int run = share(tile.height);
    track.y = tile.y + int64_t{down} * run;
    track.pitch = 1;
    track.steps = min(run, tile.height - down * run);
  }
  return track;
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
__global__ void __launch_bounds__(block_threads,
                                  resident_blocks(type_of<typename Tally::Cell>, extras))
    tally_boxes(const __grid_constant__ Pass pass) {
  using T = typename Tally::Cell;
  __shared__ BlockSlots shared;
  admit_successor();
  const Tile tile = pass.source.tiles[blockIdx.x];
  const Track track = track_of_thread<T>(tile, pass.profiles);
  Tally tally(pass, tile, track);
  if (!pass.source.aligned)
    walk_down<Reading::unaligned, extras>(pass, tile, track, tally, shared);
  else if (is_coded<T>(pass.source.view))
    walk_down<Reading::coded, extras>(pass, tile, track, tally, shared);
  else if (has_whole_vectors<T>(tile) && 1 << tile.log2_lanes >= warp_lanes)
    walk_down<Reading::whole, extras>(pass, tile, track, tally, shared);
  else
    walk_down<Reading::aligned, extras>(pass, tile, track, tally, shared);

  if (pass.profiles) {
    __syncthreads();
    for_each_plane<Tally, extras>(pass, [&](CmValue *plane, auto member) {
      write_columns<T>(tile, plane, shared, [&](int cell) { return tally.column(cell).*member; });
    });
  }
  merge_block(tally.totals(), tally.merging(), extras && pass.moments, shared,
              {pass.partials.first + blockIdx.x, pass.partials.pitch});
}

template <typename T, bool extras>
auto kernel_for() {
  if constexpr (is_narrow(type_of<T>))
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
