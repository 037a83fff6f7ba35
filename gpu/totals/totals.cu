// Cuts regions into tiles, lays out the parts of their profiles, and queues the kernels.
#include "gpu/totals/totals.cuh"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "gpu/totals/pass.cuh"

namespace cm {
namespace {

// How many threads share a row of a box: a warp, unless that leaves many of them idle.
int choose_log2_lanes(int64_t vectors, int64_t height) {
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

Packing packing_of(const Pass &pass) {
  CmType type = pass.source.view.type;
  int bits = 8 * cm_type_size(type), bias = cm_type_is_signed(type) ? 1 << (bits - 1) : 0;
  auto repeated = [&](int64_t cell) {
    unsigned full = (1U << bits) - 1;
    return (static_cast<unsigned>(cell) & full) * (UINT32_MAX / full);
  };
  auto packed = [&](const CmRange &range) {
    return PackedRange{repeated(-range.low.i - bias),
                       repeated(std::max<int64_t>(range.high.i - range.low.i + 1, 0))};
  };
  return {bias, repeated(bias), packed(pass.source.valid), packed(pass.heavy),
          pass.heavy.everything ? ~0U : 0};
}

Pass describe(const Source &source, const CmReduceJob &job) {
  Pass pass{};
  pass.source = source;
  pass.heavy = source.valid;
  if (job.has_threshold)
    pass.heavy =
        cm_range_new(job.view.type, std::fmax(job.valid_min, job.threshold), job.valid_max);
  if (is_narrow(job.view.type))
    pass.packing = packing_of(pass);
  constexpr int64_t cached_bytes = 48 << 20;
  pass.passing = job.regions->n_cells * job.view.step > cached_bytes;
  pass.threshold = job.has_threshold;
  pass.moments = (job.metrics & CM_METRIC_MOMENTS) != 0;
  pass.profiles = (job.metrics & (CM_METRIC_PROFILES | CM_METRIC_MEAN_PROFILES)) != 0;
  pass.profile_counts = (job.metrics & CM_METRIC_MEAN_PROFILES) != 0;
  return pass;
}

} // namespace

void Totals::replan(Lane &lane, const CmRegionSet &set, Plan plan) {
  plan_ = Plan();
  Planner planner(set, plan.walk, plan.profiles, plan.whole_lists, plan.type,
                  lane.gpu().multiprocessors, plan.resident);
  plan.tiles = upload(lane, tiles_, planner.tiles);
  plan.spans = upload(lane, spans_, planner.spans);
  plan.order = planner.order.empty() ? nullptr : upload(lane, order_, planner.order);
  plan.n_tiled = planner.n_tiled;
  plan.n_box_tiles = planner.n_box_tiles;
  plan.n_tiles = static_cast<int64_t>(planner.tiles.size());
  plan.n_pieces = static_cast<int64_t>(planner.pieces.size());
  plan.n_list_pieces = static_cast<int64_t>(planner.list_pieces.size());
  plan.plane_size = planner.plane_size;
  if (plan.n_pieces != 0)
    plan.pieces = upload(lane, pieces_, planner.pieces);
  if (plan.n_list_pieces != 0) {
    plan.list_pieces = upload(lane, list_pieces_, planner.list_pieces);
    sort_lists_by_column(lane, set);
  }
  plan_ = plan;
}

void Totals::sort_lists_by_column(Lane &lane, const CmRegionSet &set) {
  const CmRegionStore &store = *set.store;
  if (store.serial == by_column_serial_)
    return;
  by_column_serial_ = 0;
  std::vector<CmCell> cells(store.cells, store.cells + store.n_cells);
  for (int32_t index = 0; index < set.n_regions; index++) {
    const CmRegion &region = set.regions[index];
    if (region.form == CM_REGION_LIST && region.n_cells != 0)
      std::stable_sort(cells.begin() + region.first, cells.begin() + region.first + region.n_cells,
                       [](CmCell a, CmCell b) { return a.x < b.x; });
  }
  by_column_ = upload(lane, by_column_memory_, cells);
  by_column_serial_ = store.serial;
}

const uint32_t *Totals::places_of(Lane &lane, const CmRegionStore &store) {
  if (store.serial != places_serial_) {
    places_serial_ = 0;
    std::vector<uint32_t> places(store.n_cells + whole_list_padding);
    std::transform(store.cells, store.cells + store.n_cells, places.begin(),
                   [](CmCell cell) { return static_cast<uint32_t>(cell.y) << 16 | cell.x; });
    upload(lane, places_, places);
    places_serial_ = store.serial;
  }
  return places_.reserve<uint32_t>(store.n_cells);
}

const CmTotals *Totals::launch(Lane &lane, const Source &source, CmReduceJob &job,
                               bool wanted_on_device) {
  const CmRegionSet &set = *job.regions;
  Finish finish{};
  Pass &pass = finish.pass;
  pass = describe(source, job);
  Walk walk(job.view, set, !pass.profiles && !pass.moments);
  // Two blocks keep up with the memory on plain narrow cells, and more only disturb its order.
  bool light = is_narrow(job.view.type) && walk.apply(source, nullptr).aligned;
  int resident = light ? 2 : resident_blocks(job.view.type, pass.extras());
  if (!(walk == plan_.walk) || job.view.type != plan_.type || pass.profiles != plan_.profiles ||
      takes_whole_lists(pass) != plan_.whole_lists || resident != plan_.resident)
    replan(lane, set, {walk, job.view.type, pass.profiles, takes_whole_lists(pass), resident});

  pass.source = walk.apply(source, plan_.tiles);
  pass.spans = plan_.spans;
  pass.anchors = anchors_.on_device(lane, job.anchors, set.n_regions);
  pass.partials = {partials_.reserve<Slot>(pass.terms() * plan_.n_tiles), plan_.n_tiles};
  bool needed[] = {pass.profiles, pass.profile_counts, pass.profiles && has_highs(job.view.type)};
  for (Plane plane : {plane_sums, plane_counts, plane_highs})
    pass.planes[plane] =
        needed[plane] ? planes_[plane].reserve<CmValue>(plan_.plane_size) : nullptr;

  finish.frame = job.view;
  finish.flat_width = walk.flat_width();
  finish.n_regions = set.n_regions;
  finish.n_tiled = plan_.n_tiled;
  finish.order = plan_.order;
  finish.pieces = plan_.pieces;
  job.totals = finish.totals = totals_.reserve<CmTotals>(set.n_regions);
  if (wanted_on_device)
    finish.device_totals = device_totals_.reserve<CmTotals>(set.n_regions);
  if (pass.profiles) {
    job.row_sums = finish.profile_sums = sums_.reserve<CmValue>(set.n_rows + set.n_columns);
    job.column_sums = job.row_sums + set.n_rows;
  }
  if (pass.profile_counts) {
    job.row_counts = finish.profile_counts = counts_.reserve<int64_t>(set.n_rows + set.n_columns);
    job.column_counts = job.row_counts + set.n_rows;
  }

  launch_small_regions(lane, finish);
  launch_list_profiles(lane, pass, by_column_, plan_.list_pieces, plan_.n_list_pieces);
  int64_t list_tiles = plan_.n_tiles - plan_.n_box_tiles;
  if (list_tiles != 0 && plan_.whole_lists)
    launch_whole_lists(lane, pass, places_of(lane, *set.store), plan_.n_box_tiles, list_tiles);
  else
    launch_lists(lane, pass, plan_.n_box_tiles, list_tiles);
  launch_boxes(lane, pass, plan_.n_box_tiles);
  launch_finish(lane, finish, plan_.n_pieces);
  return finish.device_totals;
}

} // namespace cm
