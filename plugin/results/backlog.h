/* What metricsgate holds back: the frames that a later hit may call for, and the events between
 * them. All is the streaming thread's but the two counters. */
#pragma once

#include "plugin/common/lists.h"

G_BEGIN_DECLS

/* It begins zeroed, but for the outbox's pad. */
typedef struct {
  GstCudaMatrixOutbox outbox;
  GQueue items;
  guint frames;   /* a gap from upstream counts as the frame that it stands for */
  guint capacity; /* how many there is known to be room for, */
  gsize largest;  /* at this size */
  gboolean discontinuous;
  guint64 passed, dropped; /* guarded by the object lock of the pad's element */
} GstCudaMatrixBacklog;

/* Sets the capacity. Fails, and leaves it, where so many frames like this one would not fit. */
gboolean gst_cuda_matrix_backlog_reserve(GstCudaMatrixBacklog *backlog, guint capacity,
                                         GstBuffer *frame, GError **error);

/* Takes a frame with the gap, if any, that stands for it should it be dropped; or, with no frame,
 * an event that waits its turn. */
void gst_cuda_matrix_backlog_hold(GstCudaMatrixBacklog *backlog, GstBuffer *frame, GstEvent *event);

/* Leaves at most `kept` frames, and no event that has no frame to wait for. */
void gst_cuda_matrix_backlog_drop_oldest(GstCudaMatrixBacklog *backlog, guint kept);

/* Puts all that is held in the outbox, and then the frame, which it takes. */
GstFlowReturn gst_cuda_matrix_backlog_pass(GstCudaMatrixBacklog *backlog, GstBuffer *frame);

/* For a flush or a stop. */
void gst_cuda_matrix_backlog_forget(GstCudaMatrixBacklog *backlog);

G_END_DECLS
