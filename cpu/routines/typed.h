/* The loops over cells of one type. Included once for each, with these defined:
 *   TYPED(name)  the function's name for the type
 *   TYPE, Cell   its CmType, and its C type
 *   Rank         an integer type of the same size, which for an integer is Cell
 *   Column       what holds the sum of CM_COLUMN_ROWS cells
 *   Sum          what holds the sum of CM_BATCH cells, for the exact types */

SPECIALIZED CmValue TYPED(value)(Cell cell) {
  return cm_type_is_float(TYPE) ? (CmValue){.f = (double)cell}
         : TYPE == CM_UINT64    ? (CmValue){.u = (uint64_t)cell}
                                : (CmValue){.i = (int64_t)cell};
}

SPECIALIZED Cell TYPED(cell)(CmValue value) {
  return cm_type_is_float(TYPE) ? (Cell)value.f : (Cell)value.i;
}

SPECIALIZED Rank TYPED(last_rank)(void) {
  return (Rank)(UINT64_MAX >> (64 - 8 * sizeof(Rank) + cm_type_is_signed(TYPE)));
}

/* Turns a float's bits into an integer in the same order, with NaN at both ends, and back. */
SPECIALIZED Rank TYPED(flip)(Rank bits) {
  if (!cm_type_is_float(TYPE))
    return bits;
  return (Rank)(bits ^ ((bits >> (8 * sizeof(Rank) - 1)) & TYPED(last_rank)()));
}

SPECIALIZED Rank TYPED(bits)(Cell cell) {
  Rank bits;
  memcpy(&bits, &cell, sizeof bits);
  return bits;
}

SPECIALIZED CmValue TYPED(ranked_value)(Rank rank) {
  Rank bits = TYPED(flip)(rank);
  Cell cell;
  memcpy(&cell, &bits, sizeof cell);
  return TYPED(value)(cell);
}

static void TYPED(extremes)(CmRun *run) {
  const Cell *cells = run->cells;
  Rank min = TYPED(last_rank)(), max = (Rank)~min;
  for (int i = 0; i < run->length; i++) {
    Rank rank = TYPED(flip)(TYPED(bits)(cells[i]));
    min = rank < min ? rank : min;
    max = rank > max ? rank : max;
  }
  run->min = TYPED(ranked_value)(min);
  run->max = TYPED(ranked_value)(max);
}

SPECIALIZED void TYPED(sieve_with)(CmRun *run, const uint8_t *restrict inside, Cell low, Cell high,
                                   Cell *restrict kept, uint8_t *restrict keep) {
  const Cell *restrict cells = run->cells;
  const Rank last = TYPED(last_rank)(), first = (Rank)~last;
  Rank min = last, max = first;
  int length = run->length;
  uint16_t count = 0;
  for (int i = 0; i < length; i++) {
    Cell cell = cells[i];
    uint8_t valid = (cell >= low) & (cell <= high) & (inside ? inside[i] : 1);
    Rank mask = (Rank)(0 - (Rank)valid), bits = TYPED(bits)(cell) & mask;
    Rank for_min = TYPED(flip)(bits) | (last & ~mask),
         for_max = TYPED(flip)(bits) | (first & ~mask);
    min = for_min < min ? for_min : min;
    max = for_max > max ? for_max : max;
    memcpy(&kept[i], &bits, sizeof bits);
    keep[i] = valid;
    count += valid;
  }
  *run = (CmRun){kept,  count < length ? keep : NULL, length,
                 count, TYPED(ranked_value)(min),     TYPED(ranked_value)(max)};
}

static void TYPED(sieve)(CmRun *run, const CmRange *range, void *cells, uint8_t *keep) {
  Cell low = TYPED(cell)(range->low), high = TYPED(cell)(range->high);
  if (run->keep)
    TYPED(sieve_with)(run, run->keep, low, high, cells, keep);
  else
    TYPED(sieve_with)(run, NULL, low, high, cells, keep);
}

static int TYPED(find)(const CmRun *run, CmValue value) {
  enum { BLOCK = 64 };
  const Cell *cells = run->cells, wanted = TYPED(cell)(value);
  for (int first = 0;; first += BLOCK) {
    int end = (int)cm_min(first + BLOCK, run->length);
    Rank matches = 0;
    for (int i = first; i < end; i++)
      matches |= cells[i] == wanted;
    for (int i = first; matches && i < end; i++) {
      if (cells[i] == wanted && (!run->keep || run->keep[i]))
        return i;
    }
    if (end == run->length)
      return 0;
  }
}

SPECIALIZED void TYPED(exact_sums)(const Cell *cells, int length, CmSums *sums) {
  Sum sum = 0;
  uint32_t small = 0;
  uint64_t low = 0, high = 0;
  for (int i = 0; i < length; i++) {
    sum += (Sum)cells[i];
    if (sizeof(Cell) == 1) {
      small += (uint32_t)((int16_t)cells[i] * (int16_t)cells[i]);
    } else if (sizeof(Cell) == 2) {
      low += (uint32_t)((uint32_t)cells[i] * (uint32_t)cells[i]);
    } else {
      uint64_t square = (uint64_t)cells[i] * (uint64_t)cells[i];
      low += square & UINT32_MAX;
      high += square >> 32;
    }
  }
  sums->exact_sum += (int64_t)sum;
  sums->exact_squares += ((CmUint128)high << 32) + low + small;
}

SPECIALIZED CmInt128 TYPED(wide_sum)(const Cell *cells, int length) {
  int64_t low = 0, high = 0;
  for (int i = 0; i < length; i++) {
    low += (int64_t)((uint64_t)cells[i] & UINT32_MAX);
    high += TYPE == CM_UINT64 ? (int64_t)((uint64_t)cells[i] >> 32) : (int64_t)cells[i] >> 32;
  }
  return (CmInt128)high * (INT64_C(1) << 32) + low;
}

/* Of a cell that is not below the pivot. */
SPECIALIZED double TYPED(distance)(Cell cell, Cell pivot, double scale) {
  if (!cm_type_is_float(TYPE))
    return (double)((uint64_t)cell - (uint64_t)pivot);
  return TYPE == CM_FLOAT64 ? (double)cell * scale - (double)pivot * scale
                            : (double)cell - (double)pivot;
}

SPECIALIZED void TYPED(spread_sums)(const CmRun *run, const uint8_t *keep, double scale,
                                    const Cell *ahead, CmSums *sums) {
  const Cell *cells = run->cells, pivot = TYPED(cell)(run->min);
  double sum[LANES] = {0}, distances[LANES] = {0}, squares[LANES] = {0};
  int i = 0;
  for (; i + LANES <= run->length; i += LANES) {
    for (size_t line = 0; line < LANES * sizeof(Cell); line += CACHE_LINE)
      __builtin_prefetch((const char *)(ahead + i) + line);
    FOR_EACH_LANE(lane) {
      double distance = TYPED(distance)(cells[i + lane], pivot, scale);
      distance = !keep || keep[i + lane] ? distance : 0;
      sum[lane] += cm_type_is_float(TYPE) ? (double)cells[i + lane] : 0;
      distances[lane] += distance;
      squares[lane] += distance * distance;
    }
  }
  *sums = (CmSums){.sum = sum_of_lanes(sum),
                   .distances = sum_of_lanes(distances),
                   .squares = sum_of_lanes(squares)};
  for (; i < run->length; i++) {
    double distance = !keep || keep[i] ? TYPED(distance)(cells[i], pivot, scale) : 0;
    sums->sum += cm_type_is_float(TYPE) ? (double)cells[i] : 0;
    sums->distances += distance;
    sums->squares += distance * distance;
  }
}

static void TYPED(sums)(const CmRun *run, double scale, const void *ahead, CmSums *sums) {
  if (cm_type_is_exact(TYPE)) {
    TYPED(exact_sums)(run->cells, run->length, sums);
    return;
  }
  if (run->keep)
    TYPED(spread_sums)(run, run->keep, scale, ahead, sums);
  else
    TYPED(spread_sums)(run, NULL, scale, ahead, sums);
  if (!cm_type_is_float(TYPE))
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
      FOR_EACH_LANE(lane) {
        lanes[lane] += (double)cells[i + lane];
        columns[i + lane] += (Column)cells[i + lane];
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

static void TYPED(add_columns)(const void *from, int length, CmValue *restrict sums) {
  const Column *restrict columns = from;
  for (int i = 0; i < length; i++) {
    if (cm_type_is_exact(TYPE))
      sums[i].i += (int64_t)columns[i];
    else
      sums[i].f += (double)columns[i];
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
    FOR_EACH_LANE(lane) {
      double weight = (double)cells[i + lane] * scale, x = first_x + (i + lane);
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

SPECIALIZED uint64_t TYPED(key)(Cell cell) {
  return cm_key_of(TYPE, TYPED(value)(cell));
}

static void TYPED(keys)(const CmRun *run, uint64_t *restrict keys) {
  const Cell *cells = run->cells;
  const uint8_t *keep = run->keep;
  int length = run->length;
  for (int i = 0; i < length; i++)
    keys[i] = TYPED(key)(cells[i]);
  for (int i = 0, kept = 0; keep && i < length; i++) {
    keys[kept] = keys[i];
    kept += keep[i];
  }
}

static void TYPED(tally)(const CmRun *run, uint64_t base, int any_shift,
                         uint32_t *restrict counts) {
  const Cell *cells = run->cells;
  const uint8_t *keep = run->keep;
  int length = run->length, shift = sizeof(Cell) > 2 ? any_shift : 0;
  uint64_t least = (cm_key_of(TYPE, run->min) - base) >> shift;
  if (least == (cm_key_of(TYPE, run->max) - base) >> shift) {
    counts[least] += (uint32_t)run->count;
  } else if (keep) {
    for (int i = 0; i < length; i++)
      counts[((TYPED(key)(cells[i]) - base) >> shift) * keep[i]] += keep[i];
  } else {
#pragma GCC unroll 4
    for (int i = 0; i < length; i++)
      counts[(TYPED(key)(cells[i]) - base) >> shift]++;
  }
}

static void TYPED(to_doubles)(const void *from, int length, double *restrict values) {
  const Cell *restrict cells = from;
  for (int i = 0; i < length; i++)
    values[i] = (double)cells[i];
}

SPECIALIZED Cell TYPED(rounded)(double value) {
  if (cm_type_is_float(TYPE))
    return (Cell)value;
  const Rank last = TYPED(last_rank)();
  const double least = (double)(Rank)~last, greatest = (double)last;
  value = value == value ? value : 0;
  value = value > least ? value : least;
  if (sizeof(Cell) == 8) /* `greatest` was rounded up, out of the type */
    return value < greatest ? (Cell)rint(value) : (Cell)last;
  value = value < greatest ? value : greatest;
  /* The sum's last place is 1, so adding rounds and leaves the integer in the low bits. */
  return (Cell)(CmValue){.f = value + 0x1.8p52}.i;
}

static void TYPED(from_doubles)(const double *restrict values, int length, void *to) {
  Cell *restrict cells = to;
  for (int i = 0; i < length; i++)
    cells[i] = TYPED(rounded)(values[i]);
}

enum { TYPED(column_size) = sizeof(Column) };

#undef TYPED
#undef TYPE
#undef Cell
#undef Rank
#undef Column
#undef Sum
