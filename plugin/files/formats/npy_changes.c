/* A writer that is still at work moves the changes, and then writes frames where they were. So each
 * look goes to the file itself, and counts only if the header has not moved them meanwhile. */
#include "plugin/files/formats/npy_changes.h"

#include <string.h>
#include <unistd.h>

#define OFFSET_FOLLOWS GST_CUDA_MATRIX_NPY_COMMENT "1 "

typedef struct {
  GstCudaMatrixReader *reader;
  gint64 offset, count; /* from the file's start, and of the changes there */
  gint64 each;          /* the bytes of one */
} List;

static gboolean read_at(const List *list, gint64 offset, gpointer data, gsize size) {
  for (gssize count; size > 0; size -= (gsize)count, offset += count) {
    count = pread(list->reader->input.fd, data, size, offset);
    if (count <= 0)
      return FALSE;
    data = (guint8 *)data + count;
  }
  return TRUE;
}

/* 0 where the header names no place. */
static gint64 present_offset(const List *list, gint64 origin) {
  gchar header[GST_CUDA_MATRIX_NPY_RECORDING_HEADER + 1] = {0};
  const gchar *comment = read_at(list, origin, header, sizeof header - 1)
                             ? memmem(header, sizeof header, OFFSET_FOLLOWS, strlen(OFFSET_FOLLOWS))
                             : NULL;
  gint64 offset = comment ? g_ascii_strtoll(comment + strlen(OFFSET_FOLLOWS), NULL, 10) : 0;
  return offset > 0 && offset < G_MAXINT64 / 2 ? origin + offset : 0;
}

static gint64 start_of(const List *list, gint64 index) {
  return list->offset + (gint64)sizeof list->count + index * list->each;
}

static gboolean read_count(List *list) {
  return list->offset && read_at(list, list->offset, &list->count, sizeof list->count) &&
         list->count >= 0 &&
         list->count <=
             (gst_cuda_matrix_input_size(&list->reader->input) - start_of(list, 0)) / list->each;
}

static gboolean load(const List *list, gint64 frame, GstCudaMatrixNpyChanges *changes) {
  GstCudaMatrixNpyChange found = {0, -INFINITY, INFINITY}, change;
  gint64 begun = 0, later = list->count; /* how many have begun by this frame, at least and most */
  changes->until = list->reader->n_frames;
  while (begun < later) {
    gint64 middle = begun + (later - begun) / 2;
    if (!read_at(list, start_of(list, middle), &change, sizeof change))
      return FALSE;
    if (change.first <= frame) {
      found = change;
      begun = middle + 1;
    } else {
      changes->until = change.first;
      later = middle;
    }
  }
  changes->from = found.first;
  gst_cuda_matrix_invalid_clear(&changes->invalid);
  gst_cuda_matrix_invalid_add_range(&changes->invalid, found.valid_min, found.valid_max);
  if (begun == 0)
    return TRUE;
  const GstCudaMatrixShape *shape = &list->reader->shape;
  gsize size = (gsize)list->each - sizeof change;
  g_autofree guint8 *bits = g_try_malloc(size);
  if (!bits || !read_at(list, start_of(list, begun) - (gint64)size, bits, size))
    return FALSE;
  gst_cuda_matrix_bitmap_add_bits(&changes->invalid.mask, g_steal_pointer(&bits),
                                  (gint)shape->width, (gint)shape->height);
  return TRUE;
}

/* Loads a frame's change, unless `frame` is -1, and gives the offset past them all. */
static gboolean look(GstCudaMatrixNpyChanges *changes, GstCudaMatrixReader *reader, gint64 frame,
                     gint64 *end, GError **error) {
  List list = {.reader = reader,
               .each = (gint64)(sizeof(GstCudaMatrixNpyChange) +
                                gst_cuda_matrix_bitmap_stride(reader->shape.width) *
                                    (gsize)reader->shape.height)};
  gboolean whole = FALSE;
  for (gint64 offset; (offset = present_offset(&list, changes->origin)) != list.offset;) {
    list.offset = offset;
    whole = read_count(&list) && (frame < 0 || load(&list, frame, changes));
  }
  if (!whole)
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error, "it is truncated or damaged: the invalid cells at its end cannot be read");
  *end = MAX(*end, start_of(&list, list.count));
  return TRUE;
}

gboolean gst_cuda_matrix_npy_changes_open(GstCudaMatrixNpyChanges *changes,
                                          GstCudaMatrixReader *reader, gint64 origin, gint64 *end,
                                          GError **error) {
  *changes = (GstCudaMatrixNpyChanges){.origin = origin, .invalid = GST_CUDA_MATRIX_ALL_VALID};
  if (reader->input.is_pipe)
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error, "its invalid cells are listed at its end, so it cannot come from a pipe");
  if (reader->options.frame_axis != 0)
    return GST_CUDA_MATRIX_READER_REFUSE(
        reader, error, "its invalid cells belong to whole frames, so frame-axis must be 0");
  return reader->n_frames == 0 || look(changes, reader, -1, end, error);
}

gboolean gst_cuda_matrix_npy_changes_find(GstCudaMatrixNpyChanges *changes,
                                          GstCudaMatrixReader *reader, gint64 frame,
                                          GError **error) {
  return (frame >= changes->from && frame < changes->until) ||
         look(changes, reader, frame, &(gint64){0}, error);
}
