/* NumPy's .npy, versions 1 to 3; also several arrays saved one after another. */
#include "plugin/files/formats/npy.h"

#include <string.h>

#include "plugin/files/array.h"

enum { MAGIC_SIZE = GST_CUDA_MATRIX_NPY_MAGIC_SIZE, MAX_HEADER = 1 << 20 };
enum { HAS_DESCR = 1, HAS_ORDER = 2, HAS_SHAPE = 4, HAS_ALL = 7 };

typedef struct {
  gint64 end; /* of the last array */
} State;

/* A place in the header, which is a Python dictionary. */
typedef struct {
  const gchar *at;
  const gchar *descr;
  GstCudaMatrixArrayLayout layout;
} Parser;

static gboolean recognises(const guint8 *head, gsize size) {
  return size >= MAGIC_SIZE && memcmp(head, GST_CUDA_MATRIX_NPY_MAGIC, MAGIC_SIZE) == 0;
}

static void skip_spaces(Parser *parser) {
  parser->at += strspn(parser->at, " \t\r\n");
}

static gboolean take(Parser *parser, const gchar *word) {
  skip_spaces(parser);
  if (strncmp(parser->at, word, strlen(word)) != 0)
    return FALSE;
  parser->at += strlen(word);
  return TRUE;
}

static gboolean take_quote(Parser *parser) {
  return take(parser, "'") || take(parser, "\"");
}

static gboolean take_key(Parser *parser, const gchar *key) {
  const gchar *start = parser->at;
  if (take_quote(parser) && take(parser, key) && take_quote(parser) && take(parser, ":"))
    return TRUE;
  parser->at = start;
  return FALSE;
}

static gboolean parse_type(Parser *parser) {
  GstCudaMatrixArrayLayout *layout = &parser->layout;
  layout->big_endian = G_BYTE_ORDER == G_BIG_ENDIAN;
  if (take(parser, ">"))
    layout->big_endian = TRUE;
  else if (take(parser, "<"))
    layout->big_endian = FALSE;
  else if (!take(parser, "|"))
    take(parser, "=");
  layout->type = CM_UINT8;
  layout->is_bool = take(parser, "b1") || take(parser, "?");
  for (gint type = 0; !layout->is_bool && type < CM_TYPE_COUNT; type++) {
    const gchar code[] = {gst_cuda_matrix_npy_kind(type), (gchar)('0' + cm_type_size(type)), 0};
    layout->type = type;
    if (take(parser, code))
      return TRUE;
  }
  return layout->is_bool;
}

/* Leaves `descr` set where the type is not one of ours. */
static gboolean parse_descr(Parser *parser) {
  skip_spaces(parser);
  parser->descr = parser->at;
  if (!take_quote(parser) || !parse_type(parser) || !take_quote(parser))
    return FALSE;
  parser->descr = NULL;
  return TRUE;
}

static gboolean parse_order(Parser *parser) {
  parser->layout.fortran_order = take(parser, "True");
  return parser->layout.fortran_order || take(parser, "False");
}

static gboolean parse_shape(Parser *parser) {
  GstCudaMatrixArrayLayout *layout = &parser->layout;
  if (!take(parser, "("))
    return FALSE;
  for (layout->rank = 0; !take(parser, ")"); layout->rank++) {
    if (!g_ascii_isdigit(*parser->at) || layout->rank == GST_CUDA_MATRIX_MAX_RANK)
      return FALSE;
    gchar *end;
    guint64 size = g_ascii_strtoull(parser->at, &end, 10);
    layout->sizes[layout->rank] = (gint64)MIN(size, GST_CUDA_MATRIX_UNCOUNTED - 1);
    parser->at = end;
    take(parser, "L"); /* Python 2 */
    if (!take(parser, ",") && *parser->at != ')')
      return FALSE;
  }
  return TRUE;
}

static guint parse_entry(Parser *parser) {
  if (take_key(parser, "descr"))
    return parse_descr(parser) ? HAS_DESCR : 0;
  if (take_key(parser, "fortran_order"))
    return parse_order(parser) ? HAS_ORDER : 0;
  return take_key(parser, "shape") && parse_shape(parser) ? HAS_SHAPE : 0;
}

static gboolean parse_dictionary(Parser *parser) {
  guint seen = 0;
  if (!take(parser, "{"))
    return FALSE;
  while (!take(parser, "}")) {
    guint entry = parse_entry(parser);
    if (!entry || (!take(parser, ",") && *parser->at != '}'))
      return FALSE;
    seen |= entry;
  }
  return seen == HAS_ALL;
}

/* The header's text; moves `offset` from the magic string to the data. */
static gchar *read_header(GstCudaMatrixInput *input, gint64 *offset, GError **error) {
  guint8 version[2], length_bytes[4] = {0};
  *offset += MAGIC_SIZE;
  if (!gst_cuda_matrix_input_read(input, *offset, version, sizeof version, error))
    return NULL;
  if (version[0] < 1 || version[0] > 3) {
    gst_cuda_matrix_input_fail(input, error, ".npy version %d is not one of 1 to 3", version[0]);
    return NULL;
  }
  gint length_size = version[0] == 1 ? 2 : 4;
  if (!gst_cuda_matrix_input_read(input, *offset + 2, length_bytes, (gsize)length_size, error))
    return NULL;
  *offset += 2 + length_size;
  guint32 length = GST_READ_UINT32_LE(length_bytes);
  if (length > MAX_HEADER) {
    gst_cuda_matrix_input_fail(input, error,
                               "its .npy header of %u bytes is past the limit of 1 MiB", length);
    return NULL;
  }
  g_autofree gchar *header = g_malloc0(length + 1);
  if (!gst_cuda_matrix_input_read(input, *offset, header, length, error))
    return NULL;
  *offset += length;
  return g_steal_pointer(&header);
}

static gboolean next(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  gsize size;
  const guint8 *head =
      gst_cuda_matrix_input_peek(&reader->input, state->end, MAGIC_SIZE, &size, error);
  if (!head || !recognises(head, size))
    return head != NULL; /* as NumPy, ignore other bytes after an array */

  Parser parser = {.layout.offset = state->end};
  g_autofree gchar *header = read_header(&reader->input, &parser.layout.offset, error);
  if (!header)
    return FALSE;
  parser.at = g_strstrip(header);
  if (parse_dictionary(&parser))
    return gst_cuda_matrix_begin_array(reader, &parser.layout, &state->end, error);
  if (parser.descr)
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error,
        "its dtype %.*s is not supported: only bool, integers, and floats of up to 64 bits are",
        (gint)MIN(strcspn(parser.descr, *parser.descr == '[' ? "]" : ","), 60), parser.descr);
  return GST_CUDA_MATRIX_READER_FAIL(reader, error, "its .npy header is malformed: %.120s", header);
}

const GstCudaMatrixFileFormat gst_cuda_matrix_npy_format = {
    .name = ".npy",
    .recognises = recognises,
    .has_signature = TRUE,
    .reads_pipes = TRUE,
    .has_axes = TRUE,
    .state_size = sizeof(State),
    .next = next,
};
