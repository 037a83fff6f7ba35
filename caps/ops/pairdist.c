#include "caps/ops/pairdist.h"

#include "caps/ops/pairdist_columns.h"

static void list_spans(const void *data, CmSpan spans[CM_MAX_SPANS]) {
  const CmPairdistJob *job = data;
  spans[0] = cm_span_of_view(&job->view);
  spans[1] = cm_span_of_view(&job->reference);
}

const CmOperationInfo cm_pairdist_operation = {
    .name = "pairdist",
    .job_size = sizeof(CmPairdistJob),
    .device_spans = list_spans,
    .fields = &cm_pairdist_fields,
};
