/* From a reader's frames to caps and buffers, for a source element. */
#pragma once

#include <gst/base/gstbasesrc.h>

#include "caps/format.h"
#include "plugin/files/reader.h"

G_BEGIN_DECLS

/* A matrix, then grey video and a tensor where they can carry the type; all without a shape. */
GstCaps *gst_cuda_matrix_source_caps(const GstCudaMatrixShape *shape, gint fps_n, gint fps_d);

/* Leaves in an allocation query the one pool to configure: downstream's, a plain one (NULL), or
 * none for frames that a pool's 32-bit sizes cannot describe. */
void gst_cuda_matrix_source_choose_pool(GstQuery *query, const GstCudaMatrixFormat *format);

/* Whether the process could allocate a frame. GStreamer's own allocator aborts where it cannot. */
gboolean gst_cuda_matrix_source_check_memory(GstCudaMatrixReader *reader,
                                             const GstCudaMatrixShape *shape, GError **error);

/* Reads the frame just found into a buffer, with its invalid cells and its origin. */
gboolean gst_cuda_matrix_source_fill(GstCudaMatrixReader *reader, const GstCudaMatrixFormat *format,
                                     GstBuffer *buffer, GError **error);

/* The same into a buffer of the source's pool, or else into one of its own. */
GstFlowReturn gst_cuda_matrix_source_read(GstBaseSrc *source, GstCudaMatrixReader *reader,
                                          const GstCudaMatrixFormat *format, GstBuffer **buffer,
                                          GError **error);

G_END_DECLS
