// Swaps axes through tiles in shared memory. Both sides move whole aligned 16-byte vectors whatever
// the plane's alignment: a tile keeps each input row at its own offset within a vector, and each
// output vector is gathered from the rows that it spans.
#pragma once

#include <algorithm>

#include "gpu/divisor.cuh"
#include "gpu/transpose/rows.cuh"

namespace cm {

// Marked to stay in the L2 cache, with the rest of its `marked_bytes`, until a store replaces it or
// the mark is taken off. What the cache then evicts is nearly all finished work, and on an H100
// that is worth 3%.
constexpr int marked_bytes = 256;

__device__ inline uint4 load_marked(const char *global) {
#if __CUDA_ARCH__ >= 800
  uint64_t policy;
  uint4 vector;
  asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
  asm volatile(
      "ld.global.L1::no_allocate.L2::cache_hint.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4], %5;"
      : "=r"(vector.x), "=r"(vector.y), "=r"(vector.z), "=r"(vector.w)
      : "l"(global), "l"(policy)
      : "memory");
  return vector;
#else
  return *reinterpret_cast<const uint4 *>(global);
#endif
}

constexpr int line_bytes = 128;

__device__ inline void unmark_line(const char *global) {
#if __CUDA_ARCH__ >= 800
  asm volatile("applypriority.global.L2::evict_normal [%0], 128;" ::"l"(global) : "memory");
#endif
}

// `width` by `height` input cells, which become `width` runs of output. With a `boundary`, each run
// is moved back to begin at a multiple of it, so that no two blocks write parts of one vector; the
// tile then also holds the rows above it that this takes.
template <typename C, int tile_width, int tile_height, int boundary = 0>
class SharedTile {
public:
  static constexpr int width = tile_width, height = tile_height;
  static constexpr bool has_byte_units = sizeof(typename C::Unit) == 1;
  static constexpr int rows_above = divide_up(boundary, C::size);

  // How far the runs can lie before their tile, in cells.
  __host__ static int lag(const Rows &to) {
    return boundary != 0 && (to.alignment() & (boundary - 1)) != 0 ? rows_above : 0;
  }

  // Queues the loads of the tile at input cell (x, y).
  __device__ void load(const Move &move, int64_t x, int64_t y, int lag) {
    for_each_vector(move, x, y, lag,
                    [&](int, char *shared, const char *global) { queue_vector(shared, global); });
  }

  // The same through registers, and marked: `fetch` a tile, and then `put` it.
  static constexpr int row_vectors = width * C::size / vector_size + 1;
  static constexpr int passes = divide_up((rows_above + height) * row_vectors, move_threads);

  __device__ void fetch(const Move &move, int64_t x, int64_t y, uint4 (&vectors)[passes]) {
    for_each_vector(move, x, y, 0, [&](int pass, char *, const char *global) {
      vectors[pass] = load_marked(global);
    });
  }

  __device__ void put(const Move &move, int64_t x, int64_t y, const uint4 (&vectors)[passes]) {
    for_each_vector(move, x, y, 0, [&](int pass, char *shared, const char *) {
      *reinterpret_cast<uint4 *>(shared) = vectors[pass];
    });
  }

  // For a tile that is not overwritten. Each of its rows must be one aligned run of marked bytes.
  static constexpr bool can_unmark = !has_byte_units && width * C::size == marked_bytes;

  __device__ static void unmark(const Move &move, int64_t x, int64_t y) {
    constexpr int lines = marked_bytes / line_bytes;
    int row = static_cast<int>(threadIdx.x) / lines;
    if (row < height && y + row < move.height)
      unmark_line(move.from[y + row] + x * C::size + threadIdx.x % lines * line_bytes);
  }

  // Eight threads write 128 bytes of a run. A thread's runs lie 32 rows apart and so are aligned
  // alike, which lets them share one set of addresses in the tile.
  __device__ void store(const Move &move, int64_t x, int64_t y) const {
    int crew = threadIdx.x / run_threads;
    Runs runs = runs_from(move, x, y, column_of(crew));
    bool twists = spreads && (move.from.stride & move.to.stride & C::size) != 0;
#pragma unroll
    for (int pass = 0; pass < divide_up(run_bytes, run_threads * vector_size); pass++) {
      int at = runs.head + (pass * run_threads + threadIdx.x % run_threads) * vector_size;
      if (at < runs.tail && twists)
        store_vectors(runs, at, crew % warp_runs);
      else if (at < runs.tail)
        store_vectors(runs, at, 0);
    }
    if (!__any_sync(~0U, runs.begin < runs.head || runs.tail < runs.end))
      return;
    // The L2 cache is slow to take part of a sector, so each such part is one store of a warp.
    constexpr int turns = end_threads / run_threads;
#pragma unroll 1
    for (int turn = 0; turn < turns; turn++) {
      runs = runs_from(move, x, y, column_of(crew / turns * turns + turn));
      store_ends(runs);
    }
  }

private:
  using Unit = typename C::Unit;
  static constexpr int rows = rows_above + height;
  static constexpr int run_bytes = height * C::size;
  static constexpr int run_threads = 8, runs_apart = move_threads / run_threads;
  static constexpr int thread_runs = width / runs_apart;
  static constexpr int unit_size = sizeof(Unit), vector_units = vector_size / unit_size;
  static constexpr int end_threads = std::max(run_threads, sector_size / unit_size);

  // The runs of a warp begin in different rows, so narrow cells would queue at the banks unless
  // those runs are a word apart. Where both strides are odd, that moves their words back together,
  // and each run is twisted: it gathers the words of a vector from another one on.
  static constexpr bool spreads = C::size == unit_size && C::size < 4;
  static constexpr int warp_runs = 32 / run_threads;

  __device__ static int column_of(int crew) {
    constexpr int apart = spreads ? 4 / C::size : 1;
    int warp = crew / warp_runs;
    return (warp / apart * warp_runs + crew % warp_runs) * apart + warp % apart;
  }

  // The runs of one thread.
  struct Runs {
    char *first;
    int64_t stride;
    int columns_left;
    const char *source;
    unsigned input_corner, input_stride; // their low bits
    // Bytes from the start of a run: all that is this block's to write, and its whole vectors.
    int begin, end, head, tail;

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

  template <typename Visit>
  __device__ void for_each_vector(const Move &move, int64_t x, int64_t y, int lag, Visit visit) {
    const char *corner = move.from[y - rows_above] + x * C::size;
    int first = y == 0 ? rows_above : rows_above - lag;
    int end = rows_above + static_cast<int>(min(move.height - y, int64_t{height}));
    int bytes = static_cast<int>(min(move.width - x, int64_t{width})) * C::size;
#pragma unroll
    for (int pass = 0; pass < passes; pass++) {
      unsigned i = pass * move_threads + threadIdx.x;
      int row = i / row_vectors, at = i % row_vectors * vector_size;
      const char *start = corner + row * move.from.stride;
      int inset = reinterpret_cast<uintptr_t>(start) % vector_size;
      if (row >= first && row < end && at < inset + bytes)
        visit(pass, bytes_ + row_start(row) + at, start - inset + at);
    }
  }

  __device__ Runs runs_from(const Move &move, int64_t x, int64_t y, int column) const {
    Runs runs;
    runs.first = move.to[x + column] + y * C::size;
    runs.stride = runs_apart * move.to.stride;
    runs.columns_left = static_cast<int>(min(move.width - x, int64_t{width})) - column;
    runs.source = bytes_ + column * C::size;
    runs.input_corner = reinterpret_cast<uintptr_t>(move.from[y - rows_above] + x * C::size);
    runs.input_stride = static_cast<unsigned>(move.from.stride);

    int shift = reinterpret_cast<uintptr_t>(runs.first) % sector_size;
    int mask = (shift % vector_size == 0 ? vector_size : sector_size) - 1;
    runs.begin = boundary && y > 0 ? -shift : 0;
    runs.end = static_cast<int>(
        min((move.height - y) * C::size, int64_t{boundary ? run_bytes - shift : run_bytes}));
    runs.head = min(runs.begin + (-(runs.begin + shift) & mask), runs.end);
    runs.tail = max(runs.end - ((runs.end + shift) & mask), runs.head);
    return runs;
  }

  __device__ __forceinline__ static void store_vectors(const Runs &runs, int at, unsigned twist) {
    Unit units[thread_runs][vector_units];
#pragma unroll
    for (int i = 0; i < vector_units; i++) {
#pragma unroll
      for (int run = 0; run < thread_runs; run++)
        units[run][i] =
            runs.gather(run, at + (i * unit_size / 4 + twist) % 4 * 4 + i * unit_size % 4);
    }
#pragma unroll
    for (int run = 0; run < thread_runs; run++) {
      uint4 vector;
      memcpy(&vector, units[run], sizeof vector);
      if ((twist & 1) != 0)
        vector = {vector.w, vector.x, vector.y, vector.z};
      if ((twist & 2) != 0)
        vector = {vector.z, vector.w, vector.x, vector.y};
      if (runs.has(run))
        *reinterpret_cast<uint4 *>(runs.first + run * runs.stride + at) = vector;
    }
  }

  __device__ static void store_ends(const Runs &runs) {
    int skipped = runs.tail - runs.head;
#pragma unroll 1
    for (int place = runs.begin + threadIdx.x % end_threads * unit_size; place < runs.end - skipped;
         place += end_threads * unit_size) {
      int at = place < runs.head ? place : place + skipped;
#pragma unroll
      for (int run = 0; run < thread_runs; run++) {
        if (runs.has(run))
          *reinterpret_cast<Unit *>(runs.first + run * runs.stride + at) = runs.gather(run, at);
      }
    }
  }

  alignas(vector_size) char bytes_[row_start(rows)];
};

// Consecutive blocks go down the input, and so along the rows of the output. A row of the grid
// takes a band that is low enough for the L2 cache to keep what one column of tiles read of the
// next.
template <typename T, bool marks>
__device__ __forceinline__ void transpose_tiles(const Move &move, const Divisor &tiles_down,
                                                int lag) {
  __shared__ T tile;
  auto [column, row] = tiles_down.divide(blockIdx.x);
  int64_t x = int64_t{column} * T::width,
          y = int64_t{blockIdx.y * tiles_down.value() + row} * T::height;
  follow_predecessor();
  if (y >= move.height + lag)
    return;
  if constexpr (marks) {
    uint4 vectors[T::passes];
    tile.fetch(move, x, y, vectors);
    tile.put(move, x, y, vectors);
    __syncthreads();
    T::unmark(move, x, y);
  } else {
    tile.load(move, x, y, lag);
    await_tiles();
  }
  tile.store(move, x, y);
}

template <typename T>
void launch_tiles(Lane &lane, const Move &move) {
  int lag = T::lag(move.to);
  constexpr int64_t band_rows = 16500, most_bands = 65535;
  int64_t tiles = divide_up(move.height + lag, T::height);
  int64_t bands = std::min(divide_up(move.height, band_rows), most_bands);
  Divisor down(divide_up(tiles, bands));
  Grid grid = {down.value() * divide_up(move.width, T::width), move_threads};
  grid.rows = static_cast<unsigned>(bands);
  auto kernel = shareable<transpose_tiles<T, false>, move_threads>();
  if constexpr (T::can_unmark) {
    if (lag == 0 && move.from.alignment() % marked_bytes == 0)
      kernel = shareable<transpose_tiles<T, true>, move_threads>();
  }
  launch(lane, Start::early, kernel, grid, move, down, lag);
}

} // namespace cm
