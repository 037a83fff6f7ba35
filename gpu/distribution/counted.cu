#include "gpu/distribution/counted.cuh"

#include "gpu/distribution/window.cuh"

namespace cm {
namespace {

struct Counting {
  Source source;
  Windows windows;
  Count *of_values, *of_groups; // of this frame's first sample
  int n_values, least;
};

template <typename T>
__global__ void __launch_bounds__(most_window_threads)
    count_values(const __grid_constant__ Counting job) {
  admit_successor();
  Window window(job.windows);
  const Tile tile = job.source.tiles[window.chunk()];
  int start = job.least + window.first_slot();
  int first = max(start, static_cast<int>(job.source.valid.low.i));
  int last = min(start + job.windows.slots - 1, static_cast<int>(job.source.valid.high.i));
  if (first > last)
    return;
  __syncthreads();

  unsigned span = last - first;
  for_each_cell<T, 4>(job.source, tile, [&](T cell) {
    if (static_cast<unsigned>(cell - first) <= span)
      window.add(cell - start);
  });
  int64_t sample = int64_t{tile.region} * job.n_values;
  window.drain([&](int value, unsigned count) {
    if (count != 0)
      atomicAdd(job.of_values + sample + value, Count{count});
    int of_warp = warp_sum(static_cast<int>(count));
    if (of_warp != 0 && lane_index() == 0)
      atomicAdd(job.of_groups + (sample + value) / group_values, static_cast<Count>(of_warp));
  });
}

int count_of_values(const Samples &samples) {
  int shift =
      std::min(samples.frames[0].view.shift, samples.frames[samples.n_frames - 1].view.shift);
  return std::max(group_values, 1 << (8 * cm_type_size(samples.frames[0].view.type) - shift));
}

} // namespace

bool Counter::suits(const Samples &samples) {
  constexpr int64_t always_affordable = 1 << 19;
  return samples.of_one_type() && is_narrow(samples.frames[0].view.type) &&
         samples.count() * count_of_values(samples) <=
             std::max(always_affordable, 2 * samples.n_cells());
}

Counted Counter::count(Lane &lane, const Samples &samples) {
  const CmRegionSet &set = *samples.set;
  CmType type = samples.frames[0].view.type;
  int n_values = count_of_values(samples), least = static_cast<int>(cm_type_least(type).i);
  int64_t n_counts = samples.count() * n_values;
  Count *of_values = reserve_zeroed<Count>(lane, counts_, n_counts + n_counts / group_values);
  Count *of_groups = of_values + n_counts;

  Windows windows(lane.gpu(), set, n_values);
  for (int frame = 0; frame < samples.n_frames; frame++) {
    int64_t before = int64_t{frame} * set.n_regions * n_values;
    Counting job{chunks_[frame].cut(lane, samples.frames[frame], set, windows.chunk_cells),
                 windows,
                 of_values + before,
                 of_groups + before / group_values,
                 n_values,
                 least};
    with_narrow_type(type, [&](auto tag) {
      launch(lane, count_values<typename decltype(tag)::Type>, windows.grid(chunks_[frame].count()),
             job);
    });
  }
  return {reinterpret_cast<uint64_t *>(of_values), reinterpret_cast<uint64_t *>(of_groups),
          samples.count(), n_values, least};
}

} // namespace cm
