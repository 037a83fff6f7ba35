// Partial totals, and how they are merged: those of a block's threads into a tile's, and those of
// a region's tiles into its own. Each warp merges its lanes, and then one term of all warps, in a
// fixed order. Nothing hides this time, so few of its instructions wait for one another.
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

  // a - b, in the unit of a spread. Whole numbers are subtracted by halves, and so rounded once.
  __device__ double distance(CmValue a, CmValue b) const {
    if (cm_type_is_float(type))
      return type == CM_FLOAT64 ? fma(a.f, scale, -b.f * scale) : a.f - b.f;
    uint64_t sign = type == CM_UINT64 ? 0 : uint64_t{1} << 63;
    auto half = [&](CmValue value, int shift) { // plus 2^52
      return __hiloint2double(0x43300000, static_cast<int>((value.u ^ sign) >> shift));
    };
    return fma(half(a, 32) - half(b, 32), 0x1p32, half(a, 0) - half(b, 0));
  }

  // Whether a term that is a sum is one in double.
  __device__ bool is_real(int term) const {
    return term == term_sum ? cm_type_is_float(type) : term >= term_moments && !is_exact();
  }

  __device__ bool is_exact() const { return cm_type_is_exact(type); }
};

__device__ inline Slot empty_slot(int term) {
  uint64_t bits = term <= term_max ? UINT64_MAX : 0;
  return {{bits, bits}};
}

// The least of a warp's values that `compete`.
__device__ inline uint64_t warp_least(uint64_t value, bool compete) {
  auto high = static_cast<unsigned>(value >> 32);
  unsigned least = warp_least(compete ? high : UINT32_MAX);
  return uint64_t{least} << 32 |
         warp_least(compete && high == least ? static_cast<unsigned>(value) : UINT32_MAX);
}

// A warp adds ints at once, so a number is cut into `limbs` that leave room for the carries.
template <int limbs>
__device__ CmInt128 warp_sum_by_limbs(CmInt128 value) {
  constexpr int bits = 26;
  CmUint128 sum = 0;
#pragma unroll
  for (int i = 0; i < limbs; i++) {
    auto limb = static_cast<int>(value >> (i * bits));
    sum += static_cast<CmUint128>(
               i + 1 < limbs ? CmInt128{static_cast<unsigned>(warp_sum(limb & ((1 << bits) - 1)))}
                             : CmInt128{warp_sum(limb)})
           << (i * bits);
  }
  return static_cast<CmInt128>(sum);
}

// In two passes, the mean and then the squares about it: merging a pair at a time would put a
// division on each step of a serial path.
__device__ __forceinline__ void merge_spreads(Merging merging, Slot &spread, Slot &pivot) {
  double count = pivot.pivot.count;
  int first = __ffs(static_cast<int>(__ballot_sync(all_lanes, count != 0))) - 1;
  CmValue common = widen(__shfl_sync(all_lanes, pivot.pivot.value.u, max(first, 0)));
  double apart = count != 0 ? merging.distance(pivot.pivot.value, common) : 0;
  double all = warp_sum(count);
  double mean = warp_sum(count * (apart + spread.spread.mean)) / fmax(all, 1.0);
  apart = count != 0 ? apart + (spread.spread.mean - mean) : 0;
  spread.spread = {mean, warp_sum(spread.spread.squares + count * apart * apart)};
  pivot.pivot = {common, all};
}

// What the lanes of a warp bring to a merge: the totals of a few thousand cells each, or any.
enum class Merged { cells, totals };

// Run by a whole warp: merges its lanes' slots of one term. `pivot` is that of the term after it.
template <Merged merged>
__device__ __forceinline__ void merge_term(int term, Merging merging, Slot slot, Slot pivot,
                                           Slots to) {
  constexpr bool few = merged == Merged::cells;
  if (term == term_pivot)
    return;
  bool spread = term == term_squares && !merging.is_exact();
  if (term <= term_max) {
    uint64_t key = warp_least(slot.extreme.key, true);
    slot.extreme = {key, warp_least(slot.extreme.place, slot.extreme.key == key)};
  } else if (spread) {
    merge_spreads(merging, slot, pivot);
  } else if (merging.is_real(term)) {
    slot.real = warp_sum(slot.real);
  } else if (few && term == term_counts) {
    slot.counts = {static_cast<unsigned>(warp_sum(static_cast<int>(slot.counts.all))),
                   static_cast<unsigned>(warp_sum(static_cast<int>(slot.counts.above)))};
  } else { // the two counts add up as the halves of one number
    slot.whole = few && term < term_moments ? warp_sum_by_limbs<3>(slot.whole)
                                            : warp_sum_by_limbs<5>(slot.whole);
  }
  if (lane_index() == 0)
    *to.of(term) = slot;
  if (lane_index() == 0 && spread)
    *to.of(term_pivot) = pivot;
}

// The same for the terms from `first` up to `end`, whose slots are `slot_of(term)`.
template <Merged merged, int first, int end, typename SlotOf>
__device__ __forceinline__ void merge_terms(Merging merging, SlotOf slot_of, Slots to) {
#pragma unroll
  for (int term = first; term < end; term++)
    merge_term<merged>(term, merging, slot_of(term),
                       term == term_squares ? slot_of(term_pivot) : Slot{}, to);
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

// One term of a thread's totals. The place of an extreme may lie up to a vector before its cell.
__device__ __forceinline__ Slot slot_of(const CmTotals &mine, Merging merging, int term) {
  Slot slot{};
  if (term == term_min)
    slot.extreme = extreme_of(extreme_key(merging.type, mine.min), mine.min_at, mine.count);
  else if (term == term_max)
    slot.extreme = extreme_of(~extreme_key(merging.type, mine.max), mine.max_at, mine.count);
  else if (term == term_counts)
    slot.counts = {static_cast<uint64_t>(mine.count), static_cast<uint64_t>(mine.count_above)};
  else if (term == term_squares && merging.is_exact())
    slot.whole = static_cast<CmInt128>(mine.exact_squares);
  else if (term == term_squares)
    slot.spread = {mine.spread.mean, mine.spread.squares};
  else if (term == term_pivot)
    slot.pivot = {mine.spread.pivot, static_cast<double>(mine.count)};
  else if (merging.is_real(term))
    slot.real = term == term_sum ? mine.sum : mine.moments[term - term_moments];
  else
    slot.whole = term == term_sum ? mine.exact_sum : mine.exact_moments[term - term_moments];
  return slot;
}

// Merges the totals of a warp's threads into one slot of each term.
__device__ __forceinline__ void merge_warp(const CmTotals &mine, Merging merging, bool moments,
                                           Slots to) {
  auto own = [&](int term) { return slot_of(mine, merging, term); };
  merge_terms<Merged::cells, 0, term_moments>(merging, own, to);
  if (moments)
    merge_terms<Merged::cells, term_moments, term_count>(merging, own, to);
}

// Where the warps of a block leave their slots.
struct WarpSlots {
  Slot slots[term_count * block_warps];

  __device__ Slots own() { return {slots + warp_index(), block_warps}; }

  // Run by the whole block: merges those of the first `warps`, for the terms from `first` up to
  // `end`. The warp that has merged a term then calls `after(term)`.
  template <typename After>
  __device__ __forceinline__ void merge(int warps, Merging merging, int first, int end, Slots to,
                                        After after) const {
    auto own = [&](int term) {
      return lane_index() < warps ? slots[term * block_warps + lane_index()] : empty_slot(term);
    };
    __syncthreads();
#pragma unroll 1
    for (int term = first + warp_index(); term < end;
         term += static_cast<int>(blockDim.x) / warp_lanes) {
      merge_term<Merged::totals>(term, merging, own(term),
                                 term == term_squares ? own(term_pivot) : Slot{}, to);
      after(term);
    }
  }
};

} // namespace cm
