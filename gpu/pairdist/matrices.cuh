// Two ready-made distance matrices, compared in double.
#pragma once

#include "gpu/pairdist/tally.cuh"

namespace cm {

// A thread's cells of one row, `pair_threads` apart.
struct MatrixRun {
  unsigned i, first_j, count;

  __device__ unsigned j(int c) const { return first_j + c * pair_threads; }
  __device__ bool in_triangle(int c) const { return j(c) > i && j(c) < count; }
};

// Of a plain view.
template <typename T>
struct Distances {
  T cells[double_run] = {};

  __device__ Distances(const CmView &view, MatrixRun run) {
    const char *row = static_cast<const char *>(view.data) + run.i * view.stride;
    const T *first = reinterpret_cast<const T *>(row) + run.first_j;
#pragma unroll
    for (int c = 0; c < double_run; c++) {
      if (run.in_triangle(c))
        cells[c] = first[c * pair_threads];
    }
  }
};

// Of any view: the rarer ones share a kernel.
struct AnyType;

template <>
struct Distances<AnyType> {
  double cells[double_run] = {};

  __device__ Distances(const CmView &view, MatrixRun run) {
    with_cell_type(view.type, [&](auto tag) {
#pragma unroll
      for (int c = 0; c < double_run; c++) {
        if (run.in_triangle(c))
          cells[c] =
              static_cast<double>(load_cell<typename decltype(tag)::Type>(view, run.j(c), run.i));
      }
    });
  }
};

// A block takes a row from the top and one from the bottom, which together are always as long.
template <typename Now, typename Then>
__device__ __forceinline__ void compare_matrices(const CmView &view, const CmView &reference,
                                                 Cutoffs cutoffs, Meeting meeting) {
  auto count = static_cast<unsigned>(view.width);
  Tally tally = Tally::none();
  for (unsigned top = blockIdx.x; top < count / 2; top += gridDim.x) {
    unsigned bottom = count - 2 - top;
    for (unsigned i = top; i <= bottom; i += max(bottom - top, 1U)) {
      MatrixRun run = {i, (i + 1) / 32 * 32 + threadIdx.x, count};
      for (; run.first_j < count; run.first_j += double_run * pair_threads) {
        Distances<Now> now(view, run);
        Distances<Then> then(reference, run);
#pragma unroll
        for (int c = 0; c < double_run; c++) {
          if (run.in_triangle(c))
            tally.add(now.cells[c], then.cells[c], cutoffs, i, run.j(c));
        }
      }
    }
  }
  if (meeting.merge(tally))
    meeting.publish(tally);
}

} // namespace cm
