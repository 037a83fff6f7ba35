/* The ESRF data format: blocks, each a header in braces and then an array. */
#include <math.h>
#include <string.h>

#include "caps/view.h"
#include "plugin/files/bytes.h"
#include "plugin/files/formats/inflate.h"
#include "plugin/files/formats/keys.h"

enum { FIRST_TRY = 1024, MAX_HEADER = 1 << 20 };

typedef struct {
  GHashTable *defaults; /* from the general header that some files begin with */
  gint64 start, size;   /* of the present block's data */
  gboolean big_endian, is_compressed;
  gdouble dummy, tolerance; /* where the tolerance spans several values; else it is 0 */
} State;

static gsize count_spaces(const guint8 *bytes, gsize size) {
  gsize count = 0;
  while (count < size && (g_ascii_isspace(bytes[count]) || !bytes[count]))
    count++;
  return count;
}

static gboolean recognises(const guint8 *head, gsize size) {
  static const gchar *const keys[] = {"EDF_Data", "HeaderID", "Dim_1", "DIM_1"};
  gsize start = count_spaces(head, MIN(size, 2));
  for (gsize i = 0; start < size && head[start] == '{' && i < G_N_ELEMENTS(keys); i++) {
    if (memmem(head, size, keys[i], strlen(keys[i])))
      return TRUE;
  }
  return FALSE;
}

/* The size of a header up to its closing brace and line end; 0 if that is not among the bytes. */
static gsize header_size(const guint8 *bytes, gsize size) {
  for (const guint8 *at = bytes, *end = bytes + size; (at = memchr(at, '}', (gsize)(end - at)));) {
    at += 1 + (at + 1 < end && at[1] == '\r');
    if (at < end && *at == '\n')
      return (gsize)(at + 1 - bytes);
  }
  return 0;
}

/* Moves on to the data of the next block. `keys` stays NULL at the end of the file. */
static gboolean read_header(GstCudaMatrixReader *reader, GHashTable **keys, GError **error) {
  State *state = reader->state;
  state->start += state->size;
  state->size = 0;
  for (gsize wanted = FIRST_TRY, size; wanted <= MAX_HEADER; wanted *= 2) {
    const guint8 *bytes =
        gst_cuda_matrix_input_peek(&reader->input, state->start, wanted, &size, error);
    if (!bytes)
      return FALSE;
    size = MIN(size, wanted);
    gsize start = count_spaces(bytes, size), length = header_size(bytes, size);
    if (start == size && size < wanted)
      return TRUE;
    if (start < size && bytes[start] != '{')
      return GST_CUDA_MATRIX_READER_FAIL(
          reader, error, "there is no EDF header at byte %" G_GINT64_FORMAT, state->start);
    if (length) {
      *keys = gst_cuda_matrix_keys_parse((const gchar *)bytes + start + 1, length - start - 1,
                                         ";\r\n", '=');
      state->start += (gint64)length;
      return TRUE;
    }
    if (size < wanted)
      return GST_CUDA_MATRIX_READER_FAIL(reader, error, "it is truncated within an EDF header");
  }
  return GST_CUDA_MATRIX_READER_FAIL(reader, error, "an EDF header is past the limit of 1 MiB");
}

static void add_default(gpointer key, gpointer value, gpointer keys) {
  if (!g_hash_table_contains(keys, key) && !g_str_has_prefix(key, "edf_") &&
      !g_str_equal(key, "size"))
    g_hash_table_insert(keys, g_strdup(key), g_strdup(value));
}

/* SignedShort, Unsigned32, FloatValue, DoubleIEEE64, ... A long has 32 bits, unless the size of
 * the block shows that a program wrote its own longs of 64. */
static gboolean find_type(const gchar *name, gboolean fits_64_bits, CmType *type) {
  static const struct {
    const gchar *word;
    gint size;
  } sizes[] = {{"128", 16},   {"byte", 1}, {"8", 1},       {"short", 2}, {"16", 2},   {"64", 8},
               {"double", 8}, {"32", 4},   {"integer", 4}, {"long", 4},  {"float", 4}};
  g_autofree gchar *lower = g_ascii_strdown(name, -1);
  gboolean is_float = g_str_has_prefix(lower, "float") || g_str_has_prefix(lower, "double");
  gboolean is_unsigned = g_str_has_prefix(lower, "unsigned");
  if (strstr(lower, "vax") || strstr(lower, "convex") ||
      !(is_float || is_unsigned || g_str_has_prefix(lower, "signed")))
    return FALSE;
  for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
    if (strstr(lower, sizes[i].word))
      return gst_cuda_matrix_find_type(
          is_float, !is_unsigned, fits_64_bits && strstr(lower, "long") ? 8 : sizes[i].size, type);
  }
  return FALSE;
}

static gboolean check_storage(GstCudaMatrixReader *reader, GHashTable *keys, gint64 depth,
                              GError **error) {
  State *state = reader->state;
  g_autofree gchar *compression =
      g_ascii_strdown(gst_cuda_matrix_keys_text(keys, "compression"), -1);
  const gchar *order = gst_cuda_matrix_keys_text(keys, "byteorder");
  state->big_endian = g_ascii_strncasecmp(order, "High", 4) == 0;
  state->is_compressed =
      *compression && !g_str_has_prefix(compression, "no") && !g_str_has_prefix(compression, "un");
  if (!state->big_endian && g_ascii_strncasecmp(order, "Low", 3) != 0)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "its EDF header states no ByteOrder");
  if (state->is_compressed && (depth > 1 || !strchr("gz", *compression)))
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error,
        "of EDF compressions only frames in gzip or zlib are read, not \"%.40s\"; "
        "convert it with fabio-convert",
        compression);
  if (g_hash_table_contains(keys, "edf_binaryfilename") ||
      gst_cuda_matrix_keys_number(keys, "dim_4") > 1)
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error,
        "its EDF data lies in another file, or has four axes; load it with FabIO, "
        "and save it with numpy.save");
  return TRUE;
}

/* As pyFAI has it, values within DDummy of Dummy are invalid, unless 0 is one of them. */
static gboolean state_facts(GstCudaMatrixReader *reader, GHashTable *keys, GError **error) {
  State *state = reader->state;
  gdouble offset = gst_cuda_matrix_keys_number(keys, "datavalueoffset");
  gdouble dummy = gst_cuda_matrix_keys_number(keys, "dummy");
  gdouble tolerance = fmax(gst_cuda_matrix_keys_number(keys, "ddummy"), 0);
  if (isfinite(offset))
    reader->facts.offset = offset;
  state->tolerance = 0;
  if (!(fabs(dummy) > tolerance))
    return TRUE;
  state->dummy = dummy - reader->facts.offset;
  if (cm_type_is_float(reader->shape.type) || tolerance >= 1)
    state->tolerance = tolerance;
  return gst_cuda_matrix_add_marker(reader, state->dummy, error);
}

static gboolean begin_block(GstCudaMatrixReader *reader, GHashTable *keys, GError **error) {
  State *state = reader->state;
  GstCudaMatrixShape shape = {.height = 1};
  gint64 depth = 1, size = -1;
  if (!gst_cuda_matrix_keys_count(reader, keys, "dim_1", &shape.width, error) ||
      !gst_cuda_matrix_keys_count(reader, keys, "dim_2", &shape.height, error) ||
      !gst_cuda_matrix_keys_count(reader, keys, "dim_3", &depth, error) ||
      !gst_cuda_matrix_keys_count(reader, keys, "size", &size, error) ||
      !gst_cuda_matrix_keys_count(reader, keys, "edf_binarysize", &size, error) ||
      !check_storage(reader, keys, depth, error))
    return FALSE;
  depth = MAX(depth, 1);
  gdouble n_cells = (gdouble)shape.width * (gdouble)shape.height * (gdouble)depth;
  const gchar *type = gst_cuda_matrix_keys_text(keys, "datatype");
  if (!find_type(type, !state->is_compressed && (gdouble)size == 8 * n_cells, &shape.type))
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "its EDF DataType \"%.40s\" is not supported",
                                       type);
  gdouble needed = n_cells * cm_type_size(shape.type);
  if (size < 0 && !state->is_compressed)
    size = (gint64)MIN(needed, (gdouble)(G_MAXINT64 / 4));
  if (needed > (gdouble)size * (state->is_compressed ? GST_CUDA_MATRIX_MAX_DEFLATE_RATIO : 1))
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error, "an EDF block of %" G_GINT64_FORMAT " bytes is too small for its %g cells",
        size, n_cells);
  state->size = size;
  return gst_cuda_matrix_begin_run(reader, shape, depth, error) && state_facts(reader, keys, error);
}

static gboolean next(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  g_autoptr(GHashTable) keys = NULL;
  if (!read_header(reader, &keys, error))
    return FALSE;
  if (keys && !state->defaults && g_hash_table_contains(keys, "edf_dataformatversion") &&
      !g_hash_table_contains(keys, "edf_datablockid") && !g_hash_table_contains(keys, "size")) {
    state->defaults = g_steal_pointer(&keys);
    if (!gst_cuda_matrix_keys_count(reader, state->defaults, "edf_binarysize", &state->size,
                                    error) ||
        !read_header(reader, &keys, error))
      return FALSE;
  }
  if (keys && state->defaults)
    g_hash_table_foreach(state->defaults, add_default, keys);
  return !keys || begin_block(reader, keys, error);
}

static gboolean find(GstCudaMatrixReader *reader, gint64 plane, GstCudaMatrixStamp *stamp,
                     GError **error) {
  const State *state = reader->state;
  gint64 needed = state->is_compressed
                      ? state->size
                      : (plane + 1) * (gint64)gst_cuda_matrix_shape_bytes(&reader->shape);
  return needed <= gst_cuda_matrix_input_size(&reader->input) - state->start ||
         GST_CUDA_MATRIX_READER_FAIL(
             reader, error, "it is truncated: it does not hold all of frame %" G_GINT64_FORMAT,
             reader->first_frame + plane);
}

static gboolean mark_dummies(GstCudaMatrixReader *reader, gpointer data, GError **error) {
  const State *state = reader->state;
  CmView frame =
      cm_view_packed(data, reader->shape.type, reader->shape.width, reader->shape.height);
  guint8 *mask = gst_cuda_matrix_frame_mask(reader, error);
  for (gint64 y = 0; mask && y < frame.height; y++) {
    for (gint64 x = 0; x < frame.width; x++) {
      gdouble value = cm_value_to_double(frame.type, cm_view_get(&frame, x, y));
      mask[y * frame.width + x] |= fabs(value - state->dummy) <= state->tolerance;
    }
  }
  return mask != NULL;
}

static gboolean read_plane(GstCudaMatrixReader *reader, gint64 plane, gpointer data,
                           GError **error) {
  const State *state = reader->state;
  GstCudaMatrixInput *input = &reader->input;
  gsize size = gst_cuda_matrix_shape_bytes(&reader->shape);
  GstCudaMatrixRecoding recoding = {cm_type_size(reader->shape.type),
                                    state->big_endian != (G_BYTE_ORDER == G_BIG_ENDIAN), FALSE};
  if (state->is_compressed) {
    g_auto(GstCudaMatrixInflater) inflater = {
        .input = input, .offset = state->start, .size = state->size, .is_compressed = TRUE};
    if (!gst_cuda_matrix_inflater_read(&inflater, data, size, error) ||
        !gst_cuda_matrix_inflater_finish(&inflater, error))
      return FALSE;
    gst_cuda_matrix_recode(&recoding, data, size);
  } else if (!gst_cuda_matrix_input_read_cells(input, state->start + plane * (gint64)size, data,
                                               size, &recoding, error)) {
    return FALSE;
  }
  return state->tolerance == 0 || mark_dummies(reader, data, error);
}

static void clear(gpointer data) {
  State *state = data;
  g_clear_pointer(&state->defaults, g_hash_table_unref);
}

const GstCudaMatrixFileFormat gst_cuda_matrix_edf_format = {
    .name = "EDF",
    .recognises = recognises,
    .has_signature = TRUE,
    .state_size = sizeof(State),
    .next = next,
    .read = read_plane,
    .find = find,
    .clear = clear,
};
