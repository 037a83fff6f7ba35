/* The caps application/x-matrix-encoded, read as a coding. */
#pragma once

#include <gst/gst.h>

#include "caps/ops/decode.h"

G_BEGIN_DECLS

GstCaps *gst_cuda_matrix_coding_caps(void);

/* Returns the caps of the decoded frames. The coding's stride is the caps' own, or 0. */
GstCaps *gst_cuda_matrix_coding_from_caps(CmCoding *coding, const GstCaps *caps, GError **error);

/* Finds how the rows of packed pixels lie in one buffer. Fails, with `name`, where its size leaves
 * that in doubt. */
gboolean gst_cuda_matrix_coding_fit(CmCoding *coding, GstBuffer *buffer, const gchar *name,
                                    GError **error);

G_END_DECLS
