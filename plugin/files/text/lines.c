#include "plugin/files/text/lines.h"

#include <string.h>

enum { NARROW, UTF16_LE, UTF16_BE };
enum { FIRST_TRY = 256, DOS_END_OF_FILE = 0x1a };

/* Returns the size of the byte-order mark. Text without one is taken as it is: all that matters
 * in it is ASCII. */
static gsize read_mark(const guint8 *head, gsize size, gint *encoding) {
  *encoding = NARROW;
  if (size >= 2 && GST_READ_UINT16_LE(head) == 0xfeff)
    *encoding = UTF16_LE;
  if (size >= 2 && GST_READ_UINT16_BE(head) == 0xfeff)
    *encoding = UTF16_BE;
  if (*encoding != NARROW)
    return 2;
  return size >= 3 && memcmp(head, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

static gsize unit_size(gint encoding) {
  return encoding == NARROW ? 1 : 2;
}

static guint unit_at(const guint8 *bytes, gsize index, gint encoding) {
  if (encoding == NARROW)
    return bytes[index];
  return encoding == UTF16_LE ? GST_READ_UINT16_LE(bytes + 2 * index)
                              : GST_READ_UINT16_BE(bytes + 2 * index);
}

GStrv gst_cuda_matrix_head_lines(const guint8 *head, gsize size) {
  gint encoding;
  gsize mark = read_mark(head, size, &encoding), count = (size - mark) / unit_size(encoding);
  g_autoptr(GString) text = g_string_sized_new(count);
  for (gsize i = 0; i < count; i++) {
    guint unit = unit_at(head + mark, i, encoding);
    if (unit < ' ' && !g_ascii_isspace(unit) && unit != DOS_END_OF_FILE)
      return NULL;
    if (unit != '\n' || i == 0 || unit_at(head + mark, i - 1, encoding) != '\r')
      g_string_append_c(text, (gchar)MIN(unit, G_MAXUINT8));
  }
  return g_strsplit_set(text->str, "\r\n", -1);
}

gboolean gst_cuda_matrix_lines_open(GstCudaMatrixLines *lines, GstCudaMatrixInput *input,
                                    GError **error) {
  gsize size;
  *lines = (GstCudaMatrixLines){.input = input, .text = g_string_new(NULL)};
  const guint8 *head = gst_cuda_matrix_input_peek(input, 0, 3, &size, error);
  if (!head)
    return FALSE;
  lines->at.offset = (gint64)read_mark(head, size, &lines->encoding);
  if (lines->encoding == NARROW)
    return TRUE;
  GIConv converter = g_iconv_open("UTF-8", lines->encoding == UTF16_LE ? "UTF-16LE" : "UTF-16BE");
  if ((gintptr)converter == -1)
    return gst_cuda_matrix_input_fail(input, error, "this system's iconv lacks UTF-16");
  lines->converter = converter;
  return TRUE;
}

void gst_cuda_matrix_lines_clear(GstCudaMatrixLines *lines) {
  if (lines->text)
    g_string_free(g_steal_pointer(&lines->text), TRUE);
  g_clear_pointer(&lines->converter, g_iconv_close);
}

static gboolean decode(GstCudaMatrixLines *lines, const guint8 *bytes, gsize count,
                       GError **error) {
  g_string_truncate(lines->text, 0);
  if (lines->encoding == NARROW) {
    g_string_append_len(lines->text, (const gchar *)bytes, (gssize)count);
    return TRUE;
  }
  g_autofree gchar *text = g_convert_with_iconv((const gchar *)bytes, (gssize)(2 * count),
                                                lines->converter, NULL, NULL, NULL);
  if (!text)
    return GST_CUDA_MATRIX_LINE_FAIL(lines, error, "it is not valid UTF-16");
  g_string_append(lines->text, text);
  return TRUE;
}

/* Takes a line of `length` units from `count`, which hold all of its end. */
static gboolean take_line(GstCudaMatrixLines *lines, const guint8 *bytes, gsize length, gsize count,
                          GError **error) {
  gint encoding = lines->encoding;
  guint end = length < count ? unit_at(bytes, length, encoding) : '\n';
  gboolean two = end == '\r' && length + 1 < count && unit_at(bytes, length + 1, encoding) == '\n';
  lines->at.number++;
  lines->at.offset += (gint64)(MIN(length + 1 + two, count) * unit_size(encoding));
  if (length * unit_size(encoding) > GST_CUDA_MATRIX_MAX_LINE)
    return GST_CUDA_MATRIX_LINE_FAIL(lines, error, "it is longer than the limit of 32 MiB");
  if (end == 0)
    return GST_CUDA_MATRIX_LINE_FAIL(
        lines, error, "it holds a NUL byte, so this is not UTF-8, nor UTF-16 with its mark");
  if (length == 1 && unit_at(bytes, 0, encoding) == DOS_END_OF_FILE)
    length = 0;
  return decode(lines, bytes, length, error);
}

static gboolean ends_line(guint unit) {
  return unit == '\n' || unit == '\r' || unit == 0;
}

GstFlowReturn gst_cuda_matrix_lines_next(GstCudaMatrixLines *lines, GError **error) {
  const gsize most = GST_CUDA_MATRIX_MAX_LINE + 4;
  gsize length = 0, size;
  for (gsize wanted = FIRST_TRY;; wanted = MIN(2 * size, most)) {
    const guint8 *bytes =
        gst_cuda_matrix_input_peek(lines->input, lines->at.offset, wanted, &size, error);
    if (!bytes)
      return GST_FLOW_ERROR;
    gsize count = size / unit_size(lines->encoding);
    if (count == 0)
      return GST_FLOW_EOS;
    while (length < count && !ends_line(unit_at(bytes, length, lines->encoding)))
      length++;
    if (length + 1 < count || size < wanted || size >= most)
      return take_line(lines, bytes, length, count, error) ? GST_FLOW_OK : GST_FLOW_ERROR;
  }
}
