#include "plugin/files/writers/hdf5_tables.h"

#include "plugin/common/error.h"
#include "plugin/files/writers/hdf5_file.h"

enum { LEAST_CHUNK = 1 << 13, MOST_CHUNK = 1 << 19, MAX_NAME = 1000, SPARE_TEXTS = 1024 };
enum { RAGGED = -1 }; /* for a length */

typedef GstCudaMatrixHdf5Object Object;
typedef GstCudaMatrixHdf5Reference Reference;
typedef GstCudaMatrixHdf5Sequence Sequence;

struct GstCudaMatrixHdf5Tables {
  GstCudaMatrixDestination *destination;
  GstCudaMatrixHdf5File *file;
  GHashTable *texts; /* the Reference of each text that was stored lately */
  gint64 most_texts; /* in one column */
};

GstCudaMatrixHdf5Tables *gst_cuda_matrix_hdf5_tables_new(GstCudaMatrixDestination *destination) {
  GstCudaMatrixHdf5Tables *self = g_new0(GstCudaMatrixHdf5Tables, 1);
  self->destination = destination;
  self->file = gst_cuda_matrix_hdf5_file_new(destination);
  self->texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  return self;
}

void gst_cuda_matrix_hdf5_tables_free(GstCudaMatrixHdf5Tables *self) {
  gst_cuda_matrix_hdf5_trim(gst_cuda_matrix_hdf5_space(self->file), NULL);
  gst_cuda_matrix_hdf5_file_free(self->file);
  g_hash_table_unref(self->texts);
  g_free(self);
}

static gboolean has(const CudaMatrixColumn *column, gint64 row) {
  return !column->validity || cuda_matrix_column_has(column, row);
}

static gint64 length_of(const CudaMatrixColumn *column, gint64 row) {
  return has(column, row) ? column->offsets[row + 1] - column->offsets[row] : 0;
}

static CmValue absent_value(CmType type) {
  if (type == CM_FLOAT64)
    return (CmValue){.f = NAN};
  return type == CM_INT64 ? cm_type_least(type) : cm_type_greatest(type);
}

static gboolean is_array(const GstCudaMatrixHdf5Rows *rows) {
  return rows->rank > 0 || rows->class == GST_CUDA_MATRIX_HDF5_SEQUENCE;
}

/* What would hold a column alone. Arrays that are all absent have a length of 0. */
static GstCudaMatrixHdf5Rows rows_for(const CudaMatrixColumn *column, gint64 n_rows) {
  static const CmType types[] = {CM_INT64, CM_UINT64, CM_FLOAT64, CM_UINT8, CM_INT64, CM_FLOAT64};
  GstCudaMatrixHdf5Rows rows = {.type = types[column->type]};
  if (column->type == CUDA_MATRIX_TEXT)
    rows.class = GST_CUDA_MATRIX_HDF5_TEXT;
  if (column->type < CUDA_MATRIX_INT64_ARRAY)
    return rows;
  rows.rank = 1;
  for (gint64 row = 0; row < n_rows; row++) {
    gint64 length = length_of(column, row);
    if (length && rows.sizes[0] && length != rows.sizes[0])
      return (GstCudaMatrixHdf5Rows){.class = GST_CUDA_MATRIX_HDF5_SEQUENCE, .type = rows.type};
    rows.sizes[0] = MAX(rows.sizes[0], length);
  }
  return rows;
}

/* Rows in which every value is absent. */
static gpointer new_absent_rows(const Object *dataset, gint64 count) {
  gsize n_values = (gsize)(count * dataset->chunks.row_size) / sizeof(CmValue);
  CmValue *values = g_new0(CmValue, MAX(n_values, 1));
  CmValue absent = absent_value(dataset->rows.type);
  for (gsize i = 0; dataset->rows.class == GST_CUDA_MATRIX_HDF5_NUMBER && i < n_values; i++)
    values[i] = absent;
  return values;
}

static void fill_up(Object *dataset, gint64 n_rows) {
  GstCudaMatrixHdf5Chunks *chunks = &dataset->chunks;
  if (chunks->n_rows >= n_rows)
    return;
  gint64 piece = MIN(n_rows - chunks->n_rows, chunks->chunk_rows);
  g_autofree gpointer absent = new_absent_rows(dataset, piece);
  while (chunks->n_rows < n_rows)
    gst_cuda_matrix_hdf5_append(chunks, absent, MIN(piece, n_rows - chunks->n_rows));
}

/* A chunk holds about a frame's rows, so that a frame takes a write or two. */
static Object *add_dataset(Object *group, const gchar *name, GstCudaMatrixHdf5Rows rows,
                           gint64 frame_rows) {
  gint64 row_size = gst_cuda_matrix_hdf5_cell_size(&rows) * MAX(rows.sizes[0], 1);
  rows.chunk_rows = MAX(CLAMP(frame_rows * row_size, LEAST_CHUNK, MOST_CHUNK) / row_size, 1);
  Object *dataset = gst_cuda_matrix_hdf5_add(group, name, &rows);
  CmValue absent = absent_value(rows.type);
  if (rows.class == GST_CUDA_MATRIX_HDF5_NUMBER && rows.type != CM_FLOAT64)
    gst_cuda_matrix_hdf5_set_number(dataset, "_FillValue", rows.type, &absent);
  return dataset;
}

static void append_sequences(Object *dataset, const Sequence *sequences, gint64 count) {
  g_autofree Reference *references = g_new(Reference, count);
  gst_cuda_matrix_hdf5_store(dataset->chunks.space, sequences, (gsize)count, sizeof(CmValue),
                             references);
  gst_cuda_matrix_hdf5_append(&dataset->chunks, references, count);
}

typedef struct {
  Object *ragged;
  gint64 length;
} Copy;

static void copy_rows(gconstpointer rows, gint64 count, gpointer data) {
  const Copy *copy = data;
  g_autofree Sequence *sequences = g_new(Sequence, count);
  CmValue absent = absent_value(copy->ragged->rows.type);
  for (gint64 row = 0; row < count; row++) {
    const CmValue *values = (const CmValue *)rows + row * copy->length;
    gint64 n_absent = 0;
    while (n_absent < copy->length && values[n_absent].u == absent.u)
      n_absent++;
    sequences[row] = (Sequence){values, n_absent < copy->length ? (gsize)copy->length : 0};
  }
  append_sequences(copy->ragged, sequences, count);
}

/* The dataset itself where arrays like `rows` fit into it; else one that takes its place. */
static Object *make_room(Object *group, Object *dataset, GstCudaMatrixHdf5Rows rows,
                         gint64 frame_rows) {
  gint64 held = dataset->rows.sizes[0], coming = rows.rank ? rows.sizes[0] : RAGGED;
  if (dataset->rows.rank == 0 || coming == 0 || coming == held)
    return dataset;
  if (held > 0)
    rows = (GstCudaMatrixHdf5Rows){.class = GST_CUDA_MATRIX_HDF5_SEQUENCE, .type = rows.type};
  GST_DEBUG("The arrays of %s change their length from %" G_GINT64_FORMAT, dataset->name, held);
  Object *successor = add_dataset(group, dataset->name, rows, frame_rows);
  if (held > 0)
    gst_cuda_matrix_hdf5_visit(&dataset->chunks, copy_rows, &(Copy){successor, held});
  gst_cuda_matrix_hdf5_remove(group, dataset);
  return successor;
}

static void append_numbers(Object *dataset, const CudaMatrixColumn *column, gint64 n_rows) {
  g_autofree CmValue *values = new_absent_rows(dataset, n_rows);
  const CmValue *from = column->values;
  gint64 length = dataset->rows.sizes[0];
  for (gint64 row = 0; row < n_rows; row++) {
    if (dataset->rows.rank == 0 && has(column, row))
      values[row] = from[row];
    else if (dataset->rows.rank > 0 && length_of(column, row))
      memcpy(values + row * length, from + column->offsets[row], (gsize)length * sizeof *from);
  }
  gst_cuda_matrix_hdf5_append(&dataset->chunks, values, n_rows);
}

static void append_arrays(Object *dataset, const CudaMatrixColumn *column, gint64 n_rows) {
  g_autofree Sequence *sequences = g_new(Sequence, n_rows);
  for (gint64 row = 0; row < n_rows; row++)
    sequences[row] = (Sequence){(const CmValue *)column->values + column->offsets[row],
                                (gsize)length_of(column, row)};
  append_sequences(dataset, sequences, n_rows);
}

/* A reference for each of a column's texts. Names recur on every frame, and are stored once. */
static Reference *refer_to_texts(GstCudaMatrixHdf5Tables *self, const CudaMatrixColumn *column) {
  self->most_texts = MAX(self->most_texts, column->count);
  if (g_hash_table_size(self->texts) > 4 * self->most_texts + SPARE_TEXTS)
    g_hash_table_remove_all(self->texts);
  g_autofree const Reference **known = g_new(const Reference *, column->count);
  g_autofree Sequence *unknown = g_new(Sequence, column->count);
  for (gint64 i = 0; i < column->count; i++) {
    const gchar *text = column->text + column->offsets[i];
    known[i] = g_hash_table_lookup(self->texts, text);
    unknown[i] = (Sequence){text, known[i] ? 0 : strlen(text)};
  }
  Reference *references = g_new(Reference, column->count);
  gst_cuda_matrix_hdf5_store(gst_cuda_matrix_hdf5_space(self->file), unknown, (gsize)column->count,
                             1, references);
  for (gint64 i = 0; i < column->count; i++) {
    if (known[i])
      references[i] = *known[i];
    else
      g_hash_table_insert(self->texts, g_strdup(unknown[i].data),
                          g_memdup2(&references[i], sizeof *references));
  }
  return references;
}

static void append_texts(GstCudaMatrixHdf5Tables *self, Object *dataset,
                         const CudaMatrixColumn *column, gint64 n_rows) {
  g_autofree Reference *texts = refer_to_texts(self, column);
  g_autofree Reference *references = new_absent_rows(dataset, n_rows);
  for (gint64 row = 0; row < n_rows; row++) {
    if (has(column, row))
      references[row] = texts[((const gint32 *)column->values)[row]];
  }
  gst_cuda_matrix_hdf5_append(&dataset->chunks, references, n_rows);
}

/* Nothing more is committed after this, since the datasets may differ in length. */
static gboolean refuse(GstCudaMatrixHdf5Tables *self, const gchar *name, const gchar *cause,
                       GError **error) {
  GstCudaMatrixHdf5Space *space = gst_cuda_matrix_hdf5_space(self->file);
  if (!space->error)
    (void)GST_CUDA_MATRIX_FAIL(&space->error, STREAM, FORMAT, "Cannot write \"%s\": \"%.80s\" %s",
                               gst_cuda_matrix_destination_path(self->destination), name, cause);
  g_propagate_error(error, g_error_copy(space->error));
  return FALSE;
}

static gboolean check_name(GstCudaMatrixHdf5Tables *self, const gchar *name, GError **error) {
  return (*name && !g_str_equal(name, ".") && !strchr(name, '/') && strlen(name) <= MAX_NAME) ||
         refuse(self, name, "is no name for HDF5, which takes 1 to 1000 bytes and no slash", error);
}

static gboolean add_column(GstCudaMatrixHdf5Tables *self, Object *group, gint64 first_row,
                           gint64 n_rows, const gchar *name, const CudaMatrixColumn *column,
                           GError **error) {
  GstCudaMatrixHdf5Rows rows = rows_for(column, n_rows);
  Object *dataset = gst_cuda_matrix_hdf5_find(group, name);
  if (dataset && (dataset->rows.type != rows.type || is_array(&dataset->rows) != is_array(&rows))) {
    if (dataset->chunks.n_rows > 0)
      return n_rows == 0 ||
             refuse(self, name, "changes its type, and a dataset has only one", error);
    gst_cuda_matrix_hdf5_remove(group, g_steal_pointer(&dataset));
  }
  if (!dataset && !check_name(self, name, error))
    return FALSE;
  dataset =
      dataset ? make_room(group, dataset, rows, n_rows) : add_dataset(group, name, rows, n_rows);
  fill_up(dataset, first_row);
  if (n_rows == 0 || dataset->chunks.n_rows > first_row) /* or named twice */
    return TRUE;
  if (dataset->rows.class == GST_CUDA_MATRIX_HDF5_NUMBER)
    append_numbers(dataset, column, n_rows);
  else if (dataset->rows.class == GST_CUDA_MATRIX_HDF5_SEQUENCE)
    append_arrays(dataset, column, n_rows);
  else
    append_texts(self, dataset, column, n_rows);
  return TRUE;
}

gboolean gst_cuda_matrix_hdf5_tables_add(GstCudaMatrixHdf5Tables *self, const gchar *element,
                                         gint64 n_rows, guint n_columns, const gchar *const *names,
                                         const CudaMatrixColumn *columns, GError **error) {
  Object *root = gst_cuda_matrix_hdf5_root(self->file);
  Object *group = gst_cuda_matrix_hdf5_find(root, element);
  if (!group && !check_name(self, element, error))
    return FALSE;
  group = group ? group : gst_cuda_matrix_hdf5_add(root, element, NULL);
  gint64 first_row = group->members->len ? ((Object *)group->members->pdata[0])->chunks.n_rows : 0;
  for (guint i = 0; i < n_columns; i++) {
    if (!add_column(self, group, first_row, n_rows, names[i], &columns[i], error))
      return FALSE;
  }
  for (guint i = 0; i < group->members->len; i++)
    fill_up(group->members->pdata[i], first_row + n_rows);
  return TRUE;
}

gboolean gst_cuda_matrix_hdf5_tables_commit(GstCudaMatrixHdf5Tables *self, GError **error) {
  return gst_cuda_matrix_hdf5_commit(self->file, error) &&
         gst_cuda_matrix_destination_publish(self->destination, error);
}

gboolean gst_cuda_matrix_hdf5_tables_finish(GstCudaMatrixHdf5Tables *self, GError **error) {
  return gst_cuda_matrix_hdf5_tables_commit(self, error) &&
         gst_cuda_matrix_hdf5_trim(gst_cuda_matrix_hdf5_space(self->file), error);
}
