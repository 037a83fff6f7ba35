// Near an invalid cell, the weighted sum of the valid cells is divided by the sum of their weights.
#include "gpu/filter/smooth.cuh"

#include "gpu/filter/long.cuh"
#include "gpu/filter/strips.cuh"

namespace cm::filter {
namespace {

// Short filters take one pass: down the columns in registers, then along the rows in shared memory.

template <typename Real, int radius>
struct Weights {
  Real of[2 * radius + 1]; // with zeros around a shorter filter
  Real divisor;
};

template <typename Real>
struct alignas(16) Four {
  Real of[4];
};

template <typename Real>
using Sums = Four<Real>[rows][columns / 4];

template <typename Real, int radius>
__device__ Real weigh(const Weights<Real, radius> &weights, const Real *values) {
  Real sum = weights.of[0] * values[0];
#pragma unroll
  for (int k = 1; k <= 2 * radius; k++)
    sum = fma(weights.of[k], values[k], sum);
  return sum;
}

template <typename Real, int radius>
__device__ void weigh_column(const Weights<Real, radius> &weights, const Real *values,
                             Sums<Real> &sums) {
#pragma unroll
  for (int row = 0; row < rows; row++)
    sums[row][threadIdx.x / 4].of[threadIdx.x % 4] = weigh(weights, values + row);
}

template <typename Real, int radius>
__device__ Four<Real> weigh_row(const Weights<Real, radius> &weights, const Four<Real> *sums) {
  Real values[4 + 2 * radius];
#pragma unroll
  for (int i = 0; i <= radius / 2; i++) {
    Four<Real> four = sums[i];
#pragma unroll
    for (int k = 0; k < 4; k++)
      values[4 * i + k] = four.of[k];
  }
  Four<Real> result;
#pragma unroll
  for (int k = 0; k < 4; k++)
    result.of[k] = weigh(weights, values + k);
  return result;
}

template <typename Real>
__device__ void write_four(const CmView &to, int64_t x, int64_t y, const Four<Real> &four) {
  Real *cells = cell_of<Real>(to, x, y);
  if (x + 4 <= to.width && reinterpret_cast<uintptr_t>(cells) % 16 == 0) {
    *reinterpret_cast<Four<Real> *>(cells) = four;
    return;
  }
#pragma unroll
  for (int k = 0; k < 4; k++) {
    if (x + k < to.width)
      cells[k] = four.of[k];
  }
}

template <typename Real, int radius>
__device__ __forceinline__ void smooth_tile(const CmFilterJob &job,
                                            const Weights<Real, radius> &weights) {
  __shared__ Sums<Real> sums, shares;
  __shared__ unsigned invalid_rows[columns];
  Corner corner = corner_of_tile(job.to, radius);
  Real values[rows + 2 * radius];
  auto invalid =
      read_column(job, corner.x - radius + threadIdx.x, corner.y - radius, Real{0}, values);
  weigh_column(weights, values, sums);
  bool has_invalid = __syncthreads_or(invalid != 0);
  if (has_invalid) {
#pragma unroll
    for (int i = 0; i < rows + 2 * radius; i++)
      values[i] = invalid >> i & 1 ? 0 : 1;
    weigh_column(weights, values, shares);
    invalid_rows[threadIdx.x] = static_cast<unsigned>(invalid >> radius);
    __syncthreads();
  }

  int group = static_cast<int>(threadIdx.x % 32);
  int64_t x = corner.x + 4 * group;
  if (4 * group >= tile_width(radius) || x >= job.to.width)
    return;
  int height = static_cast<int>(min(job.to.height - corner.y, int64_t{rows}));
#pragma unroll 1
  for (int row = static_cast<int>(threadIdx.x / 32); row < height; row += columns / 32) {
    Four<Real> result = weigh_row(weights, &sums[row][group]);
    if (has_invalid) {
      Four<Real> share = weigh_row(weights, &shares[row][group]);
#pragma unroll
      for (int k = 0; k < 4; k++) {
        bool stays_invalid = invalid_rows[radius + 4 * group + k] >> row & 1;
        result.of[k] = stays_invalid ? Real{NAN} : result.of[k] / share.of[k];
      }
    } else if (weights.divisor != 1) {
#pragma unroll
      for (Real &sum : result.of)
        sum /= weights.divisor;
    }
    write_four(job.to, x, corner.y + row, result);
  }
}

// Replaces each thread's values by their weighted sums: along the lines in its run, and then across
// them.
template <typename Real, int radius>
__device__ void weigh_strip(const Strip &strip, const Weights<Real, radius> &weights,
                            Real (&values)[passes]) {
  __shared__ Image<Real, radius> image;
  __shared__ int lines[radius + most_lines + radius]; // in the image, mirrored
  if (threadIdx.x < std::size(lines))
    lines[threadIdx.x] = strip.start_of_line(static_cast<int>(threadIdx.x) - radius);
  if (strip.works())
    strip.put(values, image);
  __syncthreads();
  if (strip.works()) {
    Real run[passes + 2 * radius];
    image.read(Strip::run() - radius, run);
#pragma unroll
    for (int i = 0; i < passes; i++)
      values[i] = weigh(weights, run + i);
  }
  strip.put_run(values, image);
  if (strip.works()) {
    const int *around = lines + radius + strip.line_of_run();
    const int inset = Strip::run() - around[0];
#pragma unroll
    for (Real &sum : values)
      sum *= weights.of[radius];
#pragma unroll 1
    for (int k = 1; k <= radius && weights.of[radius - k] != 0; k++) {
      Real before[passes], after[passes];
      image.read(around[-k] + inset, before);
      image.read(around[k] + inset, after);
#pragma unroll
      for (int i = 0; i < passes; i++)
        values[i] = fma(weights.of[radius + k], after[i],
                        fma(weights.of[radius - k], before[i], values[i]));
    }
  }
  strip.deal_out(values, image);
}

template <typename Real, int radius>
__device__ __forceinline__ void
smooth_strip(const CmFilterJob &job, const Weights<Real, radius> &weights, const Strips &strips) {
  const Strip strip(strips);
  Real sums[passes] = {};
  follow_predecessor();
  unsigned invalid = strip.works() ? strip.read_reals(job, Real{0}, sums) : 0;
  weigh_strip(strip, weights, sums);
  if (__syncthreads_or(invalid != 0)) {
    Real shares[passes];
#pragma unroll
    for (int pass = 0; pass < passes; pass++)
      shares[pass] = invalid >> pass & 1 ? 0 : 1;
    weigh_strip(strip, weights, shares);
#pragma unroll
    for (int pass = 0; pass < passes; pass++)
      sums[pass] = invalid >> pass & 1 ? Real{NAN} : sums[pass] / shares[pass];
  } else if (weights.divisor != 1) {
#pragma unroll
    for (Real &sum : sums)
      sum /= weights.divisor;
  }
  write_column<Real>(strip.results_in(job.to), 0, 0, sums, strip.made());
}

template <typename Real, int radius>
Weights<Real, radius> weights_of(const CmTaps &taps) {
  Weights<Real, radius> weights = {{}, static_cast<Real>(taps.divisor)};
  for (int i = 0; i < taps.count; i++)
    weights.of[radius - taps.count / 2 + i] = static_cast<Real>(taps.weights[i]);
  return weights;
}

template <typename Real, int radius>
void smooth_once(Lane &lane, const CmFilterJob &job, const CmTaps &taps) {
  const auto weights = weights_of<Real, radius>(taps);
  if (!is_slender(job.to))
    return launch(lane, Start::early, shareable<smooth_tile<Real, radius>, columns>(),
                  grid_of_tiles(job.to, radius), job, weights);
  Strips strips(job.to, job.to.width > job.to.height, radius);
  launch(lane, Start::early,
         shareable<smooth_strip<Real, radius>, strip_threads, 16 / sizeof(Real)>(), strips.grid(),
         job, weights, strips);
}

} // namespace

void smooth(Lane &lane, const CmFilterJob &job) {
  CmTaps taps;
  cm_filter_taps(&job, &taps);
  int radius = taps.count / 2;
  auto way = smooth_twice;
  if (job.to.type == CM_FLOAT64 && radius <= 8)
    way = smooth_once<double, 8>;
  else if (job.to.type == CM_FLOAT32 && taps.count <= CM_MAX_FLOAT_TAPS)
    way = radius <= 4   ? smooth_once<float, 4>
          : radius <= 8 ? smooth_once<float, 8>
                        : smooth_once<float, CM_MAX_FLOAT_TAPS / 2>;
  way(lane, job, taps);
}

} // namespace cm::filter
