#include "plugin/transforms/steps.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "plugin/common/error.h"
#include "plugin/files/load.h"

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

CmType gst_cuda_matrix_steps_result(const GstCudaMatrixSteps *steps, CmType input) {
  if (steps->type != GST_CUDA_MATRIX_TYPE_AUTO)
    return (CmType)steps->type;
  if (!works_in_double(steps))
    return input;
  return cm_type_size(input) <= 2 || input == CM_FLOAT32 ? CM_FLOAT32 : CM_FLOAT64;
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

static gdouble value_at(const CmView *matrix, gsize index) {
  return cm_value_to_double(matrix->type, cm_view_get(matrix, (gint64)index, 0));
}

static gboolean make_real(const gchar *path, CmView *matrix, GError **error) {
  gsize count = (gsize)(matrix->width * matrix->height);
  CmType type = CM_FLOAT32;
  for (gsize i = 0; i < count && type == CM_FLOAT32; i++) {
    gdouble value = value_at(matrix, i);
    if ((gfloat)value != value && !isnan(value))
      type = CM_FLOAT64;
  }
  if (type == matrix->type)
    return TRUE;
  gpointer cells = g_try_malloc_n(count, (gsize)cm_type_size(type));
  for (gsize i = 0; cells && i < count; i++) {
    if (type == CM_FLOAT32)
      ((gfloat *)cells)[i] = (gfloat)value_at(matrix, i);
    else
      ((gdouble *)cells)[i] = value_at(matrix, i);
  }
  g_free(matrix->data);
  *matrix = cm_view_packed(cells, type, matrix->width, matrix->height);
  if (!cells)
    g_set_error(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT,
                "Out of memory for the frame in %s", path);
  return cells != NULL;
}

gboolean gst_cuda_matrix_load_dark(const gchar *path, CmView *matrix, GError **error) {
  return gst_cuda_matrix_load_mean(path, matrix, error) && make_real(path, matrix, error);
}

gboolean gst_cuda_matrix_load_gain(const gchar *path, CmView *matrix, GError **error) {
  return gst_cuda_matrix_load_only(path, matrix, error) && make_real(path, matrix, error);
}
