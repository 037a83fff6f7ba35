#include "gpu/objects/components.cuh"

namespace cm::objects {
namespace {

constexpr int warps = 8, threads = warps * warp_lanes;

struct Labelling {
  Forest forest;
  int64_t n_tiles;
  bool diagonal;
};

// A tile's stretches in shared memory. Above its link, a root gathers its part's extent.
struct TileLinks {
  static constexpr int index_bits = 9, link_bits = index_bits + 10, cell_bits = 11;
  static constexpr unsigned on_edge = 1U << (link_bits + cell_bits);
  unsigned *entries;

  static __device__ unsigned index_of(unsigned link) { return link % (1U << index_bits); }
  __device__ unsigned *entry(unsigned link) const { return entries + index_of(link); }
  __device__ unsigned parent(unsigned link) const {
    return *static_cast<volatile unsigned *>(entry(link)) % (1U << link_bits);
  }
};

// A lane's row of a tile.
struct Row {
  unsigned word, first;

  // Calls `body(index, its cells)` for each stretch.
  template <typename Body>
  __device__ void for_each(Body body) const {
    unsigned index = first;
    for (unsigned rest = word; rest != 0; rest &= ~first_stretch(rest))
      body(index++, first_stretch(rest));
  }
};

__device__ unsigned lowest_bit(unsigned bits) {
  return __ffs(static_cast<int>(bits)) - 1;
}

__device__ void join_rows(const TileLinks &links, Row own, bool diagonal) {
  Row above = {__shfl_up_sync(all_lanes, own.word, 1), __shfl_up_sync(all_lanes, own.first, 1)};
  if (lane_index() == 0)
    return;
  own.for_each([&](unsigned index, unsigned cells) {
    unsigned touched = above.word & (diagonal ? cells | cells << 1 | cells >> 1 : cells);
    for (unsigned starts = stretch_starts(touched); starts != 0; starts &= starts - 1)
      unite(links, links.parent(index),
            links.parent(above.first + stretch_at(above.word, lowest_bit(starts))));
  });
}

__device__ void measure_parts(const Tiles &tiles, const TileLinks &links, Row own, uint32_t tile) {
  own.for_each([&](unsigned index, unsigned cells) {
    auto [x, y] = tiles.cell_at(tile, lowest_bit(cells), lane_index());
    unsigned *root = links.entry(find_root(links, links.parent(index)));
    atomicAdd(root, __popc(cells) << TileLinks::link_bits);
    if (x == 0 || y == 0 || x + __popc(cells) == tiles.width || y + 1 == tiles.height)
      atomicOr(root, TileLinks::on_edge);
  });
}

// The index of the first of a warp's stretches, and its tile's place among the occupied ones. The
// block claims them at once, since a dense frame's tiles would queue at the counters.
__device__ uint2 claim_room(const Forest &forest, unsigned stretches) {
  __shared__ uint2 rooms[warps];
  if (lane_index() == 0)
    rooms[warp_index()] = {stretches, stretches != 0 ? 1U : 0U};
  __syncthreads();
  if (warp_index() == 0) {
    uint2 own = lane_index() < warps ? rooms[lane_index()] : uint2{};
    uint2 before = {warp_prefix(own.x), warp_prefix(own.y)}, first{};
    if (lane_index() == warps)
      first = raise_pair(&forest.progress->stretches, before.x, before.y);
    before.x += __shfl_sync(all_lanes, first.x, warps);
    before.y += __shfl_sync(all_lanes, first.y, warps);
    if (lane_index() < warps)
      rooms[lane_index()] = before;
  }
  __syncthreads();
  return rooms[warp_index()];
}

__device__ __forceinline__ void label_tiles(const Labelling &job) {
  __shared__ unsigned entries[warps][most_tile_stretches];
  take_turn();
  const Forest &forest = job.forest;
  const auto tile = static_cast<uint32_t>(grid_warp_index());
  const int64_t word = int64_t{tile} * tile_side + lane_index();
  Row own = {tile < job.n_tiles ? forest.tiles.words[word] : 0, 0};
  if (__syncthreads_or(own.word != 0) == 0)
    return;
  unsigned own_count = __popc(stretch_starts(own.word));
  own.first = warp_prefix(own_count);
  const unsigned count = __shfl_sync(all_lanes, own.first + own_count, warp_lanes - 1);
  const uint2 claimed = claim_room(forest, count);
  if (count == 0)
    return;

  const TileLinks links{entries[warp_index()]};
  own.for_each([&](unsigned index, unsigned cells) {
    links.entries[index] =
        (lane_index() * tile_side + lowest_bit(cells)) << TileLinks::index_bits | index;
  });
  __syncwarp();
  join_rows(links, own, job.diagonal);
  __syncwarp();
  measure_parts(forest.tiles, links, own, tile);
  __syncwarp();

  const uint32_t base = claimed.x;
  if (base + count > forest.capacity)
    return;
  const bool has_left = __any_sync(all_lanes, own.word & 1);
  if (lane_index() == 0)
    forest.occupied[claimed.y] = {tile, (own.word != 0 ? 1U : 0) | (has_left ? 2U : 0)};
  forest.firsts[word] = base + own.first;
  for (unsigned index = lane_index(); index < count; index += warp_lanes) {
    unsigned extent = *static_cast<volatile unsigned *>(links.entry(index)) >> TileLinks::link_bits;
    unsigned root = find_root(links, links.parent(index)), place = root >> TileLinks::index_bits;
    auto [x, y] = forest.tiles.cell_at(tile, place % tile_side, place / tile_side);
    forest.stretches[base + index] = {
        Count{y * forest.tiles.width + x} << 32 | (base + TileLinks::index_of(root)),
        {extent % (1U << TileLinks::cell_bits), extent >> TileLinks::cell_bits}};
  }
}

__device__ Count link_at(const Forest &forest, uint32_t x, uint32_t y) {
  auto [word, bit] = forest.tiles.bit_of(x, y);
  return forest.parent(forest.firsts[word] + stretch_at(forest.tiles.words[word], bit));
}

// A warp takes a tile's top or left seam, and a lane one cell of that. `along` is the way from a
// lane's cell to the next one's. A pair is skipped where those beside it already join the two.
__device__ void join_seam(const Labelling &job, uint32_t tile, uint2 along) {
  const Forest &forest = job.forest;
  const uint2 cell = forest.tiles.cell_at(tile, along.x * lane_index(), along.y * lane_index());
  const uint32_t x = cell.x, y = cell.y;
  auto beyond = [&](int step) -> uint2 {
    return {x - along.y + step * along.x, y - along.x + step * along.y};
  };
  auto has_beyond = [&](int step) { return forest.tiles.has(beyond(step).x, beyond(step).y); };
  const bool own = forest.tiles.has(x, y);
  const bool before = has_beyond(-1), facing = has_beyond(0), after = has_beyond(1);
  const unsigned seam = __ballot_sync(all_lanes, own);
  const bool own_before = (seam << 1 >> lane_index() & 1) != 0;
  const bool own_after = (seam >> 1 >> lane_index() & 1) != 0;
  const bool slants = own && job.diagonal && !facing;
  unsigned steps = (slants && before && !own_before ? 1 : 0) |
                   (own && facing && !(own_before && before) ? 2 : 0) |
                   (slants && after && !own_after ? 4 : 0);
  for (; steps != 0; steps &= steps - 1) {
    uint2 other = beyond(static_cast<int>(lowest_bit(steps)) - 1);
    unite(forest, link_at(forest, x, y), link_at(forest, other.x, other.y));
  }
}

// Most seams of a sparse frame are empty, so a warp looks at one of its own with each lane.
__device__ __forceinline__ void join_tiles(const Labelling &job) {
  take_turn();
  const Forest &forest = job.forest;
  const int64_t seams = forest.is_whole() ? 2 * int64_t{forest.progress->tiles} : 0;
  const int64_t apart = int64_t{gridDim.x} * warps;
  for (int64_t first = grid_warp_index(); first < seams; first += apart * warp_lanes) {
    const int64_t seam = first + apart * lane_index();
    const auto is_left = static_cast<uint32_t>(first % 2); // as for each lane's
    const Occupied own = seam < seams ? forest.occupied[seam / 2] : Occupied{};
    for (unsigned rest = __ballot_sync(all_lanes, own.seams >> is_left & 1); rest != 0;
         rest &= rest - 1)
      join_seam(job, __shfl_sync(all_lanes, uint32_t{own.tile}, static_cast<int>(lowest_bit(rest))),
                {1 - is_left, is_left});
  }
}

// A large object has thousands of parts, so a warp adds up those of its first before the atomic.
__device__ __forceinline__ void gather_parts(const Forest &forest) {
  take_turn();
  const int64_t count = forest.is_whole() ? forest.progress->stretches : 0;
  for (int64_t first = grid_warp_index() * warp_lanes; first < count;
       first += int64_t{gridDim.x} * threads) {
    const auto index = static_cast<uint32_t>(first + lane_index());
    Stretch part = index < count ? forest.stretches[index] : Stretch{};
    bool adds = part.extent.cells != 0 && static_cast<uint32_t>(part.link) != index;
    unsigned adding = __ballot_sync(all_lanes, adds);
    if (adding == 0)
      continue;
    uint32_t root = adds ? static_cast<uint32_t>(find_root(forest, part.link)) : no_slot;
    int leader = static_cast<int>(lowest_bit(adding));
    bool follows = root == __shfl_sync(all_lanes, root, leader);
    Extent together = {
        static_cast<uint32_t>(warp_sum(follows ? static_cast<int>(part.extent.cells) : 0)),
        __any_sync(all_lanes, follows && part.extent.mark != 0) ? 1U : 0U};
    Extent added = follows ? together : part.extent;
    if (adds && (!follows || lane_index() == leader))
      raise_pair(&forest.stretches[root].extent.cells, added.cells, added.mark);
  }
}

} // namespace

void find_components(Lane &lane, const CmObjectsJob &job, const Forest &forest) {
  constexpr int blocks_each = 6;
  const int64_t tiles = forest.tiles.count();
  Labelling labelling{forest, tiles, job.diagonal};
  launch(lane, Start::early, shareable<label_tiles, threads>(), {divide_up(tiles, warps), threads},
         labelling);
  launch(lane, Start::early, shareable<join_tiles, threads>(),
         striding_grid(lane, 2 * tiles, warps, threads, blocks_each), labelling);
  launch(lane, Start::early, shareable<gather_parts, threads>(),
         striding_grid(lane, forest.capacity, threads, threads, blocks_each), forest);
}

} // namespace cm::objects
