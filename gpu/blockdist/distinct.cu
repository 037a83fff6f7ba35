// A block takes a region of both frames, all in shared memory. It marks the values that occur in a
// bitmap, which ranks them; counts each rank's cells; and integrates from one rank to the next.
#include "gpu/blockdist/distinct.cuh"

#include <cub/block/block_scan.cuh>

#include "gpu/walk/reader.cuh"

namespace cm {
namespace {

constexpr int threads = 512, bitmap_words = (1 << 16) / 32, words_each = bitmap_words / threads;

using Scan = cub::BlockScan<unsigned, threads, cub::BLOCK_SCAN_WARP_SCANS>;

struct Bitmap {
  unsigned words[bitmap_words];
  uint16_t before[bitmap_words]; // the bits of the earlier words

  __device__ unsigned rank(unsigned value) const {
    return before[value / 32] + __popc(words[value / 32] & ((1U << value % 32) - 1));
  }
};

// Each rank has its value, and the counts of both frames in the halves of a word.
constexpr int64_t shared_bytes(int64_t most_ranks) {
  return static_cast<int64_t>(sizeof(Bitmap) + most_ranks * (sizeof(unsigned) + sizeof(uint16_t)));
}

struct Comparing {
  Source frames[2];
  int most_ranks;
  CmPairTotals *results;
};

// Calls `body(value above the type's least, frame)` for each valid cell.
template <typename T, typename Body>
__device__ __forceinline__ void for_each_value(const Comparing &job, const Tile &tile, Body body) {
#pragma unroll 1
  for (int frame = 0; frame < 2; frame++) {
    Bounds<T> valid(job.frames[frame].valid);
    for_each_vector<T>(job.frames[frame], tile, [&](const Vector &vector) {
#pragma unroll
      for (int i = 0; i < vector_cells<T>; i++)
        if (vector.has(i) && valid.hold(vector.cell<T>(i)))
          body(key_of(vector.cell<T>(i)), frame);
    });
  }
}

// Run by the whole block. Returns how many bits are set.
__device__ int rank_values(Bitmap &bitmap, Scan::TempStorage &scratch) {
  unsigned first = threadIdx.x * words_each, bits[words_each], all = 0;
#pragma unroll
  for (int i = 0; i < words_each; i++)
    bits[i] = __popc(bitmap.words[first + i]);
  Scan(scratch).ExclusiveSum(bits, bits, all);
#pragma unroll
  for (int i = 0; i < words_each; i++)
    bitmap.before[first + i] = static_cast<uint16_t>(bits[i]);
  return static_cast<int>(all);
}

// Run by the whole block. Each thread takes a run of ranks: an odd number, which spreads the banks.
__device__ Integration integrate(const unsigned *counts, const uint16_t *values, int n_ranks,
                                 Scan::TempStorage &scratch) {
  int each = static_cast<int>(divide_up(n_ranks, threads)) | 1;
  int first = static_cast<int>(threadIdx.x) * each, end = min(first + each, n_ranks);
  unsigned seen = 0, all = 0;
  for (int rank = first; rank < end; rank++)
    seen += counts[rank];
  Scan(scratch).ExclusiveSum(seen, seen, all);
  Integration integration{all & UINT16_MAX, all >> 16};
  for (int rank = first; rank < min(end, n_ranks - 1) && !integration.is_empty(); rank++) {
    seen += counts[rank];
    integration.add(seen & UINT16_MAX, seen >> 16, values[rank + 1] - values[rank]);
  }
  return integration;
}

template <typename T>
__global__ void __launch_bounds__(threads, 2)
    compare_distinct(const __grid_constant__ Comparing job) {
  extern __shared__ uint4 distinct_memory[];
  __shared__ Scan::TempStorage scratch;
  Bitmap &bitmap = *reinterpret_cast<Bitmap *>(distinct_memory);
  auto *counts = reinterpret_cast<unsigned *>(&bitmap + 1);
  auto *values = reinterpret_cast<uint16_t *>(counts + job.most_ranks);
  admit_successor();
  const Tile tile = job.frames[0].tiles[blockIdx.x];
  for (unsigned word = threadIdx.x; word < bitmap_words; word += threads)
    bitmap.words[word] = 0;
  __syncthreads();

  for_each_value<T>(job, tile, [&](unsigned value, int) {
    atomicOr(&bitmap.words[value / 32], 1U << value % 32);
  });
  __syncthreads();
  int n_ranks = rank_values(bitmap, scratch);
  for (int rank = static_cast<int>(threadIdx.x); rank < n_ranks; rank += threads)
    counts[rank] = 0;
  __syncthreads();

  for_each_value<T>(job, tile, [&](unsigned value, int frame) {
    unsigned rank = bitmap.rank(value);
    if (atomicAdd(&counts[rank], 1U << 16 * frame) == 0)
      values[rank] = static_cast<uint16_t>(value);
  });
  __syncthreads();
  integrate(counts, values, n_ranks, scratch)
      .template report<threads / warp_lanes>(job.results[tile.region]);
}

} // namespace

// A lone region may be walked flat, which takes two tiles.
bool DistinctCounter::suits(const Device &gpu, const Samples &samples, int64_t most_cells) {
  return samples.n_frames == 2 && samples.set->n_regions > 1 && samples.of_one_type() &&
         is_narrow(samples.frames[0].view.type) && most_cells <= UINT16_MAX &&
         shared_bytes(2 * most_cells) <= gpu.shared_bytes - static_shared_bytes;
}

void DistinctCounter::compare(Lane &lane, const Samples &samples, int64_t most_cells,
                              CmPairTotals *results) {
  constexpr int64_t whole_region = int64_t{1} << 40;
  const CmRegionSet &set = *samples.set;
  Comparing job{{regions_.cut(lane, samples.frames[0], set, whole_region),
                 regions_.cut(lane, samples.frames[1], set, whole_region)},
                static_cast<int>(2 * most_cells),
                results};
  if (regions_.count() < set.n_regions) // one without a cell gets no block
    lane.clear(results, set.n_regions * sizeof *results);
  with_type(samples.frames[0].view.type, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    if constexpr (is_narrow(type_of<T>))
      launch(lane, compare_distinct<T>,
             {regions_.count(), threads, static_cast<int>(shared_bytes(job.most_ranks))}, job);
  });
}

} // namespace cm
