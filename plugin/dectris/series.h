/* Follows a detector's series: what its start says of its frames, and which of them have come. */
#pragma once

#include "plugin/dectris/message.h"
#include "plugin/memory/decoder.h"
#include "plugin/memory/invalid.h"

G_BEGIN_DECLS

typedef struct {
  guint64 frames, missing, out_of_order, series;
} Stream2Counts;

typedef struct {
  GstElement *source; /* which posts the warnings */
  Stream2Counts counts;
  GstClockTime last_pts;

  /* Of the series that has begun and not ended. */
  gboolean is_open;
  gint64 id, n_images, saturation;
  gchar *unique_id, *channel;
  gdouble frame_time;
  GstCudaMatrixShape mask_shape;
  GstCudaMatrixBitmap mask;
  gint64 next_image, n_received;
  GstClockTimeDiff time_offset; /* from the detector's times to the pipeline's */
  guint n_warnings;
} Stream2Series;

#define GST_CUDA_MATRIX_STREAM2_WARN(source, ...)                                                  \
  GST_ELEMENT_WARNING(source, RESOURCE, READ, (__VA_ARGS__), (NULL))

/* Forgets all but the source. */
void gst_cuda_matrix_stream2_series_reset(Stream2Series *self);

/* Ends the open series where a message ends it, or belongs to another. */
void gst_cuda_matrix_stream2_series_close(Stream2Series *self, const Stream2Message *message);

/* Then begins one, for a start or for an image whose start has not come. */
gboolean gst_cuda_matrix_stream2_series_open(Stream2Series *self, const Stream2Message *message,
                                             GError **error);

/* The frame of an image that was parsed from `bytes`, with its number, times and invalid cells. */
GstBuffer *gst_cuda_matrix_stream2_series_frame(Stream2Series *self, const Stream2Message *image,
                                                GBytes *bytes, const GstCudaMatrixFormat *format,
                                                GstCudaMatrixDecoder *decoder, GError **error);

G_END_DECLS
