#include "plugin/transforms/steps.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "caps/ops/arithmetic.h"
#include "plugin/common/error.h"

/* Digits, perhaps with a point and zeros, never pass through a double. */
static gboolean parse_digits(const gchar *text, guint64 *whole) {
  gchar *end;
  errno = 0;
  *whole = g_ascii_strtoull(text, &end, 10);
  if (*end == '.')
    end += 1 + strspn(end + 1, "0");
  return errno == 0 && *end == '\0';
}

GstCudaMatrixModulus gst_cuda_matrix_modulus_parse(const gchar *text) {
  GstCudaMatrixModulus modulus = {GST_CUDA_MATRIX_MODULUS_WHOLE, 0, 0};
  g_autofree gchar *number = g_strstrip(g_strdup(text ? text : ""));
  gchar *end;
  modulus.real = g_ascii_strtod(number, &end);
  gboolean vanished = errno == ERANGE && modulus.real == 0;
  /* Hexadecimal would be read as a double, and so lose bits unseen. */
  if (*end || vanished || !isfinite(modulus.real) || modulus.real < 0 || strpbrk(number, "xX"))
    modulus.kind = GST_CUDA_MATRIX_MODULUS_INVALID;
  else if (modulus.real == 0)
    modulus.kind = GST_CUDA_MATRIX_MODULUS_OFF;
  else if (parse_digits(number, &modulus.whole))
    modulus.kind = GST_CUDA_MATRIX_MODULUS_WHOLE;
  else if (modulus.real != floor(modulus.real))
    modulus.kind = GST_CUDA_MATRIX_MODULUS_FRACTIONAL;
  else if (modulus.real >= 0x1p64)
    modulus.kind = GST_CUDA_MATRIX_MODULUS_HUGE;
  else
    modulus.whole = (guint64)modulus.real;
  return modulus;
}

static gboolean works_in_double(const GstCudaMatrixSteps *steps) {
  return steps->corrects || steps->scale != 1 || steps->offset != 0 ||
         steps->modulus.kind == GST_CUDA_MATRIX_MODULUS_FRACTIONAL;
}

/* The narrowest float type, from `least` on, that has room for what the settings bring: every whole
 * number up to the modulus, and a bound that all values are moved to. */
static CmType float_with_room(const GstCudaMatrixSteps *steps, CmType least) {
  gdouble moved_to = fmax(fmax(steps->min, -steps->max), 0), modulus = steps->modulus.real;
  if (least == CM_FLOAT16 && modulus <= 0x1p11 && moved_to <= cm_type_greatest(CM_FLOAT16).f)
    return CM_FLOAT16;
  return least != CM_FLOAT64 && modulus <= 0x1p24 && moved_to <= FLT_MAX ? CM_FLOAT32 : CM_FLOAT64;
}

/* Whether float32 would overflow or vanish, or the offset would swallow an integer's last digit. */
static gboolean outgrows_float32(const GstCudaMatrixSteps *steps, CmType input) {
  gdouble scale = fabs(steps->scale), offset = fabs(steps->offset);
  gdouble cells = input == CM_FLOAT32 ? 1 : cm_value_to_double(input, cm_type_greatest(input));
  return cells * scale + offset > FLT_MAX ||
         (scale != 0 && (scale < FLT_MIN || (!cm_type_is_float(input) && offset > 0x1p22 * scale)));
}

static CmType real_result(const GstCudaMatrixSteps *steps, CmType input) {
  gboolean narrow = cm_type_size(input) <= 2 || input == CM_FLOAT32;
  return float_with_room(steps,
                         narrow && !outgrows_float32(steps, input) ? CM_FLOAT32 : CM_FLOAT64);
}

static gboolean holds(CmType type, CmInt128 low, CmInt128 high) {
  return low >= cm_type_least(type).i && high <= cm_type_greatest(type).u;
}

/* Of integers that meet only a whole modulus and the clamp. */
static CmType whole_result(const GstCudaMatrixSteps *steps, CmType input) {
  CmInt128 low = cm_type_least(input).i, high = cm_type_greatest(input).u;
  if (steps->modulus.kind == GST_CUDA_MATRIX_MODULUS_WHOLE) {
    high = low < 0 || high >= steps->modulus.whole ? steps->modulus.whole - 1 : high;
    low = 0;
  }
  CmWholeBounds bounds = cm_whole_bounds(&(CmMapJob){.min = steps->min, .max = steps->max});
  gboolean fractions = (low < bounds.first && steps->min != floor(steps->min)) ||
                       (high > bounds.last && steps->max != floor(steps->max));
  low = MIN(MAX(low, bounds.first), bounds.last);
  high = MIN(MAX(high, bounds.first), bounds.last);
  /* Where no float type has every integer, the bound is rounded rather than the cells. */
  if (fractions && low >= -(INT64_C(1) << 53) && high <= INT64_C(1) << 53)
    return low < -(1 << 22) || high > 1 << 22 ? CM_FLOAT64 : real_result(steps, input);
  if (holds(input, low, high))
    return input;
  for (CmType type = CM_UINT8; type <= CM_INT64; type++) {
    if (cm_type_size(type) >= cm_type_size(input) && holds(type, low, high))
      return type;
  }
  return CM_FLOAT64;
}

CmType gst_cuda_matrix_steps_result(const GstCudaMatrixSteps *steps, CmType input) {
  if (steps->type != GST_CUDA_MATRIX_TYPE_AUTO)
    return (CmType)steps->type;
  if (works_in_double(steps))
    return real_result(steps, input);
  return cm_type_is_float(input) ? float_with_room(steps, input) : whole_result(steps, input);
}

gboolean gst_cuda_matrix_steps_are_idle(const GstCudaMatrixSteps *steps) {
  return !works_in_double(steps) && steps->modulus.kind == GST_CUDA_MATRIX_MODULUS_OFF &&
         steps->min == -INFINITY && steps->max == INFINITY;
}

gboolean gst_cuda_matrix_steps_compile(const GstCudaMatrixSteps *steps, const gchar *modulus,
                                       CmType input, CmMapJob *job, GError **error) {
  GstCudaMatrixModulusKind kind = steps->modulus.kind;
  gboolean exact = !cm_type_is_float(input) && !works_in_double(steps);
  if (kind == GST_CUDA_MATRIX_MODULUS_INVALID)
    return GST_CUDA_MATRIX_REFUSE(
        error, "The modulus must be a finite decimal number above 0, not \"%s\"", modulus);
  if (kind == GST_CUDA_MATRIX_MODULUS_HUGE && exact)
    return GST_CUDA_MATRIX_REFUSE(error, "The modulus of %s cells must be below 2^64, not %s",
                                  cm_type_name(input), modulus);
  if (steps->min > steps->max)
    return GST_CUDA_MATRIX_REFUSE(error, "min (%.17g) is above max (%.17g)", steps->min,
                                  steps->max);
  *job = (CmMapJob){.has_scale = steps->scale != 1,
                    .has_offset = steps->offset != 0,
                    .scale = steps->scale,
                    .offset = steps->offset,
                    .modulus = steps->modulus.real,
                    .whole_modulus = steps->modulus.whole,
                    .min = steps->min,
                    .max = steps->max};
  if (kind != GST_CUDA_MATRIX_MODULUS_OFF)
    job->modulus_kind = exact ? CM_MODULUS_WHOLE : CM_MODULUS_REAL;
  return TRUE;
}
