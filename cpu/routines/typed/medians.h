/* Medians of lines of `Key`. filters.h includes this for each width. */

static void TYPED(to_keys)(const CmKeys *order, const void *from, int length, void *to) {
  Key sign = (Key)order->sign, magnitude = (Key)order->magnitude;
  for (int i = 0; i < length; i++)
    ((Key *)to)[i] = CM_KEY_OF(((const Key *)from)[i], sign, magnitude);
}

static void TYPED(from_keys)(const CmKeys *order, const void *from, int length, void *to) {
  Key sign = (Key)order->sign, magnitude = (Key)order->magnitude;
  for (int i = 0; i < length; i++)
    ((Key *)to)[i] = CM_BITS_OF(((const Key *)from)[i], sign, magnitude);
}

SPECIALIZED void TYPED(exchange)(Key *first, Key *second) {
  Key a = *first, b = *second;
  *first = a < b ? a : b;
  *second = a < b ? b : a;
}

/* Three keys or five. The compiler drops the exchanges whose results are not used. */
SPECIALIZED void TYPED(sort)(Key *keys, int count) {
  static const uint8_t three[][2] = {{0, 1}, {1, 2}, {0, 1}};
  static const uint8_t five[][2] = {{0, 1}, {3, 4}, {2, 4}, {2, 3}, {0, 3},
                                    {0, 2}, {1, 4}, {1, 3}, {1, 2}};
  int exchanges = count == 3 ? 3 : 9;
#pragma GCC unroll 9
  for (int i = 0; i < exchanges; i++) {
    const uint8_t *pair = count == 3 ? three[i] : five[i];
    TYPED(exchange)(keys + pair[0], keys + pair[1]);
  }
}

/* Of a square whose rows and columns are in order, the median is that of three keys on and beside
 * its rising diagonal. */
SPECIALIZED Key TYPED(middle)(Key square[5][5], int size) {
  Key three[3] = {square[0][2], square[1][1], square[2][0]};
  if (size == 5) {
    Key diagonal[5] = {square[0][4], square[1][3], square[2][2], square[3][1], square[4][0]};
    TYPED(sort)(diagonal, 5);
    three[0] = square[0][3];
    three[1] = diagonal[2];
    three[2] = square[1][4];
#pragma GCC unroll 3
    for (int i = 1; i < 4; i++) {
      TYPED(exchange)(&square[i][3 - i], &three[0]);
      TYPED(exchange)(&three[2], &square[i + 1][4 - i]);
    }
  }
  TYPED(sort)(three, 3);
  return three[1];
}

/* Each column is sorted once, for all the windows that have it. */
SPECIALIZED void TYPED(small_medians)(const void *const *lines, int size, int length, Key *to) {
  enum { RUN = 1024 };
  _Alignas(CM_CACHE_LINE) Key ranks[5][RUN + CM_FILTER_BLOCK];
  for (int x = 0; x < length; x += RUN) {
    int run = (int)cm_min(RUN, length - x);
    const Key *rows[5];
    for (int row = 0; row < size; row++)
      rows[row] = (const Key *)lines[row] + x;
#pragma GCC ivdep
    for (int i = 0; i < (run + 63) / 32 * 32; i++) {
      Key column[5];
#pragma GCC unroll 5
      for (int row = 0; row < size; row++)
        column[row] = rows[row][i];
      TYPED(sort)(column, size);
#pragma GCC unroll 5
      for (int row = 0; row < size; row++)
        ranks[row][i] = column[row];
    }
#pragma GCC ivdep
    for (int i = 0; i < (run + 31) / 32 * 32; i++) {
      Key square[5][5];
#pragma GCC unroll 5
      for (int row = 0; row < size; row++) {
#pragma GCC unroll 5
        for (int u = 0; u < size; u++)
          square[row][u] = ranks[row][i + u];
        TYPED(sort)(square[row], size);
      }
      to[x + i] = TYPED(middle)(square, size);
    }
  }
}

/* Sorts whole windows, a block of them side by side. */
static void TYPED(large_medians)(const void *const *lines, int length, Key *to) {
  enum { SIZE = CM_MAX_MEDIAN, ITEMS = SIZE * SIZE, MOST_EXCHANGES = 400 };
  uint8_t pairs[MOST_EXCHANGES][2];
  int count = 0;
  CM_FOR_EACH_EXCHANGE(ITEMS, i, j) {
    pairs[count][0] = (uint8_t)i;
    pairs[count++][1] = (uint8_t)j;
  }
  _Alignas(CM_CACHE_LINE) Key items[ITEMS][CM_FILTER_BLOCK];
  for (int x = 0; x < length; x += CM_FILTER_BLOCK) {
    for (int i = 0; i < ITEMS; i++)
      memcpy(items[i], (const Key *)lines[i / SIZE] + x + i % SIZE, sizeof *items);
    for (int k = 0; k < count; k++) {
      Key *first = items[pairs[k][0]], *second = items[pairs[k][1]];
#pragma GCC ivdep
      for (int i = 0; i < CM_FILTER_BLOCK; i++)
        TYPED(exchange)(first + i, second + i);
    }
    memcpy(to + x, items[ITEMS / 2], sizeof *items);
  }
}

static void TYPED(medians)(const void *const *lines, int size, int length, void *to) {
  if (size == 3)
    TYPED(small_medians)(lines, 3, length, to);
  else if (size == 5)
    TYPED(small_medians)(lines, 5, length, to);
  else
    TYPED(large_medians)(lines, length, to);
}

#undef TYPED
#undef Key
