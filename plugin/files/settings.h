/* The properties of matrixfilesrc. */
#pragma once

#include "plugin/files/reader.h"

G_BEGIN_DECLS

enum { GST_CUDA_MATRIX_DEFAULT_FRAMERATE = 30 };

typedef struct {
  gchar *location;
  GstCudaMatrixReadOptions options; /* owns its `dataset` */
  gint fps_n, fps_d;
  gboolean has_framerate; /* it was set, and overrules the file's */
  gint64 first_frame;
} GstCudaMatrixSourceSettings;

void gst_cuda_matrix_source_settings_install(GObjectClass *klass);
void gst_cuda_matrix_source_settings_set(GstCudaMatrixSourceSettings *settings, guint id,
                                         const GValue *value);
void gst_cuda_matrix_source_settings_get(GstCudaMatrixSourceSettings *settings, guint id,
                                         GValue *value);
GstCudaMatrixSourceSettings
gst_cuda_matrix_source_settings_copy(const GstCudaMatrixSourceSettings *settings);
void gst_cuda_matrix_source_settings_clear(GstCudaMatrixSourceSettings *settings);

G_END_DECLS
