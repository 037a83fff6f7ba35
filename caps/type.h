/* The element types of a matrix, and single values of them. */
#pragma once

#include "caps/plain.h"

CM_BEGIN_DECLS

typedef enum {
  CM_UINT8,
  CM_INT8,
  CM_UINT16,
  CM_INT16,
  CM_UINT32,
  CM_INT32,
  CM_UINT64,
  CM_INT64,
  CM_FLOAT16,
  CM_FLOAT32,
  CM_FLOAT64,
} CmType;

enum { CM_TYPE_COUNT = CM_FLOAT64 + 1 };

/* A cell, widened without loss: `f` for the float types, `u` for uint64, `i` for the rest. */
typedef union {
  int64_t i;
  uint64_t u;
  double f;
} CmValue;

/* Inclusive bounds that the type can hold, so that cells are compared in their own type. `low`
 * lies above `high` where no value is inside. NaN and the infinities never are. */
typedef struct {
  CmValue low, high;
  bool everything; /* an integer type, all of whose values are inside */
} CmRange;

CM_SHARED bool cm_type_is_float(CmType type) {
  return type >= CM_FLOAT16;
}

CM_SHARED bool cm_type_is_signed(CmType type) {
  return cm_type_is_float(type) || (type & 1);
}

CM_SHARED int cm_type_size(CmType type) {
  return cm_type_is_float(type) ? 2 << (type - CM_FLOAT16) : 1 << (type / 2);
}

/* Whether sums and extremes of the type are reported as exact integers. */
CM_SHARED bool cm_type_is_exact(CmType type) {
  return type <= CM_INT32;
}

CM_SHARED double cm_value_to_double(CmType type, CmValue value) {
  if (cm_type_is_float(type))
    return value.f;
  return type == CM_UINT64 ? (double)value.u : (double)value.i;
}

CM_SHARED bool cm_value_less(CmType type, CmValue a, CmValue b) {
  if (cm_type_is_float(type))
    return a.f < b.f;
  return type == CM_UINT64 ? a.u < b.u : a.i < b.i;
}

/* a - b, rounded once: 64-bit integers are subtracted before they are converted. */
CM_SHARED double cm_value_difference(CmType type, CmValue a, CmValue b) {
  if (cm_type_is_float(type))
    return a.f - b.f;
  return cm_value_less(type, a, b) ? -(double)(b.u - a.u) : (double)(a.u - b.u);
}

CM_SHARED bool cm_range_holds(CmType type, const CmRange *range, CmValue value) {
  if (cm_type_is_float(type))
    return value.f >= range->low.f && value.f <= range->high.f;
  return !cm_value_less(type, value, range->low) && !cm_value_less(type, range->high, value);
}

/* The name that caps and NumPy use: "uint8" to "float64". */
const char *cm_type_name(CmType type);
bool cm_type_from_name(const char *name, CmType *type);

/* The least and the greatest finite value of a type. */
CmValue cm_type_least(CmType type);
CmValue cm_type_greatest(CmType type);

/* The finite values v of a type with low <= v <= high, compared exactly. */
CmRange cm_range_new(CmType type, double low, double high);

/* IEEE binary16, held in its bits. The second rounds to nearest even, once. */
double cm_half_to_double(uint16_t bits);
uint16_t cm_half_from_double(double value);

CM_END_DECLS
