#include "caps/ops/reduce.h"

#include "caps/ops/reduce_columns.h"

static void list_spans(const void *data, CmSpan spans[CM_MAX_SPANS]) {
  const CmReduceJob *job = data;
  spans[0] = cm_span_of_view(&job->view);
}

const CmOperationInfo cm_reduce_operation = {
    .name = "reduce",
    .job_size = sizeof(CmReduceJob),
    .device_spans = list_spans,
    .fields = &cm_reduce_fields,
};
