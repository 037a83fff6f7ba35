// Near an invalid cell, the weighted sum of the valid cells is divided by the sum of their weights.
#include "gpu/filter/smooth.cuh"

#include <algorithm>

#include "gpu/filter/tile.cuh"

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

template <typename Real, int radius>
void smooth_tiles(Lane &lane, const CmFilterJob &job, const CmTaps &taps) {
  Weights<Real, radius> weights = {{}, static_cast<Real>(taps.divisor)};
  for (int i = 0; i < taps.count; i++)
    weights.of[radius - taps.count / 2 + i] = static_cast<Real>(taps.weights[i]);
  launch(lane, Start::early, shareable<smooth_tile<Real, radius>, columns>(),
         grid_of_tiles(job.to, radius), job, weights);
}

// Long filters take two passes in double. Each goes down columns and writes them as rows.

constexpr int run = 8; // the results of a thread

struct LongWeights {
  const double *padded; // with `run` zeros before them, and twice as many after
  int count;
};

struct LongState : State {
  Mirrored<double> weights;
  Scratch turned;
};

// Cells of one column as their value and 1, or two zeros where they are invalid.
template <int N>
__device__ void read_weighted(const CmFilterJob &job, int64_t x, const int (&ys)[N],
                              double2 (&result)[N]) {
  with_cell_type(job.from.type, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    Number<T> cells[N];
#pragma unroll
    for (int i = 0; i < N; i++)
      cells[i] = load_cell<T>(job.from, x, ys[i]);
    Bounds<Number<T>> bounds(job.valid);
#pragma unroll
    for (int i = 0; i < N; i++)
      result[i] = bounds.hold(cells[i]) ? double2{static_cast<double>(cells[i]), 1} : double2{};
  });
  if (job.mask.data != nullptr) {
#pragma unroll
    for (int i = 0; i < N; i++) {
      if (*cell_of<uint8_t>(job.mask, x >> 3, ys[i]) >> (x & 7) & 1)
        result[i] = {};
    }
  }
}

// The sums at `run` places from `first` along an axis of `size`. `read` gives as many cells at
// once.
template <typename Read>
__device__ void slide(LongWeights weights, int64_t first, int64_t size, double2 (&sums)[run],
                      Read read) {
#pragma unroll 1
  for (int step = 0; step < weights.count + run - 1; step += run) {
    int64_t start = first - weights.count / 2 + step;
    int places[run];
#pragma unroll
    for (int k = 0; k < run; k++)
      places[k] = static_cast<int>(start + k);
    if (start < 0 || start + run > size) {
#pragma unroll
      for (int k = 0; k < run; k++)
        places[k] = static_cast<int>(cm_mirrored(start + k, size));
    }
    double2 cells[run];
    read(places, cells);
#pragma unroll
    for (int i = 0; i < run * run; i++) {
      double weight = __ldg(weights.padded + run + step + i / run - i % run);
      sums[i % run].x = fma(weight, cells[i / run].x, sums[i % run].x);
      sums[i % run].y = fma(weight, cells[i / run].y, sums[i % run].y);
    }
  }
}

// A warp takes 32 lines. The warps of a block take runs that follow each other, and so share what
// they read.
constexpr int lines = 32, runs = columns / lines;

Grid grid_of_runs(int64_t n_lines, int64_t length) {
  return {divide_up(n_lines, lines) * divide_up(length, int64_t{runs} * run), columns};
}

// The thread's line as x, and the start of its run as y.
__device__ Corner corner_of_run(int64_t n_lines) {
  auto across = static_cast<unsigned>(divide_up(n_lines, lines));
  return {int64_t{blockIdx.x % across} * lines + threadIdx.x % lines,
          (int64_t{blockIdx.x / across} * runs + threadIdx.x / lines) * run};
}

__global__ void __launch_bounds__(columns)
    smooth_columns(const CmFilterJob job, LongWeights weights, double2 *turned) {
  Corner own = corner_of_run(job.to.width);
  int64_t x = own.x, top = own.y, height = job.to.height;
  if (x >= job.to.width || top >= height)
    return;
  double2 sums[run] = {};
  slide(weights, top, height, sums,
        [&](auto &ys, auto &cells) { read_weighted(job, x, ys, cells); });
#pragma unroll
  for (int i = 0; i < run; i++) {
    if (top + i < height)
      turned[x * height + top + i] = sums[i];
  }
}

__global__ void __launch_bounds__(columns)
    smooth_rows(const CmFilterJob job, LongWeights weights, const double2 *turned) {
  Corner own = corner_of_run(job.to.height);
  int64_t y = own.x, left = own.y, height = job.to.height;
  if (y >= height || left >= job.to.width)
    return;
  double2 sums[run] = {};
  slide(weights, left, job.to.width, sums, [&](auto &xs, auto &cells) {
#pragma unroll
    for (int k = 0; k < run; k++)
      cells[k] = turned[xs[k] * height + y];
  });
#pragma unroll
  for (int i = 0; i < run; i++) {
    if (left + i >= job.to.width)
      continue;
    double2 centre[] = {{0, 1}};
    if (!job.valid.everything || job.mask.data != nullptr)
      read_weighted(job, left + i, {static_cast<int>(y)}, centre);
    write_reals(job.to, left + i, y, {centre[0].y != 0 ? sums[i].x / sums[i].y : double{NAN}});
  }
}

void smooth_twice(Lane &lane, const CmFilterJob &job, const CmTaps &taps) {
  auto &state = lane.state<LongState>();
  std::vector<double> padded(taps.count + 3 * run);
  std::copy_n(taps.weights, taps.count, padded.begin() + run);
  LongWeights weights = {state.weights.on_device(lane, padded.data(), padded.size()), taps.count};
  int64_t width = job.to.width, height = job.to.height;
  double2 *turned = state.turned.reserve<double2>(width * height);
  launch(lane, smooth_columns, grid_of_runs(width, height), job, weights, turned);
  launch(lane, smooth_rows, grid_of_runs(height, width), job, weights, turned);
}

} // namespace

void smooth(Lane &lane, const CmFilterJob &job) {
  CmTaps taps;
  cm_filter_taps(&job, &taps);
  int radius = taps.count / 2;
  auto way = smooth_twice;
  if (job.to.type == CM_FLOAT64 && radius <= 8)
    way = smooth_tiles<double, 8>;
  else if (job.to.type == CM_FLOAT32 && taps.count <= CM_MAX_FLOAT_TAPS)
    way = radius <= 4   ? smooth_tiles<float, 4>
          : radius <= 8 ? smooth_tiles<float, 8>
                        : smooth_tiles<float, CM_MAX_FLOAT_TAPS / 2>;
  way(lane, job, taps);
}

} // namespace cm::filter
