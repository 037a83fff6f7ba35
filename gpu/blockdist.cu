// cudablockdist: each region is counted or sorted once; then each pair's two cumulative
// distributions are integrated, by several blocks that take a share each.
#include <algorithm>

#include "caps/blockdist.h"
#include "gpu/distribution/counted.cuh"
#include "gpu/distribution/sorted.cuh"

namespace cm {
namespace {

constexpr int threads = 256, warps = threads / warp_lanes;

struct Pair {
  int64_t a, b;
};

struct Pairs {
  int64_t count;
  int64_t n_regions;
  bool across_frames;
  int shares;           // blocks for each pair
  CmPairTotals *shared; // each block's result

  __device__ int64_t before(int64_t a) const { return a * (2 * n_regions - a - 1) / 2; }

  __device__ Pair of_block() const {
    int64_t index = blockIdx.x / shares;
    if (across_frames)
      return {index, n_regions + index};
    double side = static_cast<double>(n_regions) - 0.5;
    auto a = static_cast<int64_t>(side - sqrt(side * side - 2 * static_cast<double>(index)));
    a += before(a + 1) <= index ? 1 : before(a) > index ? -1 : 0;
    return {a, a + 1 + index - before(a)};
  }

  // Where this block's share of `length` items begins, or with `next`, ends.
  __device__ int64_t bound(int64_t length, int next) const {
    return min(length, divide_up(length, shares) * (blockIdx.x % shares + next));
  }
};

__device__ CmIntegrals warp_integrals(CmIntegrals sums) {
  return {warp_sum(sums.crossing), warp_sum(sums.absolute), warp_sum(sums.squared)};
}

__device__ void add_integrals(CmIntegrals &sums, const CmIntegrals &more) {
  sums.crossing += more.crossing;
  sums.absolute += more.absolute;
  sums.squared += more.squared;
}

// One thread's part of a pair's integrals.
struct Integration {
  uint32_t count_a, count_b;
  double unit = cm_blockdist_unit(count_a, count_b);
  CmIntegrals sums{};

  __device__ bool is_empty() const { return count_a == 0 || count_b == 0; }

  __device__ void add(uint32_t seen_a, uint32_t seen_b, double length) {
    cm_integrals_add(&sums, seen_a, count_a, seen_b, count_b, unit, length);
  }

  __device__ void add_stretch(uint32_t seen_a, uint32_t seen_b, CmType type, CmValue start,
                              CmValue stop) {
    double length = cm_value_difference(type, stop, start);
    if (type == CM_FLOAT64 && isinf(length)) { // it crosses 0, and is too long for one double
      add(seen_a, seen_b, -start.f);
      length = stop.f;
    }
    add(seen_a, seen_b, length);
  }

  // Run by the whole block.
  __device__ void report(const Pairs &pairs) const {
    __shared__ CmIntegrals of_warps[warps];
    CmIntegrals total = warp_integrals(sums);
    if (lane_index() == 0)
      of_warps[warp_index()] = total;
    __syncthreads();
    if (threadIdx.x != 0)
      return;
    for (int warp = 1; warp < warps; warp++)
      add_integrals(total, of_warps[warp]);
    pairs.shared[blockIdx.x] = {count_a, count_b, total};
  }
};

struct CountedPairs {
  Counted from;
  uint32_t *seen; // for each sample and value, the cells at or below it
  Pairs pairs;
};

// A warp for each group of values.
__global__ void __launch_bounds__(threads) accumulate_counts(const CountedPairs job) {
  const Counted &from = job.from;
  int64_t group = grid_warp_index();
  admit_successor();
  await_predecessor();
  if (group >= from.n_samples * from.n_groups())
    return;
  int own_group = static_cast<int>(group % from.n_groups());
  WarpCounts earlier(from.of_groups + group - own_group, own_group);
  WarpCounts values(from.of_values + group * group_values, group_values);
  auto seen = static_cast<uint32_t>(warp_sum(earlier.sum) + warp_prefix(values.sum));
  uint4 *to = reinterpret_cast<uint4 *>(job.seen + group * group_values) + 2 * lane_index();
  auto next = [&](int index) { return seen += static_cast<uint32_t>(values.own[index]); };
  to[0] = {next(0), next(1), next(2), next(3)};
  to[1] = {next(4), next(5), next(6), next(7)};
}

__global__ void __launch_bounds__(threads) integrate_counted(const CountedPairs job) {
  Pair pair = job.pairs.of_block();
  int length = job.from.n_values / 4;
  const uint4 *a = reinterpret_cast<const uint4 *>(job.seen) + pair.a * length;
  const uint4 *b = reinterpret_cast<const uint4 *>(job.seen) + pair.b * length;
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
  integration.report(job.pairs);
}

struct SortedPairs {
  Sorted from;
  Pairs pairs;
};

// Values that each thread, and each block, merges at a time. Odd, to spread over the banks.
constexpr int thread_steps = 7, block_steps = threads * thread_steps;

// Run by the whole block: how many of the first `merged` values of the two samples are a's. Each
// round looks at as many places as there are threads.
__device__ int64_t split_samples(const Sorted &from, Pair first, const Integration &counts,
                                 int64_t merged) {
  int64_t low = max(int64_t{0}, merged - counts.count_b),
          high = min(merged, int64_t{counts.count_a});
  while (low < high) {
    int64_t gap = divide_up(high - low, threads), place = low + gap * threadIdx.x;
    bool taken =
        place < high && from.key(first.a + place) <= from.key(first.b + merged - place - 1);
    int64_t passed = __syncthreads_count(taken);
    high = min(high, low + passed * gap);
    low = passed != 0 ? low + (passed - 1) * gap + 1 : low;
  }
  return low;
}

// The next keys of both samples, in shared memory. Past its end a
// sample has the greatest key, which at worst ties with the other's.
struct Heads {
  uint64_t a[block_steps + 1], b[block_steps + 1];
  int taken_a; // by the whole block, in the last round

  __device__ static void fill(uint64_t *heads, const Sorted &from, int64_t first, int64_t left) {
#pragma unroll
    for (int index = static_cast<int>(threadIdx.x), i = 0; i <= thread_steps; index += threads, i++)
      if (index <= block_steps)
        heads[index] = index < left ? from.key(first + index) : UINT64_MAX;
  }

  // As split_samples(), by one thread.
  __device__ int split(int merged) const {
    int low = 0, high = merged;
    while (low < high) {
      int middle = (low + high) / 2;
      if (a[middle] <= b[merged - middle - 1])
        low = middle + 1;
      else
        high = middle;
    }
    return low;
  }
};

// Each value of the merged samples but the last starts a stretch that ends at the next. Between
// equal values it is empty, so it does not matter which sample they are taken from. Keys of
// integers lie as far apart as their values, so all of them go as `type` uint64.
template <CmType type>
__global__ void __launch_bounds__(threads) integrate_sorted(const SortedPairs job) {
  __shared__ Heads heads;
  const Sorted &from = job.from;
  Pair pair = job.pairs.of_block();
  Pair starts{from.starts[pair.a], from.starts[pair.b]};
  admit_successor();
  Integration integration{static_cast<uint32_t>(from.counts[pair.a]),
                          static_cast<uint32_t>(from.counts[pair.b])};
  int64_t stretches =
      integration.is_empty() ? 0 : int64_t{integration.count_a} + integration.count_b - 1;
  int64_t merged = job.pairs.bound(stretches, 0), end = job.pairs.bound(stretches, 1);
  int64_t seen_a = split_samples(from, starts, integration, merged);

  for (; merged < end; merged += block_steps) {
    int64_t seen_b = merged - seen_a;
    Heads::fill(heads.a, from, starts.a + seen_a, integration.count_a - seen_a);
    Heads::fill(heads.b, from, starts.b + seen_b, integration.count_b - seen_b);
    __syncthreads();
    int first = static_cast<int>(threadIdx.x) * thread_steps;
    int a = heads.split(first), b = first - a;
    uint64_t head_a = heads.a[a], head_b = heads.b[b];
    CmValue start = value_of_key(type, min(head_a, head_b));
#pragma unroll 1
    for (int64_t left = min(end - merged - first, int64_t{thread_steps}); left > 0; left--) {
      if (head_a <= head_b)
        head_a = heads.a[++a];
      else
        head_b = heads.b[++b];
      CmValue stop = value_of_key(type, min(head_a, head_b));
      integration.add_stretch(static_cast<uint32_t>(seen_a + a), static_cast<uint32_t>(seen_b + b),
                              type, start, stop);
      start = stop;
    }
    if (threadIdx.x == threads - 1)
      heads.taken_a = a;
    __syncthreads();
    seen_a += heads.taken_a;
  }
  integration.report(job.pairs);
}

struct Publishing {
  Pairs pairs;
  CmPairTotals *result;
};

// A warp adds up each pair's shares, and the block writes its pairs to the host in one run.
__global__ void __launch_bounds__(threads) publish_pairs(const Publishing job) {
  constexpr int words = sizeof(CmPairTotals) / sizeof(uint64_t);
  __shared__ CmPairTotals totals[warps];
  const Pairs &pairs = job.pairs;
  await_predecessor();
  if (int64_t pair = grid_warp_index(); pair < pairs.count) {
    const CmPairTotals *shares = pairs.shared + pair * pairs.shares;
    CmIntegrals sums{};
#pragma unroll 4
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
    else
      compare_sorted(lane, samples, pairs);
    launch(lane, publish_pairs, {divide_up(pairs.count, warps), threads}, Publishing{pairs, result},
           Start::early);
  }

private:
  // Splits each pair into at most `useful` shares, as far as it takes to fill the device.
  Grid share_out(Lane &lane, Pairs &pairs, int64_t useful) {
    int64_t filling = divide_up(8 * int64_t{lane.gpu().multiprocessors}, pairs.count);
    pairs.shares = static_cast<int>(std::clamp<int64_t>(useful, 1, filling));
    pairs.shared = shares_.reserve<CmPairTotals>(pairs.count * pairs.shares);
    return {pairs.count * pairs.shares, threads};
  }

  void compare_counted(Lane &lane, const Samples &samples, Pairs &pairs) {
    Counted counted = counter_.count(lane, samples);
    Grid grid = share_out(lane, pairs, counted.n_values / 4 / threads);
    CountedPairs job{counted, seen_.reserve<uint32_t>(counted.n_samples * counted.n_values), pairs};
    launch(lane, accumulate_counts,
           {divide_up(counted.n_samples * counted.n_groups(), warps), threads}, job, Start::early);
    launch(lane, integrate_counted, grid, job, Start::early);
  }

  void compare_sorted(Lane &lane, const Samples &samples, Pairs &pairs) {
    Sorted sorted = sorter_.sort(lane, samples);
    Grid grid =
        share_out(lane, pairs, divide_up(2 * samples.n_cells() / samples.count(), block_steps));
    auto kernel = sorted.type == CM_FLOAT16   ? integrate_sorted<CM_FLOAT16>
                  : sorted.type == CM_FLOAT32 ? integrate_sorted<CM_FLOAT32>
                  : sorted.type == CM_FLOAT64 ? integrate_sorted<CM_FLOAT64>
                                              : integrate_sorted<CM_UINT64>;
    launch(lane, kernel, grid, SortedPairs{sorted, pairs});
  }

  StoreCopy store_;
  Counter counter_;
  Sorter sorter_;
  Scratch seen_, shares_, result_{CM_MEMORY_PINNED};
};

void launch_blockdist(Lane &lane, CmBlockdistJob &job) {
  lane.state<Comparison>().compare(lane, job);
}

} // namespace

const CmKernel blockdist_kernel = {entry<CmBlockdistJob, launch_blockdist>, nullptr};

} // namespace cm
