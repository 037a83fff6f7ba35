/* What makes a frame a hit for metricsgate. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct {
  gchar *field;
  gchar *element, *region; /* NULL or "" is any */
  gdouble min, max;
  gboolean invert;
} GstCudaMatrixCondition;

/* Sets `hit` if a chosen record has a value, or an array with one, that lies within the bounds, or
 * with `invert` outside them. Reads only the meta. Fails where no frame could ever be a hit. */
gboolean gst_cuda_matrix_condition_test(const GstCudaMatrixCondition *condition, GstBuffer *frame,
                                        gboolean *hit, GError **error);

G_END_DECLS
