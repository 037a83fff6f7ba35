/* The filters' inner loops. */
#pragma once

#include "caps/ops/filter.h"
#include "caps/ops/stencils.h"
#include "cpu/routines/vector.h"

#define TYPED(name) name##_floats
#define Real float
#define MATH(name) name##f
#include "cpu/routines/typed/reals.h"

#define TYPED(name) name##_doubles
#define Real double
#define MATH(name) name
#include "cpu/routines/typed/reals.h"

#define TYPED(name) name##_8
#define Key uint8_t
#include "cpu/routines/typed/medians.h"

#define TYPED(name) name##_16
#define Key uint16_t
#include "cpu/routines/typed/medians.h"

#define TYPED(name) name##_32
#define Key uint32_t
#include "cpu/routines/typed/medians.h"

#define TYPED(name) name##_64
#define Key uint64_t
#include "cpu/routines/typed/medians.h"

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-signed-char-misuse): types, and int8 cells
#define CONVERT(type, Cell)                                                                        \
  case type:                                                                                       \
    for (int i = 0; i < length; i++)                                                               \
      to[i] = ((const Cell *)cells)[i];                                                            \
    break;

static void line_to_floats(CmType type, const void *cells, int length, float *restrict to) {
  switch (type) {
    CONVERT(CM_UINT8, uint8_t)
    CONVERT(CM_INT8, int8_t)
    CONVERT(CM_UINT16, uint16_t)
    CONVERT(CM_INT16, int16_t)
  default:
    memcpy(to, cells, (size_t)length * sizeof *to);
  }
}

/* Unsigned sums wrap into the right bits for signed cells too. */
#define ADD_LINE(type, Cell, Sum)                                                                  \
  case type:                                                                                       \
    for (int i = 0; i < length; i++)                                                               \
      ((Sum *)sums)[i] = (first ? 0 : ((Sum *)sums)[i]) + (Sum)((const Cell *)cells)[i];           \
    break;

/* The two halves of a word are added at once, which is cheaper than widening them. */
#define ADD_PAIRS(Word, bits)                                                                      \
  for (int i = 0; i < length / 2; i++) {                                                           \
    Word word;                                                                                     \
    memcpy(&word, (const char *)cells + i * sizeof word, sizeof word);                             \
    ((uint32_t *)sums)[i] =                                                                        \
        (first ? 0 : ((uint32_t *)sums)[i]) + (word >> bits) + (word & ((1 << bits) - 1));         \
  }

static bool adds_pairs(CmType type, int size) {
  return (type == CM_UINT8 || type == CM_UINT16) && size % 2 == 0;
}

static void add_line(CmType type, const void *cells, int length, int size, bool first,
                     void *restrict sums) {
  if (adds_pairs(type, size)) {
    if (type == CM_UINT8) {
      ADD_PAIRS(uint16_t, 8)
    } else {
      ADD_PAIRS(uint32_t, 16)
    }
    return;
  }
  switch (type) {
    ADD_LINE(CM_UINT8, uint8_t, uint32_t)
    ADD_LINE(CM_INT8, int8_t, uint32_t)
    ADD_LINE(CM_UINT16, uint16_t, uint32_t)
    ADD_LINE(CM_INT16, int16_t, uint32_t)
    ADD_LINE(CM_UINT32, uint32_t, uint64_t)
    ADD_LINE(CM_INT32, int32_t, uint64_t)
    ADD_LINE(CM_UINT64, uint64_t, CmInt128)
    ADD_LINE(CM_INT64, int64_t, CmInt128)
    ADD_LINE(CM_FLOAT32, float, double)
  default:
    ADD_LINE(CM_FLOAT64, double, double)
  }
}

#define ADD_BINS(Sum, Result)                                                                      \
  for (int64_t i = 0; i < bins; i++) {                                                             \
    Sum sum = ((const Sum *)sums)[i * size];                                                       \
    for (int k = 1; k < size; k++)                                                                 \
      sum += ((const Sum *)sums)[i * size + k];                                                    \
    ((Result *)to)[i] = (Result)sum;                                                               \
  }
// NOLINTEND(bugprone-macro-parentheses, bugprone-signed-char-misuse)

SPECIALIZED void add_bins_of(CmType type, const void *sums, int size, int bins, CmType result,
                             void *restrict to) {
  if (result == CM_FLOAT32) {
    ADD_BINS(double, float)
  } else if (cm_type_is_float(type)) {
    ADD_BINS(double, double)
  } else if (result == CM_FLOAT64) {
    ADD_BINS(CmInt128, double)
  } else if (cm_type_size(result) == 2) {
    ADD_BINS(uint32_t, uint16_t)
  } else if (cm_type_size(result) == 4) {
    ADD_BINS(uint32_t, uint32_t)
  } else {
    ADD_BINS(uint64_t, uint64_t)
  }
}

static void add_bins(CmType type, const void *sums, int size, int bins, CmType result, void *to) {
  int terms = adds_pairs(type, size) ? size / 2 : size;
  if (terms == 1)
    add_bins_of(type, sums, 1, bins, result, to);
  else if (terms == 2)
    add_bins_of(type, sums, 2, bins, result, to);
  else
    add_bins_of(type, sums, terms, bins, result, to);
}

#undef CONVERT
#undef ADD_LINE
#undef ADD_PAIRS
#undef ADD_BINS

#define REAL_ROUTINES(kind)                                                                        \
  { weigh_##kind, overwrite_##kind, shares_##kind, divide_##kind, laplacian_##kind, sobel_##kind }
#define KEY_ROUTINES(bits)                                                                         \
  { to_keys_##bits, from_keys_##bits, medians_##bits }

static const CmFilterRoutines filter_routines = {
    .to_floats = line_to_floats,
    .floats = REAL_ROUTINES(floats),
    .doubles = REAL_ROUTINES(doubles),
    .keys = {KEY_ROUTINES(8), KEY_ROUTINES(16), KEY_ROUTINES(32), KEY_ROUTINES(64)},
    .add_line = add_line,
    .add_bins = add_bins,
};
