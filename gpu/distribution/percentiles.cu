#include "gpu/distribution/percentiles.cuh"

namespace cm {
namespace {

constexpr int picking_threads = 256;

// Two values for each region and percentile.
struct Picks {
  const double *percentiles;
  int64_t per_region, count;
  CmValue *result;

  __device__ int64_t rank(int64_t pick, uint64_t n_values) const {
    CmRank ranks =
        cm_percentile_rank(percentiles[pick % per_region / 2], static_cast<int64_t>(n_values));
    return pick % 2 == 0 ? ranks.below : ranks.above;
  }
};

template <typename Distributions>
struct Picking {
  Distributions from;
  Picks picks;
};

// Run by a whole warp: the index of the count that holds `rank`, which becomes the rank within it.
__device__ int find_rank(const WarpCounts &counts, uint64_t &rank) {
  uint64_t before = warp_prefix(counts.sum);
  int owner = __ffs(static_cast<int>(__ballot_sync(all_lanes, rank < before + counts.sum))) - 1;
  int index = lane_index() * WarpCounts::each;
  rank -= before;
  bool passed = true;
#pragma unroll
  for (uint64_t count : counts.own) {
    passed = passed && rank >= count;
    rank -= passed ? count : 0;
    index += passed ? 1 : 0;
  }
  rank = __shfl_sync(all_lanes, rank, owner);
  return __shfl_sync(all_lanes, index, owner);
}

// A warp for each pick.
__global__ void pick_counted(const Picking<Counted> job) {
  const Counted &from = job.from;
  int64_t pick = grid_warp_index(), region = pick / job.picks.per_region;
  await_predecessor();
  if (pick >= job.picks.count)
    return;
  WarpCounts groups(from.of_groups + region * from.n_groups(), from.n_groups());
  CmValue value{};
  if (uint64_t count = warp_sum(groups.sum); count != 0) {
    uint64_t rank = job.picks.rank(pick, count);
    int first = find_rank(groups, rank) * group_values;
    WarpCounts values(from.of_values + region * from.n_values + first, group_values);
    value.i = from.least + first + find_rank(values, rank);
  }
  if (lane_index() == 0)
    job.picks.result[pick] = value;
}

// A thread for each pick.
__global__ void pick_sorted(const Picking<Sorted> job) {
  int64_t pick = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (pick >= job.picks.count)
    return;
  int64_t region = pick / job.picks.per_region;
  uint64_t count = job.from.counts[region];
  CmValue value{};
  if (count != 0)
    value = value_of_key(job.from.type,
                         job.from.key(job.from.starts[region] + job.picks.rank(pick, count)));
  job.picks.result[pick] = value;
}

} // namespace

void Percentiles::launch(Lane &lane, const Source &source, CmReduceJob &job) {
  int64_t per_region = 2 * int64_t{job.n_percentiles}, count = per_region * job.regions->n_regions;
  Picks picks{percentiles_.on_device(lane, job.percentiles, job.n_percentiles), per_region, count,
              result_.reserve<CmValue>(count)};
  job.ranked = picks.result;
  if (count == 0)
    return;
  Samples samples{job.regions, 1, {source}};
  if (Counter::suits(samples))
    cm::launch(lane, pick_counted,
               {divide_up(count * warp_lanes, picking_threads), picking_threads},
               Picking<Counted>{counter_.count(lane, samples), picks}, Start::early);
  else
    cm::launch(lane, pick_sorted, {divide_up(count, picking_threads), picking_threads},
               Picking<Sorted>{sorter_.sort(lane, samples), picks});
}

} // namespace cm
