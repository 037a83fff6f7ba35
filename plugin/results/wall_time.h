/* When a frame was taken, by the calendar. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Nanoseconds since 1970, UTC: the frame's Unix or NTP reference timestamp, and else now. */
gint64 gst_cuda_matrix_wall_time(GstBuffer *frame);

/* For a writable frame that is held back: it keeps the time that it has now. */
void gst_cuda_matrix_wall_time_keep(GstBuffer *frame);

/* As 2025-01-31T12:00:00.000000000Z. */
enum { GST_CUDA_MATRIX_WALL_TIME_SIZE = 32 };
void gst_cuda_matrix_wall_time_text(gint64 time, gchar text[GST_CUDA_MATRIX_WALL_TIME_SIZE]);

G_END_DECLS
