/* Netpbm's PGM and PPM, binary (P5, P6) and plain (P2, P3), with any number of pictures. Values are
 * as stored. */
#include <string.h>

#include "plugin/files/array.h"
#include "plugin/files/formats/palette.h"

enum { END = -1, FAILED = -2 };

typedef struct {
  gint64 offset; /* of the next byte to parse */
  gint64 raster; /* of a plain picture's first value */
  gint64 greatest;
  gboolean is_read; /* `offset` is past a plain picture */
} State;

static gboolean is_kind(gint byte) {
  return byte > 0 && strchr("2356", byte);
}

static gboolean recognises(const guint8 *head, gsize size) {
  return size >= 3 && head[0] == 'P' && is_kind(head[1]) &&
         (g_ascii_isspace(head[2]) || head[2] == '#');
}

static gint take_byte(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  gsize size;
  const guint8 *byte = gst_cuda_matrix_input_peek(&reader->input, state->offset, 1, &size, error);
  if (!byte)
    return FAILED;
  state->offset += size > 0;
  return size > 0 ? *byte : END;
}

/* A comment reads as the line end that closes it. */
static gint take_char(GstCudaMatrixReader *reader, GError **error) {
  gint byte = take_byte(reader, error);
  if (byte == '#') {
    while (byte >= 0 && byte != '\n' && byte != '\r')
      byte = take_byte(reader, error);
  }
  return byte;
}

static gint take_visible(GstCudaMatrixReader *reader, GError **error) {
  gint byte;
  do
    byte = take_char(reader, error);
  while (byte >= 0 && g_ascii_isspace(byte));
  return byte;
}

/* Also takes the one space after the number. */
static gboolean take_number(GstCudaMatrixReader *reader, const gchar *what, gint64 least,
                            gint64 greatest, gint64 *number, GError **error) {
  gint byte = take_visible(reader, error);
  if (byte == END)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "it is truncated: a PGM %s is missing", what);
  for (*number = 0; byte >= 0 && g_ascii_isdigit(byte) && *number <= greatest;
       byte = take_char(reader, error))
    *number = 10 * *number + byte - '0';
  if (byte == FAILED)
    return FALSE;
  if ((byte != END && !g_ascii_isspace(byte)) || *number < least || *number > greatest)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                       "the PGM %s before byte %" G_GINT64_FORMAT
                                       " is not a number from %" G_GINT64_FORMAT
                                       " to %" G_GINT64_FORMAT,
                                       what, ((State *)reader->state)->offset, least, greatest);
  return TRUE;
}

/* With no `data`, only passes the values. */
static gboolean read_plain(GstCudaMatrixReader *reader, gint64 index, gpointer data,
                           GError **error) {
  State *state = reader->state;
  state->offset = state->raster;
  gint64 count = reader->shape.width * reader->shape.height * reader->planes.n_samples;
  for (gint64 i = 0, value; i < count; i++) {
    if (!take_number(reader, "value", 0, state->greatest, &value, error))
      return FALSE;
    if (data && reader->shape.type == CM_UINT8)
      ((guint8 *)data)[i] = (guint8)value;
    else if (data)
      ((guint16 *)data)[i] = (guint16)value;
  }
  state->is_read = TRUE;
  return TRUE;
}

static gboolean begin_plain(GstCudaMatrixReader *reader, GstCudaMatrixShape shape, gint n_samples,
                            GError **error) {
  State *state = reader->state;
  state->raster = state->offset;
  state->is_read = FALSE;
  if (reader->input.is_pipe)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "plain PGM or PPM cannot come from a pipe");
  if (shape.width * shape.height >
      (gst_cuda_matrix_input_size(&reader->input) - state->offset + 1) / 2 / n_samples)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                       "it is truncated: it is too short for %" G_GINT64_FORMAT
                                       "x%" G_GINT64_FORMAT " values",
                                       shape.width, shape.height);
  GstCudaMatrixPlanes planes = {.shape = shape, .n_samples = n_samples};
  return gst_cuda_matrix_begin_planes(reader, &planes, error);
}

static gboolean begin_picture(GstCudaMatrixReader *reader, gint kind, GError **error) {
  State *state = reader->state;
  gboolean is_rgb = kind == '3' || kind == '6';
  GstCudaMatrixShape shape;
  if (!take_number(reader, "width", 1, G_MAXINT32, &shape.width, error) ||
      !take_number(reader, "height", 1, G_MAXINT32, &shape.height, error) ||
      !take_number(reader, "maximum", 1, G_MAXUINT16, &state->greatest, error))
    return FALSE;
  shape.type = state->greatest > G_MAXUINT8 ? CM_UINT16 : CM_UINT8;
  GstCudaMatrixArrayLayout layout = {
      .offset = state->offset,
      .type = shape.type,
      .rank = is_rgb ? 3 : 2,
      .sizes = {shape.height, shape.width, GST_CUDA_MATRIX_N_COLOURS},
      .kinds = {[2] = GST_CUDA_MATRIX_AXIS_CHANNEL},
      .big_endian = TRUE};
  if (!(kind < '5' ? begin_plain(reader, shape, is_rgb ? GST_CUDA_MATRIX_N_COLOURS : 1, error)
                   : gst_cuda_matrix_begin_array(reader, &layout, &state->offset, error)))
    return FALSE;
  reader->facts.channel_names = gst_cuda_matrix_colour_names(is_rgb);
  return TRUE;
}

static gboolean next(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  if (state->raster && !state->is_read && !read_plain(reader, 0, NULL, error))
    return FALSE;
  gint letter = take_visible(reader, error);
  if (letter < 0)
    return letter == END;
  gint kind = take_byte(reader, error);
  if (kind == FAILED)
    return FALSE;
  if (letter != 'P' || !is_kind(kind))
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error, "what follows picture %" G_GINT64_FORMAT " is not another PGM picture",
        reader->n_runs - 1);
  return begin_picture(reader, kind, error);
}

const GstCudaMatrixFileFormat gst_cuda_matrix_pgm_format = {
    .name = "PGM",
    .recognises = recognises,
    .reads_pipes = TRUE,
    .state_size = sizeof(State),
    .next = next,
    .read = read_plain,
};
