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
    values[i] = TYPED(number)(cells[i]);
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
