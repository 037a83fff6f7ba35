/* The times and the length of a source's stream. A position is a count of frames from
 * `first-frame`. Any thread may use a timeline. */
#pragma once

#include "plugin/files/settings.h"

G_BEGIN_DECLS

typedef struct GstCudaMatrixTimeline GstCudaMatrixTimeline;

/* `reader` has found the first frame. Unless `framerate` was set, the file's own times or rate
 * hold. `limit` is the position at which the stream ends, if the file does not. */
GstCudaMatrixTimeline *gst_cuda_matrix_timeline_new(const GstCudaMatrixSourceSettings *settings,
                                                    GstCudaMatrixReader *reader, gint64 limit);
GstCudaMatrixTimeline *gst_cuda_matrix_timeline_ref(GstCudaMatrixTimeline *self);
void gst_cuda_matrix_timeline_unref(GstCudaMatrixTimeline *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstCudaMatrixTimeline, gst_cuda_matrix_timeline_unref)

/* For the caps: 0/1 where each frame has a time of its own, or none has. */
void gst_cuda_matrix_timeline_rate(const GstCudaMatrixTimeline *self, gint *fps_n, gint *fps_d);

gboolean gst_cuda_matrix_timeline_is_seekable(const GstCudaMatrixTimeline *self);

/* In frames; -1 for a pipe or a run that is followed. The first call may walk all the files. */
gint64 gst_cuda_matrix_timeline_length(GstCudaMatrixTimeline *self);

/* Between time and frames, the default format. */
gboolean gst_cuda_matrix_timeline_convert(GstCudaMatrixTimeline *self, GstFormat from, gint64 value,
                                          GstFormat to, gint64 *result);

/* Completes a segment, and gives the position to begin with, which is -1 before the first. */
gboolean gst_cuda_matrix_timeline_seek(GstCudaMatrixTimeline *self, GstSegment *segment,
                                       gint64 *position);

/* Sets the number and the time of the frame at a position. */
void gst_cuda_matrix_timeline_stamp(const GstCudaMatrixTimeline *self, gint64 position,
                                    const GstCudaMatrixStamp *stored, GstBuffer *buffer);

G_END_DECLS
