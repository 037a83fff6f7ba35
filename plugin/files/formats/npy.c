/* NumPy's .npy, versions 1 to 3; also several arrays saved one after another. */
#include "plugin/files/formats/npy.h"

#include <string.h>

#include "plugin/files/formats/npy_changes.h"

enum { MAGIC_SIZE = GST_CUDA_MATRIX_NPY_MAGIC_SIZE, LONGEST_PREFIX = MAGIC_SIZE + 6 };
enum { HAS_DESCR = 1, HAS_ORDER = 2, HAS_SHAPE = 4, HAS_ALL = 7 };

typedef struct {
  gint64 end; /* of the last array */
  gboolean has_changes;
  GstCudaMatrixNpyChanges changes;
} State;

/* A place in the header, which is a Python dictionary. */
typedef struct {
  const gchar *at;
  const gchar *descr;
  GstCudaMatrixArrayLayout layout;
  gboolean has_changes;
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

static gboolean parse_comment(GstCudaMatrixReader *reader, Parser *parser, GError **error) {
  if (!take(parser, GST_CUDA_MATRIX_NPY_COMMENT))
    return TRUE;
  gchar *rest;
  if (g_ascii_strtoll(parser->at, &rest, 10) != 1)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                       "it is a recording in the layout of a later release");
  parser->layout.is_frames = TRUE;
  parser->has_changes = *rest != '\0';
  return TRUE;
}

static gboolean fail_as_truncated(GstCudaMatrixReader *reader, GError **error) {
  return GST_CUDA_MATRIX_READER_FAIL(reader, error, "it is truncated within a .npy header");
}

/* Where a header's text begins and ends, from the magic string on. */
static gboolean measure(GstCudaMatrixReader *reader, const guint8 *bytes, gsize size, gsize *start,
                        gsize *end, GError **error) {
  if (size < LONGEST_PREFIX)
    return fail_as_truncated(reader, error);
  const guint8 *version = bytes + MAGIC_SIZE;
  if (*version < 1 || *version > 3)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, ".npy version %d is not one of 1 to 3",
                                       *version);
  guint32 length = 0;
  memcpy(&length, version + 2, *version == 1 ? 2 : 4);
  length = GUINT32_FROM_LE(length);
  *start = *version == 1 ? LONGEST_PREFIX - 2 : LONGEST_PREFIX;
  *end = *start + length;
  return *end <= GST_CUDA_MATRIX_NPY_MAX_HEADER ||
         GST_CUDA_MATRIX_READER_FAIL(
             reader, error, "its .npy header of %u bytes is past the limit of 1 MiB", length);
}

static gboolean parse(GstCudaMatrixReader *reader, const guint8 *bytes, gsize size, Parser *parser,
                      GError **error) {
  gsize start = 0, end = 0;
  if (!measure(reader, bytes, size, &start, &end, error))
    return FALSE;
  if (size < end)
    return fail_as_truncated(reader, error);
  g_autofree gchar *text = g_strstrip(g_strndup((const gchar *)bytes + start, end - start));
  *parser = (Parser){.at = text, .layout.offset = (gint64)end};
  if (parse_dictionary(parser))
    return parse_comment(reader, parser, error);
  if (parser->descr)
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error,
        "its dtype %.*s is not supported: only bool, integers, and floats of up to 64 bits are. "
        "Save it as one of those; of complex numbers, save abs() or the real part",
        (gint)MIN(strcspn(parser->descr, *parser->descr == '[' ? "]" : ","), 60), parser->descr);
  return GST_CUDA_MATRIX_READER_FAIL(reader, error, "its .npy header is malformed: %.120s", text);
}

gboolean gst_cuda_matrix_npy_parse(GstCudaMatrixReader *reader, const guint8 *bytes, gsize size,
                                   GstCudaMatrixArrayLayout *layout, GError **error) {
  Parser parser = {0};
  if (!recognises(bytes, size))
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "a member has no .npy header");
  if (!parse(reader, bytes, size, &parser, error))
    return FALSE;
  *layout = parser.layout;
  return !parser.has_changes ||
         GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                     "a member is a recording with invalid cells: unpack it first");
}

static void clear(gpointer data) {
  State *state = data;
  gst_cuda_matrix_invalid_clear(&state->changes.invalid);
}

static gboolean next(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  GstCudaMatrixInput *input = &reader->input;
  gint64 origin = state->end;
  gsize size, start = 0, end = 0;
  const guint8 *head = gst_cuda_matrix_input_peek(input, origin, LONGEST_PREFIX, &size, error);
  if (!head || !recognises(head, size))
    return head != NULL; /* as NumPy, ignore other bytes after an array */

  Parser parser = {0};
  if (!measure(reader, head, size, &start, &end, error))
    return FALSE;
  head = gst_cuda_matrix_input_peek(input, origin, end, &size, error);
  if (!head || !parse(reader, head, size, &parser, error))
    return FALSE;
  parser.layout.offset += origin;
  clear(state);
  state->has_changes = parser.has_changes;
  return gst_cuda_matrix_begin_array(reader, &parser.layout, &state->end, error) &&
         (!state->has_changes ||
          gst_cuda_matrix_npy_changes_open(&state->changes, reader, origin, &state->end, error));
}

static gboolean find(GstCudaMatrixReader *reader, gint64 plane, GstCudaMatrixStamp *stamp,
                     GError **error) {
  State *state = reader->state;
  if (!state->has_changes)
    return TRUE;
  if (!gst_cuda_matrix_npy_changes_find(&state->changes, reader, plane, error))
    return FALSE;
  stamp->invalid = gst_cuda_matrix_invalid_copy(&state->changes.invalid);
  return TRUE;
}

const GstCudaMatrixFileFormat gst_cuda_matrix_npy_format = {
    .name = ".npy",
    .recognises = recognises,
    .has_signature = TRUE,
    .reads_pipes = TRUE,
    .has_axes = TRUE,
    .state_size = sizeof(State),
    .next = next,
    .find = find,
    .clear = clear,
};
