// Swaps the axes of a square plane within its own memory. A block reads all tiles that trade places
// before it writes any.
#pragma once

#include "gpu/transpose/tiles.cuh"

namespace cm {

// Each block swaps a tile of the upper triangle with its mirror image. A row of the grid holds one
// row of the triangle from the top and one from the bottom, which together are always as long.
// Misaligned tiles take longer to write, so each has its own row of threads.
template <typename T, int crews>
__device__ __forceinline__ void swap_mirrored_tiles(const Move &move) {
  __shared__ T tiles[2];
  follow_predecessor();
  unsigned last = gridDim.x - 2;
  bool from_top = blockIdx.x > blockIdx.y;
  if (!from_top && 2 * blockIdx.y == last)
    return;
  int64_t x = int64_t{from_top ? blockIdx.x - 1 : last - blockIdx.x} * T::width;
  int64_t y = int64_t{from_top ? blockIdx.y : last - blockIdx.y} * T::width;
  if constexpr (crews == 2) {
    T &tile = tiles[threadIdx.y];
    int64_t left = threadIdx.y == 0 ? x : y, top = x + y - left;
    tile.load(move, left, top, 0);
    await_tiles();
    if (threadIdx.y == 0 || x != y)
      tile.store(move, left, top);
  } else {
    uint4 above[T::passes], below[T::passes];
    tiles[0].fetch(move, x, y, above);
    tiles[1].fetch(move, y, x, below);
    tiles[0].put(move, x, y, above);
    tiles[1].put(move, y, x, below);
    __syncthreads();
    tiles[0].store(move, x, y);
    if (x != y)
      tiles[1].store(move, y, x);
  }
}

// A quarter turn in place. Each block takes a tile of one quadrant and its three images, and moves
// them on by one place. Its rows of threads share the four.
constexpr int turns = 4, turning_crews = 2;

template <typename T, int cell_size>
__device__ __forceinline__ void rotate_tiles(const Move &move) {
  extern __shared__ uint4 rooms[];
  T *tiles = reinterpret_cast<T *>(rooms);
  auto part_of = [&](unsigned turn) {
    int side = static_cast<int>(move.width);
    int x = static_cast<int>(blockIdx.x) * T::width, y = static_cast<int>(blockIdx.y) * T::width;
    int width = min(side - side / 2 - x, T::width), height = min(side / 2 - y, T::width);
    if (turn >= 2) {
      x = side - x - width;
      y = side - y - height;
    }
    int left = turn % 2 == 0 ? x : y, top = turn % 2 == 0 ? y : side - x - width;
    return Move{{move.from[top] + int64_t{left} * cell_size, move.from.stride},
                {move.to[left] + int64_t{top} * cell_size, move.to.stride},
                turn % 2 == 0 ? width : height,
                turn % 2 == 0 ? height : width};
  };
  follow_predecessor();
#pragma unroll 1
  for (unsigned turn = threadIdx.y; turn < turns; turn += turning_crews)
    tiles[turn].load(part_of(turn), 0, 0, 0);
  await_tiles();
#pragma unroll 1
  for (unsigned turn = threadIdx.y; turn < turns; turn += turning_crews)
    tiles[turn].store(part_of(turn), 0, 0);
}

template <typename T>
void launch_mirrored_tiles(Lane &lane, const Move &move) {
  unsigned crews = move.alignment() % sector_size == 0 ? 1 : 2;
  auto tiles = static_cast<unsigned>(divide_up(move.width, T::width));
  Grid grid = {tiles + 1, dim3(move_threads, crews)};
  grid.rows = (tiles + 1) / 2;
  auto kernel = crews == 1 ? shareable<swap_mirrored_tiles<T, 1>, move_threads>()
                           : shareable<swap_mirrored_tiles<T, 2>, 2 * move_threads, 3>();
  launch(lane, Start::early, kernel, grid, move);
}

// Tiles of half the side serve a GPU with little shared memory, and a frame that has few.
template <typename C, int side>
void launch_rotated_tiles(Lane &lane, const Move &move) {
  using T = SharedTile<C, side, side>;
  constexpr int bytes = turns * sizeof(T), blocks = C::size == 1 && side > 64 ? 2 : 3;
  Grid grid = {divide_up(move.width - move.width / 2, side), dim3(move_threads, turning_crews),
               bytes};
  grid.rows = static_cast<unsigned>(divide_up(move.width / 2, side));
  if constexpr (bytes > (64 << 10) - static_shared_bytes) {
    if (bytes > lane.gpu().shared_bytes - static_shared_bytes ||
        4 * grid.blocks * grid.rows < lane.gpu().multiprocessors)
      return launch_rotated_tiles<C, side / 2>(lane, move);
  }
  if (grid.rows != 0)
    launch(lane, Start::early,
           shareable<rotate_tiles<T, C::size>, turning_crews * move_threads, blocks>(), grid, move);
}

} // namespace cm
