// cudareduce: queues what the job's metrics need, and nothing else.
#include <cmath>

#include "gpu/distribution/histogram.cuh"
#include "gpu/distribution/percentiles.cuh"
#include "gpu/totals/totals.cuh"

namespace cm {
namespace {

struct Reduction : State {
  Totals totals;
  Histograms histograms;
  Percentiles percentiles;
};

void launch_reduce(Lane &lane, CmReduceJob &job) {
  Reduction &kept = lane.state<Reduction>();
  Source source =
      lane.state<StoreCopy>().source(lane, job.view, *job.regions, job.valid_min, job.valid_max);
  bool histogram = (job.metrics & CM_METRIC_HISTOGRAM) != 0;
  bool own_bounds = histogram && (std::isnan(job.histogram_min) || std::isnan(job.histogram_max));

  const CmTotals *device_totals = nullptr;
  if (cm_reduce_needs_totals(&job))
    device_totals = kept.totals.launch(lane, source, job, own_bounds);
  if (histogram)
    kept.histograms.launch(lane, source, device_totals, job);
  if ((job.metrics & CM_METRIC_PERCENTILES) != 0)
    kept.percentiles.launch(lane, source, job);
}

} // namespace

const CmKernel reduce_kernel = {entry<CmReduceJob, launch_reduce>, nullptr};

} // namespace cm
