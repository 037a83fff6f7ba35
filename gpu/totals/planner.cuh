// Cuts regions into tiles, and lays out the parts of their profiles.
#pragma once

#include <algorithm>
#include <tuple>

#include "gpu/totals/pass.cuh"

namespace cm {

// What a plan depends on, beside the regions.
struct Purpose {
  Walk walk;
  CmType type = CM_UINT8;
  bool profiles = false, whole_lists = false;
  bool shares_tiles = false; // between a region and its repeats
  int resident = 0;          // blocks in a multiprocessor

  bool operator==(const Purpose &other) const {
    return walk == other.walk && type == other.type && profiles == other.profiles &&
           whole_lists == other.whole_lists && shares_tiles == other.shares_tiles &&
           resident == other.resident;
  }
};

// One block takes so many steps in about the time that a finishing kernel would add.
constexpr int64_t lone_steps = 16;

// Whether a box is best left to one block, with so many threads in each row.
inline bool suits_one_block(int log2_lanes, int64_t height) {
  return log2_lanes <= log2_block_threads && height <= lone_steps * (block_threads >> log2_lanes);
}

// In the results the columns follow the rows, from the start of a line of the cache.
inline int64_t first_column_entry(const CmRegionSet &set) {
  return divide_up(set.n_rows, 16) * 16;
}

// Whether a region is the one before it again, as in a stack of dense weights.
inline bool is_repeat(const CmRegionSet &set, int32_t index) {
  auto identity = [](const CmRegion &region) {
    return std::tie(region.n_cells, region.form, region.first, region.x, region.y, region.width,
                    region.height);
  };
  return set.regions[index].n_cells != 0 &&
         identity(set.regions[index]) == identity(set.regions[index - 1]);
}

class Planner {
public:
  Planner(const CmRegionSet &set, const Purpose &purpose, int multiprocessors)
      : set_(set), walk_(purpose.walk), profiles_(purpose.profiles),
        multiprocessors_(multiprocessors), finishers_(set.n_regions, Finisher::finish) {
    if (!profiles_)
      set_aside_small_regions();
    if (purpose.shares_tiles)
      set_aside_repeats();
    int64_t steps = choose_steps(purpose.type, purpose.resident);
    walk_.for_each_box(set_,
                       [&](const CmRegion &box, int32_t region) { add_box(box, region, steps); });
    n_box_tiles = static_cast<int64_t>(tiles.size());
    cut_lists(
        set_,
        purpose.whole_lists
            ? warp_list_cells()
            : block_threads *
                  std::clamp<int64_t>(set.store->n_cells / block_threads / multiprocessors, 4, 64),
        tiles);
    for (int32_t index = 0; index < set.n_regions; index++) {
      const CmRegion &region = set.regions[index];
      spans.push_back({region, 0, 0});
      if (profiles_ && (region.form == CM_REGION_LIST || region.n_cells == 0))
        add_list_profiles(region);
    }
    for (size_t index = tiles.size(); index-- > 0;) {
      spans[tiles[index].region].first_tile = static_cast<int32_t>(index);
      spans[tiles[index].region].n_tiles++;
    }
    mark_whole_regions();
    for (int32_t index : repeats_)
      spans[index] = spans[index - 1];
    if (purpose.whole_lists)
      interleave_lists();
    n_merged = add_to_order(Finisher::finish);
    n_small = add_to_order(Finisher::small);
  }

  std::vector<Tile> tiles; // the boxes' and then the lists'
  std::vector<Span> spans;
  std::vector<Piece> pieces;
  std::vector<ListPiece> list_pieces;
  std::vector<int32_t> order; // the regions whose tiles are merged, and then the small ones
  int32_t n_merged, n_small;
  int64_t n_box_tiles = 0, plane_size = 0;

private:
  // The kernel that reports a region's totals.
  enum class Finisher : uint8_t { finish, small, boxes };

  int32_t add_to_order(Finisher finisher) {
    size_t before = order.size();
    for (int32_t index = 0; index < set_.n_regions; index++)
      if (finishers_[index] == finisher)
        order.push_back(index);
    return static_cast<int32_t>(order.size() - before);
  }

  // A tile that repeats share must leave its partial totals.
  void mark_whole_regions() {
    for (int64_t index = 0; index < n_box_tiles; index++) {
      Tile &tile = tiles[index];
      tile.whole_region = spans[tile.region].n_tiles == 1 &&
                          !std::binary_search(repeats_.begin(), repeats_.end(), tile.region + 1);
      if (tile.whole_region)
        finishers_[tile.region] = Finisher::boxes;
    }
  }

  // Until their blocks would come in several waves, those are done sooner than a warp for each.
  void set_aside_small_regions() {
    auto is_small = [](const CmRegion &region) {
      return cells_visited(region) <= most_small_cells;
    };
    const CmRegion *regions = set_.regions;
    if (std::count_if(regions, regions + set_.n_regions, is_small) < 8 * multiprocessors_)
      return;
    for (int32_t index = 0; index < set_.n_regions; index++)
      if (is_small(regions[index])) {
        finishers_[index] = Finisher::small;
        give_no_tiles(index);
      }
  }

  void set_aside_repeats() {
    for (int32_t index = 1; index < set_.n_regions; index++)
      if (is_repeat(set_, index))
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
  int64_t warp_list_cells() const {
    int64_t warps = multiprocessors_ * whole_list_blocks * block_warps;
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

  // Each tile begins with a wait and ends in a merge, so the device should hold all tiles at once,
  // and only long ones are worth more than two to a multiprocessor.
  int64_t usual_tiles() const { return 2 * multiprocessors_; }

  // How many threads share a row of a box. The long profile of a slender box takes about as long to
  // cross the link as the box to be read. So a tall box's rows leave as they are summed, where that
  // idles few lanes, and a wide box's columns as its tiles end, in a few waves.
  int choose_log2_lanes(const CmRegion &box) const {
    constexpr int64_t slender = 16, most_waves = 6;
    int64_t vectors = walk_.vectors_across(box);
    auto strips = [&](int log2) { return divide_up(vectors, 1 << log2); };
    int across = log2_above(vectors);
    bool tall = profiles_ && box.height >= slender * box.width && across <= log2_block_threads &&
                (vectors <= 2 * warp_lanes || 3 * vectors >= 2 << across);
    if (across <= log2_warp_lanes || suits_one_block(across, box.height) || tall)
      return across;

    bool wide =
        profiles_ && box.width >= slender * box.height && strips(log2_warp_lanes) > usual_tiles();
    // Rows of less than a warp are slow to sum, and must save many idle lanes to be worth it.
    auto too_many = [&](int log2) {
      return log2 > log2_warp_lanes ? 40 * strips(log2) > 21 * strips(log2 - 1)
                                    : 8 * strips(log2) > 5 * strips(log2 - 1);
    };
    auto too_few = [&](int log2) {
      return box.height < 2 * (block_threads >> log2) ||
             strips(log2) > (wide ? most_waves : 1) * usual_tiles();
    };
    // Profiles have the fewest parts where tiles are about square.
    int most_cells = !wide ? 4 : strips(log2_warp_lanes + 1) > usual_tiles() ? 2 : 0;
    int log2_lanes = log2_warp_lanes + (profiles_ && walk_.vector_cells() <= most_cells ? 1 : 0);
    while (log2_lanes > log2_least_shifted && too_many(log2_lanes))
      log2_lanes--;
    while (log2_lanes < std::min(across, log2_block_threads) && too_few(log2_lanes))
      log2_lanes++;
    return log2_lanes;
  }

  Cut cut_of(const CmRegion &box, int64_t steps) const {
    int64_t vectors = walk_.vectors_across(box);
    int log2_lanes = choose_log2_lanes(box);
    int64_t rows = std::min<int64_t>(steps * (block_threads >> log2_lanes), most_tile_rows);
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

  // The fewest steps that leave no more than `count` tiles, or else the `most`.
  int64_t steps_for(int64_t count, int64_t most) const {
    constexpr int64_t least_steps = 4;
    int64_t low = least_steps, high = most;
    while (low < high)
      if (int64_t middle = (low + high) / 2; count_tiles(middle) <= count)
        high = middle;
      else
        low = middle + 1;
    return high;
  }

  int64_t choose_steps(CmType type, int resident) const {
    constexpr int64_t long_steps = 40;
    int64_t most = most_steps(type), fewest = count_tiles(most);
    if (fewest <= set_.n_regions && count_tiles(lone_steps) == fewest)
      return lone_steps;
    // Two blocks keep up with the memory on all but the costliest cells, and more disturb its
    // order.
    int64_t steps = steps_for(usual_tiles(), most), count = count_tiles(steps);
    bool fills = count <= usual_tiles() && 4 * count >= 3 * usual_tiles();
    if (fills && !((type == CM_FLOAT16 || has_highs(type)) && steps > long_steps))
      return steps;
    // Where tiles must come in waves, the last should be full too.
    int64_t wave = multiprocessors_ * resident;
    return steps_for(std::max<int64_t>(1, divide_up(fewest, wave)) * wave, most);
  }

  // A row has a part from each strip of tiles, and a column one from each band.
  void add_box(const CmRegion &box, int32_t region, int64_t steps) {
    Cut cut = cut_of(box, steps);
    int64_t first = static_cast<int64_t>(tiles.size());
    walk_.cut_box(box, region, int64_t{1} << cut.log2_lanes, cut.rows, tiles);
    int64_t rows = box.first_row, columns = first_column_entry(set_) + box.first_column;
    if (profiles_ && cut.strips > 1)
      rows = add_profile(rows, box.height, cut.strips);
    if (profiles_ && cut.bands > 1)
      columns = add_profile(columns, box.width, cut.bands);
    for (int64_t index = 0; index < cut.strips * cut.bands; index++) {
      Tile &tile = tiles[first + index];
      tile.log2_lanes = cut.log2_lanes;
      tile.whole_rows = cut.strips == 1;
      tile.whole_columns = cut.bands == 1;
      tile.output = rows + index % cut.strips * box.height + (tile.y - box.y);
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
    add(true, first_column_entry(set_) + region.first_column, region.x, region.width);
  }

  // Makes room for a profile's parts, and returns where they begin.
  int64_t add_profile(int64_t to, int32_t length, int64_t parts) {
    // A thread should need one batch of loads, as long as a piece still fills a sector.
    int log2_room =
        std::clamp(log2_above(block_threads) - log2_above(divide_up(parts, piece_batch)), 2, 8);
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
  int64_t multiprocessors_;
  std::vector<Finisher> finishers_;
};

} // namespace cm
