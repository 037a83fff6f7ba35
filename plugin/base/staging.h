/* Uploads from pageable memory. Several threads copy pieces into a pinned window, and each piece
 * leaves for the device as soon as it is there. */
#pragma once

#include "plugin/base/engine.h"

G_BEGIN_DECLS

/* `from` has been read when this returns. Each call takes its own `at`, the place of `to` within an
 * upload of `total` bytes. */
gboolean gst_cuda_matrix_stage(GstCudaMatrixFlight *flight, guint8 *to, const guint8 *from,
                               gsize size, gsize at, gsize total, CmStatus *status);

G_END_DECLS
