/* The object detections of GstAnalytics, which came with GStreamer 1.24. Its functions are looked
 * up once a buffer has its meta, so one binary serves every version. */
#pragma once

#include "plugin/memory/box.h"

G_BEGIN_DECLS

gboolean gst_cuda_matrix_is_analytics_meta(const GstMeta *meta);

/* Appends each detection of such a meta. One that is turned gives the upright box around it. */
void gst_cuda_matrix_analytics_list(GstMeta *meta, GArray *boxes);

/* Replaces such a meta of a writable buffer by one whose detections have moved. Classes, tracks,
 * relations and ids stay. Other entries that have a place, such as segmentation masks, cannot
 * follow, and become empty entries of the type "outdated". */
void gst_cuda_matrix_analytics_move(GstBuffer *buffer, GstMeta *meta, GstCudaMatrixMoveBox move,
                                    gconstpointer data);

G_END_DECLS
