#include "caps/stride.h"

#include "caps/fail.h"

enum {
  DEFAULT_BLOCKSIZE = 4096, /* GstBaseSrc's */
  LARGEST_ALIGNMENT = 4096, /* of the rows that hardware writes */
};

/* Sources of bytes, such as filesrc, count their buffers' offsets in bytes. */
static gboolean is_slice_of_bytes(GstBuffer *buffer, gsize size) {
  return GST_BUFFER_OFFSET_IS_VALID(buffer) && size > 1 &&
         GST_BUFFER_OFFSET_END(buffer) - GST_BUFFER_OFFSET(buffer) == size;
}

static gsize size_with(const GstCudaMatrixFormat *format, gsize stride) {
  return stride > G_MAXINT ? G_MAXSIZE
                           : gst_cuda_matrix_format_with_stride(format, (gint)stride).size;
}

/* The stride at which a frame fills `size` bytes, its last row padded or not; else 0. */
static gsize exact_stride(const GstCudaMatrixFormat *format, gsize size) {
  gsize row = gst_cuda_matrix_row_size(format), sample = (gsize)cm_type_size(format->type);
  gsize round = 8; /* bytes that every plane's cells divide, so that size is in proportion */
  gsize stride = gst_util_uint64_scale(size, round, size_with(format, round));
  if (stride >= row && stride % sample == 0 && size_with(format, stride) == size)
    return stride;
  gsize gaps = (gsize)format->height - 1;
  if (format->n_planes > 1 || gaps == 0 || size <= format->size || (size - row) % gaps != 0)
    return 0;
  stride = (size - row) / gaps;
  return stride % sample == 0 ? stride : 0;
}

/* The widest stride, above the caps', of rows that are aligned as hardware does it and that fit
 * `size` bytes with some to spare; else 0. */
static gsize aligned_stride(const GstCudaMatrixFormat *format, gsize size) {
  gsize row = gst_cuda_matrix_row_size(format);
  for (gsize alignment = LARGEST_ALIGNMENT; alignment >= 4; alignment /= 2) {
    gsize stride = GST_ROUND_UP_N(row, alignment);
    if (stride > format->stride && size_with(format, stride) <= size)
      return stride;
  }
  return 0;
}

/* A stride other than the caps' that would explain the buffer's size; else 0. */
static gsize rival_stride(const GstCudaMatrixFormat *format, gsize size) {
  gsize stride = exact_stride(format, size);
  if (!stride)
    stride = aligned_stride(format, size);
  return stride == format->stride ? 0 : stride;
}

/* Mosaics have no one layout: GStreamer pads their rows to four samples, Aravis to four bytes, and
 * most drivers not at all. */
static gboolean has_other_layouts(const GstCudaMatrixFormat *format) {
  return format->kind == GST_CUDA_MATRIX_KIND_BAYER && !format->stride_is_stated &&
         format->stride != gst_cuda_matrix_row_size(format);
}

/* Whether spare bytes could lie anywhere but behind the frame. */
static gboolean is_in_doubt(const GstCudaMatrixFormat *format, gsize size) {
  if (format->stride_is_stated || format->height == 1)
    return FALSE;
  gboolean rows_between_planes = format->n_planes > 1 && size - format->size >= format->stride;
  return rows_between_planes || has_other_layouts(format) || rival_stride(format, size);
}

static const gchar *why_not_the_caps(const GstCudaMatrixFormat *format, GstBuffer *buffer,
                                     gsize size) {
  if (size < format->size)
    return "it is too short";
  if (size / 2 >= format->size)
    return "it holds more than one frame, or the caps are wrong";
  /* In a block whose size nobody chose, spare bytes are the next frame's. */
  if (size == DEFAULT_BLOCKSIZE && is_slice_of_bytes(buffer, size) && GST_BUFFER_OFFSET(buffer) > 0)
    return "it begins within a frame";
  return is_in_doubt(format, size) ? "no video meta says where the spare bytes lie" : NULL;
}

static gchar *advice_on_size(const GstCudaMatrixFormat *format, GstBuffer *buffer, gsize size) {
  GString *advice = g_string_new(NULL);
  if (is_slice_of_bytes(buffer, size))
    g_string_append(
        advice, ". A source of bytes needs a whole file, and the frame's size as its blocksize");
  gsize rival = rival_stride(format, size);
  if (rival)
    g_string_append_printf(advice, ". If its rows are %zu bytes apart, add stride=%zu to the caps",
                           rival, rival);
  if (size > format->size && size / 2 < format->size && is_in_doubt(format, size))
    g_string_append_printf(advice, ". If the spare bytes follow the frame, add stride=%zu%s",
                           format->stride, rival ? "" : " to the caps");
  return g_string_free(advice, FALSE);
}

gboolean gst_cuda_matrix_find_stride(const GstCudaMatrixFormat *format, GstBuffer *buffer,
                                     gsize *stride, GError **error) {
  gsize size = gst_buffer_get_size(buffer), row = gst_cuda_matrix_row_size(format);
  *stride = format->stride;
  if (size == format->size)
    return TRUE;
  if (has_other_layouts(format)) {
    gsize exact = exact_stride(format, size);
    if (exact == row || exact == GST_ROUND_UP_4(row)) {
      *stride = exact;
      return TRUE;
    }
  }
  gboolean last_row_is_bare = format->stride_is_stated && format->n_planes == 1 &&
                              size == format->size - (format->stride - row);
  const gchar *why = last_row_is_bare ? NULL : why_not_the_caps(format, buffer, size);
  if (!why)
    return TRUE;
  g_autofree gchar *advice = advice_on_size(format, buffer, size);
  return GST_CUDA_MATRIX_FAIL(error, STREAM, FORMAT,
                              "The buffer has %zu bytes, but one %dx%d frame has %zu: %s%s", size,
                              format->width, format->height, format->size, why, advice);
}
