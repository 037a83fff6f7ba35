/* Buffers that stand in for others. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Whether its bytes can be changed where they lie, with nobody else seeing it. */
gboolean gst_cuda_matrix_buffer_is_exclusive(GstBuffer *buffer);

/* Takes a buffer of one memory, and returns a writable one with the same bytes and metas, in memory
 * that can have a device side. The first goes back to its pool when that memory is freed. */
GstBuffer *gst_cuda_matrix_buffer_wrap(GstAllocator *allocator, GstBuffer *buffer,
                                       gboolean is_pinned, GError **error);

/* Takes a buffer, and returns one that keeps no upstream pool waiting. Nothing is downloaded
 * but a caller's own GPU array. */
GstBuffer *gst_cuda_matrix_buffer_detach(GstBuffer *buffer);

G_END_DECLS
