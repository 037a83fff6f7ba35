/* The distances of float points have the bits of sqrtf(), also where a level has its own way to a
 * root. Every float from 1 to 4 is tried, and so every mantissa, and some at each other scale. */
#include <math.h>
#include <stdio.h>

#include "cpu/routines.h"

enum { RUN = CM_POINT_RUN, STRIDE = RUN + 64, OTHER_LANES = 16 };

static float origins[3][STRIDE], points[3][STRIDE];

/* Point 0 stays at the origin, and the others lie about sqrt(square) from it, for each next square.
 */
static float place_points(float square, float scale) {
  for (int k = 1; k < STRIDE; k++) {
    float x = floorf(sqrtf(square) * 16) / 16;
    points[0][k] = x * scale;
    points[1][k] = sqrtf(fmaxf(square - x * x, 0)) * scale;
    square = nextafterf(square, INFINITY);
  }
  return square - (STRIDE - RUN) * 0x1p-22F;
}

static int count_faults(const CmRoutines *routines) {
  int faults = 0;
  for (int first = 1; first <= 1 + OTHER_LANES; first += OTHER_LANES) {
    float gaps[RUN];
    routines->float_pairs(&(CmPoints){origins, STRIDE, 3, NULL},
                          &(CmPoints){points, STRIDE, 3, NULL}, 0, first, RUN, gaps);
    for (int k = 0; k < RUN; k++) {
      float x = points[0][first + k], y = points[1][first + k];
      faults += gaps[k] != sqrtf(x * x + y * y);
    }
  }
  return faults;
}

int main(void) {
  CmStatus status;
  const CmLevel *level = cm_level_choose(&status);
  if (!level) {
    puts(status.text);
    return 1;
  }
  int faults = 0;
  float square = 1;
  while (square < 4) {
    square = place_points(square, 1);
    faults += count_faults(level->routines);
  }
  for (int exponent = -80; exponent < 42; exponent++) {
    place_points(1.7F, ldexpf(1, exponent));
    faults += count_faults(level->routines);
  }
  printf("%d faults on %s\n", faults, level->name);
  return faults != 0;
}
