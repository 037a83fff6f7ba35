/* MATLAB's files of versions 5 to 7, through matio. Those of 7.3 are HDF5. */
#include <string.h>

#include "plugin/files/array.h"
#include "plugin/files/formats/choice.h"
#include "plugin/files/formats/matlab_check.h"

enum { VERSION_AT = 124 };

/* The text is free, but the header ends with the version and "MI", in the file's byte order. */
static gboolean recognises(const guint8 *head, gsize size) {
  if (size < GST_CUDA_MATRIX_MATLAB_HEADER)
    return size >= 6 && memcmp(head, "MATLAB 5.0", MIN(size, 10)) == 0;
  return memcmp(head + VERSION_AT, "\0\1IM", 4) == 0 || memcmp(head + VERSION_AT, "\1\0MI", 4) == 0;
}

#ifdef HAVE_MATLAB
#include <matio.h>

typedef struct {
  mat_t *file;
  matvar_t *variable; /* that holds `array`, or is it */
  matvar_t *array;
  GstCudaMatrixMatlabElement element;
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
                  const gchar *name) {
  State *state = reader->state;
  GstCudaMatrixArrayLayout layout;
  if (describe(variable, &layout) &&
      gst_cuda_matrix_choice_offer(choice, reader, name, layout.rank, layout.sizes))
    state->array = variable;
  if (variable->class_type != MAT_C_STRUCT || !variable->data || variable->rank != 2 ||
      !variable->dims || variable->dims[0] != 1 || variable->dims[1] != 1)
    return;
  gchar *const *names = Mat_VarGetStructFieldnames(variable);
  for (guint i = 0; names && i < Mat_VarGetNumberOfFields(variable); i++) {
    matvar_t *field = Mat_VarGetStructFieldByIndex(variable, i, 0);
    g_autofree gchar *path = g_strconcat(name, "/", names[i], NULL);
    if (field)
      offer(reader, choice, field, path);
  }
}

static gboolean choose_variable(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  g_auto(GstCudaMatrixChoice) choice = {0};
  GstCudaMatrixMatlabElement element = {.end = GST_CUDA_MATRIX_MATLAB_HEADER};
  gint64 file_size = gst_cuda_matrix_input_size(&reader->input);
  for (gint count = 0; element.end < file_size; count++) {
    if (count == GST_CUDA_MATRIX_MAX_CANDIDATES)
      return GST_CUDA_MATRIX_READER_FAIL(reader, error, "it is past the limit of %d variables",
                                         count);
    element.start = element.end;
    if (!gst_cuda_matrix_matlab_check(&reader->input, &element, FALSE, error))
      return FALSE;
    matvar_t *variable = Mat_VarReadNextInfo(state->file), *before = state->array;
    if (!variable)
      return GST_CUDA_MATRIX_READER_FAIL(reader, error, "its variable number %d is damaged",
                                         count + 1);
    if (variable->name && *variable->name) /* MATLAB keeps its objects' data under no name */
      offer(reader, &choice, variable, variable->name);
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

static gboolean unpack(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  gsize count = (gsize)count_cells(state->array);
  gsize size = count * (gsize)cm_type_size(reader->shape.type);
  return gst_cuda_matrix_input_allocate(&reader->input, &state->whole, size, error) &&
         gst_cuda_matrix_matlab_check(&reader->input, &state->element, TRUE, error) &&
         read_cells(reader, 0, (gint64)count, state->whole, error);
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
  if (count_cells(state->array) > G_MAXINT)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "its array is past the limit of %d cells",
                                       G_MAXINT);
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
