/* What a page of a recording in TIFF says about its frame, as docs/recording.md lays it out. */
#pragma once

#include "plugin/files/format.h"

G_BEGIN_DECLS

/* How the page's ImageDescription begins; the layout's version follows. */
#define GST_CUDA_MATRIX_TIFF_MARKER "{\"cudamatrix\": "

/* A private tag of the type UNDEFINED. */
enum { GST_CUDA_MATRIX_TIFF_MASK_TAG = 65123 };

/* For a page whose run has begun. Does nothing unless the description, which may be NULL, is a
 * recording's. `mask` is the tag's value, or NULL. */
gboolean gst_cuda_matrix_tiff_stamp_parse(GstCudaMatrixReader *reader, const gchar *description,
                                          const guint8 *mask, gsize mask_size,
                                          GstCudaMatrixStamp *stamp, GError **error);

G_END_DECLS
