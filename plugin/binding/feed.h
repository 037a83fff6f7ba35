/* Pushes the frames of an array as they lie, in the caller's thread. One thread at a time. */
#pragma once

#include "caps/format.h"

G_BEGIN_DECLS

/* Frames whose rows are packed and in native byte order. */
typedef struct {
  gint64 lent; /* how many the pipeline holds; this struct and the array must last until it is 0 */
  guint8 *data;
  gint64 gpu;  /* -1 on the host */
  gint64 type; /* a CmType */
  gint64 count, height, width;
  gint64 frame_stride, row_stride; /* in bytes */
  const gchar *colours;            /* a packed video format, such as "RGB"; or NULL */
  const guint8 *masks;             /* a bitmap of invalid cells for each frame; or NULL */
  /* Where several axes count frames: their sizes, and the first frame's place in C order. */
  gint64 n_axes;
  const gint64 *axes;
  gint64 place;
  GstSample *held; /* in place of all the above: another pipeline's frame, without its records */
} GstCudaMatrixFrames;

/* Begins zeroed but for its pad, which it does not own. */
typedef struct {
  GstPad *pad;
  GstCudaMatrixFormat format; /* of the latest caps */
  gboolean has_begun, has_segment;
  gint64 number; /* of the next frame */
} GstCudaMatrixFeed;

gboolean gst_cuda_matrix_feed_push(GstCudaMatrixFeed *self, GstCudaMatrixFrames *frames,
                                   GError **error);

/* Returns once all that was pushed has come to the end of every branch. */
void gst_cuda_matrix_feed_drain(GstCudaMatrixFeed *self);

/* Lets the elements work again after an error. */
void gst_cuda_matrix_feed_flush(GstCudaMatrixFeed *self);

void gst_cuda_matrix_feed_end(GstCudaMatrixFeed *self);

G_END_DECLS
