#include "plugin/results/condition.h"

#include <math.h>

#include "caps/fail.h"
#include "plugin/results/reading.h"

/* Compared in the value's own type: a double would round a sum past 2^53. */
static gboolean any_hits(const GstCudaMatrixCondition *condition, CmType type,
                         const CmValue *values, gsize count) {
  CmRange range = cm_range_new(type, condition->min, condition->max);
  for (gsize i = 0; i < count; i++) {
    gboolean absent = type == CM_FLOAT64 && isnan(values[i].f);
    if (!absent && cm_range_holds(type, &range, values[i]) == !condition->invert)
      return TRUE;
  }
  return FALSE;
}

static gboolean test_value(const GstCudaMatrixCondition *condition, const GValue *value,
                           gboolean *hit, GError **error) {
  CmType type;
  CmValue number;
  GstCudaMatrixNumbers numbers;
  if (gst_cuda_matrix_value_number(value, &type, &number)) {
    *hit = any_hits(condition, type, &number, 1);
    return TRUE;
  }
  if (!gst_cuda_matrix_numbers_map(&numbers, value))
    return GST_CUDA_MATRIX_FAIL(error, RESOURCE, SETTINGS, "The field \"%s\" holds no number.",
                                condition->field);
  *hit = any_hits(condition, numbers.type, numbers.values, numbers.count);
  gst_cuda_matrix_numbers_clear(&numbers);
  return TRUE;
}

gboolean gst_cuda_matrix_condition_test(const GstCudaMatrixCondition *condition, GstBuffer *frame,
                                        gboolean *hit, GError **error) {
  if (!condition->field || !*condition->field)
    return GST_CUDA_MATRIX_FAIL(error, RESOURCE, SETTINGS,
                                "Set \"field\" to the field to test, as in field=max min=1000.");
  if (condition->min > condition->max)
    return GST_CUDA_MATRIX_FAIL(
        error, RESOURCE, SETTINGS,
        "\"min\" (%g) lies above \"max\" (%g). For the values outside a range, "
        "set invert=true.",
        condition->min, condition->max);
  if (!gst_cuda_matrix_require_meta(frame, error))
    return FALSE;

  const GValue *records = gst_cuda_matrix_meta_get_records(frame);
  gboolean found = *hit = FALSE;
  for (guint i = 0; !*hit && i < gst_cuda_matrix_array_size(records); i++) {
    const GstStructure *record = gst_cuda_matrix_array_structure(records, i);
    const GValue *value = gst_structure_get_value(record, condition->field);
    if (!value || !gst_cuda_matrix_record_is_of(record, condition->element, condition->region))
      continue;
    found = TRUE;
    if (!test_value(condition, value, hit, error))
      return FALSE;
  }
  return found || gst_cuda_matrix_require_field(gst_cuda_matrix_meta_get_declarations(frame),
                                                condition->element, condition->field, NULL, error);
}
