// A warp takes 4 by 4 pairs, and its lanes take the values in turn, so each count that is loaded
// and converted serves four pairs. What is left is six operations in double for a pair and a value.
#include "gpu/blockdist/all_pairs.cuh"

#include <algorithm>

namespace cm {
namespace {

constexpr int side = 4, block_side = 2 * side, threads = 4 * warp_lanes, resident = 3;

// The counts of two neighbouring values.
using Step = uint2;
constexpr int step_values = sizeof(Step) / sizeof(uint32_t);

struct Tiling {
  Counted from;
  Pairs pairs;
  unsigned blocks_across;
};

// The samples along one side of a warp's tile. Those past the last repeat it.
struct Side {
  const Step *first_row;
  int offsets[side];
  uint32_t counts[side];
  Step seen[side];

  __device__ Side(const Tiling &job, int64_t first) {
    int length = job.from.n_values / step_values;
    first_row = reinterpret_cast<const Step *>(job.from.seen) + first * length;
#pragma unroll
    for (int i = 0; i < side; i++) {
      offsets[i] = min(i, static_cast<int>(job.pairs.n_regions - 1 - first)) * length;
      counts[i] = first_row[offsets[i] + length - 1].y;
    }
  }

  // Notes whether a sample has any value at or below the step, and any above its start.
  __device__ void load(int index, uint32_t &below, uint32_t &above) {
#pragma unroll
    for (int i = 0; i < side; i++) {
      seen[i] = first_row[offsets[i] + index];
      below |= seen[i].y;
      above |= seen[i].x ^ counts[i];
    }
  }
};

// cm_integrals_add() for a stretch of 1 and a unit of 1, where products of counts fit a double.
__device__ __forceinline__ void add_value(CmIntegrals (&sums)[side][side], const Side &a,
                                          const Side &b, unsigned Step::*value) {
  double seen_a[side], rest_a[side];
#pragma unroll
  for (int i = 0; i < side; i++) {
    seen_a[i] = a.seen[i].*value;
    rest_a[i] = a.counts[i] - a.seen[i].*value;
  }
#pragma unroll
  for (int j = 0; j < side; j++) {
    double seen_b = b.seen[j].*value, rest_b = b.counts[j] - b.seen[j].*value;
#pragma unroll
    for (int i = 0; i < side; i++) {
      CmIntegrals &own = sums[i][j];
      double g = seen_b * rest_a[i], apart = fma(seen_a[i], rest_b, -g);
      own.crossing += fma(seen_a[i], rest_b, g);
      own.absolute += fabs(apart);
      own.squared = fma(apart, apart, own.squared);
    }
  }
}

__device__ void report(const Tiling &job, int64_t a, int64_t b, CmIntegrals sums) {
  auto count = [&](int64_t sample) { return job.from.seen[(sample + 1) * job.from.n_values - 1]; };
  double unit = cm_blockdist_unit(count(a), count(b));
  int64_t pair = job.pairs.before(a) + (b - a - 1);
  job.pairs.shared[pair * job.pairs.shares + blockIdx.y] = {
      count(a), count(b), {sums.crossing * unit, sums.absolute * unit, sums.squared * unit * unit}};
}

// Blocks that run together have the same share of the values, which then come from the cache.
__device__ __forceinline__ void integrate_tiles(const Tiling &job) {
  int64_t first_a = blockIdx.x / job.blocks_across * block_side + warp_index() / 2 * side;
  int64_t first_b = blockIdx.x % job.blocks_across * block_side + warp_index() % 2 * side;
  admit_successor();
  await_predecessor();
  if (first_b < first_a || first_b >= job.pairs.n_regions)
    return;
  Side a(job, first_a), b(job, first_b);
  int rounds = job.from.n_values / step_values / warp_lanes, share = static_cast<int>(blockIdx.y);
  int end = rounds * (share + 1) / job.pairs.shares * warp_lanes;
  CmIntegrals sums[side][side] = {};
#pragma unroll 1
  for (int index = rounds * share / job.pairs.shares * warp_lanes + lane_index(); index < end;
       index += warp_lanes) {
    uint32_t below = 0, above = 0;
    a.load(index, below, above);
    b.load(index, below, above);
    // Few cameras fill the type's range, and values outside the samples' add nothing.
    if (below != 0 && above != 0) {
      add_value(sums, a, b, &Step::x);
      add_value(sums, a, b, &Step::y);
    }
  }
  CmIntegrals own{};
#pragma unroll
  for (int pair = 0; pair < side * side; pair++)
    if (CmIntegrals total = warp_integrals(sums[pair / side][pair % side]); pair == lane_index())
      own = total;
  int64_t own_a = first_a + lane_index() / side, own_b = first_b + lane_index() % side;
  if (lane_index() < side * side && own_a < own_b && own_b < job.pairs.n_regions)
    report(job, own_a, own_b, own);
}

} // namespace

bool suits_tiles(const Pairs &pairs, int64_t most_cells) {
  constexpr int64_t least_regions = 12, most_exact_cells = 1 << 26;
  return !pairs.across_frames && pairs.n_regions >= least_regions && most_cells <= most_exact_cells;
}

int count_tile_shares(const Device &gpu, const Counted &counted, const Pairs &pairs) {
  constexpr int waves = 4, least_values = 512;
  int64_t across = divide_up(pairs.n_regions, block_side), blocks = across * (across + 1) / 2;
  int64_t filling = divide_up(int64_t{waves} * resident * gpu.multiprocessors, blocks);
  return static_cast<int>(std::clamp<int64_t>(counted.n_values / least_values, 1, filling));
}

void integrate_in_tiles(Lane &lane, const Counted &counted, const Pairs &pairs) {
  int64_t across = divide_up(pairs.n_regions, block_side);
  launch(lane, Start::early, shareable<integrate_tiles, threads, resident>(),
         {across * across, threads, 0, static_cast<unsigned>(pairs.shares)},
         Tiling{counted, pairs, static_cast<unsigned>(across)});
}

} // namespace cm
