/* An object's floats or 64-bit integers as whole numbers, which can be summed exactly and in any
 * order. A weight is a value times a power of two that gives the object's largest magnitude as many
 * bits as the sums have room for. A deviation is a weight less the least, cut to fewer bits so that
 * its square has room too. */
#pragma once

#include "caps/view.h"

CM_BEGIN_DECLS

enum { CM_WEIGHT_BITS = 80, CM_DEVIATION_BITS = 46 };

typedef struct {
  CmType type;
  int exponent; /* of the power of two */
  int cut;      /* the bits that a deviation drops */
  CmInt128 least;
} CmWeights;

CM_SHARED int cm_bits_of(uint64_t number) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll((long long)number);
#else
  return number ? 64 - __builtin_clzll(number) : 0;
#endif
}

/* A value is ± digits × 2^exponent. */
typedef struct {
  uint64_t digits;
  int exponent;
  bool negative;
} CmBinary;

CM_SHARED CmBinary cm_binary_of(CmType type, CmValue value) {
  CmBinary binary = {value.u, 0, type != CM_UINT64 && value.i < 0};
  if (cm_type_is_float(type)) {
    int field = (int)(value.u >> 52 & 0x7ff);
    binary.digits = (value.u & ((UINT64_C(1) << 52) - 1)) | (uint64_t)(field != 0) << 52;
    binary.exponent = (field != 0 ? field : 1) - 1075;
  } else if (binary.negative) {
    binary.digits = -value.u;
  }
  return binary;
}

/* Rounds towards 0. The value lies between the extremes that the weights were made for. */
CM_SHARED CmInt128 cm_weight_of(const CmWeights *weights, CmValue value) {
  CmBinary binary = cm_binary_of(weights->type, value);
  int shift = binary.exponent + weights->exponent;
  CmInt128 magnitude = shift >= 0    ? (CmInt128)binary.digits << shift
                       : shift > -64 ? binary.digits >> -shift
                                     : 0;
  return binary.negative ? -magnitude : magnitude;
}

CM_SHARED int64_t cm_deviation_of(const CmWeights *weights, CmInt128 weight) {
  return (int64_t)((weight - weights->least) >> weights->cut);
}

/* For an object of a view, from its extremes. */
CM_SHARED CmWeights cm_weights_new(const CmView *view, CmValue min, CmValue max) {
  int64_t side = view->width > view->height ? view->width : view->height;
  int room =
      126 - cm_bits_of((uint64_t)(view->width * view->height)) - 2 * cm_bits_of((uint64_t)side - 1);
  CmBinary low = cm_binary_of(view->type, min), high = cm_binary_of(view->type, max);
  int low_top = low.exponent + cm_bits_of(low.digits);
  int high_top = high.exponent + cm_bits_of(high.digits);
  int bits = room < CM_WEIGHT_BITS ? room : (int)CM_WEIGHT_BITS;
  CmWeights weights = {view->type, bits - (low_top > high_top ? low_top : high_top), 0, 0};
  weights.least = cm_weight_of(&weights, min);
  weights.cut =
      cm_bits_of((uint64_t)((cm_weight_of(&weights, max) - weights.least) >> CM_DEVIATION_BITS));
  return weights;
}

CM_END_DECLS
