/* The bytes of one ImageJ selection. */
#pragma once

#include <gst/gst.h>

#include "caps/canvas.h"

G_BEGIN_DECLS

#define GST_CUDA_MATRIX_ROI_MAGIC "Iout"

typedef struct {
  const guint8 *bytes;
  gint64 size;
} GstCudaMatrixRoiRecord;

/* Draws the cells that ImageJ measures. */
gboolean gst_cuda_matrix_roi_record_draw(GstCudaMatrixRoiRecord record, CmCanvas *canvas,
                                         CmStatus *status);

/* The name that it holds, as UTF-8; NULL where it has none. */
gchar *gst_cuda_matrix_roi_record_name(GstCudaMatrixRoiRecord record);

G_END_DECLS
