/* Extremes, and which cells are valid. A part of all.h. */

SPECIALIZED void TYPED(widen)(Cell cell, Rank *min, Rank *max) {
  Rank rank = TYPED(flip)(TYPED(bits)(cell));
  *min = rank < *min ? rank : *min;
  *max = rank > *max ? rank : *max;
}

/* The last block overlaps the one before, which leaves no cells for a slow loop. */
static void TYPED(extremes)(CmRun *run) {
  enum { BLOCK = 2 * REGISTER_BYTES / sizeof(Cell) };
  const Cell *cells = run->cells;
  const int length = run->length;
  Rank min = TYPED(last_rank)(), max = (Rank)~min, mins[BLOCK], maxes[BLOCK];
  if (length >= BLOCK) {
    FOR_EACH(lane, BLOCK) {
      mins[lane] = maxes[lane] = TYPED(flip)(TYPED(bits)(cells[length - BLOCK + lane]));
    }
    for (const Cell *block = cells; block < cells + length - BLOCK; block += BLOCK) {
      FOR_EACH(lane, BLOCK) {
        TYPED(widen)(block[lane], &mins[lane], &maxes[lane]);
      }
    }
    FOR_EACH(lane, BLOCK) {
      min = mins[lane] < min ? mins[lane] : min;
      max = maxes[lane] > max ? maxes[lane] : max;
    }
  }
  for (int i = 0; length < BLOCK && i < length; i++)
    TYPED(widen)(cells[i], &min, &max);
  run->min = TYPED(ranked_value)(min);
  run->max = TYPED(ranked_value)(max);
}

SPECIALIZED void TYPED(filter_with)(CmRun *run, const uint8_t *restrict inside, Cell low, Cell high,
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

static void TYPED(filter)(CmRun *run, const CmRange *range, void *cells, uint8_t *keep) {
  Cell low = TYPED(cell)(range->low), high = TYPED(cell)(range->high);
  if (run->keep)
    TYPED(filter_with)(run, run->keep, low, high, cells, keep);
  else
    TYPED(filter_with)(run, NULL, low, high, cells, keep);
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
      return -1;
  }
}
