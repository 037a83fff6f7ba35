/* An open back end. It lasts as long as any element, frame or allocation that uses it. Elements in
 * the same CUDA context share one, which is how they know that they can read each other's frames.
 */
#pragma once

#include <gst/gst.h>

#include "caps/backend.h"

G_BEGIN_DECLS

typedef struct {
  const CmBackend *backend;
  CmDevice *handle;
  GstObject *context; /* the GstCudaContext; NULL on the CPU and without GStreamer's CUDA library */
} GstCudaMatrixDevice;

GstCudaMatrixDevice *gst_cuda_matrix_device_open_cpu(gint threads, CmStatus *status);

/* In a GstCudaContext, or without one in the primary context of device `id`. */
GstCudaMatrixDevice *gst_cuda_matrix_device_open_gpu(GstObject *context, gint id, CmStatus *status);

GstCudaMatrixDevice *gst_cuda_matrix_device_ref(GstCudaMatrixDevice *device);
void gst_cuda_matrix_device_unref(GstCudaMatrixDevice *device);

/* Whether the device works in that GstCudaContext, which may be NULL. */
gboolean gst_cuda_matrix_device_is_in(const GstCudaMatrixDevice *device, GstObject *context);

/* Copies outside any frame's lane, after `fence` if there is one, and waits. Any thread. */
gboolean gst_cuda_matrix_device_copy(GstCudaMatrixDevice *device, CmFence *fence,
                                     const CmCopy *copy, CmStatus *status);

/* Opens a named range for profilers on this thread; NULL closes it. */
static inline void gst_cuda_matrix_device_trace(const GstCudaMatrixDevice *device,
                                                const gchar *range) {
  if (device->backend->trace)
    device->backend->trace(range);
}

G_END_DECLS
