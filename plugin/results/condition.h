/* What makes a frame a hit for metricsgate. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* The properties. NULL and "" are unset. */
typedef struct {
  gchar *text, *field;
  gchar *element, *region;
  gdouble min, max;
  gboolean invert;
} GstCudaMatrixConditionSettings;

GstCudaMatrixConditionSettings
gst_cuda_matrix_condition_settings_copy(const GstCudaMatrixConditionSettings *settings);
void gst_cuda_matrix_condition_settings_clear(GstCudaMatrixConditionSettings *settings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GstCudaMatrixConditionSettings,
                                 gst_cuda_matrix_condition_settings_clear)

/* Fails where they do not go together, as they may not between the setting of one and the next. */
gboolean gst_cuda_matrix_condition_settings_agree(const GstCudaMatrixConditionSettings *settings,
                                                  GError **error);

typedef struct GstCudaMatrixCondition GstCudaMatrixCondition;

/* From settings that agree. Fails on a text that does not parse, and as the check below does. */
GstCudaMatrixCondition *
gst_cuda_matrix_condition_new(const GstCudaMatrixConditionSettings *settings,
                              const GValue *declarations, GError **error);
void gst_cuda_matrix_condition_free(GstCudaMatrixCondition *condition);

const GstCudaMatrixConditionSettings *
gst_cuda_matrix_condition_get_settings(const GstCudaMatrixCondition *condition);

/* Fails on a name that is not declared, and where no record of these elements could be a hit. */
gboolean gst_cuda_matrix_condition_check(GstCudaMatrixCondition *condition,
                                         const GValue *declarations, GError **error);

/* Whether one of a frame's chosen records meets it. Reads only the meta. */
gboolean gst_cuda_matrix_condition_test(GstCudaMatrixCondition *condition, GstBuffer *frame);

G_END_DECLS
