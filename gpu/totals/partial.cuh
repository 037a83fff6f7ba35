// Partial totals, and how they are merged: those of a block's threads into a tile's, and those of
// a region's tiles into its own. Each term is merged by one warp, in a fixed order.
#pragma once

#include "caps/ops/reduce.h"
#include "gpu/walk/value.cuh"
#include "gpu/walk/warp.cuh"

namespace cm {

constexpr int log2_block_threads = 8, block_threads = 1 << log2_block_threads;
constexpr int block_warps = block_threads / warp_lanes;

// The types that are not exact keep their spread where the others keep their squares, and in the
// term after it.
enum Term { term_min, term_max, term_counts, term_sum, term_squares, term_pivot, term_moments };

constexpr int term_count = int{term_moments} + CM_MOMENT_COUNT;
static_assert(int{CM_MOMENT_COUNT} <= term_moments,
              "the moments reuse the other terms' shared memory");

// The least key, at the first place in row order. Keys of maxima are inverted.
struct alignas(16) Extreme {
  uint64_t key, place;
};

union alignas(16) Slot {
  Extreme extreme;
  struct {
    uint64_t all, above;
  } counts;
  CmInt128 whole;
  double real;
  struct {
    double mean, squares;
  } spread;
  struct {
    CmValue value;
    double count;
  } pivot;
};

// `count` slots of each term, `pitch` apart.
struct Slots {
  Slot *first;
  int64_t pitch;

  __device__ Slot *of(int term) const { return first + term * pitch; }
};

struct Merging {
  CmType type;
  double scale;

  // a - b, in the unit of a spread.
  __device__ double distance(CmValue a, CmValue b) const {
    return type == CM_FLOAT64 ? a.f * scale - b.f * scale : cm_value_difference(type, a, b);
  }
};

// By halves: the general one would go through local memory.
__device__ inline CmInt128 exchange(const CmInt128 &value, int distance) {
  CmUint128 high = exchange(static_cast<uint64_t>(value >> 64), distance);
  return static_cast<CmInt128>(high << 64 | exchange(static_cast<uint64_t>(value), distance));
}

// Folds items 0 to `count` - 1 into lane 0's result.
template <typename Item, typename Load, typename Merge>
__device__ Item warp_fold(int count, Item none, Load load, Merge merge) {
  constexpr int batch = 8;
  Item total = none;
  for (int first = lane_index(); first < count; first += batch * warp_lanes) {
    Item items[batch];
#pragma unroll
    for (int i = 0; i < batch; i++)
      items[i] = load(min(first + i * warp_lanes, count - 1));
#pragma unroll
    for (int i = 0; i < batch; i++)
      if (first + i * warp_lanes < count)
        merge(total, items[i]);
  }
#pragma unroll 1
  for (int distance = 1; distance < min(count, warp_lanes); distance *= 2)
    merge(total, exchange(total, distance));
  return total;
}

// In two passes, the mean and then the squares about it: merging a pair at a time would put a
// division on each step of a serial path.
__device__ __forceinline__ void merge_spreads(Merging merging, Slots from, int count, Slots to) {
  struct Mass {
    CmValue pivot;
    double count, distances;
  };
  const Slot *spreads = from.of(term_squares), *pivots = from.of(term_pivot);
  Mass all = warp_fold(
      count, Mass{},
      [&](int index) {
        auto own = pivots[index].pivot;
        return Mass{own.value, own.count, own.count * spreads[index].spread.mean};
      },
      [&](Mass &a, const Mass &b) {
        a.pivot = a.count != 0 ? a.pivot : b.pivot;
        if (b.count != 0)
          a.distances += b.distances + b.count * merging.distance(b.pivot, a.pivot);
        a.count += b.count;
      });
  CmValue pivot = widen(__shfl_sync(all_lanes, all.pivot.u, 0));
  double mean = __shfl_sync(all_lanes, all.count != 0 ? all.distances / all.count : 0, 0);
  double squares = warp_fold(
      count, 0.0,
      [&](int index) {
        auto own = pivots[index].pivot;
        auto spread = spreads[index].spread;
        double apart = merging.distance(own.value, pivot) + (spread.mean - mean);
        return own.count != 0 ? spread.squares + own.count * apart * apart : 0;
      },
      [](double &total, double item) { total += item; });
  if (lane_index() == 0) {
    to.of(term_squares)->spread = {mean, squares};
    to.of(term_pivot)->pivot = {pivot, all.count};
  }
}

__device__ __forceinline__ void merge_sums(bool real, const Slot *slots, int count, Slot *to) {
  auto merge = [&](auto member, auto zero) {
    auto sum = warp_fold(
        count, zero, [&](int index) { return slots[index].*member; },
        [](auto &total, auto item) { total += item; });
    if (lane_index() == 0)
      to->*member = sum;
  };
  if (real)
    merge(&Slot::real, 0.0);
  else
    merge(&Slot::whole, CmInt128{0});
}

__device__ __forceinline__ void merge_extremes(const Slot *slots, int count, Slot *to) {
  Extreme first = warp_fold(
      count, Extreme{UINT64_MAX, UINT64_MAX}, [&](int index) { return slots[index].extreme; },
      [](Extreme &a, const Extreme &b) {
        if (b.key < a.key || (b.key == a.key && b.place < a.place))
          a = b;
      });
  if (lane_index() == 0)
    to->extreme = first;
}

// Run by a whole warp: merges `count` slots of one term into one.
__device__ __forceinline__ void merge_term(int term, Merging merging, Slots from, int count,
                                           Slots to) {
  bool exact = cm_type_is_exact(merging.type);
  bool real = term == term_sum ? cm_type_is_float(merging.type) : term >= term_moments && !exact;
  if (term <= term_max)
    merge_extremes(from.of(term), count, to.of(term));
  else if (term == term_squares && !exact)
    merge_spreads(merging, from, count, to);
  else if (term != term_pivot) // the two counts add up as the halves of one number
    merge_sums(real, from.of(term), count, to.of(term));
}

__device__ inline uint64_t extreme_key(CmType type, CmValue value) {
  if (cm_type_is_float(type))
    value.f += 0.0; // -0 and 0 tie
  return key_of_bits(widened_type(type), value.u);
}

__device__ inline Extreme extreme_of(uint64_t key, CmCell at, int64_t count) {
  if (count == 0)
    return {UINT64_MAX, UINT64_MAX};
  return {key, static_cast<uint64_t>(at.y) << 32 | static_cast<uint32_t>(at.x)};
}

// Writes one thread's totals into its slot of each term before the moments.
__device__ __forceinline__ void store_terms(const CmTotals &mine, CmType type, Slots own) {
  own.of(term_min)->extreme = extreme_of(extreme_key(type, mine.min), mine.min_at, mine.count);
  own.of(term_max)->extreme = extreme_of(~extreme_key(type, mine.max), mine.max_at, mine.count);
  own.of(term_counts)->counts = {static_cast<uint64_t>(mine.count),
                                 static_cast<uint64_t>(mine.count_above)};
  if (cm_type_is_float(type))
    own.of(term_sum)->real = mine.sum;
  else
    own.of(term_sum)->whole = mine.exact_sum;
  if (cm_type_is_exact(type)) {
    own.of(term_squares)->whole = static_cast<CmInt128>(mine.exact_squares);
  } else {
    own.of(term_squares)->spread = {mine.spread.mean, mine.spread.squares};
    own.of(term_pivot)->pivot = {mine.spread.pivot, static_cast<double>(mine.count)};
  }
}

// The same for the moments, from the first term's slot on.
__device__ __forceinline__ void store_moments(const CmTotals &mine, CmType type, Slots own) {
#pragma unroll
  for (int moment = 0; moment < CM_MOMENT_COUNT; moment++) {
    if (cm_type_is_exact(type))
      own.of(moment)->whole = mine.exact_moments[moment];
    else
      own.of(moment)->real = mine.moments[moment];
  }
}

// The shared memory that merge_block() works in.
using BlockSlots = Slot[term_moments * block_threads];

// Merges the totals of a block's threads into one slot of each term. The place of an extreme may
// lie up to a vector before its cell.
__device__ __forceinline__ void merge_block(const CmTotals &mine, Merging merging, bool moments,
                                            BlockSlots &shared, Slots to) {
  CmType type = merging.type;
  Slots own{shared + threadIdx.x, block_threads};
  store_terms(mine, type, own);
  __syncthreads();
  if (warp_index() < term_moments)
    merge_term(warp_index(), merging, {shared, block_threads}, block_threads, to);
  if (!moments)
    return;

  __syncthreads();
  store_moments(mine, type, own);
  __syncthreads();
  if (warp_index() < CM_MOMENT_COUNT)
    merge_sums(!cm_type_is_exact(type), shared + warp_index() * block_threads, block_threads,
               to.of(term_moments + warp_index()));
}

} // namespace cm
