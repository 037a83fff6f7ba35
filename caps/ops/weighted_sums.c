#include "caps/ops/weighted_sums.h"

static void list_spans(const void *data, CmSpan spans[CM_MAX_SPANS]) {
  const CmWeightedSumsJob *job = data;
  spans[0] = cm_span_of_view(&job->view);
  spans[1] = cm_span_of_view(&job->weights);
  spans[1].alignment = 16;
}

const CmOperationInfo cm_weighted_sums_operation = {
    .name = "weighted_sums",
    .job_size = sizeof(CmWeightedSumsJob),
    .device_spans = list_spans,
};
