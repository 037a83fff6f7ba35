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
enum { LANES = 16, CACHE_LINE = 64 };

/* Kept a loop until it has been vectorized, which unrolling it first would prevent. */
#define FOR_EACH_LANE(lane) _Pragma("GCC unroll 1") for (int lane = 0; lane < LANES; lane++)

SPECIALIZED double sum_of_lanes(const double lanes[LANES]) {
  double halves[LANES / 2], quarters[LANES / 4];
  for (int i = 0; i < LANES / 2; i++)
    halves[i] = lanes[i] + lanes[i + LANES / 2];
  for (int i = 0; i < LANES / 4; i++)
    quarters[i] = halves[i] + halves[i + LANES / 4];
  return (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
}
