// The C++ type of each CmType, and how a kernel reads one cell of a view.
#pragma once

#include <cuda_fp16.h>

#include <algorithm>
#include <type_traits>

#include "caps/view.h"

namespace cm {

template <typename T>
struct Tag {
  using Type = T;
};

// Calls `body(Tag<T>{})` with the C++ type of `type`.
template <typename Body>
__host__ void with_type(CmType type, Body body) {
  switch (type) {
  case CM_UINT8:
    return body(Tag<uint8_t>{});
  case CM_INT8:
    return body(Tag<int8_t>{});
  case CM_UINT16:
    return body(Tag<uint16_t>{});
  case CM_INT16:
    return body(Tag<int16_t>{});
  case CM_UINT32:
    return body(Tag<uint32_t>{});
  case CM_INT32:
    return body(Tag<int32_t>{});
  case CM_UINT64:
    return body(Tag<uint64_t>{});
  case CM_INT64:
    return body(Tag<int64_t>{});
  case CM_FLOAT16:
    return body(Tag<__half>{});
  case CM_FLOAT32:
    return body(Tag<float>{});
  case CM_FLOAT64:
    return body(Tag<double>{});
  }
}

template <typename T>
constexpr bool is_float = !std::is_integral_v<T>;

template <typename T>
constexpr int log2_size = sizeof(T) == 8 ? 3 : sizeof(T) / 2;

template <typename T>
constexpr CmType type_of = static_cast<CmType>(is_float<T>
                                                   ? CM_FLOAT16 + log2_size<T> - 1
                                                   : 2 * log2_size<T> + std::is_signed_v<T>);

// with_type() for the device, since one function cannot take the lambdas of both sides.
template <typename Body>
__device__ void with_cell_type(CmType type, Body body) {
  auto call_if = [&](auto... cells) {
    ((type == type_of<decltype(cells)> ? body(Tag<decltype(cells)>{}) : void()), ...);
  };
  call_if(float{}, double{}, __half{}, uint8_t{}, int8_t{}, uint16_t{}, int16_t{}, uint32_t{},
          int32_t{}, uint64_t{}, int64_t{});
}

template <typename T>
__device__ T load_cell(const CmView &view, int64_t x, int64_t y) {
  const char *row = static_cast<const char *>(view.data) + y * view.stride;
  T stored = *reinterpret_cast<const T *>(row + x * view.step);
  if constexpr (std::is_same_v<T, uint16_t>)
    return static_cast<T>(__byte_perm(stored, 0, view.swapped ? 0x4401 : 0x4410) >> view.shift);
  else
    return stored;
}

// Into the L2 cache.
__device__ inline void prefetch(const void *address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

__host__ __device__ constexpr int64_t divide_up(int64_t count, int64_t size) {
  return (count + size - 1) / size;
}

// The size of the fewest equal parts of `total` that are no larger than `most`.
inline int64_t even_part(int64_t total, int64_t most) {
  return divide_up(total, divide_up(total, std::max<int64_t>(most, 1)));
}

} // namespace cm
