#include "tests/kernels/inputs.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* SplitMix64. */
uint64_t random_bits(Trial *trial) {
  uint64_t bits = trial->random += UINT64_C(0x9e3779b97f4a7c15);
  bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
  return bits ^ bits >> 31;
}

int64_t random_below(Trial *trial, int64_t count) {
  return (int64_t)((CmUint128)random_bits(trial) * (uint64_t)count >> 64);
}

double random_unit(Trial *trial) {
  return (double)(random_bits(trial) >> 11) * 0x1p-53;
}

bool one_in(Trial *trial, int count) {
  return random_below(trial, count) == 0;
}

CmType random_type(Trial *trial) {
  static const CmType common[] = {CM_UINT8, CM_UINT16, CM_UINT16, CM_FLOAT32};
  return one_in(trial, 3) ? RANDOM_OF(trial, common) : (CmType)random_below(trial, CM_TYPE_COUNT);
}

static int64_t random_side(Trial *trial, int64_t most) {
  int64_t side = (int64_t)pow((double)most, random_unit(trial));
  if (one_in(trial, 2))
    return side;
  int64_t power = INT64_C(1) << ilogb((double)side);
  return one_in(trial, 2) || power == 1 ? power : power - 1 + 2 * random_below(trial, 2);
}

Size random_size(Trial *trial) {
  int64_t cells =
      trial->cells < 10000 && one_in(trial, 2) ? random_side(trial, trial->cells) : trial->cells;
  int64_t width = one_in(trial, 2) ? random_side(trial, cells)
                                   : 1 + (int64_t)(sqrt((double)cells) * 3 * random_unit(trial));
  Size size = {width,
               1 + (int64_t)((double)cells / (double)width * (0.5 + random_unit(trial) / 2))};
  if (one_in(trial, 3))
    size = (Size){(size.width + 15) / 16 * 16, size.height};
  if (size.width * size.height > 2 * trial->cells)
    size.height = 2 * trial->cells / size.width;
  return size;
}

Frame random_bytes(Trial *trial, CmView view, int64_t offset, size_t size) {
  Frame frame = {borrow(1, size + 8), size, view};
  for (size_t i = 0; i < size; i += 8)
    memcpy(frame.bytes + i, &(uint64_t){random_bits(trial)}, 8);
  frame.view.data = frame.bytes + offset;
  return frame;
}

Frame random_frame(Trial *trial, const char *name, CmType type, Size size, Layout layout) {
  CmView view = cm_view_packed(NULL, type, size.width, size.height);
  int cell = view.step;
  if (layout == LAYOUT_ANY && one_in(trial, cell <= 2 ? 4 : 12))
    view.step *= 2 + (int)random_below(trial, 3);
  if (layout == LAYOUT_ANY && type == CM_UINT16) {
    view.shift = one_in(trial, 5) ? 4 + 2 * (int)random_below(trial, 2) : 0;
    view.swapped = one_in(trial, 5);
  }
  view.stride = view.width * view.step;
  if (layout != LAYOUT_PACKED && one_in(trial, 2)) {
    view.stride = one_in(trial, 2) ? (view.stride + 31) / 16 * 16
                                   : view.stride + cell * random_below(trial, 9);
  }
  int64_t offset = one_in(trial, 3) ? cell * random_below(trial, 17) : 0;
  describe(trial, " %s=%s %" PRId64 "x%" PRId64 " offset=%" PRId64 " stride=%" PRId64, name,
           cm_type_name(type), size.width, size.height, offset, view.stride);
  if (!cm_view_is_plain(&view))
    describe(trial, " step=%d shift=%d swapped=%d", view.step, view.shift, view.swapped);
  return random_bytes(trial, view, offset,
                      offset + (view.height - 1) * view.stride + (view.width - 1) * view.step +
                          cell);
}

void set_cell(const CmView *view, int64_t x, int64_t y, CmValue value) {
  void *cell = (char *)view->data + y * view->stride + x * view->step;
  int size = cm_type_size(view->type);
  if (view->type == CM_FLOAT16) {
    *(uint16_t *)cell = cm_half_from_double(value.f);
  } else if (view->type == CM_FLOAT32) {
    *(float *)cell = (float)value.f;
  } else if (size == 1) {
    *(uint8_t *)cell = (uint8_t)value.u;
  } else if (size == 2) {
    uint16_t word = (uint16_t)(value.u << view->shift | (value.u & ((1U << view->shift) - 1)));
    *(uint16_t *)cell = view->swapped ? __builtin_bswap16(word) : word;
  } else if (size == 4) {
    *(uint32_t *)cell = (uint32_t)value.u;
  } else {
    *(uint64_t *)cell = value.u;
  }
}

typedef enum { NOISE, ANY_MAGNITUDE, FEW, CONSTANT, EXTREMES, OFFSET, RAMP, KINDS } Kind;

static CmValue random_integer(Trial *trial, CmType type, Kind kind, CmValue base, int64_t index) {
  switch (kind) {
  case ANY_MAGNITUDE:
    return (CmValue){.i = (int64_t)random_bits(trial) >> random_below(trial, 64)};
  case FEW:
    return (CmValue){.i = random_below(trial, 7) - (cm_type_is_signed(type) ? 3 : 0)};
  case CONSTANT:
    return base.u & 1 ? base : base.u & 2 ? cm_type_least(type) : cm_type_greatest(type);
  case EXTREMES:
    return one_in(trial, 2) ? cm_type_least(type) : cm_type_greatest(type);
  case OFFSET:
    return (CmValue){.u = cm_type_greatest(type).u - random_below(trial, 100)};
  case RAMP:
    return (CmValue){.u = base.u + index / 3};
  default:
    return (CmValue){.u = random_bits(trial)};
  }
}

static double random_float(Trial *trial, CmType type, Kind kind, int exponents, double base,
                           int64_t index) {
  int most = type == CM_FLOAT16 ? 15 : type == CM_FLOAT32 ? 127 : exponents;
  double sign = one_in(trial, 2) ? 1 : -1;
  switch (kind) {
  case ANY_MAGNITUDE:
    return sign * ldexp(random_unit(trial), most - (int)random_below(trial, 2 * most + 24));
  case FEW:
    return sign * (double)random_below(trial, 4) / 2;
  case CONSTANT:
    return base;
  case EXTREMES:
    return sign * ldexp(1.875, most);
  case OFFSET:
    return (type == CM_FLOAT64 ? 1e12 : type == CM_FLOAT32 ? 1e6 : 1e3) + random_unit(trial);
  case RAMP:
    return base - (double)index / 128;
  default:
    return random_unit(trial) * 1000 - 300;
  }
}

void fill_frame(Trial *trial, const Frame *frame, int exponents) {
  static const char *const names[KINDS] = {"noise",    "magnitudes", "few", "constant",
                                           "extremes", "offset",     "ramp"};
  const CmView *view = &frame->view;
  Kind kind = one_in(trial, 4) ? NOISE : (Kind)random_below(trial, KINDS);
  describe(trial, " values=%s", names[kind]);
  CmValue base = {.u = random_bits(trial)};
  double float_base = random_unit(trial) * 100 - 20;
  for (int64_t y = 0, index = 0; y < view->height; y++) {
    for (int64_t x = 0; x < view->width; x++, index++) {
      set_cell(
          view, x, y,
          cm_type_is_float(view->type)
              ? (CmValue){.f = random_float(trial, view->type, kind, exponents, float_base, index)}
              : random_integer(trial, view->type, kind, base, index));
    }
  }
  spoil_frame(trial, frame);
}

void spoil_frame(Trial *trial, const Frame *frame) {
  static const double invalid[] = {NAN, -NAN, INFINITY, -INFINITY};
  const CmView *view = &frame->view;
  if (!cm_type_is_float(view->type) || !one_in(trial, 3))
    return;
  int64_t cells = view->width * view->height, count = random_side(trial, 2 * cells);
  describe(trial, " invalid=%" PRId64, count);
  for (int64_t i = 0; i < count; i++) {
    int64_t cell = i == 1 ? 0 : i == 2 ? cells - 1 : random_below(trial, cells);
    set_cell(view, cell % view->width, cell / view->width,
             (CmValue){.f = RANDOM_OF(trial, invalid)});
  }
}

long double number_of(CmType type, CmValue value) {
  return cm_type_is_float(type) ? value.f
         : type == CM_UINT64    ? (long double)value.u
                                : (long double)value.i;
}

long double cell_number(const CmView *view, int64_t x, int64_t y) {
  return number_of(view->type, cm_view_get(view, x, y));
}

double random_level(Trial *trial, const CmView *view) {
  int64_t x = random_below(trial, view->width), y = random_below(trial, view->height);
  double level = (double)cell_number(view, x, y);
  return !isfinite(level) ? 0 : one_in(trial, 3) ? level + random_unit(trial) - 0.5 : level;
}

void random_bounds(Trial *trial, const char *name, const CmView *view, double *low, double *high) {
  double a = random_level(trial, view), b = random_level(trial, view);
  bool bounded = one_in(trial, 3);
  *low = bounded && !one_in(trial, 3) ? fmin(a, b) : -INFINITY;
  *high = bounded && !one_in(trial, 3) ? fmax(a, b) : INFINITY;
  if (bounded)
    describe(trial, " %s=%.17g..%.17g", name, *low, *high);
}
