/* How the distances within a frame differ from those within a reference, over all pairs i < j. */
#pragma once

#include "caps/view.h"

CM_BEGIN_DECLS

enum { CM_PAIRDIST_MAX_BOX = 16 };

typedef struct {
  int64_t pairs; /* those with two finite distances, the reference's between the cutoffs */
  double sum_sq_diff;
  double max_abs_diff; /* with `max_i` and `max_j`: the first in row order; unset with no pair */
  int64_t max_i, max_j;
} CmPairdistTotals;

/* Both views have the same size and may be of any two types. Arithmetic is in double, but may be
 * in float32 where both are float32 points. Coordinates are subtracted before they are squared. */
typedef struct {
  CmView view, reference;
  bool distances; /* N by N distances, whose upper triangles are read; else a point in each row */
  double lower_cutoff, upper_cutoff; /* strict; the infinities where they are off */
  /* Points only: which of the two take the nearest image in `box`, an edge above 0 per column. */
  bool periodic, reference_periodic;
  double box[CM_PAIRDIST_MAX_BOX];

  CmPairdistTotals totals; /* the result */
} CmPairdistJob;

/* A double cannot hold every 64-bit integer, so those are measured from the first point's. */
CM_SHARED double cm_coordinate(CmType type, CmValue value, CmValue first) {
  bool wide = type == CM_INT64 || type == CM_UINT64;
  return wide ? cm_value_difference(type, value, first) : cm_value_to_double(type, value);
}

CM_END_DECLS
