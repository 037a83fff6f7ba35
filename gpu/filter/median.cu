#include "gpu/filter/median.cuh"

#include "gpu/filter/middle.cuh"
#include "gpu/filter/strips.cuh"

namespace cm::filter {
namespace {

template <typename Key, int size>
struct Tile {
  Key keys[rows + size - 1][columns];
  unsigned invalid[columns];
};

template <typename Key, int size>
__device__ Key median_at(const Tile<Key, size> &tile, const CmKeys &order, int column, int row,
                         bool replaces_invalid) {
  uint64_t invalid = 0;
#pragma unroll
  for (int u = 0; u < size; u++)
    invalid |= uint64_t{tile.invalid[column + u] >> row & ((1U << size) - 1)} << u * size;
  return median_of<Key, size>(order, invalid, replaces_invalid,
                              [&](int u, int v) { return tile.keys[row + v][column + u]; });
}

// Of windows that follow each other. Each `three(i)` is sorted once, for the windows that have it.
template <typename Key, int count, typename Three>
__device__ void medians_of_nine(Key (&medians)[count], Three three) {
  SortedThree<Key> sorted[count + 2];
#pragma unroll
  for (int i = 0; i < count + 2; i++)
    sorted[i] = three(i);
#pragma unroll
  for (int i = 0; i < count; i++)
    medians[i] = middle_of_nine(sorted + i);
}

// Writes a thread's column as if all cells were valid, where there is a quick way. Returns the rows
// that are still to be done.
template <typename Key, int size>
__device__ unsigned write_quickly(const Tile<Key, size> &tile, const CmFilterJob &job,
                                  const CmKeys &order, int64_t x, int64_t y) {
  int column = static_cast<int>(threadIdx.x);
  Key results[rows];
  unsigned rest = 0;
  if (job.filter == CM_FILTER_REPAIR) {
#pragma unroll
    for (int row = 0; row < rows; row++)
      results[row] = tile.keys[row + size / 2][column + size / 2];
    rest = tile.invalid[column + size / 2] >> size / 2;
  } else if constexpr (size == 3) {
    medians_of_nine(results, [&](int row) -> SortedThree<Key> {
      return {tile.keys[row][column], tile.keys[row][column + 1], tile.keys[row][column + 2]};
    });
    rest = tile.invalid[column] | tile.invalid[column + 1] | tile.invalid[column + 2];
    rest |= rest >> 1 | rest >> 2;
  } else {
    return ~0U;
  }
  write_keys(job.to, order, x, y, results);
  return rest;
}

// Which of 32 cells from (x, top) downwards lie beyond the frame.
__device__ unsigned beyond(const CmView &view, int64_t x, int64_t top) {
  if (x < 0 || x >= view.width)
    return ~0U;
  return (top < 0 ? ~(~0U << -top) : 0) | (view.height - top < 32 ? ~0U << (view.height - top) : 0);
}

template <typename Key, int size>
__device__ __forceinline__ void median_tile(const CmFilterJob &job, const CmKeys &order) {
  constexpr int radius = size / 2;
  __shared__ Tile<Key, size> tile;
  __shared__ Rows<rows + 2 * radius> lines;
  Corner corner = corner_of_tile(job.to, radius);
  int column = static_cast<int>(threadIdx.x);
  int64_t x = corner.x + column;
  bool repairs = job.filter == CM_FILTER_REPAIR;
  Key keys[rows + 2 * radius];
  lines.find(job.from, corner.y - radius);
  int64_t read_x = cm_mirrored(x - radius, job.from.width);
  unsigned invalid =
      read_keys(job, order, keys, [&](auto &cells) { lines.load(job.from, read_x, cells); });
  invalid |= lines.masked(job.mask, read_x);
  tile.invalid[column] = invalid | (repairs ? beyond(job.from, x - radius, corner.y - radius) : 0);
#pragma unroll
  for (int row = 0; row < rows + 2 * radius; row++)
    tile.keys[row][column] = keys[row];
  __syncthreads();
  if (column >= tile_width(radius) || x >= job.to.width)
    return;

  unsigned inside = ~(~0U << min(job.to.height - corner.y, int64_t{rows}));
  for (unsigned rest = write_quickly(tile, job, order, x, corner.y) & inside; rest != 0;
       rest &= rest - 1) {
    int row = __ffs(static_cast<int>(rest)) - 1;
    Key median[] = {median_at(tile, order, column, row, repairs)};
    write_keys(job.to, order, x, corner.y + row, median);
  }
}

// Loads a strip's keys, and which of them are invalid. Returns whether any is.
template <typename Key>
__device__ bool load_strip(const CmFilterJob &job, const CmKeys &order, const Strip &strip,
                           Image<Key, 2> &image, bool *is_invalid) {
  unsigned invalid = 0;
  if (strip.works()) {
    Key keys[passes];
    invalid = read_keys(job, order, keys, [&](auto &cells) { strip.load(job.from, cells); });
    invalid |= strip.masked(job.mask);
    strip.put(keys, image);
  }
  if (!__syncthreads_or(invalid != 0))
    return false;
#pragma unroll 1
  for (int pass = 0; pass < passes && strip.works(); pass++)
    is_invalid[strip.own(pass)] =
        (invalid >> pass & 1) != 0 || (job.filter == CM_FILTER_REPAIR && !strip.has_place(pass));
  __syncthreads();
  return true;
}

template <typename Key, int size>
__device__ __forceinline__ void median_strip(const CmFilterJob &job, const CmKeys &order,
                                             const Strips &strips) {
  constexpr int radius = size / 2;
  __shared__ Image<Key, 2> image;
  __shared__ bool is_invalid[strip_cells];
  const Strip strip(strips);
  follow_predecessor();
  const bool has_invalid = load_strip(job, order, strip, image, is_invalid);
  const bool repairs = job.filter == CM_FILTER_REPAIR;
  if (size == 3 && !repairs && !has_invalid) {
    Key medians[passes] = {};
    if (strip.works()) {
      Key runs[3][passes + 4];
      strip.read_around(image, runs);
      medians_of_nine(medians, [&](int i) -> SortedThree<Key> {
        return {runs[0][i + 1], runs[1][i + 1], runs[2][i + 1]};
      });
    }
    strip.deal_out(medians, image);
    return write_keys(strip.results_in(job.to), order, 0, 0, medians, strip.made());
  }
  int to_lines[size];
#pragma unroll
  for (int u = 0; u < size; u++)
    to_lines[u] =
        strip.start_of_line(strip.line() + u - radius) - strip.start_of_line(strip.line());
  const CmView to = strip.results_in(job.to);
  for (unsigned rest = strip.made(); rest != 0; rest &= rest - 1) {
    const int pass = __ffs(static_cast<int>(rest)) - 1, own = strip.own(pass);
    auto at = [&](int u, int v) { return own + to_lines[u] + v - radius; };
    Key median[] = {image[own]};
    if (!repairs || (has_invalid && is_invalid[own])) {
      uint64_t invalid = 0;
#pragma unroll
      for (int i = 0; i < size * size && has_invalid; i++)
        invalid |= uint64_t{is_invalid[at(i / size, i % size)] ||
                            (repairs && !strip.has_line(i / size - radius))}
                   << i;
      median[0] = median_of<Key, size>(order, invalid, repairs,
                                       [&](int u, int v) { return image[at(u, v)]; });
    }
    write_keys(to, order, 0, pass, median);
  }
}

template <typename Key, int size>
void launch_medians(Lane &lane, const CmFilterJob &job) {
  CmKeys order = cm_keys_new(job.from.type, &job.valid);
  if (!is_slender(job.to))
    return launch(lane, Start::early, shareable<median_tile<Key, size>, columns>(),
                  grid_of_tiles(job.to, size / 2), job, order);
  Strips strips(job.to, job.to.width > job.to.height, size / 2);
  constexpr int blocks = size != 3 ? 0 : sizeof(Key) == 4 ? 3 : 2;
  launch(lane, Start::early, shareable<median_strip<Key, size>, strip_threads, blocks>(),
         strips.grid(), job, order, strips);
}

template <typename Key>
auto launch_for(int size) {
  return size == 3   ? launch_medians<Key, 3>
         : size == 5 ? launch_medians<Key, 5>
                     : launch_medians<Key, 7>;
}

} // namespace

void take_medians(Lane &lane, const CmFilterJob &job) {
  (cm_type_size(job.from.type) == 8 ? launch_for<uint64_t> : launch_for<uint32_t>)(job.size)(lane,
                                                                                             job);
}

} // namespace cm::filter
