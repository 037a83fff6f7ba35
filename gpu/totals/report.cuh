// From a region's merged terms to its CmTotals in host memory.
#pragma once

#include "gpu/totals/pass.cuh"

namespace cm {

// Run by a whole warp: finds the cell that an extreme stands for, up to a vector after its place.
__device__ inline void locate(const Finish &finish, const CmRegion &region, Extreme extreme,
                              uint64_t inversion, CmValue &value, CmCell &at) {
  if (extreme.place == UINT64_MAX)
    return;
  const CmView &frame = finish.frame;
  int64_t x = static_cast<int64_t>(extreme.place & UINT32_MAX) + lane_index() % vector_bytes;
  int64_t y = static_cast<int64_t>(extreme.place >> 32);
  if (finish.flat_width != 0) {
    int64_t index = y * finish.flat_width + x;
    y = index / frame.width;
    x = index - y * frame.width;
  }
  CmCell cell{static_cast<int32_t>(x), static_cast<int32_t>(y)};
  CmValue found{};
  bool matches = x < int64_t{region.x} + region.width && y < frame.height;
  if (matches) {
    found = load_value(frame, cell);
    if (region.form == CM_REGION_BITMAP)
      matches = cm_region_has(&region, finish.pass.source.words, x, y);
  }
  matches = matches && (extreme_key(frame.type, found) ^ inversion) == extreme.key;
  if (lane_index() == __ffs(static_cast<int>(__ballot_sync(all_lanes, matches))) - 1) {
    value = found;
    at = cell;
  }
}

// Any term but the extremes.
__device__ inline void report_term(int term, CmType type, const Slot *merged, CmTotals &totals) {
  const Slot &slot = merged[term];
  if (term == term_counts) {
    totals.count = static_cast<int64_t>(slot.counts.all);
    totals.count_above = static_cast<int64_t>(slot.counts.above);
  } else if (term == term_sum && cm_type_is_float(type)) {
    totals.sum = slot.real;
  } else if (term == term_sum) {
    totals.exact_sum = slot.whole;
  } else if (term == term_squares && cm_type_is_exact(type)) {
    totals.exact_squares = static_cast<CmUint128>(slot.whole);
  } else if (term == term_squares) {
    totals.spread = {merged[term_pivot].pivot.value, slot.spread.mean, slot.spread.squares};
  } else if (term >= term_moments && cm_type_is_exact(type)) {
    totals.exact_moments[term - term_moments] = slot.whole;
  } else if (term >= term_moments) {
    totals.moments[term - term_moments] = slot.real;
  }
}

// Threads that are numbered from 0 take a word each of totals in shared memory.
constexpr int totals_words = sizeof(CmTotals) / sizeof(uint4);

__device__ inline void clear_totals(CmTotals &totals, int thread) {
  if (thread < totals_words)
    reinterpret_cast<uint4 *>(&totals)[thread] = {};
}

// Whole cache lines go to the host, but those of the moments only where they were asked for: what
// comes back over the link slows the next frame's upload.
__device__ inline void publish_totals(const Finish &finish, int32_t index, const CmTotals &totals,
                                      int thread) {
  constexpr int line = 64,
                words_before_moments =
                    divide_up(offsetof(CmTotals, exact_moments), line) * line / sizeof(uint4);
  if (thread >= totals_words)
    return;
  uint4 word = reinterpret_cast<const uint4 *>(&totals)[thread];
  if (finish.pass.moments || thread < words_before_moments)
    reinterpret_cast<uint4 *>(finish.totals + index)[thread] = word;
  if (finish.device_totals != nullptr)
    reinterpret_cast<uint4 *>(finish.device_totals + index)[thread] = word;
}

} // namespace cm
