// The neighbouring cells that one thread of a temporal job takes, in the frames and in the state.
#pragma once

#include "caps/ops/temporal_cell.h"
#include "gpu/cell.cuh"
#include "gpu/map/invalid.cuh"

namespace cm::temporal {

constexpr int threads = 256;

struct Plan : CmTemporalPlan {
  uint64_t valid_min, valid_max; // as keys without reversal
  bool backwards;
  bool reads_flat, writes_flat; // the frame is an ordinary, aligned array
  map::Report report;
};

// Cells as the words that they are loaded in, so that nothing waits for a load before it is used.
template <typename T, int count>
struct Pack {
  static constexpr int bytes = count * sizeof(T), pieces = divide_up(bytes, 16);
  static constexpr int per_word = sizeof(T) < 4 ? 4 / sizeof(T) : 1;
  using Piece =
      std::conditional_t<bytes == 4, unsigned, std::conditional_t<bytes == 8, uint2, uint4>>;

  unsigned words[bytes / 4] = {};

  __device__ T operator[](int i) const {
    if constexpr (sizeof(T) < 4) {
      return static_cast<T>(words[i / per_word] >> i % per_word * 8 * sizeof(T));
    } else {
      T cell;
      memcpy(&cell, &words[i * sizeof(T) / 4], sizeof cell);
      return cell;
    }
  }

  template <typename Make>
  __device__ static Pack of(Make make) {
    Pack pack;
#pragma unroll
    for (int i = 0; i < count; i++) {
      T cell = static_cast<T>(make(i));
      if constexpr (sizeof(T) < 4)
        pack.words[i / per_word] |= unsigned{cell} << i % per_word * 8 * sizeof(T);
      else
        memcpy(&pack.words[i * sizeof(T) / 4], &cell, sizeof cell);
    }
    return pack;
  }

  // Its pieces lie `apart` of them from one another.
  __device__ static Pack load(const void *memory, int apart = 1) {
    Pack pack;
#pragma unroll
    for (int i = 0; i < pieces; i++) {
      Piece piece = static_cast<const Piece *>(memory)[i * apart];
      memcpy(&pack.words[4 * i], &piece, sizeof piece);
    }
    return pack;
  }

  // What is read once should leave the cache before the state does.
  __device__ static Pack load_once(const void *memory) {
    Pack pack;
#pragma unroll
    for (int i = 0; i < pieces; i++) {
      Piece piece = __ldcs(static_cast<const Piece *>(memory) + i);
      memcpy(&pack.words[4 * i], &piece, sizeof piece);
    }
    return pack;
  }

  // From any address that suits a cell, by the aligned words that hold the cells.
  __device__ static Pack load_unaligned(const void *memory) {
    const unsigned offset = sizeof(T) < 4 ? reinterpret_cast<uintptr_t>(memory) % 4 : 0;
    const auto *around =
        reinterpret_cast<const unsigned *>(static_cast<const char *>(memory) - offset);
    unsigned loaded[bytes / 4 + 1];
    Pack pack;
#pragma unroll
    for (int i = 0; i <= bytes / 4; i++)
      loaded[i] = i < bytes / 4 || offset != 0 ? around[i] : 0;
#pragma unroll
    for (int i = 0; i < bytes / 4; i++)
      pack.words[i] = __funnelshift_r(loaded[i], loaded[i + 1], 8 * offset);
    return pack;
  }

  __device__ void store(void *memory, int apart = 1) const {
#pragma unroll
    for (int i = 0; i < pieces; i++) {
      Piece piece;
      memcpy(&piece, &words[4 * i], sizeof piece);
      static_cast<Piece *>(memory)[i * apart] = piece;
    }
  }
};

// A warp is all inside the state's arrays or all outside, but may reach past the frame's end.
template <int count>
class Group {
public:
  static_assert(CM_TEMPORAL_TILE % (32 * count) == 0);

  __device__ explicit Group(const Plan &plan)
      : first((int64_t{plan.backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x} * threads +
               threadIdx.x) *
              count),
        inside(static_cast<int>(max(min(plan.cells - first, int64_t{count}), int64_t{0}))) {}

  const int64_t first;
  const int inside; // cells of the frame

  template <typename Visit>
  __device__ static void for_each(Visit visit) {
#pragma unroll
    for (int i = 0; i < count; i++)
      visit(i);
  }

  // A bit for each cell that passes.
  template <typename Test>
  __device__ static unsigned find(Test test) {
    unsigned found = 0;
    for_each([&](int i) { found |= static_cast<unsigned>(test(i)) << i; });
    return found;
  }

  // An array of the state that only this class reads, or zeros. Where a thread has several pieces,
  // a warp's first ones lie side by side, and then its second ones.
  template <typename T>
  __device__ Pack<T, count> load(const void *array, bool is_there) const {
    return is_there ? Pack<T, count>::load(in_state<T>(array), 32) : Pack<T, count>{};
  }

  template <typename T>
  __device__ void store(void *array, const Pack<T, count> &pack) const {
    pack.store(in_state<T>(array), 32);
  }

  // The stored bits of a frame's cells.
  template <typename T>
  __device__ Pack<T, count> read(const Plan &plan) const {
    const CmView &view = plan.job.from;
    if (plan.reads_flat && inside == count)
      return Pack<T, count>::load_once(static_cast<T *>(view.data) + first);
    Cursor at(view, first);
    if (at.template is_run<T>(view, inside))
      return Pack<T, count>::load_unaligned(at.address(view));
    return Pack<T, count>::of(
        [&](int i) { return i < inside ? *static_cast<const T *>(at.next(view)) : T{}; });
  }

  template <typename T>
  __device__ void write(const Plan &plan, Pack<T, count> pack) const {
    const CmView &view = plan.job.to;
    if (plan.writes_flat && inside == count)
      return pack.store(static_cast<T *>(view.data) + first);
    if (sizeof(T) == 2 && view.swapped)
      swap_bytes(pack);
    Cursor at(view, first);
    if (at.template is_run<T>(view, inside)) {
      T *cells = static_cast<T *>(at.address(view));
      if (reinterpret_cast<uintptr_t>(cells) % sizeof(typename Pack<T, count>::Piece) == 0)
        return pack.store(cells);
      return for_each([&](int i) { cells[i] = pack[i]; });
    }
    for_each([&](int i) {
      if (i < inside)
        *static_cast<T *>(at.next(view)) = pack[i];
    });
  }

  template <typename T>
  __device__ static void swap_bytes(Pack<T, count> &pack) {
#pragma unroll
    for (unsigned &word : pack.words)
      word = __byte_perm(word, 0, 0x2301);
  }

  __device__ unsigned masked(const Plan &plan) const {
    const auto *bytes = static_cast<const uint8_t *>(plan.job.mask.data);
    if (bytes == nullptr || inside == 0)
      return 0;
    if (plan.width % 8 == 0)
      return bits_in(bytes);
    int64_t y = first / plan.width, x = first - y * plan.width;
    unsigned bits = 0;
#pragma unroll 1
    for (int i = 0; i < inside; i++) {
      bits |= (bytes[y * plan.job.mask.stride + x / 8] >> x % 8 & 1U) << i;
      y += x + 1 == plan.width;
      x = x + 1 == plan.width ? 0 : x + 1;
    }
    return bits;
  }

  // Of a bitmap without rows.
  __device__ unsigned bits_in(const uint8_t *bytes) const {
    return bytes[first >> 3] >> (first & 7) & ((1U << count) - 1);
  }

  // By the whole warp, after any bits_in() of the same bytes.
  __device__ void store_bits(uint8_t *bytes, unsigned bits) const {
    if constexpr (count == 4) {
      __syncwarp();
      bits |= __shfl_down_sync(~0U, bits, 1) << 4;
    }
    if ((first & 7) == 0)
      bytes[first >> 3] = static_cast<uint8_t>(bits);
  }

  __device__ void report(const Plan &plan, unsigned invalid) const {
    invalid &= (1U << inside) - 1;
    if (invalid != 0)
      map::report_cells(plan.report, first, invalid);
  }

private:
  class Cursor {
  public:
    __device__ Cursor(const CmView &view, int64_t cell)
        : y_(view.height == 1 ? 0 : cell / view.width), x_(cell - y_ * view.width) {}

    __device__ void *address(const CmView &view) const {
      return static_cast<char *>(view.data) + y_ * view.stride + x_ * view.step;
    }

    __device__ void *next(const CmView &view) {
      void *cell = address(view);
      y_ += x_ + 1 == view.width;
      x_ = x_ + 1 == view.width ? 0 : x_ + 1;
      return cell;
    }

    // Whether a whole group lies side by side.
    template <typename T>
    __device__ bool is_run(const CmView &view, int cells) const {
      return cells == count && x_ + count <= view.width && view.step == sizeof(T);
    }

  private:
    int64_t y_, x_;
  };

  template <typename T>
  __device__ void *in_state(const void *array) const {
    using Cells = Pack<T, count>;
    int64_t back = threadIdx.x % 32 * (Cells::bytes - sizeof(typename Cells::Piece));
    return const_cast<char *>(static_cast<const char *>(array)) + first * sizeof(T) - back;
  }
};

} // namespace cm::temporal
