/* What the inner loops share. They are plain C, shaped for the compiler to vectorize. */
#pragma once

#include <math.h>
#include <string.h>

#include "cpu/routines.h"

#ifdef __AVX2__
#include <immintrin.h>
#elif defined(__aarch64__) && !defined(CM_PLAIN)
#include <arm_neon.h>
#define CM_NEON
#endif

/* For a body that is compiled once for each constant that it is called with. */
#define SPECIALIZED static inline __attribute__((always_inline))

/* A sum of floats is kept as this many sums, of every so many terms, on every level. That fixes
 * its rounding whatever the width of the registers. */
enum { LANES = 16 };

#ifdef __AVX512F__
enum { REGISTER_BYTES = 64 };
#else
enum { REGISTER_BYTES = 32 };
#endif

/* Kept a loop until it has been vectorized, which unrolling it first would prevent. */
// NOLINTNEXTLINE(bugprone-macro-parentheses): `lane` is declared
#define FOR_EACH(lane, count) _Pragma("GCC unroll 1") for (int lane = 0; (lane) < (count); (lane)++)

/* Rounds once, like the cast, for which AVX2 has no vector instruction. Each half is written into
 * the low digits of a power of two. */
SPECIALIZED double double_of_long(uint64_t bits, bool is_signed) {
#if defined(__AVX2__) && !defined(__AVX512DQ__)
  CmValue high = {.f = 0x1p84}, low = {.f = 0x1p52};
  high.u |= (bits >> 32) ^ (is_signed ? UINT64_C(1) << 31 : 0);
  low.u |= bits & UINT32_MAX;
  return (high.f - (0x1p84 + 0x1p52 + (is_signed ? 0x1p63 : 0))) + low.f;
#else
  return is_signed ? (double)(int64_t)bits : (double)bits;
#endif
}

SPECIALIZED double sum_of_eight(const double terms[8]) {
  return ((terms[0] + terms[4]) + (terms[2] + terms[6])) +
         ((terms[1] + terms[5]) + (terms[3] + terms[7]));
}

SPECIALIZED double sum_of_lanes(const double lanes[LANES]) {
  double halves[LANES / 2];
  for (int i = 0; i < LANES / 2; i++)
    halves[i] = lanes[i] + lanes[i + LANES / 2];
  return sum_of_eight(halves);
}
