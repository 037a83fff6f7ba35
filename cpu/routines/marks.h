/* Tests of cells whose outcomes are bits, the first cell's in the lowest. */
#pragma once

#include "cpu/routines/vector.h"

enum { MARK_RUN = 64 };

/* Each flag is 0 or 255. */
SPECIALIZED uint64_t packed_flags(const uint8_t flags[MARK_RUN]) {
#ifdef __AVX2__
  const __m256i *halves = (const __m256i *)flags;
  return (uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256(halves)) |
         (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256(halves + 1)) << 32;
#else
  uint64_t bits = 0;
  for (int i = 0; i < MARK_RUN; i += 8) {
    uint64_t eight;
    memcpy(&eight, flags + i, sizeof eight);
    bits |= (eight & UINT64_C(0x8040201008040201)) * UINT64_C(0x0101010101010101) >> 56 << i;
  }
  return bits;
#endif
}

/* An integer is inside where its distance from `low`, which wraps, is at most that of `high`. */
#define WITHIN(Unsigned)                                                                           \
  ((Unsigned)(((const Unsigned *)cells)[i] - (Unsigned)range.low.u) <=                             \
   (Unsigned)(range.high.u - range.low.u))
#define BETWEEN(Real)                                                                              \
  ((((const Real *)cells)[i] >= (Real)range.low.f) &                                               \
   (((const Real *)cells)[i] <= (Real)range.high.f))

SPECIALIZED uint64_t mark_run(CmType type, const void *cells, int length, CmRange range) {
  uint8_t flags[MARK_RUN] = {0};
  FOR_EACH(i, length) {
    bool inside = type == CM_FLOAT32   ? BETWEEN(float)
                  : type == CM_FLOAT64 ? BETWEEN(double)
                  : type == CM_UINT8   ? WITHIN(uint8_t)
                  : type == CM_UINT16  ? WITHIN(uint16_t)
                  : type == CM_UINT32  ? WITHIN(uint32_t)
                                       : WITHIN(uint64_t);
    flags[i] = inside ? UINT8_MAX : 0;
  }
  return packed_flags(flags);
}

#undef WITHIN
#undef BETWEEN

SPECIALIZED void mark_typed(CmType type, const char *cells, int length, CmRange range,
                            uint64_t *bits) {
  enum { LEAD_BYTES = 4096 };
  const int64_t bytes = (int64_t)MARK_RUN * cm_type_size(type);
  for (; length >= MARK_RUN; length -= MARK_RUN, cells += bytes) {
    cm_fetch((const void *)((uintptr_t)cells + LEAD_BYTES), bytes);
    *bits++ = mark_run(type, cells, MARK_RUN, range);
  }
  if (length > 0)
    *bits = mark_run(type, cells, length, range);
}

static void mark_range(CmType type, const void *cells, int length, const CmRange *range,
                       uint64_t *bits) {
  if (cm_value_less(type, range->high, range->low))
    memset(bits, 0, (size_t)cm_divide_up(length, MARK_RUN) * sizeof *bits);
  else if (type == CM_FLOAT32)
    mark_typed(CM_FLOAT32, cells, length, *range, bits);
  else if (type == CM_FLOAT64)
    mark_typed(CM_FLOAT64, cells, length, *range, bits);
  else if (cm_type_size(type) == 1)
    mark_typed(CM_UINT8, cells, length, *range, bits);
  else if (cm_type_size(type) == 2)
    mark_typed(CM_UINT16, cells, length, *range, bits);
  else if (cm_type_size(type) == 4)
    mark_typed(CM_UINT32, cells, length, *range, bits);
  else
    mark_typed(CM_UINT64, cells, length, *range, bits);
}

/* The sums of `count` arrays, or of their squares, in order. They run on to a multiple of 32. */
SPECIALIZED void sum_arrays(const double *const *arrays, int count, bool squared, int length,
                            double *sums) {
  enum { VECTORS = 4 };
  for (int first = 0; first < length; first += VECTORS * DOUBLES) {
    Doubles totals[VECTORS] = {0};
    for (int i = 0; i < count; i++) {
      const Doubles *terms = (const Doubles *)(arrays[i] + first);
      for (int j = 0; j < VECTORS; j++) {
        Doubles term = terms[j];
        if (squared)
          term *= term;
        totals[j] += term;
      }
    }
    for (int j = 0; j < VECTORS; j++)
      ((Doubles *)(sums + first))[j] = totals[j];
  }
}

SPECIALIZED void sum_windows(const double *const *rows, int window, int length, double *sums) {
  double columns[CM_WINDOW_ROW];
  const double *shifted[CM_DISPERSION_MAX_WINDOW];
  sum_arrays(rows, window, false, length + window - 1, columns);
  for (int i = 0; i < window; i++)
    shifted[i] = columns + i;
  sum_arrays(shifted, window, false, length, sums);
}

/* Few cells stand out, and only their windows' squares are summed across. */
static void mark_strong(const CmDispersion *test, const CmWindowRows *rows, int length,
                        uint64_t *bits) {
  const CmDispersion own = *test;
  const int padded = (int)cm_divide_up(length, MARK_RUN) * MARK_RUN;
  double counts[CM_WINDOW_RUN], sums[CM_WINDOW_RUN], column_squares[CM_WINDOW_ROW];
  sum_windows(rows->flags, own.window, padded, counts);
  sum_windows(rows->values, own.window, padded, sums);
  sum_arrays(rows->values, own.window, true, padded + own.window - 1, column_squares);
  for (int64_t first = 0; first < padded; first += MARK_RUN, bits++) {
    uint8_t flags[MARK_RUN];
    FOR_EACH(i, MARK_RUN) {
      CmWindowSums window = {counts[first + i], sums[first + i], 0};
      flags[i] = cm_dispersion_stands_out(&own, window, rows->centres[first + i]) ? UINT8_MAX : 0;
    }
    *bits &= packed_flags(flags);
    for (uint64_t rest = *bits; rest; rest &= rest - 1) {
      int64_t cell = first + __builtin_ctzll(rest);
      CmWindowSums window = {counts[cell], sums[cell], 0};
      for (int i = 0; i < own.window; i++)
        window.squares += column_squares[cell + i];
      if (!cm_dispersion_varies(&own, window))
        *bits ^= rest & -rest;
    }
  }
}
