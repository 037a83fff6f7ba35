// How one block sorts a few thousand keys, in a third to a half of the instructions of a merge
// sort. It counts them into bins that follow their order, so that most bins have a key or two, and
// then has only those to put right.
#pragma once

#include <cub/block/block_scan.cuh>

#include "gpu/cell.cuh"
#include "gpu/distribution/search.cuh"

namespace cm {

constexpr int sorting_threads = 512;

// Batcher's merge exchange, in registers.
template <typename Key>
__device__ __forceinline__ void sort_fifteen(Key (&keys)[15]) {
  constexpr int top = 3;
#pragma unroll
  for (int p = top; p >= 0; p--)
#pragma unroll
    for (int q = top + 1; q > 0; q--)
#pragma unroll
      for (int i = 0; i < 15; i++) {
        int other = i + (q > top ? 1 << p : (1 << q) - (1 << p));
        if (q > p && other < 15 && (i >> p & 1) == (q > top ? 0 : 1)) {
          Key least = min(keys[i], keys[other]);
          keys[other] = max(keys[i], keys[other]);
          keys[i] = least;
        }
      }
}

// Lives in shared memory, within the 64 KiB of any GPU. The whole block runs each method, on the
// keys `load(0)` to `load(count - 1)`, of which there is one or more. All are loaded before any is
// written. A barrier must come between two calls.
template <typename Key>
class BlockSort {
public:
  static constexpr int each = sizeof(Key) == 4 ? 15 : 9, most = each * sorting_threads;

  // Free for other uses until the last key has been loaded.
  __device__ void *spare_memory() { return keys_; }

  // For keys of any distribution.
  template <typename Load>
  __device__ __forceinline__ void sort(int count, Load load, Key *to) {
    bin_by_pivots(count, load);
#pragma unroll 1
    for (int place = static_cast<int>(threadIdx.x); place < count; place += sorting_threads) {
      Bin bin = bin_at(place);
      unsigned rank = place;
      if (!bin.is_long())
        rank = standing_in<1>(bin, place).rank;
      else if (is_mixed(bin))
        rank = standing_in<4>(bin, place).rank;
      to[rank] = keys_[place];
    }
  }

  // Twice as fast, for keys that spread about evenly from `low` to `high` or are equal. Returns
  // whether they did. If not, `to` has them in some other order.
  template <typename Load>
  __device__ __forceinline__ bool sort_between(Key low, Key high, int count, Load load, Key *to) {
    Key own[each];
    for_each_own(count, [&](int i, int index) { own[i] = load(index); });
    clear();
    __syncthreads();
    Interval<bins> interval(low, high);
    for_each_own(count, [&](int i, int) { atomicAdd(starts_ + interval.bin_of(own[i]), 1); });
    find_starts();
    for_each_own(count, [&](int i, int) {
      keys_[atomicAdd(starts_ + interval.bin_of(own[i]), 1)] = own[i];
    });
    if (threadIdx.x < window)
      keys_[count + threadIdx.x] = ~Key{0};
      // A bin of up to 8 keys lies wholly in a window of one of the two rounds.
#pragma unroll 1
    for (int shift = 0; shift <= window / 2; shift += window / 2) {
      __syncthreads();
      if (int first = static_cast<int>(threadIdx.x) * window + shift; first < count)
        sort_window(keys_ + first);
    }
    __syncthreads();
    bool in_order = true;
    for_each_own(count, [&](int, int index) {
      to[index] = keys_[index];
      in_order &= keys_[index] <= keys_[index + 1];
    });
    return __syncthreads_and(in_order) != 0;
  }

  // Calls `found(n, key, first, end)` with about the last of each `stride` keys in order, where
  // those from the `first` to the `end` equal it. The keys found are in order, as no two share a
  // short bin.
  template <int stride, typename Load, typename Found>
  __device__ __forceinline__ void pick_every(int count, Load load, Found found) {
    static_assert(stride >= long_bin);
    bool any_long = bin_by_pivots(count, load);
    if (int place = (threadIdx.x + 1) * stride - 1; place < count) {
      if (Bin bin = bin_at(place); !bin.is_long()) {
        Standing standing = standing_in<1>(bin, place);
        found(threadIdx.x, keys_[place], standing.first, standing.end);
      } else if (!is_mixed(bin)) {
        found(threadIdx.x, keys_[place], bin.start, bin.end);
      }
    }
#pragma unroll 1
    for (int place = threadIdx.x; any_long && place < count; place += sorting_threads)
      if (Bin bin = bin_at(place); bin.is_long() && is_mixed(bin))
        if (Standing standing = standing_in<4>(bin, place); standing.rank % stride == stride - 1)
          found(standing.rank / stride, keys_[place], standing.first, standing.end);
  }

private:
  static constexpr int intervals = 64, bins_each = 64, bins = intervals * bins_each;
  static constexpr int lanes_each = sorting_threads / intervals,
                       warps = sorting_threads / warp_lanes;
  static constexpr int window = 15;
  static constexpr unsigned long_bin = 16;
  using Scan = cub::BlockScan<unsigned, sorting_threads, cub::BLOCK_SCAN_WARP_SCANS>;

  // A range of keys, cut into `parts` bins. The last is for its greatest key alone.
  template <int parts>
  class alignas(2 * sizeof(Key)) Interval {
  public:
    Interval() = default;
    __device__ Interval(Key low, Key high) : high_(high) {
      bins_per_key_ = __fdividef(parts - 1.01F, fmaxf(static_cast<float>(high - low), 1));
    }

    // Rounding down from above 2^23 leaves a whole number in the low bits.
    __device__ unsigned bin_of(Key key) const {
      float bin = __fmaf_rd(static_cast<float>(high_ - key), -bins_per_key_, 0x1p23F + (parts - 1));
      return __float_as_uint(bin) & (parts - 1);
    }

  private:
    Key high_;
    float bins_per_key_;
  };

  struct Cuts {
    Key drawn[intervals], least[warps], greatest[warps];
    SearchTable<Key, intervals> pivots;
    Interval<bins_each> up_to_pivots[intervals];
  };

  struct Bin {
    unsigned start, end;

    __device__ bool is_long() const { return end - start >= long_bin; }
  };

  // Where a key belongs in the order, and where those that equal it do.
  struct Standing {
    unsigned rank, first, end;
  };

  // Calls `body(i, index)` for the thread's `i`th key.
  template <typename Body>
  __device__ __forceinline__ static void for_each_own(int count, Body body) {
    int thread = static_cast<int>(threadIdx.x);
#pragma unroll
    for (int i = 0; i < each; i++) {
      if (i * sorting_threads >= count - thread)
        break;
      body(i, i * sorting_threads + thread);
    }
  }

  __device__ __forceinline__ static void sort_window(Key *first) {
    Key own[window];
#pragma unroll
    for (int i = 0; i < window; i++)
      own[i] = first[i];
    sort_fifteen(own);
#pragma unroll
    for (int i = 0; i < window; i++)
      first[i] = own[i];
  }

  // Pivots that are drawn from the keys cut their range into intervals, which have equally many
  // bins. Returns whether any bin is long.
  template <typename Load>
  __device__ __forceinline__ bool bin_by_pivots(int count, Load load) {
    Key own[each];
    Key drawn = load(count * (2 * (threadIdx.x / lanes_each) + 1) / (2 * intervals));
    for_each_own(count, [&](int i, int index) { own[i] = load(index); });
    clear();
    Key least = drawn, greatest = drawn;
    for_each_own(count, [&](int i, int) {
      least = min(least, own[i]);
      greatest = max(greatest, own[i]);
    });
    cut_range(drawn, least, greatest);
    unsigned places[each]; // a key's bin in the upper half, and its turn there in the lower
    for_each_own(count, [&](int i, int) {
      unsigned index[1];
      cuts_.pivots.count_less(own + i, index, intervals);
      Interval<bins_each> interval = cuts_.up_to_pivots[index[0]];
      unsigned bin = index[0] * bins_each + interval.bin_of(own[i]);
      places[i] = bin << 16 | atomicAdd(starts_ + bin, 1);
    });
    bool any_long = find_starts();
    for_each_own(count, [&](int i, int) {
      unsigned bin = places[i] >> 16, place = starts_[bin] + (places[i] & UINT16_MAX);
      keys_[place] = own[i];
      bins_[place] = static_cast<uint16_t>(bin);
    });
    __syncthreads();
    if (any_long)
      find_mixed_bins(count);
    return any_long;
  }

  __device__ uint4 *own_starts() {
    static_assert(bins == 8 * sorting_threads);
    return reinterpret_cast<uint4 *>(starts_) + 2 * threadIdx.x;
  }

  __device__ void clear() {
    own_starts()[0] = own_starts()[1] = {};
    if (threadIdx.x < sizeof mixed_ / sizeof *mixed_)
      mixed_[threadIdx.x] = 0;
  }

  // Each group of lanes has drawn a key, and each thread knows the extremes of its own.
  __device__ __forceinline__ void cut_range(Key drawn, Key least, Key greatest) {
    int thread = static_cast<int>(threadIdx.x), group = thread / lanes_each;
#pragma unroll
    for (int distance = 1; distance < warp_lanes; distance *= 2) {
      least = min(least, exchange(least, distance));
      greatest = max(greatest, exchange(greatest, distance));
    }
    if (lane_index() == 0) {
      cuts_.least[warp_index()] = least;
      cuts_.greatest[warp_index()] = greatest;
    }
    if (thread % lanes_each == 0)
      cuts_.drawn[group] = drawn;
    __syncthreads();

    int rank = 0;
#pragma unroll
    for (int i = 0; i < intervals; i += lanes_each) {
      int other = i + thread % lanes_each;
      rank += comes_first(cuts_.drawn[other], other, drawn, group);
    }
    rank = warp_sum(rank, lanes_each);
    if (thread % lanes_each == 0)
      cuts_.pivots[rank] = drawn;
    __syncthreads();

    if (thread < intervals) {
#pragma unroll
      for (int warp = 0; warp < warps; warp++) {
        least = min(least, cuts_.least[warp]);
        greatest = max(greatest, cuts_.greatest[warp]);
      }
      Key first = thread == 0 ? least : cuts_.pivots[thread - 1];
      Key last = thread == intervals - 1 ? greatest : cuts_.pivots[thread];
      cuts_.up_to_pivots[thread] = {first, last};
    }
    __syncthreads();
  }

  __device__ static bool comes_first(Key key, unsigned index, Key other, unsigned other_index) {
    if constexpr (sizeof(Key) == 4)
      return (uint64_t{key} << 32 | index) < (uint64_t{other} << 32 | other_index);
    else
      return (key < other) | ((key == other) & (index < other_index));
  }

  // Turns the bins' sizes into their starts. Returns whether any is long.
  __device__ __forceinline__ bool find_starts() {
    __syncthreads();
    uint4 low = own_starts()[0], high = own_starts()[1];
    unsigned sizes[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    unsigned starts[8], any = 0;
#pragma unroll
    for (unsigned size : sizes)
      any |= size;
    Scan(scan_).ExclusiveSum(sizes, starts);
    own_starts()[0] = {starts[0], starts[1], starts[2], starts[3]};
    own_starts()[1] = {starts[4], starts[5], starts[6], starts[7]};
    if (threadIdx.x == sorting_threads - 1)
      starts_[bins] = starts[7] + sizes[7];
    return __syncthreads_or(any >= long_bin) != 0;
  }

  __device__ Bin bin_at(int place) const {
    return {starts_[bins_[place]], starts_[bins_[place] + 1]};
  }

  template <int unrolled>
  __device__ __forceinline__ Standing standing_in(Bin bin, unsigned place) const {
    Key key = keys_[place];
    Standing standing{bin.start, bin.start, bin.start};
#pragma unroll unrolled
    do {
      Key other = keys_[bin.start];
      add_if(comes_first(other, bin.start, key, place), standing.rank, 1);
      add_if(other < key, standing.first, 1);
      add_if(other <= key, standing.end, 1);
    } while (++bin.start != bin.end);
    return standing;
  }

  // Most long bins hold one value many times, and are in order as they are.
  __device__ __forceinline__ void find_mixed_bins(int count) {
#pragma unroll 2
    for (int place = static_cast<int>(threadIdx.x); place < count; place += sorting_threads)
      if (Bin bin = bin_at(place); bin.is_long() && keys_[place] != keys_[bin.start])
        atomicOr(mixed_ + bin.start / long_bin / 32, 1U << bin.start / long_bin % 32);
    __syncthreads();
  }

  __device__ bool is_mixed(Bin bin) const {
    return (mixed_[bin.start / long_bin / 32] >> bin.start / long_bin % 32 & 1) != 0;
  }

  alignas(uint4) Key keys_[most + window];
  alignas(uint4) unsigned starts_[bins + 1]; // at first, their sizes
  union {
    Cuts cuts_;
    uint16_t bins_[most]; // of each key
  };
  unsigned mixed_[divide_up(most, long_bin * 32)]; // a bit for each long bin, by its start
  typename Scan::TempStorage scan_;
};

// In a kernel whose dynamic shared memory is as large.
template <typename Key>
__device__ BlockSort<Key> &block_sort() {
  extern __shared__ uint4 block_sort_memory[];
  return *reinterpret_cast<BlockSort<Key> *>(block_sort_memory);
}

} // namespace cm
