/* Which back end, device and context an element works in. */
#pragma once

#include "plugin/base/state.h"

G_BEGIN_DECLS

/* Opens the back end that the properties ask for. */
gboolean gst_cuda_matrix_open_backend(GstCudaMatrixBase *self, GError **error);
void gst_cuda_matrix_close_backend(GstCudaMatrixBase *self);
/* Makes sure of an engine, in the context of the buffer's CUDA memory if that is allowed. */
GstFlowReturn gst_cuda_matrix_ready_backend(GstCudaMatrixBase *self, GstBuffer *buffer,
                                            GError **error);

G_END_DECLS
