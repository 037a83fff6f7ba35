/* The frames that a source has begun to read before they are due. Threads read those that lie in
 * chunks while the streaming thread, which calls all of these, pushes earlier ones. */
#pragma once

#include "plugin/files/buffers.h"
#include "plugin/files/timeline.h"

G_BEGIN_DECLS

typedef struct GstCudaMatrixAhead GstCudaMatrixAhead;

/* All are borrowed. A new format, pool or allocator wants a new one. */
GstCudaMatrixAhead *gst_cuda_matrix_ahead_new(GstBaseSrc *source, GstCudaMatrixReader *reader,
                                              const GstCudaMatrixFormat *format,
                                              const GstCudaMatrixTimeline *timeline);
void gst_cuda_matrix_ahead_free(GstCudaMatrixAhead *self);

gboolean gst_cuda_matrix_ahead_is_empty(const GstCudaMatrixAhead *self);

/* Where it is empty: begins with the frame that the reader has just found, at `position`. Here and
 * below, at most `most` frames are wanted from there on. */
GstFlowReturn gst_cuda_matrix_ahead_begin(GstCudaMatrixAhead *self, gint64 position, gint64 most,
                                          GError **error);

/* Begins further frames, and waits for the first, whose number in the run is `frame`. */
GstFlowReturn gst_cuda_matrix_ahead_take(GstCudaMatrixAhead *self, gint64 frame, gint64 position,
                                         gint64 most, GstBuffer **buffer, GError **error);

G_END_DECLS
