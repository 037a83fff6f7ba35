/* The GPUs as CuPy and PyTorch use them: in their primary contexts. Any thread. */
#pragma once

#include "plugin/device/device.h"

G_BEGIN_DECLS

typedef struct {
  GstCudaMatrixDevice *device;
  GstAllocator *allocator;
  GMutex lock; /* over the lane */
  CmLane *lane;
} GstCudaMatrixGpu;

/* A GPU stays open from then on, since a context takes far longer to make than most calls last. */
GstCudaMatrixGpu *gst_cuda_matrix_gpu_get(gint id, GError **error);

/* Returns once all that is queued on the legacy default stream has finished. */
gboolean gst_cuda_matrix_gpu_await(GstCudaMatrixGpu *gpu, GError **error);

/* A read-only memory over someone's bytes on the device. */
GstMemory *gst_cuda_matrix_gpu_wrap(GstCudaMatrixGpu *gpu, gpointer data, gsize size,
                                    GDestroyNotify release, gpointer owner);

G_END_DECLS
