// A plane as the transposing kernels see it.
#pragma once

#include <cuda_pipeline.h>

#include "caps/ops/transpose.h"
#include "gpu/cell.cuh"
#include "gpu/follow.cuh"
#include "gpu/launch.cuh"

namespace cm {

// A negative stride walks the plane from its last row, which is how every vertical mirror is made.
struct Rows {
  char *first;
  int64_t stride;

  __device__ char *operator[](int64_t y) const { return first + y * stride; }

  // The low bits that are set in the address of any row.
  uintptr_t alignment() const { return reinterpret_cast<uintptr_t>(first) | stride; }
};

inline Rows rows_of(const CmPlane &plane, bool upwards = false) {
  char *top = static_cast<char *>(plane.data);
  if (plane.height == 1)
    return {top, 0};
  return upwards ? Rows{top + (plane.height - 1) * plane.stride, -plane.stride}
                 : Rows{top, plane.stride};
}

struct Move {
  Rows from, to;
  int64_t width, height; // of the input

  uintptr_t alignment() const { return from.alignment() | to.alignment(); }
};

// `size` bytes that are moved as `Unit`s, the widest access that their address allows.
template <typename U, int bytes>
struct Cell {
  using Unit = U;
  static constexpr int size = bytes;
  Unit units[size / sizeof(Unit)];
};

template <typename To, typename From>
__device__ To bits_as(const From &from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

struct Mirror {
  bool x, y;
  CmLumaPair luma_pair;

  // What becomes of a cell of four bytes, as a selector of __byte_perm().
  __device__ unsigned byte_order() const {
    if (!x || luma_pair == CM_LUMA_PAIR_NONE)
      return 0x3210;
    return luma_pair == CM_LUMA_PAIR_EVEN_BYTES ? 0x3012 : 0x1230;
  }
};

constexpr int move_threads = 256;
constexpr int vector_size = sizeof(uint4);
// Two blocks that each write half of a 32-byte sector cost far more than the cells that avoid it.
constexpr int sector_size = 32;

// The hint brings the next tile's part of the row into the L2 cache too, in the same visit to the
// memory. On an H100 that is worth 1 to 2%, and far more where rows are not aligned.
__device__ inline void queue_vector(char *shared, const char *global) {
#if __CUDA_ARCH__ >= 800
  auto address = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16;" ::"r"(address), "l"(global)
               : "memory");
#else
  __pipeline_memcpy_async(shared, global, vector_size);
#endif
}

__device__ inline void await_tiles() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
}

} // namespace cm
