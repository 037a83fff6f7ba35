/* Buffer pools for frames of any kind. */
#pragma once

#include "caps/format.h"

G_BEGIN_DECLS

/* A pool, not yet configured, that draws on an allocator from memory.h whatever its user sets. With
 * NULL it draws on the one that its user sets. */
GstBufferPool *gst_cuda_matrix_pool_new(GstAllocator *allocator);

/* Configures any pool for frames with these caps, with no upper limit. */
gboolean gst_cuda_matrix_pool_configure(GstBufferPool *pool, GstCaps *caps,
                                        const GstCudaMatrixFormat *format, gboolean video_meta);

G_END_DECLS
