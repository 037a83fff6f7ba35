/* What an element tells upstream about the memory that it would like its frames in. */
#pragma once

#include "plugin/base/class.h"

G_BEGIN_DECLS

/* Answers an allocation query on the sink pad, while the ring is empty. */
gboolean gst_cuda_matrix_propose_allocation(GstCudaMatrixBase *self, GstQuery *query);

G_END_DECLS
