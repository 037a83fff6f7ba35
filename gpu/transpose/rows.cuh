// A plane as the transposing kernels see it.
#pragma once

#include "gpu/cell.cuh"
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

constexpr int move_threads = 256;

} // namespace cm
