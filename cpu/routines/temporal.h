/* The methods of a temporal job that work on doubles, and the choice among all. */
#pragma once

#include "cpu/routines/temporal_integers.h"

/* A tile of CmNumber. Only a type that has rests fills them. */
typedef struct {
  double values[TILE], rests[TILE];
} Numbers;

static void read_numbers(const CmTemporalPlan *plan, const void *cells, const uint8_t *flags,
                         int length, Numbers *restrict numbers) {
  CmType type = plan->job.from.type;
  if (!cells || cm_has_rest(type)) {
    for (int i = 0; i < length; i++) {
      CmNumber number = {NAN, 0};
      if (cells)
        number = cm_number_of_bits(plan, 8, ((const uint64_t *)cells)[i]);
      numbers->values[i] = number.value;
      numbers->rests[i] = number.rest;
    }
  } else {
    CM_ROUTINES.types[type].to_doubles(cells, length, numbers->values);
  }
  for (int i = 0; flags && i < length; i++)
    numbers->values[i] = flags[i] ? numbers->values[i] : NAN;
}

SPECIALIZED CmNumber number_at(const Numbers *numbers, bool has_rest, int i) {
  return (CmNumber){numbers->values[i], has_rest ? numbers->rests[i] : 0};
}

/* A tile of the state has each part's array in turn. */
SPECIALIZED CmMoments load_moments(const double *tile, CmMomentKind kind, int i) {
  CmMoments moments;
#pragma GCC unroll 7
  for (int part = 0; part < CM_MOMENT_PARTS; part++)
    moments.parts[part] = cm_moment_is_kept(kind, part) ? tile[part * TILE + i] : 0;
  return moments;
}

SPECIALIZED void store_moments(double *tile, CmMomentKind kind, int i, const CmMoments *moments) {
#pragma GCC unroll 7
  for (int part = 0; part < CM_MOMENT_PARTS; part++) {
    if (cm_moment_is_kept(kind, part))
      tile[part * TILE + i] = moments->parts[part];
  }
}

typedef struct {
  Numbers entering, leaving;
  double counts[TILE];
} Exchange;

/* Returns whether any cell is stale. */
SPECIALIZED bool exchange_moments(double *restrict tile, CmMomentKind kind,
                                  const Exchange *restrict cells, int length) {
  int64_t stale = 0;
  for (int i = 0; i < length; i++) {
    CmMoments moments = load_moments(tile, kind, i);
    if (kind.slides)
      cm_moments_add(&moments, kind, number_at(&cells->leaving, kind.has_rest, i), -1);
    cm_moments_enter(&moments, kind, number_at(&cells->entering, kind.has_rest, i),
                     cells->counts[i]);
    store_moments(tile, kind, i, &moments);
    if (kind.slides)
      stale |= cm_moments_are_stale(&moments, kind, cells->counts[i]) ? -1 : 0;
  }
  return stale != 0;
}

static bool exchange_any_moments(double *tile, CmMomentKind kind, const Exchange *cells,
                                 int length) {
  if (kind.has_rest)
    return exchange_moments(tile, kind, cells, length);
  if (kind.squares)
    return kind.slides ? exchange_moments(tile, (CmMomentKind){true, true, false}, cells, length)
                       : exchange_moments(tile, (CmMomentKind){true, false, false}, cells, length);
  return kind.slides ? exchange_moments(tile, (CmMomentKind){false, true, false}, cells, length)
                     : exchange_moments(tile, (CmMomentKind){false, false, false}, cells, length);
}

static void emit_moments(const CmTemporalPlan *plan, CmTemporalRun *run, const double *tile,
                         const double *counts) {
  const CmMomentKind of_sums = {0}, of_squares = {.squares = true};
  double results[TILE];
  int length = run->length;
  if (plan->whole) {
    for (int i = 0; i < length; i++) {
      CmMoments moments = load_moments(tile, of_sums, i);
      emit_whole(plan, run, i, cm_moments_whole_sum(&moments), counts[i] > 0);
    }
  } else if (plan->squares) {
    for (int i = 0; i < length; i++) {
      CmMoments moments = load_moments(tile, of_squares, i);
      results[i] = cm_moments_spread(&moments, counts[i]);
    }
    emit_variances(plan, run, results, counts);
  } else if (plan->job.operation == CM_TEMPORAL_MEAN) {
    for (int i = 0; i < length; i++) {
      CmMoments moments = load_moments(tile, of_sums, i);
      results[i] = cm_moments_mean(&moments, counts[i]);
    }
    emit_reals(plan, run, results);
  } else {
    for (int i = 0; i < length; i++)
      results[i] = counts[i] > 0 ? tile[CM_HIGH * TILE + i] : NAN;
    emit_reals(plan, run, results);
  }
}

static void combine_moments(const CmTemporalPlan *plan, CmTemporalRun *run) {
  CmMomentKind kind = {plan->squares, plan->ring != NULL, cm_has_rest(plan->job.from.type)};
  int parts = kind.squares ? CM_MOMENT_PARTS : CM_MOMENT_PIVOT, length = run->length;
  double *tile = plan->reals + run->first * parts;
  if (plan->job.history.frames == 0)
    memset(tile, 0, sizeof(double[TILE]) * parts);
  Exchange cells;
  count_valid(plan, run, cells.counts);
  read_numbers(plan, run->entering, run->entering_flags, length, &cells.entering);
  if (kind.slides)
    read_numbers(plan, run->leaving, run->leaving_flags, length, &cells.leaving);
  bool stale = exchange_any_moments(tile, kind, &cells, length);
  for (int i = 0; stale && i < length; i++) {
    CmMoments moments = load_moments(tile, kind, i);
    if (cm_moments_are_stale(&moments, kind, cells.counts[i])) {
      moments = cm_moments_of_window(plan, kind, run->first + i,
                                     number_at(&cells.entering, kind.has_rest, i));
      store_moments(tile, kind, i, &moments);
    }
  }
  if (run->results)
    emit_moments(plan, run, tile, cells.counts);
}

SPECIALIZED void subtract_narrow(CmTemporalRun *run, CmType type) {
  float *restrict results = run->results;
  for (int i = 0, length = run->length; i < length; i++)
    results[i] =
        (float)(int32_t)(integer_at(run->entering, type, i) - integer_at(run->leaving, type, i));
}

/* A camera's differences are exact in float32, and need no doubles. Returns whether these are. */
static bool subtract_pixels(const CmTemporalPlan *plan, CmTemporalRun *run) {
  CmType type = plan->job.from.type;
  if (plan->job.to.type != CM_FLOAT32 || run->entering_flags || run->leaving_flags)
    return false;
  if (type == CM_UINT8)
    subtract_narrow(run, CM_UINT8);
  else if (type == CM_UINT16)
    subtract_narrow(run, CM_UINT16);
  return type == CM_UINT8 || type == CM_UINT16;
}

static void combine_difference(const CmTemporalPlan *plan, CmTemporalRun *run) {
  int length = run->length;
  Numbers now, before;
  read_numbers(plan, run->entering, run->entering_flags, length, &now);
  read_numbers(plan, run->leaving, run->leaving_flags, length, &before);
  if (!cm_has_rest(plan->job.from.type)) {
    for (int i = 0; i < length; i++)
      now.values[i] -= before.values[i];
  } else if (!plan->whole) {
    for (int i = 0; i < length; i++)
      now.values[i] =
          cm_number_difference(number_at(&now, true, i), number_at(&before, true, i), true);
  } else {
    const uint64_t *entering = run->entering, *leaving = run->leaving;
    for (int i = 0; i < length; i++)
      emit_whole(plan, run, i,
                 cm_whole_of_bits(plan, 8, entering[i]) - cm_whole_of_bits(plan, 8, leaving[i]),
                 !isnan(now.values[i] - before.values[i]));
    return;
  }
  emit_reals(plan, run, now.values);
}

static void combine_background(const CmTemporalPlan *plan, CmTemporalRun *run) {
  double *restrict backgrounds = plan->reals + run->first, alpha = plan->job.alpha;
  int length = run->length;
  Numbers now;
  read_numbers(plan, run->entering, run->entering_flags, length, &now);
  for (int i = 0; plan->job.history.frames == 0 && i < length; i++)
    backgrounds[i] = NAN;
  for (int i = 0; i < length; i++)
    now.values[i] = cm_background_step(&backgrounds[i], now.values[i], alpha);
  if (run->results)
    emit_reals(plan, run, now.values);
}

static void combine(const CmTemporalPlan *plan, CmTemporalRun *run) {
  if (plan->method == CM_BY_INTEGERS)
    combine_integers(plan, run);
  else if (plan->method == CM_BY_MOMENTS)
    combine_moments(plan, run);
  else if (plan->method == CM_BY_KEYS)
    combine_keys(plan, run);
  else if (plan->method == CM_BY_BACKGROUND)
    combine_background(plan, run);
  else if (run->results && !subtract_pixels(plan, run))
    combine_difference(plan, run);
}
