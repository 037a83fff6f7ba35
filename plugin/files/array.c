#include "plugin/files/array.h"

#include <string.h>

enum {
  BATCH_BYTES = 32 << 20,
  SHORT_GAP = 4096, /* cheaper to read through than to skip with another call */
};

/* In the file a plane is `n_pieces` pieces, with the same piece of other planes between them. */
struct GstCudaMatrixArray {
  GstCudaMatrixArrayLayout layout;
  gint64 strides[GST_CUDA_MATRIX_MAX_RANK]; /* in bytes, of each axis of the run's planes */
  gint64 n_pieces, piece_bytes;
  gint64 pitch; /* from one piece of a plane to its next */
  gboolean uncounted;
  gboolean proven;  /* a pipe has delivered a plane of this size */
  gint64 file_size; /* when it was last asked for, which costs a small frame as much as its read */
  /* Interleaved planes are fetched several at a time, or each would cost a pass over the file. */
  guint8 *batch;
  gint64 batch_first, batch_count, batch_capacity;
  gint64 batch_step; /* from the number of one of its planes to the next */
  guint8 *columns;   /* a plane in Fortran order */
};

void gst_cuda_matrix_array_free(GstCudaMatrixArray *array) {
  g_free(array->batch);
  g_free(array->columns);
  g_free(array);
}

static GstCudaMatrixDimensions dimensions_of(const GstCudaMatrixReader *reader,
                                             const GstCudaMatrixArrayLayout *layout) {
  GstCudaMatrixDimensions dimensions = {.type = layout->type,
                                        .rank = layout->rank,
                                        .fortran_order = layout->fortran_order,
                                        .rows_first = layout->rows_first,
                                        .is_frames = layout->is_frames || layout->is_bool ||
                                                     !reader->format->has_axes};
  memcpy(dimensions.sizes, layout->sizes, sizeof dimensions.sizes);
  memcpy(dimensions.kinds, layout->kinds, sizeof dimensions.kinds);
  return dimensions;
}

static gint64 plane_bytes(const GstCudaMatrixReader *reader) {
  return (gint64)gst_cuda_matrix_shape_bytes(&reader->shape) * reader->planes.n_samples;
}

static gint64 count_planes(const GstCudaMatrixReader *reader) {
  return reader->n_frames * gst_cuda_matrix_channel_planes(&reader->planes);
}

/* Walks the axes from the one that varies fastest in the file. */
static void measure(const GstCudaMatrixReader *reader, const GstCudaMatrixStack *stack,
                    GstCudaMatrixArray *array) {
  const GstCudaMatrixArrayLayout *layout = &array->layout;
  gint64 strides[GST_CUDA_MATRIX_MAX_RANK], stride = cm_type_size(layout->type);
  array->n_pieces = 1;
  array->piece_bytes = stride;
  for (gint i = 0; i < layout->rank; i++) {
    gint axis = layout->fortran_order ? i : layout->rank - 1 - i;
    gboolean in_plane = axis == stack->rows || axis == stack->columns || axis == stack->samples;
    strides[axis] = stride;
    if (in_plane && stride == array->piece_bytes) {
      array->piece_bytes *= layout->sizes[axis];
    } else if (in_plane) {
      array->pitch = array->n_pieces == 1 ? stride : array->pitch;
      array->n_pieces *= layout->sizes[axis];
    }
    if (i + 1 < layout->rank)
      stride *= layout->sizes[axis];
  }
  for (gint i = 0; i < reader->planes.n_axes; i++)
    array->strides[i] = strides[stack->axes[i]];
}

gboolean gst_cuda_matrix_begin_array(GstCudaMatrixReader *reader,
                                     const GstCudaMatrixArrayLayout *layout, gint64 *end,
                                     GError **error) {
  GstCudaMatrixDimensions dimensions = dimensions_of(reader, layout);
  GstCudaMatrixStack stack;
  if (!gst_cuda_matrix_begin_stack(reader, &dimensions, &stack, error))
    return FALSE;
  *end = layout->offset;
  if (reader->n_frames == 0)
    return TRUE;

  gint64 most_planes = MAX(G_MAXINT64 / 2 - layout->offset, 0) / plane_bytes(reader);
  gboolean uncounted = layout->rank > 0 && layout->sizes[0] == GST_CUDA_MATRIX_UNCOUNTED;
  if (uncounted)
    reader->n_frames = most_planes;
  gint64 n_planes = count_planes(reader);
  if (n_planes > most_planes)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                       "its header promises more bytes than any file holds");
  *end += n_planes * plane_bytes(reader);

  GstCudaMatrixArray *array = reader->array = g_new0(GstCudaMatrixArray, 1);
  array->layout = *layout;
  array->uncounted = uncounted;
  measure(reader, &stack, array);
  array->batch_capacity = CLAMP(BATCH_BYTES / plane_bytes(reader), 1, n_planes);
  if (reader->input.is_pipe && array->n_pieces > 1 && array->batch_capacity < n_planes)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                       "its frames are interleaved (Fortran order or frame-axis), "
                                       "which a pipe allows up to 32 MiB; save it to a file");
  return TRUE;
}

static gint64 plane_start(const GstCudaMatrixReader *reader, gint64 plane) {
  const GstCudaMatrixPlanes *planes = &reader->planes;
  gint64 start = reader->array->layout.offset;
  for (gint i = planes->n_axes; i-- > 0; plane /= planes->axes[i].size)
    start += plane % planes->axes[i].size * reader->array->strides[i];
  return start;
}

static gint64 plane_span(const GstCudaMatrixArray *array) {
  return (array->n_pieces - 1) * array->pitch + array->piece_bytes;
}

static gboolean in_batch(const GstCudaMatrixArray *array, gint64 plane) {
  gint64 distance = plane - array->batch_first;
  return distance >= 0 && distance < array->batch_count * array->batch_step &&
         distance % array->batch_step == 0;
}

/* How many bytes the input holds from a plane's first on, or -1. A pipe has no size, so its first
 * plane is awaited whole before anyone allocates what the header asks for. */
static gint64 bytes_present(GstCudaMatrixReader *reader, gint64 plane, GError **error) {
  GstCudaMatrixArray *array = reader->array;
  gint64 start = plane_start(reader, plane), span = plane_span(array);
  if (array->layout.fetch)
    return span;
  if (!reader->input.is_pipe) {
    if (array->file_size - start < span)
      array->file_size = gst_cuda_matrix_input_size(&reader->input);
    return MAX(array->file_size - start, 0);
  }
  gsize wanted = array->proven ? 1 : (gsize)span, available;
  if (!gst_cuda_matrix_input_peek(&reader->input, start, wanted, &available, error))
    return -1;
  array->proven = array->n_pieces == 1;
  return available >= wanted ? span : (gint64)available;
}

GstFlowReturn gst_cuda_matrix_array_find(GstCudaMatrixReader *reader, gint64 plane,
                                         GError **error) {
  const GstCudaMatrixArray *array = reader->array;
  if (in_batch(array, plane))
    return GST_FLOW_OK;
  gint64 present = bytes_present(reader, plane, error);
  if (present < 0)
    return GST_FLOW_ERROR;
  if (present >= plane_span(array))
    return GST_FLOW_OK;
  if (present == 0 && array->uncounted)
    return GST_FLOW_EOS;
  reader->may_come = TRUE;
  gst_cuda_matrix_input_fail(
      &reader->input, error,
      "it is truncated: frame %" G_GINT64_FORMAT " (%" G_GINT64_FORMAT "x%" G_GINT64_FORMAT
      " %s) needs %" G_GINT64_FORMAT " bytes, but only %" G_GINT64_FORMAT " are left%s",
      reader->first_frame + reader->found, reader->shape.width, reader->shape.height,
      cm_type_name(reader->shape.type), plane_span(array), present,
      reader->options.has_type && !reader->format->has_signature
          ? ". Check type, width, height and header-size"
          : "");
  return GST_FLOW_ERROR;
}

/* Cells, in native byte order and with the sign that they stand for. */
static gboolean read_bytes(GstCudaMatrixReader *reader, gint64 offset, guint8 *data, gint64 size,
                           GError **error) {
  const GstCudaMatrixArray *array = reader->array;
  gsize available;
  GstCudaMatrixRecoding recoding = {cm_type_size(array->layout.type),
                                    array->layout.big_endian != (G_BYTE_ORDER == G_BIG_ENDIAN),
                                    gst_cuda_matrix_flips_sign(reader)};
  if (array->layout.fetch) {
    if (!array->layout.fetch(reader, offset, data, (gsize)size, error))
      return FALSE;
    gst_cuda_matrix_recode(&recoding, data, (gsize)size);
    return TRUE;
  }
  if (array->n_pieces > 1 && array->pitch - size < SHORT_GAP && size < SHORT_GAP &&
      !gst_cuda_matrix_input_peek(&reader->input, offset, (gsize)size, &available, error))
    return FALSE;
  return gst_cuda_matrix_input_read_cells(&reader->input, offset, data, (gsize)size, &recoding,
                                          error);
}

/* Where the planes of a batch begin. */
typedef struct {
  gint64 least, greatest;
  gboolean in_order; /* and with nothing between them */
} Starts;

/* A plane and as many of those that are read after it as are whole, near and fit. */
static Starts choose_batch(GstCudaMatrixReader *reader, gint64 plane, gint64 *count) {
  const GstCudaMatrixArray *array = reader->array;
  gint64 first = plane_start(reader, plane), n_planes = count_planes(reader);
  gint64 size = reader->input.is_pipe || array->layout.fetch
                    ? G_MAXINT64
                    : gst_cuda_matrix_input_size(&reader->input);
  Starts starts = {first, first, TRUE};
  for (*count = 1; *count < array->batch_capacity; ++*count) {
    gint64 next = plane + *count * array->batch_step, start = plane_start(reader, next);
    gint64 least = MIN(starts.least, start), greatest = MAX(starts.greatest, start);
    if (next >= n_planes || start + plane_span(array) > size ||
        greatest - least >= MIN(array->pitch, BATCH_BYTES))
      break;
    starts =
        (Starts){least, greatest, starts.in_order && start == first + *count * array->piece_bytes};
  }
  return starts;
}

/* The batch holds the first piece of each of its planes, then the second, and so on. */
static gboolean fetch_batch(GstCudaMatrixReader *reader, gint64 plane, GError **error) {
  GstCudaMatrixArray *array = reader->array;
  array->batch_step = MAX(gst_cuda_matrix_plane_of(&reader->planes, 1, 0), 1);
  array->batch_count = 0;
  gint64 count;
  Starts starts = choose_batch(reader, plane, &count);
  gint64 size = count * array->piece_bytes;
  gint64 span = starts.greatest - starts.least + array->piece_bytes;
  g_autofree guint8 *spread = NULL;
  g_autofree gint32 *offsets = starts.in_order ? NULL : g_new(gint32, (gsize)count);
  for (gint64 i = 0; offsets && i < count; i++)
    offsets[i] = (gint32)(plane_start(reader, plane + i * array->batch_step) - starts.least);
  if (!gst_cuda_matrix_input_allocate(&reader->input, &array->batch,
                                      (gsize)(size * array->n_pieces), error) ||
      (offsets && !gst_cuda_matrix_input_allocate(&reader->input, &spread, (gsize)span, error)))
    return FALSE;
  for (gint64 piece = 0; piece < array->n_pieces; piece++) {
    guint8 *pieces = array->batch + piece * size;
    if (!read_bytes(reader, starts.least + piece * array->pitch, offsets ? spread : pieces, span,
                    error))
      return FALSE;
    for (gint64 i = 0; offsets && i < count; i++)
      memcpy(pieces + i * array->piece_bytes, spread + offsets[i], (gsize)array->piece_bytes);
  }
  array->batch_first = plane;
  array->batch_count = count;
  return TRUE;
}

static gboolean read_as_stored(GstCudaMatrixReader *reader, gint64 plane, guint8 *data,
                               GError **error) {
  const GstCudaMatrixArray *array = reader->array;
  if (array->n_pieces == 1)
    return read_bytes(reader, plane_start(reader, plane), data, array->piece_bytes, error);
  if (!in_batch(array, plane) && !fetch_batch(reader, plane, error))
    return FALSE;
  gint64 place = (plane - array->batch_first) / array->batch_step;
  gst_cuda_matrix_gather(data, array->batch + place * array->piece_bytes, array->n_pieces,
                         array->batch_count * array->piece_bytes, array->piece_bytes);
  return TRUE;
}

static gboolean read_columns(GstCudaMatrixReader *reader, gint64 plane, guint8 *data,
                             GError **error) {
  GstCudaMatrixArray *array = reader->array;
  if (!gst_cuda_matrix_input_allocate(&reader->input, &array->columns, (gsize)plane_bytes(reader),
                                      error) ||
      !read_as_stored(reader, plane, array->columns, error))
    return FALSE;
  gst_cuda_matrix_columns_to_rows(&reader->shape, array->columns, data);
  return TRUE;
}

gboolean gst_cuda_matrix_array_read(GstCudaMatrixReader *reader, gint64 plane, gpointer data,
                                    GError **error) {
  const GstCudaMatrixArrayLayout *layout = &reader->array->layout;
  if (!(layout->fortran_order ? read_columns : read_as_stored)(reader, plane, data, error))
    return FALSE;
  if (layout->is_bool) {
    for (guint8 *cell = data, *end = cell + plane_bytes(reader); cell < end; cell++)
      *cell = *cell != 0;
  }
  return TRUE;
}
