#include "gpu/distribution/percentiles.cuh"

#include "gpu/walk/value.cuh"

namespace cm {
namespace {

struct Picking {
  Sorted from;
  Picks picks;
  int64_t count;
};

// A thread for each pick.
__device__ __forceinline__ void pick_sorted(const Picking &job) {
  const Sorted &from = job.from;
  int64_t pick = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (pick >= job.count)
    return;
  int64_t region = pick / job.picks.per_region;
  uint64_t key = 0;
  if (Count count = from.counts[region]; count != 0) {
    int64_t index =
        from.starts[region] + job.picks.rank(static_cast<int>(pick % job.picks.per_region), count);
    key = from.is_wide() ? static_cast<const uint64_t *>(from.keys)[index]
                         : static_cast<const uint32_t *>(from.keys)[index];
  }
  job.picks.result[pick] = value_of_key(from.type, key);
}

} // namespace

void Percentiles::launch(Lane &lane, const Source &source, CmReduceJob &job) {
  constexpr int threads = 256;
  const CmRegionSet &set = *job.regions;
  int64_t count = 2 * int64_t{job.n_percentiles} * set.n_regions;
  Picks picks{percentiles_.on_device(lane, job.percentiles, job.n_percentiles),
              2 * job.n_percentiles, result_.reserve<CmValue>(count)};
  job.ranked = picks.result;
  if (count == 0)
    return;
  if (Selector::suits(set, picks))
    selector_.select(lane, source, set, picks);
  else
    cm::launch(lane, shareable<pick_sorted, threads>(), {divide_up(count, threads), threads},
               Picking{sorter_.sort(lane, {&set, 1, {source}}), picks, count});
}

} // namespace cm
