/* ImageJ's selections: a .roi file, or the ROI Manager's RoiSet.zip of them. */
#pragma once

#include <gst/gst.h>

#include "caps/canvas.h"

G_BEGIN_DECLS

/* Whether a file begins as one of the two does. */
gboolean gst_cuda_matrix_holds_rois(const gchar *path);

/* `name` is UTF-8, and differs from those before it. */
typedef gboolean (*GstCudaMatrixRoiFunction)(const gchar *name, const CmCanvas *canvas,
                                             gpointer data, GError **error);

/* Draws the cells that ImageJ measures of each selection in turn, and calls `take`. There is at
 * least one. Errors name the file. */
gboolean gst_cuda_matrix_read_rois(const gchar *path, CmCanvas *canvas,
                                   GstCudaMatrixRoiFunction take, gpointer data, GError **error);

G_END_DECLS
