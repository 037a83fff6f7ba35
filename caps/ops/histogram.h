/* Equal bins, cut as numpy.histogram cuts them: a value belongs to the bin whose computed edges
 * hold it, the upper edge left out but for the last bin's. */
#pragma once

#include "caps/ops/reduce.h"

CM_BEGIN_DECLS

typedef struct {
  double low, high; /* `low` lies above `high` where no value can be inside */
  double step, per_unit;
  int32_t count;
  bool single; /* NumPy rounds the edges of float32 data to float32 */
} CmBins;

/* One region's bins. A bound that is NaN is the region's own, and only then is `totals` read. */
CM_SHARED CmBins cm_bins_new(CmType type, int32_t count, double low, double high,
                             const CmTotals *totals) {
  if (__builtin_isnan(low))
    low = totals->count ? cm_value_to_double(type, totals->min) : 0;
  if (__builtin_isnan(high))
    high = totals->count ? cm_value_to_double(type, totals->max) : 1;
  if (low == high) {
    low -= 0.5;
    high += 0.5;
  }
  CmBins bins = {low, high, (high - low) / count, count / (high - low), count, type == CM_FLOAT32};
  if (bins.step > 0x1.fffffffffffffp1023) /* the width of the range overflowed */
    bins.step = high / count - low / count;
  return bins;
}

/* Edge 0 to `count`. */
CM_SHARED double cm_bins_edge(const CmBins *bins, int32_t index) {
  double edge = index == bins->count ? bins->high : (double)index * bins->step + bins->low;
  return bins->single ? (double)(float)edge : edge;
}

/* The bin of a finite value, or -1 outside the range. */
CM_SHARED int32_t cm_bins_find(const CmBins *bins, double value) {
  if (value < cm_bins_edge(bins, 0) || value > cm_bins_edge(bins, bins->count))
    return -1;
  int32_t first = 0, last = bins->count - 1;
  double estimate = (value - bins->low) * bins->per_unit;
  int32_t guess = estimate > 0 ? (estimate < last ? (int32_t)estimate : last) : 0;
  if (value < cm_bins_edge(bins, guess))
    last = guess - 1;
  else if (guess == last || value < cm_bins_edge(bins, guess + 1))
    return guess;
  else
    first = guess + 1;
  while (first < last) {
    int32_t middle = last - (last - first) / 2;
    if (value < cm_bins_edge(bins, middle))
      last = middle - 1;
    else
      first = middle;
  }
  return first;
}

CM_END_DECLS
