// How kernels read a tile: 16 bytes of cells at a time, each with a bit that says whether it
// belongs to the region.
#pragma once

#include "gpu/walk/tile.cuh"
#include "gpu/walk/value.cuh"

namespace cm {

template <typename T>
constexpr int vector_cells = vector_bytes / sizeof(T);

template <typename T>
constexpr unsigned all_cells = (1U << vector_cells<T>)-1;

struct Vector {
  uint4 words;
  unsigned members; // the other cells hold anything

  __device__ unsigned word(int index) const {
    return index == 0 ? words.x : index == 1 ? words.y : index == 2 ? words.z : words.w;
  }

  __device__ bool has(int index) const { return (members >> index & 1) != 0; }

  template <typename T>
  __device__ T cell(int index) const {
    constexpr int size = sizeof(T);
    uint64_t bits = word(index * size / 4) >> (8 * (index * size % 4));
    if constexpr (size == 8)
      bits |= uint64_t{word(2 * index + 1)} << 32;
    T value;
    memcpy(static_cast<void *>(&value), &bits, size);
    return value;
  }
};

// Cells side by side at any address, from the aligned 16 bytes that hold the wanted ones.
template <int size>
__device__ uint4 load_shifted(const char *address, unsigned wanted) {
  int offset = static_cast<int>(reinterpret_cast<uintptr_t>(address) % vector_bytes);
  const uint4 *around = reinterpret_cast<const uint4 *>(address - offset);
  int start = offset + (__ffs(static_cast<int>(wanted)) - 1) * size;
  int end = offset + (32 - __clz(static_cast<int>(wanted))) * size;
  uint4 low = start < vector_bytes ? __ldg(around) : uint4{};
  uint4 high = end > vector_bytes ? __ldg(around + 1) : uint4{};
  if ((offset & 8) != 0) {
    low = {low.z, low.w, high.x, high.y};
    high = {high.z, high.w, 0, 0};
  }
  if ((offset & 4) != 0) {
    low = {low.y, low.z, low.w, high.x};
    high.x = high.y;
  }
  unsigned shift = 8 * (offset % 4);
  return {__funnelshift_r(low.x, low.y, shift), __funnelshift_r(low.y, low.z, shift),
          __funnelshift_r(low.z, low.w, shift), __funnelshift_r(low.w, high.x, shift)};
}

// Cells with others between them, as in packed colour.
template <int size>
__device__ uint4 load_spaced(const char *address, int step, unsigned wanted) {
  using Unit =
      std::conditional_t<size == 1, uint8_t, std::conditional_t<size == 2, uint16_t, uint32_t>>;
  auto word = [&](int first_byte) {
    unsigned bits = 0;
#pragma unroll
    for (int i = 0; i < 4; i += int{sizeof(Unit)}) {
      int cell = (first_byte + i) / size;
      const char *unit = address + int64_t{cell} * step + (first_byte + i) % size;
      bits |= ((wanted >> cell & 1) != 0 ? __ldg(reinterpret_cast<const Unit *>(unit)) : 0U)
              << (8 * i);
    }
    return bits;
  };
  return {word(0), word(4), word(8), word(12)};
}

template <int size>
__device__ uint4 load_unaligned(const char *address, int step, unsigned wanted) {
  return step == size ? load_shifted<size>(address, wanted)
                      : load_spaced<size>(address, step, wanted);
}

// The column where a tile's `index`th vector across begins. It may lie left of the tile.
template <typename T>
__device__ int64_t vector_column(const Tile &tile, int index) {
  return int64_t{tile.x & -vector_cells<T>} + int64_t{index} * vector_cells<T>;
}

// Which cells of a tile's `index`th vector across lie in its box.
template <typename T>
__device__ unsigned cells_in_box(const Tile &tile, int index) {
  int start = (tile.x & (vector_cells<T> - 1)) - index * vector_cells<T>;
  int end = min(max(start + tile.width, 0), vector_cells<T>);
  return ((1U << end) - 1) & ~0U << max(start, 0);
}

// A vector of a tile. None of its cells is touched where `in_box` is 0.
struct Place {
  int64_t x;
  int row;
  unsigned in_box;
};

// Starts the loads of a batch of vectors, at the places that `next()` gives in turn. Pass each
// through decode() when it is needed.
template <typename T, int batch, typename Next>
__device__ __forceinline__ void load_vectors(const Source &source, const Tile &tile,
                                             Vector (&vectors)[batch], Next next) {
  const CmView &view = source.view;
  const char *top = static_cast<const char *>(view.data) + tile.y * view.stride;
  auto members = [&](Place place) {
    if (tile.form != CM_REGION_BITMAP || place.in_box == 0)
      return place.in_box;
    int64_t word = tile.first + int64_t{place.row} * tile.words_per_row + (place.x >> 4);
    return place.in_box & __ldg(source.words + word) >> (place.x & 15);
  };
  if (source.aligned) {
    Place places[batch];
#pragma unroll
    for (int i = 0; i < batch; i++) {
      places[i] = next();
      const char *address = top + places[i].row * view.stride + places[i].x * int{sizeof(T)};
      vectors[i].members = places[i].in_box;
      if (places[i].in_box != 0)
        vectors[i].words = __ldg(reinterpret_cast<const uint4 *>(address));
    }
    if (tile.form == CM_REGION_BITMAP)
#pragma unroll
      for (int i = 0; i < batch; i++)
        vectors[i].members = members(places[i]);
    return;
  }
  // Too long to unroll, so the vectors move up through their registers.
#pragma unroll 1
  for (int turn = 0; turn < batch; turn++) {
#pragma unroll
    for (int i = 0; i + 1 < batch; i++)
      vectors[i] = vectors[i + 1];
    Place place = next();
    const char *address = top + place.row * view.stride + place.x * view.step;
    vectors[batch - 1].members = members(place);
    if (place.in_box != 0)
      vectors[batch - 1].words = load_unaligned<sizeof(T)>(address, view.step, place.in_box);
  }
}

// Undoes the byte order and the padding bits of 16-bit video.
template <typename T>
__device__ Vector decode(const CmView &view, Vector vector) {
  if constexpr (std::is_same_v<T, uint16_t>)
    if (view.swapped || view.shift != 0) {
      unsigned order = view.swapped ? 0x2301 : 0x3210, kept = (0xffffU >> view.shift) * 0x10001;
      auto plain = [&](unsigned word) { return __byte_perm(word, 0, order) >> view.shift & kept; };
      uint4 &words = vector.words;
      words = {plain(words.x), plain(words.y), plain(words.z), plain(words.w)};
    }
  return vector;
}

// Calls `body(cell)` once for each cell of a tile, valid or not, in some thread of the block. Each
// thread keeps `batch` loads in flight, and the body is compiled that many times a vector.
template <typename T, int batch, typename Body>
__device__ void for_each_cell(const Source &source, const Tile &tile, Body body) {
  int thread = static_cast<int>(threadIdx.x), threads = static_cast<int>(blockDim.x);
  if (tile.form == CM_REGION_LIST) {
#pragma unroll 2
    for (int index = thread; index < tile.width; index += threads) {
      CmCell cell = source.cells[tile.first + index];
      body(load_cell<T>(source.view, cell.x, cell.y));
    }
    return;
  }
  int across = ((tile.x & (vector_cells<T> - 1)) + tile.width - 1) / vector_cells<T> + 1;
  int index = thread % across, row = thread / across;
  int index_step = threads % across, row_step = threads / across;
  while (row < tile.height) {
    Vector vectors[batch] = {};
    load_vectors<T>(source, tile, vectors, [&] {
      Place place{vector_column<T>(tile, index), row,
                  row < tile.height ? cells_in_box<T>(tile, index) : 0};
      bool wraps = index + index_step >= across;
      index += index_step - (wraps ? across : 0);
      row += row_step + (wraps ? 1 : 0);
      return place;
    });
#pragma unroll
    for (const Vector &stored : vectors) {
      if (stored.members == 0)
        continue;
      Vector vector = decode<T>(source.view, stored);
#pragma unroll
      for (int cell = 0; cell < vector_cells<T>; cell++)
        if (vector.has(cell))
          body(vector.cell<T>(cell));
    }
  }
}

} // namespace cm
