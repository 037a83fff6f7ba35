#include "caps/ops/blockdist.h"

#include <math.h>

CmDistances cm_blockdist_distances(const CmPairTotals *totals) {
  uint64_t count_a = (uint64_t)totals->count_a, count_b = (uint64_t)totals->count_b;
  if (count_a == 0 || count_b == 0)
    return (CmDistances){NAN, NAN, NAN};
  double pairs = (double)(count_a * count_b) * cm_blockdist_unit(count_a, count_b);
  return (CmDistances){.mean_abs_diff = totals->integrals.crossing / pairs,
                       .energy_distance = sqrt(2 * (totals->integrals.squared / (pairs * pairs))),
                       .wasserstein = totals->integrals.absolute / pairs};
}
