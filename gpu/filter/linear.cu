// Invalid cells are read as NaN, which then reaches every result that depends on them.
#include "gpu/filter/linear.cuh"

#include "caps/ops/stencils.h"
#include "gpu/filter/tile.cuh"

namespace cm::filter {
namespace {

// Within a unit in the last place, at a fifth of the instructions of sqrtf().
__device__ float root(float square) {
  float result;
  asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(square));
  return result;
}

__device__ double root(double square) {
  return sqrt(square);
}

template <typename Real>
__device__ Real magnitude(Real x, Real y) {
  constexpr Real edge = CM_SOBEL_EDGE(Real), unit = sizeof(Real) == 4 ? 0x1p90 : 0x1p600;
  Real size = fabs(x) + fabs(y);
  bool large = size > edge, small = size < 1 / edge;
  Real scale = large ? 1 / unit : small ? unit : 1;
  x *= scale;
  y *= scale;
  return root(x * x + y * y) * (large ? unit : small ? 1 / unit : 1);
}

template <typename Real>
__global__ void __launch_bounds__(columns) differentiate_tile(const CmFilterJob job) {
  __shared__ Real tile[rows + 2][columns];
  Corner corner = corner_of_tile(job.to, 1);
  int column = static_cast<int>(threadIdx.x);
  int64_t x = corner.x + column;
  Real values[rows + 2], results[rows];
  read_column(job, x - 1, corner.y - 1, Real{NAN}, values);
#pragma unroll
  for (int row = 0; row < rows + 2; row++)
    tile[row][column] = values[row];
  __syncthreads();
  if (column >= tile_width(1) || x >= job.to.width)
    return;

  auto each_cell = [&](auto formula) {
#pragma unroll
    for (int row = 0; row < rows; row++)
      results[row] = formula(&tile[row][column], &tile[row + 1][column], &tile[row + 2][column]);
  };
  if (job.filter == CM_FILTER_LAPLACIAN) {
    each_cell([](Real *above, Real *row, Real *below) { return CM_LAPLACIAN(above, row, below); });
  } else {
    each_cell([](Real *above, Real *row, Real *below) {
      return magnitude<Real>(CM_SOBEL_X(above, row, below), CM_SOBEL_Y(above, row, below));
    });
  }
  write_column<Real>(job.to, x, corner.y, results);
}

// A kernel is taken in parts of this size, so that any fits shared memory.
constexpr int part_radius = 8, part_width = 2 * part_radius + 1, part_height = 7;

using KernelTile = double[rows + part_height - 1][columns];

__device__ void add_part(const CmView &kernel, int left, int top, const KernelTile &tile,
                         double (&sums)[rows]) {
  int width = min(static_cast<int>(kernel.width) - left, part_width);
  int height = min(static_cast<int>(kernel.height) - top, part_height);
  const double *weights = static_cast<const double *>(kernel.data) + top * kernel.width + left;
#pragma unroll 1
  for (int u = 0; u < width; u++) {
    double values[rows + part_height - 1];
#pragma unroll
    for (int row = 0; row < rows + part_height - 1; row++)
      values[row] = tile[row][threadIdx.x + u];
#pragma unroll
    for (int v = 0; v < part_height; v++) {
      double weight = v < height ? __ldg(weights + v * kernel.width + u) : 0;
      if (weight != 0) {
#pragma unroll
        for (int row = 0; row < rows; row++)
          sums[row] = fma(weight, values[row + v], sums[row]);
      }
    }
  }
}

__global__ void __launch_bounds__(columns) correlate_tile(const CmFilterJob job) {
  __shared__ KernelTile tile;
  Corner corner = corner_of_tile(job.to, part_radius);
  int64_t x = corner.x + threadIdx.x;
  bool writes = threadIdx.x < tile_width(part_radius) && x < job.to.width;
  double sums[rows] = {};
  for (int top = 0; top < job.kernel.height; top += part_height) {
    for (int left = 0; left < job.kernel.width; left += part_width) {
      double values[rows + part_height - 1];
      // Its barrier also keeps the last part's tile until all have read it.
      read_column<true>(job, x + left - job.kernel.width / 2,
                        corner.y + top - job.kernel.height / 2, double{NAN}, values);
#pragma unroll
      for (int row = 0; row < rows + part_height - 1; row++)
        tile[row][threadIdx.x] = values[row];
      __syncthreads();
      if (writes)
        add_part(job.kernel, left, top, tile, sums);
    }
  }
  if (writes)
    write_reals(job.to, x, corner.y, sums);
}

} // namespace

void differentiate(Lane &lane, const CmFilterJob &job) {
  launch(lane, job.to.type == CM_FLOAT32 ? differentiate_tile<float> : differentiate_tile<double>,
         grid_of_tiles(job.to, 1), job);
}

void correlate(Lane &lane, const CmFilterJob &job) {
  launch(lane, correlate_tile, grid_of_tiles(job.to, part_radius), job);
}

} // namespace cm::filter
