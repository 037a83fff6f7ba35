/* A frame's way through an element, from the sink pad into the ring and out of it. */
#pragma once

#include "plugin/base/class.h"
#include "plugin/base/ring.h"

G_BEGIN_DECLS

GstFlowReturn gst_cuda_matrix_chain(GstPad *pad, GstObject *parent, GstBuffer *buffer);
GstFlowReturn gst_cuda_matrix_chain_list(GstPad *pad, GstObject *parent, GstBufferList *list);

extern const GstCudaMatrixRingFunctions gst_cuda_matrix_chain_functions;

/* The rest is for the streaming thread. */

/* Brings the element's settings and the source caps up to date for frames of a size. */
GstFlowReturn gst_cuda_matrix_chain_settle(GstCudaMatrixBase *self, gint width, gint height,
                                           GError **error);

/* Pushes the frame that the element still owes, if any, and waits for it. Posts its errors. FALSE
 * on a flush. */
gboolean gst_cuda_matrix_chain_push_rest(GstCudaMatrixBase *self);

/* Tells the element that its frames' size, type or colour format changes. */
void gst_cuda_matrix_chain_reshape(GstCudaMatrixBase *self);

/* Pushes the sticky events that have waited for the source caps. */
void gst_cuda_matrix_chain_release_events(GstCudaMatrixBase *self);

/* Takes an error, or NULL, and posts it in its turn. Returns what upstream is to be told. */
GstFlowReturn gst_cuda_matrix_chain_give_up(GstCudaMatrixBase *self, GstFlowReturn flow,
                                            GError *error);

G_END_DECLS
