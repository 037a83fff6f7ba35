/* The direction that a stream's image-orientation tags ask for. */
#pragma once

#include <gst/video/video.h>

G_BEGIN_DECLS

/* Zeroed, it has seen no tag. */
typedef struct {
  gchar *stream_id;
  gboolean has_stream_tag; /* which outranks a global one */
  GstVideoOrientationMethod stream, global;
} GstCudaMatrixOrientation;

void gst_cuda_matrix_orientation_clear(GstCudaMatrixOrientation *orientation);

/* Follows tags and new streams. TRUE for an event that carries an orientation. */
gboolean gst_cuda_matrix_orientation_see(GstCudaMatrixOrientation *orientation, GstEvent *event);

GstVideoOrientationMethod
gst_cuda_matrix_orientation_get(const GstCudaMatrixOrientation *orientation);

/* Takes a tag event, and returns one that says that the frames are upright. */
GstEvent *gst_cuda_matrix_tag_upright(GstEvent *event);

G_END_DECLS
