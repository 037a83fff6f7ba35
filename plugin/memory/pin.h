/* Pinning other elements' recycled system memory where it lies. */
#pragma once

#include "plugin/device/device.h"

G_BEGIN_DECLS

/* Whether a memory is the system allocator's and its bytes are its own. Wrapped memory has the same
 * allocator, but what it points to can be unmapped or handed back behind our back. */
gboolean gst_cuda_matrix_memory_owns_bytes(GstMemory *memory);

/* Notes that a buffer of one memory, mapped at `data`, has come by, and says whether it is pinned.
 * A pool's memory is pinned when it comes by again, and stays so until it is freed. */
gboolean gst_cuda_matrix_pin_in_place(GstCudaMatrixDevice *device, GstBuffer *buffer, guint8 *data);

G_END_DECLS
