// Exchanges among the lanes of a warp, in a fixed order. All 32 lanes must take part.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace cm {

using Count = unsigned long long; // the type of CUDA's 64-bit atomics

constexpr int log2_warp_lanes = 5, warp_lanes = 1 << log2_warp_lanes;
constexpr unsigned all_lanes = 0xffffffffU;

__device__ inline int lane_index() {
  return static_cast<int>(threadIdx.x % warp_lanes);
}

__device__ inline int warp_index() {
  return static_cast<int>(threadIdx.x / warp_lanes);
}

// The warp's place in a grid that gives each warp one item.
__device__ inline int64_t grid_warp_index() {
  return int64_t{blockIdx.x} * (blockDim.x / warp_lanes) + warp_index();
}

// The value of the lane whose index differs in the bits of `distance`.
template <typename T>
__device__ T exchange(const T &value, int distance) {
  unsigned words[sizeof(T) / 4];
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (unsigned &word : words)
    word = __shfl_xor_sync(all_lanes, word, distance);
  T other;
  memcpy(&other, words, sizeof(T));
  return other;
}

// The data-centre GPUs, whose tensor cores work in double at full speed.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
#define CM_FAST_DOUBLE_MATRICES
// The warp's values are a 4 by 8 matrix. Multiplied by ones, it gives each lane the sums of two
// columns, which are added; a second round then leaves the sum of all.
__device__ inline double sum_two_columns(double value, bool both) {
  double first = 0, second = 0;
  __syncwarp();
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+d"(first), "+d"(second)
               : "d"(1.0), "d"(value));
  return both ? first + second : first;
}
#endif

// The sum over each run of `lanes`, a power of two, in all of its lanes.
template <typename T>
__device__ T warp_sum(T value, int lanes = warp_lanes) {
#if __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<T, int>)
    if (lanes >= warp_lanes)
      return __reduce_add_sync(all_lanes, value);
#endif
#ifdef CM_FAST_DOUBLE_MATRICES
  if constexpr (std::is_same_v<T, double>)
    if (lanes >= warp_lanes)
      return sum_two_columns(sum_two_columns(value, true), false);
#endif
#pragma unroll
  for (int distance = 1; distance < warp_lanes; distance *= 2)
    if (distance < lanes)
      value += exchange(value, distance);
  return value;
}

__device__ inline unsigned warp_least(unsigned value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(all_lanes, value);
#else
  for (int distance = 1; distance < warp_lanes; distance *= 2)
    value = min(value, exchange(value, distance));
  return value;
#endif
}

// The sum over the lanes before this one.
template <typename T>
__device__ T warp_prefix(T value) {
  T before = 0;
#pragma unroll
  for (int distance = 1; distance < warp_lanes; distance *= 2) {
    T other = exchange(value, distance);
    before += (lane_index() & distance) != 0 ? other : 0;
    value += other;
  }
  return before;
}

// A run of counts, in order across the lanes of a warp.
template <typename T>
struct WarpCounts {
  static constexpr int each = 8, most = each * warp_lanes;
  T own[each];
  T sum = 0; // of `own`

  __device__ explicit WarpCounts(const T *counts, int length = most) {
#pragma unroll
    for (int i = 0; i < each; i++) {
      own[i] = lane_index() * each + i < length ? counts[lane_index() * each + i] : 0;
      sum += own[i];
    }
  }
};

} // namespace cm
