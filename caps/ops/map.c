#include "caps/ops/map.h"
#include "caps/operation.h"

static void list_spans(const void *data, CmSpan spans[CM_MAX_SPANS]) {
  const CmMapJob *job = data;
  spans[0] = cm_span_of_view(&job->from);
  spans[1] = cm_span_of_view(&job->to);
  spans[2] = cm_span_of_view(&job->dark);
  spans[3] = cm_span_of_view(&job->gain);
}

const CmOperationInfo cm_map_operation = {
    .name = "map",
    .job_size = sizeof(CmMapJob),
    .device_spans = list_spans,
};
