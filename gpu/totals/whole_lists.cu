// The pass over listed cells of the exact types, where no moments are wanted. With a cell's place
// in one word and a tally of a few instructions, it is bound by its requests to the cache. A warp
// takes a tile, and a block those of neighbouring regions, which share cache lines if they are
// thin.
#include "gpu/totals/pass.cuh"

namespace cm {
namespace {

struct WholeLists {
  Pass pass;
  const uint32_t *places;
  int64_t first_tile, n_tiles;
};

__device__ CmCell cell_at(uint32_t place) {
  return {static_cast<int32_t>(place & 0xffff), static_cast<int32_t>(place >> 16)};
}

template <typename T>
class WholeTally {
  // A key in the upper half, and the cell's index in the tile in the lower.
  using Rank = std::conditional_t<sizeof(T) == 4, uint64_t, uint32_t>;
  static constexpr int half = 4 * sizeof(Rank);
  static constexpr Rank key_bits = ~Rank{0} << half;

public:
  __device__ explicit WholeTally(const Pass &pass)
      : valid_(pass.source.valid), heavy_(pass.heavy) {}

  __device__ void add(T value, unsigned index) {
    if (!valid_.hold(value))
      return;
    count_++;
    above_ += heavy_.hold(value) ? 1 : 0;
    sum_ += value;
    squares_ += static_cast<uint64_t>(value) * static_cast<uint64_t>(value);
    Rank rank = (Rank{key_of(value)} << half) + index;
    least_ = min(least_, rank);
    greatest_ = min(greatest_, rank ^ key_bits);
  }

  // Of the whole warp.
  __device__ CmTotals totals(const uint32_t *places) const {
    Rank least = least_, greatest = greatest_;
#pragma unroll
    for (int distance = 1; distance < warp_lanes; distance *= 2) {
      least = min(least, exchange(least, distance));
      greatest = min(greatest, exchange(greatest, distance));
    }
    CmTotals totals{};
    totals.count = warp_sum(count_);
    totals.count_above = warp_sum(above_);
    totals.min = value_of_key(type_of<T>, least >> half);
    totals.max = value_of_key(type_of<T>, ~greatest >> half);
    if (totals.count != 0) {
      totals.min_at = cell_at(places[least & ~key_bits]);
      totals.max_at = cell_at(places[greatest & ~key_bits]);
    }
    totals.exact_sum = warp_sum(int64_t{sum_});
    totals.exact_squares =
        static_cast<CmUint128>(warp_sum_by_limbs<3>(static_cast<CmInt128>(squares_)));
    return totals;
  }

private:
  Bounds<T> valid_, heavy_;
  int count_ = 0, above_ = 0;
  std::conditional_t<sizeof(T) == 4, int64_t, int> sum_ = 0;
  std::conditional_t<sizeof(T) == 4, CmUint128, uint64_t> squares_ = 0;
  Rank least_ = ~Rank{0}, greatest_ = ~Rank{0}; // the second's keys are inverted
};

// Its offset takes a few instructions in 32 bits, and many in 64.
template <typename T>
__device__ T load_place(CmView view, uint32_t place) {
  uint32_t offset = (place >> 16) * static_cast<uint32_t>(view.stride) +
                    (place & 0xffff) * static_cast<uint32_t>(view.step);
  view.step = 1;
  return load_cell<T>(view, offset, 0);
}

template <typename T>
__device__ __forceinline__ void tally_whole_lists(const WholeLists &lists) {
  constexpr int batch = 4;
  static_assert(2 * batch * warp_lanes <= whole_list_padding, "loads run ahead of a tile's end");
  admit_successor();
  const Pass &pass = lists.pass;
  if (grid_warp_index() >= lists.n_tiles)
    return;
  const Tile &tile = pass.source.tiles[lists.first_tile + grid_warp_index()];
  const uint32_t *places = lists.places + tile.first;
  int length = tile.width;

  uint32_t ahead[batch];
  auto fetch = [&](int first) {
#pragma unroll
    for (int i = 0; i < batch; i++)
      ahead[i] = __ldcs(places + first + i * warp_lanes);
  };
  WholeTally<T> tally(pass);
  fetch(lane_index());
  for (int first = lane_index(); first < length; first += batch * warp_lanes) {
    T values[batch];
#pragma unroll
    for (int i = 0; i < batch; i++)
      values[i] = load_place<T>(pass.source.view, ahead[i]);
    fetch(first + batch * warp_lanes);
#pragma unroll
    for (int i = 0; i < batch; i++)
      if (first + i * warp_lanes < length)
        tally.add(values[i], first + i * warp_lanes);
  }
  CmTotals totals = tally.totals(places);
  if (lane_index() == 0)
#pragma unroll
    for (int term = 0; term < term_pivot; term++)
      pass.partials.of(term)[tile.output] = slot_of(totals, {type_of<T>, 1}, term);
}

} // namespace

void launch_whole_lists(Lane &lane, const Pass &pass, const uint32_t *places, int64_t first,
                        int64_t count) {
  with_type(pass.source.view.type, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    if constexpr (type_of<T> <= CM_INT32)
      launch(lane, shareable<tally_whole_lists<T>, block_threads, whole_list_blocks>(),
             {divide_up(count, block_warps), block_threads},
             WholeLists{pass, places, first, count});
  });
}

} // namespace cm
