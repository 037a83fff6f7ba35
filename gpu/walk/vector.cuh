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
      bits |= static_cast<uint64_t>(word(2 * index + 1)) << 32;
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

// The wanted cells, one by one, from `address_of(index in the vector)`.
template <int size, typename AddressOf>
__device__ uint4 load_cells(unsigned wanted, AddressOf address_of) {
  using Unit =
      std::conditional_t<size == 1, uint8_t, std::conditional_t<size == 2, uint16_t, uint32_t>>;
  auto word = [&](int first_byte) {
    unsigned bits = 0;
#pragma unroll
    for (int i = 0; i < 4; i += int{sizeof(Unit)}) {
      int cell = (first_byte + i) / size, byte = (first_byte + i) % size;
      bits |= ((wanted >> cell & 1) != 0
                   ? __ldg(reinterpret_cast<const Unit *>(address_of(cell) + byte))
                   : 0U)
              << (8 * i);
    }
    return bits;
  };
  return {word(0), word(4), word(8), word(12)};
}

// In packed colour, `step` is more than `size`.
template <int size>
__device__ uint4 load_unaligned(const char *address, int step, unsigned wanted) {
  if (step == size)
    return load_shifted<size>(address, wanted);
  return load_cells<size>(wanted, [&](int cell) { return address + int64_t{cell} * step; });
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

// Whether each of a tile's vectors lies wholly in its region.
template <typename T>
__device__ bool has_whole_vectors(const Tile &tile) {
  return tile.form == CM_REGION_RECTANGLE && ((tile.x | tile.width) & (vector_cells<T> - 1)) == 0;
}

// Follows a thread's vectors through the padding of a frame that is walked flat.
class GapCursor {
public:
  GapCursor() = default;

  // From the `first` cell of the walk, by `cells` at a time.
  __device__ GapCursor(const Gaps &gaps, int64_t first, int cells)
      : to_next_row_(gaps.period - static_cast<int>(first % gaps.period)),
        step_(cells % gaps.period) {}

  // The cells that are left of this row, and those of the rows after it.
  __device__ unsigned members(const Gaps &gaps) const {
    return __funnelshift_lc(~0U, 0, max(to_next_row_ - gaps.length, 0)) |
           __funnelshift_lc(0, gaps.pattern, to_next_row_);
  }

  __device__ void advance(const Gaps &gaps) {
    to_next_row_ -= step_;
    to_next_row_ += to_next_row_ <= 0 ? gaps.period : 0;
  }

private:
  int to_next_row_ = 0, step_ = 0;
};

template <typename T>
__device__ bool is_coded(const CmView &view) {
  return std::is_same_v<T, uint16_t> && (view.swapped || view.shift != 0);
}

// Undoes the byte order and the padding bits of 16-bit video.
template <typename T>
__device__ Vector decode(const CmView &view, Vector vector) {
  if (is_coded<T>(view)) {
    unsigned order = view.swapped ? 0x2301 : 0x3210, kept = (0xffffU >> view.shift) * 0x10001;
    auto plain = [&](unsigned word) { return __byte_perm(word, 0, order) >> view.shift & kept; };
    uint4 &words = vector.words;
    words = {plain(words.x), plain(words.y), plain(words.z), plain(words.w)};
  }
  return vector;
}

} // namespace cm
