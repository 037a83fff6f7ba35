#include "plugin/binding/columns.h"

#include "plugin/results/declarations.h"

typedef GstCudaMatrixGrowingColumn Column;

void gst_cuda_matrix_columns_init(GstCudaMatrixColumns *self, GstCaps *declaration) {
  const GstStructure *structure = gst_caps_get_structure(declaration, 0);
  const GValue *fields = gst_structure_get_value(structure, "fields");
  const GValue *types = gst_structure_get_value(structure, "types");
  guint count = gst_cuda_matrix_array_size(fields);
  GString *heading = g_string_new(gst_structure_get_name(structure));
  g_string_append(g_string_append_c(heading, '\r'), gst_structure_get_string(structure, "element"));
  *self = (GstCudaMatrixColumns){.n_columns = count,
                                 .columns = g_new0(Column, count),
                                 .declaration = gst_caps_ref(declaration)};
  for (guint i = 0; i < count; i++) {
    g_string_append(g_string_append_c(heading, '\r'), gst_cuda_matrix_array_string(fields, i));
    self->columns[i].type =
        gst_cuda_matrix_column_type_named(gst_cuda_matrix_array_string(types, i));
  }
  self->heading = g_string_free(heading, FALSE);
}

void gst_cuda_matrix_columns_clear(GstCudaMatrixColumns *self) {
  for (Column *column = self->columns; column < self->columns + self->n_columns; column++) {
    g_free(column->values.data);
    g_free(column->text.data);
    g_free(column->ends.data);
    g_free(column->absent.data);
  }
  g_free(self->columns);
  g_free(self->heading);
  g_free(self->ends.data);
  gst_caps_unref(self->declaration);
}

static gboolean agree_in(const GstCaps *a, const GstCaps *b, const gchar *field) {
  const GValue *one = gst_structure_get_value(gst_caps_get_structure(a, 0), field);
  const GValue *other = gst_structure_get_value(gst_caps_get_structure(b, 0), field);
  return one && other && gst_value_compare(one, other) == GST_VALUE_EQUAL;
}

gboolean gst_cuda_matrix_columns_take(GstCudaMatrixColumns *self, GstCaps *declaration) {
  gboolean same =
      declaration == self->declaration || (agree_in(declaration, self->declaration, "element") &&
                                           agree_in(declaration, self->declaration, "fields") &&
                                           agree_in(declaration, self->declaration, "types"));
  if (same)
    gst_caps_replace(&self->declaration, declaration);
  return same;
}

static gboolean append_absent(Column *to, gint64 first_row, const CudaMatrixColumn *from,
                              GError **error) {
  gint64 row = 0;
  while (row + 8 <= from->n_rows && from->validity[row >> 3] == 0xff)
    row += 8;
  while (cuda_matrix_column_has(from, row))
    row++;
  if (row == from->n_rows)
    return TRUE;
  if (!gst_cuda_matrix_bytes_pad(&to->absent, (gsize)(first_row + from->n_rows), error))
    return FALSE;
  for (; row < from->n_rows; row++)
    to->absent.data[first_row + row] = !cuda_matrix_column_has(from, row);
  return TRUE;
}

static gboolean append_texts(Column *to, const CudaMatrixColumn *from, GError **error) {
  gsize size = (gsize)from->offsets[from->count], start = to->text.size;
  if (size != start - to->text_start ||
      (size && memcmp(to->text.data + to->text_start, from->text, size) != 0)) {
    if (!gst_cuda_matrix_bytes_append(&to->text, from->text, size, error))
      return FALSE;
    to->text_start = start;
    to->first_text += to->n_texts;
    to->n_texts = from->count;
  }
  const gint32 *own = from->values;
  gint32 *indices =
      gst_cuda_matrix_bytes_extend(&to->values, (gsize)from->n_rows * sizeof *indices, error);
  for (gint64 row = 0; indices && row < from->n_rows; row++)
    indices[row] = (gint32)to->first_text + own[row];
  return indices != NULL;
}

static gboolean append_ends(Column *to, const CudaMatrixColumn *from, GError **error) {
  if (to->ends.size == 0)
    to->length = from->offsets[1];
  gint64 *ends = gst_cuda_matrix_bytes_extend(&to->ends, (gsize)from->n_rows * sizeof *ends, error);
  for (gint64 row = 0; ends && row < from->n_rows; row++) {
    ends[row] = (gint64)(to->values.size / sizeof(gint64)) + from->offsets[row + 1];
    to->is_ragged |= from->offsets[row + 1] - from->offsets[row] != to->length;
  }
  return ends != NULL;
}

static gboolean append_values(Column *to, const CudaMatrixColumn *from, GError **error) {
  if (from->type == CUDA_MATRIX_TEXT)
    return append_texts(to, from, error);
  return (from->type < CUDA_MATRIX_INT64_ARRAY || append_ends(to, from, error)) &&
         gst_cuda_matrix_bytes_append(&to->values, from->values,
                                      (gsize)from->count * sizeof(gint64), error);
}

gboolean gst_cuda_matrix_columns_append(GstCudaMatrixColumns *self, const CudaMatrixTable *table,
                                        GError **error) {
  for (guint i = 0; table->n_rows > 0 && i < table->n_columns; i++) {
    CudaMatrixColumn from = cuda_matrix_table_nth_column(table, i);
    if (!append_absent(&self->columns[i], self->n_rows, &from, error) ||
        !append_values(&self->columns[i], &from, error))
      return FALSE;
  }
  gint64 end = self->n_rows + table->n_rows;
  if (!gst_cuda_matrix_bytes_append(&self->ends, &end, sizeof end, error))
    return FALSE;
  self->n_rows = end;
  return TRUE;
}
