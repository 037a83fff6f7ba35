#include "caps/ops/map.h"

#include <math.h>

bool cm_map_may_report(const CmMapJob *job) {
  if (cm_type_is_float(job->to.type))
    return false;
  double reach =
      (job->has_scale ? fabs(job->scale) : 1) * 0x1p64 + (job->has_offset ? fabs(job->offset) : 0);
  return job->has_valid || cm_type_is_float(job->from.type) || job->dark.data || job->gain.data ||
         !isfinite(reach);
}

static void list_spans(const void *data, CmSpan spans[CM_MAX_SPANS]) {
  const CmMapJob *job = data;
  spans[0] = cm_span_of_view(&job->from);
  spans[1] = cm_span_of_view(&job->to);
  spans[2] = cm_span_of_view(&job->dark);
  spans[3] = cm_span_of_view(&job->gain);
  spans[4] = cm_span_of_view(&job->mask);
}

const CmOperationInfo cm_map_operation = {
    .name = "map",
    .job_size = sizeof(CmMapJob),
    .device_spans = list_spans,
};
