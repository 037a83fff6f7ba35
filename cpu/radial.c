#include "cpu/operations.h"
#include "cpu/row.h"

enum { TILES_IN_A_PIECE = 8, BINS_IN_A_PIECE = 64 };

typedef struct {
  const CmRoutines *routines;
  const CmRadialJob *job;
  CmRadialSums *slots, *results;
} Integration;

static bool row_may_have_invalid(const Integration *work, const double *values, int64_t x,
                                 int64_t y, int length) {
  const CmRadialJob *job = work->job;
  for (int i = 0; job->mask.data && i < length; i += 8) {
    if (*(const uint8_t *)cm_row_address(&job->mask, (x + i) / 8, y))
      return true;
  }
  if (job->valid.everything)
    return false;
  CmRun run = {.cells = values, .length = length, .count = length};
  work->routines->types[CM_FLOAT64].extremes(&run);
  /* Strictly, since a 64-bit integer beyond a bound may have been rounded onto it. */
  CmType type = job->view.type;
  double low = cm_value_to_double(type, job->valid.low);
  double high = cm_value_to_double(type, job->valid.high);
  if (type == CM_INT64 || type == CM_UINT64)
    return !(run.min.f > low && run.max.f < high);
  return !(run.min.f >= low && run.max.f <= high);
}

static void mark_invalid(const CmRadialJob *job, double *values, int64_t x, int64_t y, int length) {
  CmType type = job->view.type;
  double low = cm_value_to_double(type, job->valid.low);
  double high = cm_value_to_double(type, job->valid.high);
  bool rounded = type == CM_INT64 || type == CM_UINT64;
  for (int i = 0; i < length; i++) {
    bool valid = rounded ? cm_range_holds(type, &job->valid, cm_view_get(&job->view, x + i, y))
                         : values[i] >= low && values[i] <= high;
    if (!valid || (job->mask.data && cm_radial_is_masked(&job->mask, x + i, y)))
      values[i] = cm_radial_invalid_cell(&job->plan.geometry, x + i, y);
  }
}

static void load_tile(const Integration *work, int64_t index, double *loaded) {
  const CmView *view = &work->job->view;
  int64_t across = cm_radial_tiles_along(view->width);
  int64_t x = index % across * CM_RADIAL_TILE, top = index / across * CM_RADIAL_TILE;
  int length = (int)cm_min(CM_RADIAL_TILE, view->width - x);
  for (int64_t y = top; y < cm_min(top + CM_RADIAL_TILE, view->height); y++) {
    uint64_t room[CM_RADIAL_TILE];
    double *values = loaded + (y - top) * CM_RADIAL_PITCH;
    cm_fetch(cm_row_address(view, x + length, y), (int64_t)CM_RADIAL_TILE * view->step);
    work->routines->types[view->type].to_doubles(
        cm_row_cells(work->routines, view, x, y, length, room), length, values);
    if (row_may_have_invalid(work, values, x, y, length))
      mark_invalid(work->job, values, x, y, length);
  }
  loaded[CM_RADIAL_PADDING] = 0;
}

/* Four sums, so that none waits for the one before. An invalid cell makes the result NaN. */
static inline double signal_of(const double *loaded, const uint16_t *cells, const uint32_t *shares,
                               int count) {
  double sums[4] = {0};
  for (int first = 0; first < count; first += CM_RADIAL_STRAND) {
#pragma GCC unroll 8
    for (int i = 0; i < CM_RADIAL_STRAND; i++)
      sums[i % 4] += loaded[cells[first + i]] * (shares ? shares[first + i] : 1.0);
  }
  return ((sums[0] + sums[1]) + (sums[2] + sums[3])) / (shares ? CM_RADIAL_WHOLE : 1);
}

static CmRadialSums sum_list(const CmRadialPlan *plan, const CmRadialTile *tile,
                             const CmRadialList *list, const double *loaded) {
  int64_t strand = (int64_t)tile->first_strand + list->first_strand;
  int count = (int)list->n_strands * CM_RADIAL_STRAND;
  const uint16_t *cells = cm_row_address(&plan->arrays[CM_RADIAL_CELLS], 0, strand);
  const uint32_t *shares =
      plan->bins.split ? cm_row_address(&plan->arrays[CM_RADIAL_SHARES], 0, strand) : NULL;
  CmRadialSums sums = {.signal = shares ? signal_of(loaded, cells, shares, count)
                                        : signal_of(loaded, cells, NULL, count)};
  if (!isfinite(sums.signal)) {
    sums.signal = 0;
    for (int i = 0; i < count; i++)
      cm_radial_add(&sums, loaded[cells[i]], shares ? shares[i] / CM_RADIAL_WHOLE : 1);
  }
  return cm_radial_finish(list, sums);
}

static void sum_tiles(void *data, int64_t piece, int thread) {
  const Integration *work = data;
  const CmRadialPlan *plan = &work->job->plan;
  const CmRadialTile *tiles = plan->arrays[CM_RADIAL_TILES].data;
  const CmRadialList *lists = plan->arrays[CM_RADIAL_LISTS].data;
  int64_t end = cm_min((piece + 1) * TILES_IN_A_PIECE, plan->arrays[CM_RADIAL_TILES].height);
  double loaded[CM_RADIAL_LOADED];
  for (int64_t index = piece * TILES_IN_A_PIECE; index < end; index++) {
    const CmRadialTile *tile = &tiles[index];
    if (tile->n_lists > 0)
      load_tile(work, index, loaded);
    for (uint32_t i = tile->first_list; i < tile->first_list + tile->n_lists; i++)
      work->slots[lists[i].slot] = sum_list(plan, tile, &lists[i], loaded);
  }
}

static void sum_bins(void *data, int64_t piece, int thread) {
  const Integration *work = data;
  const uint32_t *first_slots = work->job->plan.arrays[CM_RADIAL_SLOTS].data;
  int64_t end = cm_min((piece + 1) * BINS_IN_A_PIECE, cm_radial_all_bins(&work->job->plan.bins));
  for (int64_t bin = piece * BINS_IN_A_PIECE; bin < end; bin++) {
    CmRadialSums sums = {0};
    for (uint32_t slot = first_slots[bin]; slot < first_slots[bin + 1]; slot++)
      cm_radial_merge(&sums, &work->slots[slot]);
    work->results[bin] = sums;
  }
}

bool cm_cpu_radial(const CmExecutor *executor, CmRadialJob *job) {
  const CmView *arrays = job->plan.arrays;
  int64_t n_bins = cm_radial_all_bins(&job->plan.bins);
  size_t slot_bytes = (size_t)arrays[CM_RADIAL_LISTS].height * sizeof(CmRadialSums);
  Integration work = {
      executor->routines, job, cm_scratch(executor, CM_SCRATCH_PARTS, slot_bytes),
      cm_scratch(executor, CM_SCRATCH_RESULTS, (size_t)n_bins * sizeof(CmRadialSums))};
  if (!work.slots || !work.results)
    return false;
  cm_parallel_for(executor, arrays[CM_RADIAL_CELLS].height * CM_RADIAL_STRAND * 8,
                  cm_divide_up(arrays[CM_RADIAL_TILES].height, TILES_IN_A_PIECE), sum_tiles, &work);
  cm_parallel_for(executor, (int64_t)slot_bytes, cm_divide_up(n_bins, BINS_IN_A_PIECE), sum_bins,
                  &work);
  job->sums = work.results;
  return true;
}
