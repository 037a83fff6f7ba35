// Cells as numbers: in their own type, widened to a CmValue, and as keys that sort as they do.
#pragma once

#include "caps/region.h"
#include "gpu/cell.cuh"

namespace cm {

// The type that cells of T are compared in.
template <typename T>
using Number = std::conditional_t<std::is_same_v<T, __half>, float, T>;

template <typename N>
__device__ CmValue widen(N number) {
  CmValue value;
  if constexpr (is_float<N>)
    value.f = number;
  else
    value.u = static_cast<uint64_t>(static_cast<int64_t>(number));
  return value;
}

template <typename N>
__host__ __device__ N narrow(CmValue value) {
  if constexpr (is_float<N>)
    return static_cast<N>(value.f);
  else
    return static_cast<N>(value.u);
}

// A CmRange in the cells' own type.
template <typename N>
struct Bounds {
  N low, high;

  Bounds() = default;
  __host__ __device__ explicit Bounds(const CmRange &range)
      : low(narrow<N>(range.low)), high(narrow<N>(range.high)) {}
  __device__ bool hold(N number) const { return (number >= low) & (number <= high); }
};

// The bits of a cell that equals a bound of a CmRange. `zero` is the one of a float type's two that
// lies further out.
inline uint64_t bits_of_bound(CmType type, CmValue bound, double zero) {
  if (!cm_type_is_float(type))
    return bound.u;
  bound.f = bound.f == 0 ? zero : bound.f;
  auto single = static_cast<float>(bound.f);
  uint32_t bits = 0;
  memcpy(&bits, &single, sizeof bits);
  return type == CM_FLOAT64 ? bound.u : type == CM_FLOAT32 ? bits : cm_half_from_double(bound.f);
}

// For kernels that wait on scattered loads anyway, and so are compiled once for all types.
template <int count>
__device__ void load_values(const CmView &view, const CmCell (&cells)[count],
                            CmValue (&values)[count]) {
  auto load = [&](auto tag) {
    using T = typename decltype(tag)::Type;
#pragma unroll
    for (int i = 0; i < count; i++)
      values[i] = widen(static_cast<Number<T>>(load_cell<T>(view, cells[i].x, cells[i].y)));
  };
  switch (view.type) {
  case CM_UINT8:
    return load(Tag<uint8_t>{});
  case CM_INT8:
    return load(Tag<int8_t>{});
  case CM_UINT16:
    return load(Tag<uint16_t>{});
  case CM_INT16:
    return load(Tag<int16_t>{});
  case CM_UINT32:
    return load(Tag<uint32_t>{});
  case CM_INT32:
    return load(Tag<int32_t>{});
  case CM_FLOAT16:
    return load(Tag<__half>{});
  case CM_FLOAT32:
    return load(Tag<float>{});
  default: // a CmValue holds the 64-bit types as they are
    return load(Tag<uint64_t>{});
  }
}

__device__ inline CmValue load_value(const CmView &view, CmCell cell) {
  CmCell cells[] = {cell};
  CmValue values[1];
  load_values(view, cells, values);
  return values[0];
}

// The bits of a cell of `type`, as an unsigned number that orders as the cells do.
__device__ inline uint64_t key_of_bits(CmType type, uint64_t bits) {
  uint64_t sign = uint64_t{1} << (8 * cm_type_size(type) - 1), all = 2 * sign - 1;
  if (cm_type_is_float(type) && (bits & sign) != 0)
    return ~bits & all;
  return (cm_type_is_signed(type) ? bits ^ sign : bits) & all;
}

template <typename T>
using KeyOf = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <typename T>
__device__ KeyOf<T> key_of(T cell) {
  uint64_t bits = 0;
  memcpy(&bits, &cell, sizeof cell);
  return static_cast<KeyOf<T>>(key_of_bits(type_of<T>, bits));
}

// The reverse. Bits of `key` above the type's are ignored.
__device__ inline CmValue value_of_key(CmType type, uint64_t key) {
  uint64_t sign = uint64_t{1} << (8 * cm_type_size(type) - 1), all = 2 * sign - 1;
  if (!cm_type_is_float(type))
    return widen((key & all) - (cm_type_is_signed(type) ? sign : 0));
  uint64_t bits = (key & sign) != 0 ? key ^ sign : ~key;
  if (type == CM_FLOAT16)
    return widen(__half2float(__ushort_as_half(static_cast<uint16_t>(bits))));
  return type == CM_FLOAT32 ? widen(__uint_as_float(static_cast<unsigned>(bits))) : widen(bits);
}

// The type of the member of a CmValue that holds `type`.
__device__ inline CmType widened_type(CmType type) {
  if (cm_type_is_float(type))
    return CM_FLOAT64;
  return type == CM_UINT64 ? CM_UINT64 : CM_INT64;
}

} // namespace cm
