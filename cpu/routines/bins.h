/* Sorting values into a histogram's bins. */
#pragma once

#include "cpu/routines/loops.h"

/* A guess that its own edges bear out is the bin; the rare rest is searched for. */
SPECIALIZED void guess_bins(const double *restrict values, int length, CmBins bins, bool single,
                            int32_t *restrict found) {
  bins.single = single;
  const double first = cm_bins_edge(&bins, 0), end = cm_bins_edge(&bins, bins.count);
  const double last = bins.count - 1;
  const int32_t outside = bins.count;
  bins.count = INT32_MIN; /* spares the loop the special case of the last edge */
  for (int i = 0; i < length; i++) {
    double value = values[i], estimate = (value - bins.low) * bins.per_unit;
    estimate = estimate < last ? estimate : last;
    int32_t guess = (int32_t)(estimate > 0 ? estimate : 0) & INT32_MAX;
    double found_here = value >= cm_bins_edge(&bins, guess) ? guess : -1;
    found_here = value < cm_bins_edge(&bins, guess + 1) ? found_here : -1;
    found_here = value < first ? outside : found_here;
    found[i] = (int32_t)(value > end ? outside : found_here);
  }
}

static void count_bins(const double *values, const uint8_t *keep, int length, const CmBins *bins,
                       uint32_t *counts) {
  int32_t found[CM_BATCH];
  if (bins->single)
    guess_bins(values, length, *bins, true, found);
  else
    guess_bins(values, length, *bins, false, found);
  for (int i = 0; i < length; i++)
    counts[found[i] < 0 ? cm_bins_find(bins, values[i]) : found[i]] += keep ? keep[i] : 1;
}
