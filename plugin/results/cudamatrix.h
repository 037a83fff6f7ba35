/* Reads the results of gst-cudamatrix's measuring elements from a GstBuffer. Every function is
 * inline, so there is nothing to link but GStreamer: `pkg-config --cflags --libs cudamatrix`.
 *
 *   g_auto(CudaMatrixTable) table = {0};
 *   if (cuda_matrix_table_map(&table, buffer, 0))
 *     g_print("%g\n", cuda_matrix_table_get_double(&table, 0, "mean"));
 *
 * The custom meta "GstMatrixMetricsMeta" has two GstValueArrays, with an item for each measuring
 * element that the frame has passed: `declarations`, of GstCaps that name the columns, and
 * `tables`, of GstBuffers. A table begins with a CudaMatrixHeader and a CudaMatrixEntry for each
 * column. */
#pragma once

#include <gst/gst.h>
#include <math.h>
#include <string.h>

G_BEGIN_DECLS

#define CUDA_MATRIX_META_NAME "GstMatrixMetricsMeta"

typedef enum {
  CUDA_MATRIX_INT64,
  CUDA_MATRIX_UINT64,
  CUDA_MATRIX_FLOAT64,
  CUDA_MATRIX_TEXT,
  CUDA_MATRIX_INT64_ARRAY,
  CUDA_MATRIX_FLOAT64_ARRAY,
} CudaMatrixType;

typedef struct {
  gint64 n_rows, n_columns;
} CudaMatrixHeader;

/* A CudaMatrixColumn as it is stored: bytes from the table's start in place of its pointers. */
typedef struct {
  gint64 type, count, validity, values, offsets, text;
} CudaMatrixEntry;

/* One field of every record, laid out as Apache Arrow does. It lasts while its table is mapped. */
typedef struct {
  CudaMatrixType type;
  gint64 n_rows;
  /* A bit for each row, the first in the lowest bit: set where the value exists. One that does not
   * reads as 0 or NaN. */
  const guint8 *validity;
  /* Numbers: one for each row. Arrays: the `count` numbers of all rows. Text: for each row a
   * gint32, the index of one of the column's `count` texts. */
  gconstpointer values;
  gint64 count;
  /* Arrays: row i has the values from offsets[i] up to offsets[i + 1]. Text: text i is UTF-8 at
   * `text` + offsets[i], and its terminator is the last byte before offsets[i + 1]. */
  const gint64 *offsets;
  const gchar *text;
} CudaMatrixColumn;

/* One element's records of one frame: a row for each. It lasts while the frame's buffer does. */
typedef struct {
  gint64 n_rows;
  guint n_columns;
  /* Named after the element's factory. It is the very same from frame to frame until a setting
   * changes; keep a reference to `caps` to rely on that. */
  const GstStructure *declaration;
  GstCaps *caps;

  const GValue *names;
  GstBuffer *buffer;
  GstMapInfo map;
} CudaMatrixTable;

/* A look-up by name takes a lock that all threads share, so the names are looked up once. */
static inline GstCustomMeta *cuda_matrix_meta_of(GstBuffer *frame) {
  static const GstMetaInfo *known;
  const GstMetaInfo *info = (const GstMetaInfo *)g_atomic_pointer_get(&known);
  if (!info) {
    info = gst_meta_get_info(CUDA_MATRIX_META_NAME);
    g_atomic_pointer_set(&known, info);
  }
  return info ? (GstCustomMeta *)gst_buffer_get_meta(frame, info->api) : NULL;
}

typedef enum {
  CUDA_MATRIX_TABLES,
  CUDA_MATRIX_DECLARATIONS,
  CUDA_MATRIX_FIELDS
} CudaMatrixArrayName;

static inline GQuark cuda_matrix_array_quark(CudaMatrixArrayName name) {
  static const gchar *const names[] = {"tables", "declarations", "fields"};
  static gsize quarks[G_N_ELEMENTS(names)];
  if (g_once_init_enter(&quarks[name]))
    g_once_init_leave(&quarks[name], g_quark_from_string(names[name]));
  return (GQuark)quarks[name];
}

static inline const GValue *cuda_matrix_array_in(const GstStructure *structure,
                                                 CudaMatrixArrayName name) {
  G_GNUC_BEGIN_IGNORE_DEPRECATIONS /* from 1.26, which has no such lock */
      const GValue *array = gst_structure_id_get_value(structure, cuda_matrix_array_quark(name));
  G_GNUC_END_IGNORE_DEPRECATIONS
  return array && GST_VALUE_HOLDS_ARRAY(array) ? array : NULL;
}

static inline const GValue *cuda_matrix_meta_array(GstBuffer *frame, CudaMatrixArrayName name) {
  GstCustomMeta *meta = cuda_matrix_meta_of(frame);
  return meta ? cuda_matrix_array_in(gst_custom_meta_get_structure(meta), name) : NULL;
}

/* How many measuring elements a frame has passed. */
static inline guint cuda_matrix_table_count(GstBuffer *frame) {
  const GValue *tables = cuda_matrix_meta_array(frame, CUDA_MATRIX_TABLES);
  return tables ? gst_value_array_get_size(tables) : 0;
}

/* Does nothing on a table that is zeroed or already unmapped. */
static inline void cuda_matrix_table_unmap(CudaMatrixTable *table) {
  if (table->buffer)
    gst_buffer_unmap(table->buffer, &table->map);
  memset(table, 0, sizeof *table);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CudaMatrixTable, cuda_matrix_table_unmap)

static inline gpointer cuda_matrix_meta_item(GstBuffer *frame, CudaMatrixArrayName name,
                                             guint index, GType type) {
  const GValue *array = cuda_matrix_meta_array(frame, name);
  const GValue *item = array && index < gst_value_array_get_size(array)
                           ? gst_value_array_get_value(array, index)
                           : NULL;
  return item && G_VALUE_TYPE(item) == type ? g_value_get_boxed(item) : NULL;
}

/* Maps the table of the index-th measuring element, in pipeline order. FALSE, with a table of no
 * rows and no columns, where there is none. */
static inline gboolean cuda_matrix_table_map(CudaMatrixTable *table, GstBuffer *frame,
                                             guint index) {
  GstBuffer *buffer =
      (GstBuffer *)cuda_matrix_meta_item(frame, CUDA_MATRIX_TABLES, index, GST_TYPE_BUFFER);
  GstCaps *caps =
      (GstCaps *)cuda_matrix_meta_item(frame, CUDA_MATRIX_DECLARATIONS, index, GST_TYPE_CAPS);
  memset(table, 0, sizeof *table);
  if (!buffer || !caps || gst_caps_get_size(caps) == 0 ||
      !gst_buffer_map(buffer, &table->map, GST_MAP_READ))
    return FALSE;
  table->buffer = buffer;
  table->caps = caps;
  table->declaration = gst_caps_get_structure(caps, 0);
  table->names = cuda_matrix_array_in(table->declaration, CUDA_MATRIX_FIELDS);
  if (table->names)
    table->n_columns = gst_value_array_get_size(table->names);
  const CudaMatrixHeader *header = (const CudaMatrixHeader *)(gconstpointer)table->map.data;
  if (table->map.size < sizeof *header + table->n_columns * sizeof(CudaMatrixEntry) ||
      header->n_columns != table->n_columns) {
    cuda_matrix_table_unmap(table);
    return FALSE;
  }
  table->n_rows = header->n_rows;
  return TRUE;
}

/* The same for the element with this name, as in "cudareduce0". */
static inline gboolean cuda_matrix_table_map_element(CudaMatrixTable *table, GstBuffer *frame,
                                                     const gchar *element) {
  for (guint i = 0; cuda_matrix_table_map(table, frame, i); i++) {
    if (g_strcmp0(gst_structure_get_string(table->declaration, "element"), element) == 0)
      return TRUE;
    cuda_matrix_table_unmap(table);
  }
  return FALSE;
}

/* `index` is below the table's `n_columns`, here and in the next. */
static inline const gchar *cuda_matrix_table_name(const CudaMatrixTable *table, guint index) {
  return g_value_get_string(gst_value_array_get_value(table->names, index));
}

static inline CudaMatrixColumn cuda_matrix_table_nth_column(const CudaMatrixTable *table,
                                                            guint index) {
  const guint8 *start = table->map.data;
  const CudaMatrixEntry *entry =
      (const CudaMatrixEntry *)(gconstpointer)(start + sizeof(CudaMatrixHeader)) + index;
  CudaMatrixColumn column = {(CudaMatrixType)entry->type,
                             table->n_rows,
                             start + entry->validity,
                             start + entry->values,
                             entry->count,
                             (const gint64 *)(gconstpointer)(start + entry->offsets),
                             (const gchar *)start + entry->text};
  return column;
}

/* A field's column; one of no rows, whose `validity` is NULL, where the table has no such field. */
static inline CudaMatrixColumn cuda_matrix_table_column(const CudaMatrixTable *table,
                                                        const gchar *name) {
  for (guint i = 0; i < table->n_columns; i++) {
    if (g_strcmp0(cuda_matrix_table_name(table, i), name) == 0)
      return cuda_matrix_table_nth_column(table, i);
  }
  CudaMatrixColumn none = {CUDA_MATRIX_FLOAT64, 0, NULL, NULL, 0, NULL, NULL};
  return none;
}

/* Whether there is such a row, and a value in it. */
static inline gboolean cuda_matrix_column_has(const CudaMatrixColumn *column, gint64 row) {
  return row >= 0 && row < column->n_rows && (column->validity[row >> 3] >> (row & 7) & 1);
}

/* Any single number, rounded if need be; NaN where there is none. */
static inline gdouble cuda_matrix_column_get_double(const CudaMatrixColumn *column, gint64 row) {
  if (!cuda_matrix_column_has(column, row) || column->type > CUDA_MATRIX_FLOAT64)
    return NAN;
  if (column->type == CUDA_MATRIX_INT64)
    return (gdouble)((const gint64 *)column->values)[row];
  if (column->type == CUDA_MATRIX_UINT64)
    return (gdouble)((const guint64 *)column->values)[row];
  return ((const gdouble *)column->values)[row];
}

/* A whole number; FALSE where there is none, or where it does not fit. */
static inline gboolean cuda_matrix_column_get_int64(const CudaMatrixColumn *column, gint64 row,
                                                    gint64 *value) {
  if (!cuda_matrix_column_has(column, row) || column->type > CUDA_MATRIX_UINT64)
    return FALSE;
  *value = ((const gint64 *)column->values)[row];
  return column->type == CUDA_MATRIX_INT64 || *value >= 0;
}

/* NULL where there is none. */
static inline const gchar *cuda_matrix_column_get_string(const CudaMatrixColumn *column,
                                                         gint64 row) {
  if (!cuda_matrix_column_has(column, row) || column->type != CUDA_MATRIX_TEXT)
    return NULL;
  return column->text + column->offsets[((const gint32 *)column->values)[row]];
}

/* The numbers of an array: gint64 or gdouble, as the column's type says. NULL, and a length of 0,
 * where there is none. */
static inline gconstpointer cuda_matrix_column_get_array(const CudaMatrixColumn *column, gint64 row,
                                                         gsize *length) {
  *length = 0;
  if (!cuda_matrix_column_has(column, row) || column->type < CUDA_MATRIX_INT64_ARRAY)
    return NULL;
  *length = (gsize)(column->offsets[row + 1] - column->offsets[row]);
  return (const gint64 *)column->values + column->offsets[row];
}

/* The same by a field's name. To read many rows, take the column once. */
static inline gdouble cuda_matrix_table_get_double(const CudaMatrixTable *table, gint64 row,
                                                   const gchar *name) {
  CudaMatrixColumn column = cuda_matrix_table_column(table, name);
  return cuda_matrix_column_get_double(&column, row);
}

static inline gboolean cuda_matrix_table_get_int64(const CudaMatrixTable *table, gint64 row,
                                                   const gchar *name, gint64 *value) {
  CudaMatrixColumn column = cuda_matrix_table_column(table, name);
  return cuda_matrix_column_get_int64(&column, row, value);
}

static inline const gchar *cuda_matrix_table_get_string(const CudaMatrixTable *table, gint64 row,
                                                        const gchar *name) {
  CudaMatrixColumn column = cuda_matrix_table_column(table, name);
  return cuda_matrix_column_get_string(&column, row);
}

G_END_DECLS
