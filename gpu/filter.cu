#include "gpu/filter/bin.cuh"
#include "gpu/filter/linear.cuh"
#include "gpu/filter/median.cuh"
#include "gpu/filter/smooth.cuh"

namespace cm {
namespace {

void launch_filter(Lane &lane, const CmFilterJob &job) {
  switch (job.filter) {
  case CM_FILTER_GAUSSIAN:
  case CM_FILTER_BOX:
    return filter::smooth(lane, job);
  case CM_FILTER_MEDIAN:
  case CM_FILTER_REPAIR:
    return filter::take_medians(lane, job);
  case CM_FILTER_LAPLACIAN:
  case CM_FILTER_SOBEL:
    return filter::differentiate(lane, job);
  case CM_FILTER_KERNEL:
    return filter::correlate(lane, job);
  case CM_FILTER_BIN:
    return filter::bin(lane, job);
  }
}

} // namespace

const CmKernel filter_kernel = {entry<const CmFilterJob, launch_filter>, nullptr};

} // namespace cm
