#include "plugin/files/writers/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "caps/fail.h"
#include "plugin/files/formats/npy.h"

/* The header has one size for every shape, and lies within a page, so one write replaces it. */
enum { HEADER_SIZE = 128, PREFIX_SIZE = GST_CUDA_MATRIX_NPY_MAGIC_SIZE + 4, CHUNK_SIZE = 1 << 18 };

struct GstCudaMatrixWriter {
  gchar *path;
  gint fd;
  GstCudaMatrixShape shape;
  gint64 n_frames;
  guint8 *chunk; /* for frames that must be packed first */
};

static gboolean fail_with_errno(const GstCudaMatrixWriter *writer, GError **error) {
  gint number = errno;
  gboolean full = number == ENOSPC || number == EDQUOT || number == EFBIG;
  gint code = writer->fd < 0 ? GST_RESOURCE_ERROR_OPEN_WRITE : GST_RESOURCE_ERROR_WRITE;
  g_set_error(error, GST_RESOURCE_ERROR, full ? GST_RESOURCE_ERROR_NO_SPACE_LEFT : code,
              "Cannot write \"%s\": %s (%" G_GINT64_FORMAT " frames are saved)", writer->path,
              number == ESPIPE || number == ENXIO ? "a .npy stack needs a file, not a pipe"
                                                  : g_strerror(number),
              writer->n_frames);
  return FALSE;
}

static gboolean write_at(const GstCudaMatrixWriter *writer, gint64 offset, gconstpointer data,
                         gsize size, GError **error) {
  for (gsize done = 0; done < size;) {
    gssize count =
        pwrite(writer->fd, (const guint8 *)data + done, size - done, offset + (gint64)done);
    if (count < 0 && errno != EINTR)
      return fail_with_errno(writer, error);
    done += (gsize)MAX(count, 0);
  }
  return TRUE;
}

static gboolean write_header(const GstCudaMatrixWriter *writer, gint64 n_frames, GError **error) {
  const GstCudaMatrixShape *shape = &writer->shape;
  gchar header[HEADER_SIZE] = GST_CUDA_MATRIX_NPY_MAGIC "\x01";
  gint size = cm_type_size(shape->type);
  gchar order = G_BYTE_ORDER == G_LITTLE_ENDIAN ? '<' : '>';
  GST_WRITE_UINT16_LE(header + PREFIX_SIZE - 2, HEADER_SIZE - PREFIX_SIZE);
  gint end = PREFIX_SIZE +
             g_snprintf(header + PREFIX_SIZE, HEADER_SIZE - PREFIX_SIZE,
                        "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (%" G_GINT64_FORMAT
                        ", %" G_GINT64_FORMAT ", %" G_GINT64_FORMAT "), }",
                        size == 1 ? '|' : order, gst_cuda_matrix_npy_kind(shape->type), size,
                        n_frames, shape->height, shape->width);
  memset(header + end, ' ', (gsize)(HEADER_SIZE - end));
  header[HEADER_SIZE - 1] = '\n';
  return write_at(writer, 0, header, HEADER_SIZE, error);
}

GstCudaMatrixWriter *gst_cuda_matrix_writer_new(const gchar *path, GError **error) {
  GstCudaMatrixWriter *writer = g_new0(GstCudaMatrixWriter, 1);
  writer->path = g_strdup(path);
  /* Without O_NONBLOCK, opening a pipe would wait for its reader. */
  writer->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
  if (writer->fd < 0 ? fail_with_errno(writer, error) : write_header(writer, 0, error))
    return writer;
  gst_cuda_matrix_writer_free(writer);
  return NULL;
}

gboolean gst_cuda_matrix_writer_expect(GstCudaMatrixWriter *writer, const GstCudaMatrixShape *shape,
                                       GError **error) {
  if (writer->n_frames > 0)
    return TRUE;
  writer->shape = *shape;
  return write_header(writer, 0, error);
}

/* Packs `count` cells of a row, from column `x`. */
static void pack(const CmView *frame, gint64 x, gint64 y, gint64 count, guint8 *to) {
  const guint8 *from = (const guint8 *)frame->data + y * frame->stride + x * frame->step;
  gint size = cm_type_size(frame->type);
  if (cm_view_is_plain(frame)) {
    memcpy(to, from, (gsize)(count * size));
    return;
  }
  for (gint64 i = 0; i < count; i++) { /* only video is not plain, and it has 8 or 16 bits */
    if (size == 1)
      to[i] = from[i * frame->step];
    else
      ((guint16 *)to)[i] = (guint16)cm_view_get(frame, x + i, y).i;
  }
}

static gboolean write_cells(GstCudaMatrixWriter *writer, gint64 offset, const CmView *frame,
                            GError **error) {
  gint64 size = cm_type_size(frame->type), n_cells = frame->width * frame->height, used = 0;
  if (cm_view_is_packed(frame))
    return write_at(writer, offset, frame->data, (gsize)(n_cells * size), error);
  if (!writer->chunk)
    writer->chunk = g_malloc(CHUNK_SIZE);
  for (gint64 cell = 0; cell < n_cells;) {
    gint64 x = cell % frame->width, count = MIN(frame->width - x, (CHUNK_SIZE - used) / size);
    pack(frame, x, cell / frame->width, count, writer->chunk + used);
    used += count * size;
    cell += count;
    if (used < CHUNK_SIZE && cell < n_cells)
      continue;
    if (!write_at(writer, offset + cell * size - used, writer->chunk, (gsize)used, error))
      return FALSE;
    used = 0;
  }
  return TRUE;
}

gboolean gst_cuda_matrix_writer_append(GstCudaMatrixWriter *writer, const CmView *frame,
                                       GError **error) {
  GstCudaMatrixShape shape = {frame->type, frame->width, frame->height}, *first = &writer->shape;
  if (writer->n_frames == 0)
    *first = shape;
  if (!gst_cuda_matrix_shape_equal(&shape, first))
    return GST_CUDA_MATRIX_FAIL(
        error, STREAM, FORMAT,
        "Cannot add a %" G_GINT64_FORMAT "x%" G_GINT64_FORMAT
        " %s frame to \"%s\": its %" G_GINT64_FORMAT " frames are %" G_GINT64_FORMAT
        "x%" G_GINT64_FORMAT " %s, and a .npy stack has one size and type",
        shape.width, shape.height, cm_type_name(shape.type), writer->path, writer->n_frames,
        first->width, first->height, cm_type_name(first->type));
  gint64 end = HEADER_SIZE + writer->n_frames * (gint64)gst_cuda_matrix_shape_bytes(&shape);
  if (write_cells(writer, end, frame, error) && write_header(writer, writer->n_frames + 1, error)) {
    writer->n_frames++;
    return TRUE;
  }
  /* Gives back the space of the torn frame; the header does not count it either way. */
  G_GNUC_UNUSED gint ignored = ftruncate(writer->fd, end);
  return FALSE;
}

gboolean gst_cuda_matrix_writer_check(GstCudaMatrixWriter *writer, GError **error) {
  gint copy = fcntl(writer->fd, F_DUPFD_CLOEXEC, 0);
  return copy < 0 || close(copy) == 0 || fail_with_errno(writer, error);
}

void gst_cuda_matrix_writer_free(GstCudaMatrixWriter *writer) {
  if (writer->fd >= 0)
    close(writer->fd);
  g_free(writer->chunk);
  g_free(writer->path);
  g_free(writer);
}
