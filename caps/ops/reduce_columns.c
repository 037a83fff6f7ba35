#include "caps/ops/reduce_columns.h"

#include <math.h>
#include <string.h>

#include "caps/ops/histogram.h"

// clang-format off
enum {
  REGION,
  COUNT, SUM, MEAN, STDDEV, MIN, MAX, MIN_X, MIN_Y, MAX_X, MAX_Y, COUNT_ABOVE, NET,
  WEIGHTED_SUM,
  X, Y, WIDTH, HEIGHT,
  ROW_SUMS, COL_SUMS, ROW_MEANS, COL_MEANS,
  CENTROID_X, CENTROID_Y, SIGMA_X, SIGMA_Y, COV_XY, SIGMA_MAJOR, SIGMA_MINOR, ANGLE,
  HISTOGRAM, HISTOGRAM_MIN, HISTOGRAM_MAX,
  PERCENTILES,
  BEAM_X, BEAM_Y, BEAM_DIAMETER_X, BEAM_DIAMETER_Y, BEAM_MAJOR, BEAM_MINOR, BEAM_ANGLE,
  BEAM_BACKGROUND, FWHM_X, FWHM_Y,
  N_FIELDS
};
// clang-format on

enum { CACHE_LINE = 64, ROWS_AHEAD = 8 };

#define STATS CM_METRIC_STATS, "stats"
#define MOMENTS CM_METRIC_MOMENTS, "moments"
#define BINS CM_METRIC_HISTOGRAM, "histogram"
#define BEAM CM_COLUMN_FLOAT64, CM_METRIC_BEAM, "beam"

static const CmField fields[N_FIELDS] = {
    [REGION] = {"region", CM_COLUMN_TEXT, 0, "region", "the region's name"},
    [COUNT] = {"count", CM_COLUMN_INT64, STATS, "n"},
    [SUM] = {"sum", CM_COLUMN_SUM, STATS, "Σ v"},
    [MEAN] = {"mean", CM_COLUMN_FLOAT64, STATS, "Σ v / n"},
    [STDDEV] = {"stddev", CM_COLUMN_FLOAT64, STATS, "√(Σ (v − mean)² / n)"},
    [MIN] = {"min", CM_COLUMN_CELL, STATS, "the extremes"},
    [MAX] = {"max", CM_COLUMN_CELL, STATS, NULL},
    [MIN_X] = {"min_x", CM_COLUMN_INT64, STATS, "where each extreme first occurs, in row order"},
    [MIN_Y] = {"min_y", CM_COLUMN_INT64, STATS, NULL},
    [MAX_X] = {"max_x", CM_COLUMN_INT64, STATS, NULL},
    [MAX_Y] = {"max_y", CM_COLUMN_INT64, STATS, NULL},
    [COUNT_ABOVE] = {"count_above", CM_COLUMN_INT64, CM_REDUCE_HAS_THRESHOLD | STATS,
                     "with the property threshold: how many v ≥ threshold"},
    [NET] = {"net", CM_COLUMN_FLOAT64, CM_REDUCE_HAS_BACKGROUNDS | STATS,
             "with a background region: sum − count × the background's mean"},
    [WEIGHTED_SUM] = {"weighted_sum", CM_COLUMN_FLOAT64, CM_REDUCE_HAS_WEIGHTS | STATS,
                      "for a region of weights w: Σ w v"},
    [X] = {"x", CM_COLUMN_INT64, 0, "region", "its bounding box"},
    [Y] = {"y", CM_COLUMN_INT64, 0, "region", NULL},
    [WIDTH] = {"width", CM_COLUMN_INT64, 0, "region", NULL},
    [HEIGHT] = {"height", CM_COLUMN_INT64, 0, "region", NULL},
    [ROW_SUMS] = {"row_sums", CM_COLUMN_SUM_ARRAY, CM_METRIC_PROFILES, "profiles",
                  "Σ v for each row, and each column, of the bounding box"},
    [COL_SUMS] = {"col_sums", CM_COLUMN_SUM_ARRAY, CM_METRIC_PROFILES, "profiles", NULL},
    [ROW_MEANS] = {"row_means", CM_COLUMN_FLOAT64_ARRAY, CM_METRIC_MEAN_PROFILES, "profiles",
                   "each such sum divided by its own number of valid values; NaN where there is "
                   "none"},
    [COL_MEANS] = {"col_means", CM_COLUMN_FLOAT64_ARRAY, CM_METRIC_MEAN_PROFILES, "profiles", NULL},
    [CENTROID_X] = {"centroid_x", CM_COLUMN_FLOAT64, MOMENTS,
                    "⟨x⟩ and ⟨y⟩; a pixel's centre is at its integer index"},
    [CENTROID_Y] = {"centroid_y", CM_COLUMN_FLOAT64, MOMENTS, NULL},
    [SIGMA_X] = {"sigma_x", CM_COLUMN_FLOAT64, MOMENTS, "√⟨(x − ⟨x⟩)²⟩, and the same in y"},
    [SIGMA_Y] = {"sigma_y", CM_COLUMN_FLOAT64, MOMENTS, NULL},
    [COV_XY] = {"cov_xy", CM_COLUMN_FLOAT64, MOMENTS, "⟨(x − ⟨x⟩)(y − ⟨y⟩)⟩"},
    [SIGMA_MAJOR] = {"sigma_major", CM_COLUMN_FLOAT64, MOMENTS,
                     "the square roots of the covariance matrix's eigenvalues"},
    [SIGMA_MINOR] = {"sigma_minor", CM_COLUMN_FLOAT64, MOMENTS, NULL},
    [ANGLE] = {"angle", CM_COLUMN_FLOAT64, MOMENTS,
               "of the major axis: ½ atan2(2 cov_xy, sigma_x² − sigma_y²), in degrees from +x "
               "toward +y (clockwise on a screen), above −90 and up to 90"},
    [HISTOGRAM] = {"histogram", CM_COLUMN_INT64_ARRAY, BINS, "the number of values in each bin"},
    [HISTOGRAM_MIN] = {"histogram_min", CM_COLUMN_FLOAT64, BINS, "the range that was used"},
    [HISTOGRAM_MAX] = {"histogram_max", CM_COLUMN_FLOAT64, BINS, NULL},
    [PERCENTILES] = {"percentiles", CM_COLUMN_FLOAT64_ARRAY, CM_METRIC_PERCENTILES, "percentiles",
                     "a value for each entry of the property percentiles, in that order"},
    [BEAM_X] = {"beam_x", BEAM, "the centroid"},
    [BEAM_Y] = {"beam_y", BEAM, NULL},
    [BEAM_DIAMETER_X] = {"beam_diameter_x", BEAM, "4 sigma_x and 4 sigma_y"},
    [BEAM_DIAMETER_Y] = {"beam_diameter_y", BEAM, NULL},
    [BEAM_MAJOR] = {"beam_major", BEAM, "4 sigma_major and 4 sigma_minor"},
    [BEAM_MINOR] = {"beam_minor", BEAM, NULL},
    [BEAM_ANGLE] = {"beam_angle", BEAM, "as angle; absent for a round beam"},
    [BEAM_BACKGROUND] = {"beam_background", BEAM, "what was subtracted from each value"},
    [FWHM_X] = {"fwhm_x", BEAM,
                "the full width at half maximum of the window's column sums, and of its row sums"},
    [FWHM_Y] = {"fwhm_y", BEAM, NULL},
};

static void list_spans(const void *data, CmSpan spans[CM_MAX_SPANS]) {
  const CmReduceJob *job = data;
  spans[0] = cm_span_of_view(&job->view);
}

const CmOperationInfo cm_reduce_operation = {
    .name = "reduce",
    .job_size = sizeof(CmReduceJob),
    .device_spans = list_spans,
    .fields = &(const CmFields){fields, N_FIELDS},
};

static void set_cell(const CmColumn *column, int32_t row, CmType type, CmValue value,
                     bool present) {
  if (cm_type_is_float(type)) /* adding 0 makes -0 and 0, which compare equal, read the same */
    cm_column_set_double(column, row, present ? value.f + 0.0 : NAN);
  else
    cm_column_set_int(column, row, value.i, present);
}

static void note_overflow(CmReduceResults *results, int32_t region) {
  int32_t first = __atomic_load_n(&results->first_overflow, __ATOMIC_RELAXED);
  while (region < first && !__atomic_compare_exchange_n(&results->first_overflow, &first, region,
                                                        true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

static void fill_stats(CmReduceResults *results, const CmColumn *columns, int32_t row,
                       const CmFigures *figures) {
  const CmTotals *totals = &results->job->totals[row];
  CmType type = results->job->view.type;
  bool any = totals->count > 0;
  columns[COUNT].values[row].i = totals->count;
  if (!cm_type_is_exact(type))
    cm_column_set_double(&columns[SUM], row, figures->sum + 0.0);
  else if (!cm_figures_exact_sum(totals, &columns[SUM].values[row].i))
    note_overflow(results, row);
  cm_column_set_double(&columns[MEAN], row, figures->mean);
  cm_column_set_double(&columns[STDDEV], row, figures->stddev);
  set_cell(&columns[MIN], row, type, totals->min, any);
  set_cell(&columns[MAX], row, type, totals->max, any);
  cm_column_set_int(&columns[MIN_X], row, totals->min_at.x, any);
  cm_column_set_int(&columns[MIN_Y], row, totals->min_at.y, any);
  cm_column_set_int(&columns[MAX_X], row, totals->max_at.x, any);
  cm_column_set_int(&columns[MAX_Y], row, totals->max_at.y, any);
  if (columns[COUNT_ABOVE].validity)
    columns[COUNT_ABOVE].values[row].i = any ? totals->count_above : 0;
  if (columns[NET].validity) {
    int32_t background = row < results->n_backgrounds ? results->backgrounds[row] : -1;
    cm_column_set_double(
        &columns[NET], row,
        background < 0 ? NAN : cm_figures_net(results->job, results->figures, row, background));
  }
  if (columns[WEIGHTED_SUM].validity) {
    int32_t image = row < results->n_weighted ? results->weight_images[row] : -1;
    cm_column_set_double(&columns[WEIGHTED_SUM], row,
                         image < 0 ? NAN : results->weighted_sums[image] + 0.0);
  }
}

static void fill_shape(const CmColumn *columns, int32_t row, const CmShape *shape) {
  cm_column_set_double(&columns[CENTROID_X], row, shape->centroid_x);
  cm_column_set_double(&columns[CENTROID_Y], row, shape->centroid_y);
  cm_column_set_double(&columns[SIGMA_X], row, shape->sigma_x);
  cm_column_set_double(&columns[SIGMA_Y], row, shape->sigma_y);
  cm_column_set_double(&columns[COV_XY], row, shape->cov_xy);
  cm_column_set_double(&columns[SIGMA_MAJOR], row, shape->sigma_major);
  cm_column_set_double(&columns[SIGMA_MINOR], row, shape->sigma_minor);
  cm_column_set_double(&columns[ANGLE], row, shape->angle);
}

static void fill_beam(const CmColumn *columns, int32_t row, const CmBeam *beam) {
  cm_column_set_double(&columns[BEAM_X], row, beam->x);
  cm_column_set_double(&columns[BEAM_Y], row, beam->y);
  cm_column_set_double(&columns[BEAM_DIAMETER_X], row, beam->diameter_x);
  cm_column_set_double(&columns[BEAM_DIAMETER_Y], row, beam->diameter_y);
  cm_column_set_double(&columns[BEAM_MAJOR], row, beam->major);
  cm_column_set_double(&columns[BEAM_MINOR], row, beam->minor);
  cm_column_set_double(&columns[BEAM_ANGLE], row, beam->angle);
  cm_column_set_double(&columns[BEAM_BACKGROUND], row, beam->background);
  cm_column_set_double(&columns[FWHM_X], row, beam->fwhm_x);
  cm_column_set_double(&columns[FWHM_Y], row, beam->fwhm_y);
}

static void fill_figures(CmReduceResults *results, const CmColumn *columns, int32_t row) {
  CmFigures exact;
  if (!results->figures)
    cm_figures_take_exact(results->job, row, &exact);
  const CmFigures *figures = results->figures ? &results->figures[row] : &exact;
  if (results->job->metrics & CM_METRIC_STATS)
    fill_stats(results, columns, row, figures);
  if (results->job->metrics & CM_METRIC_MOMENTS)
    fill_shape(columns, row, &figures->shape);
}

/* The back end's profiles lie as the column's do: `length` values from `start` on. */
static void fill_profile(const CmColumn *column, int32_t row, CmType type, const CmValue *sums,
                         const int64_t *counts, int64_t start, int64_t length) {
  column->offsets[row] = start;
  if (length == 0)
    cm_column_mark_absent(column, row);
  else if (!counts && type != CM_FLOAT64)
    memcpy(column->values + start, sums + start, (size_t)length * sizeof(CmValue));
  else
    cm_figures_profile(type, sums + start, counts ? counts + start : NULL, length,
                       &column->values[start].f);
}

static void fill_profiles(const CmReduceJob *job, const CmColumn *columns, int32_t row) {
  const CmRegion *region = &job->regions->regions[row];
  CmType type = job->view.type;
  if (job->metrics & CM_METRIC_PROFILES) {
    fill_profile(&columns[ROW_SUMS], row, type, job->row_sums, NULL, region->first_row,
                 region->height);
    fill_profile(&columns[COL_SUMS], row, type, job->column_sums, NULL, region->first_column,
                 region->width);
  }
  if (job->metrics & CM_METRIC_MEAN_PROFILES) {
    fill_profile(&columns[ROW_MEANS], row, type, job->row_sums, job->row_counts, region->first_row,
                 region->height);
    fill_profile(&columns[COL_MEANS], row, type, job->column_sums, job->column_counts,
                 region->first_column, region->width);
  }
}

static void fill_histogram(const CmReduceJob *job, const CmColumn *columns, int32_t row) {
  CmBins bins = cm_bins_new(job->view.type, job->bins, job->histogram_min, job->histogram_max,
                            cm_reduce_needs_totals(job) ? &job->totals[row] : &(CmTotals){0});
  int64_t start = columns[HISTOGRAM].offsets[row] = (int64_t)row * job->bins;
  memcpy(columns[HISTOGRAM].values + start, job->histograms + start,
         (size_t)job->bins * sizeof(int64_t));
  cm_column_set_double(&columns[HISTOGRAM_MIN], row, bins.low + 0.0);
  cm_column_set_double(&columns[HISTOGRAM_MAX], row, bins.high + 0.0);
}

/* An empty region has NaN in each place, so that the column is a matrix. */
static void fill_percentiles(const CmReduceJob *job, const CmColumn *column, int32_t row) {
  int64_t start = column->offsets[row] = (int64_t)row * job->n_percentiles;
  double *values = &column->values[start].f;
  if (job->totals[row].count > 0) {
    cm_figures_percentiles(job, row, values);
    return;
  }
  cm_column_mark_absent(column, row);
  for (int32_t i = 0; i < job->n_percentiles; i++)
    values[i] = NAN;
}

/* A GPU has just written them, so they are in no cache. */
static void fetch_totals(const CmReduceJob *job, int32_t row) {
  size_t size =
      job->metrics & CM_METRIC_MOMENTS ? sizeof(CmTotals) : offsetof(CmTotals, exact_moments);
  for (size_t offset = 0; job->totals && offset < size; offset += CACHE_LINE)
    __builtin_prefetch((const char *)&job->totals[row] + offset);
}

static void fill(void *source, const CmColumn *columns, int64_t first, int64_t end) {
  CmReduceResults *results = source;
  const CmReduceJob *job = results->job;
  const unsigned metrics = job->metrics;
  for (int32_t row = (int32_t)first; row < end; row++) {
    const CmRegion *region = &job->regions->regions[row];
    if (row + ROWS_AHEAD < end)
      fetch_totals(job, row + ROWS_AHEAD);
    columns[REGION].indices[row] = row;
    cm_column_set_int(&columns[X], row, region->x, region->width > 0);
    cm_column_set_int(&columns[Y], row, region->y, region->width > 0);
    columns[WIDTH].values[row].i = region->width;
    columns[HEIGHT].values[row].i = region->height;
    if (metrics & (CM_METRIC_STATS | CM_METRIC_MOMENTS))
      fill_figures(results, columns, row);
    if (metrics & (CM_METRIC_PROFILES | CM_METRIC_MEAN_PROFILES))
      fill_profiles(job, columns, row);
    if (metrics & CM_METRIC_HISTOGRAM)
      fill_histogram(job, columns, row);
    if (metrics & CM_METRIC_PERCENTILES)
      fill_percentiles(job, &columns[PERCENTILES], row);
    if (results->beams)
      fill_beam(columns, row, &results->beams[row]);
  }
}

void cm_reduce_rows(CmReduceResults *results, CmRows *rows) {
  const CmRegionSet *set = results->job->regions;
  results->first_overflow = set->n_regions;
  rows->count = set->n_regions;
  rows->fill = fill;
  rows->source = results;
  rows->extents[REGION].texts = results->names;
  rows->extents[ROW_SUMS].n_values = rows->extents[ROW_MEANS].n_values = set->n_rows;
  rows->extents[COL_SUMS].n_values = rows->extents[COL_MEANS].n_values = set->n_columns;
  rows->extents[HISTOGRAM].n_values = rows->count * results->job->bins;
  rows->extents[PERCENTILES].n_values = rows->count * results->job->n_percentiles;
}
