/* How the results of a temporal run become cells of the output. */
#pragma once

#include "caps/ops/temporal_cell.h"
#include "cpu/routines/loops.h"
#include "cpu/temporal_run.h"

/* The level's own table, whose conversions these loops call. */
#ifndef CM_ROUTINES
#define CM_ROUTINES cm_routines_plain
#endif

enum { TILE = CM_TEMPORAL_TILE };

/* Of valid values. */
static void count_valid(const CmTemporalPlan *plan, const CmTemporalRun *run,
                        double *restrict counts) {
  const uint32_t *missing = run->missing;
  int32_t frames = (int32_t)plan->frames;
  for (int i = 0, length = run->length; i < length; i++)
    counts[i] = frames - (missing ? (int32_t)missing[i] : 0);
}

static bool is_empty_cell(const CmTemporalPlan *plan, const CmTemporalRun *run, int i) {
  return run->missing && run->missing[i] == plan->frames;
}

/* They are NaN where they are invalid. */
static void emit_reals(const CmTemporalPlan *plan, CmTemporalRun *run, const double *results) {
  CmType type = plan->job.to.type;
  uint8_t *restrict flags = run->result_flags;
  CmFit fit = plan->fit;
  CM_ROUTINES.types[type].from_doubles(results, run->length, run->results);
  run->has_result_flags = !cm_type_is_float(type);
  for (int i = 0, length = run->has_result_flags ? run->length : 0; i < length; i++)
    flags[i] = cm_real_fits(fit, results[i]);
}

SPECIALIZED void emit_whole(const CmTemporalPlan *plan, CmTemporalRun *run, int i, CmInt128 result,
                            bool valid) {
  ((uint64_t *)run->results)[i] = cm_whole_saturated(plan, result);
  run->result_flags[i] = valid && cm_whole_fits(plan, result);
  run->has_result_flags = true;
}

static void flag_empty_cells(const CmTemporalPlan *plan, CmTemporalRun *run) {
  const uint32_t *missing = run->missing;
  uint8_t *restrict flags = run->result_flags;
  uint32_t frames = (uint32_t)plan->frames;
  run->has_result_flags = missing != NULL;
  for (int i = 0, length = missing ? run->length : 0; i < length; i++)
    flags[i] = missing[i] != frames;
}

/* Results of some type, which are invalid where no value was valid. */
static void emit_typed(const CmTemporalPlan *plan, CmTemporalRun *run, CmType type,
                       const void *results) {
  CmType to = plan->job.to.type;
  int length = run->length;
  if (to == type && !(run->missing && cm_type_is_float(to))) {
    memcpy(run->results, results, (size_t)length * (size_t)cm_type_size(to));
    flag_empty_cells(plan, run);
  } else if (type == CM_INT32 && to == CM_INT64) {
    int64_t *restrict widened = run->results;
    for (int i = 0; i < length; i++)
      widened[i] = ((const int32_t *)results)[i];
    flag_empty_cells(plan, run);
  } else if (plan->whole) {
    CmView view = cm_view_packed((void *)results, type, length, 1);
    for (int i = 0; i < length; i++) {
      CmValue value = cm_view_get(&view, i, 0);
      emit_whole(plan, run, i, type == CM_UINT64 ? (CmInt128)value.u : value.i,
                 !is_empty_cell(plan, run, i));
    }
  } else {
    double reals[TILE];
    CM_ROUTINES.types[type].to_doubles(results, length, reals);
    for (int i = 0; run->missing && i < length; i++)
      reals[i] = is_empty_cell(plan, run, i) ? NAN : reals[i];
    emit_reals(plan, run, reals);
  }
}

/* `spreads` is overwritten. */
static void emit_variances(const CmTemporalPlan *plan, CmTemporalRun *run, double *restrict spreads,
                           const double *counts) {
  int length = run->length, ddof = plan->job.ddof;
  for (int i = 0; i < length; i++)
    spreads[i] = cm_variance_of(spreads[i], counts[i], ddof);
  if (plan->job.operation == CM_TEMPORAL_STDDEV) {
    for (int i = 0; i < length; i++)
      spreads[i] = sqrt(spreads[i]);
  }
  emit_reals(plan, run, spreads);
}
