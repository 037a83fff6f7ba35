// What the kernels of the totals share. One pass over the tiles leaves partial totals and parts of
// the profiles in device memory; a finishing kernel adds them up into host memory. What has only
// one part goes there from the pass itself, so a small frame takes a single kernel.
#pragma once

#include "gpu/totals/partial.cuh"
#include "gpu/walk/tile.cuh"

namespace cm {

// The most rows that one thread of a tile takes, and how many it takes between two calls of its
// tally's carry(). The tallies' accumulators rely on both.
__host__ __device__ constexpr int most_steps(CmType type) {
  return is_narrow(type) ? 255 : 512;
}

constexpr int most_tile_rows = 1 << 15;

constexpr int round_steps = warp_lanes;

// Rows that are not aligned are copied as they lie, and shifted as they are read. So the lanes of a
// warp that share a row need one vector more than they are, and they must not be too few.
constexpr int log2_least_shifted = 3;

// Blocks that share a multiprocessor, as far as their registers allow.
__host__ __device__ constexpr int resident_blocks(bool extras) {
  return extras ? 2 : 3;
}

// A region, and which tiles are its own.
struct Span {
  CmRegion region;
  int32_t first_tile, n_tiles;
};

// A run of one profile's entries, each the sum of `parts` values that lie `pitch` apart.
struct Piece {
  int64_t from, to;
  int32_t pitch, parts;
  int32_t length;
  int32_t log2_room; // the power of two that holds `length`
};

// How many parts a thread loads at once.
constexpr int piece_batch = 16;

// Rows or columns of a listed region, from `start` in the frame.
struct ListPiece {
  int64_t output;
  int64_t first_cell, n_cells;
  int32_t start, length;
  bool columns;
};

// The profiles' parts lie in planes of one layout. A sum of 64-bit integers is kept as that of
// their low and that of their high halves, so that it is exact until it is rounded once.
enum Plane { plane_sums, plane_counts, plane_highs };

// A range of 8-bit or 16-bit cells, repeated over a word.
struct PackedRange {
  unsigned minus_low, size;
};

// The constants of the kernel for such cells, which adds `bias` to make them unsigned.
struct Packing {
  int bias;
  unsigned zero; // a word of biased zeros
  PackedRange valid, heavy;
  unsigned all_heavy; // all ones where every value is, which no PackedRange can say
};

struct Pass {
  Source source;
  CmView frame;        // as it is, where the source is flat
  int64_t flat_period; // see Walk
  const Span *spans;
  const CmAnchor *anchors;
  CmRange heavy; // the valid values at or above the threshold
  Packing packing;
  Bounds<float> valid_floats, heavy_floats; // which kernels would convert anew at each step
  bool threshold, moments, profiles, profile_counts;
  bool passing;   // the regions are too large for the cache to keep for whoever reads them next
  Slots partials; // a slot for each tile
  CmValue *planes[3];

  CmValue *results[2];              // the profiles in host memory, by Plane
  CmTotals *totals, *device_totals; // the second may be null

  __host__ __device__ bool extras() const { return threshold || moments || profile_counts; }
  __host__ __device__ int terms() const { return moments ? term_count : term_moments; }

  __device__ CmAnchor anchor(int32_t region) const {
    return cm_anchor_of(anchors, &spans[region].region, region);
  }

  __device__ double scale(int32_t region) const { return anchors ? anchors[region].scale : 1; }
};

__host__ __device__ constexpr bool has_highs(CmType type) {
  return type == CM_UINT64 || type == CM_INT64;
}

// The first `count` tiles, which are rectangles and bitmaps. They are read ahead of an early start.
void launch_boxes(Lane &lane, Start start, const Pass &pass, int64_t count);

// `count` tiles from `first`, which are runs of lists.
void launch_lists(Lane &lane, const Pass &pass, int64_t first, int64_t count);

// The same where takes_whole_lists(). `places` holds the store's cells, each as y << 16 | x,
// and then `whole_list_padding` zeros. A tile's `output` is its slot.
void launch_whole_lists(Lane &lane, const Pass &pass, const uint32_t *places, int64_t first,
                        int64_t count);

// How many of its blocks share a multiprocessor, and the most cells that its sums allow in a tile.
constexpr int whole_list_blocks = 6;
constexpr int64_t most_whole_list_cells = 1 << 15;
constexpr int whole_list_padding = 256;

inline bool takes_whole_lists(const Pass &pass) {
  const CmView &view = pass.source.view;
  return cm_type_is_exact(view.type) && !pass.moments && view.width <= 1 << 16 &&
         view.height <= 1 << 16 && cm_span_of_view(&view).size <= UINT32_MAX;
}

// `by_column` holds the store's cells, with each list sorted by column and then by row.
void launch_list_profiles(Lane &lane, const Pass &pass, const CmCell *by_column,
                          const ListPiece *pieces, int64_t count);

// Some of the regions, by their indexes. Where those are null, the first `count`.
struct Subset {
  const int32_t *indexes;
  int32_t count;

  __device__ int32_t operator[](int64_t place) const {
    return indexes != nullptr ? indexes[place] : static_cast<int32_t>(place);
  }
};

// What a walk over a region passes: its list, or its whole box.
__host__ __device__ inline int64_t cells_visited(const CmRegion &region) {
  return region.form == CM_REGION_LIST ? region.n_cells : int64_t{region.width} * region.height;
}

// Does all for the regions that were given no tiles, each of which visits so many cells at most.
constexpr int64_t most_small_cells = 1024;
void launch_small_regions(Lane &lane, const Pass &pass, Subset regions);

void launch_finish(Lane &lane, const Pass &pass, Subset regions, const Piece *pieces,
                   int64_t n_pieces);

} // namespace cm
