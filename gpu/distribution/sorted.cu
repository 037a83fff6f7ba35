// Gathers each cell's key, and sorts each sample's.
#include "gpu/distribution/sorted.cuh"

#include <cooperative_groups.h>

#include <algorithm>

#include "gpu/distribution/merge.cuh"
#include "gpu/walk/reader.cuh"

namespace cm {
namespace {

constexpr int gathering_threads = 256;

// key_of_bits() for a type that is not known when it is compiled, and the keys that are valid.
struct Keying {
  CmType type;
  uint64_t flipped, flipped_if_negative;
  uint64_t low, high;

  explicit Keying(const Source &source) : type(source.view.type) {
    uint64_t sign = uint64_t{1} << (8 * cm_type_size(type) - 1);
    flipped = cm_type_is_signed(type) ? sign : 0;
    flipped_if_negative = cm_type_is_float(type) ? sign - 1 : 0;
    auto key_of_bound = [&](CmValue bound, double zero) {
      uint64_t bits = bits_of_bound(type, bound, zero);
      return (bits ^ flipped ^ ((bits & sign) != 0 ? flipped_if_negative : 0)) & (2 * sign - 1);
    };
    low = key_of_bound(source.valid.low, -0.0);
    high = key_of_bound(source.valid.high, 0.0);
  }

  template <typename Bits>
  __device__ Bits key(Bits bits) const {
    auto negative = static_cast<std::make_signed_t<Bits>>(bits) >> (8 * sizeof(Bits) - 1);
    return bits ^ static_cast<Bits>(flipped) ^ (negative & static_cast<Bits>(flipped_if_negative));
  }

  template <typename Bits>
  __device__ bool is_valid(Bits key) const {
    return (key >= static_cast<Bits>(low)) & (key <= static_cast<Bits>(high));
  }
};

struct Gathering {
  Source source;
  Keying keying;
  Sorted to;
  void *keys;
  int64_t first_sample; // of this frame
  Count *next_counts;   // of all samples, to be cleared for the next frame
  int64_t n_counts;
};

// Where a thread writes the cells of its vectors, among those of its chunk. Neighbouring threads
// write side by side. The order can vary, but the sorted keys do not.
template <typename Bits>
class Places {
public:
  __device__ Places(const Source &source, const Tile &tile, unsigned &claimed)
      : claimed_(claimed), next_(threadIdx.x),
        vectors_(source.aligned && has_whole_vectors<Bits>(tile)
                     ? tile.width / vector_cells<Bits> * tile.height
                     : 0) {}

  // That of the vector's first member, and the step to each further one.
  __device__ uint2 take(const Vector &vector) {
    if (vectors_ != 0)
      return {(next_ += gathering_threads) - gathering_threads, vectors_};
    if (vector.members != all_cells<Bits>)
      return {atomicAdd(&claimed_, __popc(vector.members)), 1};
    auto lanes = cooperative_groups::coalesced_threads();
    unsigned first = 0, count = lanes.size();
    if (lanes.thread_rank() == 0)
      first = atomicAdd(&claimed_, count * vector_cells<Bits>);
    return {lanes.shfl(first, 0) + static_cast<unsigned>(lanes.thread_rank()), count};
  }

private:
  unsigned &claimed_;
  unsigned next_, vectors_;
};

// An invalid cell gets the greatest key, and the count says where those begin. With `as_double`,
// the keys are those of the cells as doubles. The second frame's can run beside the first's.
template <typename Bits, bool as_double>
__device__ __forceinline__ void gather_keys(const Gathering &job) {
  using Key = std::conditional_t<as_double, uint64_t, KeyOf<Bits>>;
  __shared__ unsigned claimed, valid_cells;
  admit_successor();
  const Tile tile = job.source.tiles[blockIdx.x];
  const Keying keying = job.keying;
  int64_t sample = job.first_sample + tile.region;
  Key *keys = static_cast<Key *>(job.keys) + job.to.starts[sample] + tile.output;
  if (threadIdx.x == 0)
    claimed = valid_cells = 0;
  __syncthreads();

  int count = 0;
  Places<Bits> places(job.source, tile, claimed);
  auto write = [&](const Vector &vector) {
    auto [place, step] = places.take(vector);
#pragma unroll
    for (int i = 0; i < vector_cells<Bits>; i++) {
      Bits own = keying.key(vector.cell<Bits>(i));
      Key key = own;
      if constexpr (as_double)
        key = key_of(cm_value_to_double(keying.type, value_of_key(keying.type, own)));
      if (vector.has(i)) {
        keys[place] = keying.is_valid(own) ? key : ~Key{0};
        place += step;
        count += keying.is_valid(own);
      }
    }
  };
  if constexpr (as_double || sizeof(Bits) < 4)
    for_each_vector<Bits>(job.source, tile, write);
  else
    Reader<Bits>(job.source, tile).for_each(write);
  count = warp_sum(count);
  if (lane_index() == 0)
    atomicAdd(&valid_cells, count);
  for (int64_t index = int64_t{blockIdx.x} * gathering_threads + threadIdx.x; index < job.n_counts;
       index += int64_t{gridDim.x} * gathering_threads)
    job.next_counts[index] = 0;
  __syncthreads();
  await_predecessor();
  if (threadIdx.x == 0)
    atomicAdd(job.to.counts + sample, Count{valid_cells});
}

template <bool as_double>
Kernel<Gathering> gathering_kernel(CmType type) {
  switch (cm_type_size(type)) {
  case 1:
    return shareable<gather_keys<uint8_t, as_double>, gathering_threads>();
  case 2:
    return shareable<gather_keys<uint16_t, as_double>, gathering_threads>();
  case 4:
    return shareable<gather_keys<uint32_t, as_double>, gathering_threads>();
  default:
    return shareable<gather_keys<uint64_t, as_double>, gathering_threads>();
  }
}

} // namespace

template <typename Key>
void Sorter::plan(Lane &lane, const Samples &samples) {
  const CmRegionSet &set = *samples.set;
  if (set.serial == serial_ && key_size_ == sizeof(Key) &&
      static_cast<int64_t>(host_starts_.size()) == samples.count() + 1)
    return;
  serial_ = 0;
  longest_ = 0;
  host_starts_.assign(1, 0);
  std::vector<SortTask> tasks;
  for (int64_t sample = 0; sample < samples.count(); sample++) {
    int64_t start = host_starts_.back(), length = set.regions[sample % set.n_regions].n_cells;
    for (int64_t first = 0; first < length; first += segment_keys)
      tasks.push_back({start, length, first});
    host_starts_.push_back(start + length);
    longest_ = std::max(longest_, length);
  }
  starts_ = upload(lane, starts_memory_, host_starts_);
  tasks_ = upload(lane, tasks_memory_, tasks);
  n_tasks_ = static_cast<int64_t>(tasks.size());

  // Beyond these lengths, the next method needs fewer passes than the merges would.
  constexpr int64_t most_for_segments = 8 * segment_keys, least_for_radix = 12 << 20;
  method_ = longest_ <= most_for_segments ? Method::segments
            : sizeof(Key) == 4 && samples.n_cells() >= samples.count() * least_for_radix
                ? Method::radix
                : Method::buckets;
  run_length_ = segment_keys;
  if (method_ == Method::buckets) {
    int64_t segments = divide_up(longest_, segment_keys);
    while (segments * segment_keys > SampleSorter::longest_run<Key>())
      segments = divide_up(segments, 2);
    run_length_ = segments * segment_keys;
    sample_sorter_.plan<Key>(lane, host_starts_, run_length_);
  }
  key_size_ = sizeof(Key);
  serial_ = set.serial;
}

void Sorter::gather(Lane &lane, const Samples &samples, const Sorted &to, void *keys) {
  const CmRegionSet &set = *samples.set;
  int64_t chunk_cells = std::clamp<int64_t>(
      samples.n_cells() / (5 * int64_t{lane.gpu().multiprocessors}), 1024, 1 << 16);
  turn_ = 1 - turn_;
  Count *next_counts = counts_[turn_].take_to_clear(samples.count());
  for (int frame = 0; frame < samples.n_frames; frame++) {
    Source source = chunks_[frame].cut(lane, samples.frames[frame], set, chunk_cells);
    CmType type = source.view.type;
    launch(lane, frame == 0 ? Start::in_turn : Start::early,
           type == to.type ? gathering_kernel<false>(type) : gathering_kernel<true>(type),
           {chunks_[frame].count(), gathering_threads},
           Gathering{source, Keying(source), to, keys, int64_t{frame} * set.n_regions, next_counts,
                     samples.count()});
  }
  if (chunks_[0].count() != 0)
    counts_[turn_].mark_cleared();
}

template <typename Key>
const Key *Sorter::sort_keys(Lane &lane, const Samples &samples, const Sorted &to) {
  int64_t room = samples.n_cells() + int64_t{vector_bytes / sizeof(Key)};
  Key *keys = keys_.reserve<Key>(room);
  Key *spare = longest_ > segment_keys ? spare_keys_.reserve<Key>(room) : nullptr;
  gather(lane, samples, to, keys);
  if constexpr (sizeof(Key) == 4)
    if (method_ == Method::radix)
      return radix_sort(lane, keys, spare, host_starts_, 8 * cm_type_size(to.type), work_);
  if (method_ == Method::buckets) {
    sample_sorter_.sort(lane, keys, spare);
    std::swap(keys, spare);
  } else {
    sort_segments(lane, keys, tasks_, n_tasks_);
  }
  return merge_runs(lane, keys, spare, tasks_, n_tasks_, run_length_, longest_);
}

Sorted Sorter::sort(Lane &lane, const Samples &samples) {
  Sorted sorted{nullptr, samples.of_one_type() ? samples.frames[0].view.type : CM_FLOAT64, nullptr,
                counts_[turn_].take(lane, samples.count())};
  auto sort_as = [&](auto key) {
    plan<decltype(key)>(lane, samples);
    sorted.starts = starts_;
    sorted.keys = sort_keys<decltype(key)>(lane, samples, sorted);
  };
  sorted.is_wide() ? sort_as(uint64_t{}) : sort_as(uint32_t{});
  return sorted;
}

} // namespace cm
