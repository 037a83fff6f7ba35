#include "cpu/filter/bin.h"
#include "cpu/filter/linear.h"
#include "cpu/filter/median.h"
#include "cpu/operations.h"

bool cm_cpu_filter(const CmExecutor *executor, const CmFilterJob *job) {
  static bool (*const ways[])(const CmExecutor *, const CmFilterJob *) = {
      [CM_FILTER_GAUSSIAN] = cm_smooth,
      [CM_FILTER_BOX] = cm_smooth,
      [CM_FILTER_MEDIAN] = cm_take_medians,
      [CM_FILTER_LAPLACIAN] = cm_differentiate,
      [CM_FILTER_SOBEL] = cm_differentiate,
      [CM_FILTER_KERNEL] = cm_correlate,
      [CM_FILTER_BIN] = cm_bin,
      [CM_FILTER_REPAIR] = cm_take_medians,
  };
  return ways[job->filter](executor, job);
}
