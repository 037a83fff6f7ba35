/* pyFAI's geometry files, of versions 1 to 3. */
#pragma once

#include <gst/gst.h>

#include "caps/geometry.h"

G_BEGIN_DECLS

typedef struct {
  CmPoni poni;
  gint64 width, height; /* of the detector; 0 where the file does not say */
} GstCudaMatrixPoniFile;

/* Fails on a file that asks for more than a flat detector of equal pixels. */
gboolean gst_cuda_matrix_read_poni(const gchar *path, GstCudaMatrixPoniFile *file, GError **error);

G_END_DECLS
