#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "caps/ops/map.h"
#include "tests/kernels/inputs.h"

/* A long double holds every cell and every double, so each conversion from it rounds once. */
static CmValue converted(CmType type, long double value) {
  if (cm_type_is_float(type))
    return (CmValue){.f = type == CM_FLOAT32 ? (float)value : (double)value};
  if (isnan(value))
    return (CmValue){.i = 0};
  if (value <= number_of(type, cm_type_least(type)))
    return cm_type_least(type);
  if (value >= number_of(type, cm_type_greatest(type)))
    return cm_type_greatest(type);
  return (CmValue){.u = (uint64_t)(CmInt128)rintl(value)};
}

static double real_steps(const CmMapJob *job, int64_t x, int64_t y, double value) {
  if (job->dark.data)
    value -= cm_view_get(&job->dark, x, y).f;
  if (job->gain.data)
    value *= cm_view_get(&job->gain, x, y).f;
  if (job->has_scale)
    value *= job->scale;
  if (job->has_offset)
    value += job->offset;
  if (job->modulus_kind != CM_MODULUS_REAL)
    return value;
  value = fmod(value, job->modulus);
  return value < 0 ? value + job->modulus : value == 0 ? 0 : value;
}

/* The bounds that the job's range was made of. */
typedef struct {
  double low, high;
} Bounds;

static bool has_bit(const uint8_t *bitmap, const CmMapJob *job, int64_t x, int64_t y) {
  return bitmap && bitmap[y * ((job->to.width + 7) / 8) + x / 8] >> x % 8 & 1;
}

static long double before_clamp(const CmMapJob *job, Bounds valid, int64_t x, int64_t y) {
  long double value = cell_number(&job->from, x, y);
  if (has_bit(job->mask.data, job, x, y) ||
      (job->has_valid && !(isfinite(value) && value >= valid.low && value <= valid.high)))
    return NAN;
  if (job->modulus_kind == CM_MODULUS_WHOLE) {
    CmInt128 remainder = (CmInt128)value % job->whole_modulus;
    return (long double)(remainder < 0 ? remainder + job->whole_modulus : remainder);
  }
  bool real = job->dark.data || job->gain.data || job->has_scale || job->has_offset ||
              job->modulus_kind == CM_MODULUS_REAL;
  return real ? real_steps(job, x, y, (double)value) : value;
}

static CmValue expected_cell(const CmMapJob *job, long double value) {
  bool clamps = job->min > -INFINITY || job->max < INFINITY;
  if (isinf(value) && clamps)
    value = NAN;
  return converted(job->to.type, value < job->min ? job->min : value > job->max ? job->max : value);
}

static void check_report(Trial *trial, const CmMapJob *job, const uint8_t *expected) {
  int64_t stride = (job->to.width + 7) / 8;
  expect(trial, !job->invalid == !expected, "invalid cells were%s reported",
         expected ? " not" : "");
  for (int64_t i = 0; expected && job->invalid && i < stride * job->to.height; i++) {
    if (!expect(trial, job->invalid[i] == expected[i],
                "byte %" PRId64 " of row %" PRId64 " of the invalid cells is %#x, not %#x",
                i % stride, i / stride, job->invalid[i], expected[i]))
      return;
  }
}

static Frame copy_of(const Frame *frame, const uint8_t *bytes) {
  Frame copy = {memcpy(borrow(1, frame->size), bytes, frame->size), frame->size, frame->view};
  copy.view.data = copy.bytes + ((uint8_t *)frame->view.data - frame->bytes);
  return copy;
}

/* NaN is any NaN, and NumPy's versions differ on which zero a bound of zero leaves. */
static void check_output(Trial *trial, const CmMapJob *job, const Frame *expected,
                         const uint8_t *bytes) {
  if (memcmp(bytes, expected->bytes, expected->size) == 0)
    return;
  Frame got = copy_of(expected, bytes);
  const CmView *view = &expected->view;
  for (int64_t i = 0; i < view->width * view->height; i++) {
    int64_t x = i % view->width, y = i / view->width, at = y * view->stride + x * view->step;
    CmValue own = cm_view_get(&got.view, x, y), wanted = cm_view_get(view, x, y);
    bool alike =
        cm_type_is_float(view->type) && ((isnan(own.f) && isnan(wanted.f)) ||
                                         (own.f == wanted.f && (job->min == 0 || job->max == 0)));
    if (own.u != wanted.u && !alike) {
      expect(trial, false, "cell %" PRId64 ",%" PRId64 " of %.20Lg became %.20Lg, not %.20Lg", x, y,
             cell_number(&job->from, x, y), number_of(view->type, own),
             number_of(view->type, wanted));
      return;
    }
    memcpy((char *)got.view.data + at, (char *)view->data + at, view->step);
  }
  expect(trial, memcmp(got.bytes, expected->bytes, got.size) == 0, "padding was written");
}

static Frame random_correction(Trial *trial, const char *name, Size size) {
  CmType type = one_in(trial, 2) ? CM_FLOAT32 : CM_FLOAT64;
  Frame frame = random_frame(trial, name, type, size, LAYOUT_PACKED);
  fill_frame(trial, &frame, 60);
  if (one_in(trial, 4))
    spoil_frame(trial, &frame);
  return frame;
}

static void choose_modulus(Trial *trial, CmMapJob *job, bool whole) {
  static const double reals[] = {1,     3,    7,     49,     0.1,   0.75,    2 * M_PI,
                                 65521, 1e15, 1e-12, 5e-324, 1e300, 1.7e308, 0x1p32};
  static const uint64_t wholes[] = {1,
                                    2,
                                    5,
                                    251,
                                    65536,
                                    1000000007,
                                    UINT32_MAX,
                                    UINT64_C(1) << 32,
                                    (UINT64_C(1) << 53) + 1,
                                    (UINT64_C(1) << 61) - 1,
                                    UINT64_MAX};
  job->modulus_kind = whole ? CM_MODULUS_WHOLE : CM_MODULUS_REAL;
  if (whole) {
    uint64_t any = random_bits(trial);
    job->whole_modulus =
        one_in(trial, 3) ? any >> random_below(trial, 64) | 1 : RANDOM_OF(trial, wholes);
    describe(trial, " whole_modulus=%" PRIu64, job->whole_modulus);
  } else {
    job->modulus = one_in(trial, 3) ? random_unit(trial) * 100 + 1e-3 : RANDOM_OF(trial, reals);
    describe(trial, " modulus=%.17g", job->modulus);
  }
}

/* On and beside multiples of the modulus, where a quotient is easily one off. */
static void fill_multiples(Trial *trial, const CmView *view, double modulus) {
  describe(trial, " multiples");
  for (int64_t i = 0; i < view->width * view->height; i++) {
    int64_t any = (int64_t)random_bits(trial);
    double value = (double)(any >> (8 + random_below(trial, 56))) * modulus;
    if (one_in(trial, 2))
      value = nextafter(value, one_in(trial, 2) ? INFINITY : -INFINITY);
    set_cell(view, i % view->width, i / view->width, (CmValue){.f = value});
  }
}

static void choose_steps(Trial *trial, CmMapJob *job, Frame *dark, Frame *gain) {
  static const double numbers[] = {0, 0.5, -0.5, 1, -1, 257, 1.0 / 3, 1e-9, 1e10, -32768.5, 1e300};
  Size size = {job->from.width, job->from.height};
  bool real = one_in(trial, 2);
  if (real && one_in(trial, 2))
    *dark = random_correction(trial, "dark", size);
  if (real && one_in(trial, 2))
    *gain = random_correction(trial, "gain", size);
  job->dark = dark->view;
  job->gain = gain->view;
  job->has_scale = real && one_in(trial, 2);
  job->has_offset = real && one_in(trial, 2);
  job->scale = RANDOM_OF(trial, numbers);
  job->offset = RANDOM_OF(trial, numbers);
  if (job->has_scale)
    describe(trial, " scale=%.17g", job->scale);
  if (job->has_offset)
    describe(trial, " offset=%.17g", job->offset);
  if (one_in(trial, real ? 4 : 2))
    choose_modulus(trial, job, !real && !cm_type_is_float(job->from.type) && !one_in(trial, 4));
  if (job->modulus_kind == CM_MODULUS_REAL && job->from.type >= CM_FLOAT32 && one_in(trial, 2))
    fill_multiples(trial, &job->from, job->modulus);
  random_bounds(trial, "clamp", &job->from, &job->min, &job->max);
}

static Frame random_mask(Trial *trial, Size size) {
  Size bytes = {(size.width + 7) / 8, size.height};
  Frame mask = random_frame(trial, "mask", CM_UINT8, bytes, LAYOUT_PACKED);
  uint8_t *bits = mask.view.data;
  for (int64_t i = 0; i < bytes.width * bytes.height; i++) {
    int64_t left = size.width - i % bytes.width * 8;
    bits[i] &= one_in(trial, 3) ? 0xff >> (left < 8 ? 8 - left : 0) : 0;
  }
  return mask;
}

static Bounds choose_invalid(Trial *trial, CmMapJob *job, const Frame *from, Frame *mask) {
  Bounds valid = {-INFINITY, INFINITY};
  if (one_in(trial, 4))
    spoil_frame(trial, from);
  job->has_valid = one_in(trial, 3);
  if (job->has_valid)
    random_bounds(trial, "valid", &job->from, &valid.low, &valid.high);
  job->valid = cm_range_new(job->from.type, valid.low, valid.high);
  if (cm_type_is_float(job->to.type) && one_in(trial, 3))
    *mask = random_mask(trial, (Size){job->to.width, job->to.height});
  job->mask = mask->view;
  return valid;
}

/* Both back ends have ways of their own for narrow integers. */
static CmType choose_type(Trial *trial, bool narrow) {
  static const CmType types[] = {CM_UINT8, CM_UINT8, CM_INT8, CM_UINT16, CM_INT16};
  return narrow ? RANDOM_OF(trial, types) : random_type(trial);
}

void check_map(Trial *trial) {
  Size size = random_size(trial);
  bool in_place = one_in(trial, 4), narrow = one_in(trial, 3);
  CmType type = one_in(trial, 6) ? CM_FLOAT64 : choose_type(trial, narrow);
  Frame from = random_frame(trial, in_place ? "in_place" : "from", type, size,
                            in_place ? LAYOUT_PADDED : LAYOUT_ANY);
  bool swapped = one_in(trial, 4);
  from.view.swapped |= in_place && swapped && type == CM_UINT16;
  fill_frame(trial, &from, 1023);
  Frame to = from, dark = {0}, gain = {0}, mask = {0};
  if (!in_place) {
    type = one_in(trial, 3) ? type : choose_type(trial, narrow);
    to = random_frame(trial, "to", type, size, LAYOUT_PADDED);
    to.view.swapped = swapped && type == CM_UINT16;
  }
  describe(trial, " to.swapped=%d", to.view.swapped);
  CmMapJob asked = {.from = from.view, .to = to.view};
  choose_steps(trial, &asked, &dark, &gain);
  Bounds valid = choose_invalid(trial, &asked, &from, &mask);
  Frame expected = copy_of(&to, to.bytes);
  int64_t stride = (size.width + 7) / 8;
  uint8_t *invalid = NULL;
  for (int64_t y = 0; y < size.height; y++) {
    for (int64_t x = 0; x < size.width; x++) {
      long double value = before_clamp(&asked, valid, x, y);
      set_cell(&expected.view, x, y, expected_cell(&asked, value));
      if (!isfinite(value) && !cm_type_is_float(to.view.type)) {
        invalid = invalid ? invalid : borrow(stride * size.height, 1);
        invalid[y * stride + x / 8] |= 1 << x % 8;
      }
    }
  }
  while (next_target(trial)) {
    CmMapJob job = asked;
    job.from = upload(trial, &from);
    job.to = in_place ? job.from : upload(trial, &to);
    job.dark = upload(trial, &dark);
    job.gain = upload(trial, &gain);
    job.mask = upload(trial, &mask);
    if (launch(trial, &job)) {
      check_report(trial, &job, invalid);
      check_output(trial, &asked, &expected, download(trial, &to, &job.to));
    }
  }
}
