// Keeps the plan for a set of regions, and queues the kernels.
#include "gpu/totals/totals.cuh"

#include <algorithm>
#include <cmath>

namespace cm {
namespace {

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
  pass.frame = job.view;
  pass.heavy = source.valid;
  if (job.has_threshold)
    pass.heavy =
        cm_range_new(job.view.type, std::fmax(job.valid_min, job.threshold), job.valid_max);
  if (is_narrow(job.view.type))
    pass.packing = packing_of(pass);
  if (job.view.type == CM_FLOAT16 || job.view.type == CM_FLOAT32) {
    pass.valid_floats = Bounds<float>(source.valid);
    pass.heavy_floats = Bounds<float>(pass.heavy);
  }
  constexpr int64_t cached_bytes = 48 << 20;
  pass.passing = job.regions->n_cells * job.view.step > cached_bytes;
  pass.threshold = job.has_threshold;
  pass.moments = (job.metrics & CM_METRIC_MOMENTS) != 0;
  pass.profiles = (job.metrics & (CM_METRIC_PROFILES | CM_METRIC_MEAN_PROFILES)) != 0;
  pass.profile_counts = (job.metrics & CM_METRIC_MEAN_PROFILES) != 0;
  return pass;
}

// Partial totals are taken about an anchor, and serve no other.
bool repeats_share_anchors(const CmReduceJob &job) {
  for (int32_t index = 1; job.anchors != nullptr && index < job.regions->n_regions; index++) {
    const CmAnchor &a = job.anchors[index - 1], &b = job.anchors[index];
    if ((a.x != b.x || a.y != b.y || a.scale != b.scale) && is_repeat(*job.regions, index))
      return false;
  }
  return true;
}

// A small frame is better off as one tile than as the two of a flat walk.
Flatten flattening(const Pass &pass) {
  const CmView &view = pass.frame;
  int log2_lanes = log2_above(divide_up(view.width * cm_type_size(view.type), vector_bytes));
  if (pass.profiles || pass.moments || suits_one_block(log2_lanes, view.height))
    return Flatten::never;
  bool fills_tiles = log2_lanes > log2_block_threads && view.height >= 64;
  return fills_tiles ? Flatten::gapless : Flatten::padded;
}

} // namespace

void Totals::replan(Lane &lane, const CmRegionSet &set, const Purpose &purpose) {
  plan_ = Plan();
  Planner planner(set, purpose, lane.gpu().multiprocessors);
  Plan plan{purpose};
  plan.tiles = upload(lane, tiles_, planner.tiles);
  plan.spans = upload(lane, spans_, planner.spans);
  if (planner.n_merged != set.n_regions && !planner.order.empty())
    plan.order = upload(lane, order_, planner.order);
  plan.n_merged = planner.n_merged;
  plan.n_small = planner.n_small;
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
  Pass pass = describe(source, job);
  Walk walk(job.view, set, flattening(pass));
  Purpose purpose{walk,
                  job.view.type,
                  pass.profiles,
                  takes_whole_lists(pass),
                  !pass.profiles && repeats_share_anchors(job),
                  resident_blocks(pass.extras())};
  bool planned = purpose == plan_.purpose;
  if (!planned)
    replan(lane, set, purpose);

  pass.source = walk.apply(source, plan_.tiles);
  pass.flat_period = walk.flat_period();
  pass.spans = plan_.spans;
  pass.anchors = anchors_.on_device(lane, job.anchors, set.n_regions);
  pass.partials = {partials_.reserve<Slot>(pass.terms() * plan_.n_tiles), plan_.n_tiles};
  bool needed[] = {pass.profiles, pass.profile_counts, pass.profiles && has_highs(job.view.type)};
  for (Plane plane : {plane_sums, plane_counts, plane_highs})
    pass.planes[plane] =
        needed[plane] ? planes_[plane].reserve<CmValue>(plan_.plane_size) : nullptr;

  job.totals = pass.totals = totals_.reserve<CmTotals>(set.n_regions);
  if (wanted_on_device)
    pass.device_totals = device_totals_.reserve<CmTotals>(set.n_regions);
  int64_t entries = first_column_entry(set) + set.n_columns;
  if (pass.profiles) {
    job.row_sums = pass.results[plane_sums] = sums_.reserve<CmValue>(entries);
    job.column_sums = job.row_sums + first_column_entry(set);
  }
  if (pass.profile_counts) {
    pass.results[plane_counts] = counts_.reserve<CmValue>(entries);
    job.row_counts = &pass.results[plane_counts]->i;
    job.column_counts = job.row_counts + first_column_entry(set);
  }

  launch_small_regions(lane, pass, {plan_.order + plan_.n_merged, plan_.n_small});
  launch_list_profiles(lane, pass, by_column_, plan_.list_pieces, plan_.n_list_pieces);
  int64_t list_tiles = plan_.n_tiles - plan_.n_box_tiles;
  if (list_tiles != 0 && purpose.whole_lists)
    launch_whole_lists(lane, pass, places_of(lane, *set.store), plan_.n_box_tiles, list_tiles);
  else
    launch_lists(lane, pass, plan_.n_box_tiles, list_tiles);
  launch_boxes(lane, planned ? Start::early : Start::in_turn, pass, plan_.n_box_tiles);
  launch_finish(lane, pass, {plan_.order, plan_.n_merged}, plan_.pieces, plan_.n_pieces);
  return pass.device_totals;
}

} // namespace cm
