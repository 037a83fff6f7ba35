/* What both back ends find medians with. They compare keys: unsigned integers of the cells' own
 * width, in the order of their values. */
#pragma once

#include "caps/type.h"

CM_BEGIN_DECLS

typedef struct {
  CmType type;
  uint64_t sign;      /* the bit that is flipped in every cell */
  uint64_t magnitude; /* those that are flipped too in a negative float */
  uint64_t low, high; /* the valid keys */
  uint64_t outside;   /* NaN, or a key that is not valid if there is any */
} CmKeys;

CmKeys cm_keys_new(CmType type, const CmRange *valid);

/* A float is rounded to the keys' type. */
uint64_t cm_key_of_value(const CmKeys *keys, CmValue value);

/* For any unsigned type that holds a cell. */
#define CM_KEY_OF(bits, sign, magnitude) ((bits) ^ (sign) ^ ((bits) & (sign) ? (magnitude) : 0))
#define CM_BITS_OF(key, sign, magnitude) ((key) ^ (sign) ^ ((key) & (sign) ? 0 : (magnitude)))

/* What is written for a cell that stays invalid. */
CM_SHARED uint64_t cm_key_left_invalid(const CmKeys *keys, uint64_t key) {
  bool looks_valid = key >= keys->low && key <= keys->high;
  bool can_show = keys->outside < keys->low || keys->outside > keys->high;
  return cm_type_is_float(keys->type) || (looks_valid && can_show) ? keys->outside : key;
}

/* Of two integers' keys, to nearest even. */
CM_SHARED uint64_t cm_key_midway(uint64_t lower, uint64_t upper) {
  uint64_t floor = lower + (upper - lower) / 2;
  return floor + (floor & (upper - lower) & 1);
}

/* Rounded once, with no overflow. */
CM_SHARED double cm_midway(double lower, double upper) {
  return lower > -1 && upper < 1 ? (lower + upper) / 2 : lower / 2 + upper / 2;
}

/* Batcher's merge exchange, which sorts `count` items, at most 64, whatever they are: a statement
 * that puts items `i` and `j` in order follows. */
// NOLINTBEGIN(bugprone-macro-parentheses): `i` and `j` are declared
#define CM_FOR_EACH_EXCHANGE(count, i, j)                                                          \
  for (int bit = 32; bit > 0; bit /= 2)                                                            \
    for (int span = 64; span > bit; span /= 2)                                                     \
      for (int i = 0, j = span == 64 ? bit : span - bit; j < (count); i++, j++)                    \
        if ((i & bit) == (span == 64 ? 0 : bit))
// NOLINTEND(bugprone-macro-parentheses)

CM_END_DECLS
