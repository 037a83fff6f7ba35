/* The Crystallographic Binary File: CIF text, with a frame in each of its binary sections. */
#include <math.h>
#include <string.h>

#include "plugin/files/bytes.h"
#include "plugin/files/formats/byte_offset.h"
#include "plugin/files/formats/keys.h"

#define SECTION "--CIF-BINARY-FORMAT-SECTION--"
#define START_OF_DATA "\x0c\x1a\x04\xd5"

enum { FIRST_TRY = 1 << 14, MAX_TEXT = 1 << 22 };

typedef struct {
  gint64 start, size; /* of the present section's data */
  gboolean is_compressed, big_endian;
  guint8 *stream;
  /* What the text has said so far. */
  gboolean marks_by_negatives, has_undefined;
  gdouble undefined, period;
} State;

static gboolean recognises(const guint8 *head, gsize size) {
  return size >= 6 && g_ascii_strncasecmp((const gchar *)head, "###CBF", 6) == 0;
}

/* The text up to the next section's data, in lower case. NULL also at the end of the file. */
static gboolean read_text(GstCudaMatrixReader *reader, gchar **text, GError **error) {
  State *state = reader->state;
  gint64 offset = state->start + state->size;
  for (gsize wanted = FIRST_TRY, size; wanted <= MAX_TEXT; wanted *= 2) {
    const gchar *bytes =
        (const gchar *)gst_cuda_matrix_input_peek(&reader->input, offset, wanted, &size, error);
    if (!bytes)
      return FALSE;
    size = MIN(size, wanted);
    const gchar *end = memmem(bytes, size, START_OF_DATA, strlen(START_OF_DATA));
    if (end) {
      *text = g_malloc0((gsize)(end - bytes) + 1);
      for (gsize i = 0; bytes + i < end; i++)
        (*text)[i] = (gchar)(bytes[i] ? g_ascii_tolower(bytes[i]) : ' ');
      state->start = offset + (end - bytes) + (gint64)strlen(START_OF_DATA);
      return TRUE;
    }
    if (size < wanted)
      return (reader->n_runs > 0 && !memmem(bytes, size, "Content-Type", strlen("Content-Type"))) ||
             GST_CUDA_MATRIX_READER_FAIL(
                 reader, error,
                 "it is truncated before its data, or that is encoded as text; "
                 "cif2cbf -e none converts such a file");
  }
  return GST_CUDA_MATRIX_READER_FAIL(reader, error, "its CIF text is past the limit of 4 MiB");
}

/* The first value of a CIF item, which follows its name or, in a loop, all of the loop's names. */
static gboolean find_item(const gchar *text, const gchar *name, gdouble *value) {
  if (!strstr(text, name))
    return FALSE;
  g_autofree gchar *copy = g_strdup(text);
  gchar *rest = NULL, *end;
  gint64 n_names = 0, wanted = -1;
  for (gchar *word = strtok_r(copy, " \t\r\n", &rest); word;
       word = strtok_r(NULL, " \t\r\n", &rest)) {
    if (*word == '_') {
      wanted = g_str_equal(word, name) ? n_names : wanted;
      n_names++;
      continue;
    }
    n_names = 0;
    if (wanted-- == 0) {
      *value = g_ascii_strtod(word, &end);
      return end > word;
    }
  }
  return FALSE;
}

/* DECTRIS' detectors write -1 in the gaps between modules, and -2 in bad pixels. */
static gboolean state_facts(GstCudaMatrixReader *reader, const gchar *text, GError **error) {
  static const gchar period[] = "# exposure_period";
  State *state = reader->state;
  state->marks_by_negatives |=
      strstr(text, "pilatus") || strstr(text, "eiger") || strstr(text, "sls_1");
  state->has_undefined |= find_item(text, "_array_intensities.undefined_value", &state->undefined);
  if (strstr(text, period))
    state->period = g_ascii_strtod(strstr(text, period) + strlen(period), NULL);
  if (isfinite(state->period) && state->period > 0)
    reader->facts.interval = state->period;
  if (state->marks_by_negatives && !cm_type_is_float(reader->shape.type))
    gst_cuda_matrix_limit_values(reader, 0, INFINITY);
  /* Templates give 0 where they mean that nothing is undefined. */
  return !state->has_undefined || state->undefined == 0 ||
         gst_cuda_matrix_add_marker(reader, state->undefined, error);
}

/* Such as "signed 32-bit integer" or "signed 64-bit real IEEE". */
static gboolean find_type(const gchar *name, CmType *type) {
  guint64 bits = g_ascii_strtoull(name + strcspn(name, "0123456789"), NULL, 10);
  gboolean is_float = strstr(name, "real") != NULL;
  return (is_float || strstr(name, "integer")) && bits % 8 == 0 &&
         gst_cuda_matrix_find_type(is_float, is_float || !strstr(name, "unsigned"),
                                   (gint64)(bits / 8), type);
}

static gboolean check_storage(GstCudaMatrixReader *reader, const gchar *section, GHashTable *keys,
                              CmType *type, GError **error) {
  State *state = reader->state;
  const gchar *name = gst_cuda_matrix_keys_text(keys, "x-binary-element-type");
  const gchar *conversion = strstr(section, "x-cbf_");
  state->is_compressed = conversion && g_str_has_prefix(conversion, "x-cbf_byte_offset");
  state->big_endian =
      strstr(gst_cuda_matrix_keys_text(keys, "x-binary-element-byte-order"), "big") != NULL;
  if (conversion && !state->is_compressed && !g_str_has_prefix(conversion, "x-cbf_none"))
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error,
        "its CBF compression, %.*s, is not read; convert it with cif2cbf -c byte_offset",
        (gint)MIN(strcspn(conversion, "\"\r\n"), 40), conversion);
  if (!find_type(*name ? name : "unsigned 32-bit integer", type) ||
      (state->is_compressed && cm_type_is_float(*type)))
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "its CBF element type %.40s is not supported",
                                       name);
  return TRUE;
}

static gboolean begin_section(GstCudaMatrixReader *reader, const gchar *text, GError **error) {
  State *state = reader->state;
  const gchar *section = g_strrstr(text, "--cif-binary-format-section--");
  if (!section)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "its data has no " SECTION " before it");
  g_autoptr(GHashTable) keys = gst_cuda_matrix_keys_parse(section, strlen(section), "\r\n", ':');
  GstCudaMatrixShape shape = {.height = 1};
  gint64 count = -1, depth = 1;
  state->size = 0;
  if (!check_storage(reader, section, keys, &shape.type, error) ||
      !gst_cuda_matrix_keys_count(reader, keys, "x-binary-size", &state->size, error) ||
      !gst_cuda_matrix_keys_count(reader, keys, "x-binary-number-of-elements", &count, error) ||
      !gst_cuda_matrix_keys_count(reader, keys, "x-binary-size-fastest-dimension", &shape.width,
                                  error) ||
      !gst_cuda_matrix_keys_count(reader, keys, "x-binary-size-second-dimension", &shape.height,
                                  error) ||
      !gst_cuda_matrix_keys_count(reader, keys, "x-binary-size-third-dimension", &depth, error) ||
      !gst_cuda_matrix_begin_run(reader, shape, 1, error))
    return FALSE;
  gint64 n_cells = shape.width * shape.height, bytes = (gint64)gst_cuda_matrix_shape_bytes(&shape);
  if (depth > 1 || (count >= 0 && count != n_cells))
    return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                       "its CBF section is not one frame of %" G_GINT64_FORMAT
                                       "x%" G_GINT64_FORMAT " cells",
                                       shape.width, shape.height);
  if (state->size < (state->is_compressed ? n_cells : bytes) ||
      state->size > gst_cuda_matrix_input_size(&reader->input) - state->start)
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error,
        "it is truncated: it does not hold all of frame %" G_GINT64_FORMAT " (%" G_GINT64_FORMAT
        "x%" G_GINT64_FORMAT ")",
        reader->first_frame, shape.width, shape.height);
  return state_facts(reader, text, error);
}

static gboolean next(GstCudaMatrixReader *reader, GError **error) {
  g_autofree gchar *text = NULL;
  return read_text(reader, &text, error) && (!text || begin_section(reader, text, error));
}

static gboolean decode(GstCudaMatrixReader *reader, gpointer data, GError **error) {
  State *state = reader->state;
  GstCudaMatrixInput *input = &reader->input;
  gsize size = (gsize)state->size;
  if (!gst_cuda_matrix_input_allocate(input, &state->stream,
                                      size + GST_CUDA_MATRIX_BYTE_OFFSET_PADDING, error) ||
      !gst_cuda_matrix_input_read(input, state->start, state->stream, size, error))
    return FALSE;
  memset(state->stream + size, 0, GST_CUDA_MATRIX_BYTE_OFFSET_PADDING);
  return gst_cuda_matrix_byte_offset_decode(
             state->stream, size, data, gst_cuda_matrix_shape_cells(&reader->shape),
             cm_type_size(reader->shape.type), gst_cuda_matrix_input_workers(input)) ||
         GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                     "frame %" G_GINT64_FORMAT
                                     " is damaged: its data has too few values or too many",
                                     reader->first_frame);
}

static gboolean read_plane(GstCudaMatrixReader *reader, gint64 plane, gpointer data,
                           GError **error) {
  const State *state = reader->state;
  if (state->is_compressed)
    return decode(reader, data, error);
  GstCudaMatrixRecoding recoding = {cm_type_size(reader->shape.type),
                                    state->big_endian != (G_BYTE_ORDER == G_BIG_ENDIAN), FALSE};
  return gst_cuda_matrix_input_read_cells(&reader->input, state->start, data,
                                          gst_cuda_matrix_shape_bytes(&reader->shape), &recoding,
                                          error);
}

static void clear(gpointer state) {
  g_free(((State *)state)->stream);
}

const GstCudaMatrixFileFormat gst_cuda_matrix_cbf_format = {
    .name = "CBF",
    .recognises = recognises,
    .has_signature = TRUE,
    .state_size = sizeof(State),
    .next = next,
    .read = read_plane,
    .clear = clear,
};
