#include "gpu/objects/otsu.cuh"

#include "caps/ops/otsu.h"
#include "gpu/objects/keys.cuh"
#include "gpu/objects/patch.cuh"

namespace cm::objects {
namespace {

constexpr int threads = patch_threads, blocks_each = 4;

struct Survey {
  Patches patches;
  CmRange valid;
  Extremes *extremes;
  uint32_t *counts;
  bool dark;
  CmRange *foreground;
  double *level;

  __device__ CmOtsuBins bins(CmType type) const {
    return cm_otsu_bins(type, extremes->min(type), extremes->max(type));
  }
};

template <typename T, typename Visit>
__device__ void for_each_valid(const Survey &job, Visit visit) {
  const Bounds<Number<T>> valid(job.valid);
  for (uint32_t patch = blockIdx.x; patch < job.patches.count; patch += gridDim.x) {
    const Column<T> column(job.patches, patch);
#pragma unroll
    for (int row = 0; row < patch_rows_each; row++) {
      const Vector vector = column.within(job.patches, row, valid);
#pragma unroll
      for (int i = 0; i < vector_cells<T>; i++)
        if (vector.has(i))
          visit(static_cast<Number<T>>(vector.cell<T>(i)));
    }
  }
}

template <typename T>
__device__ __forceinline__ void find_extremes(const Survey &job) {
  __shared__ Extremes of_block;
  admit_successor();
  if (threadIdx.x == 0)
    of_block = {};
  __syncthreads();
  auto least = narrow<Number<T>>(job.valid.high), greatest = narrow<Number<T>>(job.valid.low);
  bool any = false;
  for_each_valid<T>(job, [&](Number<T> value) {
    least = value < least ? value : least;
    greatest = value > greatest ? value : greatest;
    any = true;
  });
  Extremes own{};
  if (any) {
    own.add(type_of<T>, widen(least));
    own.add(type_of<T>, widen(greatest));
  }
  own.commit(&of_block);
  __syncthreads();
  if (warp_index() == 0)
    of_block.commit(job.extremes);
}

// Each counter in shared memory belongs to the first bin that asks for it, which tends to be a full
// one. The other bins are counted in device memory.
template <typename T>
__device__ __forceinline__ void count_bins(const Survey &job) {
  constexpr int n_counters = 4096, nobody = -1;
  __shared__ int owners[n_counters];
  __shared__ uint32_t counts[n_counters];
  for (unsigned i = threadIdx.x; i < n_counters; i += threads) {
    owners[i] = nobody;
    counts[i] = 0;
  }
  __syncthreads();
  take_turn();
  if (!job.extremes->any())
    return;
  CmOtsuBins bins = job.bins(type_of<T>);
  if constexpr (sizeof(T) <= 2)
    bins.shift = 0; // as a constant
  for_each_valid<T>(job, [&](Number<T> value) {
    int bin = cm_otsu_bin_of(&bins, widen(value));
    int counter = (bin ^ bin >> 12) & (n_counters - 1);
    int owner = *static_cast<volatile int *>(&owners[counter]);
    if (owner == nobody)
      owner = atomicCAS(&owners[counter], nobody, bin);
    if (owner == nobody || owner == bin)
      atomicAdd(&counts[counter], 1);
    else
      atomicAdd(&job.counts[bin], 1);
  });
  __syncthreads();
  for (unsigned i = threadIdx.x; i < n_counters; i += threads)
    if (counts[i] != 0)
      atomicAdd(&job.counts[owners[i]], counts[i]);
}

struct Cut {
  double score;
  int64_t bin;

  __device__ void take_better(const Cut &other) {
    if (other.score > score || (other.score == score && other.bin < bin))
      *this = other;
  }

  __device__ void take_best_of_warp() {
#pragma unroll
    for (int distance = 1; distance < warp_lanes; distance *= 2)
      take_better(exchange(*this, distance));
  }
};

// One block, each of whose threads takes a run of the bins.
__device__ __forceinline__ void choose_level(const Survey &job) {
  __shared__ CmOtsuClass of_warps[warp_lanes];
  __shared__ Cut best_of_warps[warp_lanes];
  take_turn();
  if (!job.extremes->any()) {
    if (threadIdx.x == 0) {
      *job.foreground = job.valid;
      *job.level = NAN;
    }
    return;
  }
  const CmOtsuBins bins = job.bins(job.patches.view.type);
  const int64_t each = divide_up(bins.count, blockDim.x), first = each * threadIdx.x;
  const int64_t end = min(first + each, int64_t{bins.count});
  auto add_bin = [&](CmOtsuClass &cells, int64_t bin) {
    cells = {cells.count + job.counts[bin], cells.sum + job.counts[bin] * bin};
  };
  CmOtsuClass own{};
  for (int64_t bin = first; bin < end; bin++)
    add_bin(own, bin);
  CmOtsuClass lower = {warp_prefix(own.count), warp_prefix(own.sum)}, all{};
  if (lane_index() == warp_lanes - 1)
    of_warps[warp_index()] = {lower.count + own.count, lower.sum + own.sum};
  __syncthreads();
  for (int warp = 0; warp < warp_lanes; warp++) {
    if (warp == warp_index())
      lower = {lower.count + all.count, lower.sum + all.sum};
    all = {all.count + of_warps[warp].count, all.sum + of_warps[warp].sum};
  }

  Cut best{};
  for (int64_t bin = first; bin < end; bin++) {
    add_bin(lower, bin);
    if (job.counts[bin] != 0)
      best.take_better({cm_otsu_score(lower, all), bin});
  }
  best.take_best_of_warp();
  if (lane_index() == 0)
    best_of_warps[warp_index()] = best;
  __syncthreads();
  best = best_of_warps[lane_index()];
  best.take_best_of_warp();
  if (threadIdx.x == 0) {
    CmValue level = cm_otsu_level(&bins, static_cast<int32_t>(best.bin));
    *job.foreground = cm_otsu_foreground(&bins, level, job.dark);
    *job.level = cm_value_to_double(bins.type, level);
  }
}

} // namespace

const CmRange *Otsu::launch(Lane &lane, const CmObjectsJob &job, double *level) {
  constexpr int head = sizeof(Extremes) / sizeof(uint32_t);
  auto *zeros = reserve_zeroed<uint32_t>(lane, counts_, head + cm_otsu_most_bins(job.view.type));
  Survey survey{Patches(job),
                cm_objects_candidates(&job),
                reinterpret_cast<Extremes *>(zeros),
                zeros + head,
                job.dark,
                range_.reserve<CmRange>(1),
                level};
  Grid grid = striding_grid(lane, survey.patches.count, 1, threads, blocks_each);
  with_type(job.view.type, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    cm::launch(lane, shareable<find_extremes<T>, threads>(), grid, survey);
    cm::launch(lane, Start::early, shareable<count_bins<T>, threads>(), grid, survey);
  });
  cm::launch(lane, Start::early, shareable<choose_level, warp_lanes * warp_lanes>(),
             {1, warp_lanes * warp_lanes}, survey);
  return survey.foreground;
}

} // namespace cm::objects
