// Regions, cut into the tiles that one block of threads takes at a time.
#pragma once

#include "caps/region.h"
#include "gpu/cell.cuh"
#include "gpu/launch.cuh"

namespace cm {

// Kernels read 16 bytes of cells at once, from columns that are multiples of that many cells.
constexpr int vector_bytes = 16;

// The integers of 8 and 16 bits, which have kernels of their own.
__host__ __device__ constexpr bool is_narrow(CmType type) {
  return type <= CM_INT16;
}

// Of the least power of two that is `count` or more.
inline int log2_above(int64_t count) {
  return count <= 1 ? 0 : 64 - __builtin_clzll(count - 1);
}

// Part of a region's box, or a run of its list: then `width` is its length and `height` is 1.
struct alignas(16) Tile {
  int32_t x, y, width, height;
  // A list's first cell; in a bitmap, the word that the top row would have for frame column 0.
  int64_t first;
  int32_t words_per_row;
  int32_t region;
  // Where its results go, for the kernel that it was cut for.
  int64_t output, column_output;
  int32_t log2_lanes; // threads that share a row
  CmRegionForm form;
  bool whole_rows, whole_columns, whole_region; // no other tile has a part in them
};

// The padding between the rows of a frame that is walked flat, in cells.
struct Gaps {
  int32_t period; // from a row to the next; 0 where there is no padding
  int32_t length;
  unsigned pattern; // which of 32 cells from the start of a row are the frame's
};

// What a kernel needs to visit the cells of a region set.
struct Source {
  CmView view;
  CmRange valid;
  const uint16_t *words;
  const CmCell *cells;
  const Tile *tiles;
  bool aligned; // each vector is one load
  Gaps gaps;
};

// The device's copy of a set's bitmaps and lists. As a lane's state, it serves all its operations.
class StoreCopy : public State {
public:
  // A source without tiles.
  Source source(Lane &lane, const CmView &view, const CmRegionSet &set, double valid_min,
                double valid_max);

private:
  uint64_t serial_ = 0;
  Scratch word_memory_, cell_memory_;
  const uint16_t *words_ = nullptr;
  const CmCell *cells_ = nullptr;
};

// Which frames may be walked flat. Only for_each_vector(), Reader and Feed leave padding out.
enum class Flatten { never, gapless, padded };

// How a frame is walked. Where its regions are a few bands of whole rows, as the frame itself is,
// and no result depends on a cell's row, a frame with little or no padding is walked flat, as a
// matrix of another shape: then neither an odd width nor a skinny frame costs anything.
class Walk {
public:
  Walk() = default;
  Walk(const CmView &view, const CmRegionSet &set, Flatten flatten);

  // Whether tiles that were cut for one serve the other.
  bool operator==(const Walk &other) const;

  int vector_cells() const { return vector_cells_; }
  // The cells from a row of the frame to the next, or 0 unless it is walked flat.
  int64_t flat_period() const { return period_; }
  int64_t flat_width() const { return period_ != 0 ? int64_t{flat_vectors} * vector_cells_ : 0; }
  int64_t vectors_across(const CmRegion &box) const;

  // Calls `body(box, index of its region)` for the rectangles and bitmaps.
  template <typename Body>
  void for_each_box(const CmRegionSet &set, Body body) const {
    for (int32_t index = 0; index < set.n_regions; index++) {
      const CmRegion &region = set.regions[index];
      if (region.form == CM_REGION_LIST || region.n_cells == 0)
        continue;
      if (period_ == 0)
        body(region, index);
      else
        for (const CmRegion &box : flat_boxes(region))
          body(box, index);
    }
  }

  // The cells of its region that a tile holds.
  int64_t count_cells(const Tile &tile, const uint16_t *words) const;

  // Appends a box's tiles of `vectors` by `rows`, a band of rows after another.
  void cut_box(const CmRegion &box, int32_t region, int64_t vectors, int64_t rows,
               std::vector<Tile> &tiles) const;

  // `source`, as these tiles address it.
  Source apply(Source source, const Tile *tiles) const;

private:
  static constexpr int flat_vectors = 32;

  std::vector<CmRegion> flat_boxes(const CmRegion &band) const;

  uint64_t serial_ = 0;
  int vector_cells_ = 0;
  int64_t period_ = 0, width_ = 0;
};

// Appends the runs of at most `cells` of each listed region.
void cut_lists(const CmRegionSet &set, int64_t cells, std::vector<Tile> &tiles);

// Tiles of about equal size, for kernels whose result does not depend on the order of the cells.
class Chunks {
public:
  // Where `numbered`, each chunk's `output` counts its region's cells before its own.
  explicit Chunks(bool numbered = false) : numbered_(numbered) {}

  // Cuts anew only what has changed.
  Source cut(Lane &lane, const Source &source, const CmRegionSet &set, int64_t cells_each,
             Flatten flatten = Flatten::gapless);
  int64_t count() const { return count_; }

private:
  bool numbered_;
  Walk walk_;
  int64_t cells_each_ = 0, count_ = 0;
  Scratch memory_;
  const Tile *tiles_ = nullptr;
};

} // namespace cm
