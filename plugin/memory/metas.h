/* Which of a frame's metas a frame that is made from it gets, and the boxes in them. */
#pragma once

#include <gst/video/video.h>

#include "plugin/memory/box.h"

G_BEGIN_DECLS

/* Copies timestamps, flags, the regions of interest, the detections and the metas that no change of
 * the pixels outdates. */
void gst_cuda_matrix_copy_metas(GstBuffer *to, GstBuffer *from);

/* Removes from a writable buffer the metas that the above would not copy, but for its layout. */
void gst_cuda_matrix_drop_outdated_metas(GstBuffer *buffer);

/* Appends a GstCudaMatrixBox, upright, for each region-of-interest meta and each object detection
 * of GstAnalytics, in the buffer's order. A detection's id is that of its entry. */
void gst_cuda_matrix_list_boxes(GstBuffer *buffer, GArray *boxes);

/* Moves those of a writable buffer, which is due whenever its pixels move. A region of interest
 * loses what would lie before the first row or column, since its meta is unsigned. */
void gst_cuda_matrix_move_boxes(GstBuffer *buffer, GstCudaMatrixMoveBox move, gconstpointer data);

G_END_DECLS
