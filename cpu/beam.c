/* The passes of each region's search for a beam, in bands of rows that threads share. */
#include <string.h>

#include "cpu/operations.h"
#include "cpu/walk.h"

enum { BAND_CELLS = 1 << 16, LEAST_BAND_ROWS = 32 };

typedef double Pair __attribute__((vector_size(16), aligned(8), may_alias));
typedef int64_t PairMask __attribute__((vector_size(16)));

typedef struct {
  CmSource source;
  CmBeamSearch search;
  int64_t band_rows, bands;
  CmBeamSums *sums;    /* of each band */
  double *row_sums;    /* of the box */
  double *column_sums; /* of each band */
} Search;

/* `values` has an even length, with NaN where a cell does not count. The first lies at `first`. */
static CmBeamSums sum_values(const CmBeamSearch *search, const double *values, int64_t length,
                             double first) {
  const double low = search->low, high = search->high, level = search->level;
  Pair x = {first, first + 1}, ww = {0}, w = {0}, wx = {0}, wxx = {0};
  PairMask count = {0};
  for (int64_t i = 0; i < length; i += 2, x += 2) {
    Pair value = *(const Pair *)(values + i);
    PairMask counts = (PairMask)(value >= low) & (PairMask)(value <= high);
    Pair weight = (Pair)((PairMask)(value - level) & counts), moment = weight * x;
    count -= counts;
    ww += weight * weight;
    w += weight;
    wx += moment;
    wxx += moment * x;
  }
  return (CmBeamSums){.count = (double)(count[0] + count[1]),
                      .ww = ww[0] + ww[1],
                      .w = w[0] + w[1],
                      .wx = wx[0] + wx[1],
                      .wxx = wxx[0] + wxx[1]};
}

static void add_to_columns(const double *values, int64_t length, double level, double *columns) {
  for (int64_t i = 0; i < length; i++)
    columns[i] += isnan(values[i]) ? 0 : values[i] - level;
}

/* Once the beam is found, a last pass takes the profiles. */
static void sum_run(const Search *s, int64_t band, int32_t y, CmBeamRun run) {
  const CmRegion *box = s->source.region;
  double values[CM_BATCH + 1];
  for (int64_t x = run.first; x < run.end; x += CM_BATCH) {
    int64_t length = cm_min(CM_BATCH, run.end - x);
    cm_source_read_doubles(&s->source, (CmArea){x, y, length, 1}, NAN, values);
    values[length] = NAN;
    CmBeamSums row =
        sum_values(&s->search, values, length + length % 2, (double)(x - s->search.origin.x));
    cm_beam_add_row(&s->sums[band], &row, y - s->search.origin.y);
    if (s->search.stage == CM_BEAM_FOUND) {
      s->row_sums[y - box->y] += row.w;
      add_to_columns(values, length, s->search.level,
                     s->column_sums + band * box->width + (x - box->x));
    }
  }
}

static void sum_band(void *data, int64_t band, int thread) {
  const Search *s = data;
  const CmRegion *box = s->source.region;
  s->sums[band] = (CmBeamSums){0};
  for (int64_t row = band * s->band_rows; row < cm_min((band + 1) * s->band_rows, box->height);
       row++) {
    CmBeamRun runs[2];
    cm_beam_runs(&s->search, box, (int32_t)(box->y + row), runs);
    for (int i = 0; i < 2; i++)
      sum_run(s, band, (int32_t)(box->y + row), runs[i]);
  }
}

static CmBeamSums run_pass(const CmExecutor *executor, Search *s) {
  cm_parallel_for(executor, cm_region_bytes(s->source.region, CM_FLOAT64), s->bands, sum_band, s);
  CmBeamSums all = {0};
  for (const CmBeamSums *band = s->sums; band < s->sums + s->bands; band++)
    all = (CmBeamSums){all.count + band->count, all.ww + band->ww,  all.w + band->w,
                       all.wx + band->wx,       all.wy + band->wy,  all.wxx + band->wxx,
                       all.wyy + band->wyy,     all.wxy + band->wxy};
  return all;
}

/* Leaves the columns' sums in those of the first band. */
static void take_profiles(const CmExecutor *executor, Search *s) {
  const CmRegion *box = s->source.region;
  memset(s->row_sums, 0, (size_t)box->height * sizeof(double));
  memset(s->column_sums, 0, (size_t)(s->bands * box->width) * sizeof(double));
  run_pass(executor, s);
  for (int64_t band = 1; band < s->bands; band++) {
    for (int64_t x = 0; x < box->width; x++)
      s->column_sums[x] += s->column_sums[band * box->width + x];
  }
}

static void lay_out(Search *s, CmArena *arena) {
  const CmRegion *box = s->source.region;
  s->sums = cm_arena_take(arena, s->bands, sizeof *s->sums);
  s->row_sums = cm_arena_take(arena, box->height, sizeof(double));
  s->column_sums = cm_arena_take(arena, s->bands * box->width, sizeof(double));
}

static bool prepare(const CmExecutor *executor, Search *s) {
  const CmRegion *box = s->source.region;
  s->band_rows = cm_max(BAND_CELLS / box->width, LEAST_BAND_ROWS);
  s->bands = cm_divide_up(box->height, s->band_rows);
  CmArena arena = {0};
  lay_out(s, &arena);
  arena = (CmArena){cm_scratch(executor, CM_SCRATCH_PARTS, arena.size), 0};
  lay_out(s, &arena);
  return arena.block != NULL;
}

static bool search_region(void *data, int64_t index, const CmExecutor *executor) {
  const CmBeamJob *job = data;
  const CmRegion *region = &job->regions->regions[index];
  CmRange range = cm_range_new(job->view.type, job->valid_min, job->valid_max);
  Search s = {.source = cm_source_new(executor->routines, &job->view, &range, job->regions, index),
              .search = cm_beam_begin(region)};
  if (s.search.stage != CM_BEAM_NONE && !prepare(executor, &s))
    return false;
  while (s.search.stage < CM_BEAM_FOUND) {
    CmBeamSums sums = run_pass(executor, &s);
    cm_beam_advance(&s.search, region, &sums);
  }
  if (s.search.stage == CM_BEAM_FOUND)
    take_profiles(executor, &s);
  job->beams[index] = cm_beam_figures(&s.search, region, s.row_sums, s.column_sums);
  return true;
}

static int64_t region_bytes(void *data, int64_t index) {
  const CmBeamJob *job = data;
  return cm_region_bytes(&job->regions->regions[index], CM_FLOAT64);
}

bool cm_cpu_beam(const CmExecutor *executor, CmBeamJob *job) {
  return cm_parallel_tasks(executor,
                           &(CmTasks){job->regions->n_regions, region_bytes, search_region, job});
}
