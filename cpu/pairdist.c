/* The upper triangle in bands of rows, each walked in runs of columns that stay in the cache. */
#include <math.h>
#include <string.h>

#include "cpu/operations.h"
#include "cpu/row.h"

enum { BAND_ROWS = 32, PAIR_COST = 8, FLOAT_DIMENSIONS = 3, POINT_PADDING = 32 };

typedef struct {
  const CmRoutines *routines;
  const CmPairdistJob *job;
  bool single; /* in float32 */
  CmPoints points, references;
  CmPairdistTotals *bands;
} Work;

static bool beats(const CmPairdistTotals *totals, double gap, int64_t i) {
  return gap > totals->max_abs_diff || (gap == totals->max_abs_diff && i < totals->max_i);
}

static CmGaps double_gaps(const Work *work, int64_t i, int64_t j, int length, double *gaps) {
  const CmPairdistJob *job = work->job;
  _Alignas(64) double own[CM_POINT_RUN], others[CM_POINT_RUN];
  const double *distances = own, *references = others;
  if (job->distances) {
    distances = cm_row_doubles(work->routines, &job->view, j, i, length, own);
    references = cm_row_doubles(work->routines, &job->reference, j, i, length, others);
  } else {
    work->routines->distances(&work->points, i, j, length, own);
    work->routines->distances(&work->references, i, j, length, others);
  }
  return work->routines->gaps(distances, references, length, job->lower_cutoff, job->upper_cutoff,
                              gaps);
}

static void add_run(const Work *work, int64_t i, int64_t j, int length, CmPairdistTotals *totals) {
  _Alignas(64) union {
    double doubles[CM_POINT_RUN];
    float floats[CM_POINT_RUN];
  } gaps;
  CmGaps run = work->single ? work->routines->float_pairs(&work->points, &work->references, i, j,
                                                          length, gaps.floats)
                            : double_gaps(work, i, j, length, gaps.doubles);
  totals->pairs += run.pairs;
  totals->sum_sq_diff += run.squares;
  if (run.pairs > 0 && beats(totals, run.largest, i)) {
    CmRun all = {.cells = &gaps, .length = length};
    const CmTypeRoutines *typed = &work->routines->types[work->single ? CM_FLOAT32 : CM_FLOAT64];
    totals->max_abs_diff = run.largest;
    totals->max_i = i;
    totals->max_j = j + typed->find(&all, (CmValue){.f = run.largest});
  }
}

/* Matrices are read a row at a time, as they lie in memory. */
static void measure_band(void *data, int64_t band, int thread) {
  const Work *work = data;
  int64_t count = work->job->view.height, end = cm_min((band + 1) * BAND_ROWS, count);
  int64_t rows = work->job->distances ? 1 : BAND_ROWS;
  CmPairdistTotals totals = {.max_abs_diff = -1};
  for (int64_t top = band * BAND_ROWS; top < end; top += rows) {
    for (int64_t left = top; left < count; left += CM_POINT_RUN) {
      int64_t right = cm_min(left + CM_POINT_RUN, count);
      for (int64_t i = top; i < cm_min(top + rows, right - 1); i++) {
        int64_t j = cm_max(left, i + 1);
        add_run(work, i, j, (int)(right - j), &totals);
      }
    }
  }
  work->bands[band] = totals;
}

/* Whether squares of differences stay far from both ends of float32's range. */
static bool suits_floats(const CmView *view) {
  if (view->type != CM_FLOAT32 || view->width > FLOAT_DIMENSIONS)
    return false;
  bool bounded = true;
  for (int64_t x = 0; x < view->width; x++) {
    for (int64_t y = 0; y < view->height; y++)
      bounded &= fabsf(*(const float *)cm_row_address(view, x, y)) < 0x1p40F;
  }
  for (int64_t y = 1; bounded && y < view->height; y++) {
    for (int64_t x = 0; x < view->width; x++) {
      if (fabs(cm_view_get(view, x, y).f - cm_view_get(view, x, y - 1).f) > 0x1p-20)
        return true;
    }
  }
  return false;
}

static void load_floats(CmView view, int64_t x, float *axis) {
  for (int64_t y = 0; y < view.height; y++)
    axis[y] = *(const float *)cm_row_address(&view, x, y);
}

static void load_doubles(const CmView *view, int64_t x, double *axis) {
  CmValue first = cm_view_get(view, x, 0);
  for (int64_t y = 0; y < view->height; y++)
    axis[y] = cm_coordinate(view->type, cm_view_get(view, x, y), first);
}

/* Padding and missing axes are 0. */
static bool load_points(const CmExecutor *executor, CmScratchKind kind, const CmView *view,
                        bool single, CmPoints *points) {
  points->dimensions = single ? FLOAT_DIMENSIONS : view->width;
  points->stride = (view->height / POINT_PADDING + 2) * POINT_PADDING;
  size_t size = single ? sizeof(float) : sizeof(double);
  points->coordinates =
      cm_scratch(executor, kind, (size_t)(points->dimensions * points->stride) * size);
  if (!points->coordinates)
    return false;
  for (int64_t x = 0; x < points->dimensions; x++) {
    char *axis = (char *)points->coordinates + (size_t)(x * points->stride) * size;
    int64_t loaded = x < view->width ? view->height : 0;
    if (loaded && single)
      load_floats(*view, x, (float *)axis);
    else if (loaded)
      load_doubles(view, x, (double *)axis);
    memset(axis + (size_t)loaded * size, 0, (size_t)(points->stride - loaded) * size);
  }
  return true;
}

/* A box or a cutoff makes a rounding error a wrong pair, so those work in double. */
static bool prepare_points(const CmExecutor *executor, Work *work) {
  const CmPairdistJob *job = work->job;
  work->single = !job->periodic && !job->reference_periodic && job->lower_cutoff < 0 &&
                 job->upper_cutoff == INFINITY && suits_floats(&job->view) &&
                 suits_floats(&job->reference);
  work->points.box = job->periodic ? job->box : NULL;
  work->references.box = job->reference_periodic ? job->box : NULL;
  return load_points(executor, CM_SCRATCH_KEYS, &job->view, work->single, &work->points) &&
         load_points(executor, CM_SCRATCH_SPARE_KEYS, &job->reference, work->single,
                     &work->references);
}

bool cm_cpu_pairdist(const CmExecutor *executor, CmPairdistJob *job) {
  int64_t count = job->view.height, bands = cm_divide_up(count, BAND_ROWS);
  Work work = {.routines = executor->routines, .job = job};
  work.bands = cm_scratch(executor, CM_SCRATCH_PARTS, (size_t)bands * sizeof *work.bands);
  if (!work.bands || (!job->distances && !prepare_points(executor, &work)))
    return false;
  cm_parallel_for(executor, cm_min(count * count / 2, INT32_MAX) * PAIR_COST, bands, measure_band,
                  &work);
  CmPairdistTotals totals = {0};
  for (const CmPairdistTotals *band = work.bands; band < work.bands + bands; band++) {
    if (band->pairs > 0 && (totals.pairs == 0 || band->max_abs_diff > totals.max_abs_diff)) {
      totals.max_abs_diff = band->max_abs_diff;
      totals.max_i = band->max_i;
      totals.max_j = band->max_j;
    }
    totals.pairs += band->pairs;
    totals.sum_sq_diff += band->sum_sq_diff;
  }
  job->totals = totals;
  return true;
}
