/* One frame in flight, as an element sees it. */
#pragma once

#include "caps/backend.h"
#include "caps/frame.h"
#include "plugin/memory/invalid.h"

G_BEGIN_DECLS

typedef struct {
  GstBuffer *input;
  GstCudaMatrixFrame frame; /* of the input */
  GstClockTime running_time, stream_time;
  /* The class's `job_size` bytes, which begin with the operation's job. Zeroed once, and kept from
   * frame to frame. It is the snapshot of the properties: it holds a copy of, or a reference to,
   * all that is read after `submit` has returned. */
  gpointer job;
} GstCudaMatrixSlot;

/* Queues the job on the slot's lane. */
gboolean gst_cuda_matrix_slot_launch(GstCudaMatrixSlot *slot, GError **error);

/* While reporting: runs the job once more, on the same frame, and waits for its results. */
gboolean gst_cuda_matrix_slot_run_again(GstCudaMatrixSlot *slot, GError **error);

/* A matrix that outlasts a frame: a file's, or an earlier frame of the stream. It moves to the back
 * end's memory on first use. For the streaming thread only; slots keep alive what they use. */
typedef struct GstCudaMatrixPersistent GstCudaMatrixPersistent;

/* Takes a packed matrix whose data came from g_malloc(). */
GstCudaMatrixPersistent *gst_cuda_matrix_persistent_new(const CmView *matrix);
void gst_cuda_matrix_persistent_free(GstCudaMatrixPersistent *stored);

/* Its size and type; the data is not for the caller. */
const CmView *gst_cuda_matrix_persistent_shape(const GstCudaMatrixPersistent *stored);

/* A new one of its values as float64, with NaN in the invalid cells. It goes by way of the host. */
GstCudaMatrixPersistent *gst_cuda_matrix_persistent_to_real(GstCudaMatrixPersistent *stored,
                                                            const GstCudaMatrixInvalid *invalid,
                                                            GError **error);

/* A view of a stored matrix that the slot's job can read. */
gboolean gst_cuda_matrix_slot_place(GstCudaMatrixSlot *slot, GstCudaMatrixPersistent *stored,
                                    CmView *view, GError **error);

/* Stores a copy of a view of the slot's frame, within the back end's memory. */
GstCudaMatrixPersistent *gst_cuda_matrix_slot_store(GstCudaMatrixSlot *slot, const CmView *view,
                                                    GError **error);

G_END_DECLS
