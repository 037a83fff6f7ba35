#include "plugin/files/formats/inflate.h"

#define ZLIB_CONST
#include <zlib.h>

enum { EITHER_WRAPPER = MAX_WBITS + 32, PIECE = 1 << 16, LARGEST_STEP = 1 << 30 };

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(z_stream, inflateEnd)

gboolean gst_cuda_matrix_inflate(GstCudaMatrixInput *input, gint64 offset, gint64 size,
                                 guint8 *data, gsize wanted, GError **error) {
  g_auto(z_stream) stream = {0};
  g_autofree guint8 *discarded = g_malloc(PIECE);
  gint status = inflateInit2(&stream, EITHER_WRAPPER);
  while (status == Z_OK && !(data && stream.total_out > wanted)) {
    gsize available;
    gint64 done = (gint64)stream.total_in;
    stream.next_in = gst_cuda_matrix_input_peek(input, offset + done, 1, &available, error);
    if (!stream.next_in)
      return FALSE;
    stream.avail_in = (uInt)MIN(MIN((gint64)available, PIECE), size - done);
    gboolean keeps = data && stream.total_out < wanted;
    stream.next_out = keeps ? data + stream.total_out : discarded;
    stream.avail_out = keeps ? (uInt)MIN(wanted - stream.total_out, LARGEST_STEP) : PIECE;
    status = inflate(&stream, Z_NO_FLUSH);
  }
  if (status == Z_STREAM_END && (data ? stream.total_out == wanted : stream.total_out >= wanted))
    return TRUE;
  return gst_cuda_matrix_input_fail(input, error, "its compressed data is truncated or damaged: %s",
                                    stream.msg ? stream.msg : "it has not the size that is stated");
}
