/* Histograms and percentiles of a region, and the reduction of all regions. */
#include <math.h>

#include "caps/ops/histogram.h"
#include "cpu/operations.h"
#include "cpu/order.h"
#include "cpu/totals.h"

typedef struct {
  const CmReduceJob *job;
  CmRange range;
  bool takes_boxes; /* the routines for boxes give all totals that are wanted */
  bool weighs;      /* for moments or a threshold */
  CmRange heavy;    /* what does */
  CmTotals *totals;
  CmProfiles profiles;
  int64_t *histograms;
  CmValue *ranked;
} Reduction;

/* One region's values, and their counts by bucket where those have been taken. */
typedef struct {
  const CmExecutor *executor;
  const CmSource *source;
  CmBuckets buckets;
  int64_t *counts;
} Values;

typedef struct {
  const CmSource *source;
  const CmBins *bins;
} Binning;

static void bin_batch(const void *data, const CmRun *run, const CmCounters *counters) {
  const Binning *binning = data;
  uint32_t *counts = cm_counters_words(counters, 0, (uint64_t)binning->bins->count);
  double values[CM_BATCH];
  binning->source->typed->to_doubles(run->cells, run->length, values);
  binning->source->routines->count_bins(values, run->keep, run->length, binning->bins, counts);
}

static void bin_one_by_one(const CmSource *source, const CmBins *bins, int64_t *histogram) {
  CmWalk walk;
  double values[CM_BATCH];
  for (int64_t piece = 0; piece < source->pieces; piece++) {
    for (cm_walk_begin(&walk, source, piece); cm_walk_next(&walk);) {
      source->typed->to_doubles(walk.run.cells, walk.run.length, values);
      for (int i = 0; i < walk.run.length; i++) {
        int32_t bin = !walk.run.keep || walk.run.keep[i] ? cm_bins_find(bins, values[i]) : -1;
        if (bin >= 0)
          histogram[bin]++;
      }
    }
  }
}

static bool bin_cells(const Values *values, const CmBins *bins, int64_t *histogram) {
  /* With far more bins than cells, clearing and merging tables costs more than the counting. */
  enum { BINS_PER_CELL = 8 };
  if (cm_region_bytes(values->source->region, CM_UINT8) <= bins->count / BINS_PER_CELL) {
    bin_one_by_one(values->source, bins, histogram);
    return true;
  }
  const int64_t *counts =
      cm_count_batches(values->executor, values->source, bins->count + INT64_C(1), bin_batch,
                       &(Binning){values->source, bins});
  if (counts)
    memcpy(histogram, counts, (size_t)bins->count * sizeof *counts);
  return counts != NULL;
}

/* For buckets of one value each. */
static void bin_buckets(const Values *values, const CmBins *bins, int64_t *histogram) {
  CmType type = values->source->type;
  for (int64_t bucket = 0; bucket < values->buckets.count; bucket++) {
    if (values->counts[bucket] == 0)
      continue;
    CmValue value = cm_key_value(type, values->buckets.base + (uint64_t)bucket);
    int32_t bin = cm_bins_find(bins, cm_value_to_double(type, value));
    if (bin >= 0)
      histogram[bin] += values->counts[bucket];
  }
}

static int64_t wanted_rank(const CmReduceJob *job, int64_t index, int64_t count) {
  CmRank rank = cm_percentile_rank(job->percentiles[index / 2], count);
  return index % 2 ? rank.above : rank.below;
}

/* The first bucket whose running count is above the rank. */
static int64_t bucket_of_rank(const Values *values, int64_t rank) {
  int64_t first = 0;
  for (int64_t last = values->buckets.count - 1; first < last;) {
    int64_t middle = (first + last) / 2;
    if (values->counts[middle] > rank)
      last = middle;
    else
      first = middle + 1;
  }
  return first;
}

/* Sorts only the buckets that hold a wanted rank. `ranked` comes with each rank's bucket, and
 * leaves with its place among the keys returned. */
static const uint64_t *sort_wanted(const Values *values, const CmReduceJob *job, int64_t count,
                                   CmValue *ranked) {
  uint8_t flags[1 << CM_BUCKET_BITS];
  memset(flags, 0, (size_t)values->buckets.count);
  for (int64_t i = 0; i < 2 * (int64_t)job->n_percentiles; i++)
    flags[ranked[i].i] = 1;
  CmChoice choice = {values->buckets, flags, 0};
  int64_t *skipped = values->counts;
  for (int64_t bucket = 0, before = 0; bucket < values->buckets.count; bucket++) {
    int64_t through = values->counts[bucket];
    choice.count += flags[bucket] ? through - before : 0;
    skipped[bucket] = through - choice.count;
    before = through;
  }
  for (int64_t i = 0; i < 2 * (int64_t)job->n_percentiles; i++)
    ranked[i].i = wanted_rank(job, i, count) - skipped[ranked[i].i];
  return cm_sorted_keys(values->executor, values->source, &choice, &count);
}

/* Uses the counts up. */
static bool find_ranked(const Values *values, const CmReduceJob *job, int64_t count,
                        CmValue *ranked) {
  for (int64_t bucket = 1; values->counts && bucket < values->buckets.count; bucket++)
    values->counts[bucket] += values->counts[bucket - 1];
  for (int64_t i = 0; i < 2 * (int64_t)job->n_percentiles; i++) {
    int64_t rank = wanted_rank(job, i, count);
    ranked[i].i = values->counts ? bucket_of_rank(values, rank) : rank;
  }
  const uint64_t *keys = NULL;
  if (!values->counts || values->buckets.shift > 0) {
    keys = values->counts ? sort_wanted(values, job, count, ranked)
                          : cm_sorted_keys(values->executor, values->source, NULL, &count);
    if (!keys)
      return false;
  }
  for (int64_t i = 0; i < 2 * (int64_t)job->n_percentiles; i++) {
    ranked[i] = cm_key_value(values->source->type,
                             keys ? keys[ranked[i].i] : values->buckets.base + ranked[i].u);
  }
  return true;
}

/* `totals` has a count of 0 for a lone histogram over a given range. */
static bool describe_distribution(const Reduction *reduction, const CmExecutor *executor,
                                  const CmSource *source, int64_t index, const CmTotals *totals) {
  const CmReduceJob *job = reduction->job;
  Values values = {.executor = executor, .source = source};
  values.buckets = totals->count ? cm_buckets_new(source->type, totals->min, totals->max)
                                 : cm_buckets_of_range(source);
  bool pays = cm_buckets_pay(&values.buckets, source), single = pays && values.buckets.shift == 0;
  CmBins bins = {0};
  if (reduction->histograms) {
    bins = cm_bins_new(job->view.type, job->bins, job->histogram_min, job->histogram_max, totals);
    if (!single && !bin_cells(&values, &bins, reduction->histograms + index * job->bins))
      return false;
  }
  if (single || (pays && reduction->ranked)) {
    values.counts = cm_count_buckets(executor, source, &values.buckets);
    if (!values.counts)
      return false;
  }
  if (reduction->histograms && single)
    bin_buckets(&values, &bins, reduction->histograms + index * job->bins);
  return !reduction->ranked || find_ranked(&values, job, totals->count,
                                           reduction->ranked + 2 * index * job->n_percentiles);
}

static CmProfiles profiles_of(const CmProfiles *all, const CmRegion *region) {
  CmProfiles own = {0};
  if (all->row_sums) {
    own.row_sums = all->row_sums + region->first_row;
    own.column_sums = all->column_sums + region->first_column;
  }
  if (all->row_counts) {
    own.row_counts = all->row_counts + region->first_row;
    own.column_counts = all->column_counts + region->first_column;
  }
  return own;
}

/* The short way for a small rectangle, on the guess that every cell is valid. */
static bool measure_box(const Reduction *reduction, const CmRoutines *routines,
                        const CmRegion *region, CmTotals *totals) {
  /* Beyond these, sweeping whole rows is faster, and several threads should share the region. */
  enum { WIDEST_OF_BYTES = 192, WIDEST_OF_SHORTS = 384, MOST_CELLS = 1 << 18 };
  const CmView *view = &reduction->job->view;
  int widest = reduction->weighs ? CM_BOX_WIDTH
               : view->step == 1 ? WIDEST_OF_BYTES
                                 : WIDEST_OF_SHORTS;
  if (!reduction->takes_boxes || region->form != CM_REGION_RECTANGLE || region->width > widest ||
      region->n_cells > MOST_CELLS || !routines->box_stats(view, region, totals) ||
      totals->min.i < reduction->range.low.i || totals->max.i > reduction->range.high.i)
    return false;
  if (reduction->weighs) {
    memset(totals->exact_moments, 0, sizeof totals->exact_moments);
    if (reduction->heavy.low.i <= reduction->heavy.high.i)
      routines->box_weights(view, region, reduction->heavy.low.i, totals);
  }
  return true;
}

static bool reduce_region(void *data, int64_t index, const CmExecutor *executor) {
  const Reduction *reduction = data;
  const CmReduceJob *job = reduction->job;
  const CmRegion *region = &job->regions->regions[index];
  CmTotals *totals = memset(&reduction->totals[index], 0, offsetof(CmTotals, exact_moments));
  bool measured = measure_box(reduction, executor->routines, region, totals);
  bool distribution = reduction->histograms || reduction->ranked;
  if (measured && !distribution)
    return true;
  CmSource source =
      cm_source_new(executor->routines, &job->view, &reduction->range, job->regions, index);
  if (!measured && cm_reduce_needs_totals(job)) {
    CmProfiles profiles = profiles_of(&reduction->profiles, region);
    CmAnchor anchor = cm_anchor_of(job->anchors, region, (int32_t)index);
    if (!cm_region_totals(executor, job, &source, anchor, totals, &profiles))
      return false;
    if (totals->count == 0)
      return true;
  }
  return !distribution || describe_distribution(reduction, executor, &source, index, totals);
}

static int64_t region_bytes(void *data, int64_t index) {
  const Reduction *reduction = data;
  const CmReduceJob *job = reduction->job;
  bool counted = reduction->histograms || reduction->ranked;
  return cm_region_bytes(&job->regions->regions[index], counted ? CM_UINT64 : job->view.type);
}

static void lay_out_results(Reduction *reduction, CmArena *arena) {
  const CmReduceJob *job = reduction->job;
  const CmRegionSet *set = job->regions;
  int64_t regions = set->n_regions;
  reduction->totals = cm_arena_take(arena, regions, sizeof(CmTotals));
  if (job->metrics & (CM_METRIC_PROFILES | CM_METRIC_MEAN_PROFILES)) {
    reduction->profiles.row_sums = cm_arena_take(arena, set->n_rows, sizeof(CmValue));
    reduction->profiles.column_sums = cm_arena_take(arena, set->n_columns, sizeof(CmValue));
  }
  if (job->metrics & CM_METRIC_MEAN_PROFILES) {
    reduction->profiles.row_counts = cm_arena_take(arena, set->n_rows, sizeof(int64_t));
    reduction->profiles.column_counts = cm_arena_take(arena, set->n_columns, sizeof(int64_t));
  }
  if (job->metrics & CM_METRIC_HISTOGRAM)
    reduction->histograms = cm_arena_take(arena, regions * job->bins, sizeof(int64_t));
  if (job->metrics & CM_METRIC_PERCENTILES)
    reduction->ranked = cm_arena_take(arena, regions * job->n_percentiles, 2 * sizeof(CmValue));
}

static bool takes_boxes(const CmReduceJob *job) {
  return job->view.type <= CM_INT16 && cm_view_is_plain(&job->view) &&
         !(job->metrics & (CM_METRIC_PROFILES | CM_METRIC_MEAN_PROFILES)) &&
         cm_reduce_needs_totals(job);
}

bool cm_cpu_reduce(const CmExecutor *executor, CmReduceJob *job) {
  Reduction reduction = {.job = job,
                         .range = cm_range_new(job->view.type, job->valid_min, job->valid_max),
                         .takes_boxes = takes_boxes(job),
                         .weighs = job->has_threshold || (job->metrics & CM_METRIC_MOMENTS)};
  reduction.heavy =
      job->has_threshold ? cm_range_new(job->view.type, job->threshold, INFINITY) : reduction.range;
  CmArena arena = {0};
  lay_out_results(&reduction, &arena);
  char *block = cm_scratch(executor, CM_SCRATCH_RESULTS, arena.size);
  if (!block)
    return false;
  size_t of_totals = (size_t)job->regions->n_regions * sizeof(CmTotals); /* cleared one by one */
  memset(block + of_totals, 0, arena.size - of_totals);
  lay_out_results(&reduction, &(CmArena){block, 0});
  job->totals = reduction.totals;
  job->row_sums = reduction.profiles.row_sums;
  job->column_sums = reduction.profiles.column_sums;
  job->row_counts = reduction.profiles.row_counts;
  job->column_counts = reduction.profiles.column_counts;
  job->histograms = reduction.histograms;
  job->ranked = reduction.ranked;
  return cm_parallel_tasks(
      executor, &(CmTasks){job->regions->n_regions, region_bytes, reduce_region, &reduction});
}
