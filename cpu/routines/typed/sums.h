/* Sums, profiles and moments. A part of all.h. */

/* Adds to the sums, and returns that of these cells. */
SPECIALIZED int64_t TYPED(exact_sums)(const Cell *cells, int length, CmSums *sums) {
  int64_t sum = 0;
  uint64_t low = 0, high = 0;
  for (int i = 0; i < length; i++) {
    uint64_t square = (uint64_t)((int64_t)cells[i]) * (uint64_t)((int64_t)cells[i]);
    sum += (int64_t)cells[i];
    low += square & UINT32_MAX;
    high += square >> 32;
  }
  sums->exact_sum += sum;
  sums->exact_squares += ((CmUint128)high << 32) + low;
  return sum;
}

SPECIALIZED CmInt128 TYPED(wide_sum)(const Cell *cells, int length) {
  int64_t low = 0, high = 0;
  for (int i = 0; i < length; i++) {
    low += (int64_t)((uint64_t)cells[i] & UINT32_MAX);
    high += TYPED(is)(CM_UINT64) ? (int64_t)((uint64_t)cells[i] >> 32) : (int64_t)cells[i] >> 32;
  }
  return (CmInt128)high * (INT64_C(1) << 32) + low;
}

/* An integer must not be below the pivot. */
SPECIALIZED double TYPED(distance)(Cell cell, Cell pivot, double scale) {
  if (!cm_type_is_float(TYPE))
    return double_of_long((uint64_t)cell - (uint64_t)pivot, false);
  return TYPED(is)(CM_FLOAT64) ? (double)cell * scale - (double)pivot * scale
                               : (double)cell - (double)pivot;
}

SPECIALIZED void TYPED(add_spread)(Cell cell, Cell pivot, double scale, bool kept, double *sum,
                                   double *distances, double *squares) {
  double distance = TYPED(distance)(cell, pivot, scale);
  distance = (CmValue){.u = (CmValue){.f = distance}.u & (0 - (uint64_t)kept)}.f;
  if (cm_type_is_float(TYPE))
    *sum += (double)cell;
  if (!TYPED(is)(CM_FLOAT32))
    *distances += distance;
  *squares += distance * distance;
}

/* Where float32 values lie close together, their sum and this product are both exact. */
SPECIALIZED void TYPED(finish_spread)(Cell pivot, int count, CmSums *sums) {
  if (TYPED(is)(CM_FLOAT32))
    sums->distances = sums->sum - (double)pivot * count;
}

SPECIALIZED CmSums TYPED(spread_sums)(const CmRun *run, const Rank *keep, double scale,
                                      const Cell *ahead) {
  const Cell *cells = run->cells, pivot = TYPED(cell)(run->min);
  const int64_t length = run->length;
  double sum[LANES] = {0}, distances[LANES] = {0}, squares[LANES] = {0};
  int64_t i = 0;
  for (; i + LANES <= length; i += LANES) {
    cm_fetch(ahead + i, LANES * sizeof(Cell));
    FOR_EACH(lane, LANES) {
      TYPED(add_spread)
      (cells[i + lane], pivot, scale, !keep || keep[i + lane], &sum[lane], &distances[lane],
       &squares[lane]);
    }
  }
  CmSums all = {.sum = sum_of_lanes(sum),
                .distances = sum_of_lanes(distances),
                .squares = sum_of_lanes(squares)};
  for (; i < length; i++) {
    TYPED(add_spread)
    (cells[i], pivot, scale, !keep || keep[i], &all.sum, &all.distances, &all.squares);
  }
  TYPED(finish_spread)(pivot, run->count, &all);
  return all;
}

static void TYPED(sums)(const CmRun *run, double scale, const void *ahead, CmSums *sums) {
  if (cm_type_is_exact(TYPE)) {
    CmSweep sweep = {0};
    CmBlock row = {run->cells, ahead, 0, run->length};
    int taken = sizeof(Cell) <= 2 ? sweep_narrow(TYPE, row, 1, NULL, &sweep) : 0;
    TYPED(exact_sums)((const Cell *)run->cells + taken, run->length - taken, &sweep.sums);
    *sums = sweep.sums;
  } else if (run->keep) {
    Rank keep[CM_BATCH]; /* bytes in the loop would hold its vectors to 16 of them */
    for (int i = 0; i < run->length; i++)
      keep[i] = (Rank)run->keep[i];
    *sums = TYPED(spread_sums)(run, keep, scale, ahead);
  } else {
    *sums = TYPED(spread_sums)(run, NULL, scale, ahead);
  }
  if (TYPED(is)(CM_UINT64) || TYPED(is)(CM_INT64))
    sums->exact_sum = TYPED(wide_sum)(run->cells, run->length);
}

static CmValue TYPED(profile)(const void *from, int length, void *to) {
  const Cell *restrict cells = from;
  Column *restrict columns = to;
  Sum sum = 0;
  int i = 0;
  if (!cm_type_is_exact(TYPE)) {
    double lanes[LANES] = {0};
    for (; i + LANES <= length; i += LANES) {
      FOR_EACH(lane, LANES) {
        lanes[lane] += TYPED(number)(cells[i + lane]);
        columns[i + lane] += (Column)TYPED(number)(cells[i + lane]);
      }
    }
    sum = (Sum)sum_of_lanes(lanes);
  }
  for (; i < length; i++) {
    sum += (Sum)cells[i];
    columns[i] += (Column)cells[i];
  }
  return cm_type_is_exact(TYPE) ? (CmValue){.i = (int64_t)sum} : (CmValue){.f = (double)sum};
}

/* A loop that names the members of unions would not be vectorized. */
static void TYPED(add_columns)(const void *from, int length, CmValue *sums) {
  const Column *restrict columns = from;
  int64_t *restrict whole = &sums->i;
  double *restrict real = &sums->f;
  for (int i = 0; i < length; i++) {
    if (cm_type_is_exact(TYPE))
      whole[i] += (int64_t)columns[i];
    else
      real[i] += (double)columns[i];
  }
}

SPECIALIZED void TYPED(exact_moments)(const Cell *cells, int length, CmValue sums[3]) {
  Sum w = 0;
  int64_t wx = 0, wxx = 0;
  for (int x = 0; x < length; x++) {
    Sum product = (Sum)cells[x] * x;
    w += (Sum)cells[x];
    wx += (int64_t)product;
    wxx += (int64_t)product * x;
  }
  sums[0].i = (int64_t)w;
  sums[1].i = wx;
  sums[2].i = wxx;
}

static void TYPED(moments)(const void *from, int length, double first_x, double scale,
                           CmValue sums[3]) {
  const Cell *cells = from;
  if (cm_type_is_exact(TYPE)) {
    TYPED(exact_moments)(cells, length, sums);
    return;
  }
  double w[LANES] = {0}, wx[LANES] = {0}, wxx[LANES] = {0};
  int i = 0;
  for (; i + LANES <= length; i += LANES) {
    FOR_EACH(lane, LANES) {
      double weight = TYPED(number)(cells[i + lane]) * scale, x = first_x + (i + lane);
      w[lane] += weight;
      wx[lane] += weight * x;
      wxx[lane] += weight * x * x;
    }
  }
  sums[0].f = sum_of_lanes(w);
  sums[1].f = sum_of_lanes(wx);
  sums[2].f = sum_of_lanes(wxx);
  for (; i < length; i++) {
    double weight = (double)cells[i] * scale, x = first_x + i;
    sums[0].f += weight;
    sums[1].f += weight * x;
    sums[2].f += weight * x * x;
  }
}
