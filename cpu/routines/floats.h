/* Sums of several rows of floats at once, in vectors of doubles. */
#pragma once

#include "cpu/routines/vector.h"

/* Half the usual lanes, so that those of all rows fit the registers. */
enum { SWEEP_LANES = LANES / 2, PARTS = SWEEP_LANES / DOUBLES };

typedef struct {
  Doubles rows[CM_SWEEP_ROWS][PARTS], distances[PARTS], squares[PARTS];
} FloatLanes;

/* Adds a cell of each row to each lane, from column `x` on. */
SPECIALIZED void add_floats(FloatLanes *lanes, CmType type, const CmBlock *block, int64_t x,
                            double pivot, double scale, double *columns) {
#pragma GCC unroll 8
  for (int part = 0; part < PARTS; part++, x += DOUBLES) {
    const char *cells = (const char *)block->cells + x * cm_type_size(type);
    Doubles values[CM_SWEEP_ROWS], distances[CM_SWEEP_ROWS], squares[CM_SWEEP_ROWS];
#pragma GCC unroll 4
    for (int row = 0; row < CM_SWEEP_ROWS; row++, cells += block->stride) {
      values[row] = type == CM_FLOAT32 ? load_floats(cells) : *(const Doubles *)cells;
      distances[row] =
          type == CM_FLOAT32 ? values[row] - pivot : values[row] * scale - pivot * scale;
      squares[row] = distances[row] * distances[row];
      lanes->rows[row][part] = add_aside(values[row], lanes->rows[row][part]);
    }
    lanes->squares[part] += (squares[0] + squares[1]) + (squares[2] + squares[3]);
    if (type != CM_FLOAT32)
      lanes->distances[part] += (distances[0] + distances[1]) + (distances[2] + distances[3]);
    if (columns)
      *(Doubles *)(columns + x) += (values[0] + values[1]) + (values[2] + values[3]);
  }
}

SPECIALIZED double sum_of_parts(const Doubles parts[PARTS]) {
  double terms[SWEEP_LANES];
#pragma GCC unroll 8
  for (int lane = 0; lane < SWEEP_LANES; lane++)
    terms[lane] = parts[lane / DOUBLES][lane % DOUBLES];
  return sum_of_eight(terms);
}
