#include "gpu/objects/threshold.cuh"

#include "gpu/objects/patch.cuh"

namespace cm::objects {
namespace {

struct Marking {
  Patches patches;
  CmRange range;
  const CmRange *found;
  Tiles tiles;
};

template <typename T>
__device__ __forceinline__ void mark_cells(const Marking &job) {
  admit_successor();
  const Column<T> column(job.patches, blockIdx.x);
  const Bounds<Number<T>> bounds(job.found ? *job.found : job.range);
  unsigned words[patch_rows_each];
#pragma unroll
  for (int row = 0; row < patch_rows_each; row++)
    words[row] = column.within(job.patches, row, bounds).members << column.x % tile_side;
#pragma unroll
  for (unsigned &word : words) {
#pragma unroll
    for (int distance = 1; distance < tile_side / vector_cells<T>; distance *= 2)
      word |= exchange(word, distance);
  }
  if (column.x % tile_side == 0 && column.x / tile_side < job.tiles.across &&
      column.top / tile_side < job.tiles.down)
    *reinterpret_cast<uint4 *>(job.tiles.words + job.tiles.bit_of(column.x, column.top).word) = {
        words[0], words[1], words[2], words[3]};
}

// Of the matrix of bits whose rows are the lanes' words.
__device__ unsigned warp_transposed(unsigned word) {
#pragma unroll
  for (int distance = 1; distance < warp_lanes; distance *= 2) {
    unsigned lower = ~0U / ((1U << distance) + 1), other = exchange(word, distance);
    word = (lane_index() & distance) == 0 ? (word & lower) | (other & lower) << distance
                                          : (word & ~lower) | (other & ~lower) >> distance;
  }
  return word;
}

constexpr int panel_warps = 4;

// A warp makes a folded tile. Its lanes lie along the frame, and each reads a cell of every line.
template <typename T>
__device__ __forceinline__ void mark_panels(const Marking &job, int64_t n_tiles) {
  admit_successor();
  const Tiles &tiles = job.tiles;
  const auto tile = static_cast<uint32_t>(grid_warp_index());
  if (tile >= n_tiles)
    return;
  CmView along = job.patches.view;
  const int64_t aside = tiles.is_narrow ? along.step : along.stride;
  const int64_t ahead = tiles.is_narrow ? along.stride : along.step;
  const uint32_t last = max(tiles.width, tiles.height) - 1;
  const uint32_t first = tile * tiles.panels.value() * tile_side + lane_index();
  T cells[tile_side];
  unsigned inside = 0;
  uint32_t line = 0, place = first;
#pragma unroll
  for (int i = 0; i < tile_side; i++) {
    along.data = static_cast<char *>(job.patches.view.data) + min(line, tiles.side() - 1) * aside +
                 min(place, last) * ahead;
    cells[i] = load_cell<T>(along, 0, 0);
    inside |= line < tiles.side() && place <= last ? 1U << i : 0;
    place += line == tiles.side() ? tile_side : 0;
    line = line == tiles.side() ? 0 : line + 1;
  }
  const Bounds<Number<T>> bounds(job.found ? *job.found : job.range);
  unsigned bits = 0;
#pragma unroll
  for (int i = 0; i < tile_side; i++)
    bits |= bounds.hold(static_cast<Number<T>>(cells[i])) ? 1U << i : 0;
  bits &= inside & ~0U >> (tile_side + 1 - tiles.panels.value() * tiles.pitch.value());
  for (unsigned rest = job.patches.mask.data ? bits : 0; rest != 0; rest &= rest - 1) {
    auto [panel, own] = tiles.pitch.divide(__ffs(static_cast<int>(rest)) - 1);
    uint32_t far = first + panel * tile_side;
    if (tiles.is_narrow ? is_masked(job.patches.mask, own, far)
                        : is_masked(job.patches.mask, far, own))
      bits ^= rest & -rest;
  }
  tiles.words[int64_t{tile} * tile_side + lane_index()] =
      tiles.is_narrow ? bits : warp_transposed(bits);
}

} // namespace

void mark_range(Lane &lane, const CmObjectsJob &job, const CmRange *found, const Tiles &tiles) {
  const Marking marking{Patches(job), cm_objects_candidates(&job), found, tiles};
  with_type(job.view.type, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    constexpr int panel_threads = panel_warps * warp_lanes;
    if (tiles.panels.value() > 1)
      launch(lane, shareable<mark_panels<T>, panel_threads>(),
             {divide_up(tiles.count(), panel_warps), panel_threads}, marking, tiles.count());
    else
      launch(lane, shareable<mark_cells<T>, patch_threads>(),
             {marking.patches.count, patch_threads}, marking);
  });
}

} // namespace cm::objects
