#include "gpu/distribution/counted.cuh"

#include "gpu/distribution/window.cuh"

namespace cm {
namespace {

// Values are also counted in groups, so that each group can be accumulated on its own.
using Group = WarpCounts<uint32_t>;

struct Counting {
  Source source;
  Windows windows;
  uint32_t *of_values, *of_groups; // of this frame's first sample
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
  Reader<T> reader(job.source, tile);
  window.clear();
  __syncthreads();

  // All other cells go to the slot after the last value's.
  unsigned count = last - first + 1, skipped = first - start;
  reader.for_each([&](const Vector &vector) {
#pragma unroll
    for (int i = 0; i < vector_cells<T>; i++)
      window.add(skipped + (vector.has(i)
                                ? min(static_cast<unsigned>(vector.cell<T>(i) - first), count)
                                : count));
  });
  int64_t first_index = int64_t{tile.region} * job.n_values + window.first_slot();
  window.drain_pairs(job.windows.slots, [&](int slot, unsigned even, unsigned odd) {
    even = start + slot <= last ? even : 0;
    odd = start + slot < last ? odd : 0;
    // Neither half can carry, and atomics are what this kernel waits for on noise.
    if (even + odd != 0)
      atomicAdd(reinterpret_cast<Count *>(job.of_values + first_index + slot),
                Count{odd} << 32 | even);
    int of_warp = warp_sum(static_cast<int>(even + odd));
    if (of_warp != 0 && lane_index() == 0)
      atomicAdd(job.of_groups + (first_index + slot) / Group::most, of_warp);
  });
}

struct Accumulating {
  uint32_t *of_values, *seen;
  const uint32_t *of_groups;
  uint32_t *next_groups;
  int64_t n_groups;
  int groups_each;
};

// A warp for each group. It leaves zeros for the next frame, which counts groups in other
// memory, since this frame's are still being read.
__global__ void accumulate_counts(const Accumulating job) {
  int64_t group = grid_warp_index();
  admit_successor();
  await_predecessor();
  if (group >= job.n_groups)
    return;
  int own_group = static_cast<int>(group) & (job.groups_each - 1);
  Group earlier(job.of_groups + group - own_group, own_group);
  Group values(job.of_values + group * Group::most);
  uint32_t seen = warp_sum(earlier.sum) + warp_prefix(values.sum);
  int64_t first = group * Group::most + int64_t{Group::each} * lane_index();
  auto next = [&](int index) { return seen += values.own[index]; };
#pragma unroll
  for (int i = 0; i < Group::each; i += 4) {
    *reinterpret_cast<uint4 *>(job.seen + first + i) = {next(i), next(i + 1), next(i + 2),
                                                        next(i + 3)};
    *reinterpret_cast<uint4 *>(job.of_values + first + i) = {};
  }
  if (lane_index() == 0)
    job.next_groups[group] = 0;
}

int count_of_values(const Samples &samples) {
  int shift =
      std::min(samples.frames[0].view.shift, samples.frames[samples.n_frames - 1].view.shift);
  return std::max(Group::most, 1 << (8 * cm_type_size(samples.frames[0].view.type) - shift));
}

} // namespace

bool Counter::suits(const Samples &samples) {
  constexpr int64_t always_affordable = 1 << 19, counters_per_cell = 4;
  return samples.of_one_type() && is_narrow(samples.frames[0].view.type) &&
         samples.count() * count_of_values(samples) <=
             std::max(always_affordable, counters_per_cell * samples.n_cells());
}

Counted Counter::count(Lane &lane, const Samples &samples) {
  const CmRegionSet &set = *samples.set;
  CmType type = samples.frames[0].view.type;
  int n_values = count_of_values(samples), least = static_cast<int>(cm_type_least(type).i);
  int64_t n_counts = samples.count() * n_values, n_groups = n_counts / Group::most;
  uint32_t *of_values = counts_.take(lane, n_counts);
  uint32_t *of_groups = groups_[turn_].take(lane, n_groups);
  turn_ = 1 - turn_;
  uint32_t *next_groups = groups_[turn_].take_to_clear(n_groups);

  Windows windows(lane.gpu(), set, n_values);
  for (int frame = 0; frame < samples.n_frames; frame++) {
    int64_t before = int64_t{frame} * set.n_regions * n_values;
    Counting job{chunks_[frame].cut(lane, samples.frames[frame], set, windows.chunk_cells),
                 windows,
                 of_values + before,
                 of_groups + before / Group::most,
                 n_values,
                 least};
    with_type(type, [&](auto tag) {
      using T = typename decltype(tag)::Type;
      if constexpr (is_narrow(type_of<T>))
        launch(lane, count_values<T>, windows.grid(chunks_[frame].count()), job);
    });
  }
  constexpr int threads = 128;
  Accumulating job{of_values, seen_.reserve<uint32_t>(n_counts),
                   of_groups, next_groups,
                   n_groups,  n_values / Group::most};
  launch(lane, Start::early, accumulate_counts,
         {divide_up(n_groups * warp_lanes, threads), threads}, job);
  counts_.mark_cleared();
  groups_[turn_].mark_cleared();
  return {job.seen, n_values};
}

} // namespace cm
