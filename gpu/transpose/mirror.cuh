// The directions that keep the axes, where rows are aligned. A thread trades a chunk of cells with
// its mirror image, so one kernel serves in place and out of place.
#pragma once

#include "gpu/block.cuh"
#include "gpu/transpose/rows.cuh"

namespace cm {

template <int cell_size, typename Chunk>
__device__ Chunk reversed(const Chunk &chunk, CmLumaPair luma_pair) {
  uint8_t in[Chunk::size], out[Chunk::size];
  memcpy(in, &chunk, sizeof in);
#pragma unroll
  for (int i = 0; i < Chunk::size; i++) {
    int cell = Chunk::size - cell_size - i / cell_size * cell_size, byte = i % cell_size;
    out[i] = in[cell + byte];
    if constexpr (cell_size == 4) {
      if (luma_pair == (byte % 2 ? CM_LUMA_PAIR_ODD_BYTES : CM_LUMA_PAIR_EVEN_BYTES))
        out[i] = in[cell + (byte ^ 2)];
    }
  }
  Chunk result;
  memcpy(&result, out, sizeof out);
  return result;
}

// The move's width is in chunks.
template <int cell_size, typename Chunk>
__device__ __forceinline__ void mirror_chunks(const Move &move, const Mirror &mirror,
                                              unsigned blocks_across) {
  int64_t x = int64_t{blockIdx.x % blocks_across} * blockDim.x + threadIdx.x;
  int64_t y = int64_t{blockIdx.x / blocks_across} * blockDim.y + threadIdx.y;
  int64_t u = mirror.x ? move.width - 1 - x : x, v = mirror.y ? move.height - 1 - y : y;
  follow_predecessor();
  if (x >= move.width || y >= move.height || y > v || (y == v && x > u))
    return;
  Chunk near = reinterpret_cast<const Chunk *>(move.from[y])[x];
  Chunk far = reinterpret_cast<const Chunk *>(move.from[v])[u];
  if (mirror.x) {
    near = reversed<cell_size>(near, mirror.luma_pair);
    far = reversed<cell_size>(far, mirror.luma_pair);
  }
  reinterpret_cast<Chunk *>(move.to[y])[x] = far;
  if (x != u || y != v)
    reinterpret_cast<Chunk *>(move.to[v])[u] = near;
}

// Launches only if rows are whole, aligned chunks.
template <int cell_size>
bool try_mirror_chunks(Lane &lane, Move move, Mirror mirror) {
  using Chunk = Cell<uint4, vector_size>;
  if (move.alignment() % vector_size != 0 || move.width * cell_size % Chunk::size != 0)
    return false;
  move.width = move.width * cell_size / Chunk::size;
  int64_t width = mirror.x && !mirror.y ? divide_up(move.width, 2) : move.width;
  int64_t height = mirror.y ? divide_up(move.height, 2) : move.height;
  dim3 block = block_for_rows(move_threads, width);
  auto across = static_cast<unsigned>(divide_up(width, block.x));
  launch(lane, Start::early, shareable<mirror_chunks<cell_size, Chunk>, move_threads>(),
         {across * divide_up(height, block.y), block}, move, mirror, across);
  return true;
}

constexpr int split_cells = 4; // of a thread

// cm_split_pair() in words. The move's width is the output's, and `last` the input's last column.
template <typename C>
__device__ __forceinline__ void split_pairs(const Move &move, const Mirror &mirror, int last,
                                            unsigned blocks_across) {
  int64_t left = int64_t{blockIdx.x % blocks_across} * blockDim.x * split_cells + threadIdx.x;
  int64_t y = int64_t{blockIdx.x / blocks_across} * blockDim.y + threadIdx.y;
  follow_predecessor();
  if (y >= move.height)
    return;
  auto read = [&](int64_t x) {
    int column = static_cast<int>(min(x, int64_t{last}));
    C cell = reinterpret_cast<const C *>(move.from[y])[mirror.x ? last - column : column];
    return __byte_perm(bits_as<unsigned>(cell), 0, mirror.byte_order());
  };
  unsigned words[split_cells],
      order = mirror.luma_pair == CM_LUMA_PAIR_EVEN_BYTES ? 0x3412 : 0x5230;
#pragma unroll
  for (int i = 0; i < split_cells; i++)
    words[i] = __byte_perm(read(left + i * blockDim.x), read(left + i * blockDim.x + 1), order);
#pragma unroll
  for (int i = 0; i < split_cells; i++) {
    if (left + i * blockDim.x < move.width)
      reinterpret_cast<C *>(move.to[y])[left + i * blockDim.x] = bits_as<C>(words[i]);
  }
}

inline void launch_split_pairs(Lane &lane, const CmPlane &from, const CmPlane &to, Mirror mirror) {
  Move move = {rows_of(from, mirror.y), rows_of(to), to.width, to.height};
  dim3 block = block_for_rows(move_threads, divide_up(to.width, split_cells));
  auto across = static_cast<unsigned>(divide_up(to.width, int64_t{block.x} * split_cells));
  auto kernel = move.alignment() % 4 == 0
                    ? shareable<split_pairs<Cell<uint32_t, 4>>, move_threads>()
                    : shareable<split_pairs<Cell<uint8_t, 4>>, move_threads>();
  launch(lane, Start::early, kernel, {across * divide_up(to.height, block.y), block}, move, mirror,
         static_cast<int>(from.width - 1), across);
}

} // namespace cm
