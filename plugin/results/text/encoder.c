#include "plugin/results/text/encoder.h"

#include "caps/fail.h"
#include "plugin/results/reading.h"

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

struct GstCudaMatrixEncoder {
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

GstCudaMatrixEncoder *gst_cuda_matrix_encoder_new(GstCudaMatrixTextFormat format,
                                                  const gchar *fields) {
  GstCudaMatrixEncoder *encoder = g_new0(GstCudaMatrixEncoder, 1);
  encoder->format = format;
  encoder->layouts = g_ptr_array_new_with_free_func(layout_free);
  g_value_init(&encoder->declarations, GST_TYPE_ARRAY);
  encoder->chosen = fields && *fields;
  if (encoder->chosen) {
    encoder->common = layout_new(format);
    g_auto(GStrv) names = g_strsplit(fields, ",", -1);
    for (gchar **name = names; *name; name++)
      add_column(encoder->common, g_strstrip(*name));
  }
  return encoder;
}

void gst_cuda_matrix_encoder_free(GstCudaMatrixEncoder *encoder) {
  g_clear_pointer(&encoder->common, layout_free);
  g_ptr_array_unref(encoder->layouts);
  g_value_unset(&encoder->declarations);
  g_free(encoder);
}

void gst_cuda_matrix_encoder_append_header(GstCudaMatrixEncoder *encoder,
                                           const GValue *declarations, const GValue *records,
                                           GString *out) {
  if (!encoder->common) {
    encoder->common = layout_new(encoder->format);
    for (guint i = 0; i < gst_cuda_matrix_array_size(declarations); i++)
      add_declared_columns(encoder->common, gst_cuda_matrix_array_structure(declarations, i));
    for (guint i = 0; i < gst_cuda_matrix_array_size(records); i++)
      add_record_columns(encoder->common, gst_cuda_matrix_array_structure(records, i));
  }
  for (guint i = 0; i < encoder->common->columns->len; i++) {
    const Column *column = &g_array_index(encoder->common->columns, Column, i);
    g_string_append(out, column->lead->str);
    gst_cuda_matrix_text_append_string(out, encoder->format, g_quark_to_string(column->field));
  }
  g_string_append_c(out, '\n');
}

static void follow_declarations(GstCudaMatrixEncoder *encoder, const GValue *declarations) {
  guint count = gst_cuda_matrix_array_size(declarations);
  if (count == encoder->layouts->len &&
      gst_cuda_matrix_same_declarations(declarations, &encoder->declarations))
    return;
  g_ptr_array_set_size(encoder->layouts, 0);
  if (count > 0)
    g_value_copy(declarations, &encoder->declarations);
  for (guint i = 0; i < count; i++) {
    Layout *layout = layout_new(encoder->format);
    add_declared_columns(layout, gst_cuda_matrix_array_structure(declarations, i));
    g_ptr_array_add(encoder->layouts, layout);
  }
}

/* The layout of the element that made a record, with the record placed in it; else NULL. */
static const Layout *place_as_declared(GstCudaMatrixEncoder *encoder, const GstStructure *record) {
  const gchar *element = gst_structure_get_string(record, "element");
  for (guint i = 0; element && i < encoder->layouts->len; i++) {
    const GstStructure *declaration = gst_cuda_matrix_array_structure(&encoder->declarations, i);
    Layout *layout = encoder->layouts->pdata[i];
    if (gst_cuda_matrix_record_matches(declaration, "element", element) &&
        place_record(layout, record))
      return layout;
  }
  return NULL;
}

/* For a record that an application made, or added fields to. */
static void append_undeclared(GstCudaMatrixEncoder *encoder, const GstStructure *record,
                              GString *out) {
  Layout *layout = layout_new(encoder->format);
  const gchar *element = gst_structure_get_string(record, "element");
  for (guint i = 0; element && i < encoder->layouts->len; i++) {
    const GstStructure *declaration = gst_cuda_matrix_array_structure(&encoder->declarations, i);
    if (gst_cuda_matrix_record_matches(declaration, "element", element))
      add_declared_columns(layout, declaration);
  }
  add_record_columns(layout, record);
  place_record(layout, record);
  append_line(layout, out);
  layout_free(layout);
}

static gboolean append_record(GstCudaMatrixEncoder *encoder, const GstStructure *record,
                              GString *out, GError **error) {
  if (encoder->common && !place_record(encoder->common, record) && !encoder->chosen)
    return GST_CUDA_MATRIX_FAIL(
        error, STREAM, ENCODE,
        "The field \"%s\" appeared after the CSV header was written, and has no column. "
        "Name the columns in the property \"fields\", or use format=jsonl.",
        g_quark_to_string(encoder->common->surplus));
  const Layout *layout = encoder->common ? encoder->common : place_as_declared(encoder, record);
  if (layout)
    append_line(layout, out);
  else
    append_undeclared(encoder, record, out);
  return TRUE;
}

gboolean gst_cuda_matrix_encoder_append_records(GstCudaMatrixEncoder *encoder,
                                                const GValue *declarations, const GValue *records,
                                                GString *out, GError **error) {
  if (!encoder->common)
    follow_declarations(encoder, declarations);
  guint count = gst_cuda_matrix_array_size(records);
  for (guint i = 0; i < count; i++)
    if (!append_record(encoder, gst_cuda_matrix_array_structure(records, i), out, error))
      return FALSE;
  return TRUE;
}
