#include "caps/ops/blockdist.h"

#include <math.h>

#include "caps/ops/blockdist_columns.h"

static void list_spans(const void *data, CmSpan spans[CM_MAX_SPANS]) {
  const CmBlockdistJob *job = data;
  spans[0] = cm_span_of_view(&job->view);
  spans[1] = cm_span_of_view(&job->earlier);
}

const CmOperationInfo cm_blockdist_operation = {
    .name = "blockdist",
    .job_size = sizeof(CmBlockdistJob),
    .device_spans = list_spans,
    .fields = &cm_blockdist_fields,
};

CmDistances cm_blockdist_distances(const CmPairTotals *totals) {
  uint64_t count_a = (uint64_t)totals->count_a, count_b = (uint64_t)totals->count_b;
  if (count_a == 0 || count_b == 0)
    return (CmDistances){NAN, NAN, NAN};
  double pairs = (double)(count_a * count_b) * cm_blockdist_unit(count_a, count_b);
  return (CmDistances){.mean_abs_diff = totals->integrals.crossing / pairs,
                       .energy_distance = sqrt(2 * (totals->integrals.squared / (pairs * pairs))),
                       .wasserstein = totals->integrals.absolute / pairs};
}
