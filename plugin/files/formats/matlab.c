/* MATLAB's files of versions 5 to 7, through matio. Those of 7.3 are HDF5. */
#include <string.h>

#include "plugin/files/array.h"
#include "plugin/files/formats/choice.h"
#include "plugin/files/formats/inflate.h"

enum { HEADER_SIZE = 128, VERSION_AT = 124, TAG_SIZE = 8 };

/* The text is free, but the header ends with the version and "MI", in the file's byte order. */
static gboolean recognises(const guint8 *head, gsize size) {
  if (size < HEADER_SIZE)
    return size >= 6 && memcmp(head, "MATLAB 5.0", MIN(size, 10)) == 0;
  return memcmp(head + VERSION_AT, "\0\1IM", 4) == 0 || memcmp(head + VERSION_AT, "\1\0MI", 4) == 0;
}

#ifdef HAVE_MATLAB
#include <matio.h>

enum { MAX_NESTING = 16 };

/* A variable's bytes in the file. */
typedef struct {
  gint64 start, size;
  gboolean is_compressed;
} Element;

typedef struct {
  mat_t *file;
  matvar_t *variable; /* that holds `array`, or is it */
  matvar_t *array;
  Element element;
  guint8 *whole; /* all of a compressed array, as matio unpacks it from its start for each read */
} State;

static gboolean describe(const matvar_t *array, GstCudaMatrixArrayLayout *layout) {
  static const CmType types[] = {CM_FLOAT64, CM_FLOAT32, CM_INT8,   CM_UINT8, CM_INT16,
                                 CM_UINT16,  CM_INT32,   CM_UINT32, CM_INT64, CM_UINT64};
  if (array->class_type < MAT_C_DOUBLE || array->class_type > MAT_C_UINT64 || array->isComplex ||
      !array->dims || array->rank < 2 || array->rank > GST_CUDA_MATRIX_MAX_RANK)
    return FALSE;
  *layout = (GstCudaMatrixArrayLayout){.type = types[array->class_type - MAT_C_DOUBLE],
                                       .rank = array->rank,
                                       .fortran_order = TRUE,
                                       .rows_first = TRUE,
                                       .big_endian = G_BYTE_ORDER == G_BIG_ENDIAN};
  for (gint axis = 0; axis < array->rank; axis++) {
    layout->sizes[axis] = (gint64)array->dims[axis];
    if (array->dims[axis] == 0)
      return FALSE;
  }
  return TRUE;
}

/* The fields of a single struct go by STRUCT/FIELD, as they do in version 7.3. */
static void offer(GstCudaMatrixReader *reader, GstCudaMatrixChoice *choice, matvar_t *variable,
                  const gchar *name, gint depth) {
  State *state = reader->state;
  GstCudaMatrixArrayLayout layout;
  if (describe(variable, &layout) &&
      gst_cuda_matrix_choice_offer(choice, reader, name, layout.rank, layout.sizes))
    state->array = variable;
  if (variable->class_type != MAT_C_STRUCT || depth == MAX_NESTING || !variable->data ||
      variable->rank != 2 || !variable->dims || variable->dims[0] != 1 || variable->dims[1] != 1)
    return;
  gchar *const *names = Mat_VarGetStructFieldnames(variable);
  for (guint i = 0; names && i < Mat_VarGetNumberOfFields(variable); i++) {
    matvar_t *field = Mat_VarGetStructFieldByIndex(variable, i, 0);
    g_autofree gchar *path = g_strconcat(name, "/", names[i], NULL);
    if (field)
      offer(reader, choice, field, path, depth + 1);
  }
}

/* matio gives zeros for what a file lacks, so each variable's size is checked here. */
static gboolean next_element(GstCudaMatrixReader *reader, Element *element, GError **error) {
  guint8 order, tag[TAG_SIZE];
  gint64 start = element->start + element->size;
  if (!gst_cuda_matrix_input_read(&reader->input, HEADER_SIZE - 1, &order, 1, error) ||
      !gst_cuda_matrix_input_read(&reader->input, start, tag, sizeof tag, error))
    return FALSE;
  guint32 kind = order == 'M' ? GST_READ_UINT32_LE(tag) : GST_READ_UINT32_BE(tag);
  guint32 size = order == 'M' ? GST_READ_UINT32_LE(tag + 4) : GST_READ_UINT32_BE(tag + 4);
  *element = (Element){start + TAG_SIZE, size, kind == MAT_T_COMPRESSED};
  return size <= gst_cuda_matrix_input_size(&reader->input) - element->start ||
         GST_CUDA_MATRIX_READER_FAIL(reader, error, "it is truncated within its last variable");
}

static gboolean choose_variable(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  g_auto(GstCudaMatrixChoice) choice = {0};
  Element element = {.start = HEADER_SIZE};
  gint64 file_size = gst_cuda_matrix_input_size(&reader->input);
  for (gint count = 0; element.start + element.size < file_size; count++) {
    if (count == GST_CUDA_MATRIX_MAX_CANDIDATES)
      return GST_CUDA_MATRIX_READER_FAIL(reader, error, "it is past the limit of %d variables",
                                         count);
    if (!next_element(reader, &element, error))
      return FALSE;
    matvar_t *variable = Mat_VarReadNextInfo(state->file), *before = state->array;
    if (!variable)
      return GST_CUDA_MATRIX_READER_FAIL(reader, error, "its variable number %d is damaged",
                                         count + 1);
    if (variable->name && *variable->name) /* MATLAB keeps its objects' data under no name */
      offer(reader, &choice, variable, variable->name, 0);
    if (state->array == before) {
      Mat_VarFree(variable);
      continue;
    }
    Mat_VarFree(state->variable);
    state->variable = variable;
    state->element = element;
  }
  return gst_cuda_matrix_choice_finish(&choice, reader, error);
}

static gdouble count_cells(const matvar_t *array) {
  gdouble count = 1;
  for (gint axis = 0; axis < array->rank; axis++)
    count *= (gdouble)array->dims[axis];
  return count;
}

static gboolean read_cells(GstCudaMatrixReader *reader, gint64 first, gint64 count, gpointer data,
                           GError **error) {
  const State *state = reader->state;
  return Mat_VarReadDataLinear(state->file, state->array, data, (gint)first, 1, (gint)count) == 0 ||
         GST_CUDA_MATRIX_READER_FAIL(reader, error, "matio cannot read the values of its array");
}

/* matio passes over damage in a compressed variable, so its checksum is tested first. */
static gboolean unpack(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  gsize count = (gsize)count_cells(state->array);
  gsize size = count * (gsize)cm_type_size(reader->shape.type);
  if (!gst_cuda_matrix_input_allocate(&reader->input, &state->whole, size, error) ||
      !gst_cuda_matrix_inflate(&reader->input, state->element.start, state->element.size, NULL,
                               count, error))
    return FALSE;
  memset(state->whole, 0, size);
  return read_cells(reader, 0, (gint64)count, state->whole, error);
}

static gboolean fetch(GstCudaMatrixReader *reader, gint64 offset, gpointer data, gsize size,
                      GError **error) {
  const State *state = reader->state;
  gint64 cell_size = cm_type_size(reader->shape.type);
  if (!state->element.is_compressed)
    return read_cells(reader, offset / cell_size, (gint64)size / cell_size, data, error);
  if (!state->whole && !unpack(reader, error))
    return FALSE;
  memcpy(data, state->whole + offset, size);
  return TRUE;
}

static gboolean next(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  GstCudaMatrixArrayLayout layout;
  gint64 end;
  if (reader->n_runs > 0)
    return TRUE;
  g_autofree gchar *path = g_strdup_printf("/proc/self/fd/%d", reader->input.fd);
  state->file = Mat_Open(path, MAT_ACC_RDONLY);
  if (!state->file)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "its MATLAB header is truncated or damaged");
  if (!choose_variable(reader, error) || !describe(state->array, &layout))
    return FALSE;
  /* MATLAB stores small whole numbers in a byte each, whatever their class. */
  gdouble room = (gdouble)state->element.size *
                 (state->element.is_compressed ? GST_CUDA_MATRIX_MAX_DEFLATE_RATIO : 1);
  if (count_cells(state->array) > MIN(room, G_MAXINT))
    return GST_CUDA_MATRIX_READER_FAIL(
        reader, error, "it is truncated: it is too short for %g cells", count_cells(state->array));
  layout.fetch = fetch;
  return gst_cuda_matrix_begin_array(reader, &layout, &end, error);
}

static void clear(gpointer data) {
  State *state = data;
  Mat_VarFree(state->variable);
  g_clear_pointer(&state->file, Mat_Close);
  g_free(state->whole);
}
#endif

const GstCudaMatrixFileFormat gst_cuda_matrix_matlab_format = {
    .name = "MATLAB",
    .recognises = recognises,
    .has_signature = TRUE,
    .has_axes = TRUE,
    .has_datasets = TRUE,
#ifdef HAVE_MATLAB
    .state_size = sizeof(State),
    .next = next,
    .clear = clear,
#endif
};
