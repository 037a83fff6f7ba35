// Each value of two merged samples but the last starts a stretch that ends at the next. A block
// takes its share through shared memory, a segment at a time, and each thread a run of those.
#include "gpu/blockdist/merged.cuh"

#include <cuda_pipeline.h>

#include <algorithm>

#include "gpu/distribution/merge.cuh"
#include "gpu/distribution/search.cuh"
#include "gpu/walk/value.cuh"

namespace cm {
namespace {

constexpr int threads = 128, resident = 7;

struct SortedPairs {
  Sorted from;
  Pairs pairs;
};

// What the integrals need of two cumulative distributions, in the pair's unit. Each changes by the
// mean of what a value of either sample would add, plus or minus half their difference. All are
// whole numbers of half the unit, and exact in a double wherever they come near 0.
class Heights {
public:
  __device__ Heights(const Integration &of, uint32_t seen_a, uint32_t seen_b) : unit_(of.unit) {
    double a = of.count_a, b = of.count_b, half = unit_ / 2;
    double of_a = b - 2.0 * seen_b, of_b = a - 2.0 * seen_a;
    uint64_t f = uint64_t{seen_a} * (of.count_b - seen_b);
    uint64_t g = uint64_t{seen_b} * (of.count_a - seen_a);
    crossing_ = {static_cast<double>(f + g) * unit_, (of_a + of_b) * half, (of_a - of_b) * half};
    apart_ = {static_cast<double>(f > g ? f - g : g - f) * (f > g ? unit_ : -unit_), (b - a) * half,
              (b + a) * half};
  }

  // With 1 for a value of a, and -1 for one of b.
  __device__ void pass(double sign) {
    apart_.pass(sign);
    crossing_.pass(sign);
    crossing_.mean_rise -= unit_;
    crossing_.swing = fma(sign, unit_, crossing_.swing);
  }

  __device__ void add(CmIntegrals &sums, double length) const {
    double area = fabs(apart_.height) * length;
    sums.crossing = fma(crossing_.height, length, sums.crossing);
    sums.absolute += area;
    sums.squared = fma(area, fabs(apart_.height), sums.squared);
  }

private:
  struct Curve {
    double height, mean_rise, swing;

    __device__ void pass(double sign) { height = fma(sign, swing, height + mean_rise); }
  };

  double unit_;
  Curve crossing_, apart_;
};

// The next key of a part, which is in shared memory.
template <typename Key>
struct Head {
  unsigned address;
  Key key;

  __device__ explicit Head(const Key *at)
      : address(static_cast<unsigned>(__cvta_generic_to_shared(at))), key(*at) {}

  // Advances this, or `other` if its key is less, and returns 1 or -1 for those. The compiler would
  // choose among addresses and keys, in twice the instructions.
  __device__ double advance_lesser(Head &other) {
    double sign = 0;
#define CM_ADVANCE(bits, bytes, kind)                                                              \
  asm volatile("{.reg .pred p; setp.le.u" #bits " p, %0, %1; selp.f64 %4, 1.0, -1.0, p;"           \
               "@p ld.shared.u" #bits " %0, [%2 + " #bytes "]; @p add.u32 %2, %2, " #bytes ";"     \
               "@!p ld.shared.u" #bits " %1, [%3 + " #bytes "]; @!p add.u32 %3, %3, " #bytes ";}"  \
               : kind(key), kind(other.key), "+r"(address), "+r"(other.address), "=d"(sign))
    if constexpr (sizeof(Key) == 4) // NOLINT(bugprone-branch-clone): the operands differ
      CM_ADVANCE(32, 4, "+r");
    else
      CM_ADVANCE(64, 8, "+l");
#undef CM_ADVANCE
    return sign;
  }
};

// Part of each of two samples, with the key that follows it. Lives in shared memory.
template <typename Key>
struct Parts {
  // An odd number for each thread spreads them over the banks.
  static constexpr int most_each = sizeof(Key) == 4 ? 57 : 29, stretches = threads * most_each;
  static constexpr int vector_keys = sizeof(uint4) / sizeof(Key);

  alignas(uint4) Key keys[stretches + 4 * vector_keys + most_each];
  int64_t splits[2];

  // Run by the whole block. Returns where the first keys of `a` and of `b` are. Only one can end
  // here.
  __device__ __forceinline__ int2 load(Run<Key> a, int of_a, Run<Key> b, int of_b) {
    int at_a = fetch(0, a.keys, of_a);
    int at_b = fetch(((at_a + of_a) | (vector_keys - 1)) + 1, b.keys, of_b);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    if (of_a == a.length || of_b == b.length) {
      if (threadIdx.x == 0)
        keys[of_a == a.length ? at_a + of_a : at_b + of_b] = ~Key{0};
      __syncthreads();
    }
    return {at_a, at_b};
  }

private:
  // Starts to copy the vectors that hold `count` + 1 keys to those from
  // `keys[at]`, and returns where the first key will be.
  __device__ int fetch(int at, const Key *from, int count) {
    int skipped = static_cast<int>(reinterpret_cast<uintptr_t>(from) / sizeof(Key) % vector_keys);
    int thread = static_cast<int>(threadIdx.x), left = (skipped + count) / vector_keys - thread;
    const uint4 *source = reinterpret_cast<const uint4 *>(from - skipped) + thread;
    uint4 *target = reinterpret_cast<uint4 *>(keys + at) + thread;
#pragma unroll
    for (int index = 0; index <= stretches / vector_keys + 1; index += threads) {
      if (index > left)
        break;
      __pipeline_memcpy_async(target + index, source + index, sizeof(uint4));
    }
    return at + skipped;
  }
};

// Of `length` keys from `a`, which is at most `most`, counts in `bytes` those that are no greater
// than their partners, which run back from `b`. Odd steps spread the lanes over the banks.
template <int most, typename Key>
__device__ __forceinline__ void narrow_split(const Key *a, const Key *b, unsigned length,
                                             unsigned &bytes) {
  if constexpr (most != 0) {
    constexpr int step = (most + 1) / 2 | 1;
    bool taken = false;
    if (static_cast<int>(bytes) <= static_cast<int>((length - step) * sizeof(Key)))
      taken =
          *reinterpret_cast<const Key *>(reinterpret_cast<const char *>(a + step - 1) + bytes) <=
          *reinterpret_cast<const Key *>(reinterpret_cast<const char *>(b - step + 1) - bytes);
    add_if(taken, bytes, step * sizeof(Key));
    narrow_split<std::max(most - step, step - 1)>(a, b, length, bytes);
  }
}

// value_of_key(), with fewer instructions for float32.
template <CmType type, typename Key>
__device__ double float_of_key(Key key) {
  if constexpr (type == CM_FLOAT32) {
    float value = 0; // key ^ (~negative | sign)
    asm("lop3.b32 %0, %1, %2, 0x80000000, 0x4b;"
        : "=f"(value)
        : "r"(key), "r"(static_cast<int>(key) >> 31));
    return value;
  } else {
    return value_of_key(type, key).f;
  }
}

// Takes `count` stretches from the `first` of two parts' merge. Each part is followed by a key that
// would come later, or by the greatest key. Only an integer can equal that, and then no length is
// left, whatever is read.
template <CmType type, typename Key>
__device__ __forceinline__ void integrate_run(Integration &integration, const Key *a, int of_a,
                                              const Key *b, int of_b, uint32_t seen_a,
                                              uint32_t seen_b, int first, int count) {
  int low = max(0, first - of_b);
  unsigned bytes = 0;
  narrow_split<Parts<Key>::stretches / 2>(a + low, b + first - low - 1, min(first, of_a) - low,
                                          bytes);
  low += static_cast<int>(bytes / sizeof(Key));
  Heights heights(integration, seen_a + low, seen_b + first - low);
  Head<Key> head_a(a + low), head_b(b + first - low);
  Key key = min(head_a.key, head_b.key);
  double start = type == CM_UINT64 ? 0 : float_of_key<type>(key);
#pragma unroll 8
  for (; count > 0; count--) {
    heights.pass(head_a.advance_lesser(head_b));
    Key last = key;
    key = min(head_a.key, head_b.key);
    if constexpr (type == CM_UINT64) {
      key = max(key, last);
      heights.add(integration.sums, static_cast<double>(key - last));
    } else {
      double stop = float_of_key<type>(key);
      double length = stop - start;
      if (type == CM_FLOAT64 && isinf(length)) { // it crosses 0, and is too long for one double
        heights.add(integration.sums, -start);
        length = stop;
      }
      heights.add(integration.sums, length);
      start = stop;
    }
  }
}

// Keys of integers lie as far apart as their values, so all of them go as `type` uint64. Blocks
// that run together have the same share, so the keys of many pairs come from the cache.
template <typename Key, CmType type>
__device__ __forceinline__ void integrate_sorted(const SortedPairs &job) {
  using Segment = Parts<Key>;
  __shared__ Segment parts;
  const Sorted &from = job.from;
  Pair pair = job.pairs.at(blockIdx.x);
  Run<Key> a{static_cast<const Key *>(from.keys) + from.starts[pair.a], 0};
  Run<Key> b{static_cast<const Key *>(from.keys) + from.starts[pair.b], 0};
  admit_successor();
  await_predecessor();
  Integration integration{static_cast<uint32_t>(from.counts[pair.a]),
                          static_cast<uint32_t>(from.counts[pair.b])};
  a.length = integration.count_a;
  b.length = integration.count_b;
  int64_t stretches = integration.is_empty() ? 0 : a.length + b.length - 1;
  int64_t begin = job.pairs.bound(stretches, 0), end = job.pairs.bound(stretches, 1);

  int64_t seen_a = 0;
  for (int64_t merged = begin; merged < end; merged += Segment::stretches) {
    int count = static_cast<int>(min(end - merged, int64_t{Segment::stretches}));
    // Only the first segment has to search for its start, and so for its end in all of the keys.
    int64_t known = merged == begin ? 0 : merged;
    if (warp_index() < (merged == begin ? 2 : 1)) {
      int64_t split = seen_a + split_runs(a.after(seen_a), b.after(known - seen_a),
                                          merged - known + (warp_index() == 0 ? count : 0));
      if (lane_index() == 0)
        parts.splits[warp_index()] = split;
    }
    __syncthreads();
    seen_a = merged == begin ? parts.splits[1] : seen_a;
    int64_t seen_b = merged - seen_a;
    int of_a = static_cast<int>(parts.splits[0] - seen_a), of_b = count - of_a;
    auto [at_a, at_b] = parts.load(a.after(seen_a), of_a, b.after(seen_b), of_b);
    int each = (count + threads - 1) / threads | 1, first = static_cast<int>(threadIdx.x) * each;
    if (first < count)
      integrate_run<type>(integration, parts.keys + at_a, of_a, parts.keys + at_b, of_b,
                          static_cast<uint32_t>(seen_a), static_cast<uint32_t>(seen_b), first,
                          min(each, count - first));
    seen_a += of_a;
  }
  integration.report<threads / warp_lanes>(job.pairs.own_share());
}

template <typename Key, CmType type>
Kernel<SortedPairs> kernel_for() {
  return shareable<integrate_sorted<Key, type>, threads, resident>();
}

Kernel<SortedPairs> sorted_kernel(const Sorted &sorted) {
  switch (sorted.type) {
  case CM_FLOAT16:
    return kernel_for<uint32_t, CM_FLOAT16>();
  case CM_FLOAT32:
    return kernel_for<uint32_t, CM_FLOAT32>();
  case CM_FLOAT64:
    return kernel_for<uint64_t, CM_FLOAT64>();
  default:
    return sorted.is_wide() ? kernel_for<uint64_t, CM_UINT64>() : kernel_for<uint32_t, CM_UINT64>();
  }
}

} // namespace

int count_merged_shares(const Device &gpu, const Pairs &pairs, int64_t cells) {
  constexpr int64_t short_share = 2048, long_share = 45000, most = 2048;
  int64_t filling = divide_up(4 * int64_t{gpu.multiprocessors}, pairs.count);
  int64_t shares = std::max(std::min(filling, cells / short_share), divide_up(cells, long_share));
  return static_cast<int>(std::clamp<int64_t>(shares, 1, most));
}

void integrate_merged(Lane &lane, const Sorted &sorted, const Pairs &pairs) {
  launch(lane, Start::early, sorted_kernel(sorted), pairs.grid(threads),
         SortedPairs{sorted, pairs});
}

} // namespace cm
