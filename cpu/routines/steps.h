/* The steps of a map. Unless they are unrolled, loops this short change their speed by a sixth with
 * their place in the code. */
#pragma once

#include "caps/ops/arithmetic.h"
#include "cpu/routines/loops.h"

static void subtract(const double *from, const double *terms, int length, double *to) {
#pragma GCC unroll 4
  for (int i = 0; i < length; i++)
    to[i] = from[i] - terms[i];
}

static void multiply(const double *from, const double *factors, int length, double *to) {
#pragma GCC unroll 4
  for (int i = 0; i < length; i++)
    to[i] = from[i] * factors[i];
}

static void scale_offset(const double *from, double scale, double offset, int length, double *to) {
#pragma GCC unroll 4
  for (int i = 0; i < length; i++)
    to[i] = from[i] * scale + offset;
}

static void clamp(const double *from, double min, double max, int length, double *to) {
#pragma GCC unroll 4
  for (int i = 0; i < length; i++)
    to[i] = cm_clamp_finite(from[i], min, max);
}

/* Adding 1 to an exponent of all ones carries into the sign. */
static bool all_finite(const double *values, int length) {
  const uint64_t one = UINT64_C(1) << 52;
  uint64_t carries = 0;
#pragma GCC unroll 4
  for (int i = 0; i < length; i++)
    carries |= ((CmValue){.f = values[i]}.u & 0x7ff * one) + one;
  return carries >> 63 == 0;
}

/* Adding `bias` rounds a value, and leaves it in the low word with 2^31 added. Any other change of
 * the bits shows that it does not fit, or is not finite. */
SPECIALIZED bool quantize_as(CmQuantizing steps, CmType type, const void *restrict from, int length,
                             int size, void *restrict to) {
  const double base = 0x1.8p52, bias = base + 0x1p31;
  uint64_t changes = 0;
  for (int i = 0; i < length; i++) {
    double value = type == CM_FLOAT32 ? ((const float *)from)[i] : ((const double *)from)[i];
    uint64_t bits = (CmValue){.f = value * steps.scale + steps.offset + bias}.u;
    changes |= bits ^ (CmValue) { .f = base }.u;
    int32_t whole = (int32_t)((uint32_t)bits ^ UINT32_C(1) << 31);
    whole = whole < steps.least ? steps.least : whole;
    whole = whole > steps.greatest ? steps.greatest : whole;
    if (size == 1)
      ((uint8_t *)to)[i] = (uint8_t)whole;
    else if (size == 2)
      ((uint16_t *)to)[i] = (uint16_t)whole;
    else
      ((int32_t *)to)[i] = whole;
  }
  return changes >> 32 == 0;
}

SPECIALIZED bool quantize_from(CmQuantizing steps, CmType type, const void *from, int length,
                               void *to) {
  return steps.size == 1   ? quantize_as(steps, type, from, length, 1, to)
         : steps.size == 2 ? quantize_as(steps, type, from, length, 2, to)
                           : quantize_as(steps, type, from, length, 4, to);
}

static bool quantize(const CmQuantizing *steps, CmType type, const void *from, int length,
                     void *to) {
  return type == CM_FLOAT32 ? quantize_from(*steps, CM_FLOAT32, from, length, to)
                            : quantize_from(*steps, CM_FLOAT64, from, length, to);
}

#ifdef CM_PLAIN
static void modulo(const double *from, double modulus, int length, double *to) {
  for (int i = 0; i < length; i++)
    to[i] = cm_mod_far(from[i], modulus);
}
#else
static void modulo(const double *restrict from, double modulus, int length, double *restrict to) {
  const double reciprocal = 1 / modulus;
  int64_t far = 0;
#pragma GCC unroll 4
  for (int i = 0; i < length; i++) {
    to[i] = cm_mod_near(from[i], modulus, reciprocal);
    far |= cm_mod_is_near(from[i], reciprocal) ? 0 : -1;
  }
  for (int i = 0; far && i < length; i++) {
    if (!cm_mod_is_near(from[i], reciprocal))
      to[i] = cm_mod_far(from[i], modulus);
  }
}
#endif
