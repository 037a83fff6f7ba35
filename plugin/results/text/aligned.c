#include "plugin/results/text/aligned.h"

enum { MOST_SHOWN_VALUES = 8, GUTTER = 2 };

/* The rows to come are unknown, so numbers get the room that they usually need. */
static const guint least_width[] = {
    [CUDA_MATRIX_INT64] = 5,
    [CUDA_MATRIX_UINT64] = 13, /* the nanoseconds of some hours */
    [CUDA_MATRIX_FLOAT64] = 10,
    [CUDA_MATRIX_FLOAT64_ARRAY] = 0,
};

/* A terminal would act on control characters. */
static void append_text(GString *cell, const gchar *text) {
  g_autofree gchar *valid = g_utf8_make_valid(text, -1);
  for (const gchar *at = valid; *at; at = g_utf8_next_char(at)) {
    gunichar character = g_utf8_get_char(at);
    if (g_unichar_iscntrl(character))
      g_string_append_printf(cell, "\\x%02x", character);
    else
      g_string_append_unichar(cell, character);
  }
}

static void append_number(GString *cell, const CudaMatrixColumn *column, gint64 index) {
  gchar digits[CM_DECIMAL_SIZE + 1];
  if (column->type == CUDA_MATRIX_FLOAT64 || column->type == CUDA_MATRIX_FLOAT64_ARRAY)
    g_ascii_formatd(digits, sizeof digits, "%.7g", ((const gdouble *)column->values)[index]);
  else
    *gst_cuda_matrix_put_number(digits, column, index) = '\0';
  g_string_append(cell, digits);
}

static void append_array(GString *cell, const CudaMatrixColumn *column, gint64 row) {
  gint64 first = column->offsets[row], length = column->offsets[row + 1] - first;
  if (length > MOST_SHOWN_VALUES) {
    g_string_append_printf(cell, "[%" G_GINT64_FORMAT " values]", length);
    return;
  }
  for (gint64 i = 0; i < length; i++)
    append_number(g_string_append_c(cell, i ? ',' : '['), column, first + i);
  g_string_append(cell, length ? "]" : "[]");
}

static void set_cell(GString *cell, const GstCudaMatrixTextField *field, gint64 row) {
  const CudaMatrixColumn *column = &field->column;
  g_string_truncate(cell, 0);
  if (field->text)
    append_text(cell, field->text);
  else if (!cuda_matrix_column_has(column, row))
    g_string_append_c(cell, '-');
  else if (column->type < CUDA_MATRIX_TEXT)
    append_number(cell, column, row);
  else if (column->type == CUDA_MATRIX_TEXT)
    append_text(cell, cuda_matrix_column_get_string(column, row));
  else
    append_array(cell, column, row);
}

static guint width_of(const GString *cell) {
  guint width = 0;
  for (const gchar *at = cell->str; *at; at = g_utf8_next_char(at)) {
    gunichar character = g_utf8_get_char(at);
    width += g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
  }
  return width;
}

/* Returns whether a column grew. It then gets some more, so that this stays rare. */
static gboolean widen(guint *widths, const GstCudaMatrixRows *rows, GString *cell) {
  gboolean grown = FALSE;
  for (guint i = 0; i < rows->n_fields; i++) {
    const CudaMatrixColumn *column = &rows->fields[i].column;
    guint needed = least_width[column->type];
    gboolean is_text = column->type == CUDA_MATRIX_TEXT; /* listed even in a table without rows */
    for (gint64 n = 0; n < (is_text ? column->count : rows->table.n_rows); n++) {
      if (is_text)
        append_text(g_string_truncate(cell, 0), column->text + column->offsets[n]);
      else
        set_cell(cell, &rows->fields[i], n);
      guint width = width_of(cell);
      if (width > MAX(needed, widths[i]))
        needed = width + (is_text || rows->fields[i].text ? 0 : 2);
    }
    grown |= needed > widths[i];
    widths[i] = MAX(widths[i], needed);
  }
  return grown;
}

static void append_cell(GString *out, const GString *cell, const GArray *widths, guint column) {
  guint width = g_array_index(widths, guint, column) + (column ? GUTTER : 0);
  for (guint taken = width_of(cell); taken < width; taken++)
    g_string_append_c(out, ' ');
  g_string_append_len(out, cell->str, (gssize)cell->len);
  if (column + 1 == widths->len)
    g_string_append_c(out, '\n');
}

void gst_cuda_matrix_aligned_append(GString *out, const GPtrArray *names, GArray *widths,
                                    const GstCudaMatrixRows *tables, guint count) {
  g_autoptr(GString) cell = g_string_new(NULL);
  gboolean header_due = widths->len < names->len;
  while (widths->len < names->len) {
    append_text(g_string_truncate(cell, 0), names->pdata[widths->len]);
    guint width = width_of(cell);
    g_array_append_val(widths, width);
  }
  for (guint t = 0; t < count; t++)
    header_due |= widen(&g_array_index(widths, guint, 0), &tables[t], cell);
  for (guint i = 0; header_due && i < names->len; i++) {
    append_text(g_string_truncate(cell, 0), names->pdata[i]);
    append_cell(out, cell, widths, i);
  }
  for (const GstCudaMatrixRows *rows = tables; rows < tables + count; rows++) {
    for (gint64 row = 0; row < rows->table.n_rows; row++) {
      for (guint i = 0; i < rows->n_fields; i++) {
        set_cell(cell, &rows->fields[i], row);
        append_cell(out, cell, widths, i);
      }
    }
  }
}
