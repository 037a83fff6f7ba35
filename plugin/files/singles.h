/* Reads several files of a run at once, on threads, where each file holds one frame. */
#pragma once

#include "plugin/files/buffers.h"
#include "plugin/files/timeline.h"

G_BEGIN_DECLS

/* From the frame that `reader` has just found, at `position`: adds to `frames` up to `most`
 * finished buffers of `format`. It stops before a file that is in any way different or bad, and may
 * add none; that file is left to the reader, which says what is the matter. */
void gst_cuda_matrix_read_singles(GstBaseSrc *source, GstCudaMatrixReader *reader,
                                  const GstCudaMatrixFormat *format,
                                  const GstCudaMatrixTimeline *timeline, gint64 position,
                                  gint64 most, GQueue *frames);

G_END_DECLS
