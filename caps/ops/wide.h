/* Signed integers of 512 bits: room for a difference of products of four 127-bit sums. */
#pragma once

#include "caps/plain.h"

CM_BEGIN_DECLS

enum { CM_WIDE_LIMBS = 8 };

typedef struct {
  uint64_t limbs[CM_WIDE_LIMBS]; /* two's complement, the lowest first */
} CmWide;

CmWide cm_wide_new(CmInt128 value);
CmWide cm_wide_subtract(CmWide a, CmWide b);

/* a * b - c * d */
CmWide cm_wide_cross(CmWide a, CmWide b, CmWide c, CmWide d);

double cm_wide_to_double(CmWide value);

/* The very same for a value of two limbs. */
static inline double cm_wide_round(CmInt128 value) {
  CmUint128 bits = value < 0 ? -(CmUint128)value : (CmUint128)value;
  double magnitude = (double)(uint64_t)(bits >> 64) * 0x1p64 + (double)(uint64_t)bits;
  return value < 0 ? -magnitude : magnitude;
}

CM_END_DECLS
