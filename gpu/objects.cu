// cudaobjects: a bitmap of the foreground, its components, and then their sums. The frame is read
// once, and after that only its foreground. The host waits for none of the steps.
#include <algorithm>

#include "gpu/objects/components.cuh"
#include "gpu/objects/dispersion.cuh"
#include "gpu/objects/otsu.cuh"
#include "gpu/objects/tallies.cuh"
#include "gpu/objects/threshold.cuh"

namespace cm {
namespace objects {
namespace {

constexpr int warps = 8, threads = warps * warp_lanes, blocks_each = 6;

// Returns the slot of a kept object, which all lanes must ask for.
__device__ uint32_t open_tally(const Ledger &ledger, bool kept, const Stretch &root) {
  const unsigned keeping = __ballot_sync(all_lanes, kept);
  uint32_t slot = 0;
  if (keeping != 0 && lane_index() == 0)
    slot = atomicAdd(&ledger.forest.progress->objects, __popc(keeping));
  slot = __shfl_sync(all_lanes, slot, 0) + __popc(keeping & ((1U << lane_index()) - 1));
  if (!kept || slot >= ledger.capacity)
    return no_slot;
  Tally tally{};
  tally.cells = root.extent.cells;
  tally.first = static_cast<uint32_t>(root.link >> 32);
  ledger.tallies[slot] = tally;
  ledger.ranks.add(tally.first);
  return slot;
}

__device__ __forceinline__ void choose_objects(const Ledger &ledger) {
  take_turn();
  const Forest &forest = ledger.forest;
  const int64_t count = forest.is_whole() ? forest.progress->stretches : 0;
  uint32_t unlisted = 0, cells = 0;
  for (int64_t first = grid_warp_index() * warp_lanes; first < count;
       first += int64_t{gridDim.x} * threads) {
    const auto index = static_cast<uint32_t>(first + lane_index());
    const Stretch root = index < count ? forest.stretches[index] : Stretch{};
    const bool is_root = index < count && static_cast<uint32_t>(root.link) == index;
    bool kept = is_root && cm_objects_keeps(&ledger.job, root.extent.cells, root.extent.mark != 0);
    cells += kept ? root.extent.cells : 0;
    if (!ledger.job.lists) {
      unlisted += kept ? 1 : 0;
      continue;
    }
    uint32_t slot = open_tally(ledger, kept, root);
    if (is_root)
      forest.stretches[index].extent.mark = slot;
  }
  unlisted = warp_sum(unlisted);
  cells = warp_sum(cells);
  if (lane_index() == 0 && cells != 0)
    raise_pair(&forest.progress->objects, unlisted, cells);
}

__device__ void complete(const CmView &view, const Tally &tally, CmObject &object) {
  const Count low = tally.peaks[min_place], high = tally.peaks[max_place];
  if (cm_type_is_exact(view.type)) {
    object.min.i = static_cast<int64_t>(~low >> 32) - key_offset(view.type);
    object.max.i = static_cast<int64_t>(high >> 32) - key_offset(view.type);
  } else {
    object.min = tally.extremes.min(view.type);
    object.max = tally.extremes.max(view.type);
  }
  object.min_at = ~static_cast<uint32_t>(low);
  object.max_at = ~static_cast<uint32_t>(high);
  object.count = tally.cells;
  object.left = static_cast<int32_t>(~tally.peaks[left_complement]);
  object.top = static_cast<int32_t>(tally.first / static_cast<uint32_t>(view.width));
  object.right = static_cast<int32_t>(tally.peaks[right]);
  object.bottom = static_cast<int32_t>(tally.peaks[bottom]);
}

// In host memory.
struct Report {
  Progress progress;
  double level; // Otsu's
};

// A warp writes each object to its place in host memory, all of it at once.
__device__ __forceinline__ void deliver(const Ledger &ledger, Report *report, CmObject *objects) {
  __shared__ CmObject staged[warps];
  take_turn();
  if (blockIdx.x == 0 && threadIdx.x == 0)
    report->progress = *ledger.forest.progress;
  const int64_t count = ledger.is_whole() ? ledger.forest.progress->objects : 0;
  CmObject &object = staged[warp_index()];
  for (int64_t slot = grid_warp_index(); slot < count; slot += int64_t{gridDim.x} * warps) {
    const Tally &tally = ledger.tallies[slot];
    if (lane_index() < CM_SUM_COUNT)
      object.sums[lane_index()] = tally.sums[lane_index()];
    if (lane_index() == 0)
      complete(ledger.job.view, tally, object);
    CmObject *place = objects + ledger.ranks.of(tally.first);
    __syncwarp();
    if (lane_index() < int{sizeof(CmObject) / sizeof(uint4)})
      reinterpret_cast<uint4 *>(place)[lane_index()] =
          reinterpret_cast<const uint4 *>(&object)[lane_index()];
    __syncwarp();
  }
}

class Search : public State {
public:
  void launch(Lane &lane, const CmObjectsJob &job) {
    const Ledger ledger = lay_out(lane, job);
    report_ = report_memory_.reserve<Report>(1);
    objects_ = object_memory_.reserve<CmObject>(ledger.capacity);
    if (job.method == CM_OBJECTS_DISPERSION)
      mark_strong(lane, job, ledger.forest.tiles);
    else
      mark_range(lane, job,
                 job.method == CM_OBJECTS_OTSU ? otsu_.launch(lane, job, &report_->level) : nullptr,
                 ledger.forest.tiles);
    find_components(lane, job, ledger.forest);
    cm::launch(lane, Start::early, shareable<choose_objects, threads>(),
               striding_grid(lane, ledger.forest.capacity, threads, threads, blocks_each), ledger);
    if (job.lists)
      take_tallies(lane, ledger);
    cm::launch(lane, Start::early, shareable<deliver, threads>(),
               striding_grid(lane, std::max(ledger.capacity, 1U), warps, threads, blocks_each),
               ledger, report_, objects_);
  }

  // A frame that had too little room runs again: once for its stretches, and once for its objects.
  void collect(Lane &lane, CmObjectsJob &job) {
    while (grow(lane, most_stretches_, report_->progress.stretches) ||
           (job.lists && grow(lane, most_objects_, report_->progress.objects))) {
      launch(lane, job);
      lane.finish();
    }
    job.summary = {report_->progress.objects, report_->progress.foreground,
                   job.method == CM_OBJECTS_OTSU ? report_->level : cm_objects_given_level(&job)};
    job.objects = job.lists ? objects_ : nullptr;
  }

private:
  // Members double it, so that most have the same room, and with that the same grids.
  static bool grow(const Lane &lane, int64_t &room, int64_t needed) {
    if (needed <= room)
      return false;
    while (room < needed)
      room = lane.is_member ? 2 * room : needed + needed / 4;
    return true;
  }

  Ledger lay_out(Lane &lane, const CmObjectsJob &job) {
    if (most_stretches_ == 0) { // there are hundreds of members
      most_stretches_ = lane.is_member ? 1 << 12 : 1 << 18;
      most_objects_ = lane.is_member ? 1 << 8 : 1 << 13;
    }
    const CmView &view = job.view;
    Tiles tiles(view, job.method != CM_OBJECTS_DISPERSION);
    const int64_t words = tiles.count() * tile_side;
    tiles.words = tile_memory_.reserve<uint32_t>(2 * words + tiles.count());

    const int64_t cells = job.lists ? view.width * view.height : 0;
    const int64_t head = sizeof(Progress) / sizeof(uint32_t), bits = divide_up(cells, 32);
    const int64_t runs = divide_up(cells, Ranks::run_cells);
    auto *zeros = reserve_zeroed<uint32_t>(
        lane, zeroed_memory_, head + bits + runs + divide_up(cells, Ranks::group_cells));

    const auto stretches =
        static_cast<uint32_t>(std::min(most_stretches_, tiles.count() * most_tile_stretches));
    const int64_t possible = divide_up(view.width, 2) * view.height;
    const auto tallies = static_cast<uint32_t>(job.lists ? std::min(most_objects_, possible) : 0);
    return {job,
            {tiles, tiles.words + words, reinterpret_cast<Occupied *>(tiles.words + 2 * words),
             stretch_memory_.reserve<Stretch>(stretches), stretches,
             reinterpret_cast<Progress *>(zeros)},
            {zeros + head, zeros + head + bits, zeros + head + bits + runs},
            tally_memory_.reserve<Tally>(tallies),
            tallies};
  }

  int64_t most_stretches_ = 0, most_objects_ = 0;
  Otsu otsu_;
  Scratch tile_memory_, zeroed_memory_, stretch_memory_, tally_memory_;
  Scratch report_memory_{CM_MEMORY_PINNED}, object_memory_{CM_MEMORY_PINNED};
  Report *report_ = nullptr;
  CmObject *objects_ = nullptr;
};

void launch_search(Lane &lane, CmObjectsJob &job) {
  lane.state<Search>().launch(lane, job);
}

void collect_search(Lane &lane, CmObjectsJob &job) {
  lane.state<Search>().collect(lane, job);
}

} // namespace
} // namespace objects

const CmKernel objects_kernel = {entry<CmObjectsJob, objects::launch_search>,
                                 entry<CmObjectsJob, objects::collect_search>};

} // namespace cm
