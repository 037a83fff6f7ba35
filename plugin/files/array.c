#include "plugin/files/array.h"

#include <string.h>

enum {
  BATCH_BYTES = 32 << 20,
  SHORT_GAP = 4096, /* cheaper to read through than to skip with another call */
  TILE = 32,
};

/* In the file a frame is `n_pieces` pieces, each followed by the same piece of the next frame. */
struct GstCudaMatrixArray {
  GstCudaMatrixArrayLayout layout;
  gint64 n_pieces, piece_bytes;
  gint64 pitch; /* from one piece of a frame to its next */
  gboolean uncounted;
  gboolean proven; /* a pipe has delivered a frame of this size */
  /* Interleaved frames are fetched several at a time, or each would cost a pass over the file. */
  guint8 *batch;
  gint64 batch_first, batch_count, batch_capacity;
  guint8 *columns; /* a frame in Fortran order */
};

void gst_cuda_matrix_array_free(GstCudaMatrixArray *array) {
  g_free(array->batch);
  g_free(array->columns);
  g_free(array);
}

gboolean gst_cuda_matrix_stack_from_sizes(GstCudaMatrixReader *reader, const gint64 *sizes,
                                          gint rank, GstCudaMatrixStack *stack, GError **error) {
  gint axes[GST_CUDA_MATRIX_MAX_RANK] = {0}, kept = 0, last = rank;
  while (last > 3 && sizes[last - 1] == 1)
    last--;
  for (gint axis = 0, spare = last - 3; axis < last; axis++) {
    if (sizes[axis] != 1 || spare-- <= 0)
      axes[kept++] = axis;
  }
  if (kept > 3)
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error, "the array has %d dimensions, but a stack of frames has at most 3", rank);
  if (kept < 3) {
    *stack = (GstCudaMatrixStack){1, rank == 2 ? sizes[0] : 1, rank ? sizes[rank - 1] : 1, -1};
    return TRUE;
  }
  guint frames = reader->options.frame_axis;
  *stack = (GstCudaMatrixStack){sizes[axes[frames]], sizes[axes[frames == 0 ? 1 : 0]],
                                sizes[axes[frames == 2 ? 1 : 2]], axes[frames]};
  return TRUE;
}

static gint64 count_pieces(const GstCudaMatrixArrayLayout *layout,
                           const GstCudaMatrixStack *stack) {
  gint64 pieces = 1;
  for (gint axis = 0; stack->n_frames > 1 && axis < layout->rank; axis++) {
    if (layout->fortran_order ? axis > stack->frame_axis : axis < stack->frame_axis)
      pieces *= layout->sizes[axis];
  }
  return pieces;
}

gboolean gst_cuda_matrix_begin_array(GstCudaMatrixReader *reader,
                                     const GstCudaMatrixArrayLayout *layout, gint64 *end,
                                     GError **error) {
  GstCudaMatrixStack stack;
  if (!gst_cuda_matrix_stack_from_sizes(reader, layout->sizes, layout->rank, &stack, error))
    return FALSE;
  GstCudaMatrixShape shape = {layout->type, stack.width, stack.height};
  if (!gst_cuda_matrix_begin_run(reader, shape, stack.n_frames, error))
    return FALSE;
  *end = layout->offset;
  if (stack.n_frames == 0)
    return TRUE;

  gint64 frame_bytes = (gint64)gst_cuda_matrix_shape_bytes(&shape);
  gint64 most_frames = MAX(G_MAXINT64 / 2 - layout->offset, 0) / frame_bytes;
  gboolean uncounted = stack.n_frames == GST_CUDA_MATRIX_UNCOUNTED;
  if (uncounted)
    reader->n_frames = stack.n_frames = most_frames;
  if (stack.n_frames > most_frames)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                       "its header promises more bytes than any file holds");
  *end += stack.n_frames * frame_bytes;

  GstCudaMatrixArray *array = reader->array = g_new0(GstCudaMatrixArray, 1);
  array->layout = *layout;
  array->uncounted = uncounted;
  array->n_pieces = count_pieces(layout, &stack);
  array->piece_bytes = frame_bytes / array->n_pieces;
  array->pitch = stack.n_frames * array->piece_bytes;
  array->batch_capacity = CLAMP(BATCH_BYTES / frame_bytes, 1, stack.n_frames);
  if (reader->input.is_pipe && array->n_pieces > 1 && array->batch_capacity < stack.n_frames)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                       "its frames are interleaved (Fortran order or frame-axis), "
                                       "which a pipe allows up to 32 MiB; save it to a file");
  return TRUE;
}

static gint64 frame_start(const GstCudaMatrixArray *array, gint64 index) {
  return array->layout.offset + index * array->piece_bytes;
}

static gint64 frame_span(const GstCudaMatrixArray *array) {
  return (array->n_pieces - 1) * array->pitch + array->piece_bytes;
}

static gboolean in_batch(const GstCudaMatrixArray *array, gint64 index) {
  return index >= array->batch_first && index < array->batch_first + array->batch_count;
}

/* How many bytes the input holds from the found frame's first on, or -1. A pipe has no size, so
 * its first frame is awaited whole before anyone allocates what the header asks for. */
static gint64 bytes_present(GstCudaMatrixReader *reader, GError **error) {
  GstCudaMatrixArray *array = reader->array;
  gint64 start = frame_start(array, reader->found), span = frame_span(array);
  if (!reader->input.is_pipe)
    return MAX(gst_cuda_matrix_input_size(&reader->input) - start, 0);
  gsize wanted = array->proven ? 1 : (gsize)span, available;
  if (!gst_cuda_matrix_input_peek(&reader->input, start, wanted, &available, error))
    return -1;
  array->proven = array->n_pieces == 1;
  return available >= wanted ? span : (gint64)available;
}

GstFlowReturn gst_cuda_matrix_array_find(GstCudaMatrixReader *reader, GError **error) {
  const GstCudaMatrixArray *array = reader->array;
  if (in_batch(array, reader->found))
    return GST_FLOW_OK;
  gint64 present = bytes_present(reader, error);
  if (present < 0)
    return GST_FLOW_ERROR;
  if (present >= frame_span(array))
    return GST_FLOW_OK;
  if (present == 0 && array->uncounted)
    return GST_FLOW_EOS;
  gst_cuda_matrix_input_fail(
      &reader->input, error,
      "it is truncated: frame %" G_GINT64_FORMAT " (%" G_GINT64_FORMAT "x%" G_GINT64_FORMAT
      " %s) needs %" G_GINT64_FORMAT " bytes, but only %" G_GINT64_FORMAT " are left",
      reader->first_frame + reader->found, reader->shape.width, reader->shape.height,
      cm_type_name(reader->shape.type), frame_span(array), present);
  return GST_FLOW_ERROR;
}

static gboolean read_piece(GstCudaMatrixReader *reader, gint64 offset, guint8 *data, gsize size,
                           GError **error) {
  gsize available;
  if (reader->array->pitch - (gint64)size < SHORT_GAP && size < SHORT_GAP &&
      !gst_cuda_matrix_input_peek(&reader->input, offset, size, &available, error))
    return FALSE;
  return gst_cuda_matrix_input_read(&reader->input, offset, data, size, error);
}

/* The found frame and as many of the next as are whole and fit. */
static gboolean fetch_batch(GstCudaMatrixReader *reader, GError **error) {
  GstCudaMatrixArray *array = reader->array;
  gint64 present = bytes_present(reader, error);
  gint64 count = MIN(array->batch_capacity, reader->n_frames - reader->found);
  if (!reader->input.is_pipe)
    count = CLAMP((present - frame_span(array)) / array->piece_bytes + 1, 1, count);
  gint64 size = count * array->piece_bytes, start = frame_start(array, reader->found);
  array->batch_count = 0;
  if (present < 0 || !gst_cuda_matrix_input_allocate(&reader->input, &array->batch,
                                                     (gsize)(size * array->n_pieces), error))
    return FALSE;
  for (gint64 piece = 0; piece < array->n_pieces; piece++) {
    if (!read_piece(reader, start + piece * array->pitch, array->batch + piece * size, (gsize)size,
                    error))
      return FALSE;
  }
  array->batch_first = reader->found;
  array->batch_count = count;
  return TRUE;
}

static inline void gather_sized(guint8 *to, const guint8 *from, gint64 count, gint64 step,
                                gint64 size) {
  for (gint64 i = 0; i < count; i++)
    memcpy(to + i * size, from + i * step, (gsize)size);
}

/* Packs items that lie `step` bytes apart. With a constant size, each copy is one move. */
static void gather(guint8 *to, const guint8 *from, gint64 count, gint64 step, gint64 size) {
  if (size == 1)
    gather_sized(to, from, count, step, 1);
  else if (size == 2)
    gather_sized(to, from, count, step, 2);
  else if (size == 4)
    gather_sized(to, from, count, step, 4);
  else if (size == 8)
    gather_sized(to, from, count, step, 8);
  else
    gather_sized(to, from, count, step, size);
}

static gboolean read_as_stored(GstCudaMatrixReader *reader, guint8 *data, GError **error) {
  const GstCudaMatrixArray *array = reader->array;
  if (array->n_pieces == 1)
    return gst_cuda_matrix_input_read(&reader->input, frame_start(array, reader->found), data,
                                      (gsize)array->piece_bytes, error);
  if (!in_batch(array, reader->found) && !fetch_batch(reader, error))
    return FALSE;
  gather(data, array->batch + (reader->found - array->batch_first) * array->piece_bytes,
         array->n_pieces, array->batch_count * array->piece_bytes, array->piece_bytes);
  return TRUE;
}

static gboolean read_columns(GstCudaMatrixReader *reader, guint8 *data, GError **error) {
  GstCudaMatrixArray *array = reader->array;
  gint64 width = reader->shape.width, height = reader->shape.height;
  gint64 size = cm_type_size(reader->shape.type);
  if (!gst_cuda_matrix_input_allocate(&reader->input, &array->columns,
                                      gst_cuda_matrix_shape_bytes(&reader->shape), error) ||
      !read_as_stored(reader, array->columns, error))
    return FALSE;
  for (gint64 x = 0; x < width; x += TILE) {
    for (gint64 y = 0; y < height; y++)
      gather(data + (y * width + x) * size, array->columns + (x * height + y) * size,
             MIN(TILE, width - x), height * size, size);
  }
  return TRUE;
}

void gst_cuda_matrix_swap_bytes(gpointer cells, gsize count, gint size) {
  for (gsize i = 0; size == 2 && i < count; i++)
    ((guint16 *)cells)[i] = __builtin_bswap16(((guint16 *)cells)[i]);
  for (gsize i = 0; size == 4 && i < count; i++)
    ((guint32 *)cells)[i] = __builtin_bswap32(((guint32 *)cells)[i]);
  for (gsize i = 0; size == 8 && i < count; i++)
    ((guint64 *)cells)[i] = __builtin_bswap64(((guint64 *)cells)[i]);
}

gboolean gst_cuda_matrix_array_read(GstCudaMatrixReader *reader, gpointer data, GError **error) {
  const GstCudaMatrixArrayLayout *layout = &reader->array->layout;
  gsize count = (gsize)(reader->shape.width * reader->shape.height);
  if (!(layout->fortran_order ? read_columns : read_as_stored)(reader, data, error))
    return FALSE;
  if (layout->big_endian != (G_BYTE_ORDER == G_BIG_ENDIAN))
    gst_cuda_matrix_swap_bytes(data, count, cm_type_size(layout->type));
  if (layout->is_bool) {
    for (guint8 *cell = data, *end = cell + count; cell < end; cell++)
      *cell = *cell != 0;
  }
  return TRUE;
}
