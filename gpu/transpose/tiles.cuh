// Swaps axes through tiles in shared memory. Both sides move whole aligned 16-byte vectors whatever
// the plane's alignment: a tile keeps each input row at its own offset within a vector, and each
// output vector is gathered from the rows that it spans.
#pragma once

#include <cuda_pipeline.h>

#include "gpu/transpose/rows.cuh"

namespace cm {

constexpr int vector_size = sizeof(uint4);

// The hint brings the next tile's part of the row into the L2 cache too, in the same visit to the
// memory. On an H100 that is worth 2% in place, where half of the tiles go across the rows.
__device__ inline void queue_vector(char *shared, const char *global) {
#if __CUDA_ARCH__ >= 800
  auto address = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16;" ::"r"(address), "l"(global)
               : "memory");
#else
  __pipeline_memcpy_async(shared, global, vector_size);
#endif
}

// `width` by `height` input cells, which become `width` runs of output. With a `boundary`, each run
// is moved back to begin at a multiple of it, so that no two blocks write parts of one vector; the
// tile then also holds the rows above it that this takes.
template <typename C, int tile_width, int tile_height, int boundary = 0>
class SharedTile {
public:
  static constexpr int width = tile_width, height = tile_height;
  static constexpr int rows_above = divide_up(boundary, C::size);

  // How far the runs can lie before their tile, in cells.
  __host__ static int lag(const Rows &to) {
    return boundary != 0 && (to.alignment() & (boundary - 1)) != 0 ? rows_above : 0;
  }

  // Queues the loads of the tile at input cell (x, y).
  __device__ void load(const Move &move, int64_t x, int64_t y, int lag) {
    const char *corner = move.from[y - rows_above] + x * C::size;
    int first = y == 0 ? rows_above : rows_above - lag;
    int end = rows_above + static_cast<int>(min(move.height - y, int64_t{height}));
    int bytes = static_cast<int>(min(move.width - x, int64_t{width})) * C::size;
#pragma unroll
    for (int pass = 0; pass < divide_up(rows * row_vectors, move_threads); pass++) {
      unsigned i = pass * move_threads + threadIdx.x;
      int row = i / row_vectors, at = i % row_vectors * vector_size;
      const char *start = corner + row * move.from.stride;
      int inset = reinterpret_cast<uintptr_t>(start) % vector_size;
      if (row >= first && row < end && at < inset + bytes)
        queue_vector(bytes_ + row_start(row) + at, start - inset + at);
    }
  }

  // Eight threads write 128 bytes of a run. A thread's runs lie 32 rows apart and so are aligned
  // alike, which lets them share one set of addresses in the tile.
  __device__ void store(const Move &move, int64_t x, int64_t y) const {
    int column = threadIdx.x / run_threads;
    Runs runs;
    runs.first = move.to[x + column] + y * C::size;
    runs.stride = runs_apart * move.to.stride;
    runs.columns_left = static_cast<int>(min(move.width - x, int64_t{width})) - column;
    runs.source = bytes_ + column * C::size;
    runs.input_corner = reinterpret_cast<uintptr_t>(move.from[y - rows_above] + x * C::size);
    runs.input_stride = static_cast<unsigned>(move.from.stride);

    // Bytes from the start of a run: all that is this block's to write, and its whole vectors.
    int shift = reinterpret_cast<uintptr_t>(runs.first) % (boundary ? boundary : vector_size);
    int begin = boundary && y > 0 ? -shift : 0;
    int end = static_cast<int>(
        min((move.height - y) * C::size, int64_t{boundary ? run_bytes - shift : run_bytes}));
    int head = min(begin + (-(begin + shift) & (vector_size - 1)), end);
    int tail = max(end - ((end + shift) & (vector_size - 1)), head);
#pragma unroll
    for (int pass = 0; pass < divide_up(run_bytes, run_threads * vector_size); pass++) {
      int at = head + (pass * run_threads + threadIdx.x % run_threads) * vector_size;
      if (at < tail)
        store_vectors(runs, at);
    }
    store_units(runs, begin, head);
    store_units(runs, tail, end);
  }

private:
  using Unit = typename C::Unit;
  static constexpr int rows = rows_above + height;
  static constexpr int row_vectors = width * C::size / vector_size + 1;
  static constexpr int run_bytes = height * C::size;
  static constexpr int run_threads = 8, runs_apart = move_threads / run_threads;
  static constexpr int thread_runs = width / runs_apart;
  static constexpr int unit_size = sizeof(Unit), vector_units = vector_size / unit_size;

  // The runs of one thread.
  struct Runs {
    char *first;
    int64_t stride;
    int columns_left;
    const char *source;
    unsigned input_corner, input_stride; // their low bits

    __device__ bool has(int run) const { return run * runs_apart < columns_left; }

    // The unit that belongs `at` bytes from the start of a run.
    __device__ Unit gather(int run, int at) const {
      unsigned byte = at + rows_above * C::size, row = byte / C::size;
      unsigned inset = (input_corner + row * input_stride) % vector_size;
      const char *cell = source + row_start(row) + inset + byte % C::size;
      return *reinterpret_cast<const Unit *>(cell + run * runs_apart * C::size);
    }
  };

  // Rows slip by one vector for each vector of output, so that a run's threads read different
  // banks.
  __host__ __device__ static constexpr unsigned row_start(unsigned row) {
    return (row * row_vectors + row * C::size / vector_size) * vector_size;
  }

  __device__ static void store_vectors(const Runs &runs, int at) {
    Unit units[thread_runs][vector_units];
#pragma unroll
    for (int i = 0; i < vector_units; i++) {
#pragma unroll
      for (int run = 0; run < thread_runs; run++)
        units[run][i] = runs.gather(run, at + i * unit_size);
    }
#pragma unroll
    for (int run = 0; run < thread_runs; run++) {
      uint4 vector;
      memcpy(&vector, units[run], sizeof vector);
      if (runs.has(run))
        *reinterpret_cast<uint4 *>(runs.first + run * runs.stride + at) = vector;
    }
  }

  __device__ static void store_units(const Runs &runs, int begin, int end) {
#pragma unroll 1
    for (int at = begin + threadIdx.x % run_threads * unit_size; at < end;
         at += run_threads * unit_size) {
#pragma unroll
      for (int run = 0; run < thread_runs; run++) {
        if (runs.has(run))
          *reinterpret_cast<Unit *>(runs.first + run * runs.stride + at) = runs.gather(run, at);
      }
    }
  }

  alignas(vector_size) char bytes_[row_start(rows)];
};

__device__ inline void await_tiles() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
}

// Consecutive blocks go down the input, and so along the rows of the output.
template <typename T>
__global__ void __launch_bounds__(move_threads)
    transpose_tiles(Move move, unsigned tiles_down, int lag) {
  __shared__ T tile;
  int64_t x = int64_t{blockIdx.x / tiles_down} * T::width;
  int64_t y = int64_t{blockIdx.x % tiles_down} * T::height;
  tile.load(move, x, y, lag);
  await_tiles();
  tile.store(move, x, y);
}

// Each block swaps a tile of the upper triangle with its mirror image. A row of the grid holds one
// row of the triangle from the top and one from the bottom, which together are always as long.
template <typename T>
__global__ void __launch_bounds__(move_threads) swap_mirrored_tiles(Move move) {
  __shared__ T upper, lower;
  unsigned last = gridDim.x - 2;
  bool from_top = blockIdx.x > blockIdx.y;
  if (!from_top && 2 * blockIdx.y == last)
    return;
  int64_t x = int64_t{from_top ? blockIdx.x - 1 : last - blockIdx.x} * T::width;
  int64_t y = int64_t{from_top ? blockIdx.y : last - blockIdx.y} * T::width;
  upper.load(move, x, y, 0);
  if (x != y)
    lower.load(move, y, x, 0);
  await_tiles();
  upper.store(move, x, y);
  if (x != y)
    lower.store(move, y, x);
}

template <typename T>
void launch_tiles(Lane &lane, const Move &move) {
  int lag = T::lag(move.to);
  auto down = static_cast<unsigned>(divide_up(move.height + lag, T::height));
  int64_t across = divide_up(move.width, T::width);
  launch(lane, transpose_tiles<T>, {down * across, move_threads}, move, down, lag);
}

template <typename T>
void launch_mirrored_tiles(Lane &lane, const Move &move) {
  auto tiles = static_cast<unsigned>(divide_up(move.width, T::width));
  Grid grid = {tiles + 1, move_threads};
  grid.rows = (tiles + 1) / 2;
  launch(lane, swap_mirrored_tiles<T>, grid, move);
}

} // namespace cm
