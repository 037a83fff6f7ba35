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
  int first_valid, last_valid;
};

// Whole numbers that order as the cells do, with none left out.
template <typename T>
__host__ __device__ int ordinal(T cell) {
  if constexpr (is_float<T>) {
    int16_t bits = 0;
    memcpy(&bits, &cell, sizeof bits);
    return bits < 0 ? bits ^ INT16_MAX : bits;
  } else {
    return cell;
  }
}

// Cells of other windows or regions go to the spare slot. One window has all values of a byte.
template <typename T>
__device__ __forceinline__ void count_cells(const Window &window, int start, const Vector &vector) {
  auto slot_of = [&](int i) {
    auto slot = static_cast<unsigned>(ordinal(vector.cell<T>(i)) - start);
    return sizeof(T) == 1 ? slot : min(slot, window.spare());
  };
  if (is_whole_in_warp<T>(vector)) {
#pragma unroll
    for (int i = 0; i < vector_cells<T>; i++)
      window.add(slot_of(i));
  } else {
#pragma unroll
    for (int i = 0; i < vector_cells<T>; i++)
      window.add(vector.has(i) ? slot_of(i) : window.spare());
  }
}

// The second frame's can run beside the first's.
template <typename T>
__device__ __forceinline__ void count_values(const Counting &job) {
  admit_successor();
  Window window(job.windows);
  const Tile tile = job.source.tiles[window.chunk()];
  int start = job.least + window.first_slot();
  int first = max(start, job.first_valid);
  int last = min(start + job.windows.slots - 1, job.last_valid);
  if (first > last)
    return;
  Reader<T> reader(job.source, tile);
  window.clear();
  __syncthreads();

  reader.for_each([&](const Vector &vector) { count_cells<T>(window, start, vector); });
  await_predecessor();
  int64_t first_index = int64_t{tile.region} * job.n_values + window.first_slot();
  window.drain_pairs(job.windows.slots, [&](int slot, unsigned even, unsigned odd) {
    even = start + slot >= first && start + slot <= last ? even : 0;
    odd = start + slot + 1 >= first && start + slot < last ? odd : 0;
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
__device__ __forceinline__ void accumulate_counts(const Accumulating &job) {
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
  return samples.of_one_type() && cm_type_size(samples.frames[0].view.type) <= 2 &&
         samples.count() * count_of_values(samples) <=
             std::max(always_affordable, counters_per_cell * samples.n_cells());
}

Counted Counter::count(Lane &lane, const Samples &samples) {
  const CmRegionSet &set = *samples.set;
  CmType type = samples.frames[0].view.type;
  const CmRange &valid = samples.frames[0].valid;
  int n_values = count_of_values(samples), least = cm_type_is_signed(type) ? -n_values / 2 : 0;
  int64_t n_counts = samples.count() * n_values, n_groups = n_counts / Group::most;
  uint32_t *of_values = counts_.take(lane, n_counts);
  uint32_t *of_groups = groups_[turn_].take(lane, n_groups);
  turn_ = 1 - turn_;
  uint32_t *next_groups = groups_[turn_].take_to_clear(n_groups);

  CmRegionSet of_all_frames = set;
  of_all_frames.n_regions = static_cast<int32_t>(samples.count());
  of_all_frames.n_cells = samples.n_cells();
  Windows windows(lane.gpu(), of_all_frames, n_values);
  if (n_values == Group::most && windows.threads == most_window_threads)
    windows.log2_copies = 5; // a bank for each lane
  for (int frame = 0; frame < samples.n_frames; frame++) {
    int64_t before = int64_t{frame} * set.n_regions * n_values;
    with_type(type, [&](auto tag) {
      using T = typename decltype(tag)::Type;
      if constexpr (sizeof(T) <= 2) {
        auto ordinal_of = [&](CmValue bound, double zero) {
          uint64_t bits = bits_of_bound(type, bound, zero);
          T cell;
          memcpy(static_cast<void *>(&cell), &bits, sizeof cell);
          return ordinal(cell);
        };
        Counting job{chunks_[frame].cut(lane, samples.frames[frame], set, windows.chunk_cells,
                                        Flatten::padded),
                     windows,
                     of_values + before,
                     of_groups + before / Group::most,
                     n_values,
                     least,
                     ordinal_of(valid.low, -0.0),
                     ordinal_of(valid.high, 0.0)};
        launch(lane, frame == 0 ? Start::in_turn : Start::early,
               shareable<count_values<T>, most_window_threads>(),
               windows.grid(chunks_[frame].count()), job);
      }
    });
  }
  constexpr int threads = 128;
  Accumulating job{of_values, seen_.reserve<uint32_t>(n_counts),
                   of_groups, next_groups,
                   n_groups,  n_values / Group::most};
  launch(lane, Start::early, shareable<accumulate_counts, threads>(),
         {divide_up(n_groups * warp_lanes, threads), threads}, job);
  counts_.mark_cleared();
  groups_[turn_].mark_cleared();
  return {job.seen, n_values, type == CM_FLOAT16};
}

} // namespace cm
