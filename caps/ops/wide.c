#include "caps/ops/wide.h"

CmWide cm_wide_new(CmInt128 value) {
  CmWide wide = {{(uint64_t)value, (uint64_t)(value >> 64)}};
  for (int i = 2; i < CM_WIDE_LIMBS; i++)
    wide.limbs[i] = value < 0 ? UINT64_MAX : 0;
  return wide;
}

CmWide cm_wide_subtract(CmWide a, CmWide b) {
  uint64_t borrow = 0;
  for (int i = 0; i < CM_WIDE_LIMBS; i++) {
    CmUint128 difference = (CmUint128)a.limbs[i] - b.limbs[i] - borrow;
    a.limbs[i] = (uint64_t)difference;
    borrow = (uint64_t)(difference >> 127);
  }
  return a;
}

static CmWide multiply(const CmWide *a, const CmWide *b) {
  CmWide product = {{0}};
  for (int i = 0; i < CM_WIDE_LIMBS; i++) {
    uint64_t carry = 0;
    for (int j = 0; a->limbs[i] && i + j < CM_WIDE_LIMBS; j++) {
      CmUint128 sum = (CmUint128)a->limbs[i] * b->limbs[j] + product.limbs[i + j] + carry;
      product.limbs[i + j] = (uint64_t)sum;
      carry = (uint64_t)(sum >> 64);
    }
  }
  return product;
}

CmWide cm_wide_cross(CmWide a, CmWide b, CmWide c, CmWide d) {
  return cm_wide_subtract(multiply(&a, &b), multiply(&c, &d));
}

double cm_wide_to_double(CmWide value) {
  bool negative = value.limbs[CM_WIDE_LIMBS - 1] >> 63;
  if (negative)
    value = cm_wide_subtract(cm_wide_new(0), value);
  double magnitude = 0;
  for (int i = CM_WIDE_LIMBS - 1; i >= 0; i--)
    magnitude = magnitude * 0x1p64 + (double)value.limbs[i];
  return negative ? -magnitude : magnitude;
}
