// Float32 points of up to three dimensions, with no cutoff and no box: 17 instructions for a pair.
// A thread keeps a few rows' points in registers, and a tile's columns pass by in shared memory.
#pragma once

#include "gpu/pairdist/tally.cuh"

namespace cm {

constexpr int float_thread_rows = 4, float_tile_rows = float_thread_rows * pair_threads;
constexpr int float_tile_columns = pair_threads; // at most
constexpr int float_run = 32;                    // the columns that one sum in float32 takes

// One point, in the frame and in the reference.
template <int dimensions>
struct alignas(16) Twin {
  float now[dimensions], then[dimensions];

  __device__ float difference(const Twin &other) const {
    return distance(now, other.now) - distance(then, other.then);
  }

  __device__ static float distance(const float *a, const float *b) {
    float squared = (a[0] - b[0]) * (a[0] - b[0]), root;
#pragma unroll
    for (int k = 1; k < dimensions; k++)
      squared = fmaf(a[k] - b[k], a[k] - b[k], squared);
    asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(squared));
    return root;
  }

  __device__ static double exact_distance(const float *a, const float *b) {
    double squared = 0;
#pragma unroll
    for (int k = 0; k < dimensions; k++)
      squared += CM_PRODUCT(double{a[k]} - b[k], double{a[k]} - b[k]);
    return sqrt(squared);
  }
};

// What a thread has seen of a tile's coordinates.
struct Extent {
  float largest = 0; // of the finite ones
  bool finite = true;

  __device__ float see(float coordinate) {
    finite &= isfinite(coordinate);
    largest = fmaxf(largest, isfinite(coordinate) ? fabsf(coordinate) : 0);
    return coordinate;
  }

  // For the whole block: whether squares stay well within the range of float32.
  __device__ bool all_in_range() const {
    return __syncthreads_and(largest < 0x1p40f) && __syncthreads_or(largest > 0x1p-30f);
  }
};

template <int dimensions>
struct FloatPoints {
  using Point = Twin<dimensions>;
  CmView view, reference;

  // Indices past the end repeat the last point.
  __device__ Point load(unsigned index, Extent &extent) const {
    int64_t y = min(int64_t{index}, view.height - 1);
    Point point;
#pragma unroll
    for (int k = 0; k < dimensions; k++) {
      point.now[k] = k < view.width ? extent.see(load_cell<float>(view, k, y)) : 0;
      point.then[k] = k < view.width ? extent.see(load_cell<float>(reference, k, y)) : 0;
    }
    return point;
  }

  __device__ void add_exactly(Tally &tally, unsigned i, unsigned j) const {
    Extent unused;
    Point a = load(i, unused), b = load(j, unused);
    tally.add(Point::exact_distance(a.now, b.now), Point::exact_distance(a.then, b.then),
              {-INFINITY, INFINITY}, i, j);
  }
};

// One thread's rows, `pair_threads` apart from `top`, against columns `left` to `right`. Only a
// `checked` tile may touch the diagonal or have a point that is not finite. In place of the column
// of a maximum, the tally gets `left`.
template <bool checked, typename Point>
__device__ void add_float_tile(Tally &tally, const Point (&rows)[float_thread_rows],
                               const Point *columns, unsigned top, unsigned left, unsigned right) {
  float maxima[float_thread_rows];
  int pairs = checked ? 0 : float_thread_rows * (right - left);
#pragma unroll
  for (float &max : maxima)
    max = -1;
  for (unsigned run = left; run < right; run += float_run) {
    float sums[float_thread_rows] = {};
    unsigned end = checked ? min(run + float_run, right) : run + float_run;
#pragma unroll 8
    for (unsigned j = run; j < end; j++) {
      Point column = columns[j - left];
#pragma unroll
      for (int r = 0; r < float_thread_rows; r++) {
        float difference = fabsf(rows[r].difference(column));
        if (checked && !(j > top + r * pair_threads && difference < INFINITY))
          continue;
        pairs += checked;
        sums[r] = fmaf(difference, difference, sums[r]);
        maxima[r] = fmaxf(maxima[r], difference);
      }
    }
    tally.sum += (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
  tally.pairs += pairs;
#pragma unroll
  for (int r = 0; r < float_thread_rows; r++)
    tally.offer_max(maxima[r], top + r * pair_threads, left);
}

// Finds the column of the grid's maximum within its tile, and its value in double.
template <int dimensions>
__device__ void locate_max(Tally &tally, const FloatPoints<dimensions> &points, Triangle triangle) {
  Tally row = Tally::none();
  unsigned i = tally.max_i(), j = tally.max_j() + threadIdx.x;
  if (threadIdx.x < triangle.columns && j > i && j < triangle.count)
    points.add_exactly(row, i, j);
  row = merge_block(row);
  tally.max = row.max;
  tally.max_at = row.max_at;
}

template <int dimensions>
__global__ void __launch_bounds__(pair_threads)
    compare_float_points(FloatPoints<dimensions> points, Triangle triangle, Meeting meeting) {
  __shared__ Twin<dimensions> columns[float_tile_columns];
  Tally tally = Tally::none();
  triangle.for_each_tile([&](unsigned band, unsigned left, unsigned right) {
    unsigned top = band + threadIdx.x;
    Extent extent;
    Twin<dimensions> rows[float_thread_rows], column = points.load(left + threadIdx.x, extent);
#pragma unroll
    for (int r = 0; r < float_thread_rows; r++)
      rows[r] = points.load(top + r * pair_threads, extent);
    bool in_range = extent.all_in_range(); // also waits for the last tile's readers
    columns[threadIdx.x] = column;
    bool finite = __syncthreads_and(extent.finite);

    if (!in_range) {
      for (unsigned i = top; i < band + float_tile_rows; i += pair_threads) {
        for (unsigned j = max(left, i + 1); j < right; j++)
          points.add_exactly(tally, i, j);
      }
    } else if (finite && left >= band + float_tile_rows && (right - left) % float_run == 0) {
      add_float_tile<false>(tally, rows, columns, top, left, right);
    } else {
      add_float_tile<true>(tally, rows, columns, top, left, right);
    }
  });
  if (meeting.merge(tally)) {
    locate_max(tally, points, triangle);
    meeting.publish(tally);
  }
}

} // namespace cm
