/* Each region becomes the steps of its cumulative distribution, once. Each pair then walks two
 * such staircases side by side. */
#include <math.h>

#include "cpu/operations.h"
#include "cpu/order.h"

enum { SEGMENT_STEPS = 1 << 15, STEP_COST = 64 };

/* `seen[i]` values lie below `places[i]`; at `steps` they are the count and the greatest key.
 * Places are keys of the frames' type where both have the same integer type, and else of float64.
 */
typedef struct {
  uint64_t *places;
  uint32_t *seen;
  int64_t steps;
} Staircase;

typedef struct {
  const CmBlockdistJob *job;
  CmRange ranges[2];
  bool whole;
  Staircase *staircases; /* of the frame's regions, and then of the earlier frame's */
  int32_t (*members)[2]; /* each pair's staircases */
  CmPairTotals *pairs;
} Comparison;

static const CmView *view_of(const Comparison *comparison, int64_t staircase) {
  const CmBlockdistJob *job = comparison->job;
  return staircase < job->regions->n_regions ? &job->view : &job->earlier;
}

static const CmRegion *region_of(const Comparison *comparison, int64_t staircase) {
  const CmRegionSet *set = comparison->job->regions;
  return &set->regions[staircase % set->n_regions];
}

static uint64_t place_of(bool whole, CmType type, uint64_t key) {
  if (whole || type == CM_FLOAT64)
    return key;
  return cm_key_of(CM_FLOAT64, (CmValue){.f = cm_value_to_double(type, cm_key_value(type, key))});
}

static Staircase ended(Staircase stairs, int64_t count) {
  stairs.places[stairs.steps] = UINT64_MAX;
  stairs.seen[stairs.steps] = (uint32_t)count;
  return stairs;
}

static Staircase steps_from_counts(Staircase stairs, bool whole, CmType type, CmBuckets buckets,
                                   const int64_t *counts) {
  uint32_t seen = 0;
  for (int64_t bucket = 0; bucket < buckets.count; bucket++) {
    stairs.places[stairs.steps] = place_of(whole, type, buckets.base + (uint64_t)bucket);
    stairs.seen[stairs.steps] = seen;
    stairs.steps += counts[bucket] != 0;
    seen += (uint32_t)counts[bucket];
  }
  return ended(stairs, seen);
}

static Staircase steps_from_keys(Staircase stairs, bool whole, CmType type, const uint64_t *keys,
                                 int64_t count) {
  uint64_t last = 0;
  for (int64_t i = 0; i < count; i++) {
    uint64_t place = place_of(whole, type, keys[i]);
    stairs.places[stairs.steps] = place;
    stairs.seen[stairs.steps] = (uint32_t)i;
    stairs.steps += i == 0 || place != last;
    last = place;
  }
  return ended(stairs, count);
}

static bool build_staircase(void *data, int64_t index, const CmCrew *crew) {
  const Comparison *comparison = data;
  const CmRegionSet *set = comparison->job->regions;
  CmSource source =
      cm_source_new(crew->routines, view_of(comparison, index),
                    &comparison->ranges[index / set->n_regions], set, index % set->n_regions);
  Staircase *stairs = &comparison->staircases[index];
  CmBuckets buckets = cm_buckets_of_range(&source);
  if (buckets.shift == 0 && cm_buckets_pay(&buckets, &source)) {
    const int64_t *counts = cm_count_buckets(crew, &source, &buckets);
    if (counts)
      *stairs = steps_from_counts(*stairs, comparison->whole, source.type, buckets, counts);
    return counts != NULL;
  }
  int64_t count;
  const uint64_t *keys = cm_sorted_keys(crew, &source, NULL, &count);
  if (keys)
    *stairs = steps_from_keys(*stairs, comparison->whole, source.type, keys, count);
  return keys != NULL;
}

static int64_t staircase_bytes(void *data, int64_t index) {
  return cm_region_bytes(region_of(data, index), CM_UINT64);
}

/* A pair is cut into segments at every so many steps of `a`, the longer staircase. */
typedef struct {
  Staircase a, b;
  bool whole;
  CmIntegrals *segments;
} Pair;

static int64_t steps_below(const Staircase *stairs, uint64_t place) {
  int64_t first = 0;
  for (int64_t end = stairs->steps; first < end;) {
    int64_t middle = (first + end) / 2;
    if (stairs->places[middle] < place)
      first = middle + 1;
    else
      end = middle;
  }
  return first;
}

static uint64_t last_place(const Staircase *a, const Staircase *b) {
  uint64_t of_a = a->places[a->steps - 1], of_b = b->places[b->steps - 1];
  return of_a > of_b ? of_a : of_b;
}

static void integrate_segment(void *data, int64_t segment, int thread) {
  const Pair *pair = data;
  const Staircase a = pair->a, b = pair->b;
  uint32_t count_a = a.seen[a.steps], count_b = b.seen[b.steps];
  double unit = cm_blockdist_unit(count_a, count_b);
  int64_t i = segment * SEGMENT_STEPS, j = segment ? steps_below(&b, a.places[i]) : 0;
  uint64_t end = i + SEGMENT_STEPS < a.steps ? a.places[i + SEGMENT_STEPS] : last_place(&a, &b);
  uint64_t in_a = a.places[i], in_b = b.places[j];
  CmIntegrals sums = {0};
  for (uint64_t place = in_a < in_b ? in_a : in_b, next; place < end; place = next) {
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
  return STEP_COST *
         (comparison->staircases[members[0]].steps + comparison->staircases[members[1]].steps);
}

static bool compare_pair(void *data, int64_t index, const CmCrew *crew) {
  const Comparison *comparison = data;
  Staircase a = comparison->staircases[comparison->members[index][0]];
  Staircase b = comparison->staircases[comparison->members[index][1]];
  CmPairTotals *totals = &comparison->pairs[index];
  *totals = (CmPairTotals){.count_a = a.seen[a.steps], .count_b = b.seen[b.steps]};
  if (a.steps == 0 || b.steps == 0)
    return true;
  Pair pair = {a.steps >= b.steps ? a : b, a.steps >= b.steps ? b : a, comparison->whole, NULL};
  int64_t segments = cm_divide_up(pair.a.steps, SEGMENT_STEPS);
  pair.segments = cm_crew_scratch(crew, CM_SCRATCH_PARTS, (size_t)segments * sizeof(CmIntegrals));
  if (!pair.segments)
    return false;
  cm_crew_run(crew, pair_bytes(data, index), segments, integrate_segment, &pair);
  for (int64_t segment = 0; segment < segments; segment++) {
    totals->integrals.crossing += pair.segments[segment].crossing;
    totals->integrals.absolute += pair.segments[segment].absolute;
    totals->integrals.squared += pair.segments[segment].squared;
  }
  return true;
}

static void lay_out(Comparison *comparison, int64_t staircases, CmLayout *layout) {
  int64_t pairs = cm_blockdist_pair_count(comparison->job);
  comparison->pairs = cm_layout_take(layout, pairs, sizeof(CmPairTotals));
  comparison->members = cm_layout_take(layout, pairs, sizeof *comparison->members);
  comparison->staircases = cm_layout_take(layout, staircases, sizeof(Staircase));
  for (int64_t index = 0; index < staircases; index++) {
    int size = cm_type_size(view_of(comparison, index)->type);
    int64_t most = cm_min(region_of(comparison, index)->n_cells,
                          size <= 2 ? INT64_C(1) << (8 * size) : INT64_MAX);
    Staircase stairs = {0};
    stairs.places = cm_layout_take(layout, most + 1, sizeof(uint64_t));
    stairs.seen = cm_layout_take(layout, most + 1, sizeof(uint32_t));
    if (comparison->staircases)
      comparison->staircases[index] = stairs;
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

bool cm_cpu_blockdist(const CmCrew *crew, CmBlockdistJob *job) {
  int frames = job->earlier.data ? 2 : 1;
  CmType type = job->view.type, other = frames == 2 ? job->earlier.type : type;
  Comparison comparison = {.job = job,
                           .ranges = {cm_range_new(type, job->valid_min, job->valid_max),
                                      cm_range_new(other, job->valid_min, job->valid_max)},
                           .whole = type == other && !cm_type_is_float(type)};
  int64_t staircases = (int64_t)frames * job->regions->n_regions;
  CmLayout layout = {0};
  lay_out(&comparison, staircases, &layout);
  char *block = cm_crew_scratch(crew, CM_SCRATCH_RESULTS, layout.size);
  if (!block)
    return false;
  lay_out(&comparison, staircases, &(CmLayout){block, 0});
  list_members(&comparison);
  job->pairs = comparison.pairs;
  CmTasks building = {staircases, staircase_bytes, build_staircase, &comparison};
  CmTasks comparing = {cm_blockdist_pair_count(job), pair_bytes, compare_pair, &comparison};
  return cm_crew_run_tasks(crew, &building) && cm_crew_run_tasks(crew, &comparing);
}
