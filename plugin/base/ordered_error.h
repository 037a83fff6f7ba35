/* Errors that are posted once the earlier frames have been delivered. Both functions take the
 * error. */
#pragma once

#include "plugin/base/state.h"

G_BEGIN_DECLS

/* On the streaming thread. FALSE where a flush has taken the frame, and its error with it. */
gboolean gst_cuda_matrix_error_from_upstream(GstCudaMatrixState *state, GError *error);
/* While a frame is being finished, behind those in the outbox. */
void gst_cuda_matrix_error_from_ring(GstCudaMatrixState *state, GstCudaMatrixOutbox *outbox,
                                     GError *error);

G_END_DECLS
