// cudaradial: a block loads a tile into shared memory and sums the plan's lists from there. A
// second kernel adds up each bin's sums, straight into host memory.
#include "gpu/launch.cuh"
#include "gpu/walk/value.cuh"
#include "gpu/walk/warp.cuh"

namespace cm {
namespace {

constexpr int threads = 256, warps = threads / warp_lanes;
constexpr int rows_at_once = threads / CM_RADIAL_TILE, cells_each = CM_RADIAL_TILE / rows_at_once;
constexpr int list_lanes = 4; // that share a list
constexpr int line_bytes = 128;

template <typename T>
__device__ const T *array_of(const CmRadialJob &job, int index) {
  return static_cast<const T *>(job.plan.arrays[index].data);
}

__device__ void prefetch_all(const void *memory, int64_t bytes) {
#pragma unroll 1
  for (int64_t at = int64_t{threadIdx.x} * line_bytes; at < bytes; at += threads * line_bytes)
    prefetch(static_cast<const char *>(memory) + at);
}

// One thread's cells of a tile: every few rows of a column. Past the frame's edge it repeats the
// last ones, which no list names.
struct Column {
  int x, y, last_y;

  __device__ explicit Column(const CmView &view) {
    auto across = static_cast<unsigned>(cm_radial_tiles_along(view.width));
    unsigned column = blockIdx.x % across * CM_RADIAL_TILE + threadIdx.x % CM_RADIAL_TILE;
    x = min(static_cast<int>(column), static_cast<int>(view.width - 1));
    y = static_cast<int>(blockIdx.x / across * CM_RADIAL_TILE + threadIdx.x / CM_RADIAL_TILE);
    last_y = static_cast<int>(view.height - 1);
  }

  __device__ int row(int i) const { return min(y + i * rows_at_once, last_y); }

  __device__ static int place(int i) {
    return static_cast<int>(threadIdx.x / CM_RADIAL_TILE * CM_RADIAL_PITCH +
                            threadIdx.x % CM_RADIAL_TILE) +
           i * rows_at_once * CM_RADIAL_PITCH;
  }
};

// Calls `meanwhile` while the frame's cells are on their way.
template <typename Body>
__device__ void load_tile(const CmRadialJob &job, double *loaded, Body meanwhile) {
  Column column(job.view);
  unsigned invalid = 0;
  with_cell_type(job.view.type, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    constexpr int at_once = sizeof(T) == 8 ? cells_each / 2 : cells_each;
    Bounds<Number<T>> valid(job.valid);
#pragma unroll 1
    for (int first = 0; first < cells_each; first += at_once) {
      T cells[at_once];
#pragma unroll
      for (int i = 0; i < at_once; i++)
        cells[i] = load_cell<T>(job.view, column.x, column.row(first + i));
      if (first == 0)
        meanwhile();
#pragma unroll
      for (int i = 0; i < at_once; i++) {
        auto number = static_cast<Number<T>>(cells[i]);
        loaded[Column::place(first + i)] = static_cast<double>(number);
        invalid |= valid.hold(number) ? 0 : 1U << (first + i);
      }
    }
  });
  if (job.mask.data != nullptr) {
#pragma unroll 8
    for (int i = 0; i < cells_each; i++)
      invalid |= cm_radial_is_masked(&job.mask, column.x, column.row(i)) ? 1U << i : 0;
  }
  for (; invalid != 0; invalid &= invalid - 1) {
    int i = __ffs(static_cast<int>(invalid)) - 1;
    loaded[Column::place(i)] = cm_radial_invalid_cell(&job.plan.geometry, column.x, column.row(i));
  }
  if (threadIdx.x == 0)
    loaded[CM_RADIAL_PADDING] = 0;
}

template <bool split>
struct Strand {
  uint4 cells, shares[2];

  __device__ void load(const CmRadialJob &job, size_t index) {
    cells = __ldg(array_of<uint4>(job, CM_RADIAL_CELLS) + index);
    for (int half = 0; split && half < 2; half++)
      shares[half] = __ldg(array_of<uint4>(job, CM_RADIAL_SHARES) + 2 * index + half);
  }

  __device__ void add(const double *loaded, CmRadialSums &sums) const {
    const unsigned pairs[] = {cells.x, cells.y, cells.z, cells.w};
#pragma unroll
    for (int i = 0; i < CM_RADIAL_STRAND; i++) {
      double cell = loaded[i % 2 != 0 ? pairs[i / 2] >> 16 : pairs[i / 2] & 0xffff], share = 1;
      if constexpr (split) {
        const uint4 &four = shares[i / 4];
        const unsigned each[] = {four.x, four.y, four.z, four.w};
        share = each[i % 4] * (1 / CM_RADIAL_WHOLE);
      }
      cm_radial_add(&sums, cell, share);
    }
  }
};

__device__ CmRadialSums sum_over(CmRadialSums sums, int lanes) {
  return {warp_sum(sums.signal, lanes), warp_sum(sums.count, lanes), warp_sum(sums.norm, lanes)};
}

// One lane's part of a list.
template <bool split>
__device__ CmRadialSums sum_strands(const CmRadialJob &job, const double *loaded, size_t first,
                                    unsigned count) {
  constexpr int at_once = split ? 2 : CM_RADIAL_MOST_STRANDS / list_lanes;
  CmRadialSums sums = {};
  for (unsigned next = threadIdx.x % list_lanes; next < count; next += at_once * list_lanes) {
    Strand<split> strands[at_once] = {};
#pragma unroll
    for (int i = 0; i < at_once; i++)
      if (next + i * list_lanes < count)
        strands[i].load(job, first + next + i * list_lanes);
#pragma unroll
    for (int i = 0; i < at_once; i++)
      if (next + i * list_lanes < count)
        strands[i].add(loaded, sums);
  }
  return sums;
}

template <bool split>
__device__ __forceinline__ void sum_lists(const CmRadialJob &job, CmRadialSums *slots) {
  __shared__ double loaded[CM_RADIAL_LOADED];
  admit_successor();
  const CmRadialTile tile = array_of<CmRadialTile>(job, CM_RADIAL_TILES)[blockIdx.x];
  const CmRadialList *lists = array_of<CmRadialList>(job, CM_RADIAL_LISTS) + tile.first_list;
  load_tile(job, loaded, [&] {
    prefetch_all(lists, int64_t{tile.n_lists} * sizeof(CmRadialList));
    prefetch_all(array_of<uint4>(job, CM_RADIAL_CELLS) + tile.first_strand,
                 int64_t{tile.n_strands} * sizeof(uint4));
    if (split)
      prefetch_all(array_of<uint4>(job, CM_RADIAL_SHARES) + 2 * size_t{tile.first_strand},
                   2 * int64_t{tile.n_strands} * sizeof(uint4));
  });
  __syncthreads();

  for (unsigned first = warp_index() * (warp_lanes / list_lanes); first < tile.n_lists;
       first += threads / list_lanes) {
    unsigned index = first + lane_index() / list_lanes;
    CmRadialList list = index < tile.n_lists ? lists[index] : CmRadialList{};
    CmRadialSums sums =
        sum_over(sum_strands<split>(job, loaded, size_t{tile.first_strand} + list.first_strand,
                                    list.n_strands),
                 list_lanes);
    if (index < tile.n_lists && threadIdx.x % list_lanes == 0)
      slots[list.slot] = cm_radial_finish(&list, sums);
  }
}

// `bin_warps` share a bin. A block writes its bins together, since they cross the link.
__device__ __forceinline__ void sum_bins(const uint32_t *first_slots, const CmRadialSums *slots,
                                         int64_t n_bins, int bin_warps, CmRadialSums *results) {
  constexpr int n_sums = sizeof(CmRadialSums) / sizeof(double);
  __shared__ double of_warps[warps][n_sums];
  int64_t first_bin = int64_t{blockIdx.x} * (warps / bin_warps);
  int64_t bin = first_bin + warp_index() / bin_warps;
  int64_t first = bin < n_bins ? first_slots[bin] : 0,
          end = bin < n_bins ? first_slots[bin + 1] : 0;
  int bin_threads = bin_warps * warp_lanes;
  await_predecessor();

  CmRadialSums sums = {};
#pragma unroll 4
  for (int64_t slot = first + threadIdx.x % bin_threads; slot < end; slot += bin_threads)
    cm_radial_merge(&sums, &slots[slot]);
  sums = sum_over(sums, warp_lanes);
  if (lane_index() == 0)
    memcpy(of_warps[warp_index()], &sums, sizeof sums);
  __syncthreads();

  int own = static_cast<int>(threadIdx.x) / n_sums, part = static_cast<int>(threadIdx.x) % n_sums;
  if (own >= warps / bin_warps || first_bin + own >= n_bins)
    return;
  double total = 0;
  for (int warp = 0; warp < bin_warps; warp++)
    total += of_warps[own * bin_warps + warp][part];
  reinterpret_cast<double *>(results + first_bin)[threadIdx.x] = total;
}

struct Integration : State {
  Scratch slots, results{CM_MEMORY_PINNED};
};

void launch_radial(Lane &lane, CmRadialJob &job) {
  constexpr int64_t slots_for_one_warp = 512;
  Integration &kept = lane.state<Integration>();
  const CmView *arrays = job.plan.arrays;
  int64_t n_bins = cm_radial_all_bins(&job.plan.bins), n_slots = arrays[CM_RADIAL_LISTS].height;
  auto *slots = kept.slots.reserve<CmRadialSums>(n_slots);
  auto *results = kept.results.reserve<CmRadialSums>(n_bins);
  int bin_warps = n_slots > n_bins * slots_for_one_warp ? warps : 1;
  launch(lane,
         job.plan.bins.split ? shareable<sum_lists<true>, threads, 4>()
                             : shareable<sum_lists<false>, threads, 5>(),
         Grid{arrays[CM_RADIAL_TILES].height, threads}, job, slots);
  launch(lane, Start::early, shareable<sum_bins, threads>(),
         Grid{divide_up(n_bins, warps / bin_warps), threads},
         static_cast<const uint32_t *>(arrays[CM_RADIAL_SLOTS].data), slots, n_bins, bin_warps,
         results);
  job.sums = results;
}

} // namespace

const CmKernel radial_kernel = {entry<CmRadialJob, launch_radial>, nullptr};

} // namespace cm
