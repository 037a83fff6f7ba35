// A warp takes a tile, and its objects in turn. Each lane sums that object's cells in its row,
// about the tile's corner. The warp's sums then reach the object's tally in one atomic for each
// lane.
#include "gpu/objects/tallies.cuh"

#include "caps/ops/weights.h"

namespace cm::objects {
namespace {

constexpr int warps = 4, threads = warps * warp_lanes;

// Types that are not exact take two passes, since their weights depend on the extremes.
enum class Pass { exact, extremes, weights };

// One object's cells in the lane's row of a tile, and in one panel.
struct Share {
  unsigned cells;
  uint2 corner; // where the tile's would lie, were all of it that panel; it may wrap

  __device__ int32_t y() const { return static_cast<int32_t>(corner.y) + lane_index(); }

  // Calls `body(column in the tile)` from the left.
  template <typename Body>
  __device__ void for_each(Body body) const {
    for (unsigned rest = cells; rest != 0; rest &= rest - 1)
      body(__ffs(static_cast<int>(rest)) - 1);
  }

  // The same with the value too. Several are loaded at once.
  template <typename Body>
  __device__ void for_each_value(const CmView &view, Body body) const {
    constexpr int batch = 4;
    for (unsigned rest = cells; rest != 0;) {
      int count = min(__popc(rest), batch), columns[batch];
      CmCell at[batch];
      CmValue values[batch];
#pragma unroll
      for (int i = 0; i < batch; i++) {
        columns[i] = __ffs(static_cast<int>(rest != 0 ? rest : cells)) - 1;
        at[i] = {static_cast<int32_t>(corner.x) + columns[i], y()};
        rest &= rest - 1;
      }
      load_values(view, at, values);
#pragma unroll
      for (int i = 0; i < batch; i++)
        if (i < count)
          body(columns[i], values[i]);
    }
  }
};

// The sum over the warp, in limbs of 24 bits; the last may have two more.
template <int limbs, typename N>
__device__ N sum_by_limbs(N value) {
  constexpr int limb_bits = 24, limb = 1 << limb_bits;
  N sum = warp_sum(static_cast<int>(value >> limb_bits * (limbs - 1)));
#pragma unroll
  for (int i = limbs - 2; i >= 0; i--)
    sum = sum * limb + warp_sum(static_cast<int>(value >> limb_bits * i) & (limb - 1));
  return sum;
}

// A lane's sums of weight times 1, x and x².
template <typename N>
struct RowMoments {
  N w = 0, wx = 0, wxx = 0;

  __device__ void add(N weight, unsigned x) {
    w += weight;
    wx += weight * static_cast<N>(x);
    wxx += weight * static_cast<N>(x * x);
  }

  // The warp's, about the frame's origin. A lane's have at most 15 bits more than a weight.
  __device__ void total(uint2 corner, CmInt128 (&sums)[CM_MOMENT_COUNT]) const {
    constexpr int limbs = sizeof(N) / 4;
    const N y = static_cast<unsigned>(lane_index());
    const N terms[CM_MOMENT_COUNT] = {w, wx, w * y, wxx, w * y * y, wx * y};
#pragma unroll
    for (int i = 0; i < CM_MOMENT_COUNT; i++)
      sums[i] = sum_by_limbs<limbs>(terms[i]);
    cm_moments_move(sums, static_cast<int32_t>(corner.x), static_cast<int32_t>(corner.y));
  }
};

__device__ void tally_places(const Share &share, Tally &part) {
  RowMoments<int> row;
  share.for_each([&](int x) { row.add(1, x); });
  CmInt128 sums[CM_MOMENT_COUNT];
  row.total(share.corner, sums);
  unsigned columns = share.cells, rows = __ballot_sync(all_lanes, share.cells != 0);
#pragma unroll
  for (int distance = 1; distance < warp_lanes; distance *= 2)
    columns |= exchange(columns, distance);
  if (lane_index() != 0)
    return;
#pragma unroll
  for (int i = CM_WX; i < CM_MOMENT_COUNT; i++)
    part.sums[CM_SUM_X + i - CM_WX] = sums[i];
  part.peaks[left_complement] = ~(share.corner.x + __ffs(static_cast<int>(columns)) - 1);
  part.peaks[right] = share.corner.x + 31 - __clz(static_cast<int>(columns));
  part.peaks[bottom] = share.corner.y + 31 - __clz(static_cast<int>(rows));
}

template <Pass pass>
__device__ void tally_values(const CmView &view, const Share &share, const Tally &whole,
                             Tally &part) {
  constexpr bool exact = pass == Pass::exact;
  RowMoments<std::conditional_t<exact, int64_t, CmInt128>> row;
  CmInt128 squares = 0;
  int64_t deviations = 0;
  Count lowest = 0, highest = 0;
  const uint32_t first = share.y() * static_cast<uint32_t>(view.width) + share.corner.x;
  auto place = [&](uint32_t rank, int x) { return Count{rank} << 32 | ~(first + x); };
  if constexpr (exact) {
    share.for_each_value(view, [&](int x, CmValue value) {
      auto key = static_cast<uint32_t>(value.i + key_offset(view.type));
      row.add(value.i, x);
      squares += value.u * value.u;
      lowest = max(lowest, place(~key, x));
      highest = max(highest, place(key, x));
    });
  } else {
    const CmValue least = whole.extremes.min(view.type), greatest = whole.extremes.max(view.type);
    const CmWeights weights = cm_weights_new(&view, least, greatest);
    share.for_each_value(view, [&](int x, CmValue value) {
      CmInt128 weight = cm_weight_of(&weights, value);
      auto deviation = static_cast<uint64_t>(cm_deviation_of(&weights, weight));
      row.add(weight, x);
      deviations += static_cast<int64_t>(deviation);
      squares += static_cast<CmInt128>(CmUint128{deviation} * deviation);
      lowest = max(lowest, place(cm_value_less(view.type, least, value) ? 0 : 1, x));
      highest = max(highest, place(cm_value_less(view.type, value, greatest) ? 0 : 1, x));
    });
    deviations = sum_by_limbs<3>(deviations);
  }
  CmInt128 sums[CM_MOMENT_COUNT];
  row.total(share.corner, sums);
  squares = sum_by_limbs < exact ? 3 : 4 > (squares);
  lowest = warp_max(lowest);
  highest = warp_max(highest);
  if (lane_index() != 0)
    return;
#pragma unroll
  for (int i = 0; i < CM_MOMENT_COUNT; i++)
    part.sums[i] = sums[i];
  part.sums[CM_SUM_DEVIATIONS] = deviations;
  part.sums[CM_SUM_SQUARES] = squares;
  part.peaks[min_place] = lowest;
  part.peaks[max_place] = highest;
}

// Each carry out of a low half is seen by the one atomic that caused it.
__device__ void commit(const Tally &part, Tally &whole) {
  const int sum = lane_index(), peak = lane_index() - CM_SUM_COUNT;
  if (peak >= 0 && peak < n_peaks)
    atomicMax(&whole.peaks[peak], part.peaks[peak]);
  if (sum >= CM_SUM_COUNT || part.sums[sum] == 0)
    return;
  auto *halves = reinterpret_cast<Count *>(&whole.sums[sum]);
  auto low = static_cast<Count>(part.sums[sum]), high = static_cast<Count>(part.sums[sum] >> 64);
  high += atomicAdd(halves, low) + low < low ? 1 : 0;
  if (high != 0)
    atomicAdd(halves + 1, high);
}

// `part` is the warp's, in shared memory.
template <Pass pass>
__device__ void tally_share(const CmObjectsJob &job, const Share &share, Tally &part,
                            Tally &whole) {
  if constexpr (pass == Pass::extremes) {
    Extremes own{};
    share.for_each_value(job.view, [&](int, CmValue value) { own.add(job.view.type, value); });
    own.commit(&whole.extremes);
  } else {
    if (job.weighs)
      tally_values<pass>(job.view, share, whole, part);
    tally_places(share, part);
    __syncwarp();
    commit(part, whole);
    __syncwarp();
  }
}

// The stretches of a word that have a slot, given the slots of all from its first on.
__device__ unsigned cells_with_slot(unsigned word, const uint32_t *slots, uint32_t slot) {
  unsigned cells = 0;
  for (unsigned rest = word; rest != 0; rest &= ~first_stretch(rest))
    cells |= *slots++ == slot ? first_stretch(rest) : 0;
  return cells;
}

template <Pass pass>
__device__ void tally_tile(const Ledger &ledger, uint32_t tile, uint32_t *slots, Tally &part) {
  const Forest &forest = ledger.forest;
  const int64_t at = int64_t{tile} * tile_side + lane_index();
  const unsigned word = forest.tiles.words[at];
  const uint32_t first = forest.firsts[at], base = __shfl_sync(all_lanes, first, 0);
  const uint32_t end = __shfl_sync(all_lanes, first + __popc(stretch_starts(word)), warp_lanes - 1);
  for (uint32_t i = lane_index(); i < end - base; i += warp_lanes)
    slots[i] = forest.stretches[static_cast<uint32_t>(forest.root_of(base + i))].extent.mark;
  __syncwarp();

  const uint32_t *own = slots + (first - base);
  unsigned rest = word & ~cells_with_slot(word, own, no_slot);
  for (unsigned rows; (rows = __ballot_sync(all_lanes, rest != 0)) != 0;) {
    int column = __ffs(static_cast<int>(rest)) - 1, row = __ffs(static_cast<int>(rows)) - 1;
    uint32_t slot = __shfl_sync(all_lanes, rest != 0 ? own[stretch_at(word, column)] : 0, row);
    column = __shfl_sync(all_lanes, column, row);
    unsigned open = rest & forest.tiles.in_panel(tile, column, row);
    const uint2 cell = forest.tiles.cell_at(tile, column, row);
    Share share = {open != 0 ? open & cells_with_slot(word, own, slot) : 0,
                   {cell.x - column, cell.y - row}};
    rest &= ~share.cells;
    tally_share<pass>(ledger.job, share, part, ledger.tallies[slot]);
  }
  __syncwarp();
}

template <Pass pass>
__device__ __forceinline__ void tally_tiles(const Ledger &ledger) {
  __shared__ uint32_t slots[warps][most_tile_stretches];
  __shared__ Tally parts[warps];
  if (lane_index() == 0)
    parts[warp_index()] = {};
  take_turn();
  const int64_t count = ledger.is_whole() ? ledger.forest.progress->tiles : 0;
  for (int64_t i = grid_warp_index(); i < count; i += int64_t{gridDim.x} * warps)
    tally_tile<pass>(ledger, ledger.forest.occupied[i].tile, slots[warp_index()],
                     parts[warp_index()]);
}

} // namespace

void take_tallies(Lane &lane, const Ledger &ledger) {
  constexpr int blocks_each = 16;
  Grid grid = striding_grid(lane, ledger.forest.tiles.count(), warps, threads, blocks_each);
  if (cm_type_is_exact(ledger.job.view.type) || !ledger.job.weighs) {
    launch(lane, Start::early, shareable<tally_tiles<Pass::exact>, threads>(), grid, ledger);
  } else {
    launch(lane, Start::early, shareable<tally_tiles<Pass::extremes>, threads>(), grid, ledger);
    launch(lane, Start::early, shareable<tally_tiles<Pass::weights>, threads>(), grid, ledger);
  }
}

} // namespace cm::objects
