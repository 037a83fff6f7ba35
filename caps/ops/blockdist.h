/* Distances between the value distributions of regions. With F and G the two cumulative
 * distributions, mean |a - b| is the integral of F(1 - G) + G(1 - F), the Wasserstein distance that
 * of |F - G|, and half the squared energy distance that of (F - G)². */
#pragma once

#include "caps/region.h"
#include "caps/view.h"

CM_BEGIN_DECLS

/* The most cells in one region: products of two counts then fit 64 bits. */
#define CM_BLOCKDIST_MAX_CELLS UINT32_MAX

/* The three integrals, in the unit that cm_blockdist_unit() gives. No term is negative, so sums in
 * double lose nothing to cancellation, and those of integers are exact up to 2^53. */
typedef struct {
  double crossing, absolute, squared;
} CmIntegrals;

typedef struct {
  int64_t count_a, count_b;
  CmIntegrals integrals; /* 0 where either count is */
} CmPairTotals;

typedef struct {
  CmView view;
  /* Without data: each pair of regions is compared, in the order (0,1), (0,2) ... (1,2) ...
   * With data: each region is compared with itself in this frame of the same size. Where its type
   * is another, the values of both are compared as doubles. */
  CmView earlier;
  const CmRegionSet *regions;
  double valid_min, valid_max;

  const CmPairTotals *pairs; /* the result, in host memory that the lane owns */
} CmBlockdistJob;

CM_SHARED int64_t cm_blockdist_pair_count(const CmBlockdistJob *job) {
  int64_t regions = job->regions->n_regions;
  return job->earlier.data ? regions : regions * (regions - 1) / 2;
}

/* A power of two near 1 / (count_a * count_b), for counts above 0. It keeps the integrals in range
 * and rounds nothing. */
CM_SHARED double cm_blockdist_unit(uint64_t count_a, uint64_t count_b) {
  CmValue unit;
  unit.f = (double)(count_a * count_b);
  unit.u = (UINT64_C(2045) - (unit.u >> 52)) << 52;
  return unit.f;
}

/* Adds a stretch of values `length` long, at or below whose start lie `seen_a` of a's values and
 * `seen_b` of b's. */
CM_SHARED void cm_integrals_add(CmIntegrals *sums, uint32_t seen_a, uint32_t count_a,
                                uint32_t seen_b, uint32_t count_b, double unit, double length) {
  uint64_t f = (uint64_t)seen_a * (count_b - seen_b), g = (uint64_t)seen_b * (count_a - seen_a);
  double apart = (double)(f > g ? f - g : g - f) * unit;
  sums->crossing += (double)(f + g) * unit * length;
  sums->absolute += apart * length;
  sums->squared += apart * apart * length;
}

typedef struct {
  double mean_abs_diff, energy_distance, wasserstein; /* NaN where either region is empty */
} CmDistances;

CmDistances cm_blockdist_distances(const CmPairTotals *totals);

CM_END_DECLS
