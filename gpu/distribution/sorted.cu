// Gathers each cell's key, with its sample's number above it, so that one sort orders them all.
#include "gpu/distribution/sorted.cuh"

#include <algorithm>

#include "gpu/walk/vector.cuh"
#include "gpu/walk/warp.cuh"

namespace cm {
namespace {

constexpr int gathering_threads = 256;

struct Gathering {
  Source source;
  void *keys;
  int key_size;
  CmType key_type;
  bool tagged;          // keys hold their sample
  int64_t first_sample; // of this frame
  const int64_t *starts;
  unsigned long long *counts;
};

template <typename T>
__device__ uint64_t key_of_cell(T cell, CmType key_type) {
  if (key_type != type_of<T>)
    return key_of_bits(CM_FLOAT64, widen(static_cast<double>(static_cast<Number<T>>(cell))).u);
  uint64_t bits = 0;
  memcpy(&bits, &cell, sizeof cell);
  return key_of_bits(type_of<T>, bits);
}

// The order in which threads claim a chunk's places varies, but the sorted keys do not. An invalid
// cell gets the greatest key, and the count says where those begin.
template <typename T>
__global__ void __launch_bounds__(gathering_threads)
    gather_keys(const __grid_constant__ Gathering job) {
  __shared__ unsigned claimed;
  const Tile tile = job.source.tiles[blockIdx.x];
  int64_t sample = job.first_sample + tile.region, first = job.starts[sample] + tile.output;
  int bits = 8 * cm_type_size(job.key_type);
  uint64_t tag = job.tagged && bits < 64 ? static_cast<uint64_t>(sample) << bits : 0;
  Bounds<Number<T>> valid(job.source.valid);
  if (threadIdx.x == 0)
    claimed = 0;
  __syncthreads();

  int count = 0;
  for_each_cell<T, 1>(job.source, tile, [&](T cell) {
    bool counts = valid.hold(cell);
    uint64_t key = tag | (counts ? key_of_cell(cell, job.key_type) : UINT64_MAX >> (64 - bits));
    int64_t place = first + atomicAdd(&claimed, 1);
    count += counts ? 1 : 0;
    if (job.key_size == 4)
      static_cast<uint32_t *>(job.keys)[place] = static_cast<uint32_t>(key);
    else if (job.key_size == 8)
      static_cast<uint64_t *>(job.keys)[place] = key;
    else
      static_cast<WideKey *>(job.keys)[place] = {key, static_cast<uint64_t>(sample)};
  });
  count = warp_sum(count);
  if (lane_index() == 0 && count != 0)
    atomicAdd(job.counts + sample, static_cast<unsigned long long>(count));
}

// How samples are sorted.
struct Method {
  bool radix;  // many launches, each of them quick
  bool tagged; // all samples at once
  int bits, key_size;

  Method(const Samples &samples, CmType type) {
    constexpr int64_t least_for_radix = 1 << 17, least_for_own_sort = 1 << 19;
    bits = 8 * cm_type_size(type);
    radix = samples.n_cells() >= least_for_radix;
    // A tag would double the size of these keys.
    tagged = samples.count() > 1 &&
             !(bits >= 32 && samples.n_cells() >= samples.count() * least_for_own_sort);
    if (tagged)
      bits += log2_above(samples.count());
    radix = radix && bits <= 64;
    key_size = bits > 64 ? 16 : bits > 32 || !radix ? 8 : 4;
  }
};

} // namespace

const int64_t *Sorter::find_starts(Lane &lane, const Samples &samples) {
  const CmRegionSet &set = *samples.set;
  if (set.serial != starts_serial_ ||
      static_cast<int64_t>(host_starts_.size()) != samples.count() + 1) {
    starts_serial_ = 0;
    host_starts_.assign(1, 0);
    for (int64_t sample = 0; sample < samples.count(); sample++)
      host_starts_.push_back(host_starts_.back() + set.regions[sample % set.n_regions].n_cells);
    starts_ = upload(lane, starts_memory_, host_starts_);
    starts_serial_ = set.serial;
  }
  return starts_;
}

Sorted Sorter::sort(Lane &lane, const Samples &samples) {
  const CmRegionSet &set = *samples.set;
  CmType type = samples.of_one_type() ? samples.frames[0].view.type : CM_FLOAT64;
  Method method(samples, type);
  int64_t n_keys = samples.n_cells();
  Gathering job{{},
                keys_.reserve<char>(n_keys * method.key_size),
                method.key_size,
                type,
                method.tagged,
                0,
                find_starts(lane, samples),
                reserve_zeroed<unsigned long long>(lane, counts_, samples.count())};
  int64_t chunk_cells =
      std::clamp<int64_t>(set.n_cells / (8 * int64_t{lane.gpu().multiprocessors}), 1024, 1 << 16);
  for (int frame = 0; frame < samples.n_frames; frame++) {
    job.source = chunks_[frame].cut(lane, samples.frames[frame], set, chunk_cells);
    job.first_sample = int64_t{frame} * set.n_regions;
    with_type(job.source.view.type, [&](auto tag) {
      launch(lane, gather_keys<typename decltype(tag)::Type>,
             {chunks_[frame].count(), gathering_threads}, job);
    });
  }

  void *keys = job.keys;
  auto by_radix = [&](auto *typed) {
    return radix_sort(lane, typed, method.tagged ? std::vector<int64_t>{0, n_keys} : host_starts_,
                      method.bits, sort_memory_);
  };
  if (method.radix && method.key_size == 4)
    keys = by_radix(static_cast<uint32_t *>(keys));
  else if (method.radix)
    keys = by_radix(static_cast<uint64_t *>(keys));
  else if (method.key_size == 8)
    merge_sort(lane, static_cast<uint64_t *>(keys), n_keys, sort_memory_);
  else
    merge_sort(lane, static_cast<WideKey *>(keys), n_keys, sort_memory_);
  return {keys, method.key_size, type, job.starts, reinterpret_cast<uint64_t *>(job.counts)};
}

} // namespace cm
