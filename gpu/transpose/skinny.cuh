// Swaps the axes of a plane with a side so short that tiles would be mostly empty. A block takes
// that whole side, so its scattered reads share their lines in the L1 cache.
#pragma once

#include "gpu/transpose/rows.cuh"

namespace cm {

constexpr int skinny_side = 16;
constexpr int patch_passes = 8, patch_cells = patch_passes * move_threads;

// A block's part of the output.
struct Patch {
  unsigned width, height;
  unsigned reciprocal; // of the width, in units of 1 / patch_cells²: exact for every cell
  bool along_x;        // which way the blocks follow each other
};

template <typename C>
__global__ void __launch_bounds__(move_threads) transpose_skinny(Move move, Patch patch) {
  int64_t left = patch.along_x ? int64_t{blockIdx.x} * patch.width : 0;
  int64_t top = patch.along_x ? 0 : int64_t{blockIdx.x} * patch.height;
  auto width = static_cast<unsigned>(min(move.height - left, int64_t{patch.width}));
  auto height = static_cast<unsigned>(min(move.width - top, int64_t{patch.height}));
  auto for_each_cell = [&](auto visit) {
#pragma unroll
    for (int pass = 0; pass < patch_passes; pass++) {
      unsigned i = pass * move_threads + threadIdx.x;
      unsigned y = uint64_t{i} * patch.reciprocal / (patch_cells * patch_cells);
      unsigned x = i - y * patch.width;
      if (x < width && y < height)
        visit(pass, x, y);
    }
  };
  Rows from = {move.from[left] + top * C::size, move.from.stride};
  Rows to = {move.to[top] + left * C::size, move.to.stride};
  C cells[patch_passes];
  for_each_cell([&](int pass, unsigned x, unsigned y) {
    cells[pass] = reinterpret_cast<const C *>(from[x])[y];
  });
  for_each_cell(
      [&](int pass, unsigned x, unsigned y) { reinterpret_cast<C *>(to[y])[x] = cells[pass]; });
}

template <typename C>
void launch_skinny(Lane &lane, const Move &move) {
  bool along_x = move.width <= move.height;
  auto side = static_cast<unsigned>(along_x ? move.width : move.height);
  unsigned span = patch_cells / side / 32 * 32;
  Patch patch = {along_x ? span : side, along_x ? side : span, 0, along_x};
  patch.reciprocal = divide_up(patch_cells * patch_cells, patch.width);
  int64_t blocks = divide_up(along_x ? move.height : move.width, span);
  launch(lane, transpose_skinny<C>, {blocks, move_threads}, move, patch);
}

} // namespace cm
