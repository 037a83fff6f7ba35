// Chooses the kernel for each plane of a transpose job.
#include <algorithm>

#include "gpu/transpose/in_place.cuh"
#include "gpu/transpose/mirror.cuh"
#include "gpu/transpose/staged.cuh"
#include "gpu/transpose/tiles.cuh"

namespace cm {
namespace {

struct Tuning {
  int width, height; // of a tile
  int in_place_side;
  int narrow, low; // the sides up to which tiles that are shaped after the plane are faster
};

// The best on an H100. Runs below 128 bytes lose much; tiles of twice the size gain nothing.
constexpr Tuning tuning_for(int cell_size) {
  switch (cell_size) {
  case 1:
    return {128, 128, 128, 96, 288};
  case 2:
  case 3:
    return {128, 64, 64, 150, 150};
  case 4:
    return {64, 64, 64, 80, 80};
  default:
    return {32, 32, 32, 48, 48};
  }
}

template <typename C>
void swap_axes(Lane &lane, const CmPlane &from, const CmPlane &to, Mirror mirror) {
  constexpr Tuning tuning = tuning_for(C::size);
  using Square = SharedTile<C, tuning.in_place_side, tuning.in_place_side>;
  Move move = {rows_of(from, mirror.y), rows_of(to, mirror.x), from.width, from.height};
  auto [side, length] = std::minmax(from.width, from.height);
  if (from.data == to.data && mirror.x == mirror.y)
    launch_mirrored_tiles<Square>(lane, move);
  else if (from.data == to.data)
    launch_rotated_tiles<C, tuning.in_place_side>(lane, move);
  else if (4 * side < length && side <= (side == from.width ? tuning.narrow : tuning.low) &&
           side % (side == from.width ? tuning.width : tuning.height) != 0)
    launch_staged<C>(lane, from, to, true, mirror);
  else
    launch_tiles<SharedTile<C, tuning.width, tuning.height, sector_size>>(lane, move);
}

template <typename C>
void keep_axes(Lane &lane, const CmPlane &from, const CmPlane &to, Mirror mirror) {
  bool in_place = from.data == to.data;
  if (in_place && !mirror.x && !mirror.y)
    return;
  if constexpr (vector_size % C::size == 0) {
    if (try_mirror_chunks<C::size>(lane, {rows_of(from), rows_of(to), from.width, from.height},
                                   mirror))
      return;
  }
  launch_staged<C>(lane, from, to, false, mirror);
  if (in_place && mirror.x && mirror.y && from.height % 2 != 0) {
    CmPlane middle = from;
    middle.data = static_cast<char *>(from.data) + from.height / 2 * from.stride;
    middle.height = 1;
    launch_staged<C>(lane, middle, middle, false, {true, false, mirror.luma_pair});
  }
}

// `Unit` moves a cell at once; cells that are not aligned to it go byte by byte.
template <typename Unit, int size = sizeof(Unit)>
void turn_plane(Lane &lane, const CmTransposeJob &job, int index) {
  const CmPlane &from = job.from[index], &to = job.to[index];
  using Whole = Cell<Unit, size>;
  using Bytes = Cell<uint8_t, size>;
  bool aligned = (rows_of(from).alignment() | rows_of(to).alignment()) % sizeof(Unit) == 0;
  auto turn = job.swap_axes ? (aligned ? swap_axes<Whole> : swap_axes<Bytes>)
                            : (aligned ? keep_axes<Whole> : keep_axes<Bytes>);
  turn(lane, from, to, {job.mirror_x, job.mirror_y, job.luma_pair});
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
        launch_split_pairs(lane, job.from[i], job.to[i],
                           {job.mirror_x, job.mirror_y, job.luma_pair});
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
