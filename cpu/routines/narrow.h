/* Sums and extremes of 8-bit and 16-bit cells. */
#pragma once

#include "cpu/routines/vector.h"

#if VECTOR_BYTES > 8

enum { SHORTS = VECTOR_BYTES / 2 };

typedef struct {
  Bytes min, max; /* of cells */
  Ints sums[CM_SWEEP_ROWS], small_squares;
  Longs squares, upper_squares; /* pairs of 32 bits summed as one number, and their upper ones */
} NarrowLanes;

/* Bytes are taken as unsigned and the others as signed, less this. */
SPECIALIZED int bias_of(CmType type) {
  return type == CM_UINT16 ? 0x8000 : type == CM_INT8 ? -0x80 : 0;
}

/* One vector of each row. Squares are of the cells themselves, with no bias. */
SPECIALIZED void add_bytes(NarrowLanes *lanes, CmType type, const char *cells, int64_t stride,
                           int rows, char *columns) {
  Shorts left = {0}, right = {0};
#pragma GCC unroll 4
  for (int row = 0; row < rows; row++, cells += stride) {
    Bytes values = *(const Bytes *)cells ^ (uint8_t)bias_of(type);
    lanes->min = unsigned_min(lanes->min, values);
    lanes->max = unsigned_max(lanes->max, values);
    lanes->sums[row] += gathered_bytes(values);
    Shorts first = (Shorts)load_widened(cells, type);
    Shorts second = (Shorts)load_widened(cells + SHORTS, type);
    lanes->small_squares += paired_products(first, first) + paired_products(second, second);
    left += first;
    right += second;
  }
  if (columns) {
    ((Shorts *)columns)[0] += left;
    ((Shorts *)columns)[1] += right;
  }
}

SPECIALIZED void add_shorts(NarrowLanes *lanes, CmType type, const char *cells, int64_t stride,
                            int rows, char *columns) {
  Ints left = {0}, right = {0};
#pragma GCC unroll 4
  for (int row = 0; row < rows; row++, cells += stride) {
    Shorts values = *(const Shorts *)cells ^ (uint16_t)bias_of(type);
    lanes->min = (Bytes)signed_min((Shorts)lanes->min, values);
    lanes->max = (Bytes)signed_max((Shorts)lanes->max, values);
    lanes->sums[row] += paired_products(values, (Shorts){0} + 1);
    Longs squares = (Longs)paired_products(values, values);
    lanes->squares += squares;
    lanes->upper_squares += squares >> 32;
    left += (Ints)load_widened(cells, type);
    right += (Ints)load_widened(cells + SHORTS, type);
  }
  if (columns) {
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

SPECIALIZED int64_t sum_of_squares(Longs pairs, Longs uppers) {
  Longs wide = pairs - (uppers << 32) + uppers;
  int64_t sum = 0;
  for (int i = 0; i < VECTOR_BYTES / 8; i++)
    sum += (int64_t)wide[i];
  return sum;
}

SPECIALIZED void finish_narrow(const NarrowLanes *lanes, CmType type, int rows, int64_t length,
                               CmSweep *sweep) {
  const int64_t bias = bias_of(type);
  int64_t sum = 0;
  int64_t squares =
      sum_of_ints(lanes->small_squares) + sum_of_squares(lanes->squares, lanes->upper_squares);
#pragma GCC unroll 4
  for (int row = 0; row < rows; row++) {
    sweep->row_sums[row].i = sum_of_ints(lanes->sums[row]) + length * bias;
    sum += sweep->row_sums[row].i;
  }
  Shorts mins = (Shorts)lanes->min, maxes = (Shorts)lanes->max;
  if (cm_type_size(type) == 1) {
    mins = signed_min(mins & UINT8_MAX, mins >> 8);
    maxes = signed_max(maxes & UINT8_MAX, maxes >> 8);
  } else {
    squares += bias * (2 * sum - rows * length * bias);
  }
  sweep->sums = (CmSums){.exact_sum = sum, .exact_squares = squares};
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
  const int64_t size = cm_type_size(type), bytes = block.width * size / VECTOR_BYTES * VECTOR_BYTES;
  const char *cells = block.cells;
  NarrowLanes lanes = {.min = (Bytes)((Shorts){0} + (uint16_t)(size == 1 ? UINT16_MAX : INT16_MAX)),
                       .max = (Bytes)((Shorts){0} + (uint16_t)(size == 1 ? 0 : 0x8000))};
  for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
    cm_fetch((const char *)block.ahead + at * rows, (int64_t)VECTOR_BYTES * rows);
    if (size == 1)
      add_bytes(&lanes, type, cells + at, block.stride, rows, columns ? columns + 2 * at : NULL);
    else
      add_shorts(&lanes, type, cells + at, block.stride, rows, columns ? columns + 2 * at : NULL);
  }
  finish_narrow(&lanes, type, rows, bytes / size, sweep);
  return (int)(bytes / size);
}

#else

SPECIALIZED int sweep_narrow(CmType type, const CmBlock block, int rows, char *columns,
                             CmSweep *sweep) {
  *sweep = (CmSweep){.min.i = INT64_MAX, .max.i = INT64_MIN};
  return 0;
}

#endif
