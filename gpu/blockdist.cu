// cudablockdist: each region is counted or sorted once; then each pair's two cumulative
// distributions are integrated, by several blocks that take a share each.
#include <algorithm>

#include "gpu/blockdist/all_pairs.cuh"
#include "gpu/blockdist/distinct.cuh"
#include "gpu/blockdist/merged.cuh"

namespace cm {
namespace {

constexpr int threads = 256, warps = threads / warp_lanes;

struct CountedPairs {
  Counted from;
  Pairs pairs;
};

// From the float16 of a key to the next. It is finite also where they are not.
__device__ double step_of_half(int key) {
  int magnitude = key > INT16_MAX ? key - (INT16_MAX + 1) : INT16_MAX - 1 - key;
  return magnitude < 0 ? 0 : __hiloint2double((max(magnitude >> 10, 1) - 25 + 1023) << 20, 0);
}

__device__ __forceinline__ void integrate_counted(const CountedPairs &job) {
  Pair pair = job.pairs.at(blockIdx.x);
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
      auto step = [&](int i) { return job.from.halves ? step_of_half(4 * index + i) : 1; };
      integration.add(seen_a.x, seen_b.x, step(0));
      integration.add(seen_a.y, seen_b.y, step(1));
      integration.add(seen_a.z, seen_b.z, step(2));
      integration.add(seen_a.w, seen_b.w, step(3));
    }
  }
  integration.report<warps>(job.pairs.own_share());
}

struct Publishing {
  Pairs pairs;
  CmPairTotals *result;
};

// A warp adds up each pair's shares, and the block writes its pairs to the host in one run.
__device__ __forceinline__ void publish_pairs(const Publishing &job) {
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
      samples.frames[frame] = lane.state<StoreCopy>().source(
          lane, frame == 0 ? job.view : job.earlier, set, job.valid_min, job.valid_max);
    bool countable = Counter::suits(samples);
    if (DistinctCounter::suits(lane.gpu(), samples, most_cells(set)) &&
        (!countable || is_sparse(samples)))
      distinct_.compare(lane, samples, most_cells(set), reserve_shares(pairs, 1));
    else if (countable)
      compare_counted(lane, samples, pairs);
    else
      compare_sorted(lane, samples, pairs);
    if (pairs.shared != result)
      launch(lane, Start::early, shareable<publish_pairs, threads, 2>(),
             {divide_up(pairs.count, warps), threads}, Publishing{pairs, result});
  }

private:
  // Whether a few small regions would leave most of 65,536 counters empty, which small frames
  // cannot afford.
  bool is_sparse(const Samples &samples) {
    return cm_type_size(samples.frames[0].view.type) == 2 && samples.count() <= 8 &&
           most_cells(*samples.set) <= 10000;
  }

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
    if (shares == 1 && pairs.count <= warps) // so few go straight to the host
      return pairs.shared = result_.reserve<CmPairTotals>(pairs.count);
    return pairs.shared = shares_.reserve<CmPairTotals>(pairs.count * shares);
  }

  void compare_counted(Lane &lane, const Samples &samples, Pairs &pairs) {
    Counted counted = counter_.count(lane, samples);
    if (!counted.halves && suits_tiles(pairs, most_cells(*samples.set))) {
      reserve_shares(pairs, count_tile_shares(lane.gpu(), counted, pairs));
      integrate_in_tiles(lane, counted, pairs);
    } else {
      int64_t filling = divide_up(8 * int64_t{lane.gpu().multiprocessors}, pairs.count);
      reserve_shares(pairs,
                     std::clamp(counted.n_values / 4 / threads, 1, static_cast<int>(filling)));
      launch(lane, Start::early, shareable<integrate_counted, threads>(), pairs.grid(threads),
             CountedPairs{counted, pairs});
    }
  }

  void compare_sorted(Lane &lane, const Samples &samples, Pairs &pairs) {
    Sorted sorted = sorter_.sort(lane, samples);
    reserve_shares(pairs,
                   count_merged_shares(lane.gpu(), pairs, 2 * samples.n_cells() / samples.count()));
    integrate_merged(lane, sorted, pairs);
  }

  uint64_t serial_ = 0;
  int64_t most_cells_ = 0;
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
