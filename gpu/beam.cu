// The search for a beam runs to its end within one kernel, so that no pass waits for the host. A
// large region has a team of blocks, which meet after each pass; a small one has one block.
#include <algorithm>
#include <cmath>

#include "gpu/divisor.cuh"
#include "gpu/walk/tile.cuh"
#include "gpu/walk/value.cuh"
#include "gpu/walk/warp.cuh"

namespace cm {
namespace {

constexpr int threads = 512, warps = threads / warp_lanes;
constexpr int batch = 16; // loads that a thread has under way
constexpr int terms = sizeof(CmBeamSums) / sizeof(double);

struct Searches {
  Source source;
  const CmRegion *regions;
  int64_t large_cells; // a box of more has a launch of its own
  int32_t large;       // that launch's region, or -1 where block i takes region i
  Divisor parts;       // the warps that share a row
  double *partials;    // two sets of terms by blocks, used in turn
  unsigned *arrivals;  // where a team meets
  CmBeamSearch *ended;
  double *row_sums, *column_sums;
};

__host__ __device__ bool is_large(const Searches &job, const CmRegion &region) {
  return region.form != CM_REGION_LIST && int64_t{region.width} * region.height > job.large_cells;
}

// The blocks that work on one region.
struct Team {
  int size, rank;

  // Neighbouring lines go to different blocks, since a window covers few.
  __device__ int warp() const { return warp_index() * size + rank; }

  // The arrivals add up to the counter's highest bit, so the last one flips it. A grid's own
  // barrier would also wait for the other frames of a shared launch.
  __device__ void meet(unsigned *arrivals) const {
    constexpr unsigned phase = 1U << 31;
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      unsigned before = atomicAdd(arrivals, rank == 0 ? phase - (size - 1) : 1);
      while (((before ^ *static_cast<volatile unsigned *>(arrivals)) & phase) == 0) {
      }
      __threadfence();
    }
    __syncthreads();
  }
};

// Calls `body(place, value)` for the region's valid cells in every `step`th place of a row or a
// column.
// NOLINTBEGIN(readability-function-cognitive-complexity): the loops share a batch in registers
template <bool column, typename Body>
__device__ __forceinline__ void for_each_cell(const Source &source, const CmRegion &region,
                                              int32_t line, unsigned first, unsigned end,
                                              unsigned step, Body body) {
  with_cell_type(source.view.type, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    Bounds<Number<T>> valid(source.valid);
    for (unsigned start = first; start < end; start += batch * step) {
      T cells[batch];
      unsigned members = ~0U;
#pragma unroll
      for (int i = 0; i < batch; i++) {
        unsigned place = min(start + i * step, end - 1);
        cells[i] = load_cell<T>(source.view, column ? line : place, column ? place : line);
      }
      if (region.form == CM_REGION_BITMAP) {
        members = 0;
#pragma unroll 4
        for (int i = 0; i < batch; i++) {
          unsigned place = min(start + i * step, end - 1);
          if (cm_region_has(&region, source.words, column ? line : place, column ? place : line))
            members |= 1U << i;
        }
      }
#pragma unroll
      for (int i = 0; i < batch; i++) {
        auto number = static_cast<Number<T>>(cells[i]);
        if (start + i * step < end && (members >> i & 1) != 0 && valid.hold(number))
          body(static_cast<int32_t>(start + i * step), static_cast<double>(number));
      }
    }
  });
}
// NOLINTEND(readability-function-cognitive-complexity)

// A thread's share of a row, of which its warp has one of some `parts`. Not inlined: it is long,
// and has two callers.
__device__ __noinline__ CmBeamSums sum_run(const Source &source, const CmRegion &region,
                                           const CmBeamSearch &search, int32_t y, CmBeamRun run,
                                           unsigned part = 0, unsigned parts = 1) {
  CmBeamSums sums{};
  int count = 0, origin = search.origin.x;
  double low = search.low, high = search.high, level = search.level;
  for_each_cell<false>(source, region, y, run.first + part * warp_lanes + lane_index(), run.end,
                       parts * warp_lanes, [&](int32_t place, double value) {
                         if (value < low || value > high)
                           return;
                         double w = value - level, x = place - origin, wx = w * x;
                         count++;
                         sums.ww = fma(w, w, sums.ww);
                         sums.w += w;
                         sums.wx += wx;
                         sums.wxx = fma(wx, x, sums.wxx);
                       });
  sums.count = count;
  return sums;
}

__device__ CmBeamSums sum_pass(const Source &source, const CmRegion &region,
                               const CmBeamSearch &search, Team team, const Divisor &parts) {
  CmBeamSums sums{};
  for (unsigned item = team.warp(); item < region.height * parts.value();
       item += team.size * warps) {
    auto [row, part] = parts.divide(item);
    int32_t y = region.y + row;
    CmBeamRun runs[2];
    cm_beam_runs(&search, &region, y, runs);
#pragma unroll
    for (CmBeamRun run : runs)
      if (run.first < run.end) {
        CmBeamSums own = sum_run(source, region, search, y, run, part, parts.value());
        cm_beam_add_row(&sums, &own, y - search.origin.y);
      }
  }
  return sums;
}

// Leaves the sums of all the team's threads in each block's `totals`, the same bits in each.
__device__ void merge_sums(const CmBeamSums &own, Team team, double *partials, unsigned *arrivals,
                           double (&totals)[terms]) {
  __shared__ double of_warps[terms][warps];
  double mine[terms];
  memcpy(mine, &own, sizeof own);
#pragma unroll
  for (int term = 0; term < terms; term++) {
    double sum = warp_sum(mine[term]);
    if (lane_index() == 0)
      of_warps[term][warp_index()] = sum;
  }
  __syncthreads();
  int term = warp_index();
  double sum = term < terms ? warp_sum(lane_index() < warps ? of_warps[term][lane_index()] : 0) : 0;
  if (team.size > 1) {
    if (term < terms && lane_index() == 0)
      partials[term * team.size + team.rank] = sum;
    team.meet(arrivals);
    if (term < terms) {
      sum = 0;
#pragma unroll 8
      for (int block = lane_index(); block < team.size; block += warp_lanes)
        sum += __ldcg(&partials[term * team.size + block]);
      sum = warp_sum(sum);
    }
  }
  if (term < terms && lane_index() == 0)
    totals[term] = sum;
  __syncthreads();
}

// A block takes 32 neighbouring lines at a time, and writes their sums to the host as one run.
__device__ void sum_profiles(const Searches &job, const CmRegion &region,
                             const CmBeamSearch &search, Team team) {
  __shared__ double shares[warps][warp_lanes];
  int64_t across = divide_up(region.width, warp_lanes), down = divide_up(region.height, warp_lanes);
  for (int64_t strip = team.rank; strip < across + down; strip += team.size) {
    bool columns = strip < across;
    int64_t first = (columns ? strip : strip - across) * warp_lanes, line = first + lane_index();
    double share = 0, level = search.level;
    if (columns && line < region.width) {
      auto x = static_cast<int32_t>(region.x + line);
      CmBeamRun run = cm_beam_window_run(&search.window, &region, x, true);
      for_each_cell<true>(job.source, region, x, static_cast<unsigned>(run.first) + warp_index(),
                          run.end, warps, [&](int32_t, double value) { share += value - level; });
    }
    for (int row = warp_index(); !columns && row < warp_lanes && first + row < region.height;
         row += warps) {
      auto y = static_cast<int32_t>(region.y + first + row);
      CmBeamRun run = cm_beam_window_run(&search.window, &region, y, false);
      double sum = warp_sum(sum_run(job.source, region, search, y, run).w);
      share = row == lane_index() ? sum : share;
    }
    shares[warp_index()][lane_index()] = share;
    __syncthreads();
    if (warp_index() == 0 && line < (columns ? region.width : region.height)) {
      for (int warp = 1; warp < warps; warp++)
        share += shares[warp][lane_index()];
      (columns ? job.column_sums + region.first_column : job.row_sums + region.first_row)[line] =
          share;
    }
    __syncthreads();
  }
}

__device__ __forceinline__ void search_beams(const Searches &job) {
  __shared__ CmRegion region;
  __shared__ CmBeamSearch search;
  __shared__ double totals[terms];
  auto block = static_cast<int32_t>(blockIdx.x);
  int32_t index = job.large < 0 ? block : job.large;
  Team team = job.large < 0 ? Team{1, 0} : Team{static_cast<int>(gridDim.x), block};
  if (threadIdx.x == 0) {
    region = job.regions[index];
    search = cm_beam_begin(&region);
  }
  __syncthreads();
  if (job.large < 0 && is_large(job, region))
    return;

  for (int pass = 0; search.stage < CM_BEAM_FOUND; pass++) {
    merge_sums(sum_pass(job.source, region, search, team, job.parts), team,
               job.partials + pass % 2 * terms * team.size, job.arrivals, totals);
    if (threadIdx.x == 0) {
      CmBeamSums sums;
      CmBeamSearch next = search;
      memcpy(&sums, totals, sizeof sums);
      cm_beam_advance(&next, &region, &sums);
      search = next;
    }
    __syncthreads();
  }
  if (team.rank == 0 && threadIdx.x < sizeof search / sizeof(uint64_t))
    reinterpret_cast<uint64_t *>(job.ended + index)[threadIdx.x] =
        reinterpret_cast<const uint64_t *>(&search)[threadIdx.x];
  if (search.stage == CM_BEAM_FOUND)
    sum_profiles(job, region, search, team);
}

struct Beams : State {
  uint64_t serial = 0;
  Scratch regions, partials, arrivals, ended{CM_MEMORY_PINNED}, profiles{CM_MEMORY_PINNED};
  Searches searches{};
};

// One block needs as long for so many cells as the device does for its meetings. With many regions
// of a size, a block for each fills the device too.
int64_t large_cells(const CmRegionSet &set) {
  int64_t cells = 0;
  for (const CmRegion *region = set.regions; region < set.regions + set.n_regions; region++)
    cells += region->form != CM_REGION_LIST ? int64_t{region->width} * region->height : 0;
  return std::max<int64_t>(1 << 15, cells / 16);
}

// A warp for each row, or more blocks where the rows are long.
int64_t team_size(const CmRegion &region) {
  constexpr int64_t block_cells = 8192;
  return divide_up(std::max(int64_t{region.width}, block_cells / warps) * region.height,
                   block_cells);
}

// The warps of a wide box then have as much to do as those of a square one.
Divisor parts_of_row(const CmRegion &region) {
  return Divisor(std::max(1L, std::lround(std::sqrt(1.0 * region.width / region.height))));
}

void launch_beam(Lane &lane, CmBeamJob &job) {
  const CmRegionSet &set = *job.regions;
  Beams &kept = lane.state<Beams>();
  Searches &searches = kept.searches;
  int64_t blocks = lane.gpu().multiprocessors;
  if (set.serial != kept.serial) {
    kept.serial = 0;
    searches.regions = upload(lane, kept.regions, set.regions, set.n_regions);
    searches.large_cells = large_cells(set);
    searches.partials = kept.partials.reserve<double>(size_t{2} * terms * blocks);
    searches.arrivals = reserve_zeroed<unsigned>(lane, kept.arrivals, 1);
    searches.ended = kept.ended.reserve<CmBeamSearch>(set.n_regions);
    searches.row_sums = kept.profiles.reserve<double>(set.n_rows + set.n_columns);
    searches.column_sums = searches.row_sums + set.n_rows;
    kept.serial = set.serial;
  }
  searches.source =
      lane.state<StoreCopy>().source(lane, job.view, set, job.valid_min, job.valid_max);

  const Kernel<Searches> kernel = shareable<search_beams, threads, 1>();
  bool any_small = false;
  for (searches.large = 0; searches.large < set.n_regions; searches.large++) {
    const CmRegion &region = set.regions[searches.large];
    if (is_large(searches, region)) {
      searches.parts = parts_of_row(region);
      launch(lane, Start::together, kernel, {std::min(team_size(region), blocks), threads},
             searches);
    } else {
      any_small = true;
    }
  }
  searches.large = -1;
  searches.parts = Divisor(1);
  launch(lane, kernel, {any_small ? set.n_regions : 0, threads}, searches);
}

void collect_beam(Lane &lane, CmBeamJob &job) {
  const Searches &searches = lane.state<Beams>().searches;
  for (int32_t index = 0; index < job.regions->n_regions; index++) {
    const CmRegion &region = job.regions->regions[index];
    job.beams[index] =
        cm_beam_figures(&searches.ended[index], &region, searches.row_sums + region.first_row,
                        searches.column_sums + region.first_column);
  }
}

} // namespace

const CmKernel beam_kernel = {entry<CmBeamJob, launch_beam>, entry<CmBeamJob, collect_beam>};

} // namespace cm
