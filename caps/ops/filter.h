/* Filters across neighbouring cells, as scipy.ndimage computes them: the frame is mirrored about
 * its edges (d c b a | a b c d), and a window of n cells has n / 2 of them before its centre. */
#pragma once

#include "caps/operation.h"
#include "caps/view.h"

CM_BEGIN_DECLS

typedef enum {
  CM_FILTER_GAUSSIAN,
  CM_FILTER_BOX,
  CM_FILTER_MEDIAN,
  CM_FILTER_LAPLACIAN,
  CM_FILTER_SOBEL,
  CM_FILTER_KERNEL,
  CM_FILTER_BIN,
  CM_FILTER_REPAIR,
} CmFilter;

enum {
  CM_MAX_SIGMA = 256,
  CM_MAX_TAPS = 8 * CM_MAX_SIGMA + 1, /* and the largest box */
  CM_MAX_FLOAT_TAPS = 33,             /* longer sums are formed in double */
  CM_MAX_MEDIAN = 7,
  CM_MAX_KERNEL = 255,
  CM_MAX_BIN = 256, /* so that sums of 16-bit cells fit 32 bits */
};

/* A cell is invalid where it is outside `valid`, or in `mask`.
 *
 * The Gaussian, the box and the median use a window's valid cells, and leave an invalid centre
 * invalid. Repair replaces only invalid cells, by the median of the valid ones of the window that
 * lie in the frame. The median of an even number is the mean of the middle two, rounded to nearest
 * even. The rest make a cell invalid where one that it depends on is.
 *
 * An invalid result is NaN in a float type. An integer bin has its type's greatest value, which no
 * sum reaches. An integer median or repair keeps the cell, but moves it outside `valid` if it is
 * not, and any value is. */
typedef struct {
  CmView from;
  CmView to; /* of cm_filter_result(), plain but perhaps `swapped`; it holds the whole bins */
  CmFilter filter;
  int size;      /* box, bin; 3, 5 or 7 for the median and repair */
  double sigma;  /* Gaussian */
  CmView kernel; /* packed, finite float64; without data for the other filters */
  CmRange valid; /* in the type of `from` */
  CmView mask; /* without data, or a packed bitmap as uint8, the leftmost cell in the lowest bit */
} CmFilterJob;

CmType cm_filter_result(CmFilter filter, int size, CmType input);

/* The weights along either axis of a Gaussian or a box. Those of a box are a power of two, so that
 * its sums of integers are exact, and are then divided once. */
typedef struct {
  int count;
  double divisor;
  double weights[CM_MAX_TAPS];
} CmTaps;

void cm_filter_taps(const CmFilterJob *job, CmTaps *taps);

/* The cell that stands at any place along an axis of `size`. */
CM_SHARED int64_t cm_mirrored(int64_t place, int64_t size) {
  place = place < 0 ? ~place : place;
  if (place >= 2 * size)
    place %= 2 * size;
  return place < size ? place : 2 * size - 1 - place;
}

extern const CmOperationInfo cm_filter_operation;

CM_END_DECLS
