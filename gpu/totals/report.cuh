// From a region's merged terms to its CmTotals in host memory.
#pragma once

#include "gpu/totals/pass.cuh"

namespace cm {

// One region's, in shared memory.
struct Report {
  Slot merged[term_count];
  CmTotals totals;
};

// Run by a whole warp: finds the cell that an extreme stands for, up to a vector after its place.
__device__ __forceinline__ void locate(const Pass &pass, CmType type, const CmRegion &region,
                                       int term, Report &report) {
  Extreme extreme = report.merged[term].extreme;
  if (extreme.place == UINT64_MAX)
    return;
  CmView frame = pass.frame;
  frame.type = type;
  int64_t x = static_cast<int64_t>(extreme.place & UINT32_MAX) + lane_index() % vector_bytes;
  int64_t y = static_cast<int64_t>(extreme.place >> 32);
  if (pass.flat_period != 0) {
    int64_t index = y * pass.source.view.width + x;
    y = index / pass.flat_period;
    x = index - y * pass.flat_period;
  }
  CmCell cell{static_cast<int32_t>(x), static_cast<int32_t>(y)};
  CmValue found{};
  bool matches = x < int64_t{region.x} + region.width && y < frame.height;
  if (matches) {
    found = load_value(frame, cell);
    if (region.form == CM_REGION_BITMAP)
      matches = cm_region_has(&region, pass.source.words, x, y);
  }
  uint64_t inversion = term == term_min ? 0 : UINT64_MAX;
  matches = matches && (extreme_key(type, found) ^ inversion) == extreme.key;
  if (lane_index() == __ffs(static_cast<int>(__ballot_sync(all_lanes, matches))) - 1) {
    (term == term_min ? report.totals.min : report.totals.max) = found;
    (term == term_min ? report.totals.min_at : report.totals.max_at) = cell;
  }
}

// Any term but the extremes.
__device__ inline void report_term(int term, CmType type, Report &report) {
  const Slot &slot = report.merged[term];
  CmTotals &totals = report.totals;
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
    totals.spread = {report.merged[term_pivot].pivot.value, slot.spread.mean, slot.spread.squares};
  } else if (term >= term_moments && cm_type_is_exact(type)) {
    totals.exact_moments[term - term_moments] = slot.whole;
  } else if (term >= term_moments) {
    totals.moments[term - term_moments] = slot.real;
  }
}

// Run by the whole warp that has just merged the term.
__device__ __forceinline__ void report_term_of_warp(const Pass &pass, CmType type,
                                                    const CmRegion &region, int term,
                                                    Report &report) {
  __syncwarp();
  if (term <= term_max)
    locate(pass, type, region, term, report);
  else if (lane_index() == 0 && term != term_pivot)
    report_term(term, type, report);
}

// Threads that are numbered from 0 take a word each of totals in shared memory.
constexpr int totals_words = sizeof(CmTotals) / sizeof(uint4);

__device__ inline void clear_totals(CmTotals &totals, int thread) {
  if (thread < totals_words)
    reinterpret_cast<uint4 *>(&totals)[thread] = {};
}

// The first of those words that holds a moment.
constexpr int moments_word = offsetof(CmTotals, exact_moments) / sizeof(uint4);

// Whole cache lines go to the host, but those of the moments only where they were asked for: what
// comes back over the link slows the next frame's upload.
__device__ inline void publish_totals(const Pass &pass, int32_t index, const CmTotals &totals,
                                      int thread) {
  constexpr int line_words = 4;
  if (thread >= totals_words)
    return;
  uint4 word = reinterpret_cast<const uint4 *>(&totals)[thread];
  if (pass.moments || thread < divide_up(moments_word, line_words) * line_words)
    reinterpret_cast<uint4 *>(pass.totals + index)[thread] = word;
  if (pass.device_totals != nullptr)
    reinterpret_cast<uint4 *>(pass.device_totals + index)[thread] = word;
}

} // namespace cm
