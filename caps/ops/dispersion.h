/* The dispersion test of DIALS: a cell is strong where its window varies more than counting noise
 * would, and the cell stands out of it. */
#pragma once

#include <math.h>

#include "caps/plain.h"

CM_BEGIN_DECLS

enum {
  CM_DISPERSION_MAX_WINDOW = 31,
  CM_DISPERSION_OVERLOAD = 1 << 24, /* a magnitude from here on counts in no window */
};

typedef struct {
  int32_t window; /* its side: odd, and 3 or more */
  double sigma_background, sigma_strong, gain;
} CmDispersion;

/* Of the cells that count in a window. So that both back ends round alike, each column is summed
 * from the top, and then the columns from the left. */
typedef struct {
  double count, sum, squares;
} CmWindowSums;

/* Both of the next two must hold. */

CM_SHARED bool cm_dispersion_stands_out(const CmDispersion *test, CmWindowSums window,
                                        double value) {
  double excess = window.count * value - window.sum;
  /* The root of a negative sum is NaN, which no excess is above. */
  return excess > test->sigma_strong * sqrt(test->gain * window.sum * window.count);
}

CM_SHARED bool cm_dispersion_varies(const CmDispersion *test, CmWindowSums window) {
  if (window.count < 2)
    return false;
  double freedom = window.count - 1;
  double allowed = freedom + test->sigma_background * sqrt(2 * freedom);
  return window.count * window.squares - window.sum * window.sum >
         test->gain * window.sum * allowed;
}

CM_END_DECLS
