#include "plugin/files/formats/tiff_stamp.h"

#include <string.h>

#define KEY(name) "\"" name "\": "

/* The text after a key; the description is one flat object without strings. */
static const gchar *value_of(const gchar *description, const gchar *key) {
  const gchar *found = strstr(description, key);
  return found ? found + strlen(key) : NULL;
}

static gint64 whole_number(const gchar *text) {
  return text ? MAX(g_ascii_strtoll(text, NULL, 10), -1) : -1;
}

gboolean gst_cuda_matrix_tiff_stamp_parse(GstCudaMatrixReader *reader, const gchar *description,
                                          const guint8 *mask, gsize mask_size,
                                          GstCudaMatrixStamp *stamp, GError **error) {
  if (!description || !g_str_has_prefix(description, GST_CUDA_MATRIX_TIFF_MARKER))
    return TRUE;
  if (whole_number(value_of(description, GST_CUDA_MATRIX_TIFF_MARKER)) != 1)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                       "it is a recording in the layout of a later release");
  stamp->number = whole_number(value_of(description, KEY("frame")));
  stamp->time = (GstClockTime)whole_number(value_of(description, KEY("pts")));
  const gchar *least = value_of(description, KEY("valid_min"));
  const gchar *greatest = value_of(description, KEY("valid_max"));
  gst_cuda_matrix_invalid_add_range(&stamp->invalid,
                                    least ? g_ascii_strtod(least, NULL) : -INFINITY,
                                    greatest ? g_ascii_strtod(greatest, NULL) : INFINITY);
  if (!value_of(description, KEY("mask")))
    return TRUE;
  const GstCudaMatrixShape *shape = &reader->shape;
  gsize size = gst_cuda_matrix_bitmap_stride(shape->width) * (gsize)shape->height;
  if (!mask || mask_size < size)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                       "a page has lost its mask of invalid cells (tag %d)",
                                       GST_CUDA_MATRIX_TIFF_MASK_TAG);
  gst_cuda_matrix_bitmap_add_bits(&stamp->invalid.mask, g_memdup2(mask, size), (gint)shape->width,
                                  (gint)shape->height);
  return TRUE;
}
