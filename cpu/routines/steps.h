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
