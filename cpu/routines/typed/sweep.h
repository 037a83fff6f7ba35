/* Several rows in one pass. A part of all.h. */

SPECIALIZED const Cell *TYPED(row)(const CmBlock *block, int row) {
  return (const Cell *)((const char *)block->cells + row * block->stride);
}

SPECIALIZED void TYPED(sweep_integers)(const CmBlock *block, Column *columns, CmSweep *sweep) {
  *sweep = (CmSweep){.min.i = INT64_MAX, .max.i = INT64_MIN};
  int taken =
      sizeof(Cell) <= 2 ? sweep_narrow(TYPE, *block, CM_SWEEP_ROWS, (char *)columns, sweep) : 0;
  for (int row = 0; taken < block->width && row < CM_SWEEP_ROWS; row++) {
    CmRun rest = {.cells = TYPED(row)(block, row) + taken, .length = block->width - taken};
    TYPED(extremes)(&rest);
    sweep->min.i = cm_min(sweep->min.i, rest.min.i);
    sweep->max.i = cm_max(sweep->max.i, rest.max.i);
    sweep->row_sums[row].i += TYPED(exact_sums)(rest.cells, rest.length, &sweep->sums);
    if (columns)
      TYPED(profile)(rest.cells, rest.length, columns + taken);
  }
}

SPECIALIZED void TYPED(widen_numbers)(Cell cell, Cell *min, Cell *max) {
  *min = *min < cell ? *min : cell;
  *max = *max > cell ? *max : cell;
}

SPECIALIZED void TYPED(sweep_floats)(const CmBlock block, double scale, Column *columns,
                                     CmSweep *sweep) {
  enum { STEP = 16 };
  const Cell pivot = *(const Cell *)block.cells;
  Cell mins[STEP], maxes[STEP], min = pivot, max = pivot;
  FloatLanes lanes = {0};
  FOR_EACH(lane, STEP) {
    mins[lane] = maxes[lane] = pivot;
  }
  int64_t x = 0;
  for (; x + STEP <= block.width; x += STEP) {
    cm_fetch((const Cell *)block.ahead + x * CM_SWEEP_ROWS, sizeof(Cell[CM_SWEEP_ROWS][STEP]));
    add_floats(&lanes, TYPE, &block, x, (double)pivot, scale, (double *)columns);
    add_floats(&lanes, TYPE, &block, x + SWEEP_LANES, (double)pivot, scale, (double *)columns);
    FOR_EACH(lane, STEP) {
#pragma GCC unroll 4
      for (int row = 0; row < CM_SWEEP_ROWS; row++)
        TYPED(widen_numbers)(TYPED(row)(&block, row)[x + lane], &mins[lane], &maxes[lane]);
    }
  }
  for (int half = STEP / 2; half > 0; half /= 2) {
    for (int lane = 0; lane < half; lane++) {
      mins[lane] = mins[lane + half] < mins[lane] ? mins[lane + half] : mins[lane];
      maxes[lane] = maxes[lane + half] > maxes[lane] ? maxes[lane + half] : maxes[lane];
    }
  }
  min = mins[0];
  max = maxes[0];
  *sweep = (CmSweep){.sums.distances = sum_of_parts(lanes.distances),
                     .sums.squares = sum_of_parts(lanes.squares)};
#pragma GCC unroll 4
  for (int row = 0; row < CM_SWEEP_ROWS; row++) {
    double sum = sum_of_parts(lanes.rows[row]);
    for (int64_t i = x; i < block.width; i++) {
      Cell cell = TYPED(row)(&block, row)[i];
      TYPED(add_spread)
      (cell, pivot, scale, true, &sum, &sweep->sums.distances, &sweep->sums.squares);
      TYPED(widen_numbers)(cell, &min, &max);
      if (columns)
        columns[i] += (Column)cell;
    }
    sweep->row_sums[row].f = sum;
    sweep->sums.sum += sum;
  }
  sweep->min.f = (double)min;
  sweep->max.f = (double)max;
  TYPED(finish_spread)(pivot, CM_SWEEP_ROWS * block.width, &sweep->sums);
}

static void TYPED(sweep)(const CmBlock *block, double scale, void *columns, CmSweep *sweep) {
  if (cm_type_is_exact(TYPE) && columns)
    TYPED(sweep_integers)(block, columns, sweep);
  else if (cm_type_is_exact(TYPE))
    TYPED(sweep_integers)(block, NULL, sweep);
  else if (cm_type_is_float(TYPE) && columns)
    TYPED(sweep_floats)(*block, scale, columns, sweep);
  else if (cm_type_is_float(TYPE))
    TYPED(sweep_floats)(*block, scale, NULL, sweep);
}
