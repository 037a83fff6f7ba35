/* Sums and extremes of 8-bit and 16-bit cells, in vectors of 16-bit numbers. */
#pragma once

#include "cpu/routines/vector.h"

#if VECTOR_BYTES > 8

enum { SHORTS = VECTOR_BYTES / 2 };

typedef struct {
  Shorts min, max;
  Ints sums[CM_SWEEP_ROWS], small_squares;
  Longs squares, upper_squares; /* pairs of 32 bits summed as one number, and their upper ones */
} NarrowLanes;

/* uint16 is taken as int16, less this. */
SPECIALIZED int bias_of(CmType type) {
  return type == CM_UINT16 ? 0x8000 : 0;
}

SPECIALIZED void add_shorts(NarrowLanes *lanes, CmType type, int row, Shorts values) {
  values ^= (uint16_t)bias_of(type);
  lanes->min = signed_min(lanes->min, values);
  lanes->max = signed_max(lanes->max, values);
  lanes->sums[row] += paired_products(values, (Shorts){0} + 1);
  Ints squares = paired_products(values, values);
  if (cm_type_size(type) == 1) {
    lanes->small_squares += squares;
  } else {
    lanes->squares += (Longs)squares;
    lanes->upper_squares += (Longs)squares >> 32;
  }
}

/* One vector of each row. */
SPECIALIZED void add_narrow(NarrowLanes *lanes, CmType type, const char *cells, int64_t stride,
                            int rows, char *columns) {
  bool bytes = cm_type_size(type) == 1;
  Shorts small = {0};
  Ints left = {0}, right = {0};
#pragma GCC unroll 4
  for (int row = 0; row < rows; row++, cells += stride) {
    Shorts values = bytes ? (Shorts)load_widened(cells, type) : *(const Shorts *)cells;
    add_shorts(lanes, type, row, values);
    if (bytes) {
      small += values;
    } else {
      left += (Ints)load_widened(cells, type);
      right += (Ints)load_widened(cells + SHORTS, type);
    }
  }
  if (columns && bytes) {
    *(Shorts *)columns += small;
  } else if (columns) {
    ((Ints *)columns)[0] += left;
    ((Ints *)columns)[1] += right;
  }
}

SPECIALIZED int32_t sum_of_ints(Ints ints) {
  uint32_t sum = 0;
  FOR_EACH(lane, VECTOR_BYTES / 4) {
    sum += ints[lane];
  }
  return (int32_t)sum;
}

SPECIALIZED void finish_narrow(const NarrowLanes *lanes, CmType type, int rows, int64_t length,
                               CmSweep *sweep) {
  const int64_t bias = bias_of(type);
  Longs wide = lanes->squares - (lanes->upper_squares << 32) + lanes->upper_squares;
  int64_t sum = 0, squares = sum_of_ints(lanes->small_squares);
  for (int i = 0; i < VECTOR_BYTES / 8; i++)
    squares += (int64_t)wide[i];
#pragma GCC unroll 4
  for (int row = 0; row < rows; row++) {
    sweep->row_sums[row].i = sum_of_ints(lanes->sums[row]) + length * bias;
    sum += sweep->row_sums[row].i;
  }
  sweep->sums = (CmSums){.exact_sum = sum,
                         .exact_squares = squares + bias * (2 * sum - rows * length * bias)};
  Shorts mins = lanes->min, maxes = lanes->max;
  int16_t min = INT16_MAX, max = INT16_MIN;
  FOR_EACH(lane, SHORTS) {
    min = (int16_t)mins[lane] < min ? (int16_t)mins[lane] : min;
    max = (int16_t)maxes[lane] > max ? (int16_t)maxes[lane] : max;
  }
  sweep->min.i = min + bias;
  sweep->max.i = max + bias;
}

/* Takes the whole vectors of each row, and returns how many cells those are. */
SPECIALIZED int sweep_narrow(CmType type, const CmBlock block, int rows, char *columns,
                             CmSweep *sweep) {
  const int64_t size = cm_type_size(type), taken = block.width / SHORTS * SHORTS;
  const char *cells = block.cells;
  NarrowLanes lanes = {.min = (Shorts){0} + INT16_MAX, .max = (Shorts){0} + 0x8000};
  for (int64_t at = 0; at < taken * size; at += SHORTS * size) {
    cm_fetch((const char *)block.ahead + at * rows, SHORTS * size * rows);
    add_narrow(&lanes, type, cells + at, block.stride, rows, columns ? columns + 2 * at : NULL);
  }
  finish_narrow(&lanes, type, rows, taken, sweep);
  return (int)taken;
}

#else

SPECIALIZED int sweep_narrow(CmType type, const CmBlock block, int rows, char *columns,
                             CmSweep *sweep) {
  *sweep = (CmSweep){.min.i = INT64_MAX, .max.i = INT64_MIN};
  return 0;
}

#endif
