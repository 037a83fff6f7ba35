/* Each region becomes the steps of its cumulative distribution, once. Each pair then walks two
 * such ECDFs side by side. */
#include <math.h>

#include "cpu/ecdf.h"
#include "cpu/keys.h"
#include "cpu/operations.h"

enum { SEGMENT_STEPS = 4096, MOST_SEGMENTS = 256, STEP_COST = 64 };

typedef struct {
  const CmBlockdistJob *job;
  CmRange ranges[2];
  bool whole;            /* both frames have the same integer type */
  CmEcdf *ecdfs;         /* of the frame's regions, and then of the earlier frame's */
  int32_t (*members)[2]; /* each pair's ECDFs */
  CmPairTotals *pairs;
} Comparison;

static const CmView *view_of(const Comparison *comparison, int64_t ecdf) {
  const CmBlockdistJob *job = comparison->job;
  return ecdf < job->regions->n_regions ? &job->view : &job->earlier;
}

static const CmRegion *region_of(const Comparison *comparison, int64_t ecdf) {
  const CmRegionSet *set = comparison->job->regions;
  return &set->regions[ecdf % set->n_regions];
}

static bool build_ecdf(void *data, int64_t index, const CmExecutor *executor) {
  const Comparison *comparison = data;
  const CmRegionSet *set = comparison->job->regions;
  CmSource source =
      cm_source_new(executor->routines, view_of(comparison, index),
                    &comparison->ranges[index / set->n_regions], set, index % set->n_regions);
  return cm_ecdf_build(executor, &source, comparison->whole, &comparison->ecdfs[index]);
}

static int64_t ecdf_bytes(void *data, int64_t index) {
  return cm_region_bytes(region_of(data, index), CM_UINT64);
}

/* A pair is cut into segments with equal shares of the steps of both. */
typedef struct {
  CmEcdf a, b;
  bool whole;
  int64_t n_segments;
  CmIntegrals *segments;
} Pair;

/* A place, and how many steps of each ECDF lie below it. */
typedef struct {
  uint64_t place;
  int64_t in_a, in_b;
} Cut;

static Cut cut_before(const Pair *pair, int64_t segment) {
  const CmEcdf a = pair->a, b = pair->b;
  int64_t below = segment * (a.steps + b.steps - 1) / pair->n_segments;
  int64_t i = cm_max(below - b.steps, 0);
  for (int64_t end = cm_min(below, a.steps); i < end;) {
    int64_t middle = (i + end) / 2;
    if (a.places[middle] <= b.places[below - middle - 1])
      i = middle + 1;
    else
      end = middle;
  }
  int64_t j = below - i;
  uint64_t place = a.places[i] < b.places[j] ? a.places[i] : b.places[j];
  return (Cut){place, i - (i > 0 && a.places[i - 1] == place), j};
}

static void integrate_segment(void *data, int64_t segment, int thread) {
  const Pair *pair = data;
  const CmEcdf a = pair->a, b = pair->b;
  uint32_t count_a = a.seen[a.steps], count_b = b.seen[b.steps];
  double unit = cm_blockdist_unit(count_a, count_b);
  Cut start = cut_before(pair, segment);
  int64_t i = start.in_a, j = start.in_b;
  uint64_t in_a = a.places[i], in_b = b.places[j], end = cut_before(pair, segment + 1).place;
  CmIntegrals sums = {0};
  for (uint64_t place = start.place, next; place < end; place = next) {
    i += in_a <= in_b;
    j += in_b <= in_a;
    in_a = a.places[i];
    in_b = b.places[j];
    next = in_a < in_b ? in_a : in_b;
    double from = cm_key_value(CM_FLOAT64, place).f, to = cm_key_value(CM_FLOAT64, next).f;
    double length = pair->whole ? (double)(next - place) : to - from;
    if (length == INFINITY) { /* the stretch crosses 0, and is too long for one double */
      cm_integrals_add(&sums, a.seen[i], count_a, b.seen[j], count_b, unit, -from);
      length = to;
    }
    cm_integrals_add(&sums, a.seen[i], count_a, b.seen[j], count_b, unit, length);
  }
  pair->segments[segment] = sums;
}

static int64_t pair_bytes(void *data, int64_t index) {
  const Comparison *comparison = data;
  const int32_t *members = comparison->members[index];
  return STEP_COST * (comparison->ecdfs[members[0]].steps + comparison->ecdfs[members[1]].steps);
}

static bool compare_pair(void *data, int64_t index, const CmExecutor *executor) {
  const Comparison *comparison = data;
  CmEcdf a = comparison->ecdfs[comparison->members[index][0]];
  CmEcdf b = comparison->ecdfs[comparison->members[index][1]];
  CmPairTotals *totals = &comparison->pairs[index];
  *totals = (CmPairTotals){.count_a = a.seen[a.steps], .count_b = b.seen[b.steps]};
  if (a.steps == 0 || b.steps == 0)
    return true;
  int64_t segments = cm_min(cm_divide_up(a.steps + b.steps, SEGMENT_STEPS), MOST_SEGMENTS);
  Pair pair = {a, b, comparison->whole, segments, NULL};
  pair.segments = cm_scratch(executor, CM_SCRATCH_PARTS, (size_t)segments * sizeof(CmIntegrals));
  if (!pair.segments)
    return false;
  cm_parallel_for(executor, pair_bytes(data, index), segments, integrate_segment, &pair);
  for (int64_t segment = 0; segment < segments; segment++) {
    totals->integrals.crossing += pair.segments[segment].crossing;
    totals->integrals.absolute += pair.segments[segment].absolute;
    totals->integrals.squared += pair.segments[segment].squared;
  }
  return true;
}

static void lay_out(Comparison *comparison, int64_t ecdfs, CmArena *arena) {
  int64_t pairs = cm_blockdist_pair_count(comparison->job);
  comparison->pairs = cm_arena_take(arena, pairs, sizeof(CmPairTotals));
  comparison->members = cm_arena_take(arena, pairs, sizeof *comparison->members);
  comparison->ecdfs = cm_arena_take(arena, ecdfs, sizeof(CmEcdf));
  for (int64_t index = 0; index < ecdfs; index++) {
    CmEcdf ecdf =
        cm_ecdf_take(arena, region_of(comparison, index), view_of(comparison, index)->type);
    if (comparison->ecdfs)
      comparison->ecdfs[index] = ecdf;
  }
}

static void list_members(const Comparison *comparison) {
  int32_t regions = comparison->job->regions->n_regions;
  bool earlier = comparison->job->earlier.data != NULL;
  int32_t(*members)[2] = comparison->members;
  for (int32_t a = 0; a < regions; a++) {
    for (int32_t b = earlier ? regions + a : a + 1; b < (earlier ? regions + a + 1 : regions);
         b++) {
      (*members)[0] = a;
      (*members++)[1] = b;
    }
  }
}

bool cm_cpu_blockdist(const CmExecutor *executor, CmBlockdistJob *job) {
  int frames = job->earlier.data ? 2 : 1;
  CmType type = job->view.type, other = frames == 2 ? job->earlier.type : type;
  Comparison comparison = {.job = job,
                           .ranges = {cm_range_new(type, job->valid_min, job->valid_max),
                                      cm_range_new(other, job->valid_min, job->valid_max)},
                           .whole = type == other && !cm_type_is_float(type)};
  int64_t ecdfs = (int64_t)frames * job->regions->n_regions;
  CmArena arena = {0};
  lay_out(&comparison, ecdfs, &arena);
  char *block = cm_scratch(executor, CM_SCRATCH_RESULTS, arena.size);
  if (!block)
    return false;
  lay_out(&comparison, ecdfs, &(CmArena){block, 0});
  list_members(&comparison);
  job->pairs = comparison.pairs;
  CmTasks building = {ecdfs, ecdf_bytes, build_ecdf, &comparison};
  CmTasks comparing = {cm_blockdist_pair_count(job), pair_bytes, compare_pair, &comparison};
  return cm_parallel_tasks(executor, &building) && cm_parallel_tasks(executor, &comparing);
}
