/* The reduction of regions to sums, extremes, profiles, moments and order statistics. The back
 * ends deliver raw totals; figures.h turns them into what users read. */
#pragma once

#include "caps/region.h"
#include "caps/view.h"

CM_BEGIN_DECLS

typedef enum {
  CM_METRIC_STATS = 1 << 0,
  CM_METRIC_PROFILES = 1 << 1,
  CM_METRIC_MEAN_PROFILES = 1 << 2,
  CM_METRIC_MOMENTS = 1 << 3,
  CM_METRIC_HISTOGRAM = 1 << 4,
  CM_METRIC_PERCENTILES = 1 << 5,
  CM_METRIC_BEAM = 1 << 6, /* an operation of its own: never in a job */
} CmMetric;

/* Sums of weight times 1, x, y, x², y² and xy. */
enum { CM_W, CM_WX, CM_WY, CM_WXX, CM_WYY, CM_WXY, CM_MOMENT_COUNT };

/* How far values lie from their mean, for the types that are not exact. It is kept about one of
 * the values, so a mean that dwarfs the spread costs no digits. Lengths are times the anchor's
 * scale. */
typedef struct {
  CmValue pivot;
  double mean;    /* the mean, less the pivot */
  double squares; /* the sum of squared distances from the mean */
} CmSpread;

/* Where one region's sums in double are taken from. Without anchors the origin is the middle of
 * the box and the scale is 1; where that loses digits or range, the job is run again with them. */
typedef struct {
  int32_t x, y; /* the origin of `moments` */
  double scale; /* a power of two on the values in `spread` and `moments`; 1 but for float64 */
} CmAnchor;

/* Of one region's valid cells. With a count of 0, the sums are 0 and the rest means nothing. */
typedef struct {
  int64_t count;
  int64_t count_above; /* with a threshold */
  CmValue min, max;
  CmCell min_at, max_at;   /* the first in row order */
  CmInt128 exact_sum;      /* integer types, those of 64 bits too */
  double sum;              /* float types */
  CmSpread spread;         /* types that are not exact */
  CmUint128 exact_squares; /* exact types: the sum of squared values */
  /* Set only with CM_METRIC_MOMENTS. With a threshold, only values at or above it weigh. */
  CmInt128 exact_moments[CM_MOMENT_COUNT]; /* exact types: about the frame's origin */
  double moments[CM_MOMENT_COUNT];         /* the others: about the anchor */
} CmTotals;

typedef struct {
  CmView view;
  const CmRegionSet *regions;
  unsigned metrics; /* CmMetric flags */
  double valid_min, valid_max;
  bool has_threshold;
  double threshold;
  int32_t bins;
  double histogram_min, histogram_max; /* NaN: each region's own */
  const double *percentiles;           /* from 0 to 100 */
  int32_t n_percentiles;
  const CmAnchor *anchors; /* one per region, in host memory, or NULL */

  /* Results, in host memory that the lane owns. */
  const CmTotals *totals; /* per region, where cm_reduce_needs_totals() */
  /* With either kind of profile: `i` for exact types and `f` for the others. */
  const CmValue *row_sums, *column_sums;
  const int64_t *row_counts, *column_counts; /* with mean profiles: the valid cells */
  const int64_t *histograms;                 /* `bins` per region; see histogram.h */
  /* Per region and percentile, the values at cm_percentile_rank()'s two ranks. */
  const CmValue *ranked;
} CmReduceJob;

/* False only for no metric at all, and for a lone histogram over a given range. */
CM_SHARED bool cm_reduce_needs_totals(const CmReduceJob *job) {
  if (job->metrics != CM_METRIC_HISTOGRAM)
    return job->metrics != 0;
  return __builtin_isnan(job->histogram_min) || __builtin_isnan(job->histogram_max);
}

CM_SHARED CmAnchor cm_anchor_of(const CmAnchor *anchors, const CmRegion *region, int32_t index) {
  CmAnchor middle = {region->x + region->width / 2, region->y + region->height / 2, 1};
  return anchors ? anchors[index] : middle;
}

/* The spread of `count` > 0 values, from the sum of their distances to the pivot and the sum of
 * those distances' squares. Good for runs of up to some 10^4 values; merge the runs. */
CM_SHARED CmSpread cm_spread_new(CmValue pivot, int64_t count, double distances, double squares) {
  double mean = distances / (double)count;
  CmSpread spread = {pivot, mean, squares - distances * mean};
  return spread;
}

/* Adds b's values to a's (Chan, Golub and LeVeque's update). */
CM_SHARED void cm_spread_merge(CmType type, double scale, CmSpread *a, int64_t count_a,
                               const CmSpread *b, int64_t count_b) {
  if (count_a == 0) {
    *a = *b;
  } else if (count_b != 0) {
    double apart = type == CM_FLOAT64 ? b->pivot.f * scale - a->pivot.f * scale
                                      : cm_value_difference(type, b->pivot, a->pivot);
    double delta = apart + (b->mean - a->mean);
    double share = (double)count_b / (double)(count_a + count_b);
    a->mean += delta * share;
    a->squares += b->squares + delta * delta * share * (double)count_a;
  }
}

/* Moves the origin of exact moments, so that every x becomes x + dx and every y becomes y + dy. */
CM_SHARED void cm_moments_move(CmInt128 m[CM_MOMENT_COUNT], int64_t dx, int64_t dy) {
  CmInt128 wx = m[CM_WX] + m[CM_W] * dx, wy = m[CM_WY] + m[CM_W] * dy;
  m[CM_WXX] += (m[CM_WX] + wx) * dx;
  m[CM_WYY] += (m[CM_WY] + wy) * dy;
  m[CM_WXY] += m[CM_WX] * dy + wy * dx;
  m[CM_WX] = wx;
  m[CM_WY] = wy;
}

/* Where a percentile of `count` > 0 sorted values falls, as numpy.percentile places it. */
typedef struct {
  int64_t below, above; /* ranks from 0 */
  double fraction;      /* of the way from the first to the second */
} CmRank;

CM_SHARED CmRank cm_percentile_rank(double percentile, int64_t count) {
  double position = (double)(count - 1) * (percentile / 100);
  int64_t below = (int64_t)position;
  CmRank rank = {below, below + 1 < count ? below + 1 : below, position - (double)below};
  return rank;
}

CM_END_DECLS
