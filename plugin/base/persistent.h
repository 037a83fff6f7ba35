/* A matrix that outlasts a frame: a file's, an earlier frame, or an element's state. It moves to
 * the back end's memory on first use. For the streaming thread only; slots keep alive what they
 * use. */
#pragma once

#include "plugin/base/slot.h"
#include "plugin/memory/invalid.h"

G_BEGIN_DECLS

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

/* A row of so many bytes in the back end's memory, which hold anything. */
GstCudaMatrixPersistent *gst_cuda_matrix_slot_reserve(GstCudaMatrixSlot *slot, gsize size,
                                                      GError **error);

/* As gst_cuda_matrix_slot_place(), for state that the job also writes. Jobs that take it so run in
 * the order of their frames, though they are on different lanes. */
gboolean gst_cuda_matrix_slot_modify(GstCudaMatrixSlot *slot, GstCudaMatrixPersistent *stored,
                                     CmView *view, GError **error);

G_END_DECLS
