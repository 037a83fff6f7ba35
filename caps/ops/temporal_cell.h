/* The formulas of a temporal job, for one cell. */
#pragma once

#include <string.h>

#include "caps/ops/arithmetic.h"
#include "caps/ops/temporal.h"

CM_BEGIN_DECLS

/* The rounded sum; `error` gets exactly what it lacks. */
CM_SHARED double cm_two_sum(double a, double b, double *error) {
  double sum = a + b, of_b = sum - a;
  *error = (a - (sum - of_b)) + (b - of_b);
  return sum;
}

/* A cell, exactly. Only 64-bit integers have a rest. `value` is NaN where the cell is invalid. */
typedef struct {
  double value, rest;
} CmNumber;

CM_SHARED double cm_real_of_bits(int size, uint64_t bits) {
  if (size == 2) {
#ifdef __CUDA_ARCH__
    double value = 0;
    asm("cvt.f64.f16 %0, %1;" : "=d"(value) : "h"((uint16_t)bits));
    return value;
#else
    return cm_half_to_double((uint16_t)bits);
#endif
  }
  uint32_t word = (uint32_t)bits;
  float single;
  double value;
  memcpy(&single, &word, sizeof single);
  memcpy(&value, &bits, sizeof value);
  return size == 4 ? single : value;
}

/* Here and below, `size` is the type's, for the callers that have it as a constant. */
CM_SHARED CmInt128 cm_whole_of_bits(const CmTemporalPlan *plan, int size, uint64_t bits) {
  uint64_t sign = plan->order.sign;
  return size < 8 ? (int64_t)((bits ^ sign) - sign) : (CmInt128)(bits ^ sign) - sign;
}

CM_SHARED CmNumber cm_number_of_bits(const CmTemporalPlan *plan, int size, uint64_t bits) {
  CmNumber number = {0, 0};
  CmInt128 whole = cm_whole_of_bits(plan, size, bits);
  if (size > 1 && cm_type_is_float(plan->job.from.type))
    number.value = cm_real_of_bits(size, bits);
  else if (size < 8)
    number.value = size < 4 ? (double)(int32_t)whole : (double)(int64_t)whole;
  else
    number.value =
        cm_two_sum((double)(int64_t)(whole >> 32) * 0x1p32, (double)(uint32_t)bits, &number.rest);
  return number;
}

/* Rounded once. */
CM_SHARED double cm_number_difference(CmNumber a, CmNumber b, bool has_rest) {
  if (!has_rest)
    return a.value - b.value;
  double error, difference = cm_two_sum(a.value, -b.value, &error);
  return difference + (error + (a.rest - b.rest));
}

CM_SHARED bool cm_has_rest(CmType type) {
  return type == CM_UINT64 || type == CM_INT64;
}

/* Returns the result. A background that is not finite starts from the next valid value. */
CM_SHARED double cm_background_step(double *background, double value, double alpha) {
  double old = *background, difference = value - old, moved = old + alpha * difference;
  *background = !(fabs(old) < INFINITY) ? value : isnan(value) ? old : moved;
  return difference;
}

/* `spread` is count * sum(x^2) - sum(x)^2. */
CM_SHARED double cm_variance_of(double spread, double count, int ddof) {
  double variance = (spread < 0 ? 0 : spread) / (count * (count - ddof));
  return count > ddof ? variance : NAN;
}

CM_SHARED double cm_wide_spread(int64_t sum, uint64_t squares, uint32_t count) {
  CmUint128 spread = (CmUint128)squares * count - (CmUint128)((CmInt128)sum * sum);
  return (double)(uint64_t)(spread >> 64) * 0x1p64 + (double)(uint64_t)spread;
}

/* The sum of a cell's values; or the sums of their distances from one of them, the pivot, and of
 * the squares of those. A value that leaves a window is taken off just as it was added. Long sums
 * count the digits that they lose, and when those could show, the window is added up again. */
typedef struct {
  double parts[CM_MOMENT_PARTS];
} CmMoments;

/* As a constant, this lets the compiler drop what is not needed. */
typedef struct {
  bool squares, slides, has_rest;
} CmMomentKind;

CM_SHARED bool cm_moment_is_kept(CmMomentKind kind, int part) {
  bool is_loss = part == CM_MOMENT_SUM + CM_LOST || part == CM_MOMENT_SQUARES + CM_LOST;
  return (kind.squares || part < CM_MOMENT_PIVOT) && (kind.slides || !is_loss);
}

CM_SHARED void cm_long_sum_add(double *sum, double term) {
  double error, lost;
  double high = cm_two_sum(sum[CM_HIGH], term, &error);
  double low = cm_two_sum(sum[CM_LOW], error, &lost);
  sum[CM_HIGH] = cm_two_sum(high, low, &sum[CM_LOW]);
  sum[CM_LOST] += fabs(lost);
}

/* `sign` is 1 to add a number, and -1 to take it off. */
CM_SHARED void cm_moments_add(CmMoments *moments, CmMomentKind kind, CmNumber number, double sign) {
  double *parts = moments->parts;
  CmNumber pivot = {parts[CM_MOMENT_PIVOT], 0};
  bool valid = !isnan(number.value);
  double term = kind.squares ? cm_number_difference(number, pivot, kind.has_rest) : number.value;
  term = valid ? term : 0;
  double signed_term = sign * term, square = signed_term * term;
  cm_long_sum_add(parts + CM_MOMENT_SUM, signed_term);
  if (kind.squares) {
    cm_long_sum_add(parts + CM_MOMENT_SQUARES, square);
    cm_long_sum_add(parts + CM_MOMENT_SQUARES, fma(signed_term, term, -square));
  } else if (kind.has_rest) {
    cm_long_sum_add(parts + CM_MOMENT_SUM, valid ? sign * number.rest : 0);
  }
}

/* `count` is of the valid values once the number is in. */
CM_SHARED void cm_moments_enter(CmMoments *moments, CmMomentKind kind, CmNumber number,
                                double count) {
  bool afresh = count == (isnan(number.value) ? 0.0 : 1.0);
  for (int part = 0; part < CM_MOMENT_PARTS; part++) {
    double start = part == CM_MOMENT_PIVOT ? number.value : 0;
    moments->parts[part] = afresh ? start : moments->parts[part];
  }
  cm_moments_add(moments, kind, number, 1);
}

CM_SHARED double cm_moments_spread(const CmMoments *moments, double count) {
  const double *sum = moments->parts + CM_MOMENT_SUM, *squares = moments->parts + CM_MOMENT_SQUARES;
  double first = count * squares[CM_HIGH];
  double second = sum[CM_HIGH] * sum[CM_HIGH];
  double of_first = fma(count, squares[CM_LOW], fma(count, squares[CM_HIGH], -first));
  double of_second =
      fma(sum[CM_HIGH] + sum[CM_HIGH], sum[CM_LOW], fma(sum[CM_HIGH], sum[CM_HIGH], -second));
  return (first - second) + (of_first - of_second);
}

/* Whether lost digits, an overflow or a pivot far from the values could show in the result. While
 * the pivot is one of the values, the sum of squares is at most the spread; the pivot of 64-bit
 * integers may be 2^10 off. */
CM_SHARED bool cm_moments_are_stale(const CmMoments *moments, CmMomentKind kind, double count) {
  const double *sum = moments->parts + CM_MOMENT_SUM, *squares = moments->parts + CM_MOMENT_SQUARES;
  if (!kind.squares)
    return !(sum[CM_LOST] <= 0x1p-60 * fabs(sum[CM_HIGH]));
  double spread = cm_moments_spread(moments, count);
  double doubt = count * squares[CM_LOST] + (2 * fabs(sum[CM_HIGH]) + sum[CM_LOST]) * sum[CM_LOST];
  double reach = 16 * spread + (kind.has_rest ? 0x1p22 * count : 0);
  return !((doubt <= 0x1p-50 * spread) & (squares[CM_HIGH] <= reach));
}

CM_SHARED CmNumber cm_number_in_ring(const CmTemporalPlan *plan, int64_t slot, int64_t cell) {
  int size = cm_type_size(plan->job.from.type);
  int64_t at = slot * plan->pitch + cell;
  uint64_t bits = size == 2   ? ((const uint16_t *)plan->ring)[at]
                  : size == 4 ? ((const uint32_t *)plan->ring)[at]
                              : ((const uint64_t *)plan->ring)[at];
  CmNumber number = cm_number_of_bits(plan, size, bits);
  number.value = plan->marks[at / 8] >> at % 8 & 1 ? NAN : number.value;
  return number;
}

/* Adds a cell's window up again. The pivot is the latest valid value, which stays the longest. */
CM_SHARED CmMoments cm_moments_of_window(const CmTemporalPlan *plan, CmMomentKind kind,
                                         int64_t cell, CmNumber latest) {
  CmMoments moments = {{0}};
  double count = 0;
  for (int64_t age = 0; age < plan->frames; age++) {
    int64_t slot = plan->slot - age + (age > plan->slot ? plan->job.window : 0);
    CmNumber number = age == 0 ? latest : cm_number_in_ring(plan, slot, cell);
    count += isnan(number.value) ? 0 : 1;
    cm_moments_enter(&moments, kind, number, count);
  }
  return moments;
}

/* The division's remainder makes the mean of equal values that value. */
CM_SHARED double cm_moments_mean(const CmMoments *moments, double count) {
  const double *sum = moments->parts + CM_MOMENT_SUM;
  double mean = sum[CM_HIGH] / count;
  return mean + (fma(-mean, count, sum[CM_HIGH]) + sum[CM_LOW]) / count;
}

/* Of integers, whose long sum is exact. */
CM_SHARED CmInt128 cm_moments_whole_sum(const CmMoments *moments) {
  const double *sum = moments->parts + CM_MOMENT_SUM;
  double upper = floor(sum[CM_HIGH] * 0x1p-32);
  return (CmInt128)(int64_t)upper * (INT64_C(1) << 32) + (int64_t)(sum[CM_HIGH] - upper * 0x1p32) +
         (int64_t)sum[CM_LOW];
}

/* Whether a result is valid in an integer output. */
CM_SHARED bool cm_real_fits(CmFit fit, double result) {
  return (rint(result) >= fit.from) & (rint(result) < fit.below);
}

CM_SHARED bool cm_whole_fits(const CmTemporalPlan *plan, CmInt128 result) {
  return plan->job.operation != CM_TEMPORAL_SUM ||
         (result >= plan->least && result <= plan->greatest);
}

CM_SHARED uint64_t cm_whole_saturated(const CmTemporalPlan *plan, CmInt128 result) {
  return result < plan->least      ? (uint64_t)plan->least
         : result > plan->greatest ? plan->greatest
                                   : (uint64_t)result;
}

CM_END_DECLS
