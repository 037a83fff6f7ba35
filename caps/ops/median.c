#include "caps/ops/median.h"

#include <math.h>
#include <string.h>

uint64_t cm_key_of_value(const CmKeys *keys, CmValue value) {
  uint64_t bits = value.u & UINT64_MAX >> (64 - 8 * cm_type_size(keys->type));
  if (keys->type == CM_FLOAT16) {
    bits = cm_half_from_double(value.f);
  } else if (keys->type == CM_FLOAT32) {
    uint32_t word;
    memcpy(&word, &(float){(float)value.f}, sizeof word);
    bits = word;
  }
  return CM_KEY_OF(bits, keys->sign, keys->magnitude);
}

CmKeys cm_keys_new(CmType type, const CmRange *valid) {
  uint64_t top = UINT64_C(1) << (8 * cm_type_size(type) - 1);
  CmKeys keys = {.type = type, .sign = cm_type_is_signed(type) ? top : 0};
  CmValue low = valid->low, high = valid->high;
  if (cm_type_is_float(type)) {
    keys.magnitude = top - 1;
    low.f = low.f == 0 ? -0.0 : low.f; /* the two zeros have two keys */
    high.f = high.f == 0 ? 0.0 : high.f;
  }
  keys.low = cm_key_of_value(&keys, low);
  keys.high = cm_key_of_value(&keys, high);
  if (cm_type_is_float(type))
    keys.outside = cm_key_of_value(&keys, (CmValue){.f = NAN});
  else
    keys.outside = keys.low > 0 ? 0 : top + (top - 1);
  return keys;
}
