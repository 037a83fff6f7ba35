#include "plugin/results/schema.h"

#include "plugin/results/declarations.h"

enum { FRAME, PTS, RUNNING_TIME, ELEMENT, FIRST_OF_ORIGIN };
enum { MOST_OF_ORIGIN = CM_MAX_FIELDS - FIRST_OF_ORIGIN - 1 };

/* A piece is a few µs of work, so that sixteen threads finish ten thousand rows together. */
enum { PIECE_ROWS = 128, LEAST_PIECES_FOR_THREADS = 8 };

static const CmField first_fields[FIRST_OF_ORIGIN] = {
    [FRAME] = {"frame", CM_COLUMN_INT64, 0, "frame",
               "that of the records already on the buffer; else the buffer's offset, if its end "
               "offset is one more; else a count from 0"},
    [PTS] = {"pts", CM_COLUMN_UINT64, 0, "frame", "in nanoseconds"},
    [RUNNING_TIME] = {"running_time", CM_COLUMN_UINT64, 0, "frame", NULL},
    [ELEMENT] = {"element", CM_COLUMN_TEXT, 0, "frame", "the instance's name"},
};

static const CmField component_field = {
    "component", CM_COLUMN_TEXT, 0, "frame",
    "only for colour frames: Y, U, V, R, G, B or A, whichever the record is of"};

struct GstCudaMatrixSchema {
  GstCaps *declaration;
  guint n_of_origin, n_leading, n_columns, n_fields;
  CmColumnType types[GST_CUDA_MATRIX_MAX_COLUMNS];
  gint fields[GST_CUDA_MATRIX_MAX_COLUMNS]; /* past the leading ones: the operation's indices */
  const gchar *element;                     /* this and the next are the declaration's */
  const GValue *names;
  /* Each name is one letter. */
  gchar components[GST_CUDA_MATRIX_MAX_COMPONENT_NAMES][2];
  guint n_components;
};

/* The declaration's arrays of strings, with an item for each column. */
enum { NAMES, TYPES, GROUPS, MEANINGS, N_LISTS };

static void add_column(GstCudaMatrixSchema *schema, GValue *lists, const CmField *field,
                       CmType frame_type) {
  CmColumnType type = schema->types[schema->n_columns++] = cm_column_type(field->type, frame_type);
  const gchar *texts[N_LISTS] = {field->name,
                                 gst_cuda_matrix_column_type_name((CudaMatrixType)type),
                                 field->group, field->meaning ? field->meaning : ""};
  for (guint i = 0; i < N_LISTS; i++) {
    GValue item = G_VALUE_INIT;
    g_value_set_string(g_value_init(&item, G_TYPE_STRING), texts[i]);
    gst_value_array_append_and_take_value(&lists[i], &item);
  }
}

static guint count_fields(const GstStructure *origin) {
  return origin ? MIN((guint)gst_structure_n_fields(origin), MOST_OF_ORIGIN) : 0;
}

static CmField origin_field(const GstStructure *origin, guint index) {
  const gchar *name = gst_structure_nth_field_name(origin, index);
  if (gst_structure_has_field_typed(origin, name, G_TYPE_STRING))
    return (CmField){name, CM_COLUMN_TEXT, 0, "origin", "the file that the frame is from"};
  return (CmField){name, CM_COLUMN_INT64, 0, "origin", "the frame's place on this axis, from 0"};
}

static void add_columns(GstCudaMatrixSchema *schema, GValue *lists,
                        const GstCudaMatrixSchemaRequest *request) {
  for (guint i = 0; i < FIRST_OF_ORIGIN; i++)
    add_column(schema, lists, &first_fields[i], request->type);
  schema->n_of_origin = count_fields(request->origin);
  for (guint i = 0; i < schema->n_of_origin; i++) {
    CmField field = origin_field(request->origin, i);
    add_column(schema, lists, &field, request->type);
  }
  for (guint i = 0; i < GST_CUDA_MATRIX_MAX_COMPONENT_NAMES && request->components[i]; i++)
    schema->components[schema->n_components++][0] = request->components[i][0];
  if (schema->n_components > 0)
    add_column(schema, lists, &component_field, request->type);
  schema->n_leading = schema->n_columns;
  schema->n_fields = (guint)request->fields->count;
  for (gint i = 0; i < request->fields->count; i++) {
    const CmField *field = &request->fields->fields[i];
    schema->fields[schema->n_columns] = i;
    if ((field->needs & request->flags) == field->needs)
      add_column(schema, lists, field, request->type);
  }
}

GstCudaMatrixSchema *gst_cuda_matrix_schema_new(GstStructure *declaration,
                                                const GstCudaMatrixSchemaRequest *request) {
  static const gchar *const list_names[N_LISTS] = {"fields", "types", "groups", "meanings"};
  GstCudaMatrixSchema *schema = g_atomic_rc_box_new0(GstCudaMatrixSchema);
  GValue lists[N_LISTS] = {G_VALUE_INIT};
  for (guint i = 0; i < N_LISTS; i++)
    gst_value_array_init(&lists[i], CM_MAX_FIELDS);
  add_columns(schema, lists, request);
  for (guint i = 0; i < N_LISTS; i++)
    gst_structure_take_value(declaration, list_names[i], &lists[i]);
  schema->element = gst_structure_get_string(declaration, "element");
  schema->names = gst_structure_get_value(declaration, list_names[NAMES]);
  schema->declaration = gst_caps_new_full(declaration, NULL);
  return schema;
}

GstCudaMatrixSchema *gst_cuda_matrix_schema_ref(GstCudaMatrixSchema *schema) {
  return g_atomic_rc_box_acquire(schema);
}

static void schema_clear(gpointer schema) {
  gst_caps_unref(((GstCudaMatrixSchema *)schema)->declaration);
}

void gst_cuda_matrix_schema_unref(GstCudaMatrixSchema *schema) {
  g_atomic_rc_box_release_full(schema, schema_clear);
}

GstCaps *gst_cuda_matrix_schema_declaration(const GstCudaMatrixSchema *schema) {
  return schema->declaration;
}

static const gchar *name_of(const GstCudaMatrixSchema *schema, guint column) {
  return g_value_get_string(gst_value_array_get_value(schema->names, column));
}

gboolean gst_cuda_matrix_schema_fits(const GstCudaMatrixSchema *schema,
                                     const GstStructure *origin) {
  if (count_fields(origin) != schema->n_of_origin)
    return FALSE;
  for (guint i = 0; i < schema->n_of_origin; i++) {
    CmField field = origin_field(origin, i);
    if (field.type != schema->types[FIRST_OF_ORIGIN + i] ||
        !g_str_equal(field.name, name_of(schema, FIRST_OF_ORIGIN + i)))
      return FALSE;
  }
  return TRUE;
}

/* What a leading column holds in every row. */
typedef struct {
  gint64 value;
  gboolean present;
  int64_t text_offsets[2];
} Constant;

typedef struct {
  const GstCudaMatrixSchema *schema;
  const CmRows *rows;
  Constant constants[CM_MAX_FIELDS];
  CmColumn columns[GST_CUDA_MATRIX_MAX_COLUMNS];
  CmColumn by_field[CM_MAX_FIELDS];
} Filling;

static CmTexts one_text(const gchar *text, Constant *constant) {
  *constant = (Constant){0, text != NULL, {0, text ? (int64_t)strlen(text) + 1 : 0}};
  return (CmTexts){text, constant->text_offsets, constant->present};
}

static Constant time_constant(GstClockTime time) {
  return (Constant){.value = (gint64)time, .present = GST_CLOCK_TIME_IS_VALID(time)};
}

static void take_head(const GstCudaMatrixSchema *schema, const GstCudaMatrixRecordHead *head,
                      Constant *constants, CmColumnExtent *extents) {
  static const int64_t letters[GST_CUDA_MATRIX_MAX_COMPONENT_NAMES + 1] = {0, 2, 4, 6};
  constants[FRAME] = (Constant){.value = head->frame, .present = TRUE};
  constants[PTS] = time_constant(head->pts);
  constants[RUNNING_TIME] = time_constant(head->running_time);
  extents[ELEMENT].texts = one_text(schema->element, &constants[ELEMENT]);
  guint i = FIRST_OF_ORIGIN;
  for (; i < FIRST_OF_ORIGIN + schema->n_of_origin; i++) {
    const gchar *name = name_of(schema, i);
    if (schema->types[i] == CM_COLUMN_TEXT)
      extents[i].texts = one_text(gst_structure_get_string(head->origin, name), &constants[i]);
    else
      constants[i].present = gst_structure_get_int64(head->origin, name, &constants[i].value);
  }
  if (schema->n_components > 0) {
    constants[i] = (Constant){.value = head->component, .present = TRUE};
    extents[i].texts = (CmTexts){(const char *)schema->components, letters, schema->n_components};
  }
}

static void fill_constant(const CmColumn *column, CmColumnType type, const Constant *constant,
                          gint64 first, gint64 end) {
  gint64 value = constant->present ? constant->value : 0;
  if (type == CM_COLUMN_TEXT) {
    for (gint64 row = first; row < end; row++)
      column->indices[row] = (int32_t)value;
  } else {
    for (gint64 row = first; row < end; row++)
      column->values[row].i = value;
  }
  if (!constant->present)
    memset(column->validity + first / 8, 0, (gsize)(end - first + 7) / 8);
}

static void fill_piece(void *data, int64_t piece, int thread) {
  const Filling *filling = data;
  gint64 first = piece * PIECE_ROWS, end = MIN(first + PIECE_ROWS, filling->rows->count);
  for (guint i = 0; i < filling->schema->n_leading; i++)
    fill_constant(&filling->columns[i], filling->schema->types[i], &filling->constants[i], first,
                  end);
  filling->rows->fill(filling->rows->source, filling->by_field, first, end);
}

GstBuffer *gst_cuda_matrix_schema_new_table(const GstCudaMatrixSchema *schema,
                                            const GstCudaMatrixRecordHead *head, const CmRows *rows,
                                            GstCudaMatrixTablePool *pool, CmWorkers *workers,
                                            GError **error) {
  Filling filling; /* too large to be zeroed for each frame */
  filling.schema = schema;
  filling.rows = rows;
  memset(filling.by_field, 0, schema->n_fields * sizeof *filling.by_field);
  CmColumnExtent extents[GST_CUDA_MATRIX_MAX_COLUMNS];
  take_head(schema, head, filling.constants, extents);
  for (guint i = schema->n_leading; i < schema->n_columns; i++)
    extents[i] = rows->extents[schema->fields[i]];
  GstCudaMatrixTableShape shape = {rows->count, schema->n_columns, schema->types, extents};
  GstBuffer *table = gst_cuda_matrix_table_new(pool, &shape, filling.columns, error);
  if (!table)
    return NULL;
  for (guint i = schema->n_leading; i < schema->n_columns; i++)
    filling.by_field[schema->fields[i]] = filling.columns[i];
  gint64 pieces = (rows->count + PIECE_ROWS - 1) / PIECE_ROWS;
  if (workers && pieces >= LEAST_PIECES_FOR_THREADS) {
    cm_workers_run(workers, pieces, fill_piece, &filling);
  } else {
    for (gint64 piece = 0; piece < pieces; piece++)
      fill_piece(&filling, piece, 0);
  }
  return table;
}
