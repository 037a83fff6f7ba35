#include "plugin/memory/coding.h"

#include "caps/fail.h"
#include "caps/format.h"

GstCaps *gst_cuda_matrix_coding_caps(void) {
  g_autoptr(GString) text = g_string_new("application/x-matrix-encoded, encoding = (string) { ");
  for (CmEncoding encoding = 0; encoding < CM_ENCODINGS; encoding++)
    g_string_append_printf(text, "%s%s", encoding ? ", " : "", cm_encoding_name(encoding));
  g_string_append(text, " }, width = " GST_VIDEO_SIZE_RANGE ", height = " GST_VIDEO_SIZE_RANGE);
  return gst_caps_from_string(text->str);
}

/* Says what is wrong; else NULL. */
static const gchar *read_fields(CmCoding *coding, CmType *type, const GstStructure *fields) {
  const gchar *encoding = gst_structure_get_string(fields, "encoding");
  const gchar *type_name = gst_structure_get_string(fields, "type");
  gint width = 0, height = 0, stride = 0;
  *coding = (CmCoding){0};
  while (g_strcmp0(encoding, cm_encoding_name(coding->encoding)) != 0) {
    if (++coding->encoding == CM_ENCODINGS)
      return "they need an encoding, such as bslz4";
  }
  gboolean packed = cm_encoding_is_packed(coding->encoding);
  *type = CM_UINT16;
  if (type_name ? !cm_type_from_name(type_name, type) : !packed)
    return "they need a type, such as uint16";
  if (packed && *type != CM_UINT16)
    return "packed pixels have the type uint16";
  if (!gst_structure_get_int(fields, "width", &width) || width <= 0 ||
      !gst_structure_get_int(fields, "height", &height) || height <= 0)
    return "they need a width and a height";
  if (gst_structure_has_field(fields, "stride") &&
      (!packed || !gst_structure_get_int(fields, "stride", &stride) ||
       stride < cm_packed_size(coding->encoding, width)))
    return "a stride is for packed pixels, and has at least the bytes of a row";
  if ((gint64)width * height > G_MAXINT64 / 16)
    return "no memory holds a frame of that size";
  *coding = (CmCoding){coding->encoding, cm_type_size(*type), width, height, stride};
  return NULL;
}

GstCaps *gst_cuda_matrix_coding_from_caps(CmCoding *coding, const GstCaps *caps, GError **error) {
  const GstStructure *fields = gst_caps_get_structure(caps, 0);
  CmType type;
  gint fps_n = 0, fps_d = 1;
  const gchar *why = read_fields(coding, &type, fields);
  if (why) {
    g_autofree gchar *text = gst_caps_to_string(caps);
    (void)GST_CUDA_MATRIX_FAIL(error, STREAM, FORMAT, "Cannot read these frames: %s (%s)", why,
                               text);
    return NULL;
  }
  gst_structure_get_fraction(fields, "framerate", &fps_n, &fps_d);
  return gst_cuda_matrix_caps_new(GST_CUDA_MATRIX_KIND_MATRIX, type, (gint)coding->width,
                                  (gint)coding->height, fps_n, fps_d);
}

/* GenICam's rows follow each other even within a byte, and Aravis pads them to four bytes. V4L2's
 * begin at whole bytes. */
static gboolean find_stride(CmCoding *coding, gint64 size) {
  gint64 row = cm_packed_size(coding->encoding, coding->width);
  gboolean is_v4l2 = coding->encoding == CM_ENCODING_Y10P || coding->encoding == CM_ENCODING_Y12P;
  if (!is_v4l2 && size == cm_packed_size(coding->encoding, coding->width * coding->height))
    return TRUE;
  coding->stride = size == row * coding->height ? row : GST_ROUND_UP_4(row);
  return size == coding->stride * coding->height;
}

gboolean gst_cuda_matrix_coding_fit(CmCoding *coding, GstBuffer *buffer, const gchar *name,
                                    GError **error) {
  if (!cm_encoding_is_packed(coding->encoding))
    return TRUE;
  gint64 size = (gint64)gst_buffer_get_size(buffer);
  gint64 row = cm_packed_size(coding->encoding, coding->width);
  gboolean fits =
      coding->stride ? size / 2 < coding->stride * coding->height : find_stride(coding, size);
  return fits || GST_CUDA_MATRIX_FAIL(
                     error, STREAM, FORMAT,
                     "%s has %" G_GINT64_FORMAT " bytes, but its %" G_GINT64_FORMAT
                     " rows of %s have %" G_GINT64_FORMAT " each. A buffer holds one frame; if "
                     "its rows are padded, or bytes follow them, add their stride to the caps",
                     name, size, coding->height, cm_encoding_name(coding->encoding), row);
}
