// Invalid cells are read as NaN, which then reaches every result that depends on them.
#include "gpu/filter/linear.cuh"

#include "caps/ops/stencils.h"
#include "gpu/filter/strips.cuh"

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
  return root(fma(x, x, y * y)) * (large ? unit : small ? 1 / unit : 1);
}

// Calls `body` with the filter's formula, which takes three cells of each of three rows.
template <typename Real, typename Body>
__device__ void with_formula(CmFilter filter, Body body) {
  if (filter == CM_FILTER_LAPLACIAN) {
    body([](Real *above, Real *row, Real *below) { return CM_LAPLACIAN(above, row, below); });
  } else {
    body([](Real *above, Real *row, Real *below) {
      return magnitude<Real>(CM_SOBEL_X(above, row, below), CM_SOBEL_Y(above, row, below));
    });
  }
}

template <typename Real, int rows>
__device__ __forceinline__ void differentiate_tile(const CmFilterJob &job) {
  __shared__ Real tile[rows + 2][columns];
  Corner corner = corner_of_tile(job.to, 1, rows);
  int column = static_cast<int>(threadIdx.x);
  int64_t x = corner.x + column;
  Real values[rows + 2];
  read_column(job, x - 1, corner.y - 1, Real{NAN}, values);
#pragma unroll
  for (int row = 0; row < rows + 2; row++)
    tile[row][column] = values[row];
  __syncthreads();
  if (column >= tile_width(1) || x >= job.to.width)
    return;

  char *target = reinterpret_cast<char *>(cell_of<Real>(job.to, x, corner.y));
  int height = static_cast<int>(job.to.height - corner.y);
  with_formula<Real>(job.filter, [&](auto formula) {
#pragma unroll
    for (int row = 0; row < rows; row++, target += job.to.stride) {
      if (row % 4 == 0 && row >= height)
        break;
      Real result = formula(&tile[row][column], &tile[row + 1][column], &tile[row + 2][column]);
      if (row < height)
        *reinterpret_cast<Real *>(target) = result;
    }
  });
}

template <typename Real, bool along_x>
__device__ __forceinline__ void differentiate_strip(const CmFilterJob &job, const Strips &strips) {
  __shared__ Image<Real, 2> image;
  const Strip strip(strips);
  Real values[passes] = {};
  follow_predecessor();
  if (strip.works()) {
    strip.read_reals(job, Real{NAN}, values);
    strip.put(values, image);
  }
  __syncthreads();
  if (strip.works()) {
    with_formula<Real>(job.filter, [&](auto formula) {
      Real runs[3][passes + 4];
      strip.read_around(image, runs);
#pragma unroll
      for (int i = 0; i < passes; i++) {
        Real window[3][3];
#pragma unroll
        for (int k = 0; k < 9; k++)
          window[k / 3][k % 3] = along_x ? runs[k / 3][i + 1 + k % 3] : runs[k % 3][i + 1 + k / 3];
        values[i] = formula(window[0], window[1], window[2]);
      }
    });
  }
  strip.deal_out(values, image);
  write_column<Real>(strip.results_in(job.to), 0, 0, values, strip.made());
}

template <typename Real, int rows>
void launch_tiles(Lane &lane, const CmFilterJob &job) {
  launch(lane, Start::early, shareable<differentiate_tile<Real, rows>, columns>(),
         grid_of_tiles(job.to, 1, rows), job);
}

template <typename Real>
void differentiate_as(Lane &lane, const CmFilterJob &job) {
  constexpr int least_rows = 9, fewer_rows = 11;
  int width = static_cast<int>(job.to.width), height = static_cast<int>(job.to.height);
  if (width <= columns || height < least_rows) {
    Strips strips(job.to, width > columns, 1);
    constexpr int blocks = 16 / sizeof(Real);
    return launch(lane, Start::early,
                  strips.along_x
                      ? shareable<differentiate_strip<Real, true>, strip_threads, blocks>()
                      : shareable<differentiate_strip<Real, false>, strip_threads, blocks>(),
                  strips.grid(), job, strips);
  }
  // A low frame takes the tiles that leave fewer rows empty.
  if (height < 4 * rows &&
      divide_up(height, fewer_rows) * fewer_rows < divide_up(height, rows) * rows)
    return launch_tiles<Real, fewer_rows>(lane, job);
  launch_tiles<Real, rows>(lane, job);
}

// A camera's aligned frames need no shared memory: a thread loads four cells of each of its rows at
// once, and their neighbours from the L1 cache.
constexpr int four_threads = 256, band = 4;

template <typename T, CmFilter filter>
__device__ __forceinline__ void differentiate_fours(const CmView &from, const CmView &to,
                                                    const Divisor &across) {
  struct alignas(4 * sizeof(T)) Four {
    T of[4];
  };
  auto [row, column] = across.divide(blockIdx.x * four_threads + threadIdx.x);
  int top = row * band, x = 4 * column, last = static_cast<int>(to.height) - 1;
  int left = x > 0 ? -1 : 0, right = x + 4 < to.width ? 4 : 3;
  // The L2 cache is coherent, so it can fill while the last kernel ends.
#pragma unroll
  for (int i = 0; i < band; i++)
    prefetch(cell_of<T>(from, x, min(top + i, last)));
  follow_predecessor();
  if (top > last)
    return;
  with_formula<float>(filter, [&](auto formula) {
    float values[band + 2][6];
#pragma unroll
    for (int i = 0; i < band + 2; i++) {
      const T *cells = cell_of<T>(from, x, min(max(top + i - 1, 0), last));
      Four four = *reinterpret_cast<const Four *>(cells);
      values[i][0] = cells[left];
      values[i][5] = cells[right];
#pragma unroll
      for (int k = 0; k < 4; k++)
        values[i][k + 1] = four.of[k];
    }
#pragma unroll
    for (int i = 0; i < band; i++) {
      auto at = [&](int k) { return formula(values[i] + k, values[i + 1] + k, values[i + 2] + k); };
      float4 results = {at(0), at(1), at(2), at(3)};
      if (top + i <= last)
        *reinterpret_cast<float4 *>(cell_of<float>(to, x, top + i)) = results;
    }
  });
}

template <typename T>
bool try_fours(Lane &lane, const CmFilterJob &job) {
  int64_t across = job.to.width / 4, count = across * divide_up(job.to.height, band);
  if (job.from.type != type_of<T> || !job.valid.everything || job.mask.data != nullptr ||
      job.to.width % 4 != 0 || job.to.width < 32 || job.to.height < 3 * band || count > 1 << 30 ||
      !has_aligned_rows(job.from, 4 * sizeof(T)) || !has_aligned_rows(job.to, sizeof(float4)))
    return false;
  auto kernel = job.filter == CM_FILTER_SOBEL
                    ? shareable<differentiate_fours<T, CM_FILTER_SOBEL>, four_threads>()
                    : shareable<differentiate_fours<T, CM_FILTER_LAPLACIAN>, four_threads>();
  launch(lane, Start::early, kernel, {divide_up(count, four_threads), four_threads}, job.from,
         job.to, Divisor(across));
  return true;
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

__device__ __forceinline__ void correlate_tile(const CmFilterJob &job) {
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
  if (try_fours<uint16_t>(lane, job) || try_fours<uint8_t>(lane, job))
    return;
  (job.to.type == CM_FLOAT32 ? differentiate_as<float> : differentiate_as<double>)(lane, job);
}

void correlate(Lane &lane, const CmFilterJob &job) {
  constexpr int blocks =
      512 / columns; // leaves 128 registers; a few more cost a sixth of the speed
  launch(lane, Start::early, shareable<correlate_tile, columns, blocks>(),
         grid_of_tiles(job.to, part_radius), job);
}

} // namespace cm::filter
