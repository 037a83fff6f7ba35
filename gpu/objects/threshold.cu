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

// Of the lane's row of a tile.
__device__ unsigned unmasked(const Marking &job, uint32_t tile, unsigned bits) {
  for (unsigned rest = job.patches.mask.data ? bits : 0; rest != 0; rest &= rest - 1) {
    auto [x, y] = job.tiles.cell_at(tile, __ffs(static_cast<int>(rest)) - 1, lane_index());
    if (is_masked(job.patches.mask, x, y))
      bits ^= rest & -rest;
  }
  return bits;
}

constexpr int panel_warps = 4;

// A warp makes a folded tile, and each lane finds one of its lines. The lines of the last panel are
// read from as far back as makes them whole. A load takes a whole line `at_once`, or else one cell
// of each.
template <typename T, bool at_once>
__device__ __forceinline__ void mark_panels(const Marking &job, int64_t n_tiles) {
  __shared__ char *starts[panel_warps][tile_side];
  admit_successor();
  const Tiles &tiles = job.tiles;
  const auto tile = static_cast<uint32_t>(grid_warp_index());
  if (tile >= n_tiles)
    return;
  CmView view = job.patches.view;
  const bool is_low = at_once && tiles.is_low;
  const uint2 wanted = tiles.cell_at(tile, is_low ? 0 : lane_index(), is_low ? lane_index() : 0);
  const uint2 read = {min(wanted.x, tiles.width - (is_low ? tile_side : 1)),
                      min(wanted.y, tiles.height - (is_low ? 1 : tile_side))};
  char *const start =
      static_cast<char *>(view.data) + read.y * view.stride + int64_t{read.x} * view.step;
  const auto ahead = static_cast<uint32_t>(is_low ? view.step : view.stride);
  if constexpr (at_once) {
    starts[warp_index()][lane_index()] = start;
    __syncwarp();
  }
  T cells[tile_side];
#pragma unroll
  for (unsigned i = 0; i < tile_side; i++) {
    view.data = at_once ? starts[warp_index()][i] + static_cast<uint32_t>(lane_index() * ahead)
                        : start + uint64_t{i} * ahead;
    cells[i] = load_cell<T>(view, 0, 0);
  }
  const Bounds<Number<T>> bounds(job.found ? *job.found : job.range);
  unsigned bits = 0;
#pragma unroll
  for (int i = 0; i < tile_side; i++)
    bits |= bounds.hold(static_cast<Number<T>>(cells[i])) ? 1U << i : 0;
  unsigned line = at_once ? warp_transposed(bits) : bits;
  line = wanted.x < tiles.width && wanted.y < tiles.height
             ? line >> (is_low ? wanted.x - read.x : wanted.y - read.y)
             : 0;
  tiles.words[int64_t{tile} * tile_side + lane_index()] =
      unmasked(job, tile, is_low ? line : warp_transposed(line));
}

} // namespace

void mark_range(Lane &lane, const CmObjectsJob &job, const CmRange *found, const Tiles &tiles) {
  const Marking marking{Patches(job), cm_objects_candidates(&job), found, tiles};
  with_type(job.view.type, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    constexpr int panel_threads = panel_warps * warp_lanes;
    const bool at_once = tiles.is_low || job.view.stride <= 8; // whichever has closer addresses
    if (tiles.is_folded)
      launch(lane,
             at_once ? shareable<mark_panels<T, true>, panel_threads>()
                     : shareable<mark_panels<T, false>, panel_threads>(),
             {divide_up(tiles.count(), panel_warps), panel_threads}, marking, tiles.count());
    else
      launch(lane, shareable<mark_cells<T>, patch_threads>(),
             {marking.patches.count, patch_threads}, marking);
  });
}

} // namespace cm::objects
