#include "gpu/distribution/selection.cuh"

#include "gpu/distribution/window.cuh"

namespace cm {
namespace {

constexpr int digit_bits = 8, digits = 1 << digit_bits, most_picks = warp_lanes;
static_assert(digits == WarpCounts<Count>::most);

// What is known of one region's picks. Those whose keys begin alike share a row of counts.
struct Search {
  int n_rows;
  uint64_t prefixes[most_picks]; // of each row
  int rows[most_picks];          // of each pick
  Count ranks[most_picks];       // of each pick, among the keys of its row
};

struct Selecting {
  Source source;
  Windows windows;
  Picks picks;
  Search *searches;
  Count *counts; // room for a row for each pick
  int shift;     // of this pass's digit
  bool first;
};

// Sets the slot of each key that falls in some row.
template <typename Key, int cells>
__device__ __forceinline__ void find_slots(const Key (&keys)[cells], const Key *row_starts,
                                           int n_rows, unsigned (&slots)[cells]) {
#pragma unroll 1
  for (int row = 0; row < n_rows; row++)
#pragma unroll
    for (int i = 0; i < cells; i++)
      if (Key digit = keys[i] - row_starts[row]; digit < digits)
        slots[i] = row * digits + static_cast<unsigned>(digit);
}

template <typename T>
__device__ __forceinline__ void count_digits(const Selecting &job) {
  using Key = KeyOf<T>;
  constexpr int cells = vector_cells<T>;
  __shared__ Key row_starts[most_picks]; // each row's least key, from this digit up
  admit_successor();
  Window window(job.windows);
  const Tile tile = job.source.tiles[window.chunk()];
  Reader<T> reader(job.source, tile);
  window.clear();
  await_predecessor();
  const Search &search = job.searches[tile.region];
  int n_rows = job.first ? 1 : search.n_rows;
  if (static_cast<int>(threadIdx.x) < n_rows)
    row_starts[threadIdx.x] = job.first ? 0 : search.prefixes[threadIdx.x] << digit_bits;
  __syncthreads();

  Bounds<Number<T>> valid(job.source.valid);
  bool first = sizeof(T) == 1 || job.first;
  reader.for_each([&](const Vector &vector) {
    Key keys[cells];
    unsigned slots[cells];
#pragma unroll
    for (int i = 0; i < cells; i++) {
      keys[i] = key_of(vector.cell<T>(i)) >> job.shift;
      slots[i] = first ? keys[i] : window.spare();
    }
    if (!first)
      find_slots(keys, row_starts, n_rows, slots);
#pragma unroll
    for (int i = 0; i < cells; i++)
      window.add(vector.has(i) && valid.hold(vector.cell<T>(i)) ? slots[i] : window.spare());
  });
  Count *counts = job.counts + int64_t{tile.region} * job.picks.per_region * digits;
  window.drain(n_rows * digits,
               [&](int slot, unsigned count) { atomicAdd(counts + slot, Count{count}); });
}

// Run by a whole warp: the digit whose count holds `rank`, which becomes the rank within it.
__device__ int find_digit(const WarpCounts<Count> &counts, Count &rank) {
  Count before = warp_prefix(counts.sum);
  int owner = __ffs(static_cast<int>(__ballot_sync(all_lanes, rank < before + counts.sum))) - 1;
  int digit = lane_index() * WarpCounts<Count>::each;
  rank -= before;
  bool passed = true;
#pragma unroll
  for (Count count : counts.own) {
    passed = passed && rank >= count;
    rank -= passed ? count : 0;
    digit += passed ? 1 : 0;
  }
  rank = __shfl_sync(all_lanes, rank, max(owner, 0));
  return __shfl_sync(all_lanes, digit, max(owner, 0)) % digits;
}

// Run by a whole warp, whose lanes stand for the picks: gives a row to each distinct prefix.
__device__ void assign_rows(const uint64_t *prefixes, int n_picks, Search &search) {
  int pick = min(lane_index(), n_picks - 1), leader = 0;
  while (prefixes[leader] != prefixes[pick])
    leader++;
  unsigned leaders = __ballot_sync(all_lanes, leader == lane_index());
  int row = __popc(leaders & ((1U << leader) - 1));
  search.rows[lane_index()] = row;
  if (leader == lane_index())
    search.prefixes[row] = prefixes[pick];
  if (lane_index() == 0)
    search.n_rows = __popc(leaders);
}

// A block for each region and a warp for each pick. It leaves the counts at 0 for the next pass. In
// a region without a value, it arrives at some key that means nothing.
__device__ __forceinline__ void choose_digits(const Selecting &job) {
  __shared__ uint64_t prefixes[most_picks];
  int pick = warp_index(), n_picks = job.picks.per_region;
  Search &search = job.searches[blockIdx.x];
  Count *counts = job.counts + int64_t{blockIdx.x} * n_picks * digits;
  admit_successor();
  await_predecessor();
  int row = job.first ? 0 : search.rows[pick], n_rows = job.first ? 1 : search.n_rows;
  uint64_t prefix = job.first ? 0 : search.prefixes[row];
  WarpCounts<Count> of_row(counts + row * digits);
  Count rank =
      job.first ? job.picks.rank(pick, max(warp_sum(of_row.sum), Count{1})) : search.ranks[pick];
  prefix = prefix << digit_bits | find_digit(of_row, rank);
  if (lane_index() == 0) {
    prefixes[pick] = prefix;
    search.ranks[pick] = rank;
  }
  __syncthreads();

  for (int index = static_cast<int>(threadIdx.x); index < n_rows * digits;
       index += n_picks * warp_lanes)
    counts[index] = 0;
  if (job.shift != 0 && pick == 0)
    assign_rows(prefixes, n_picks, search);
  if (job.shift == 0 && static_cast<int>(threadIdx.x) < n_picks)
    job.picks.result[int64_t{blockIdx.x} * n_picks + threadIdx.x] =
        value_of_key(job.source.view.type, prefixes[threadIdx.x]);
}

} // namespace

bool Selector::suits(const CmRegionSet &set, const Picks &picks) {
  constexpr int64_t always_affordable = 1 << 16;
  return picks.per_region <= most_picks && int64_t{set.n_regions} * picks.per_region * digits <=
                                               std::max(always_affordable, set.n_cells);
}

void Selector::select(Lane &lane, const Source &source, const CmRegionSet &set,
                      const Picks &picks) {
  Windows of_first(lane.gpu(), set, digits),
      of_others(lane.gpu(), set, int64_t{picks.per_region} * digits);
  Selecting job{chunks_.cut(lane, source, set, of_first.chunk_cells, Flatten::padded),
                of_first,
                picks,
                searches_.reserve<Search>(set.n_regions),
                counts_.take(lane, int64_t{set.n_regions} * picks.per_region * digits),
                8 * cm_type_size(source.view.type) - digit_bits,
                true};
  for (; job.shift >= 0; job.shift -= digit_bits) {
    with_type(source.view.type, [&](auto tag) {
      launch(lane, job.first ? Start::in_turn : Start::early,
             shareable<count_digits<typename decltype(tag)::Type>, most_window_threads>(),
             job.windows.grid(chunks_.count()), job);
    });
    launch(lane, Start::early, shareable<choose_digits, most_picks * warp_lanes>(),
           {set.n_regions, picks.per_region * warp_lanes}, job);
    job.windows = of_others;
    job.first = false;
  }
  counts_.mark_cleared();
}

} // namespace cm
