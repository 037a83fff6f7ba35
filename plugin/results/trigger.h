/* metricsgate's condition over a stream, whose properties and declarations may both change. */
#pragma once

#include "plugin/results/condition.h"

G_BEGIN_DECLS

/* It begins zeroed, but for `element`. */
typedef struct {
  GstElement *element;

  /* Guarded by that element's object lock. */
  GstCudaMatrixConditionSettings settings;
  gboolean changed;

  /* The streaming thread's. */
  GstCudaMatrixCondition *condition; /* NULL before the first frame */
  GValue declarations;               /* that it was last checked against */
  gboolean unmeetable;               /* by those, which has been said */
} GstCudaMatrixTrigger;

/* Adds the properties to a class, with ids from 1 to GST_CUDA_MATRIX_TRIGGER_PROPERTIES. */
enum { GST_CUDA_MATRIX_TRIGGER_PROPERTIES = 7 };
void gst_cuda_matrix_trigger_install(GObjectClass *klass);
gpointer gst_cuda_matrix_trigger_member(GstCudaMatrixTrigger *trigger, guint id);

/* With the object lock. */
gboolean gst_cuda_matrix_trigger_is_unset(const GstCudaMatrixTrigger *trigger);

/* A mistake in the settings fails the first frame. Later it is a warning, and the condition stays
 * as it was. */
gboolean gst_cuda_matrix_trigger_test(GstCudaMatrixTrigger *trigger, GstBuffer *frame,
                                      gboolean *hit, GError **error);

/* Forgets the stream, and keeps the settings. */
void gst_cuda_matrix_trigger_stop(GstCudaMatrixTrigger *trigger);

G_END_DECLS
