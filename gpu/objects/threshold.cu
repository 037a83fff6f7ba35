#include "gpu/objects/threshold.cuh"

#include "gpu/walk/vector.cuh"

namespace cm::objects {
namespace {

constexpr int rows_each = 4, threads = tile_side / rows_each * warp_lanes;

struct Marking {
  CmView view, mask;
  CmRange range;
  const CmRange *found;
  Tiles tiles;
  uint32_t blocks_across;
};

template <typename T>
__device__ unsigned cells_within(const Vector &vector, const Bounds<Number<T>> &bounds) {
  unsigned bits = 0;
#pragma unroll
  for (int i = 0; i < vector_cells<T>; i++)
    bits |= bounds.hold(static_cast<Number<T>>(vector.cell<T>(i))) ? 1U << i : 0;
  return bits & vector.members;
}

__device__ unsigned without_masked(const CmView &mask, unsigned word, uint32_t x, uint32_t y) {
#pragma unroll
  for (int bit = 0; bit < tile_side; bit += 8)
    if ((word >> bit & 0xff) != 0)
      word &= ~(masked_byte(mask, x + bit, y) << bit);
  return word;
}

// A block takes a row of tiles, 32 vectors wide, and a warp four of its rows. `aligned`: each
// vector is one load.
template <typename T, bool aligned>
__global__ void __launch_bounds__(threads) mark_cells(const __grid_constant__ Marking job) {
  admit_successor();
  constexpr int cells = vector_cells<T>, lanes_per_word = tile_side / cells;
  const CmView &view = job.view;
  uint32_t x = (blockIdx.x % job.blocks_across * warp_lanes + lane_index()) * cells;
  uint32_t top = blockIdx.x / job.blocks_across * tile_side + warp_index() * rows_each;
  unsigned wanted = cells_inside(view, x, cells);

  Vector vectors[rows_each] = {};
  auto load_rows = [&](auto load) {
#pragma unroll
    for (int row = 0; row < rows_each; row++) {
      int64_t y = min(int64_t{top} + row, view.height - 1);
      vectors[row] = {
          load(static_cast<const char *>(view.data) + y * view.stride + int64_t{x} * view.step),
          top + row < view.height ? wanted : 0};
    }
  };
  if (wanted != 0 && aligned)
    load_rows([](const char *at) { return __ldg(reinterpret_cast<const uint4 *>(at)); });
  else if (wanted != 0 && view.step == sizeof(T))
    load_rows([&](const char *at) { return load_shifted<sizeof(T)>(at, wanted); });
  else if (wanted != 0)
    load_rows([&](const char *at) { return load_unaligned<sizeof(T)>(at, view.step, wanted); });

  const Bounds<Number<T>> bounds(job.found ? *job.found : job.range);
  unsigned words[rows_each];
#pragma unroll
  for (int row = 0; row < rows_each; row++) {
    words[row] = cells_within<T>(decode<T>(view, vectors[row]), bounds) << x % tile_side;
#pragma unroll
    for (int distance = 1; distance < lanes_per_word; distance *= 2)
      words[row] |= exchange(words[row], distance);
  }
  if (x % tile_side != 0 || x / tile_side >= job.tiles.across)
    return;
  if (job.mask.data) {
#pragma unroll
    for (int row = 0; row < rows_each; row++)
      words[row] = without_masked(job.mask, words[row], x, top + row);
  }
  *reinterpret_cast<uint4 *>(job.tiles.words + job.tiles.word_of(x, top)) = {words[0], words[1],
                                                                             words[2], words[3]};
}

} // namespace

void mark_range(Lane &lane, const CmObjectsJob &job, const CmRange *found, const Tiles &tiles) {
  const CmView &view = job.view;
  with_type(view.type, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    bool aligned = view.step == sizeof(T) &&
                   (reinterpret_cast<uintptr_t>(view.data) | view.stride) % vector_bytes == 0;
    auto blocks_across = static_cast<uint32_t>(divide_up(tiles.across, vector_cells<T>));
    launch(lane, aligned ? mark_cells<T, true> : mark_cells<T, false>,
           {int64_t{blocks_across} * tiles.down, threads},
           Marking{view, job.mask, cm_objects_candidates(&job), found, tiles, blocks_across});
  });
}

} // namespace cm::objects
