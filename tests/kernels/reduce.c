#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "caps/ops/histogram.h"
#include "tests/kernels/inputs.h"

/* A tenth of what the product promises, so that no figure made from the totals misses it. */
#define TOLERANCE 1e-10L

typedef struct {
  long double sum, magnitude;
  int64_t count;
} Line;

typedef struct {
  CmTotals exact;
  long double min, max, sum, magnitude;
  long double first, mean, squares; /* the mean is less the first value */
  long double moments[CM_MOMENT_COUNT], moment_bounds[CM_MOMENT_COUNT];
  Line *rows, *columns;
  int64_t *histogram;
  long double *ranked;
} Expected;

static void add_to_line(Line *line, long double value) {
  line->sum += value;
  line->magnitude += fabsl(value);
  line->count++;
}

static void add_weight(Expected *expected, const Sample *sample, CmType type,
                       const CmRegion *region, CmAnchor anchor) {
  bool exact = cm_type_is_exact(type);
  int64_t x = sample->at.x - (exact ? 0 : anchor.x), y = sample->at.y - (exact ? 0 : anchor.y);
  int64_t width = region->width, height = region->height;
  int64_t factors[CM_MOMENT_COUNT] = {1, x, y, x * x, y * y, x * y};
  int64_t most[CM_MOMENT_COUNT] = {
      1, width, height, width * width, height * height, width * height};
  for (int i = 0; i < CM_MOMENT_COUNT; i++) {
    if (exact) {
      expected->exact.exact_moments[i] += (CmInt128)(int64_t)sample->value * factors[i];
    } else {
      expected->moments[i] += sample->value * anchor.scale * factors[i];
      expected->moment_bounds[i] += fabsl(sample->value) * anchor.scale * most[i];
    }
  }
}

static void add_stats(Expected *expected, const CmView *view, const Sample *sample) {
  CmTotals *exact = &expected->exact;
  CmValue cell = cm_view_get(view, sample->at.x, sample->at.y);
  if (exact->count == 0 || sample->value < expected->min) {
    expected->min = sample->value;
    exact->min = cell;
    exact->min_at = sample->at;
  }
  if (exact->count == 0 || sample->value > expected->max) {
    expected->max = sample->value;
    exact->max = cell;
    exact->max_at = sample->at;
  }
  exact->count++;
  if (!cm_type_is_float(view->type))
    exact->exact_sum += view->type == CM_UINT64 ? (CmInt128)cell.u : (CmInt128)cell.i;
  if (cm_type_is_exact(view->type))
    exact->exact_squares += (CmUint128)((CmInt128)cell.i * cell.i);
  expected->sum += sample->value;
  expected->magnitude += fabsl(sample->value);
}

static void add_spread(Expected *expected, const Sample *samples, int64_t count) {
  expected->first = count ? samples[0].value : 0;
  for (int64_t i = 0; i < count; i++)
    expected->mean += (samples[i].value - expected->first) / count;
  for (int64_t i = 0; i < count; i++) {
    long double apart = samples[i].value - expected->first - expected->mean;
    expected->squares += apart * apart;
  }
}

static void add_histogram(Expected *expected, const CmReduceJob *job, const Sample *samples) {
  CmBins bins = cm_bins_new(job->view.type, job->bins, job->histogram_min, job->histogram_max,
                            &expected->exact);
  expected->histogram = borrow(job->bins, sizeof(int64_t));
  for (int64_t i = 0; i < expected->exact.count; i++) {
    double value = (double)samples[i].value;
    if (value < cm_bins_edge(&bins, 0) || value > cm_bins_edge(&bins, job->bins))
      continue;
    int32_t bin = 0;
    for (int32_t step = 1 << 20; step > 0; step /= 2) {
      if (bin + step < job->bins && cm_bins_edge(&bins, bin + step) <= value)
        bin += step;
    }
    expected->histogram[bin]++;
  }
}

static void add_ranked(Expected *expected, const CmReduceJob *job, Sample *samples) {
  sort_samples(samples, expected->exact.count);
  expected->ranked = borrow(2 * job->n_percentiles, sizeof(long double));
  for (int i = 0; i < job->n_percentiles; i++) {
    CmRank rank = cm_percentile_rank(job->percentiles[i], expected->exact.count);
    expected->ranked[2 * i] = samples[rank.below].value;
    expected->ranked[2 * i + 1] = samples[rank.above].value;
  }
}

static Expected expected_of(const CmReduceJob *job, int32_t index) {
  const CmRegion *region = &job->regions->regions[index];
  int64_t count;
  Sample *samples =
      valid_samples(&job->view, job->regions, index, job->valid_min, job->valid_max, &count);
  Expected expected = {.rows = borrow(region->height, sizeof(Line)),
                       .columns = borrow(region->width, sizeof(Line))};
  for (const Sample *sample = samples; sample < samples + count; sample++) {
    add_stats(&expected, &job->view, sample);
    add_to_line(&expected.rows[sample->at.y - region->y], sample->value);
    add_to_line(&expected.columns[sample->at.x - region->x], sample->value);
    if (job->has_threshold && sample->value < job->threshold)
      continue;
    expected.exact.count_above++;
    if (job->metrics & CM_METRIC_MOMENTS)
      add_weight(&expected, sample, job->view.type, region,
                 cm_anchor_of(job->anchors, region, index));
  }
  add_spread(&expected, samples, count);
  if (job->metrics & CM_METRIC_HISTOGRAM)
    add_histogram(&expected, job, samples);
  if ((job->metrics & CM_METRIC_PERCENTILES) && count > 0)
    add_ranked(&expected, job, samples);
  return expected;
}

static void expect_value(Trial *trial, const char *name, int64_t index, CmType type, CmValue got,
                         long double wanted) {
  if (cm_type_is_float(type))
    expect_near(trial, name, index, got.f, wanted, 0);
  else
    expect_whole(trial, name, index, (CmInt128)number_of(type, got), (CmInt128)wanted);
}

static void check_stats(Trial *trial, const CmReduceJob *job, int32_t index,
                        const Expected *expected) {
  const CmTotals *got = &job->totals[index], *exact = &expected->exact;
  CmType type = job->view.type;
  if (job->has_threshold)
    expect_whole(trial, "count_above", index, got->count_above, exact->count_above);
  if (cm_type_is_float(type))
    expect_near(trial, "sum", index, got->sum, expected->sum, TOLERANCE * expected->magnitude);
  else
    expect_whole(trial, "exact_sum", index, got->exact_sum, exact->exact_sum);
  if (exact->count == 0)
    return;
  expect_value(trial, "min", index, type, got->min, expected->min);
  expect_value(trial, "max", index, type, got->max, expected->max);
  expect_whole(trial, "min_at.x", index, got->min_at.x, exact->min_at.x);
  expect_whole(trial, "min_at.y", index, got->min_at.y, exact->min_at.y);
  expect_whole(trial, "max_at.x", index, got->max_at.x, exact->max_at.x);
  expect_whole(trial, "max_at.y", index, got->max_at.y, exact->max_at.y);
  if (cm_type_is_exact(type)) {
    expect_whole(trial, "exact_squares", index, (CmInt128)got->exact_squares,
                 (CmInt128)exact->exact_squares);
    return;
  }
  long double scale = job->anchors ? job->anchors[index].scale : 1;
  long double mean = expected->first - number_of(type, got->spread.pivot) + expected->mean;
  long double squares = expected->squares * scale * scale;
  expect_near(trial, "spread.mean", index, got->spread.mean, mean * scale,
              TOLERANCE * (expected->max - expected->min) * scale);
  expect_near(trial, "spread.squares", index, got->spread.squares, squares,
              10 * TOLERANCE * squares);
}

static void check_moments(Trial *trial, CmType type, const CmTotals *got, int64_t index,
                          const Expected *expected) {
  static const char *const names[CM_MOMENT_COUNT] = {"w", "wx", "wy", "wxx", "wyy", "wxy"};
  for (int i = 0; i < CM_MOMENT_COUNT; i++) {
    if (cm_type_is_exact(type)) {
      expect_whole(trial, names[i], index, got->exact_moments[i], expected->exact.exact_moments[i]);
    } else {
      expect_near(trial, names[i], index, got->moments[i], expected->moments[i],
                  TOLERANCE * expected->moment_bounds[i]);
    }
  }
}

static void check_lines(Trial *trial, const CmReduceJob *job, bool rows, int64_t first,
                        int64_t length, const Line *lines) {
  const char *name = rows ? "row_sums" : "column_sums";
  const CmValue *sums = rows ? job->row_sums : job->column_sums;
  const int64_t *counts = rows ? job->row_counts : job->column_counts;
  for (int64_t i = first; i < first + length; i++, lines++) {
    if (cm_type_is_exact(job->view.type))
      expect_whole(trial, name, i, sums[i].i, (int64_t)lines->sum);
    else
      expect_near(trial, name, i, sums[i].f, lines->sum, TOLERANCE * lines->magnitude);
    if (job->metrics & CM_METRIC_MEAN_PROFILES)
      expect_whole(trial, rows ? "row_counts" : "column_counts", i, counts[i], lines->count);
  }
}

static void check_region(Trial *trial, const CmReduceJob *job, int32_t index,
                         const Expected *expected) {
  const CmRegion *region = &job->regions->regions[index];
  if (cm_reduce_needs_totals(job)) {
    expect_whole(trial, "count", index, job->totals[index].count, expected->exact.count);
    check_stats(trial, job, index, expected);
  }
  if (job->metrics & CM_METRIC_MOMENTS)
    check_moments(trial, job->view.type, &job->totals[index], index, expected);
  if (job->metrics & (CM_METRIC_PROFILES | CM_METRIC_MEAN_PROFILES)) {
    check_lines(trial, job, true, region->first_row, region->height, expected->rows);
    check_lines(trial, job, false, region->first_column, region->width, expected->columns);
  }
  for (int64_t bin = 0; expected->histogram && bin < job->bins; bin++) {
    int64_t at = (int64_t)index * job->bins + bin;
    expect_whole(trial, "histograms", at, job->histograms[at], expected->histogram[bin]);
  }
  for (int i = 0; expected->ranked && i < 2 * job->n_percentiles; i++) {
    int at = 2 * index * job->n_percentiles + i;
    expect_value(trial, "ranked", at, job->view.type, job->ranked[at], expected->ranked[i]);
  }
}

static void choose_histogram(Trial *trial, CmReduceJob *job) {
  static const int32_t counts[] = {1, 2, 7, 100, 256, 256, 256, 1000, 4096, 65536};
  job->bins = job->regions->n_regions > 16 ? 64 : RANDOM_OF(trial, counts);
  double a = random_level(trial, &job->view), b = random_level(trial, &job->view);
  job->histogram_min = one_in(trial, 3) ? NAN : fmin(a, b);
  job->histogram_max = one_in(trial, 3) ? NAN : fmax(a, b);
  if (job->view.type <= CM_INT16 && one_in(trial, 2)) {
    job->histogram_min = (double)cm_type_least(job->view.type).i;
    job->histogram_max = (double)(cm_type_greatest(job->view.type).i >> job->view.shift);
  }
  if (job->metrics & CM_METRIC_HISTOGRAM)
    describe(trial, " bins=%d over %.17g..%.17g", job->bins, job->histogram_min,
             job->histogram_max);
}

static void choose_percentiles(Trial *trial, CmReduceJob *job) {
  static const double usual[] = {0, 1, 50, 99, 100};
  job->n_percentiles = 1 + (int32_t)random_below(trial, one_in(trial, 6) ? 40 : 4);
  double *percentiles = borrow(job->n_percentiles, sizeof(double));
  for (int i = 0; i < job->n_percentiles; i++)
    percentiles[i] = one_in(trial, 2) ? RANDOM_OF(trial, usual) : 100 * random_unit(trial);
  job->percentiles = percentiles;
  if (job->metrics & CM_METRIC_PERCENTILES)
    describe(trial, " percentiles=%d", job->n_percentiles);
}

static void choose_anchors(Trial *trial, CmReduceJob *job) {
  CmAnchor *anchors = borrow(job->regions->n_regions, sizeof *anchors);
  for (int32_t i = 0; i < job->regions->n_regions; i++) {
    const CmRegion *region = &job->regions->regions[i];
    anchors[i].x = region->x + (int32_t)random_below(trial, region->width);
    anchors[i].y = region->y + (int32_t)random_below(trial, region->height);
    anchors[i].scale =
        job->view.type == CM_FLOAT64 ? ldexp(1, (int)random_below(trial, 200) - 100) : 1;
  }
  job->anchors = anchors;
  describe(trial, " anchors");
}

/* The whole frame, or a few runs of its rows, which may repeat. */
static const CmRegionSet *random_bands(Trial *trial, const CmView *view) {
  CmStatus status;
  CmRegionBuilder *builder =
      cm_region_builder_new((int32_t)view->width, (int32_t)view->height, NULL, &status);
  int count = one_in(trial, 2) ? 1 : 2 + (int)random_below(trial, 3);
  bool added = builder != NULL;
  CmBox band = {0, 0, view->width, view->height};
  for (int i = 0; added && i < count; i++) {
    if (count > 1 && one_in(trial, 2)) {
      band.height = 1 + random_below(trial, view->height);
      band.y = random_below(trial, view->height - band.height + 1);
    }
    describe(trial, " band=%d+%d", (int)band.y, (int)band.height);
    added = cm_region_builder_add_box(builder, band, &status);
  }
  const CmRegionSet *set = added ? cm_region_builder_finish(builder, &status) : NULL;
  if (!set) {
    printf("cannot make bands: %s\n", status.text);
    exit(EXIT_FAILURE);
  }
  return set;
}

static Size slender_size(Trial *trial) {
  int64_t side = 1 + random_below(trial, one_in(trial, 2) ? 20 : 200), other = trial->cells / side;
  return one_in(trial, 2) ? (Size){side, other} : (Size){other, side};
}

static CmReduceJob random_job(Trial *trial, const CmView *view, bool bands) {
  static const unsigned usual[] = {CM_METRIC_STATS, CM_METRIC_STATS | CM_METRIC_PROFILES,
                                   CM_METRIC_STATS | CM_METRIC_PROFILES | CM_METRIC_MOMENTS,
                                   CM_METRIC_HISTOGRAM, CM_METRIC_PERCENTILES};
  CmReduceJob job = {.view = *view};
  job.regions = bands ? random_bands(trial, view)
                      : random_regions(trial, (Size){view->width, view->height}, 1, 300);
  job.metrics = one_in(trial, 2) ? RANDOM_OF(trial, usual) : 1 + (unsigned)random_below(trial, 63);
  if (bands && one_in(trial, 2))
    job.metrics = CM_METRIC_STATS | (job.metrics & (CM_METRIC_HISTOGRAM | CM_METRIC_PERCENTILES));
  else if (bands && one_in(trial, 2))
    job.metrics = CM_METRIC_MOMENTS;
  describe(trial, " metrics=0x%x", job.metrics);
  random_bounds(trial, "valid", view, &job.valid_min, &job.valid_max);
  job.has_threshold = one_in(trial, 3);
  job.threshold = random_level(trial, view);
  if (job.has_threshold)
    describe(trial, " threshold=%.17g", job.threshold);
  choose_histogram(trial, &job);
  choose_percentiles(trial, &job);
  if (!cm_type_is_exact(view->type) && (bands || one_in(trial, 4)))
    choose_anchors(trial, &job);
  return job;
}

void check_reduce(Trial *trial) {
  /* On a GPU, large bands are walked flat, and slender frames have plans of their own. */
  bool bands = trial->cells > 10000 && one_in(trial, 2);
  Size size = bands && one_in(trial, 2) ? slender_size(trial) : random_size(trial);
  Frame frame = random_frame(trial, "frame", random_type(trial), size, LAYOUT_ANY);
  fill_frame(trial, &frame, 300);
  const CmReduceJob asked = random_job(trial, &frame.view, bands);
  Expected *expected = borrow(asked.regions->n_regions, sizeof *expected);
  for (int32_t i = 0; i < asked.regions->n_regions; i++)
    expected[i] = expected_of(&asked, i);
  while (next_target(trial)) {
    CmReduceJob job = asked;
    job.view = upload(trial, &frame);
    if (!launch(trial, &job))
      continue;
    for (int32_t i = 0; i < job.regions->n_regions; i++)
      check_region(trial, &job, i, &expected[i]);
  }
  cm_region_set_free(asked.regions);
}
