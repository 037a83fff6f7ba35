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

CM_END_DECLS
