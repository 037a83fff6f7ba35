// How the kernels that test every cell read a frame. A block takes a patch, which is a tile high
// and 32 vectors wide, and a thread one vector of four of its rows. In a narrow frame, a patch is
// as many times higher as it is narrower.
#pragma once

#include <algorithm>

#include "gpu/objects/tiles.cuh"
#include "gpu/walk/vector.cuh"

namespace cm::objects {

constexpr int patch_rows_each = 4, patch_threads = tile_side / patch_rows_each * warp_lanes;

struct Patches {
  CmView view, mask;
  uint32_t across, count;
  int halvings; // of a patch's width
  bool aligned; // each vector is one load

  explicit Patches(const CmObjectsJob &job) : view(job.view), mask(job.mask) {
    const int size = cm_type_size(view.type);
    const int widest = warp_lanes * vector_bytes / size;
    for (halvings = 0; widest >> (halvings + 1) >= std::max(view.width, int64_t{tile_side});)
      halvings++;
    across = static_cast<uint32_t>(divide_up(view.width, widest));
    count = across * static_cast<uint32_t>(divide_up(view.height, tile_side << halvings));
    aligned = view.step == size &&
              (reinterpret_cast<uintptr_t>(view.data) | view.stride) % vector_bytes == 0;
  }
};

// A thread's share of a patch.
template <typename T>
struct Column {
  uint32_t x, top;
  Vector vectors[patch_rows_each] = {};

  __device__ Column(const Patches &patches, uint32_t patch)
      : x((patch % patches.across * warp_lanes +
           (lane_index() & ((warp_lanes >> patches.halvings) - 1))) *
          vector_cells<T>),
        top(((patch / patches.across * warp_lanes + lane_index()) << patches.halvings) /
                warp_lanes * tile_side +
            warp_index() * patch_rows_each) {
    const CmView &view = patches.view;
    const unsigned wanted = cells_inside(view, x, vector_cells<T>);
    auto load_rows = [&](auto load) {
#pragma unroll
      for (int row = 0; row < patch_rows_each; row++) {
        int64_t y = min(int64_t{top} + row, view.height - 1);
        vectors[row] = {
            load(static_cast<const char *>(view.data) + y * view.stride + int64_t{x} * view.step),
            top + row < view.height ? wanted : 0};
      }
    };
    if (wanted == 0)
      return;
    if (patches.aligned)
      load_rows([](const char *at) { return __ldg(reinterpret_cast<const uint4 *>(at)); });
    else if (view.step == sizeof(T))
      load_rows([&](const char *at) { return load_shifted<sizeof(T)>(at, wanted); });
    else
      load_rows([&](const char *at) { return load_unaligned<sizeof(T)>(at, view.step, wanted); });
  }

  // A row's vector, whose members are the cells that are within the bounds and not masked.
  __device__ Vector within(const Patches &patches, int row, const Bounds<Number<T>> &bounds) const {
    Vector vector = decode<T>(patches.view, vectors[row]);
    unsigned inside = 0;
#pragma unroll
    for (int i = 0; i < vector_cells<T>; i++)
      inside |= bounds.hold(static_cast<Number<T>>(vector.cell<T>(i))) ? 1U << i : 0;
    vector.members &= inside;
#pragma unroll
    for (int first = 0; first < vector_cells<T>; first += 8)
      if (vector.members >> first != 0)
        vector.members &= ~(masked_byte(patches.mask, x + first, top + row) >> x % 8 << first);
    return vector;
  }
};

} // namespace cm::objects
