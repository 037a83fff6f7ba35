/* An element's pads, and the way of events through it. */
#pragma once

#include "plugin/base/class.h"

G_BEGIN_DECLS

void gst_cuda_matrix_stream_init(GstCudaMatrixBase *self);

/* After streaming has ended. */
void gst_cuda_matrix_stream_forget(GstCudaMatrixBase *self);

G_END_DECLS
