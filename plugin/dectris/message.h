/* One message of DECTRIS' Stream2, read for one channel. */
#pragma once

#include <gst/gst.h>

#include "caps/ops/decode.h"
#include "plugin/files/shape.h"

G_BEGIN_DECLS

/* Of a message, and of a decoded array. */
enum { GST_CUDA_MATRIX_STREAM2_MAX_BYTES = 1 << 30 };

typedef enum { STREAM2_OTHER, STREAM2_START, STREAM2_IMAGE, STREAM2_END } Stream2Type;

/* Its bytes lie in the message, at any alignment; they are NULL where there is no array. */
typedef struct {
  GstCudaMatrixShape shape;
  const guint8 *bytes;
  gsize size;
  gboolean is_encoded;
  CmCoding coding;
} Stream2Array;

typedef struct {
  Stream2Type type;
  gint64 series_id;
  gchar *unique_id, *channel; /* UTF-8; NULL where the message has none */
  Stream2Array array;         /* the image, or the start's pixel mask */

  /* Of a start. The numbers are -1 where it does not say. */
  gint64 n_images, saturation;
  gdouble frame_time; /* in seconds */
  gboolean has_unreadable_mask;

  /* Of an image. The date counts from 1970, and the start from the date. */
  gint64 image_id;
  GstClockTime date, start_time, exposure;
} Stream2Message;

/* An image's channel is the one of that name, or without a name the one at that index. The message
 * must be cleared even after a failure, whose text says what is wrong with "it". */
gboolean gst_cuda_matrix_stream2_parse(Stream2Message *self, const guint8 *bytes, gsize size,
                                       guint channel, const gchar *channel_name, GError **error);

void gst_cuda_matrix_stream2_message_clear(Stream2Message *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stream2Message, gst_cuda_matrix_stream2_message_clear)

G_END_DECLS
