#include "caps/ops/transpose.h"

static void list_spans(const void *data, CmSpan spans[CM_MAX_SPANS]) {
  const CmTransposeJob *job = data;
  for (int plane = 0; plane < job->n_planes; plane++) {
    spans[plane] = cm_span_of_plane(&job->from[plane]);
    spans[CM_MAX_PLANES + plane] = cm_span_of_plane(&job->to[plane]);
  }
}

const CmOperationInfo cm_transpose_operation = {
    .name = "transpose",
    .job_size = sizeof(CmTransposeJob),
    .device_spans = list_spans,
};
