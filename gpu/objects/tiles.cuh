// The foreground of a frame as bits, in square tiles that a warp takes at once: a row for each
// lane.
#pragma once

#include "caps/ops/objects.h"
#include "gpu/launch.cuh"
#include "gpu/walk/value.cuh"
#include "gpu/walk/warp.cuh"

namespace cm::objects {

constexpr int tile_side = warp_lanes;

// A word for each row of each tile, the leftmost cell in the lowest bit. Bits beyond the frame are
// zero, and every frame writes them all.
struct Tiles {
  uint32_t *words;
  uint32_t across, down;

  __host__ __device__ int64_t count() const { return int64_t{across} * down; }

  __device__ int64_t word_of(uint32_t x, uint32_t y) const {
    return (int64_t{y / tile_side} * across + x / tile_side) * tile_side + y % tile_side;
  }

  // Also for a cell next to the tiles, whose coordinate may have wrapped.
  __device__ bool has(uint32_t x, uint32_t y) const {
    return x / tile_side < across && y / tile_side < down &&
           (words[word_of(x, y)] >> x % tile_side & 1) != 0;
  }

  __device__ uint2 corner_of(uint32_t tile) const {
    return {tile % across * tile_side, tile / across * tile_side};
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
