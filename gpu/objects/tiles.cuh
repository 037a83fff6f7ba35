// The foreground of a frame as bits, in square tiles that a warp takes at once: a row for each
// lane.
#pragma once

#include <algorithm>

#include "caps/ops/objects.h"
#include "gpu/divisor.cuh"
#include "gpu/launch.cuh"
#include "gpu/walk/value.cuh"
#include "gpu/walk/warp.cuh"

namespace cm::objects {

constexpr int tile_side = warp_lanes;

// A word for each row of each tile, the leftmost cell in the lowest bit. Bits beyond the frame are
// zero, and every frame writes them all.
//
// The frame is cut into panels that are a tile high. They stand side by side in one long row, and
// that is cut into tiles. Each panel begins a tile, unless that leaves much of the tiles empty:
// then the frame is folded, and one empty line parts its panels. A low frame is folded the other
// way, into one long column of panels that are a tile wide.
struct Tiles {
  uint32_t *words;
  uint32_t width, height; // of the frame
  uint32_t across, down;  // its tiles, were it not folded
  bool is_folded, is_low;
  Divisor pitch; // of the panels, in lines

  Tiles() = default;
  Tiles(const CmView &view, bool may_fold)
      : words(nullptr), width(static_cast<uint32_t>(view.width)),
        height(static_cast<uint32_t>(view.height)),
        across(static_cast<uint32_t>(divide_up(width, tile_side))),
        down(static_cast<uint32_t>(divide_up(height, tile_side))),
        is_folded(may_fold && suits_folding(view)), is_low(is_folded && height < width),
        pitch(is_folded ? std::min(width, height) + 1 : int64_t{across} * tile_side) {}

  int64_t count() const {
    return divide_up(int64_t{is_low ? across : down} * pitch.value(), tile_side);
  }

  struct Bit {
    int64_t word;
    unsigned index;
  };

  __device__ Bit bit_of(uint32_t x, uint32_t y) const {
    if (is_low)
      return {x / tile_side * pitch.value() + y, x % tile_side};
    uint32_t line = y / tile_side * pitch.value() + x;
    return {line / tile_side * tile_side + y % tile_side, line % tile_side};
  }

  // Also for a cell next to the frame, whose coordinate may have wrapped.
  __device__ bool has(uint32_t x, uint32_t y) const {
    Bit bit = bit_of(x, y);
    return x < width && y < height && (words[bit.word] >> bit.index & 1) != 0;
  }

  // The place in the frame of a tile's column and row.
  __device__ uint2 cell_at(uint32_t tile, unsigned column, unsigned row) const {
    auto [panel, line] = pitch.divide(tile * tile_side + (is_low ? row : column));
    uint32_t own = line, far = panel * tile_side + (is_low ? column : row);
    return is_low ? uint2{far, own} : uint2{own, far};
  }

  // The cells of the lane's row that lie in the same panel as that place.
  __device__ unsigned in_panel(uint32_t tile, unsigned column, unsigned row) const {
    unsigned line = is_low ? row : column;
    unsigned before = pitch.divide(tile * tile_side + line).remainder;
    unsigned lines = ~0U << (line - min(line, before)) &
                     ~0U >> (tile_side - min(line + pitch.value() - before, unsigned{tile_side}));
    return !is_low ? lines : (lines >> lane_index() & 1) != 0 ? ~0U : 0;
  }

private:
  static bool suits_folding(const CmView &view) {
    auto [side, length] = std::minmax(view.width, view.height);
    return length >= tile_side && view.stride <= UINT32_MAX &&
           5 * (side + 1) <= 4 * divide_up(side, tile_side) * tile_side;
  }
};

// A bit for each of `count` cells, from `x` on, that lies within a row of the view.
__device__ inline unsigned cells_inside(const CmView &view, int64_t x, int count) {
  int64_t inside = x < 0 ? 0 : min(max(view.width - x, int64_t{0}), int64_t{count});
  return static_cast<unsigned>((uint64_t{1} << inside) - 1);
}

// The mask's bits of the eight cells around one of the frame.
__device__ inline unsigned masked_byte(const CmView &mask, int64_t x, int64_t y) {
  return mask.data ? __ldg(static_cast<const uint8_t *>(mask.data) + y * mask.stride + x / 8) : 0;
}

__device__ inline bool is_masked(const CmView &mask, int64_t x, int64_t y) {
  return (masked_byte(mask, x, y) >> x % 8 & 1) != 0;
}

// A kernel that starts early begins so. Only then may the next one start, or all of a frame's
// kernels would take up the multiprocessors while they wait.
__device__ inline void take_turn() {
  await_predecessor();
  admit_successor();
}

// For kernels that stride over items whose number only the device knows: at most `most`.
inline Grid striding_grid(const Lane &lane, int64_t most, int items_per_block, int threads,
                          int blocks_each) {
  return {
      std::min(divide_up(most, items_per_block), int64_t{blocks_each} * lane.gpu().multiprocessors),
      dim3(threads)};
}

} // namespace cm::objects
