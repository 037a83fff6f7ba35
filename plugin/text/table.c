#include "plugin/text/table.h"

#include "plugin/text/reading.h"

typedef struct {
  GQuark field;
  GString *lead;       /* what stands before the value: a comma, and JSON's key */
  const GValue *value; /* of the record being written */
} Column;

typedef struct {
  GstCudaMatrixTextFormat format;
  GArray *columns;
  guint next;     /* where a record's next field most likely belongs */
  GQuark surplus; /* a field of the record that found no column */
} Layout;

struct GstCudaMatrixTable {
  GstCudaMatrixTextFormat format;
  gboolean chosen; /* the user named the columns */
  Layout *common;  /* of every line; NULL where JSON follows each element's declaration */
  GValue declarations;
  GPtrArray *layouts; /* one for each of those declarations */
};

static void clear_column(gpointer column) {
  g_string_free(((Column *)column)->lead, TRUE);
}

static Layout *layout_new(GstCudaMatrixTextFormat format) {
  Layout *layout = g_new0(Layout, 1);
  layout->format = format;
  layout->columns = g_array_new(FALSE, FALSE, sizeof(Column));
  g_array_set_clear_func(layout->columns, clear_column);
  return layout;
}

static void layout_free(gpointer layout) {
  g_array_unref(((Layout *)layout)->columns);
  g_free(layout);
}

static Column *find_column(Layout *layout, GQuark field) {
  for (guint tries = layout->columns->len; tries > 0; tries--) {
    if (layout->next >= layout->columns->len)
      layout->next = 0;
    Column *column = &g_array_index(layout->columns, Column, layout->next++);
    if (column->field == field)
      return column;
  }
  return NULL;
}

static void add_column(Layout *layout, const gchar *name) {
  GQuark field = g_quark_from_string(name);
  if (!*name || find_column(layout, field))
    return;
  Column column = {field, g_string_new(layout->columns->len ? "," : ""), NULL};
  if (layout->format == GST_CUDA_MATRIX_TEXT_JSONL) {
    gst_cuda_matrix_text_append_string(column.lead, layout->format, name);
    g_string_append_c(column.lead, ':');
  }
  g_array_append_val(layout->columns, column);
}

static void add_declared_columns(Layout *layout, const GstStructure *declaration) {
  const GValue *fields = gst_structure_get_value(declaration, "fields");
  for (guint i = 0; i < gst_cuda_matrix_array_size(fields); i++)
    add_column(layout, gst_cuda_matrix_array_string(fields, i));
}

static void add_record_columns(Layout *layout, const GstStructure *record) {
  for (gint i = 0; i < gst_structure_n_fields(record); i++)
    add_column(layout, gst_structure_nth_field_name(record, i));
}

static gboolean place_field(GQuark field, const GValue *value, gpointer layout) {
  Column *column = find_column(layout, field);
  if (column)
    column->value = value;
  else
    ((Layout *)layout)->surplus = field;
  return TRUE;
}

/* Returns whether each field found a column. */
static gboolean place_record(Layout *layout, const GstStructure *record) {
  for (guint i = 0; i < layout->columns->len; i++)
    g_array_index(layout->columns, Column, i).value = NULL;
  layout->surplus = 0;
  gst_structure_foreach(record, place_field, layout);
  return !layout->surplus;
}

static void append_line(const Layout *layout, GString *out) {
  gboolean json = layout->format == GST_CUDA_MATRIX_TEXT_JSONL;
  gsize start = out->len;
  if (json)
    g_string_append_c(out, '{');
  for (guint i = 0; i < layout->columns->len; i++) {
    const Column *column = &g_array_index(layout->columns, Column, i);
    g_string_append_len(out, column->lead->str, (gssize)column->lead->len);
    gst_cuda_matrix_text_append_value(out, layout->format, column->value);
  }
  /* Readers skip an empty line, which one empty cell would make. */
  g_string_append(out, json ? "}\n" : out->len == start ? "\"\"\n" : "\n");
}

GstCudaMatrixTable *gst_cuda_matrix_table_new(GstCudaMatrixTextFormat format, const gchar *fields) {
  GstCudaMatrixTable *table = g_new0(GstCudaMatrixTable, 1);
  table->format = format;
  table->layouts = g_ptr_array_new_with_free_func(layout_free);
  g_value_init(&table->declarations, GST_TYPE_ARRAY);
  table->chosen = fields && *fields;
  if (table->chosen) {
    table->common = layout_new(format);
    g_auto(GStrv) names = g_strsplit(fields, ",", -1);
    for (gchar **name = names; *name; name++)
      add_column(table->common, g_strstrip(*name));
  }
  return table;
}

void gst_cuda_matrix_table_free(GstCudaMatrixTable *table) {
  g_clear_pointer(&table->common, layout_free);
  g_ptr_array_unref(table->layouts);
  g_value_unset(&table->declarations);
  g_free(table);
}

void gst_cuda_matrix_table_append_header(GstCudaMatrixTable *table, const GValue *declarations,
                                         const GValue *records, GString *out) {
  if (!table->common) {
    table->common = layout_new(table->format);
    for (guint i = 0; i < gst_cuda_matrix_array_size(declarations); i++)
      add_declared_columns(table->common, gst_cuda_matrix_array_structure(declarations, i));
    for (guint i = 0; i < gst_cuda_matrix_array_size(records); i++)
      add_record_columns(table->common, gst_cuda_matrix_array_structure(records, i));
  }
  for (guint i = 0; i < table->common->columns->len; i++) {
    const Column *column = &g_array_index(table->common->columns, Column, i);
    g_string_append(out, column->lead->str);
    gst_cuda_matrix_text_append_string(out, table->format, g_quark_to_string(column->field));
  }
  g_string_append_c(out, '\n');
}

static void follow_declarations(GstCudaMatrixTable *table, const GValue *declarations) {
  guint count = gst_cuda_matrix_array_size(declarations);
  if (count == table->layouts->len &&
      gst_cuda_matrix_same_declarations(declarations, &table->declarations))
    return;
  g_ptr_array_set_size(table->layouts, 0);
  if (count > 0)
    g_value_copy(declarations, &table->declarations);
  for (guint i = 0; i < count; i++) {
    Layout *layout = layout_new(table->format);
    add_declared_columns(layout, gst_cuda_matrix_array_structure(declarations, i));
    g_ptr_array_add(table->layouts, layout);
  }
}

/* The layout of the element that made a record, with the record placed in it; else NULL. */
static const Layout *place_as_declared(GstCudaMatrixTable *table, const GstStructure *record) {
  const gchar *element = gst_structure_get_string(record, "element");
  for (guint i = 0; element && i < table->layouts->len; i++) {
    const GstStructure *declaration = gst_cuda_matrix_array_structure(&table->declarations, i);
    Layout *layout = table->layouts->pdata[i];
    if (gst_cuda_matrix_record_matches(declaration, "element", element) &&
        place_record(layout, record))
      return layout;
  }
  return NULL;
}

/* For a record that an application made, or added fields to. */
static void append_undeclared(GstCudaMatrixTable *table, const GstStructure *record, GString *out) {
  Layout *layout = layout_new(table->format);
  const gchar *element = gst_structure_get_string(record, "element");
  for (guint i = 0; element && i < table->layouts->len; i++) {
    const GstStructure *declaration = gst_cuda_matrix_array_structure(&table->declarations, i);
    if (gst_cuda_matrix_record_matches(declaration, "element", element))
      add_declared_columns(layout, declaration);
  }
  add_record_columns(layout, record);
  place_record(layout, record);
  append_line(layout, out);
  layout_free(layout);
}

static gboolean append_record(GstCudaMatrixTable *table, const GstStructure *record, GString *out,
                              GError **error) {
  if (table->common && !place_record(table->common, record) && !table->chosen) {
    g_set_error(error, GST_STREAM_ERROR, GST_STREAM_ERROR_ENCODE,
                "The field \"%s\" appeared after the CSV header was written, and has no column. "
                "Name the columns in the property \"fields\", or use format=jsonl.",
                g_quark_to_string(table->common->surplus));
    return FALSE;
  }
  const Layout *layout = table->common ? table->common : place_as_declared(table, record);
  if (layout)
    append_line(layout, out);
  else
    append_undeclared(table, record, out);
  return TRUE;
}

gboolean gst_cuda_matrix_table_append_records(GstCudaMatrixTable *table, const GValue *declarations,
                                              const GValue *records, GString *out, GError **error) {
  if (!table->common)
    follow_declarations(table, declarations);
  guint count = gst_cuda_matrix_array_size(records);
  for (guint i = 0; i < count; i++)
    if (!append_record(table, gst_cuda_matrix_array_structure(records, i), out, error))
      return FALSE;
  return TRUE;
}
