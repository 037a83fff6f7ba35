/* The formulas of a map job, for one value. */
#pragma once

#include <math.h>

#include "caps/ops/map.h"

CM_BEGIN_DECLS

/* Whether x * reciprocal, rounded to a whole number, is the floor of x / p or one more. It is not
 * for NaN, the infinities, or a p whose reciprocal overflows. */
CM_SHARED bool cm_mod_is_near(double x, double reciprocal) {
  return fabs(x * reciprocal) < 0x1p50;
}

/* numpy.mod is x - floor(x / p) * p rounded once, which is what an FMA makes of the true floor. The
 * sign of the first one is exact, and tells which of the two that is. */
CM_SHARED double cm_mod_near(double x, double p, double reciprocal) {
  double quotient = rint(x * reciprocal);
  double remainder = fma(-quotient, p, x);
  return remainder < 0 ? fma(1 - quotient, p, x) : remainder;
}

/* For every x, at many times the cost. */
CM_SHARED double cm_mod_far(double x, double p) {
  double remainder = fmod(x, p);
  return remainder < 0 ? remainder + p : fabs(remainder);
}

CM_SHARED uint64_t cm_whole_reciprocal(uint64_t p) {
  return UINT64_MAX / p;
}

/* Barrett's reduction: the quotient is right or one short. */
CM_SHARED uint64_t cm_mod_unsigned(uint64_t x, uint64_t p, uint64_t reciprocal) {
#ifdef __CUDA_ARCH__
  uint64_t quotient = __umul64hi(x, reciprocal);
#else
  uint64_t quotient = (uint64_t)((CmUint128)x * reciprocal >> 64);
#endif
  uint64_t remainder = x - quotient * p;
  return remainder >= p ? remainder - p : remainder;
}

/* From 0 to p - 1, which may be past int64. A negative x is -1 - ~x. */
CM_SHARED uint64_t cm_mod_signed(int64_t x, uint64_t p, uint64_t reciprocal) {
  uint64_t negative = x < 0 ? UINT64_MAX : 0;
  return (cm_mod_unsigned((uint64_t)x ^ negative, p, reciprocal) ^ negative) + (p & negative);
}

/* As numpy.clip: NaN stays. */
CM_SHARED double cm_clamp(double x, double min, double max) {
  double raised = x < min ? min : x;
  return raised > max ? max : raised;
}

/* An infinity is no measurement, and a bound would pass for one. */
CM_SHARED double cm_clamp_finite(double x, double min, double max) {
  double clamped = cm_clamp(x, min, max);
  return fabs(x) < INFINITY ? clamped : NAN;
}

/* To the integer type of these limits: nearest even, saturated, and 0 for NaN. */
CM_SHARED uint64_t cm_round_saturated(double x, int64_t least, uint64_t greatest) {
  if (x >= (double)greatest)
    return greatest;
  if (x > (double)least)
    return x >= 0x1p63 ? (uint64_t)x : (uint64_t)llrint(x);
  return x <= (double)least ? (uint64_t)least : 0;
}

/* Whether a job's cells stay integers throughout. */
CM_SHARED bool cm_map_is_whole(const CmMapJob *job) {
  return !cm_type_is_float(job->from.type) && !job->dark.data && !job->gain.data &&
         !job->has_scale && !job->has_offset && job->modulus_kind != CM_MODULUS_REAL;
}

/* The clamp of such cells: one below `first` becomes the job's `min`, and one above `last` its
 * `max`. */
typedef struct {
  CmInt128 first, last;
} CmWholeBounds;

static inline CmWholeBounds cm_whole_bounds(const CmMapJob *job) {
  CmWholeBounds bounds = {(CmInt128)ceil(cm_clamp(job->min, -0x1p65, 0x1p65)),
                          (CmInt128)floor(cm_clamp(job->max, -0x1p65, 0x1p65))};
  return bounds;
}

CM_END_DECLS
