/* The steps of a map. */
#pragma once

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
  for (int i = 0; i < length; i++) {
    double value = from[i] < min ? min : from[i];
    to[i] = value > max ? max : value;
  }
}

/* numpy.mod, from the exact remainder of the value's magnitude. */
SPECIALIZED double signed_remainder(double value, double remainder, double modulus) {
  return (value < 0) & (remainder != 0) ? modulus - remainder : remainder;
}

static double any_remainder(double value, double modulus) {
  return signed_remainder(value, fmod(fabs(value), modulus), modulus);
}

#ifdef CM_PLAIN
static void modulo(const double *from, double modulus, int length, double *to) {
  for (int i = 0; i < length; i++)
    to[i] = any_remainder(from[i], modulus);
}
#else
/* The reciprocal is rounded up by more than its own and the product's error, so a quotient below
 * 2^48 is right or one too large. Either way the fused remainder is exact, as is its mending. */
static void modulo(const double *restrict from, double modulus, int length, double *restrict to) {
  const double reciprocal = 1 / modulus * (1 + 0x1p-49), limit = 0x1p48;
  int64_t beyond = 0;
  for (int i = 0; i < length; i++) {
    double magnitude = fabs(from[i]), quotient = floor(magnitude * reciprocal);
    double remainder = fma(-quotient, modulus, magnitude);
    remainder += remainder < 0 ? modulus : 0;
    to[i] = signed_remainder(from[i], remainder, modulus);
    beyond |= quotient < limit ? 0 : -1;
  }
  for (int i = 0; beyond && i < length; i++) {
    if (!(fabs(from[i]) * reciprocal < limit))
      to[i] = any_remainder(from[i], modulus);
  }
}
#endif
