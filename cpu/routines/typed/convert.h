/* Cells as keys and as doubles. A part of all.h. */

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

SPECIALIZED void TYPED(tally_bytes)(const Cell *cells, int length, uint64_t base, int shift,
                                    const CmCounters *counters) {
  uint8_t *bytes = cm_counters_bytes(counters);
  for (int i = 0; i < length; i++) {
    uint64_t index = (TYPED(key)(cells[i]) - base) >> shift;
    if (++bytes[index] == 0)
      cm_counters_carry(counters, index);
  }
}

static void TYPED(tally)(const CmRun *run, uint64_t base, int any_shift,
                         const CmCounters *counters) {
  enum { CLOSE_BUCKETS = 16384 };
  const Cell *cells = run->cells;
  const uint8_t *keep = run->keep;
  int length = run->length, shift = sizeof(Cell) > 2 ? any_shift : 0;
  uint64_t least = (cm_key_of(TYPE, run->min) - base) >> shift;
  uint64_t greatest = (cm_key_of(TYPE, run->max) - base) >> shift;
  if (!keep && greatest - least >= CLOSE_BUCKETS) {
    TYPED(tally_bytes)(cells, length, base, shift, counters);
    return;
  }
  uint32_t *restrict counts = cm_counters_words(counters, least, greatest);
  if (least == greatest) {
    counts[least] += (uint32_t)run->count;
  } else if (keep) {
    for (int i = 0; i < length; i++)
      counts[least + (((TYPED(key)(cells[i]) - base) >> shift) - least) * keep[i]] += keep[i];
  } else {
#pragma GCC unroll 4
    for (int i = 0; i < length; i++)
      counts[(TYPED(key)(cells[i]) - base) >> shift]++;
  }
}

static void TYPED(to_doubles)(const void *from, int length, double *restrict values) {
  const Cell *restrict cells = from;
  for (int i = 0; i < length; i++)
    values[i] = TYPED(number)(cells[i]);
}

SPECIALIZED Cell TYPED(rounded)(double value, double least, double greatest) {
  if (cm_type_is_float(TYPE))
    return (Cell)value;
  if (sizeof(Cell) == 8) /* `greatest` was rounded up, out of the type */
    return value >= greatest ? (Cell)TYPED(last_rank)()
           : value == value  ? (Cell)rint(value > least ? value : least)
                             : 0;
  if (cm_type_is_signed(TYPE))
    value = !isnan(value) ? value : 0;
  value = rint(value);
  value = value > least ? value : least;
  value = value < greatest ? value : greatest;
  /* AVX2 converts to int32 alone; a sum whose last place is 1 has the rest in its low bits. */
  return TYPED(is)(CM_UINT32) ? (Cell)(CmValue){.f = value + 0x1p52}.u : (Cell)(int32_t)value;
}

static void TYPED(from_doubles)(const double *restrict values, int length, void *to) {
  Cell *restrict cells = to;
  /* As constants, the limits would become branches and not minima. */
  const double least = cm_value_to_double(TYPE, cm_type_least(TYPE));
  const double greatest = cm_value_to_double(TYPE, cm_type_greatest(TYPE));
  for (int i = 0; i < length; i++)
    cells[i] = TYPED(rounded)(values[i], least, greatest);
}
