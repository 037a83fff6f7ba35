// The foreground of a frame as bits, in square tiles that a warp takes at once: a row for each
// lane.
#pragma once

#include "caps/ops/objects.h"
#include "gpu/divisor.cuh"
#include "gpu/launch.cuh"
#include "gpu/walk/value.cuh"
#include "gpu/walk/warp.cuh"

namespace cm::objects {

constexpr int tile_side = warp_lanes;

// A word for each row of each tile, the leftmost cell in the lowest bit. Bits beyond the frame are
// zero, and every frame writes them all. A slender frame is folded: each tile holds several of its
// panels, which are a tile long, side by side with an empty line between them.
struct Tiles {
  uint32_t *words;
  uint32_t width, height; // of the frame
  uint32_t across, down;  // its panels
  bool is_narrow;         // rather than low
  Divisor pitch, panels;  // of a tile

  Tiles() = default;
  Tiles(const CmView &view, bool may_fold)
      : words(nullptr), width(static_cast<uint32_t>(view.width)),
        height(static_cast<uint32_t>(view.height)),
        across(static_cast<uint32_t>(divide_up(width, tile_side))),
        down(static_cast<uint32_t>(divide_up(height, tile_side))), is_narrow(width < height),
        pitch(may_fold && side() < tile_side / 2 ? side() + 1 : tile_side + 1),
        panels((tile_side + 1) / pitch.value()) {}

  __host__ __device__ uint32_t side() const { return is_narrow ? width : height; }
  int64_t count() const { return divide_up(int64_t{across} * down, panels.value()); }

  struct Bit {
    int64_t word;
    unsigned index;
  };

  __device__ Bit bit_of(uint32_t x, uint32_t y) const {
    auto [tile, panel] = panels.divide(y / tile_side * across + x / tile_side);
    unsigned shift = panel * pitch.value();
    return {int64_t{tile} * tile_side + y % tile_side + (is_narrow ? 0 : shift),
            x % tile_side + (is_narrow ? shift : 0)};
  }

  // Also for a cell next to the frame, whose coordinate may have wrapped.
  __device__ bool has(uint32_t x, uint32_t y) const {
    Bit bit = bit_of(x, y);
    return x < width && y < height && (words[bit.word] >> bit.index & 1) != 0;
  }

  __device__ uint2 corner_of(uint32_t tile) const {
    uint32_t first = tile * panels.value();
    return {first % across * tile_side, first / across * tile_side};
  }

  // Where the tile's corner would lie, were all of it like the panel with this column and row. That
  // may wrap.
  __device__ uint2 corner_seen_from(uint2 corner, unsigned column, unsigned row) const {
    unsigned panel = pitch.divide(is_narrow ? column : row).quotient;
    unsigned on = panel * tile_side, back = panel * pitch.value();
    return is_narrow ? uint2{corner.x - back, corner.y + on}
                     : uint2{corner.x + on, corner.y - back};
  }

  // The cells of the lane's row that lie in that same panel.
  __device__ unsigned in_panel(unsigned column, unsigned row) const {
    unsigned line = is_narrow ? column : row;
    unsigned lines = ~0U >> (tile_side + 1 - pitch.value())
                                << (line - pitch.divide(line).remainder);
    return is_narrow ? lines : (lines >> lane_index() & 1) != 0 ? ~0U : 0;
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
