// Cells as keys that order as they do, and the middle one of a window.
#pragma once

#include "caps/ops/median.h"
#include "gpu/filter/tile.cuh"

namespace cm::filter {

// Calls `body` with a zero of the unsigned type that is as wide as a cell.
template <typename Key, typename Body>
__device__ void with_width(CmType type, Body body) {
  if constexpr (sizeof(Key) == 8)
    body(uint64_t{});
  else if (type == CM_UINT16 || type == CM_INT16 || type == CM_FLOAT16)
    body(uint16_t{});
  else if (type == CM_UINT8 || type == CM_INT8)
    body(uint8_t{});
  else
    body(uint32_t{});
}

// Of the cells that `load` gives. Returns which are invalid by their value.
template <typename Key, int N, typename Load>
__device__ unsigned read_keys(const CmFilterJob &job, const CmKeys &order, Key (&keys)[N],
                              Load load) {
  with_width<Key>(job.from.type, [&](auto zero) {
    decltype(zero) cells[N];
    load(cells);
#pragma unroll
    for (int i = 0; i < N; i++)
      keys[i] = cells[i];
  });
  if (order.sign != 0) {
#pragma unroll
    for (Key &key : keys)
      key = CM_KEY_OF(key, static_cast<Key>(order.sign), static_cast<Key>(order.magnitude));
  }
  unsigned invalid = 0;
  if (!job.valid.everything) {
    Key low = static_cast<Key>(order.low), high = static_cast<Key>(order.high);
#pragma unroll
    for (int i = 0; i < N; i++)
      invalid |= unsigned{keys[i] < low || keys[i] > high} << i;
  }
  return invalid;
}

template <typename Key, int N>
__device__ void write_keys(const CmView &to, const CmKeys &order, int64_t x, int64_t y,
                           Key (&keys)[N], unsigned chosen = ~0U) {
  if (order.sign != 0) {
#pragma unroll
    for (Key &key : keys)
      key = CM_BITS_OF(key, static_cast<Key>(order.sign), static_cast<Key>(order.magnitude));
  } else if (sizeof(Key) == 4 && to.swapped) {
#pragma unroll
    for (Key &key : keys)
      key = __byte_perm(static_cast<unsigned>(key), 0, 0x4401);
  }
  with_width<Key>(to.type,
                  [&](auto zero) { write_column<decltype(zero)>(to, x, y, keys, chosen); });
}

template <typename Key>
__device__ Key midway(const CmKeys &order, Key lower, Key upper) {
  if (!cm_type_is_float(order.type))
    return static_cast<Key>(cm_key_midway(lower, upper));
  Key sign = static_cast<Key>(order.sign), magnitude = static_cast<Key>(order.magnitude);
  Key a = CM_BITS_OF(lower, sign, magnitude), b = CM_BITS_OF(upper, sign, magnitude), bits;
  if constexpr (sizeof(Key) == 8)
    bits = __double_as_longlong(cm_midway(__longlong_as_double(a), __longlong_as_double(b)));
  else if (order.type == CM_FLOAT32)
    bits = __float_as_uint(static_cast<float>(cm_midway(__uint_as_float(a), __uint_as_float(b))));
  else
    bits = __half_as_ushort(__double2half(
        cm_midway(__half2float(__ushort_as_half(a)), __half2float(__ushort_as_half(b)))));
  return CM_KEY_OF(bits, sign, magnitude);
}

struct Network {
  int count = 0;
  uint8_t first[400] = {}, second[400] = {};

  constexpr explicit Network(int items) {
    CM_FOR_EACH_EXCHANGE(items, i, j) {
      first[count] = i;
      second[count++] = j;
    }
  }
};

template <int items>
constexpr Network network(items);

template <int i, int j, typename Key>
__device__ void exchange(Key *keys) {
  Key lower = min(keys[i], keys[j]);
  keys[j] = max(keys[i], keys[j]);
  keys[i] = lower;
}

// The compiler drops the exchanges that do not lead to the middle.
template <int items, typename Key, int... step>
__device__ Key middle_of(Key *keys, std::integer_sequence<int, step...> /*steps*/) {
  const int done[] = {
      (exchange<network<items>.first[step], network<items>.second[step]>(keys), 0)...};
  static_cast<void>(done);
  return keys[items / 2];
}

// Invalid cells count as the least and the greatest key in turn, which leaves the median in the
// middle. An odd number of them leaves one of the middle two, by which they begin with.
// `key_at(u, v)` gives the window's cells, and `invalid` has the bit u × size + v for each.
template <typename Key, int size, typename KeyAt>
__device__ Key median_of(const CmKeys &order, uint64_t invalid, bool replaces_invalid,
                         KeyAt key_at) {
  constexpr int items = size * size;
  if (replaces_invalid ? __popcll(invalid) == items : invalid >> items / 2 & 1)
    return cm_key_left_invalid(&order, key_at(size / 2, size / 2));

  Key lower = 0, upper = 0;
#pragma unroll 1
  for (int pass = 0; pass <= __popcll(invalid) % 2; pass++) {
    Key window[items], filler = pass == 0 ? 0 : ~Key{0};
#pragma unroll
    for (int i = 0; i < items; i++)
      window[i] = key_at(i / size, i % size);
    if (invalid != 0) {
#pragma unroll
      for (int i = 0; i < items; i++) {
        if (invalid >> i & 1) {
          window[i] = filler;
          filler = ~filler;
        }
      }
    }
    upper = middle_of<items>(window, std::make_integer_sequence<int, network<items>.count>());
    lower = pass == 0 ? upper : lower;
  }
  return lower == upper ? lower : midway(order, lower, upper);
}

template <typename Key>
__device__ Key middle_of_three(Key a, Key b, Key c) {
  return max(min(a, b), min(max(a, b), c));
}

template <typename Key>
struct SortedThree {
  Key low, middle, high;

  SortedThree() = default;
  __device__ SortedThree(Key a, Key b, Key c) : low(min(min(a, b), c)), high(max(max(a, b), c)) {
    middle = a + b + c - low - high;
  }
};

template <typename Key>
__device__ Key middle_of_nine(const SortedThree<Key> *three) {
  return middle_of_three(max(max(three[0].low, three[1].low), three[2].low),
                         middle_of_three(three[0].middle, three[1].middle, three[2].middle),
                         min(min(three[0].high, three[1].high), three[2].high));
}

} // namespace cm::filter
