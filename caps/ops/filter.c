#include "caps/ops/filter.h"

#include <math.h>

static CmType sum_type(CmType input, int size) {
  if (!cm_type_is_exact(input))
    return input == CM_FLOAT16 || input == CM_FLOAT32 ? CM_FLOAT32 : CM_FLOAT64;
  CmType twice = (CmType)(input + 2);
  return cm_type_size(input) == 1 && size > 16 ? (CmType)(twice + 2) : twice;
}

CmType cm_filter_result(CmFilter filter, int size, CmType input) {
  if (filter == CM_FILTER_MEDIAN || filter == CM_FILTER_REPAIR)
    return input;
  if (filter == CM_FILTER_BIN)
    return sum_type(input, size);
  return cm_type_size(input) <= 2 || input == CM_FLOAT32 ? CM_FLOAT32 : CM_FLOAT64;
}

static void box_taps(int size, CmTaps *taps) {
  int exponent;
  double total = frexp(size, &exponent);
  taps->count = size;
  taps->divisor = total * total;
  for (int i = 0; i < size; i++)
    taps->weights[i] = ldexp(1, -exponent);
}

static void gaussian_taps(double sigma, CmTaps *taps) {
  int radius = (int)floor(4 * sigma + 0.5);
  double *centre = &taps->weights[radius], total = *centre = 1;
  for (int i = 1; i <= radius; i++) {
    centre[i] = centre[-i] = exp(-0.5 * i * i / (sigma * sigma));
    total += 2 * centre[i];
  }
  taps->count = 2 * radius + 1;
  taps->divisor = 1;
  for (int i = 0; i < taps->count; i++)
    taps->weights[i] /= total;
}

void cm_filter_taps(const CmFilterJob *job, CmTaps *taps) {
  if (job->filter == CM_FILTER_BOX)
    box_taps(job->size, taps);
  else
    gaussian_taps(job->sigma, taps);
}

static void list_spans(const void *data, CmSpan spans[CM_MAX_SPANS]) {
  const CmFilterJob *job = data;
  spans[0] = cm_span_of_view(&job->from);
  spans[1] = cm_span_of_view(&job->to);
  spans[2] = cm_span_of_view(&job->kernel);
  spans[3] = cm_span_of_view(&job->mask);
}

const CmOperationInfo cm_filter_operation = {
    .name = "filter",
    .job_size = sizeof(CmFilterJob),
    .device_spans = list_spans,
};
