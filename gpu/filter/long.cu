#include "gpu/filter/long.cuh"

#include <algorithm>

#include "gpu/filter/tile.cuh"

namespace cm::filter {
namespace {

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

} // namespace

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

} // namespace cm::filter
