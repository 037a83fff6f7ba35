/* What goes downstream in place of a frame that is left out. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* The gap event that stands for a frame. It carries the frame's declarations, so that a table with
 * no rows still gets its header. NULL where the segment is not in time. */
GstEvent *gst_cuda_matrix_gap_new(GstBuffer *frame, const GstSegment *segment);
const GValue *gst_cuda_matrix_gap_get_declarations(GstEvent *gap);

G_END_DECLS
