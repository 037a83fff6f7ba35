/* Otsu's level, as scikit-image finds it: the first cut of a histogram that leaves the most
 * variance between its two sides. Integers have a bin for each value, and floats 256. */
#pragma once

#include <math.h>

#include "caps/ops/histogram.h"

CM_BEGIN_DECLS

enum {
  CM_OTSU_FLOAT_BINS = 256,
  CM_OTSU_LOG2_MOST_BINS = 22, /* integers that span more share their bins */
};

typedef struct {
  CmType type;
  CmValue min, max;
  int32_t count;
  int shift;    /* integers: the log2 of the values in a bin */
  CmBins edges; /* floats */
} CmOtsuBins;

CM_SHARED int32_t cm_otsu_most_bins(CmType type) {
  if (cm_type_is_float(type))
    return CM_OTSU_FLOAT_BINS;
  return 1 << (cm_type_size(type) <= 2 ? 8 * cm_type_size(type) : (int)CM_OTSU_LOG2_MOST_BINS);
}

/* From the extremes of the valid values. */
CM_SHARED CmOtsuBins cm_otsu_bins(CmType type, CmValue min, CmValue max) {
  CmOtsuBins bins = {type, min, max, CM_OTSU_FLOAT_BINS, 0, {0, 0, 0, 0, 0, false}};
  if (cm_type_is_float(type)) {
    CmTotals extremes;
    extremes.count = 1;
    extremes.min = min;
    extremes.max = max;
    bins.edges = cm_bins_new(type, bins.count, NAN, NAN, &extremes);
    return bins;
  }
  while ((max.u - min.u) >> bins.shift >> CM_OTSU_LOG2_MOST_BINS != 0)
    bins.shift++;
  bins.count = (int32_t)((max.u - min.u) >> bins.shift) + 1;
  return bins;
}

CM_SHARED int32_t cm_otsu_bin_of(const CmOtsuBins *bins, CmValue value) {
  return cm_type_is_float(bins->type) ? cm_bins_find(&bins->edges, value.f)
                                      : (int32_t)((value.u - bins->min.u) >> bins->shift);
}

/* Some bins' cells, and the sum of those cells' bin numbers. */
typedef struct {
  uint64_t count, sum;
} CmOtsuClass;

/* In proportion to the variance between a class and the rest; 0 where either is empty. */
CM_SHARED double cm_otsu_score(CmOtsuClass lower, CmOtsuClass all) {
  if (lower.count == 0 || lower.count == all.count)
    return 0;
  CmUint128 exact = (CmUint128)all.sum * lower.count - (CmUint128)lower.sum * all.count;
  double apart = (double)(uint64_t)(exact >> 64) * 0x1p64 + (double)(uint64_t)exact;
  return apart * apart / (double)(lower.count * (all.count - lower.count));
}

/* The level of a cut after a bin. That of a constant frame is its value. */
CM_SHARED CmValue cm_otsu_level(const CmOtsuBins *bins, int32_t bin) {
  CmValue level = bins->min;
  if (!cm_type_is_float(bins->type)) {
    level.u += ((uint64_t)(bin + 1) << bins->shift) - 1;
  } else if (bins->min.f != bins->max.f) {
    double middle =
        cm_bins_edge(&bins->edges, bin) * 0.5 + cm_bins_edge(&bins->edges, bin + 1) * 0.5;
    level.f = fmin(bins->edges.single ? (double)(float)middle : middle, bins->max.f);
  }
  return level;
}

/* The values above a level, or else the others. Floats are compared as float32 or float64. */
CM_SHARED CmRange cm_otsu_foreground(const CmOtsuBins *bins, CmValue level, bool dark) {
  CmValue below = level, above = level;
  if (!cm_type_is_float(bins->type)) {
    above.u++;
  } else if (bins->type == CM_FLOAT64) {
    above.f = nextafter(level.f, (double)INFINITY);
  } else {
    float near = (float)level.f;
    below.f = near > level.f ? nextafterf(near, -INFINITY) : near;
    above.f = nextafterf((float)below.f, INFINITY);
  }
  CmRange range = {dark ? bins->min : above, dark ? below : bins->max, false};
  if (!dark && !cm_type_is_float(bins->type) && level.u == bins->max.u) {
    range.low.i = 1; /* `above` may have wrapped */
    range.high.i = 0;
  }
  return range;
}

CM_END_DECLS
