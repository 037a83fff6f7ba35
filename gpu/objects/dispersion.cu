#include "gpu/objects/dispersion.cuh"

#include "gpu/walk/vector.cuh"

namespace cm::objects {
namespace {

struct Testing {
  CmView view, mask;
  CmRange candidates, neighbours;
  CmDispersion test;
  Tiles tiles;
};

// Any window and any type: a block takes a tile, with its surroundings in shared memory.

constexpr int tile_warps = 8, most_side = tile_side + CM_DISPERSION_MAX_WINDOW - 1;

// NaN for a cell that is outside the frame or the range, or masked.
__device__ double value_within(const Testing &job, const CmRange &range, int64_t x, int64_t y) {
  if (x < 0 || x >= job.view.width || y < 0 || y >= job.view.height)
    return NAN;
  CmValue value = load_value(job.view, {static_cast<int32_t>(x), static_cast<int32_t>(y)});
  bool within = cm_range_holds(job.view.type, &range, value) && !is_masked(job.mask, x, y);
  return within ? cm_value_to_double(job.view.type, value) : NAN;
}

__device__ __forceinline__ void test_tiles(const Testing &job) {
  __shared__ double values[most_side][most_side];
  __shared__ CmWindowSums columns[tile_warps][most_side];
  admit_successor();
  const int window = job.test.window, side = tile_side + window - 1;
  const uint2 corner = job.tiles.cell_at(blockIdx.x, 0, 0);
  const int64_t left = int64_t{corner.x} - window / 2, top = int64_t{corner.y} - window / 2;
  for (int i = static_cast<int>(threadIdx.x); i < side * side; i += tile_warps * warp_lanes)
    values[i / side][i % side] = value_within(job, job.neighbours, left + i % side, top + i / side);
  __syncthreads();

  CmWindowSums *own = columns[warp_index()];
  for (int row = warp_index(); row < tile_side; row += tile_warps) {
    double centre = value_within(job, job.candidates, corner.x + lane_index(), corner.y + row);
    for (int column = lane_index(); column < side; column += warp_lanes) {
      CmWindowSums sums{};
      for (int i = 0; i < window; i++) {
        double value = values[row + i][column];
        if (!isnan(value))
          sums = {sums.count + 1, sums.sum + value, sums.squares + value * value};
      }
      own[column] = sums;
    }
    __syncwarp();
    CmWindowSums sums{};
    for (int i = 0; i < window; i++) {
      CmWindowSums column = own[lane_index() + i];
      sums = {sums.count + column.count, sums.sum + column.sum, sums.squares + column.squares};
    }
    bool strong =
        cm_dispersion_stands_out(&job.test, sums, centre) && cm_dispersion_varies(&job.test, sums);
    __syncwarp();
    unsigned word = __ballot_sync(all_lanes, strong);
    if (lane_index() == 0)
      job.tiles.words[int64_t{blockIdx.x} * tile_side + row] = word;
  }
}

// The usual window on counts: a warp goes down a strip. Each lane keeps running sums of eight
// columns, and gets three more from each neighbour; the two outer lanes only serve theirs.

constexpr int reach = 3, usual_window = 2 * reach + 1;
constexpr int columns_each = 8, strip_width = (warp_lanes - 2) * columns_each, strip_height = 16;
constexpr int strip_warps = 4;

// A lane's cells of one row.
template <typename T>
struct Cells {
  static constexpr int n_vectors = sizeof(T) == 4 ? 2 : 1, each = columns_each / n_vectors;
  Vector vectors[n_vectors] = {};
  unsigned present = 0;

  __device__ Cells(const Testing &job, int64_t x, int64_t y, unsigned wanted) {
    if (wanted == 0 || y < 0 || y >= job.view.height)
      return;
    const char *first =
        static_cast<const char *>(job.view.data) + y * job.view.stride + x * int{sizeof(T)};
#pragma unroll
    for (int i = 0; i < n_vectors; i++) {
      unsigned part = wanted >> i * each & all_cells<T>;
      if (part != 0)
        vectors[i] = decode<T>(job.view, {load_shifted<sizeof(T)>(first + i * vector_bytes, part)});
    }
    present = wanted & ~masked_byte(job.mask, x, y);
  }

  __device__ T operator[](int i) const {
    return vectors[i / each].template cell<T>(i % each);
  }
  __device__ bool has(int i, const Bounds<T> &bounds) const {
    return ((present >> i & 1) != 0) & bounds.hold((*this)[i]);
  }
};

// Of the lane's own columns from `reach` on, and its neighbours' on either side.
struct Columns {
  static constexpr int count = columns_each + 2 * reach;
  int counts[count] = {}, sums[count] = {};
  int64_t squares[count] = {};

  template <int sign, typename T>
  __device__ void add(const Cells<T> &cells, const Bounds<T> &neighbours) {
#pragma unroll
    for (int i = 0; i < columns_each; i++) {
      bool counts_here = cells.has(i, neighbours);
      int value = counts_here ? static_cast<int>(cells[i]) : 0;
      counts[reach + i] += counts_here ? sign : 0;
      sums[reach + i] += sign * value;
      squares[reach + i] += int64_t{sign * value} * value;
    }
  }

  template <typename N>
  static __device__ void share(N (&columns)[count]) {
#pragma unroll
    for (int i = 0; i < reach; i++) {
      columns[i] = __shfl_up_sync(all_lanes, columns[columns_each + i], 1);
      columns[reach + columns_each + i] = __shfl_down_sync(all_lanes, columns[reach + i], 1);
    }
  }
};

// True wherever cm_dispersion_stands_out() is, and seldom elsewhere, with no root and no double.
// `limit` is a little under the gain times the square of sigma_strong.
__device__ bool may_stand_out(float count, float sum, float value, float limit) {
  float excess = count * 1.000001F * value - sum;
  return (excess > 0) & !(excess * excess < limit * sum * count);
}

template <typename T>
__device__ unsigned strong_cells(const Testing &job, Columns &columns, const Cells<T> &centres,
                                 float limit) {
  Columns::share(columns.counts);
  Columns::share(columns.sums);
  Columns::share(columns.squares);
  const Bounds<T> candidates(job.candidates);
  int count = 0, sum = 0;
#pragma unroll
  for (int i = 0; i < usual_window - 1; i++) {
    count += columns.counts[i];
    sum += columns.sums[i];
  }
  unsigned strong = 0;
#pragma unroll
  for (int i = 0; i < columns_each; i++) {
    count += columns.counts[i + usual_window - 1];
    sum += columns.sums[i + usual_window - 1];
    if (centres.has(i, candidates) & may_stand_out(static_cast<float>(count),
                                                   static_cast<float>(sum),
                                                   static_cast<float>(centres[i]), limit)) {
      CmWindowSums window = {static_cast<double>(count), static_cast<double>(sum), 0};
#pragma unroll
      for (int j = 0; j < usual_window; j++)
        window.squares += static_cast<double>(columns.squares[i + j]);
      if (cm_dispersion_varies(&job.test, window) &&
          cm_dispersion_stands_out(&job.test, window, centres[i]))
        strong |= 1U << i;
    }
    count -= columns.counts[i];
    sum -= columns.sums[i];
  }
  return strong;
}

template <typename T>
__device__ __forceinline__ void test_strips(const Testing &job, uint32_t strips_across,
                                            float limit) {
  admit_successor();
  const int64_t strip = grid_warp_index(), top = strip / strips_across * strip_height;
  if (top >= int64_t{job.tiles.down} * tile_side)
    return;
  const int64_t x = strip % strips_across * strip_width + int64_t{lane_index() - 1} * columns_each;
  const unsigned wanted = cells_inside(job.view, x, columns_each);
  const bool writes =
      lane_index() != 0 && lane_index() != warp_lanes - 1 && x / tile_side < job.tiles.across;
  const Bounds<T> neighbours(job.neighbours);
  Columns columns;
#pragma unroll 3
  for (int row = -reach; row < reach; row++)
    columns.add<1>(Cells<T>(job, x, top + row, wanted), neighbours);
  Cells<T> entering(job, x, top + reach, wanted);
  for (int64_t y = top; y < top + strip_height; y++) {
    columns.add<1>(entering, neighbours);
    const Cells<T> centres(job, x, y, writes ? wanted : 0), leaving(job, x, y - reach, wanted);
    entering = Cells<T>(job, x, y + reach + 1, wanted);
    unsigned strong = strong_cells(job, columns, centres, limit);
    if (writes)
      reinterpret_cast<uint8_t *>(job.tiles.words +
                                  job.tiles.bit_of(x, y).word)[x % tile_side / 8] =
          static_cast<uint8_t>(strong);
    columns.add<-1>(leaving, neighbours);
  }
}

} // namespace

void mark_strong(Lane &lane, const CmObjectsJob &job, const Tiles &tiles) {
  const CmDispersion &test = job.dispersion;
  Testing testing{job.view, job.mask, cm_objects_candidates(&job), cm_objects_neighbours(&job),
                  test,     tiles};
  if (test.window != usual_window || !cm_type_is_exact(job.view.type) ||
      job.view.step != cm_type_size(job.view.type)) {
    launch(lane, shareable<test_tiles, tile_warps * warp_lanes>(),
           {tiles.count(), tile_warps * warp_lanes}, testing);
    return;
  }
  int64_t across = divide_up(int64_t{tiles.across} * tile_side, strip_width);
  int64_t strips = across * tiles.down * (tile_side / strip_height);
  double limit = std::fmin(0.9999 * test.gain * test.sigma_strong * test.sigma_strong, 1e20);
  with_type(job.view.type, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    if constexpr (std::is_integral_v<T> && sizeof(T) <= 4)
      launch(lane, shareable<test_strips<T>, strip_warps * warp_lanes>(),
             {divide_up(strips, strip_warps), strip_warps * warp_lanes}, testing,
             static_cast<uint32_t>(across), static_cast<float>(limit));
  });
}

} // namespace cm::objects
