/* A .npy stack. Its header has one size for every shape and lies within a page, so one write
 * replaces it. The changes of invalid cells lie ahead of the frames, and are moved on as those come
 * near. */
#include "plugin/files/formats/npy.h"
#include "plugin/files/formats/npy_changes.h"
#include "plugin/files/writers/pack.h"
#include "plugin/files/writers/writer_format.h"

enum {
  HEADER_SIZE = GST_CUDA_MATRIX_NPY_RECORDING_HEADER,
  PREFIX_SIZE = GST_CUDA_MATRIX_NPY_MAGIC_SIZE + 4,
  COPY_SIZE = 1 << 18,
};

typedef struct {
  gint64 changes, n_changes; /* their offset, which is 0 while there are none */
} State;

static gint64 end_of_frames(const GstCudaMatrixRecording *recording, gint64 n_frames) {
  return HEADER_SIZE + n_frames * (gint64)gst_cuda_matrix_shape_bytes(&recording->shape);
}

static gsize mask_size(const GstCudaMatrixShape *shape) {
  return gst_cuda_matrix_bitmap_stride(shape->width) * (gsize)shape->height;
}

/* With their count. */
static gint64 size_of_changes(const GstCudaMatrixRecording *recording) {
  const State *state = recording->state;
  gsize each = sizeof(GstCudaMatrixNpyChange) + mask_size(&recording->shape);
  return (gint64)sizeof(gint64) + state->n_changes * (gint64)each;
}

/* The sizes have at most 21 digits together, so all of it fits. */
static gboolean write_header(const GstCudaMatrixRecording *recording, gint64 n_frames,
                             gint64 changes, GError **error) {
  const GstCudaMatrixShape *shape = &recording->shape;
  _Alignas(guint16) gchar header[HEADER_SIZE] = GST_CUDA_MATRIX_NPY_MAGIC "\x01";
  gint size = cm_type_size(shape->type), end = PREFIX_SIZE;
  GST_WRITE_UINT16_LE(header + PREFIX_SIZE - 2, HEADER_SIZE - PREFIX_SIZE);
  end += g_snprintf(header + end, (gsize)(HEADER_SIZE - end),
                    "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (%" G_GINT64_FORMAT
                    ", %" G_GINT64_FORMAT ", %" G_GINT64_FORMAT "), }",
                    size == 1 ? '|' : '<', gst_cuda_matrix_npy_kind(shape->type), size, n_frames,
                    shape->height, shape->width);
  /* Only where it is needed, since simple readers may stumble over a comment. */
  if (changes || (size <= 2 && (shape->width == 3 || shape->width == 4)))
    end +=
        g_snprintf(header + end, (gsize)(HEADER_SIZE - end), " " GST_CUDA_MATRIX_NPY_COMMENT "1");
  if (changes)
    end += g_snprintf(header + end, (gsize)(HEADER_SIZE - end), " %" G_GINT64_FORMAT, changes);
  memset(header + end, ' ', (gsize)(HEADER_SIZE - end));
  header[HEADER_SIZE - 1] = '\n';
  return gst_cuda_matrix_destination_write_at(recording->destination, 0, header, HEADER_SIZE,
                                              error);
}

static gboolean begin(GstCudaMatrixRecording *recording, GError **error) {
  return write_header(recording, 0, 0, error);
}

/* To a place that does not overlap theirs. */
static gboolean move_changes(GstCudaMatrixRecording *recording, gint64 to, GError **error) {
  State *state = recording->state;
  g_autofree gpointer piece = g_malloc(COPY_SIZE);
  for (gint64 done = 0, size = size_of_changes(recording); done < size; done += COPY_SIZE) {
    gsize count = (gsize)MIN(COPY_SIZE, size - done);
    if (!gst_cuda_matrix_destination_read_at(recording->destination, state->changes + done, piece,
                                             count, error) ||
        !gst_cuda_matrix_destination_write_at(recording->destination, to + done, piece, count,
                                              error))
      return FALSE;
  }
  if (!write_header(recording, recording->n_frames, to, error))
    return FALSE;
  state->changes = to;
  return TRUE;
}

/* Further on each time, so that all the moves together cost a few times the last. Aligned, so that
 * the count is written in one piece. */
static gint64 place_beyond(const GstCudaMatrixRecording *recording, gint64 end) {
  const State *state = recording->state;
  return gst_cuda_matrix_round_up(MAX(end, state->changes) + size_of_changes(recording) + end / 4,
                                  sizeof(gint64));
}

static gboolean add_change(GstCudaMatrixRecording *recording, const GstCudaMatrixInvalid *invalid,
                           GError **error) {
  State *state = recording->state;
  GstCudaMatrixDestination *file = recording->destination;
  GstCudaMatrixNpyChange change = {recording->n_frames, invalid->valid_min, invalid->valid_max};
  g_autofree guint8 *none = invalid->mask.bits ? NULL : g_malloc0(mask_size(&recording->shape));
  gint64 changes = state->changes
                       ? state->changes
                       : place_beyond(recording, end_of_frames(recording, recording->n_frames + 1));
  gint64 at = changes + size_of_changes(recording), count = state->n_changes + 1;
  if (!gst_cuda_matrix_destination_write_at(file, at, &change, sizeof change, error) ||
      !gst_cuda_matrix_destination_write_at(file, at + (gint64)sizeof change,
                                            none ? none : invalid->mask.bits,
                                            mask_size(&recording->shape), error) ||
      !gst_cuda_matrix_destination_write_at(file, changes, &count, sizeof count, error))
    return FALSE;
  *state = (State){changes, count};
  return TRUE;
}

static gboolean append(GstCudaMatrixRecording *recording, gconstpointer cells, gsize size,
                       const GstCudaMatrixStamp *stamp, GError **error) {
  const State *state = recording->state;
  gint64 start = end_of_frames(recording, recording->n_frames);
  gint64 end = end_of_frames(recording, recording->n_frames + 1);
  if (state->changes && state->changes < end &&
      !move_changes(recording, place_beyond(recording, end), error))
    return FALSE;
  return (gst_cuda_matrix_invalid_equal(&stamp->invalid, &recording->invalid) ||
          add_change(recording, &stamp->invalid, error)) &&
         gst_cuda_matrix_destination_write_at(recording->destination, start, cells, size, error) &&
         write_header(recording, recording->n_frames + 1, state->changes, error);
}

static gboolean trim(GstCudaMatrixRecording *recording, GError **error) {
  const State *state = recording->state;
  gint64 end = end_of_frames(recording, recording->n_frames), size = size_of_changes(recording);
  /* A full disk may have no room to move them, and they can stay where they are. */
  if (state->changes > end &&
      (state->changes >= end + size || move_changes(recording, state->changes + size, NULL)))
    move_changes(recording, end, NULL);
  return gst_cuda_matrix_destination_resize(recording->destination,
                                            state->changes ? state->changes + size : end, error);
}

const GstCudaMatrixWriterFormat gst_cuda_matrix_npy_writer = {
    .extensions = "npy",
    .state_size = sizeof(State),
    .begin = begin,
    .append = append,
    .trim = trim,
};
