/* What is written of the records: the properties that metricsenc and metricssink share. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

#define GST_CUDA_MATRIX_TIME_FIELD "time"

typedef struct {
  gchar *fields;
  gboolean wall_clock;
  guint threads;
} GstCudaMatrixProjectionSettings;

/* Adds the properties to a class, with ids from 1 to GST_CUDA_MATRIX_PROJECTION_PROPERTIES. */
enum { GST_CUDA_MATRIX_PROJECTION_PROPERTIES = 3 };
void gst_cuda_matrix_projection_install(GObjectClass *klass);
gpointer gst_cuda_matrix_projection_member(GstCudaMatrixProjectionSettings *settings, guint id);

/* The settings as they hold for one stream. */
typedef struct {
  GStrv fields; /* each once, with the time's where that is written; NULL is all */
  gboolean wall_clock;
  guint threads;
  gboolean checked;
} GstCudaMatrixProjection;

GstCudaMatrixProjection
gst_cuda_matrix_projection_new(const GstCudaMatrixProjectionSettings *settings);
void gst_cuda_matrix_projection_clear(GstCudaMatrixProjection *projection);

/* Fails where the stream's first declarations, which a gap may bring, lack one of the fields. */
gboolean gst_cuda_matrix_projection_check(GstCudaMatrixProjection *projection,
                                          const GValue *declarations, GError **error);

/* The same for a buffer. It also fails where the stream has passed no measuring element. */
gboolean gst_cuda_matrix_projection_check_frame(GstCudaMatrixProjection *projection,
                                                GstBuffer *frame, GError **error);

G_END_DECLS
