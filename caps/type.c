#include "caps/type.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const char *const names[CM_TYPE_COUNT] = {"uint8",   "int8",    "uint16", "int16",
                                                 "uint32",  "int32",   "uint64", "int64",
                                                 "float16", "float32", "float64"};

const char *cm_type_name(CmType type) {
  return names[type];
}

bool cm_type_from_name(const char *name, CmType *type) {
  for (int i = 0; i < CM_TYPE_COUNT; i++) {
    if (strcmp(name, names[i]) == 0) {
      *type = (CmType)i;
      return true;
    }
  }
  return false;
}

CmValue cm_type_greatest(CmType type) {
  if (cm_type_is_float(type))
    return (CmValue){.f = type == CM_FLOAT16 ? 65504 : type == CM_FLOAT32 ? FLT_MAX : DBL_MAX};
  return (CmValue){.u = UINT64_MAX >> (64 - 8 * cm_type_size(type) + cm_type_is_signed(type))};
}

CmValue cm_type_least(CmType type) {
  if (cm_type_is_float(type))
    return (CmValue){.f = -cm_type_greatest(type).f};
  return (CmValue){.i = cm_type_is_signed(type) ? -cm_type_greatest(type).i - 1 : 0};
}

/* The distance between neighbouring values of a float type around a finite value. */
static double spacing(CmType type, double value) {
  int digits = type == CM_FLOAT16 ? 11 : type == CM_FLOAT32 ? FLT_MANT_DIG : DBL_MANT_DIG;
  int least = type == CM_FLOAT16 ? -13 : type == CM_FLOAT32 ? FLT_MIN_EXP : DBL_MIN_EXP;
  int exponent;
  frexp(value, &exponent);
  return ldexp(1, (exponent < least ? least : exponent) - digits);
}

static CmRange float_range(CmType type, double low, double high) {
  double greatest = cm_type_greatest(type).f;
  if (low > greatest || high < -greatest)
    return (CmRange){.low.f = 1, .high.f = 0};
  low = fmax(low, -greatest);
  high = fmin(high, greatest);
  return (CmRange){.low.f = ceil(low / spacing(type, low)) * spacing(type, low),
                   .high.f = floor(high / spacing(type, high)) * spacing(type, high)};
}

static CmRange integer_range(CmType type, double low, double high) {
  CmInt128 least = cm_type_least(type).i, greatest = cm_type_greatest(type).u;
  CmInt128 first = (CmInt128)ceil(fmin(fmax(low, -0x1p65), 0x1p65));
  CmInt128 last = (CmInt128)floor(fmin(fmax(high, -0x1p65), 0x1p65));
  first = first < least ? least : first;
  last = last > greatest ? greatest : last;
  if (first > last)
    return (CmRange){.low.i = 1, .high.i = 0};
  return (CmRange){.low.u = (uint64_t)first,
                   .high.u = (uint64_t)last,
                   .everything = first == least && last == greatest};
}

CmRange cm_range_new(CmType type, double low, double high) {
  return cm_type_is_float(type) ? float_range(type, low, high) : integer_range(type, low, high);
}

double cm_half_to_double(uint16_t bits) {
  int exponent = (bits >> 10) & 31, fraction = bits & 1023;
  double magnitude;
  if (exponent == 31)
    magnitude = fraction ? NAN : INFINITY;
  else if (exponent == 0)
    magnitude = fraction * 0x1p-24;
  else
    magnitude = (fraction + 1024) * 0x1p-25 * (1 << exponent);
  return bits & 0x8000 ? -magnitude : magnitude;
}

uint16_t cm_half_from_double(double value) {
  int sign = signbit(value) ? 0x8000 : 0;
  double magnitude = fabs(value);
  if (isnan(value))
    return (uint16_t)(sign | 0x7e00);
  if (magnitude >= 65520)
    return (uint16_t)(sign | 0x7c00);
  int exponent = magnitude < 0x1p-14 ? -14 : ilogb(magnitude);
  /* The leading bit, and a carry out of the fraction, land in the exponent field. */
  return (uint16_t)(sign | (((exponent + 14) << 10) + (int)rint(ldexp(magnitude, 10 - exponent))));
}
