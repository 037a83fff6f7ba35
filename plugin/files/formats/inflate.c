#include "plugin/files/formats/inflate.h"

enum { EITHER_WRAPPER = MAX_WBITS + 32, PIECE = 1 << 14, LARGEST_STEP = 1 << 30 };

void gst_cuda_matrix_inflater_clear(GstCudaMatrixInflater *inflater) {
  inflateEnd(&inflater->stream);
}

static gboolean fail(const GstCudaMatrixInflater *inflater, GError **error) {
  return gst_cuda_matrix_input_fail(inflater->input, error, "its data is truncated or damaged: %s",
                                    inflater->stream.msg ? inflater->stream.msg
                                                         : "it has not the size that is stated");
}

/* Returns how many bytes it has given, which may be none; -1 with an error. */
static gssize step(GstCudaMatrixInflater *inflater, guint8 *data, gsize size, GError **error) {
  z_stream *stream = &inflater->stream;
  gsize available;
  const guint8 *bytes =
      gst_cuda_matrix_input_peek(inflater->input, inflater->offset, 1, &available, error);
  if (!bytes)
    return -1;
  gint status = stream->state ? Z_OK : inflateInit2(stream, EITHER_WRAPPER);
  stream->next_in = (Bytef *)bytes;
  stream->avail_in = (uInt)MIN(MIN((gint64)available, LARGEST_STEP), inflater->size);
  stream->next_out = data;
  stream->avail_out = (uInt)MIN(size, LARGEST_STEP);
  if (status == Z_OK)
    status = inflater->has_ended ? Z_BUF_ERROR : inflate(stream, Z_NO_FLUSH);
  inflater->offset += stream->next_in - bytes;
  inflater->size -= stream->next_in - bytes;
  inflater->has_ended = status == Z_STREAM_END;
  if (status == Z_OK || status == Z_STREAM_END)
    return stream->next_out - data;
  fail(inflater, error);
  return -1;
}

gboolean gst_cuda_matrix_inflater_read(GstCudaMatrixInflater *inflater, gpointer data, gsize size,
                                       GError **error) {
  guint8 discarded[PIECE];
  if (!inflater->is_compressed) {
    gint64 offset = inflater->offset;
    if ((gint64)size > inflater->size)
      return fail(inflater, error);
    inflater->offset += (gint64)size;
    inflater->size -= (gint64)size;
    return !data || gst_cuda_matrix_input_read(inflater->input, offset, data, size, error);
  }
  for (gsize done = 0; done < size;) {
    gssize count = data ? step(inflater, (guint8 *)data + done, size - done, error)
                        : step(inflater, discarded, MIN(size - done, PIECE), error);
    if (count < 0)
      return FALSE;
    done += (gsize)count;
  }
  return TRUE;
}

gboolean gst_cuda_matrix_inflater_finish(GstCudaMatrixInflater *inflater, GError **error) {
  while (inflater->is_compressed && !inflater->has_ended) {
    guint8 spare;
    gssize count = step(inflater, &spare, 1, error);
    if (count != 0)
      return count > 0 && fail(inflater, error);
  }
  return TRUE;
}
