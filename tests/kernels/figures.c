/* The figures of frames too large for a test to hold, from totals that are known on paper. */
#include "caps/ops/figures.h"

#include <math.h>
#include <stdio.h>

static int failures;

static void expect(bool holds, const char *what) {
  failures += !holds;
  printf("%s: %s\n", holds ? "ok" : "FAILED", what);
}

static bool is_near(double found, double wanted) {
  return fabs(found - wanted) <= 1e-12 * fabs(wanted);
}

static CmFigures figures_of(const CmTotals *totals, unsigned metrics) {
  CmRegion region = {.width = INT32_MAX, .height = INT32_MAX};
  CmRegionSet set = {.regions = &region, .n_regions = 1};
  CmReduceJob job = {.view.type = CM_UINT32, .regions = &set, .metrics = metrics, .totals = totals};
  CmFigures figures;
  cm_figures_take_exact(&job, 0, &figures);
  return figures;
}

static void test_sums_at_the_edge_of_64_bits(void) {
  const CmInt128 edge = (CmInt128)1 << 63;
  int64_t sum = 0;
  expect(cm_figures_exact_sum(&(CmTotals){.exact_sum = edge - 1}, &sum) && sum == INT64_MAX,
         "the greatest sum is kept");
  expect(cm_figures_exact_sum(&(CmTotals){.exact_sum = -edge}, &sum) && sum == INT64_MIN,
         "the least sum is kept");
  expect(!cm_figures_exact_sum(&(CmTotals){.exact_sum = edge}, &sum), "one more is refused");
  expect(!cm_figures_exact_sum(&(CmTotals){.exact_sum = -edge - 1}, &sum), "one less is refused");
}

static void test_one_odd_cell_among_billions(void) {
  const CmInt128 count = INT32_MAX, top = UINT32_MAX;
  CmTotals totals = {.count = (int64_t)count,
                     .exact_sum = count * top - 1,
                     .exact_squares = (CmUint128)((count - 1) * top * top + (top - 1) * (top - 1))};
  expect(is_near(figures_of(&totals, CM_METRIC_STATS).stddev, sqrt(INT32_MAX - 1.0) / INT32_MAX),
         "the spread of a nearly constant frame");
}

static void test_a_spot_in_the_far_corner(void) {
  /* Equal weights at (0, 0) and (1, 1), and then moved. */
  const CmInt128 w = (CmInt128)1 << 61;
  CmTotals totals = {.count = 2, .exact_moments = {2 * w, w, w, w, w, w}};
  cm_moments_move(totals.exact_moments, INT32_MAX - 2, INT32_MAX - 9);
  CmShape shape = figures_of(&totals, CM_METRIC_MOMENTS).shape;
  expect(shape.centroid_x == INT32_MAX - 1.5 && shape.centroid_y == INT32_MAX - 8.5, "centroid");
  expect(shape.sigma_x == 0.5 && shape.sigma_y == 0.5 && shape.cov_xy == 0.25, "widths");
  expect(is_near(shape.sigma_major, sqrt(0.5)) && shape.sigma_minor == 0 && shape.angle == 45,
         "axes");
}

int main(void) {
  test_sums_at_the_edge_of_64_bits();
  test_one_odd_cell_among_billions();
  test_a_spot_in_the_far_corner();
  return failures > 0;
}
