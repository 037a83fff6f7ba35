// The directions that keep the axes. A thread trades a chunk of cells with its mirror image, so one
// kernel serves in place and out of place.
#pragma once

#include <numeric>

#include "caps/ops/transpose.h"
#include "gpu/block.cuh"
#include "gpu/transpose/rows.cuh"

namespace cm {

struct Mirror {
  bool x, y;
  CmLumaPair luma_pair;
};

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
__global__ void __launch_bounds__(move_threads)
    mirror_chunks(Move move, Mirror mirror, unsigned blocks_across) {
  int64_t x = int64_t{blockIdx.x % blocks_across} * blockDim.x + threadIdx.x;
  int64_t y = int64_t{blockIdx.x / blocks_across} * blockDim.y + threadIdx.y;
  int64_t u = mirror.x ? move.width - 1 - x : x, v = mirror.y ? move.height - 1 - y : y;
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

// Launches only if rows are whole chunks of such units.
template <int cell_size, typename Unit>
bool launch_mirror_in(Lane &lane, Move move, Mirror mirror) {
  using Chunk = Cell<Unit, std::lcm(cell_size, int{sizeof(Unit)})>;
  if (move.alignment() % sizeof(Unit) != 0 || move.width * cell_size % Chunk::size != 0)
    return false;
  move.width = move.width * cell_size / Chunk::size;
  int64_t width = mirror.x && !mirror.y ? divide_up(move.width, 2) : move.width;
  int64_t height = mirror.y ? divide_up(move.height, 2) : move.height;
  dim3 block = block_for_rows(move_threads, width);
  auto across = static_cast<unsigned>(divide_up(width, block.x));
  launch(lane, mirror_chunks<cell_size, Chunk>, {across * divide_up(height, block.y), block}, move,
         mirror, across);
  return true;
}

template <int cell_size>
void launch_mirror(Lane &lane, const Move &move, Mirror mirror) {
  if (!launch_mirror_in<cell_size, uint4>(lane, move, mirror) &&
      !launch_mirror_in<cell_size, uint32_t>(lane, move, mirror))
    launch_mirror_in<cell_size, uint8_t>(lane, move, mirror);
}

static __global__ void __launch_bounds__(move_threads) split_pairs(const CmTransposeJob job) {
  int64_t i = int64_t{blockIdx.x} * move_threads + threadIdx.x, width = job.to[0].width;
  if (i / width < job.to[0].height)
    cm_split_pair(&job, i % width, i / width);
}

inline void launch_split_pairs(Lane &lane, const CmTransposeJob &job) {
  int64_t blocks = divide_up(job.to[0].width * job.to[0].height, move_threads);
  launch(lane, split_pairs, {blocks, move_threads}, job);
}

} // namespace cm
