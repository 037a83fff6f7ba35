#include "plugin/files/text/labels.h"

#include <string.h>

enum { LONGEST_SUMMARY = 40 };

/* What spreadsheets, ImageJ and pandas call the rows that they put under a table. */
static gboolean is_summary(const gchar *label) {
  static const gchar *const words[] = {
      "total",      "totals",    "subtotal", "sum",    "mean",     "average",
      "avg",        "median",    "sd",       "std",    "stdev",    "stddev",
      "sem",        "deviation", "min",      "max",    "minimum",  "maximum",
      "count",      "variance",  "summe",    "gesamt", "ergebnis", "gesamtergebnis",
      "mittelwert", "somme",     "moyenne",  "suma",   "promedio", "media",
      "média",      "soma",      "somma",    "totale", "totaal",   "gemiddelde",
      "summa",      "итого",     "итог",     "сумма",  "среднее",  "合計",
      "合计",       "总计",      "総計",     "平均",   NULL};
  if (strlen(label) > LONGEST_SUMMARY || strpbrk(label, "0123456789"))
    return FALSE;
  g_autofree gchar *valid = g_utf8_make_valid(label, -1), *lower = g_utf8_strdown(valid, -1);
  g_auto(GStrv) parts = g_strsplit_set(lower, " .:()", -1);
  for (GStrv part = parts; *part; part++) {
    if (g_strv_contains(words, *part))
      return TRUE;
  }
  return FALSE;
}

static gboolean refuse_summary(const GstCudaMatrixTable *table, guint column, GError **error) {
  return GST_CUDA_MATRIX_ROW_FAIL(
      table, error, "the row \"%.40s\" may be a summary; delete it, or name it like the others",
      table->row.fields[column].text);
}

gboolean gst_cuda_matrix_labels_check(GstCudaMatrixLabels *labels, const GstCudaMatrixTable *table,
                                      guint n_columns, GError **error) {
  const GstCudaMatrixRow *row = &table->row;
  if (n_columns == 0)
    return TRUE;
  if (row->is_comment && !labels->marked_line)
    labels->marked_line = row->line;
  labels->has_unmarked |= !row->is_comment;
  if (labels->marked_line && labels->has_unmarked)
    return GST_CUDA_MATRIX_FAIL_AT(&table->lines, labels->marked_line, error,
                                   "it may be a comment, or a row whose name begins with that "
                                   "mark; delete the line, or the mark");
  for (guint column = 0; column < MIN(n_columns, row->end); column++) {
    if (row->fields[column].kind == GST_CUDA_MATRIX_FIELD_TEXT &&
        is_summary(row->fields[column].text))
      return refuse_summary(table, column, error);
  }
  /* In any language, a word under a column of numbers. */
  if (row->fields[0].kind == GST_CUDA_MATRIX_FIELD_TEXT && labels->n_rows > 1 &&
      labels->n_numbered == labels->n_rows)
    return refuse_summary(table, 0, error);
  labels->n_rows++;
  labels->n_numbered += gst_cuda_matrix_field_is_number(&row->fields[0]);
  return TRUE;
}
