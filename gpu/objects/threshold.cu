#include "gpu/objects/threshold.cuh"

#include "gpu/objects/patch.cuh"

namespace cm::objects {
namespace {

struct Marking {
  Patches patches;
  CmRange range;
  const CmRange *found;
  Tiles tiles;
};

template <typename T>
__device__ __forceinline__ void mark_cells(const Marking &job) {
  admit_successor();
  const Column<T> column(job.patches, blockIdx.x);
  const Bounds<Number<T>> bounds(job.found ? *job.found : job.range);
  unsigned words[patch_rows_each];
#pragma unroll
  for (int row = 0; row < patch_rows_each; row++)
    words[row] = column.within(job.patches, row, bounds).members << column.x % tile_side;
#pragma unroll
  for (unsigned &word : words) {
#pragma unroll
    for (int distance = 1; distance < tile_side / vector_cells<T>; distance *= 2)
      word |= exchange(word, distance);
  }
  if (column.x % tile_side == 0 && column.x / tile_side < job.tiles.across &&
      column.top / tile_side < job.tiles.down)
    *reinterpret_cast<uint4 *>(job.tiles.words + job.tiles.word_of(column.x, column.top)) = {
        words[0], words[1], words[2], words[3]};
}

} // namespace

void mark_range(Lane &lane, const CmObjectsJob &job, const CmRange *found, const Tiles &tiles) {
  const Marking marking{Patches(job), cm_objects_candidates(&job), found, tiles};
  with_type(job.view.type, [&](auto tag) {
    launch(lane, shareable<mark_cells<typename decltype(tag)::Type>, patch_threads>(),
           {marking.patches.count, patch_threads}, marking);
  });
}

} // namespace cm::objects
