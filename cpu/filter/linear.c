#include "cpu/filter/linear.h"

#include <math.h>
#include <string.h>

#include "cpu/filter/strip.h"

static const CmRealRoutines *reals_of(const CmStrip *strip) {
  const CmFilterRoutines *filters = strip->routines->filters;
  return strip->plan->kind == CM_LINE_FLOATS ? &filters->floats : &filters->doubles;
}

static CmLine *spare(const CmStrip *strip, int index) {
  return &strip->lines[strip->plan->height + index];
}

static void read_reals(const CmStrip *strip, int64_t y, double blank, CmLine *line) {
  cm_strip_read(strip, y, line);
  if (line->has_invalid)
    reals_of(strip)->overwrite(line->flags, blank, strip->line_length, line->cells);
}

static void write_reals(const CmStrip *strip, int64_t y, void *results) {
  float narrow[CM_LONGEST_LINE];
  if (strip->cell_size != strip->plan->job->to.step) {
    strip->routines->types[CM_FLOAT32].from_doubles(results, strip->length, narrow);
    results = narrow;
  }
  cm_strip_write(strip, y, results);
}

/* Smoothing goes along each line as it is read, and then down the ring. Near an invalid cell, the
 * weighted sum of the valid cells is divided by the sum of their weights, which is their share. */

/* The spare lines. The shares of each line of the ring follow. */
enum { INPUT, RESULTS, DIVISORS, FULL_SHARES, SHARES };

static CmLine *shares_of(const CmStrip *strip, const CmLine *line) {
  return spare(strip, line->has_invalid ? SHARES + (int)(line - strip->lines) : FULL_SHARES);
}

static void weigh_along(const CmStrip *strip, const void *cells, void *to) {
  const CmTaps *taps = strip->plan->data;
  for (int64_t k = 0; k < taps->count; k++)
    strip->addresses[k] = (const char *)cells + k * strip->cell_size;
  reals_of(strip)->weigh(strip->addresses, taps->weights, taps->count, 1, strip->length, to);
}

static void weigh_shares(const CmStrip *strip, const uint8_t *flags, CmLine *to) {
  void *shares = spare(strip, INPUT)->cells;
  reals_of(strip)->shares(flags, strip->line_length, shares);
  weigh_along(strip, shares, to->cells);
}

static void take_line(const CmStrip *strip, int64_t y) {
  CmLine *line = cm_strip_turn(strip), input = {spare(strip, INPUT)->cells, line->flags, false};
  read_reals(strip, y, 0, &input);
  weigh_along(strip, input.cells, line->cells);
  line->has_invalid = input.has_invalid;
  if (line->has_invalid)
    weigh_shares(strip, line->flags, shares_of(strip, line));
}

static void weigh_down(const CmStrip *strip, void *results) {
  const CmTaps *taps = strip->plan->data;
  const CmRealRoutines *reals = reals_of(strip);
  bool has_invalid = false;
  for (int k = 0; k < taps->count; k++) {
    strip->addresses[k] = strip->ring[k]->cells;
    has_invalid |= strip->ring[k]->has_invalid;
  }
  reals->weigh(strip->addresses, taps->weights, taps->count, has_invalid ? 1 : taps->divisor,
               strip->length, results);
  if (!has_invalid)
    return;
  void *divisors = spare(strip, DIVISORS)->cells;
  for (int k = 0; k < taps->count; k++)
    strip->addresses[k] = shares_of(strip, strip->ring[k])->cells;
  reals->weigh(strip->addresses, taps->weights, taps->count, 1, strip->length, divisors);
  reals->divide(divisors, strip->length, results);
  const CmLine *centre = strip->ring[taps->count / 2];
  if (centre->has_invalid)
    reals->overwrite(centre->flags + taps->count / 2, NAN, strip->length, results);
}

static void smooth_strip(const CmStrip *strip) {
  int count = strip->plan->height, below = (count - 1) / 2;
  CmLine *full = spare(strip, FULL_SHARES);
  memset(full->flags, 0, (size_t)strip->line_length);
  weigh_shares(strip, full->flags, full);
  for (int64_t y = strip->top - count + 1; y < strip->bottom; y++) {
    take_line(strip, y + below);
    if (y >= strip->top) {
      weigh_down(strip, spare(strip, RESULTS)->cells);
      write_reals(strip, y, spare(strip, RESULTS)->cells);
    }
  }
}

bool cm_smooth(const CmExecutor *executor, const CmFilterJob *job) {
  CmTaps taps;
  cm_filter_taps(job, &taps);
  bool narrow = job->to.type == CM_FLOAT32 && taps.count <= CM_MAX_FLOAT_TAPS;
  return cm_strips_run(executor, &(CmStripPlan){.job = job,
                                                .width = taps.count,
                                                .height = taps.count,
                                                .kind = narrow ? CM_LINE_FLOATS : CM_LINE_DOUBLES,
                                                .spare_lines = SHARES + taps.count,
                                                .make = smooth_strip,
                                                .data = &taps});
}

/* The other filters read invalid cells as NaN, which reaches every result that depends on them. */

/* A kernel's weights that are not 0. */
typedef struct {
  int count;
  double *weights;
} Sparse;

static void apply_kernel(const CmStrip *strip, void *results) {
  const Sparse *sparse = strip->plan->data;
  const double *weight = strip->plan->job->kernel.data;
  const void **address = strip->addresses;
  for (int v = 0; v < strip->plan->height; v++) {
    for (int u = 0; u < strip->plan->width; u++) {
      if (*weight++ != 0)
        *address++ = (const double *)strip->ring[v]->cells + u;
    }
  }
  reals_of(strip)->weigh(strip->addresses, sparse->weights, sparse->count, 1, strip->length,
                         results);
}

static void apply_stencil(const CmStrip *strip, void *results) {
  const void *lines[] = {strip->ring[0]->cells, strip->ring[1]->cells, strip->ring[2]->cells};
  const CmRealRoutines *reals = reals_of(strip);
  bool sobel = strip->plan->job->filter == CM_FILTER_SOBEL;
  (sobel ? reals->sobel : reals->laplacian)(lines, strip->length, results);
}

static void correlate_strip(const CmStrip *strip) {
  int height = strip->plan->height, below = (height - 1) / 2;
  void *results = spare(strip, 0)->cells;
  for (int64_t y = strip->top - height + 1; y < strip->bottom; y++) {
    read_reals(strip, y + below, NAN, cm_strip_turn(strip));
    if (y >= strip->top) {
      (strip->plan->job->filter == CM_FILTER_KERNEL ? apply_kernel : apply_stencil)(strip, results);
      write_reals(strip, y, results);
    }
  }
}

bool cm_differentiate(const CmExecutor *executor, const CmFilterJob *job) {
  CmLineKind kind = job->to.type == CM_FLOAT32 ? CM_LINE_FLOATS : CM_LINE_DOUBLES;
  return cm_strips_run(
      executor, &(CmStripPlan){job, 3, 3, .kind = kind, .spare_lines = 1, .make = correlate_strip});
}

bool cm_correlate(const CmExecutor *executor, const CmFilterJob *job) {
  int width = (int)job->kernel.width, height = (int)job->kernel.height;
  const double *weights = job->kernel.data;
  Sparse sparse = {
      0, cm_scratch(executor, CM_SCRATCH_RESULTS, (size_t)width * (size_t)height * sizeof(double))};
  if (!sparse.weights)
    return false;
  for (int i = 0; i < width * height; i++) {
    if (weights[i] != 0)
      sparse.weights[sparse.count++] = weights[i];
  }
  return cm_strips_run(executor,
                       &(CmStripPlan){job, width, height, .kind = CM_LINE_DOUBLES, .spare_lines = 1,
                                      .make = correlate_strip, .data = &sparse});
}
