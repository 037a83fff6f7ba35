#include "plugin/transforms/combination.h"

#include "plugin/common/error.h"

static const GEnumValue operations[] = {
    {CM_TEMPORAL_SUM, "The sum", "sum"},
    {CM_TEMPORAL_MEAN, "The mean", "mean"},
    {CM_TEMPORAL_MIN, "The least value", "min"},
    {CM_TEMPORAL_MAX, "The greatest value", "max"},
    {CM_TEMPORAL_VARIANCE, "The variance", "variance"},
    {CM_TEMPORAL_STDDEV, "The standard deviation", "stddev"},
    {CM_TEMPORAL_DIFFERENCE, "Each frame less the one before", "difference"},
    {CM_TEMPORAL_BACKGROUND, "Each frame less a background that follows the frames", "background"},
    {0}};

GType gst_cuda_matrix_temporal_operation_get_type(void) {
  static gsize type;
  if (g_once_init_enter(&type))
    g_once_init_leave(&type, g_enum_register_static("GstCudaMatrixTemporalOperation", operations));
  return type;
}

gboolean gst_cuda_matrix_combination_check(const GstCudaMatrixCombination *combination,
                                           GError **error) {
  return !cm_temporal_compares(combination->operation) || combination->frames == 0 ||
         GST_CUDA_MATRIX_REFUSE(error,
                                "operation=%s gives a result for each frame, and cannot take "
                                "frames=%u. To combine frames first, put another cudatemporal in "
                                "front",
                                operations[combination->operation].value_nick, combination->frames);
}

gboolean gst_cuda_matrix_combination_has_groups(const GstCudaMatrixCombination *combination) {
  return !combination->sliding && !cm_temporal_compares(combination->operation);
}

static void set_rate(GstStructure *fields, GstPadDirection pad, gint frames) {
  gint count = 0, seconds = 1;
  gboolean fixed = gst_structure_get_fraction(fields, "framerate", &count, &seconds);
  if (pad == GST_PAD_SINK && (fixed || frames == 0)) {
    /* The whole stream has no rate, and neither has one too low for a fraction. */
    gboolean has_rate =
        frames > 0 && gst_util_fraction_multiply(count, seconds, 1, frames, &count, &seconds);
    gst_structure_set(fields, "framerate", GST_TYPE_FRACTION, has_rate ? count : 0,
                      has_rate ? seconds : 1, NULL);
  } else if (count > 0 && frames > 0 &&
             gst_util_fraction_multiply(count, seconds, frames, 1, &count, &seconds)) {
    gst_structure_set(fields, "framerate", GST_TYPE_FRACTION, count, seconds, NULL);
  } else {
    gst_structure_remove_field(fields, "framerate");
  }
}

GstCaps *gst_cuda_matrix_combination_set_rate(const GstCudaMatrixCombination *combination,
                                              GstPadDirection pad, GstCaps *caps) {
  if (!gst_cuda_matrix_combination_has_groups(combination))
    return caps;
  caps = gst_caps_make_writable(caps);
  for (guint i = 0; i < gst_caps_get_size(caps); i++)
    set_rate(gst_caps_get_structure(caps, i), pad, (gint)combination->frames);
  return caps;
}
