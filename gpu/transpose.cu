// Chooses the kernel for each plane of a transpose job.
#include <algorithm>

#include "gpu/transpose/mirror.cuh"
#include "gpu/transpose/skinny.cuh"
#include "gpu/transpose/tiles.cuh"

namespace cm {
namespace {

// Two blocks that each write half of a 32-byte sector cost far more than the rows that avoid it.
constexpr int sector_size = 32;

struct Tuning {
  int width, height; // of a tile
  int in_place_side;
};

// The best on an H100. Runs below 128 bytes lose much; tiles of twice the size gain nothing.
constexpr Tuning tuning_for(int cell_size) {
  switch (cell_size) {
  case 1:
    return {128, 128, 128};
  case 2:
  case 3:
    return {128, 64, 64};
  case 4:
    return {64, 64, 64};
  default:
    return {32, 32, 32};
  }
}

template <typename C>
void swap_axes(Lane &lane, const Move &move, bool in_place) {
  constexpr Tuning tuning = tuning_for(C::size);
  if (in_place)
    launch_mirrored_tiles<SharedTile<C, tuning.in_place_side, tuning.in_place_side>>(lane, move);
  else if (std::min(move.width, move.height) <= skinny_side)
    launch_skinny<C>(lane, move);
  else
    launch_tiles<SharedTile<C, tuning.width, tuning.height, sector_size>>(lane, move);
}

// `Unit` moves a cell at once; cells that are not aligned to it go byte by byte.
template <typename Unit, int size = sizeof(Unit)>
void turn_plane(Lane &lane, const CmTransposeJob &job, int index) {
  const CmPlane &from = job.from[index], &to = job.to[index];
  bool in_place = from.data == to.data;
  Move straight = {rows_of(from), rows_of(to), from.width, from.height};
  Mirror mirror = {job.mirror_x, job.mirror_y, job.luma_pair};
  if (job.swap_axes) {
    Move flipped = {rows_of(from, mirror.y), rows_of(to, mirror.x), from.width, from.height};
    const Move &move = in_place ? straight : flipped;
    if (move.alignment() % sizeof(Unit) == 0)
      swap_axes<Cell<Unit, size>>(lane, move, in_place);
    else
      swap_axes<Cell<uint8_t, size>>(lane, move, in_place);
    // In place, the mirrors are a second pass, over the swapped axes.
    std::swap(mirror.x, mirror.y);
  }
  if (in_place ? mirror.x || mirror.y : !job.swap_axes)
    launch_mirror<size>(lane, straight, mirror);
}

void launch_planes(Lane &lane, CmTransposeJob &job) {
  for (int i = 0; i < job.n_planes; i++) {
    switch (job.from[i].cell_size) {
    case 1:
      turn_plane<uint8_t>(lane, job, i);
      break;
    case 2:
      turn_plane<uint16_t>(lane, job, i);
      break;
    case 3:
      turn_plane<uint8_t, 3>(lane, job, i);
      break;
    case 4:
      if (job.splits_pairs)
        launch_split_pairs(lane, job);
      else
        turn_plane<uint32_t>(lane, job, i);
      break;
    default:
      turn_plane<uint64_t>(lane, job, i);
    }
  }
}

} // namespace

const CmKernel transpose_kernel = {entry<CmTransposeJob, launch_planes>, nullptr};

} // namespace cm
