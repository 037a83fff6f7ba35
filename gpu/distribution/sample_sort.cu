// Keys drawn from a run give the splitters between buckets of about equal size. Each tile of the
// run is grouped by bucket where it lies. A block then sorts one bucket, from all of the tiles.
#include "gpu/distribution/sample_sort.cuh"

#include <cub/block/block_scan.cuh>

#include <algorithm>

#include "gpu/distribution/block_sort.cuh"
#include "gpu/launch.cuh"

namespace cm {
namespace {

constexpr int threads = sorting_threads, most_buckets = threads;

// For each bucket. With so many, about one bucket in 100,000 is more than a block can hold.
constexpr int draws = 16;

template <typename Key>
struct Sizes {
  static constexpr int bucket = BlockSort<Key>::most * 5 / 12;
  static constexpr int run = BlockSort<Key>::most / draws * bucket;
  static constexpr int tile_each = 64 / sizeof(Key), tile = threads * tile_each;
  static_assert(run < most_buckets * bucket && run <= threads * tile && run < 1 << 21);
};

// The greatest key of a bucket. The last bucket's is the greatest there is.
template <typename Key>
struct Splitter {
  Key key;
  uint16_t less, equal; // how many of the drawn keys are
};

template <typename Key>
struct Sorting {
  const RunPart *parts;
  Key *keys, *to;
  Splitter<Key> *splitters;
  uint16_t *bounds; // in each tile: where each bucket begins, and the last one ends
  unsigned seed;
};

__device__ unsigned scramble(unsigned bits) {
  bits *= 0x9e3779b9U;
  bits = (bits ^ bits >> 15) * 0x85ebca6bU;
  return (bits ^ bits >> 13) * 0xc2b2ae35U;
}

// One key is drawn from each of equal parts of the run.
template <typename Key>
__device__ __forceinline__ void choose_splitters(const Sorting<Key> &job) {
  const RunPart run = job.parts[blockIdx.x];
  int count = draws * run.buckets;
  unsigned part = (run.length << 8) / count; // in 256ths of a key
  const Key *keys = job.keys + run.start;
  Splitter<Key> *splitters = job.splitters + run.first_bucket;
  admit_successor();
  await_predecessor();
  if (threadIdx.x == 0)
    splitters[run.buckets - 1] = {~Key{0}, static_cast<uint16_t>(count), 0};
  if (run.buckets == 1)
    return;
  auto draw = [&](unsigned index) {
    return keys[(index * part + __umulhi(scramble(job.seed + index), part)) >> 8];
  };
  auto keep = [&](int bucket, Key key, unsigned first, unsigned end) {
    if (bucket < run.buckets - 1)
      splitters[bucket] = {key, static_cast<uint16_t>(first), static_cast<uint16_t>(end - first)};
  };
  block_sort<Key>().template pick_every<draws>(count, draw, keep);
}

// A common key that equals a splitter takes any place among the drawn keys that equal it too. So a
// value that fills many buckets fills them evenly.
__device__ int bucket_of_tie(ushort2 less_and_equal, unsigned index, int buckets) {
  unsigned place = less_and_equal.x + __umulhi(index * 0x9e3779b9U, less_and_equal.y + 1U);
  return min(static_cast<int>(place / draws), buckets - 1);
}

// A bucket has several counters, so that few lanes queue at one where neighbours are alike.
template <typename Key>
__device__ __forceinline__ void group_tiles(const Sorting<Key> &job) {
  constexpr int each = Sizes<Key>::tile_each, together = 8, log2_counters = 11;
  using Scan = cub::BlockScan<int, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ SearchTable<Key, most_buckets> splitters;
  __shared__ ushort2 ties[most_buckets];
  __shared__ int4 counter_memory[threads];
  __shared__ Key grouped[Sizes<Key>::tile];
  __shared__ typename Scan::TempStorage scratch;
  static_assert(sizeof counter_memory == sizeof(int) << log2_counters);
  auto *counters = reinterpret_cast<int *>(counter_memory);
  const RunPart run = job.parts[blockIdx.x];
  int thread = static_cast<int>(threadIdx.x), first = run.index * Sizes<Key>::tile;
  int count = min(run.length - first, Sizes<Key>::tile), levels = 32 - __clz(run.buckets - 1);
  int copies = 1 << min(log2_counters - levels, 5), copy = thread & (copies - 1);
  auto is_there = [&](int i) { return i * threads < count - thread; };
  Key *keys = job.keys + run.start + first + thread;
  counter_memory[thread] = {};
  admit_successor();
  await_predecessor();
  Key own[each];
#pragma unroll
  for (int i = 0; i < each; i++)
    own[i] = is_there(i) ? keys[i * threads] : 0;
  Splitter<Key> splitter = job.splitters[run.first_bucket + min(thread, run.buckets - 1)];
  splitters[thread] = splitter.key;
  ties[thread] = {splitter.less, splitter.equal};
  bool any_common = __syncthreads_or(splitter.equal > 2) != 0;

  unsigned places[each]; // a key's counter in the upper half, and its turn there in the lower
#pragma unroll
  for (int group = 0; group < each; group += together) {
    unsigned buckets[together];
    splitters.count_less(own + group, buckets, 1 << levels);
#pragma unroll
    for (int i = group; i < group + together; i++) {
      unsigned bucket = buckets[i - group];
      if (any_common && splitters[bucket] == own[i])
        bucket = bucket_of_tie(ties[bucket], first + i * threads + thread, run.buckets);
      unsigned counter = bucket * copies + copy;
      places[i] = counter << 16 | atomicAdd(counters + counter, is_there(i) ? 1 : 0);
    }
  }
  __syncthreads();
  int4 sizes = counter_memory[thread];
  int before = 0;
  Scan(scratch).ExclusiveSum(sizes.x + sizes.y + sizes.z + sizes.w, before);
  counter_memory[thread] = {before, before + sizes.x, before + sizes.x + sizes.y,
                            before + sizes.x + sizes.y + sizes.z};
  __syncthreads();

#pragma unroll
  for (int i = 0; i < each; i++)
    if (int place = counters[places[i] >> 16] + (places[i] & UINT16_MAX); is_there(i))
      grouped[place] = own[i];
  if (thread <= run.buckets)
    job.bounds[run.first_bound + run.index * (run.buckets + 1) + thread] =
        thread < run.buckets ? counters[thread * copies] : count;
  __syncthreads();
#pragma unroll
  for (int i = 0; i < each; i++)
    if (is_there(i))
      keys[i * threads] = grouped[i * threads + thread];
}

// The keys of a bucket that lie in one tile.
struct Piece {
  int start, length; // in the bucket
  int shift;         // from there to the run
  int ordinal;       // among those that have a key
};

// Where each key of a bucket lies. Lives in shared memory.
template <int most>
class PieceMap {
public:
  // A barrier must come between this and add(), and another before in_run().
  __device__ void clear() {
    if (threadIdx.x < most / 32)
      words_[threadIdx.x].x = 0;
  }

  __device__ void add(const Piece &piece) {
    if (piece.length == 0)
      return;
    shifts_[piece.ordinal] = piece.shift;
    atomicOr(&words_[piece.start / 32].x, piece.start % 32 != 0 ? 1U << piece.start % 32 : 0);
    for (int word = (piece.start + 31) / 32; word * 32 < piece.start + piece.length; word++)
      words_[word].y = piece.ordinal;
  }

  __device__ unsigned in_run(unsigned index) const {
    uint2 word = words_[index / 32];
    return index + shifts_[word.y + __popc(word.x << (31 - index % 32))];
  }

private:
  uint2 words_[most / 32]; // for 32 keys: the later ones that start a piece, and the first one's
  int shifts_[threads];
};

// For a bucket that is uneven or too large. Each further half of what the block can hold sinks
// through the halves before it, as in an insertion sort.
template <typename Key>
__device__ __noinline__ void sort_in_place(Key *keys, int count) {
  constexpr int most = BlockSort<Key>::most, half = most / 2;
  for (int last = 0; last == 0 || last + half < count; last += half)
    for (int first = last; first >= 0; first -= half) {
      __syncthreads();
      block_sort<Key>().sort(
          min(count - first, most), [&](int index) { return keys[first + index]; }, keys + first);
    }
}

template <typename Key>
__device__ __forceinline__ void sort_buckets(const Sorting<Key> &job) {
  constexpr int most = BlockSort<Key>::most, field = 21, mask = (1 << field) - 1;
  using Scan = cub::BlockScan<uint64_t, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Scan::TempStorage scratch;
  BlockSort<Key> &sorter = block_sort<Key>();
  auto &map = *static_cast<PieceMap<most> *>(sorter.spare_memory());
  const RunPart run = job.parts[blockIdx.x];
  int tile = static_cast<int>(threadIdx.x);
  map.clear();
  admit_successor();
  await_predecessor();
  const uint16_t *bounds = job.bounds + run.first_bound + tile * (run.buckets + 1) + run.index;
  int begin = tile < run.tiles ? bounds[0] : 0, length = tile < run.tiles ? bounds[1] - begin : 0;
  const Splitter<Key> *splitter = job.splitters + run.first_bucket + run.index;
  Key low = run.index == 0 ? 0 : splitter[-1].key, high = splitter->key;
  uint64_t before = 0, all = 0; // three sums at once
  Scan(scratch).ExclusiveSum(uint64_t{length != 0} << 2 * field | uint64_t(begin) << field | length,
                             before, all);
  int start = static_cast<int>(before & mask), count = static_cast<int>(all & mask);
  Piece piece{start, length, tile * Sizes<Key>::tile + begin - start,
              static_cast<int>(before >> 2 * field)};
  const Key *from = job.keys + run.start;
  Key *to = job.to + run.start + (all >> field & mask);
  bool sorted = count == 0;
  if (count > most) {
    for (int index = start; index < start + length; index++)
      to[index] = from[index + piece.shift];
  } else if (!sorted) {
    map.add(piece);
    __syncthreads();
    sorted = sorter.sort_between(
        low, high, count, [&](int index) { return from[map.in_run(index)]; }, to);
  }
  if (!sorted)
    sort_in_place(to, count);
}

} // namespace

template <typename Key>
int64_t SampleSorter::longest_run() {
  return Sizes<Key>::run;
}

template <typename Key>
void SampleSorter::plan(Lane &lane, const std::vector<int64_t> &starts, int64_t run_length) {
  std::vector<RunPart> runs, tiles, buckets;
  n_bounds_ = 0;
  for (size_t sample = 0; sample + 1 < starts.size(); sample++)
    for (int64_t start = starts[sample]; start < starts[sample + 1]; start += run_length) {
      int64_t length = std::min(run_length, starts[sample + 1] - start);
      RunPart part{start,
                   static_cast<int64_t>(buckets.size()),
                   n_bounds_,
                   static_cast<int>(length),
                   static_cast<int>(divide_up(length, Sizes<Key>::bucket)),
                   static_cast<int>(divide_up(length, Sizes<Key>::tile)),
                   0};
      runs.push_back(part);
      for (part.index = 0; part.index < part.tiles; part.index++)
        tiles.push_back(part);
      for (part.index = 0; part.index < part.buckets; part.index++)
        buckets.push_back(part);
      n_bounds_ += int64_t{part.tiles} * (part.buckets + 1);
    }
  // The buckets of the tails and of a float's 0 are uneven and take longest, so they start first.
  auto turn = [](const RunPart &part) {
    return std::min(
        {part.index, part.buckets - 1 - part.index, abs(part.index - part.buckets / 2)});
  };
  std::stable_sort(buckets.begin(), buckets.end(),
                   [&](const RunPart &a, const RunPart &b) { return turn(a) < turn(b); });
  auto keep = [&](Parts &parts, const std::vector<RunPart> &list) {
    parts.on_device = upload(lane, parts.memory, list);
    parts.count = static_cast<int64_t>(list.size());
  };
  keep(runs_, runs);
  keep(tiles_, tiles);
  keep(buckets_, buckets);
}

// Each frame draws from other places, so that no scene is unlucky twice.
template <typename Key>
void SampleSorter::sort(Lane &lane, Key *keys, Key *to) {
  constexpr int sorting_bytes = sizeof(BlockSort<Key>);
  Sorting<Key> job{nullptr,
                   keys,
                   to,
                   splitters_.reserve<Splitter<Key>>(buckets_.count),
                   bounds_.reserve<uint16_t>(n_bounds_),
                   seed_ += draws * most_buckets};
  auto run = [&](Start start, auto kernel, const Parts &parts, int shared_bytes) {
    job.parts = parts.on_device;
    launch(lane, start, kernel, {parts.count, threads, shared_bytes}, job);
  };
  // Blocks that waited beside the gathering would take the multiprocessors unevenly.
  run(Start::in_turn, shareable<choose_splitters<Key>, threads>(), runs_, sorting_bytes);
  run(Start::early, shareable<group_tiles<Key>, threads, 2>(), tiles_, 0);
  run(Start::early, shareable<sort_buckets<Key>, threads, 2>(), buckets_, sorting_bytes);
}

template int64_t SampleSorter::longest_run<uint32_t>();
template int64_t SampleSorter::longest_run<uint64_t>();
template void SampleSorter::plan<uint32_t>(Lane &, const std::vector<int64_t> &, int64_t);
template void SampleSorter::plan<uint64_t>(Lane &, const std::vector<int64_t> &, int64_t);
template void SampleSorter::sort(Lane &, uint32_t *, uint32_t *);
template void SampleSorter::sort(Lane &, uint64_t *, uint64_t *);

} // namespace cm
