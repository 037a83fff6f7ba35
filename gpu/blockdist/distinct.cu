// A block takes a pair of samples, all in shared memory. It marks the values that occur in a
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

// Each rank has its value, and the counts of both samples in the halves of a word.
constexpr int64_t shared_bytes(int64_t most_ranks) {
  return static_cast<int64_t>(sizeof(Bitmap) + most_ranks * (sizeof(unsigned) + sizeof(uint16_t)));
}

struct Comparing {
  Source sides[2]; // with a tile for each pair
  int most_ranks;
  CmPairTotals *results;
};

// Calls `body(value above the type's least, side)` for each valid cell.
template <typename T, typename Body>
__device__ __forceinline__ void for_each_value(const Comparing &job, Body body) {
#pragma unroll 1
  for (int side = 0; side < 2; side++) {
    const Source &source = job.sides[side];
    const Tile tile = source.tiles[blockIdx.x];
    Bounds<T> valid(source.valid);
    for_each_vector<T>(source, tile, [&](const Vector &vector) {
      if (source.valid.everything && is_whole_in_warp<T>(vector)) {
#pragma unroll
        for (int i = 0; i < vector_cells<T>; i++)
          body(key_of(vector.cell<T>(i)), side);
      } else {
#pragma unroll
        for (int i = 0; i < vector_cells<T>; i++)
          if (vector.has(i) && valid.hold(vector.cell<T>(i)))
            body(key_of(vector.cell<T>(i)), side);
      }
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
  // Products of two counts fit 32 bits, so only the squares need doubles.
  uint64_t crossing = 0, absolute = 0;
  double squared = 0;
  for (int rank = first; rank < min(end, n_ranks - 1); rank++) {
    seen += counts[rank];
    unsigned rest = all - seen, length = values[rank + 1] - values[rank];
    unsigned f = (seen & UINT16_MAX) * (rest >> 16), g = (seen >> 16) * (rest & UINT16_MAX);
    unsigned apart = max(f, g) - min(f, g);
    crossing += uint64_t{f + g} * length;
    absolute += uint64_t{apart} * length;
    squared = fma(static_cast<double>(apart) * apart, static_cast<double>(length), squared);
  }
  if (double unit = integration.unit; !integration.is_empty())
    integration.sums = {static_cast<double>(crossing) * unit, static_cast<double>(absolute) * unit,
                        squared * unit * unit};
  return integration;
}

template <typename T>
__device__ __forceinline__ void compare_distinct(const Comparing &job) {
  extern __shared__ uint4 distinct_memory[];
  __shared__ Scan::TempStorage scratch;
  Bitmap &bitmap = *reinterpret_cast<Bitmap *>(distinct_memory);
  auto *counts = reinterpret_cast<unsigned *>(&bitmap + 1);
  auto *values = reinterpret_cast<uint16_t *>(counts + job.most_ranks);
  admit_successor();
  int region = job.sides[0].tiles[blockIdx.x].region;
  for (unsigned word = threadIdx.x; word < bitmap_words; word += threads)
    bitmap.words[word] = 0;
  __syncthreads();

  unsigned marked = ~0U; // lanes queue at a word, so a value is not marked twice running
  for_each_value<T>(job, [&](unsigned value, int) {
    if (value != marked)
      atomicOr(&bitmap.words[value / 32], 1U << value % 32);
    marked = value;
  });
  __syncthreads();
  int n_ranks = rank_values(bitmap, scratch);
  for (int rank = static_cast<int>(threadIdx.x); rank < n_ranks; rank += threads)
    counts[rank] = 0;
  __syncthreads();

  for_each_value<T>(job, [&](unsigned value, int side) {
    unsigned rank = bitmap.rank(value);
    if (atomicAdd(&counts[rank], 1U << 16 * side) == 0)
      values[rank] = static_cast<uint16_t>(value);
  });
  __syncthreads();
  integrate(counts, values, n_ranks, scratch)
      .template report<threads / warp_lanes>(job.results[region]);
}

} // namespace

bool DistinctCounter::suits(const Device &gpu, const Samples &samples, int64_t most_cells) {
  const CmRegionSet &set = *samples.set;
  // Two regions of a frame must become the first tile and the second, and boxes are cut first.
  bool in_pairs =
      samples.n_frames == 2 ||
      (set.n_regions == 2 && set.n_cells > most_cells &&
       (set.regions[0].form != CM_REGION_LIST || set.regions[1].form == CM_REGION_LIST));
  return in_pairs && samples.of_one_type() && is_narrow(samples.frames[0].view.type) &&
         most_cells <= UINT16_MAX &&
         shared_bytes(2 * most_cells) <= gpu.shared_bytes - static_shared_bytes;
}

void DistinctCounter::compare(Lane &lane, const Samples &samples, int64_t most_cells,
                              CmPairTotals *results) {
  constexpr int64_t whole_region = int64_t{1} << 40;
  const CmRegionSet &set = *samples.set;
  auto cut = [&](int frame) {
    return regions_.cut(lane, samples.frames[frame], set, whole_region, Flatten::never);
  };
  Comparing job{{cut(0), cut(samples.n_frames - 1)}, static_cast<int>(2 * most_cells), results};
  int64_t blocks = regions_.count();
  if (samples.n_frames == 1) {
    job.sides[1].tiles++;
    blocks = 1;
  } else if (blocks < set.n_regions) { // one without a cell gets no block
    lane.clear(results, set.n_regions * sizeof *results);
  }
  with_type(samples.frames[0].view.type, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    if constexpr (is_narrow(type_of<T>))
      launch(lane, shareable<compare_distinct<T>, threads, 2>(),
             {blocks, threads, static_cast<int>(shared_bytes(job.most_ranks))}, job);
  });
}

} // namespace cm
