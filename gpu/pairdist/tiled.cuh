// Points of up to three dimensions, with no cutoff and no box: 17 instructions for a pair in
// float32, and 28 of arithmetic in float64. A thread keeps a few rows' points in registers, and a
// tile's columns pass by in shared memory.
#pragma once

#include "gpu/pairdist/tally.cuh"

namespace cm {

constexpr int thread_rows = 4, tile_rows = thread_rows * pair_threads;
constexpr int tile_columns = pair_threads; // at most
constexpr int summed_columns = 32;         // what one sum in the points' own type takes

__device__ inline float quick_root(float squared) {
  float root = 0;
  asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(squared));
  return root;
}

// sqrt() without its branches. Two steps take the estimate of 20 bits to nearly 80, so all but one
// root in millions are rounded as sqrt() rounds them. 0 and infinity give NaN.
__device__ inline double quick_root(double squared) {
  constexpr int exponent_one = 1 << 20; // in the upper word
  double inverse = 0;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(squared));
  double half_inverse = __hiloint2double(__double2hiint(inverse) - exponent_one, 0);
  double root = squared * inverse, error = fma(-root, half_inverse, 0.5);
  root = fma(root, error, root);
  half_inverse = fma(half_inverse, error, half_inverse);
  return fma(fma(-root, root, squared), half_inverse, root);
}

// One point, in the frame and in the reference.
template <typename Real, int dimensions>
struct alignas(16) Twin {
  Real now[dimensions], then[dimensions];

  __device__ Real difference(const Twin &other) const {
    return distance(now, other.now) - distance(then, other.then);
  }

  __device__ static Real distance(const Real *a, const Real *b) {
    Real squared = sizeof(Real) == 4 ? 0 : 0x1p-1020; // far below what all_in_range() lets through
#pragma unroll
    for (int k = 0; k < dimensions; k++)
      squared = fma(a[k] - b[k], a[k] - b[k], squared);
    return quick_root(squared);
  }

  __device__ static double exact_distance(const Real *a, const Real *b) {
    double squared = 0;
#pragma unroll
    for (int k = 0; k < dimensions; k++)
      squared += (double{a[k]} - b[k]) * (double{a[k]} - b[k]);
    return sqrt(squared);
  }
};

// What a thread has seen of a tile's coordinates.
template <typename Real>
struct Extent {
  Real largest = 0; // of the finite ones
  bool finite = true;

  __device__ Real see(Real coordinate) {
    finite &= isfinite(coordinate);
    largest = fmax(largest, isfinite(coordinate) ? fabs(coordinate) : 0);
    return coordinate;
  }

  // For the whole block: whether squares stay well within the type's range.
  __device__ bool all_in_range() const {
    constexpr Real most = sizeof(Real) == 4 ? 0x1p40 : 0x1p480;
    constexpr Real least = sizeof(Real) == 4 ? 0x1p-30 : 0x1p-400;
    return __syncthreads_and(largest < most) &&
           (__syncthreads_or(largest > least) || __syncthreads_and(largest == 0));
  }
};

template <typename Real, int dimensions>
struct TiledPoints {
  using Point = Twin<Real, dimensions>;
  CmView view, reference;

  // Indices past the end repeat the last point.
  __device__ Point load(unsigned index, Extent<Real> &extent) const {
    int64_t y = min(int64_t{index}, view.height - 1);
    Point point;
#pragma unroll
    for (int k = 0; k < dimensions; k++) {
      point.now[k] = k < view.width ? extent.see(load_cell<Real>(view, k, y)) : 0;
      point.then[k] = k < view.width ? extent.see(load_cell<Real>(reference, k, y)) : 0;
    }
    return point;
  }

  __device__ void add_exactly(Tally &tally, unsigned i, unsigned j) const {
    Extent<Real> unused;
    Point a = load(i, unused), b = load(j, unused);
    tally.add(Point::exact_distance(a.now, b.now), Point::exact_distance(a.then, b.then),
              {-INFINITY, INFINITY}, i, j);
  }
};

// fmax() of doubles spends instructions on NaN, which never comes here.
__device__ inline float greater(float a, float b) {
  return fmaxf(a, b);
}

__device__ inline double greater(double a, double b) {
  return a > b ? a : b;
}

// One thread's rows, `pair_threads` apart from `top`, against columns `left` to `right`. Only a
// `checked` tile may touch the diagonal or have a point that is not finite. In place of the column
// of a maximum, the tally gets `left`.
template <bool checked, typename Real, int dimensions>
__device__ void add_tile(Tally &tally, const Twin<Real, dimensions> (&rows)[thread_rows],
                         const Twin<Real, dimensions> *columns, unsigned top, unsigned left,
                         unsigned right) {
  constexpr int unrolled = sizeof(Real) == 4 ? 8 : checked ? 1 : 2;
  Real maxima[thread_rows];
  int pairs = checked ? 0 : thread_rows * (right - left);
#pragma unroll
  for (Real &max : maxima)
    max = -1;
  for (unsigned run = left; run < right; run += summed_columns) {
    Real sums[thread_rows] = {};
    unsigned end = checked ? min(run + summed_columns, right) : run + summed_columns;
#pragma unroll unrolled
    for (unsigned j = run; j < end; j++) {
      Twin<Real, dimensions> column = columns[j - left];
#pragma unroll
      for (int r = 0; r < thread_rows; r++) {
        Real difference = fabs(rows[r].difference(column));
        if (checked && !(j > top + r * pair_threads && difference < INFINITY))
          continue;
        pairs += checked;
        sums[r] = fma(difference, difference, sums[r]);
        maxima[r] = greater(maxima[r], difference);
      }
    }
    tally.sum += (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
  tally.pairs += pairs;
#pragma unroll
  for (int r = 0; r < thread_rows; r++)
    tally.offer_max(maxima[r], top + r * pair_threads, left);
}

// Finds the column of the grid's maximum within its tile, and its value in double.
template <typename Points>
__device__ void locate_max(Tally &tally, const Points &points, Triangle triangle) {
  Tally row = Tally::none();
  unsigned i = tally.max_i(), j = tally.max_j() + threadIdx.x;
  if (threadIdx.x < triangle.columns && j > i && j < triangle.count)
    points.add_exactly(row, i, j);
  row = merge_block(row);
  tally.max = row.max;
  tally.max_at = row.max_at;
}

template <typename Real, int dimensions>
__device__ __forceinline__ void compare_tiled_points(TiledPoints<Real, dimensions> points,
                                                     Triangle triangle, Meeting meeting) {
  __shared__ Twin<Real, dimensions> columns[tile_columns];
  Tally tally = Tally::none();
  triangle.for_each_tile([&](unsigned band, unsigned left, unsigned right) {
    unsigned top = band + threadIdx.x;
    Extent<Real> extent;
    Twin<Real, dimensions> rows[thread_rows], column = points.load(left + threadIdx.x, extent);
#pragma unroll
    for (int r = 0; r < thread_rows; r++)
      rows[r] = points.load(top + r * pair_threads, extent);
    bool in_range = extent.all_in_range(); // also waits for the last tile's readers
    columns[threadIdx.x] = column;
    bool finite = __syncthreads_and(extent.finite);

    if (!in_range) {
      for (unsigned i = top; i < band + tile_rows; i += pair_threads) {
        for (unsigned j = max(left, i + 1); j < right; j++)
          points.add_exactly(tally, i, j);
      }
    } else if (finite && left >= band + tile_rows && (right - left) % summed_columns == 0) {
      add_tile<false>(tally, rows, columns, top, left, right);
    } else {
      add_tile<true>(tally, rows, columns, top, left, right);
    }
  });
  if (meeting.merge(tally)) {
    locate_max(tally, points, triangle);
    meeting.publish(tally);
  }
}

} // namespace cm
