/* GStreamer's CUDA library. It is opened on first use, so the plugin loads without it, and one
 * binary serves 1.22, whose memory has no stream, and the later versions, whose memory has. */
#pragma once

#include <gst/gst.h>

#include "caps/backend.h"

G_BEGIN_DECLS

/* With this flag, mapping CUDA memory gives its address on the device. */
#define GST_CUDA_MATRIX_MAP_CUDA ((GstMapFlags)(GST_MAP_FLAG_LAST << 1))

/* The CUcontext of a GstCudaContext; NULL without the library or the driver. */
gpointer gst_cuda_matrix_interop_handle(GstObject *context);

/* A new GstCudaContext for a device's context; NULL without the library or the driver. */
GstObject *gst_cuda_matrix_interop_wrap(const CmDevice *device);

/* The GstCudaContext, not a reference, of a buffer that is one CUDA memory; else NULL. */
GstObject *gst_cuda_matrix_interop_context_of(GstBuffer *buffer);

/* Makes a lane wait for what is queued on a CUDA memory. Mapping can queue more, so map first. */
gboolean gst_cuda_matrix_interop_await(GstMemory *memory, CmLane *lane, GError **error);

/* Makes a lane that is to write to CUDA memory wait for all that GStreamer's elements have queued
 * in its context. From 1.24 they let go of a buffer while a kernel has yet to read it, and that
 * kernel is on the stream of their own output, which the buffer does not name. */
gboolean gst_cuda_matrix_interop_await_readers(CmLane *lane, GError **error);

GstBufferPool *gst_cuda_matrix_interop_pool_new(GstObject *context);

G_END_DECLS
