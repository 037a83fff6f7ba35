/* The steps of a map. */
#pragma once

#include "caps/ops/arithmetic.h"
#include "cpu/routines/loops.h"

static void subtract(const double *from, const double *terms, int length, double *to) {
  for (int i = 0; i < length; i++)
    to[i] = from[i] - terms[i];
}

static void multiply(const double *from, const double *factors, int length, double *to) {
  for (int i = 0; i < length; i++)
    to[i] = from[i] * factors[i];
}

static void scale_offset(const double *from, double scale, double offset, int length, double *to) {
  for (int i = 0; i < length; i++)
    to[i] = from[i] * scale + offset;
}

static void clamp(const double *from, double min, double max, int length, double *to) {
  for (int i = 0; i < length; i++)
    to[i] = cm_clamp_finite(from[i], min, max);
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
