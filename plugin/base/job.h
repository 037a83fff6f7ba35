/* Running a slot's job. */
#pragma once

#include "plugin/base/slot.h"

G_BEGIN_DECLS

/* Queues the job on the slot's lane. */
gboolean gst_cuda_matrix_slot_launch(GstCudaMatrixSlot *slot, GError **error);

/* While reporting: runs the job once more, on the same frame, and waits for its results. */
gboolean gst_cuda_matrix_slot_run_again(GstCudaMatrixSlot *slot, GError **error);

G_END_DECLS
