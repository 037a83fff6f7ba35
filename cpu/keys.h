/* Keys are unsigned integers in the order of the values that they stand for, as wide as the type.
 * Both zeros have one key. Not for float16. */
#pragma once

#include <string.h>

#include "caps/type.h"

static inline uint64_t cm_key_sign(CmType type) {
  return (uint64_t)cm_type_is_signed(type) << (8 * cm_type_size(type) - 1);
}

static inline uint64_t cm_key_of(CmType type, CmValue value) {
  if (type == CM_FLOAT32) {
    float single = (float)value.f + 0.0F;
    int32_t bits;
    memcpy(&bits, &single, sizeof bits);
    return (uint32_t)(bits ^ ((bits >> 31) | INT32_MIN));
  }
  if (type == CM_FLOAT64) {
    value.f += 0.0;
    return (uint64_t)(value.i ^ ((value.i >> 63) | INT64_MIN));
  }
  return value.u + cm_key_sign(type);
}

static inline CmValue cm_key_value(CmType type, uint64_t key) {
  if (type == CM_FLOAT32) {
    int32_t bits = (int32_t)key ^ (~((int32_t)key >> 31) | INT32_MIN);
    float single;
    memcpy(&single, &bits, sizeof single);
    return (CmValue){.f = single};
  }
  if (type == CM_FLOAT64)
    return (CmValue){.i = (int64_t)key ^ (~((int64_t)key >> 63) | INT64_MIN)};
  return (CmValue){.u = key - cm_key_sign(type)};
}

static inline int cm_bit_length(uint64_t number) {
  return number ? 64 - __builtin_clzll(number) : 0;
}
