// cudablockdist: each region is counted or sorted once; then each pair's two cumulative
// distributions are integrated, by several blocks that take a share each.
#include <algorithm>

#include "gpu/blockdist/all_pairs.cuh"
#include "gpu/blockdist/distinct.cuh"
#include "gpu/distribution/merge.cuh"
#include "gpu/distribution/sorted.cuh"
#include "gpu/walk/value.cuh"

namespace cm {
namespace {

constexpr int threads = merge_threads, warps = threads / warp_lanes;

struct CountedPairs {
  Counted from;
  Pairs pairs;
};

__global__ void __launch_bounds__(threads) integrate_counted(const CountedPairs job) {
  Pair pair = job.pairs.of_block();
  int length = job.from.n_values / 4;
  const uint4 *a = reinterpret_cast<const uint4 *>(job.from.seen) + pair.a * length;
  const uint4 *b = reinterpret_cast<const uint4 *>(job.from.seen) + pair.b * length;
  int start = static_cast<int>(job.pairs.bound(length, 0) + threadIdx.x);
  int end = static_cast<int>(job.pairs.bound(length, 1));
  admit_successor();
  await_predecessor();
  Integration integration{a[length - 1].w, b[length - 1].w};
  if (!integration.is_empty()) {
#pragma unroll 4
    for (int index = start; index < end; index += threads) {
      uint4 seen_a = a[index], seen_b = b[index];
      integration.add(seen_a.x, seen_b.x, 1);
      integration.add(seen_a.y, seen_b.y, 1);
      integration.add(seen_a.z, seen_b.z, 1);
      integration.add(seen_a.w, seen_b.w, 1);
    }
  }
  integration.report<warps>(job.pairs.shared[blockIdx.x]);
}

struct SortedPairs {
  Sorted from;
  Pairs pairs;
};

// Each value of the merged samples but the last starts a stretch that ends at the next. Keys of
// integers lie as far apart as their values, so all of them go as `type` uint64.
template <typename Key, CmType type>
__global__ void __launch_bounds__(threads) integrate_sorted(const SortedPairs job) {
  __shared__ Segment<Key> segment;
  const Sorted &from = job.from;
  Pair pair = job.pairs.of_block();
  Run<Key> a{static_cast<const Key *>(from.keys) + from.starts[pair.a], 0};
  Run<Key> b{static_cast<const Key *>(from.keys) + from.starts[pair.b], 0};
  admit_successor();
  await_predecessor();
  Integration integration{static_cast<uint32_t>(from.counts[pair.a]),
                          static_cast<uint32_t>(from.counts[pair.b])};
  a.length = integration.count_a;
  b.length = integration.count_b;
  int64_t stretches = integration.is_empty() ? 0 : a.length + b.length - 1;

  int64_t end = job.pairs.bound(stretches, 1);
  for (int64_t merged = job.pairs.bound(stretches, 0); merged < end; merged += segment_keys) {
    int count = static_cast<int>(min(end - merged, int64_t{segment_keys}));
    segment.fetch(a, b, merged, count + 1);
    auto seen_a = static_cast<uint32_t>(segment.splits[0]);
    auto seen_b = static_cast<uint32_t>(merged - segment.splits[0]);
    int first = min(static_cast<int>(threadIdx.x) * thread_keys, count);
    Merger<Key> merger(segment, count + 1, first);
    CmValue start = value_of_key(type, merger.next());
#pragma unroll 2
    for (int left = min(count - first, thread_keys); left > 0; left--) {
      uint32_t below_a = seen_a + merger.taken_of_a(), below_b = seen_b + merger.taken_of_b();
      CmValue stop = value_of_key(type, merger.next());
      integration.add_stretch(below_a, below_b, type, start, stop);
      start = stop;
    }
    __syncthreads();
  }
  integration.report<warps>(job.pairs.shared[blockIdx.x]);
}

auto sorted_kernel(const Sorted &sorted) {
  switch (sorted.type) {
  case CM_FLOAT16:
    return integrate_sorted<uint32_t, CM_FLOAT16>;
  case CM_FLOAT32:
    return integrate_sorted<uint32_t, CM_FLOAT32>;
  case CM_FLOAT64:
    return integrate_sorted<uint64_t, CM_FLOAT64>;
  default:
    return sorted.is_wide() ? integrate_sorted<uint64_t, CM_UINT64>
                            : integrate_sorted<uint32_t, CM_UINT64>;
  }
}

struct Publishing {
  Pairs pairs;
  CmPairTotals *result;
};

// A warp adds up each pair's shares, and the block writes its pairs to the host in one run.
__global__ void __launch_bounds__(threads, 2) publish_pairs(const Publishing job) {
  constexpr int words = sizeof(CmPairTotals) / sizeof(uint64_t);
  __shared__ CmPairTotals totals[warps];
  const Pairs &pairs = job.pairs;
  await_predecessor();
  if (int64_t pair = grid_warp_index(); pair < pairs.count) {
    const CmPairTotals *shares = pairs.shared + pair * pairs.shares;
    CmIntegrals sums{};
#pragma unroll 8
    for (int share = lane_index(); share < pairs.shares; share += warp_lanes)
      add_integrals(sums, shares[share].integrals);
    sums = warp_integrals(sums);
    if (lane_index() == 0)
      totals[warp_index()] = {shares->count_a, shares->count_b, sums};
  }
  __syncthreads();
  int64_t first = int64_t{blockIdx.x} * warps;
  if (threadIdx.x < min(pairs.count - first, int64_t{warps}) * words)
    reinterpret_cast<uint64_t *>(job.result + first)[threadIdx.x] =
        reinterpret_cast<const uint64_t *>(totals)[threadIdx.x];
}

class Comparison : public State {
public:
  void compare(Lane &lane, CmBlockdistJob &job) {
    const CmRegionSet &set = *job.regions;
    Pairs pairs{cm_blockdist_pair_count(&job), set.n_regions, job.earlier.data != nullptr, 1,
                nullptr};
    CmPairTotals *result = result_.reserve<CmPairTotals>(pairs.count);
    job.pairs = result;
    if (pairs.count == 0)
      return;

    Samples samples{&set, pairs.across_frames ? 2 : 1, {}};
    for (int frame = 0; frame < samples.n_frames; frame++)
      samples.frames[frame] = store_.source(lane, frame == 0 ? job.view : job.earlier, set,
                                            job.valid_min, job.valid_max);
    if (Counter::suits(samples))
      compare_counted(lane, samples, pairs);
    else if (DistinctCounter::suits(lane.gpu(), samples, most_cells(set)))
      distinct_.compare(lane, samples, most_cells(set), reserve_shares(pairs, 1));
    else
      compare_sorted(lane, samples, pairs);
    launch(lane, Start::early, publish_pairs, {divide_up(pairs.count, warps), threads},
           Publishing{pairs, result});
  }

private:
  // Of any one region.
  int64_t most_cells(const CmRegionSet &set) {
    if (std::exchange(serial_, set.serial) != set.serial) {
      most_cells_ = 0;
      for (int32_t index = 0; index < set.n_regions; index++)
        most_cells_ = std::max(most_cells_, set.regions[index].n_cells);
    }
    return most_cells_;
  }

  CmPairTotals *reserve_shares(Pairs &pairs, int shares) {
    pairs.shares = shares;
    return pairs.shared = shares_.reserve<CmPairTotals>(pairs.count * shares);
  }

  // Splits each pair into at most `useful` shares, as far as it takes to fill the device.
  Grid share_out(Lane &lane, Pairs &pairs, int64_t useful) {
    int64_t filling = divide_up(8 * int64_t{lane.gpu().multiprocessors}, pairs.count);
    reserve_shares(pairs, static_cast<int>(std::clamp<int64_t>(useful, 1, filling)));
    return {pairs.count * pairs.shares, threads};
  }

  void compare_counted(Lane &lane, const Samples &samples, Pairs &pairs) {
    Counted counted = counter_.count(lane, samples);
    if (suits_tiles(pairs, most_cells(*samples.set))) {
      reserve_shares(pairs, count_tile_shares(lane.gpu(), counted, pairs));
      integrate_in_tiles(lane, counted, pairs);
    } else {
      Grid grid = share_out(lane, pairs, counted.n_values / 4 / threads);
      launch(lane, Start::early, integrate_counted, grid, CountedPairs{counted, pairs});
    }
  }

  void compare_sorted(Lane &lane, const Samples &samples, Pairs &pairs) {
    Sorted sorted = sorter_.sort(lane, samples);
    Grid grid =
        share_out(lane, pairs, divide_up(2 * samples.n_cells() / samples.count(), segment_keys));
    launch(lane, Start::early, sorted_kernel(sorted), grid, SortedPairs{sorted, pairs});
  }

  uint64_t serial_ = 0;
  int64_t most_cells_ = 0;
  StoreCopy store_;
  Counter counter_;
  DistinctCounter distinct_;
  Sorter sorter_;
  Scratch shares_, result_{CM_MEMORY_PINNED};
};

void launch_blockdist(Lane &lane, CmBlockdistJob &job) {
  lane.state<Comparison>().compare(lane, job);
}

} // namespace

const CmKernel blockdist_kernel = {entry<CmBlockdistJob, launch_blockdist>, nullptr};

} // namespace cm
