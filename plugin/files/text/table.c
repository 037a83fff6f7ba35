#include "plugin/files/text/table.h"

#include <math.h>
#include <string.h>

enum { SAMPLE_ROWS = 100, SAMPLE_BYTES = 1 << 20, SAMPLE_LINES = 10000, MAX_QUOTED_LINES = 100 };

/* In order of preference: 1,5;2,5 splits as well at its commas as at its semicolon. */
static const gchar delimiters[] = {'\t', ';', '|', GST_CUDA_MATRIX_SPACES, ','};

/* How much a row, split one way, looks like a row of numbers. */
static guint score_row(const GstCudaMatrixRow *row, gchar delimiter) {
  if (row->is_comment || row->n_fields < 2 || row->n_numbers == 0)
    return 0;
  for (guint i = 0; delimiter == GST_CUDA_MATRIX_SPACES && i < row->end; i++) {
    const GstCudaMatrixField *field = &row->fields[i];
    if (field->kind == GST_CUDA_MATRIX_FIELD_TEXT && strpbrk(field->text, ",;|"))
      return 0;
  }
  /* Worth less than two numbers, so that "1,2" with a stray tab after it is not one number. */
  if (row->end - row->first < 2)
    return 1;
  return 1 + 4 * (row->n_numbers >= 2) + (row->n_texts == 0);
}

static gboolean choose_delimiter(GstCudaMatrixTable *table, GError **error) {
  GstCudaMatrixLines *lines = &table->lines;
  guint scores[G_N_ELEMENTS(delimiters)] = {0}, n_rows = 0, best = 0;
  GstFlowReturn flow = GST_FLOW_OK;
  while (n_rows < (lines->at.offset < SAMPLE_BYTES ? SAMPLE_ROWS : 3) &&
         lines->at.number < SAMPLE_LINES &&
         (flow = gst_cuda_matrix_lines_next(lines, error)) == GST_FLOW_OK) {
    guint total = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(delimiters); i++) {
      if (delimiters[i] != GST_CUDA_MATRIX_SPACES && !strchr(lines->text->str, delimiters[i]))
        continue;
      gst_cuda_matrix_row_split(&table->row, lines->text->str, delimiters[i]);
      guint score = score_row(&table->row, delimiters[i]);
      scores[i] += score;
      total += score;
    }
    n_rows += total > 0;
  }
  table->delimiter = ',';
  for (gsize i = 0; i < G_N_ELEMENTS(delimiters); i++) {
    if (scores[i] > best) {
      best = scores[i];
      table->delimiter = delimiters[i];
    }
  }
  return flow != GST_FLOW_ERROR;
}

gboolean gst_cuda_matrix_table_open(GstCudaMatrixTable *table, GstCudaMatrixInput *input,
                                    GError **error) {
  *table = (GstCudaMatrixTable){0};
  if (!gst_cuda_matrix_lines_open(&table->lines, input, error))
    return FALSE;
  GstCudaMatrixLineMark start = table->lines.at;
  if (!choose_delimiter(table, error))
    return FALSE;
  table->lines.at = start;
  return TRUE;
}

void gst_cuda_matrix_table_clear(GstCudaMatrixTable *table) {
  gst_cuda_matrix_lines_clear(&table->lines);
  gst_cuda_matrix_row_clear(&table->row);
}

/* A quoted field may go on over several lines. */
static gboolean join_lines(GstCudaMatrixTable *table, gint64 first_line, GError **error) {
  GstCudaMatrixLines *lines = &table->lines;
  g_autoptr(GString) joined = g_string_new(lines->text->str);
  for (gint count = 0; table->row.open_quote; count++) {
    GstFlowReturn flow = gst_cuda_matrix_lines_next(lines, error);
    if (flow == GST_FLOW_ERROR)
      return FALSE;
    if (flow == GST_FLOW_EOS || count == MAX_QUOTED_LINES ||
        joined->len + lines->text->len > GST_CUDA_MATRIX_MAX_LINE)
      return GST_CUDA_MATRIX_FAIL_AT(lines, first_line, error, "a quote is not closed");
    g_string_append(g_string_append_c(joined, '\n'), lines->text->str);
    if (strchr(lines->text->str, '"'))
      gst_cuda_matrix_row_split(&table->row, joined->str, table->delimiter);
  }
  return TRUE;
}

static gboolean split_line(GstCudaMatrixTable *table, GError **error) {
  GstCudaMatrixRow *row = &table->row;
  gint64 line = table->lines.at.number;
  gst_cuda_matrix_row_split(row, table->lines.text->str, table->delimiter);
  if (row->open_quote && !row->is_comment && !join_lines(table, line, error))
    return FALSE;
  row->line = line;
  if (row->too_wide)
    return GST_CUDA_MATRIX_ROW_FAIL(table, error, "it has more than the limit of %d columns",
                                    GST_CUDA_MATRIX_MAX_COLUMNS);
  for (guint i = 0; !row->is_comment && i < row->end; i++) {
    table->points_are_decimal |= row->fields[i].kind == GST_CUDA_MATRIX_FIELD_POINT;
    table->commas_are_decimal |= row->fields[i].kind == GST_CUDA_MATRIX_FIELD_COMMA;
  }
  return TRUE;
}

GstFlowReturn gst_cuda_matrix_table_next(GstCudaMatrixTable *table, GError **error) {
  do {
    table->row_mark = table->lines.at;
    GstFlowReturn flow = gst_cuda_matrix_lines_next(&table->lines, error);
    if (flow != GST_FLOW_OK)
      return flow;
    if (!split_line(table, error))
      return GST_FLOW_ERROR;
  } while (table->row.n_fields == 0);
  return GST_FLOW_OK;
}

/* The first column may hold names, under an empty corner of the heading. */
static gboolean begins_body(const GstCudaMatrixRow *row, const GstCudaMatrixRow *heading) {
  if (gst_cuda_matrix_field_is_number(&row->fields[row->first]))
    return TRUE;
  return heading->first == 1 && heading->end == row->end && row->first == 0 && row->n_texts == 1 &&
         row->n_numbers > 0;
}

/* Whether skipping a row as text might lose data. Between spaces, "Frame 1" is a title. */
static gboolean resembles_data(const GstCudaMatrixTable *table, const GstCudaMatrixRow *heading) {
  guint numeric = 0, filled = heading->n_numbers + heading->n_texts;
  for (guint i = heading->first; i < heading->end; i++) {
    const gchar *text = heading->fields[i].text;
    numeric += strpbrk(text, "0123456789") && !text[strspn(text, "0123456789.,+-eE")];
  }
  return heading->end == table->row.end &&
         2 * numeric >= filled + (table->delimiter == GST_CUDA_MATRIX_SPACES);
}

gboolean gst_cuda_matrix_table_find_body(GstCudaMatrixTable *table, GstCudaMatrixRow *heading,
                                         GError **error) {
  GstFlowReturn flow;
  while ((flow = gst_cuda_matrix_table_next(table, error)) == GST_FLOW_OK) {
    if (!gst_cuda_matrix_row_has_content(&table->row))
      continue;
    if (begins_body(&table->row, heading))
      break;
    GstCudaMatrixRow spare = *heading;
    *heading = table->row;
    table->row = spare;
  }
  if (flow == GST_FLOW_EOS && table->lines.at.number == 0)
    return gst_cuda_matrix_input_fail(table->lines.input, error, "it is empty");
  if (flow == GST_FLOW_EOS)
    return gst_cuda_matrix_input_fail(
        table->lines.input, error,
        "it is text, but no line begins with a number (up to line %" G_GINT64_FORMAT ", its last)",
        table->lines.at.number);
  if (flow == GST_FLOW_OK && resembles_data(table, heading))
    return GST_CUDA_MATRIX_FAIL_AT(
        &table->lines, heading->line, error,
        "\"%.40s\" is not a number; if the line is a title, begin it with #",
        heading->fields[heading->first].text);
  return flow == GST_FLOW_OK;
}

gboolean gst_cuda_matrix_table_take(GstCudaMatrixTable *table, guint column, gdouble *value,
                                    GError **error) {
  if (column >= table->row.n_fields)
    return GST_CUDA_MATRIX_ROW_FAIL(table, error, "it has no column %u", column + 1);
  const GstCudaMatrixField *field = &table->row.fields[column];
  if (field->kind == GST_CUDA_MATRIX_FIELD_TEXT)
    return GST_CUDA_MATRIX_ROW_FAIL(table, error, "\"%.40s\" in column %u is not a number",
                                    field->text, column + 1);
  GstCudaMatrixSighting *sighting = &table->plain;
  if (field->kind > GST_CUDA_MATRIX_FIELD_PLAIN)
    sighting = field->kind < GST_CUDA_MATRIX_FIELD_COMMA ? &table->point : &table->comma;
  if (!isnan(field->value) && sighting->line == 0) {
    sighting->line = table->row.line;
    g_strlcpy(sighting->text, field->text, sizeof sighting->text);
  }
  *value = field->value;
  return TRUE;
}

gboolean gst_cuda_matrix_table_check_marks(const GstCudaMatrixTable *table, GError **error) {
  const GstCudaMatrixSighting *point = &table->point, *comma = &table->comma;
  if (comma->line && point->line)
    return GST_CUDA_MATRIX_FAIL_AT(
        &table->lines, comma->line, error,
        "\"%s\" has a comma, but \"%s\" on line %" G_GINT64_FORMAT
        " has a point; save the numbers with one decimal mark and no thousands separators",
        comma->text, point->text, point->line);
  /* Spreadsheets use semicolons where the comma is decimal and the point marks thousands; but they
   * then write no point in numbers below 1000. */
  const GstCudaMatrixSighting *doubt = NULL;
  if (table->delimiter != ';' && comma->line && !table->commas_are_decimal)
    doubt = comma;
  if (table->delimiter == ';' && point->line && !table->points_are_decimal && table->plain.line)
    doubt = point;
  return !doubt ||
         GST_CUDA_MATRIX_FAIL_AT(
             &table->lines, doubt->line, error,
             "the mark in \"%s\" may stand for decimals or for thousands; save "
             "the table with commas between cells, a decimal point and no thousands separators",
             doubt->text);
}
