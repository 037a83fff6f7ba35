/* The methods of a temporal job that work on integers: exact sums, and keys. */
#pragma once

#include "cpu/routines/temporal_results.h"

SPECIALIZED int64_t integer_at(const void *cells, CmType type, int i) {
  return type == CM_UINT8    ? ((const uint8_t *)cells)[i]
         : type == CM_INT8   ? ((const int8_t *)cells)[i]
         : type == CM_UINT16 ? ((const uint16_t *)cells)[i]
         : type == CM_INT16  ? ((const int16_t *)cells)[i]
         : type == CM_UINT32 ? (int64_t)((const uint32_t *)cells)[i]
                             : ((const int32_t *)cells)[i];
}

/* `sign` is 1 to add the cells, and -1 to take them off. */
SPECIALIZED void add_integers_as(const CmTemporalPlan *plan, const CmTemporalRun *run, CmType type,
                                 const void *restrict cells, int sign) {
  int32_t *restrict narrow = plan->narrow_sums + run->first;
  int64_t *restrict wide = plan->wide_sums + run->first;
  uint64_t *restrict squares = plan->square_sums + run->first;
  bool small = cm_type_size(type) <= 2, is_wide = !small || plan->is_wide;
  bool has_squares = small && plan->squares;
  for (int i = 0, length = run->length; i < length; i++) {
    int64_t value = integer_at(cells, type, i);
    if (is_wide)
      wide[i] += sign * value;
    else
      narrow[i] += sign * (int32_t)value;
    if (has_squares) {
      uint32_t square = (uint32_t)value * (uint32_t)value;
      squares[i] += (uint64_t)(sign * (int64_t)square);
    }
  }
}

SPECIALIZED void exchange_integers_as(const CmTemporalPlan *plan, const CmTemporalRun *run,
                                      CmType type) {
  if (run->leaving)
    add_integers_as(plan, run, type, run->leaving, -1);
  if (run->entering)
    add_integers_as(plan, run, type, run->entering, 1);
}

static void exchange_integers(const CmTemporalPlan *plan, const CmTemporalRun *run) {
  switch (plan->job.from.type) {
  case CM_UINT8:
    exchange_integers_as(plan, run, CM_UINT8);
    break;
  case CM_INT8:
    exchange_integers_as(plan, run, CM_INT8);
    break;
  case CM_UINT16:
    exchange_integers_as(plan, run, CM_UINT16);
    break;
  case CM_INT16:
    exchange_integers_as(plan, run, CM_INT16);
    break;
  case CM_UINT32:
    exchange_integers_as(plan, run, CM_UINT32);
    break;
  default:
    exchange_integers_as(plan, run, CM_INT32);
  }
}

static void emit_integer_variances(const CmTemporalPlan *plan, CmTemporalRun *run) {
  const int32_t *narrow = plan->narrow_sums + run->first;
  const int64_t *wide = plan->wide_sums + run->first;
  const uint64_t *squares = plan->square_sums + run->first;
  double counts[TILE], spreads[TILE];
  int length = run->length;
  count_valid(plan, run, counts);
  if (plan->is_wide) {
    for (int i = 0; i < length; i++)
      spreads[i] = cm_wide_spread(wide[i], squares[i], (uint32_t)counts[i]);
  } else {
    for (int i = 0; i < length; i++)
      spreads[i] = double_of_long(squares[i] * (uint32_t)(int32_t)counts[i] -
                                      (uint64_t)((int64_t)narrow[i] * narrow[i]),
                                  false);
  }
  emit_variances(plan, run, spreads, counts);
}

static void combine_integers(const CmTemporalPlan *plan, CmTemporalRun *run) {
  int32_t *narrow = plan->narrow_sums + run->first;
  int64_t *wide = plan->wide_sums + run->first;
  CmType type = plan->is_wide ? CM_INT64 : CM_INT32;
  void *sums = plan->is_wide ? (void *)wide : narrow;
  int length = run->length;
  if (plan->job.history.frames == 0) {
    memset(sums, 0, (size_t)length * (size_t)cm_type_size(type));
    memset(plan->square_sums + run->first, 0, plan->squares ? length * sizeof(uint64_t) : 0);
  }
  for (int i = 0; plan->is_wide && !plan->was_wide && i < length; i++)
    wide[i] = narrow[i];
  exchange_integers(plan, run);
  if (!run->results)
    return;
  if (plan->squares) {
    emit_integer_variances(plan, run);
  } else if (plan->job.operation == CM_TEMPORAL_SUM) {
    emit_typed(plan, run, type, sums);
  } else {
    double counts[TILE], means[TILE];
    count_valid(plan, run, counts);
    CM_ROUTINES.types[type].to_doubles(sums, length, means);
    for (int i = 0; i < length; i++)
      means[i] /= counts[i];
    emit_reals(plan, run, means);
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): `Key` and `Signed` are types
#define COMBINE_KEYS(name, Key, Signed)                                                            \
  SPECIALIZED Key ordered_##name(Key bits, Key negative) {                                         \
    return (Key)(bits ^ ((Signed)bits < 0 ? negative : 0));                                        \
  }                                                                                                \
                                                                                                   \
  static void raise_##name(Key *restrict keys, const Key *others, int length) {                    \
    for (int i = 0; i < length; i++)                                                               \
      keys[i] = keys[i] > others[i] ? keys[i] : others[i];                                         \
  }                                                                                                \
                                                                                                   \
  static void enter_##name(const CmTemporalPlan *plan, const CmTemporalRun *run) {                 \
    Key flip = (Key)(plan->order.sign ^ plan->order.reversal),                                     \
        negative = (Key)plan->order.negative;                                                      \
    Key *restrict latest = (Key *)plan->blocks.latest + run->first, keys[TILE];                    \
    const Key *cells = run->entering;                                                              \
    const uint8_t *flags = run->entering_flags;                                                    \
    int length = run->length;                                                                      \
    if (!flags && !plan->ring) {                                                                   \
      _Pragma("GCC unroll 2") for (int i = 0; i < length; i++) {                                   \
        Key key = ordered_##name(cells[i], negative) ^ flip;                                       \
        latest[i] = latest[i] > key ? latest[i] : key;                                             \
      }                                                                                            \
      return;                                                                                      \
    }                                                                                              \
    for (int i = 0; i < length; i++)                                                               \
      keys[i] = ordered_##name(cells[i], negative) ^ flip;                                         \
    for (int i = 0; flags && i < length; i++)                                                      \
      keys[i] = flags[i] ? keys[i] : 0;                                                            \
    raise_##name(latest, keys, length);                                                            \
    if (plan->ring)                                                                                \
      memcpy((Key *)plan->ring + plan->slot * plan->pitch + run->first, keys,                      \
             length * sizeof(Key));                                                                \
  }                                                                                                \
                                                                                                   \
  static void emit_##name(const CmTemporalPlan *plan, CmTemporalRun *run) {                        \
    Key flip = (Key)(plan->order.sign ^ plan->order.reversal), results[TILE];                      \
    memcpy(results, (const Key *)plan->blocks.latest + run->first, run->length * sizeof(Key));     \
    if (plan->blocks.middle)                                                                       \
      raise_##name(results, (const Key *)plan->blocks.middle + run->first, run->length);           \
    if (plan->blocks.oldest)                                                                       \
      raise_##name(results, (const Key *)plan->blocks.oldest + run->first, run->length);           \
    for (int i = 0; i < run->length; i++)                                                          \
      results[i] = ordered_##name(results[i] ^ flip, (Key)plan->order.negative);                   \
    emit_typed(plan, run, plan->job.from.type, results);                                           \
  }                                                                                                \
                                                                                                   \
  static void combine_##name(const CmTemporalPlan *plan, CmTemporalRun *run) {                     \
    const CmKeyBlocks *blocks = &plan->blocks;                                                     \
    if (!blocks->extends)                                                                          \
      memset((Key *)blocks->latest + run->first, 0, run->length * sizeof(Key));                    \
    if (run->entering)                                                                             \
      enter_##name(plan, run);                                                                     \
    if (blocks->raised)                                                                            \
      raise_##name((Key *)blocks->raised + run->first,                                             \
                   (const Key *)blocks->raised_to + run->first, run->length);                      \
    if (run->results)                                                                              \
      emit_##name(plan, run);                                                                      \
  }
// NOLINTEND(bugprone-macro-parentheses)

COMBINE_KEYS(keys8, uint8_t, int8_t)
COMBINE_KEYS(keys16, uint16_t, int16_t)
COMBINE_KEYS(keys32, uint32_t, int32_t)
COMBINE_KEYS(keys64, uint64_t, int64_t)

static void combine_keys(const CmTemporalPlan *plan, CmTemporalRun *run) {
  int size = cm_type_size(plan->job.from.type);
  (size == 1   ? combine_keys8
   : size == 2 ? combine_keys16
   : size == 4 ? combine_keys32
               : combine_keys64)(plan, run);
}
