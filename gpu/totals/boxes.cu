// The pass over rectangles and bitmaps. A block takes one tile: a power of two of its threads share
// each row, a vector to each, and every thread walks down its own columns.
#include "gpu/totals/cells.cuh"
#include "gpu/totals/feed.cuh"
#include "gpu/totals/halves.cuh"
#include "gpu/totals/packed.cuh"
#include "gpu/totals/profiles.cuh"
#include "gpu/totals/report.cuh"

namespace cm {
namespace {

struct Shared {
  union {
    Ring ring;
    ColumnStage columns;
  };
  RowStage rows;
  WarpSlots warps;
  Report report;
};

// Threads take rows in turn, so that the block reads neighbours.
template <typename T>
__device__ Track track_of_thread(const Tile &tile) {
  int thread = static_cast<int>(threadIdx.x), log2_pitch = log2_block_threads - tile.log2_lanes;
  int across = thread & ((1 << tile.log2_lanes) - 1), down = thread >> tile.log2_lanes;
  int steps = (tile.height - down + (1 << log2_pitch) - 1) >> log2_pitch;
  return {vector_column<T>(tile, across), int64_t{tile.y} + down, tile.x, 1 << log2_pitch, steps,
          cells_in_box<T>(tile, across)};
}

// Rows that go to the host leave often, since the last of them cross the link after the rest is
// done.
__device__ __forceinline__ int steps_in_round(const Pass &pass, const Tile &tile, int lanes) {
  constexpr int short_round = 8;
  return !pass.profiles ? round_steps : tile.whole_rows ? min(lanes, short_round) : lanes;
}

// Takes a thread down its track.
template <Reading reading, bool extras, typename Tally>
__device__ __forceinline__ void walk_down(const Pass &pass, const Tile &tile, const Track &track,
                                          Tally &tally, Shared &shared) {
  constexpr bool steady = is_steady(reading);
  Feed<typename Tally::Cell, reading> feed(pass.source, tile, track, pass.passing, shared.ring);
  int lanes = min(1 << tile.log2_lanes, warp_lanes);
  int steps = (tile.height + track.pitch - 1) >> (log2_block_threads - tile.log2_lanes);
  int round = steps_in_round(pass, tile, lanes);
  for (int first = 0; first < steps; first += round) {
    int end = min(first + round, steps), own_step = first + (lane_index() & (lanes - 1));
    Line<typename Tally::Sum> kept{};
#pragma unroll(steady && !extras ? 2 : 1)
    for (int step = first; step < end; step++) {
      auto row = tally.template add<steady>(feed.next(), step);
      auto keep = [&](auto &own, auto part) {
        auto sum = row_sum(part, lanes);
        own = step == own_step ? sum : own;
      };
      if (pass.profiles)
        keep(kept.sum, row.sum);
      if (Tally::keeps_highs && pass.profiles)
        keep(kept.highs, row.highs);
      if (extras && pass.profile_counts)
        keep(kept.count, row.count);
    }
    tally.carry();
    if (pass.profiles)
      write_rows(pass, tile, plane_sums, first, end, shared.rows, sum_of<Tally>(kept));
    if (extras && pass.profile_counts)
      write_rows(pass, tile, plane_counts, first, end, shared.rows, kept.count);
  }
}

// Unless it is `tuned`, the masked loop stands in for those that are only faster.
template <typename Tally, bool extras, bool tuned>
__device__ __forceinline__ void tally_boxes(const Pass &pass) {
  using T = typename Tally::Cell;
  __shared__ Shared shared;
  const Tile tile = pass.source.tiles[blockIdx.x];
  const Track track = track_of_thread<T>(tile);
  await_predecessor();
  admit_successor();
  Tally tally(pass, tile, track);
  Reading reading = reading_of<T>(pass.source, tile);
  if (tuned && reading == Reading::aligned)
    walk_down<Reading::aligned, extras>(pass, tile, track, tally, shared);
  else if (tuned && !extras && reading == Reading::shifted)
    walk_down<Reading::shifted, extras>(pass, tile, track, tally, shared);
  else if (tuned && !extras && reading == Reading::padded)
    walk_down<Reading::padded, extras>(pass, tile, track, tally, shared);
  else if (reading != Reading::gathered)
    walk_down<Reading::masked, extras>(pass, tile, track, tally, shared);
  else
    walk_down<Reading::gathered, extras>(pass, tile, track, tally, shared);

  if (pass.profiles)
    write_columns<T>(pass, tile, plane_sums, shared.columns,
                     [&](int cell) { return sum_of<Tally>(tally.column(cell)); });
  if (extras && pass.profile_counts)
    write_columns<T>(pass, tile, plane_counts, shared.columns,
                     [&](int cell) { return tally.column(cell).count; });
  Merging merging = tally.merging();
  bool moments = extras && pass.moments;
  merge_warp(tally.totals(), merging, moments, shared.warps.own());
  Report &report = shared.report;
  if (tile.whole_region)
    clear_totals(report.totals, static_cast<int>(threadIdx.x));
  Slots to = tile.whole_region ? Slots{report.merged, 1}
                               : Slots{pass.partials.first + blockIdx.x, pass.partials.pitch};
  shared.warps.merge(
      block_warps, merging, 0, extras ? pass.terms() : term_moments, to, [&](int term) {
        if (tile.whole_region)
          report_term_of_warp(pass, is_narrow(type_of<T>) ? pass.frame.type : type_of<T>,
                              pass.spans[tile.region].region, term, report);
      });
  if (tile.whole_region) {
    __syncthreads();
    publish_totals(pass, tile.region, report.totals, static_cast<int>(threadIdx.x));
  }
}

// As shareable(), but frames that share a launch are small, and get a smaller kernel.
template <typename Tally, bool extras>
Kernel<Pass> kernel_of() {
  constexpr int blocks = resident_blocks(extras);
  using Values = Arguments<Pass>;
  void (*alone)(Values) =
      run_alone<Call<tally_boxes<Tally, extras, true>>, Values, block_threads, blocks>;
  void (*shared)(const Values *, int) =
      run_side_by_side<Call<tally_boxes<Tally, extras, false>>, Values, block_threads, 2>;
  return Kernel<Pass>(
      {reinterpret_cast<const void *>(alone), nullptr, reinterpret_cast<const void *>(shared)});
}

template <typename T, bool extras>
Kernel<Pass> kernel_for() {
  if constexpr (is_narrow(type_of<T>))
    return kernel_of<PackedTally<std::make_unsigned_t<T>, extras>, extras>();
  else if constexpr (std::is_same_v<T, __half> && !extras)
    return kernel_of<HalfTally, extras>();
  else
    return kernel_of<CellTally<T, extras>, extras>();
}

} // namespace

void launch_boxes(Lane &lane, Start start, const Pass &pass, int64_t count) {
  with_type(pass.source.view.type, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    launch(lane, start, pass.extras() ? kernel_for<T, true>() : kernel_for<T, false>(),
           {count, block_threads}, pass);
  });
}

} // namespace cm
