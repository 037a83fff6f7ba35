// Hands each vector of a chunk to some thread of the block, in no particular order.
#pragma once

#include "gpu/walk/vector.cuh"

namespace cm {

// The next vector of any tile: a list's cells are packed into vectors too.
template <typename T>
class TileCursor {
public:
  __device__ TileCursor(const Source &source, const Tile &tile)
      : source_(source), tile_(tile),
        aligned_(source.aligned), box_{tile.x, tile.y, tile.width, tile.height} {
    const CmView &view = source.view;
    int64_t column = vector_column<T>(tile, 0);
    origin_ = static_cast<const char *>(view.data) + tile.y * view.stride;
    // Cells that follow each other in memory are read as one row, from an aligned address.
    if (!aligned_ && tile.form == CM_REGION_RECTANGLE && view.step == sizeof(T) &&
        (tile.height == 1 || int64_t{tile.width} * view.step == view.stride) &&
        int64_t{tile.width} * tile.height <= INT32_MAX / 2) {
      int lead =
          static_cast<int>((reinterpret_cast<uintptr_t>(origin_) / sizeof(T) + tile.x) % cells);
      box_ = {lead, 0, tile.width * tile.height, 1};
      column = tile.x - lead;
      aligned_ = true;
    }
    // Other long rows are read from the aligned address before each, which spares shifting them.
    skewed_ = !aligned_ && tile.form == CM_REGION_RECTANGLE && view.step == sizeof(T) &&
              tile.width >= 4 * cells && source.gaps.period == 0;
    if (skewed_) {
      box_.x = cells - 1; // at most
      column = tile.x;
    }
    origin_ += column * view.step;
    int thread = static_cast<int>(threadIdx.x), threads = static_cast<int>(blockDim.x);
    across_ = ((box_.x & (cells - 1)) + box_.width - 1) / cells + 1;
    index_ = thread % across_;
    row_ = thread / across_;
    index_step_ = threads % across_;
    row_step_ = threads / across_;
    // A flat tile has whole rows, or just one. A row of the frame further on has the same gaps.
    if (source.gaps.period != 0)
      gaps_ =
          GapCursor(source.gaps,
                    tile.y * view.width + column + (int64_t{thread} + source.gaps.period) * cells,
                    threads * cells);
  }

  __device__ bool done() const { return row_ >= box_.height; }

  __device__ const char *address() const {
    return origin_ + row_ * source_.view.stride + int64_t{index_} * cells * source_.view.step;
  }

  // Returns whether it went on to the start of a row.
  __device__ bool advance() {
    bool wraps = index_ + index_step_ >= across_;
    index_ += index_step_ - (wraps ? across_ : 0);
    row_ += row_step_ + (wraps ? 1 : 0);
    gaps_.advance(source_.gaps);
    return wraps;
  }

  // How far address() moves in an advance().
  __device__ int64_t bytes_ahead(bool wraps) const {
    return (row_step_ + (wraps ? 1 : 0)) * source_.view.stride +
           int64_t{index_step_ - (wraps ? across_ : 0)} * vector_bytes;
  }

  // Pass the result through decode() when it is needed.
  __device__ Vector load() const {
    if (tile_.form == CM_REGION_LIST)
      return load_listed();
    if (skewed_)
      return load_skewed();
    unsigned in_box = cells_in_box<T>(box_, index_);
    Vector vector{aligned_ ? __ldg(reinterpret_cast<const uint4 *>(address()))
                           : load_unaligned<sizeof(T)>(address(), source_.view.step, in_box),
                  in_box};
    if (tile_.form == CM_REGION_BITMAP) {
      int64_t x = vector_column<T>(tile_, index_);
      int64_t word = tile_.first + int64_t{row_} * tile_.words_per_row + (x >> 4);
      vector.members &= __ldg(source_.words + word) >> (x & 15);
    } else if (source_.gaps.period != 0) {
      vector.members &= gaps_.members(source_.gaps);
    }
    return vector;
  }

private:
  static constexpr int cells = vector_cells<T>;

  __device__ Vector load_skewed() const {
    auto lead = static_cast<int>(reinterpret_cast<uintptr_t>(address()) % vector_bytes);
    Tile row = box_;
    row.x = lead / int{sizeof(T)};
    unsigned members = cells_in_box<T>(row, index_);
    return {members != 0 ? __ldg(reinterpret_cast<const uint4 *>(address() - lead)) : uint4{},
            members};
  }

  // Neighbouring threads take neighbouring cells of the list.
  __device__ Vector load_listed() const {
    const CmView &view = source_.view;
    int count = (tile_.width - index_ + across_ - 1) / across_;
    unsigned members = (1U << count) - 1;
    return {load_cells<sizeof(T)>(members,
                                  [&](int cell) {
                                    CmCell at =
                                        source_.cells[tile_.first + index_ + cell * across_];
                                    return static_cast<const char *>(view.data) +
                                           at.y * view.stride + int64_t{at.x} * view.step;
                                  }),
            members};
  }

  const Source &source_;
  const Tile &tile_;
  bool aligned_, skewed_;
  Tile box_; // only its place and size
  const char *origin_;
  int across_, index_, row_, index_step_, row_step_;
  GapCursor gaps_;
};

// For a choice between a short way for whole vectors and one for any, of which a warp then takes
// one.
template <typename T>
__device__ __forceinline__ bool is_whole_in_warp(const Vector &vector) {
  return __all_sync(__activemask(), vector.members == all_cells<T>);
}

// Calls `body(vector)`, which is compiled once.
template <typename T, typename Body>
__device__ __forceinline__ void for_each_vector(const Source &source, const Tile &tile, Body body) {
  Vector pending{};
  for (TileCursor<T> cursor(source, tile); !cursor.done() || pending.members != 0;
       cursor.advance()) {
    Vector next = cursor.done() ? Vector{} : cursor.load();
    if (pending.members != 0)
      body(decode<T>(source.view, pending));
    pending = next;
  }
}

// The same for a short body, with a fast path for tiles of whole and plain vectors. Their first
// loads start with the constructor, so a kernel can set itself up while they are under way.
template <typename T>
class Reader {
public:
  __device__ Reader(const Source &source, const Tile &tile)
      : source_(source), tile_(tile), cursor_(source, tile),
        fast_(source.aligned && source.gaps.period == 0 && has_whole_vectors<T>(tile) &&
              !is_coded<T>(source.view)),
        address_(cursor_.address()), strides_{cursor_.bytes_ahead(false),
                                              cursor_.bytes_ahead(true)} {
    if (fast_)
#pragma unroll
      for (uint4 &words : ahead_)
        fetch(words);
  }

  template <typename Body>
  __device__ __forceinline__ void for_each(Body body) {
    if (!fast_)
      return for_each_vector<T>(source_, tile_, body);
    while (fetched_ != 0)
#pragma unroll
      for (uint4 &words : ahead_)
        if (fetched_ != 0) {
          Vector vector{words, all_cells<T>};
          fetched_--;
          fetch(words);
          body(vector);
        }
  }

private:
  __device__ void fetch(uint4 &words) {
    if (cursor_.done())
      return;
    words = __ldg(reinterpret_cast<const uint4 *>(address_));
    fetched_++;
    address_ += cursor_.advance() ? strides_[1] : strides_[0];
  }

  const Source &source_;
  const Tile &tile_;
  TileCursor<T> cursor_;
  bool fast_;
  const char *address_;
  int64_t strides_[2];
  uint4 ahead_[4] = {};
  int fetched_ = 0;
};

} // namespace cm
