#include "gpu/filter/median.cuh"

#include "caps/ops/median.h"
#include "gpu/filter/tile.cuh"

namespace cm::filter {
namespace {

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

// Returns which cells are invalid.
template <typename Key, int N>
__device__ unsigned read_keys(const CmFilterJob &job, const CmKeys &order, int64_t x, int64_t top,
                              Key (&keys)[N]) {
  __shared__ Rows<N> lines;
  lines.find(job.from, top);
  x = cm_mirrored(x, job.from.width);
  with_width<Key>(job.from.type, [&](auto zero) {
    decltype(zero) cells[N];
    lines.load(job.from, x, cells);
#pragma unroll
    for (int i = 0; i < N; i++)
      keys[i] = cells[i];
  });
  if (order.sign != 0) {
#pragma unroll
    for (Key &key : keys)
      key = CM_KEY_OF(key, static_cast<Key>(order.sign), static_cast<Key>(order.magnitude));
  }
  unsigned invalid = lines.masked(job.mask, x);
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
                           Key (&keys)[N]) {
  if (order.sign != 0) {
#pragma unroll
    for (Key &key : keys)
      key = CM_BITS_OF(key, static_cast<Key>(order.sign), static_cast<Key>(order.magnitude));
  } else if (sizeof(Key) == 4 && to.swapped) {
#pragma unroll
    for (Key &key : keys)
      key = __byte_perm(static_cast<unsigned>(key), 0, 0x4401);
  }
  with_width<Key>(to.type, [&](auto zero) { write_column<decltype(zero)>(to, x, y, keys); });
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

template <typename Key, int size>
struct Tile {
  Key keys[rows + size - 1][columns];
  unsigned invalid[columns];
};

// Invalid cells count as the least and the greatest key in turn, which leaves the median in the
// middle. An odd number of them leaves one of the middle two, by which they begin with.
template <typename Key, int size>
__device__ Key median_at(const Tile<Key, size> &tile, const CmKeys &order, int column, int row,
                         bool replaces_invalid) {
  constexpr int items = size * size;
  uint64_t invalid = 0;
#pragma unroll
  for (int u = 0; u < size; u++)
    invalid |= uint64_t{tile.invalid[column + u] >> row & ((1U << size) - 1)} << u * size;
  if (replaces_invalid ? __popcll(invalid) == items : invalid >> items / 2 & 1)
    return cm_key_left_invalid(&order, tile.keys[row + size / 2][column + size / 2]);

  Key lower = 0, upper = 0;
#pragma unroll 1
  for (int pass = 0; pass <= __popcll(invalid) % 2; pass++) {
    Key window[items], filler = pass == 0 ? 0 : ~Key{0};
#pragma unroll
    for (int i = 0; i < items; i++)
      window[i] = tile.keys[row + i % size][column + i / size];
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

// Each row of three is sorted once, for the three windows that have it.
template <typename Key>
__device__ void medians_of_nine(const Tile<Key, 3> &tile, int column, Key (&medians)[rows]) {
  Key low[rows + 2], middle[rows + 2], high[rows + 2];
#pragma unroll
  for (int row = 0; row < rows + 2; row++) {
    Key a = tile.keys[row][column], b = tile.keys[row][column + 1], c = tile.keys[row][column + 2];
    low[row] = min(min(a, b), c);
    high[row] = max(max(a, b), c);
    middle[row] = a + b + c - low[row] - high[row];
  }
#pragma unroll
  for (int row = 0; row < rows; row++) {
    medians[row] = middle_of_three(max(max(low[row], low[row + 1]), low[row + 2]),
                                   middle_of_three(middle[row], middle[row + 1], middle[row + 2]),
                                   min(min(high[row], high[row + 1]), high[row + 2]));
  }
}

// Writes a thread's column as if all cells were valid, where there is a quick way. Returns the rows
// that are still to be done.
template <typename Key, int size>
__device__ unsigned write_quickly(const Tile<Key, size> &tile, const CmFilterJob &job,
                                  const CmKeys &order, int64_t x, int64_t y) {
  int column = static_cast<int>(threadIdx.x);
  Key results[rows];
  unsigned rest = 0;
  if (job.filter == CM_FILTER_REPAIR) {
#pragma unroll
    for (int row = 0; row < rows; row++)
      results[row] = tile.keys[row + size / 2][column + size / 2];
    rest = tile.invalid[column + size / 2] >> size / 2;
  } else if constexpr (size == 3) {
    medians_of_nine(tile, column, results);
    rest = tile.invalid[column] | tile.invalid[column + 1] | tile.invalid[column + 2];
    rest |= rest >> 1 | rest >> 2;
  } else {
    return ~0U;
  }
  write_keys(job.to, order, x, y, results);
  return rest;
}

// Which of 32 cells from (x, top) downwards lie beyond the frame.
__device__ unsigned beyond(const CmView &view, int64_t x, int64_t top) {
  if (x < 0 || x >= view.width)
    return ~0U;
  return (top < 0 ? ~(~0U << -top) : 0) | (view.height - top < 32 ? ~0U << (view.height - top) : 0);
}

template <typename Key, int size>
__device__ __forceinline__ void median_tile(const CmFilterJob &job, const CmKeys &order) {
  constexpr int radius = size / 2;
  __shared__ Tile<Key, size> tile;
  Corner corner = corner_of_tile(job.to, radius);
  int column = static_cast<int>(threadIdx.x);
  int64_t x = corner.x + column;
  bool repairs = job.filter == CM_FILTER_REPAIR;
  Key keys[rows + 2 * radius];
  unsigned invalid = read_keys(job, order, x - radius, corner.y - radius, keys);
  tile.invalid[column] = invalid | (repairs ? beyond(job.from, x - radius, corner.y - radius) : 0);
#pragma unroll
  for (int row = 0; row < rows + 2 * radius; row++)
    tile.keys[row][column] = keys[row];
  __syncthreads();
  if (column >= tile_width(radius) || x >= job.to.width)
    return;

  unsigned inside = ~(~0U << min(job.to.height - corner.y, int64_t{rows}));
  for (unsigned rest = write_quickly(tile, job, order, x, corner.y) & inside; rest != 0;
       rest &= rest - 1) {
    int row = __ffs(static_cast<int>(rest)) - 1;
    Key median[] = {median_at(tile, order, column, row, repairs)};
    write_keys(job.to, order, x, corner.y + row, median);
  }
}

template <typename Key>
auto kernel_for(int size) {
  return size == 3   ? shareable<median_tile<Key, 3>, columns>()
         : size == 5 ? shareable<median_tile<Key, 5>, columns>()
                     : shareable<median_tile<Key, 7>, columns>();
}

} // namespace

void take_medians(Lane &lane, const CmFilterJob &job) {
  auto kernel = cm_type_size(job.from.type) == 8 ? kernel_for<uint64_t>(job.size)
                                                 : kernel_for<uint32_t>(job.size);
  launch(lane, Start::early, kernel, grid_of_tiles(job.to, job.size / 2), job,
         cm_keys_new(job.from.type, &job.valid));
}

} // namespace cm::filter
