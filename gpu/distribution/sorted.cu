// Gathers each cell's key, and sorts each sample's.
#include "gpu/distribution/sorted.cuh"

#include <algorithm>

#include "gpu/distribution/merge.cuh"
#include "gpu/walk/reader.cuh"

namespace cm {
namespace {

constexpr int gathering_threads = 256;

struct Gathering {
  Source source;
  Sorted to;
  void *keys;
  int64_t first_sample; // of this frame
};

// The order in which threads claim a chunk's places varies, but the sorted keys do not. An invalid
// cell gets the greatest key, and the count says where those begin.
template <typename T, typename Key>
__global__ void __launch_bounds__(gathering_threads)
    gather_keys(const __grid_constant__ Gathering job) {
  __shared__ unsigned claimed, valid_cells;
  admit_successor();
  const Tile tile = job.source.tiles[blockIdx.x];
  int64_t sample = job.first_sample + tile.region;
  Key *keys = static_cast<Key *>(job.keys) + job.to.starts[sample] + tile.output;
  Bounds<Number<T>> valid(job.source.valid);
  if (threadIdx.x == 0)
    claimed = valid_cells = 0;
  __syncthreads();

  int count = 0;
  for_each_vector<T>(job.source, tile, [&](const Vector &vector) {
    Key *place = keys + atomicAdd(&claimed, __popc(vector.members));
#pragma unroll
    for (int i = 0; i < vector_cells<T>; i++) {
      T cell = vector.cell<T>(i);
      Key key = key_of(cell);
      if constexpr (sizeof(Key) == 8)
        if (job.to.type != type_of<T>)
          key = key_of(static_cast<double>(static_cast<Number<T>>(cell)));
      if (vector.has(i))
        *place++ = valid.hold(cell) ? key : ~Key{0};
      count += vector.has(i) && valid.hold(cell) ? 1 : 0;
    }
  });
  count = warp_sum(count);
  if (lane_index() == 0)
    atomicAdd(&valid_cells, count);
  __syncthreads();
  if (threadIdx.x == 0)
    atomicAdd(job.to.counts + sample, Count{valid_cells});
}

} // namespace

void Sorter::plan(Lane &lane, const Samples &samples) {
  const CmRegionSet &set = *samples.set;
  if (set.serial == serial_ && static_cast<int64_t>(host_starts_.size()) == samples.count() + 1)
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
  serial_ = set.serial;
}

void Sorter::gather(Lane &lane, const Samples &samples, const Sorted &to, void *keys) {
  const CmRegionSet &set = *samples.set;
  int64_t chunk_cells =
      std::clamp<int64_t>(set.n_cells / (6 * int64_t{lane.gpu().multiprocessors}), 1024, 1 << 16);
  for (int frame = 0; frame < samples.n_frames; frame++) {
    Gathering job{chunks_[frame].cut(lane, samples.frames[frame], set, chunk_cells), to, keys,
                  int64_t{frame} * set.n_regions};
    with_type(job.source.view.type, [&](auto tag) {
      using T = typename decltype(tag)::Type;
      launch(lane, to.is_wide() ? gather_keys<T, uint64_t> : gather_keys<T, KeyOf<T>>,
             {chunks_[frame].count(), gathering_threads}, job);
    });
  }
}

Sorted Sorter::sort(Lane &lane, const Samples &samples) {
  // Beyond this length, the four passes of a radix sort beat the merges despite their launches.
  int64_t least_for_radix = int64_t{lane.gpu().multiprocessors} << 14;
  plan(lane, samples);
  Sorted sorted{nullptr, samples.of_one_type() ? samples.frames[0].view.type : CM_FLOAT64, starts_,
                reserve_zeroed<Count>(lane, counts_, samples.count())};
  int64_t words = samples.n_cells() * (sorted.is_wide() ? 2 : 1);
  uint32_t *keys = keys_.reserve<uint32_t>(words);
  bool by_radix = !sorted.is_wide() && samples.n_cells() >= samples.count() * least_for_radix;
  uint32_t *spare =
      by_radix || longest_ > segment_keys ? spare_keys_.reserve<uint32_t>(words) : nullptr;
  gather(lane, samples, sorted, keys);
  if (by_radix)
    sorted.keys = radix_sort(lane, keys, spare, host_starts_, 8 * cm_type_size(sorted.type), work_);
  else if (sorted.is_wide())
    sorted.keys = merge_sort(lane, reinterpret_cast<uint64_t *>(keys),
                             reinterpret_cast<uint64_t *>(spare), tasks_, n_tasks_, longest_);
  else
    sorted.keys = merge_sort(lane, keys, spare, tasks_, n_tasks_, longest_);
  return sorted;
}

} // namespace cm
