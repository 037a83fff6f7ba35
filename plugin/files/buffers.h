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

/* A buffer of the source's pool, or else one of its own. Unless it `waits`, an empty pool is
 * GST_FLOW_EOS. */
GstFlowReturn gst_cuda_matrix_source_acquire(GstBaseSrc *source, const GstCudaMatrixReader *reader,
                                             const GstCudaMatrixFormat *format, gboolean waits,
                                             GstBuffer **buffer, GError **error);

/* Has `read` give a frame as packed rows, and lays them out as the buffer wants them. */
gboolean gst_cuda_matrix_source_write(const GstCudaMatrixFormat *format, GstBuffer *buffer,
                                      gboolean (*read)(gpointer data, gpointer cells,
                                                       GError **error),
                                      gpointer data, GError **error);

/* The file of the frame just found, and its place there. */
void gst_cuda_matrix_source_set_origin(const GstCudaMatrixReader *reader, GstBuffer *buffer);

/* Reads the frame just found into a buffer, with its invalid cells and its origin. */
gboolean gst_cuda_matrix_source_fill(GstCudaMatrixReader *reader, const GstCudaMatrixFormat *format,
                                     GstBuffer *buffer, GError **error);

/* The same into a buffer that it acquires. */
GstFlowReturn gst_cuda_matrix_source_read(GstBaseSrc *source, GstCudaMatrixReader *reader,
                                          const GstCudaMatrixFormat *format, GstBuffer **buffer,
                                          GError **error);

G_END_DECLS
