#include "plugin/files/formats/tiff/directory.h"

#include <string.h>

G_GNUC_PRINTF(4, 0)
static int on_error(TIFF *tiff, void *data, const char *module, const char *format,
                    va_list arguments) {
  GstCudaMatrixTiff *file = data;
  if (!file->message[0])
    g_vsnprintf(file->message, sizeof file->message, format, arguments);
  return 1;
}

/* Of a cycle of pages libtiff only warns, before it fails. */
G_GNUC_PRINTF(4, 0)
static int on_warning(TIFF *tiff, void *data, const char *module, const char *format,
                      va_list arguments) {
  return strstr(format, "looping") ? on_error(tiff, data, module, format, arguments) : 1;
}

static tmsize_t on_read(thandle_t handle, void *data, tmsize_t size) {
  GstCudaMatrixTiff *file = handle;
  if (!gst_cuda_matrix_input_read(file->input, file->offset, data, (gsize)size, NULL))
    return 0;
  file->offset += size;
  return size;
}

static toff_t on_size(thandle_t handle) {
  return (toff_t)gst_cuda_matrix_input_size(((GstCudaMatrixTiff *)handle)->input);
}

static toff_t on_seek(thandle_t handle, toff_t offset, int whence) {
  GstCudaMatrixTiff *file = handle;
  if (whence != SEEK_SET)
    offset += whence == SEEK_CUR ? (toff_t)file->offset : on_size(handle);
  if (offset > G_MAXINT64 / 2)
    return (toff_t)-1;
  file->offset = (gint64)offset;
  return offset;
}

static int on_close(thandle_t handle) {
  return 0;
}

gboolean gst_cuda_matrix_tiff_fail(const GstCudaMatrixTiff *file, gint64 index, GError **error) {
  return gst_cuda_matrix_input_fail(
      file->input, error, "it is truncated or damaged at page %" G_GINT64_FORMAT "%s%s", index,
      file->message[0] ? "; libtiff says: " : "", file->message);
}

static void arrive(GstCudaMatrixTiff *file, gint64 index) {
  guint64 offset = TIFFCurrentDirOffset(file->tiff);
  if (index == file->offsets->len)
    g_array_append_val(file->offsets, offset);
  file->index = index;
  file->message[0] = '\0';
}

static gboolean open_as(GstCudaMatrixTiff *file, GstCudaMatrixInput *input, const gchar *mode) {
  *file =
      (GstCudaMatrixTiff){.input = input, .offsets = g_array_new(FALSE, FALSE, sizeof(guint64))};
  TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, file);
  TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, file);
  file->tiff = TIFFClientOpenExt("TIFF", mode, file, on_read, on_read, on_seek, on_close, on_size,
                                 NULL, NULL, options);
  TIFFOpenOptionsFree(options);
  return file->tiff != NULL;
}

/* Not mapped: the pages would count as our memory, and a shrinking file would kill us. Nor is a
 * long strip chopped into short ones. */
#define MODE "rmc"

gboolean gst_cuda_matrix_tiff_open(GstCudaMatrixTiff *file, GstCudaMatrixInput *input,
                                   GError **error) {
  if (!open_as(file, input, MODE))
    return gst_cuda_matrix_tiff_fail(file, 0, error);
  arrive(file, 0);
  return TRUE;
}

/* Only the header is read at first, and the places of strips when they are asked for. */
gboolean gst_cuda_matrix_tiff_open_page(GstCudaMatrixTiff *file, GstCudaMatrixInput *input,
                                        guint64 directory) {
  return open_as(file, input, MODE "hO") && TIFFSetSubDirectory(file->tiff, directory);
}

void gst_cuda_matrix_tiff_clear(GstCudaMatrixTiff *file) {
  g_clear_pointer(&file->tiff, TIFFClose);
  g_clear_pointer(&file->offsets, g_array_unref);
  g_clear_pointer(&file->block, g_free);
}

/* -1 where the file lacks the bytes. */
static gint64 read_number(const GstCudaMatrixTiff *file, gint64 offset, gsize size) {
  guint8 bytes[8];
  guint64 number = 0;
  if (!gst_cuda_matrix_input_read(file->input, offset, bytes, size, NULL))
    return -1;
  for (gsize i = 0; i < size; i++)
    number = number << 8 | bytes[TIFFIsBigEndian(file->tiff) ? i : size - 1 - i];
  return (gint64)MIN(number, G_MAXINT64 / 64);
}

gint64 gst_cuda_matrix_tiff_link(const GstCudaMatrixTiff *file) {
  gint64 start = (gint64)TIFFCurrentDirOffset(file->tiff);
  gboolean big = TIFFIsBigTIFF(file->tiff);
  gint64 count = read_number(file, start, big ? 8 : 2);
  if (count < 0)
    return -1;
  return read_number(file, start + (big ? 8 + 20 * count : 2 + 12 * count), big ? 8 : 4);
}

/* Tags are sorted, and none that TIFF defines comes before that of the kind of page. */
gboolean gst_cuda_matrix_tiff_next_is_special(const GstCudaMatrixTiff *file) {
  gint64 link = TIFFLastDirectory(file->tiff) ? 0 : gst_cuda_matrix_tiff_link(file);
  gboolean big = TIFFIsBigTIFF(file->tiff);
  gint64 entry = link + (big ? 8 : 2);
  return link > 0 && read_number(file, entry, 2) == TIFFTAG_SUBFILETYPE &&
         (read_number(file, entry + (big ? 12 : 8), 4) & ~FILETYPE_PAGE) != 0;
}

GstFlowReturn gst_cuda_matrix_tiff_go(GstCudaMatrixTiff *file, gint64 index, GError **error) {
  while (file->index != index) {
    gint64 target = MIN(index, (gint64)file->offsets->len - 1);
    gboolean steps = target == file->index;
    /* libtiff also takes a page for the last one if the link after its tags is cut off. */
    if (steps && TIFFLastDirectory(file->tiff) && gst_cuda_matrix_tiff_link(file) >= 0)
      return GST_FLOW_EOS;
    target += steps;
    file->index = -1;
    if (!(steps ? TIFFReadDirectory(file->tiff)
                : TIFFSetSubDirectory(file->tiff, g_array_index(file->offsets, guint64, target)))) {
      gst_cuda_matrix_tiff_fail(file, target, error);
      return GST_FLOW_ERROR;
    }
    arrive(file, target);
  }
  return GST_FLOW_OK;
}

guint16 gst_cuda_matrix_tiff_short(const GstCudaMatrixTiff *file, guint32 tag) {
  guint16 value = 0;
  TIFFGetFieldDefaulted(file->tiff, tag, &value);
  return value;
}

guint32 gst_cuda_matrix_tiff_long(const GstCudaMatrixTiff *file, guint32 tag) {
  guint32 value = 0;
  TIFFGetFieldDefaulted(file->tiff, tag, &value);
  return value;
}

gconstpointer gst_cuda_matrix_tiff_private(const GstCudaMatrixTiff *file, guint32 tag,
                                           TIFFDataType type, guint32 *count) {
  const TIFFField *field = TIFFFindField(file->tiff, tag, type);
  gpointer values = NULL;
  *count = 0;
  if (field && TIFFFieldPassCount(field) && TIFFFieldReadCount(field) == TIFF_VARIABLE2)
    TIFFGetField(file->tiff, tag, count, &values);
  return values;
}

gchar *gst_cuda_matrix_tiff_text(const GstCudaMatrixTiff *file, guint32 tag) {
  const TIFFField *field = TIFFFindField(file->tiff, tag, TIFF_ASCII);
  const gchar *text = NULL;
  guint32 length;
  if (field && !TIFFFieldPassCount(field))
    return TIFFGetField(file->tiff, tag, &text) ? g_strdup(text) : NULL;
  text = gst_cuda_matrix_tiff_private(file, tag, TIFF_ASCII, &length);
  return g_strndup(text, length);
}
