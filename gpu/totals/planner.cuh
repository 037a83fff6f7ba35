// Cuts regions into tiles, and lays out the parts of their profiles.
#pragma once

#include <algorithm>
#include <numeric>
#include <tuple>

#include "gpu/totals/pass.cuh"

namespace cm {

// How many threads share a row of a box: a warp, unless that leaves many of them idle.
inline int choose_log2_lanes(int64_t vectors, int64_t height) {
  int log2_lanes = std::min(log2_above(vectors), 5);
  auto taken = [&](int log2) { return divide_up(vectors, 1 << log2) << log2; };
  while (log2_lanes > 3 && 4 * taken(log2_lanes) > 5 * taken(log2_lanes - 1))
    log2_lanes--;
  while ((1 << log2_lanes) < std::min<int64_t>(vectors, block_threads) &&
         height < 2 * int64_t{block_threads >> log2_lanes})
    log2_lanes++;
  return log2_lanes;
}

class Planner {
public:
  Planner(const CmRegionSet &set, const Walk &walk, bool profiles, bool whole_lists, CmType type,
          int multiprocessors, int resident)
      : n_tiled(set.n_regions), set_(set), walk_(walk), profiles_(profiles) {
    if (!profiles) {
      set_aside_small_regions(multiprocessors);
      set_aside_repeats();
    }
    int64_t steps = choose_steps(most_steps(type), multiprocessors, resident);
    walk.for_each_box(set_,
                      [&](const CmRegion &box, int32_t region) { add_box(box, region, steps); });
    n_box_tiles = static_cast<int64_t>(tiles.size());
    cut_lists(set_,
              whole_lists ? warp_list_cells(multiprocessors)
                          : block_threads *
                                std::clamp<int64_t>(
                                    set.store->n_cells / block_threads / multiprocessors, 4, 64),
              tiles);
    for (int32_t index = 0; index < set.n_regions; index++) {
      const CmRegion &region = set.regions[index];
      spans.push_back({region, 0, 0});
      if (profiles && (region.form == CM_REGION_LIST || region.n_cells == 0))
        add_list_profiles(region);
    }
    for (size_t index = tiles.size(); index-- > 0;) {
      spans[tiles[index].region].first_tile = static_cast<int32_t>(index);
      spans[tiles[index].region].n_tiles++;
    }
    for (int32_t index : repeats_)
      spans[index] = spans[index - 1];
    if (whole_lists)
      interleave_lists();
  }

  std::vector<Tile> tiles; // the boxes' and then the lists'
  std::vector<Span> spans;
  std::vector<Piece> pieces;
  std::vector<ListPiece> list_pieces;
  std::vector<int32_t> order; // see Finish
  int32_t n_tiled;
  int64_t n_box_tiles = 0, plane_size = 0;

private:
  // Until their blocks would come in several waves, those are done sooner than a warp for each.
  void set_aside_small_regions(int multiprocessors) {
    auto is_small = [](const CmRegion &region) {
      return cells_visited(region) <= most_small_cells;
    };
    const CmRegion *regions = set_.regions;
    int64_t count = std::count_if(regions, regions + set_.n_regions, is_small);
    if (count < 8 * int64_t{multiprocessors})
      return;
    n_tiled -= static_cast<int32_t>(count);
    order.resize(set_.n_regions);
    std::iota(order.begin(), order.end(), 0);
    std::stable_partition(order.begin(), order.end(),
                          [&](int32_t index) { return !is_small(regions[index]); });
    for (int32_t place = n_tiled; place < set_.n_regions; place++)
      give_no_tiles(order[place]);
  }

  // A region that is the one before it again, as in a stack of dense weights, shares its tiles.
  void set_aside_repeats() {
    auto identity = [&](int32_t index) {
      const CmRegion &region = set_.regions[index];
      return std::tie(region.n_cells, region.form, region.first, region.x, region.y, region.width,
                      region.height);
    };
    for (int32_t index = 1; index < set_.n_regions; index++)
      if (set_.regions[index].n_cells != 0 && identity(index) == identity(index - 1))
        repeats_.push_back(index);
    for (int32_t index : repeats_)
      give_no_tiles(index);
  }

  void give_no_tiles(int32_t index) {
    if (emptied_.empty())
      emptied_.assign(set_.regions, set_.regions + set_.n_regions);
    set_.regions = emptied_.data();
    emptied_[index].n_cells = 0;
  }

  // The device should hold all tiles at once. A list's tiles are even, so each may add one.
  int64_t warp_list_cells(int multiprocessors) const {
    int64_t warps = int64_t{multiprocessors} * whole_list_blocks * block_warps;
    int64_t lists = std::count_if(set_.regions, set_.regions + set_.n_regions, [](const auto &r) {
      return r.form == CM_REGION_LIST && r.n_cells != 0;
    });
    return std::clamp<int64_t>(divide_up(set_.store->n_cells, std::max(warps - lists, warps / 2)),
                               512, most_whole_list_cells);
  }

  // Puts the same part of neighbouring lists side by side.
  void interleave_lists() {
    for (auto slot = n_box_tiles; slot < static_cast<int64_t>(tiles.size()); slot++)
      tiles[slot].output = slot;
    auto place = [&](const Tile &tile) {
      return std::tuple(tile.region / block_warps, tile.output - spans[tile.region].first_tile,
                        tile.region);
    };
    std::sort(tiles.begin() + n_box_tiles, tiles.end(),
              [&](const Tile &a, const Tile &b) { return place(a) < place(b); });
  }

  struct Cut {
    int log2_lanes;
    int64_t strips, rows, bands;
  };

  Cut cut_of(const CmRegion &box, int64_t steps) const {
    int64_t vectors = walk_.vectors_across(box);
    int log2_lanes = choose_log2_lanes(vectors, box.height);
    int64_t rows = steps * (block_threads >> log2_lanes);
    return {log2_lanes, divide_up(vectors, 1 << log2_lanes), rows, divide_up(box.height, rows)};
  }

  int64_t count_tiles(int64_t steps) const {
    int64_t count = 0;
    walk_.for_each_box(set_, [&](const CmRegion &box, int32_t) {
      Cut cut = cut_of(box, steps);
      count += cut.strips * cut.bands;
    });
    return count;
  }

  // Each tile begins with a wait and ends in a merge, so the device should hold all tiles at once,
  // and only long ones are worth more than two to a multiprocessor.
  int64_t choose_steps(int64_t most, int multiprocessors, int resident) const {
    constexpr int64_t least_steps = 4, long_steps = 40;
    int64_t blocks = 2 * int64_t{multiprocessors};
    if (count_tiles(long_steps) > blocks)
      blocks = int64_t{multiprocessors} * resident;
    // Where they must come in waves, the last should be full too.
    blocks *= std::max<int64_t>(1, divide_up(count_tiles(most), blocks));
    int64_t low = least_steps, high = most;
    while (low < high)
      if (int64_t middle = (low + high) / 2; count_tiles(middle) <= blocks)
        high = middle;
      else
        low = middle + 1;
    return high;
  }

  // A row has a part from each warp that reads it, and a column one from each band of tiles.
  void add_box(const CmRegion &box, int32_t region, int64_t steps) {
    Cut cut = cut_of(box, steps);
    int64_t first = static_cast<int64_t>(tiles.size());
    walk_.cut_box(box, region, int64_t{1} << cut.log2_lanes, cut.rows, tiles);
    int64_t warps = divide_up(int64_t{1} << cut.log2_lanes, warp_lanes);
    int64_t rows = profiles_ ? add_profile(box.first_row, box.height, cut.strips * warps) : 0;
    int64_t columns =
        profiles_ ? add_profile(set_.n_rows + box.first_column, box.width, cut.bands) : 0;
    for (int64_t index = 0; index < cut.strips * cut.bands; index++) {
      Tile &tile = tiles[first + index];
      tile.log2_lanes = cut.log2_lanes;
      tile.row_pitch = box.height;
      tile.output = rows + index % cut.strips * warps * box.height + (tile.y - box.y);
      tile.column_output = columns + index / cut.strips * box.width + (tile.x - box.x);
    }
  }

  void add_list_profiles(const CmRegion &region) {
    auto add = [&](bool columns, int64_t to, int32_t start, int32_t length) {
      int64_t output = add_profile(to, length, 1);
      for (int64_t done = 0; done < length; done += block_threads)
        list_pieces.push_back(
            {output + done, region.first, region.n_cells, static_cast<int32_t>(start + done),
             static_cast<int32_t>(std::min<int64_t>(length - done, block_threads)), columns});
    };
    add(false, region.first_row, region.y, region.height);
    add(true, set_.n_rows + region.first_column, region.x, region.width);
  }

  // Makes room for a profile's parts, and returns where they begin.
  int64_t add_profile(int64_t to, int32_t length, int64_t parts) {
    // A thread should need one batch of loads, as long as a piece still fills a sector.
    int log2_room = std::clamp(log2_above(block_threads) - log2_above(divide_up(parts, 8)), 2, 8);
    log2_room = std::min(log2_room, log2_above(length));
    int64_t from = plane_size, room = int64_t{1} << log2_room;
    for (int64_t done = 0; done < length; done += room)
      pieces.push_back({from + done, to + done, length, static_cast<int32_t>(parts),
                        static_cast<int32_t>(std::min(room, length - done)), log2_room});
    plane_size += length * parts;
    return from;
  }

  CmRegionSet set_; // what is cut into tiles
  std::vector<CmRegion> emptied_;
  std::vector<int32_t> repeats_;
  const Walk &walk_;
  bool profiles_;
};

} // namespace cm
