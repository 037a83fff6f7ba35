#include "plugin/files/text/table.h"

#include <math.h>
#include <string.h>

#define DIGITS "0123456789"

enum { SAMPLE_ROWS = 100, SAMPLE_BYTES = 1 << 20, SAMPLE_LINES = 10000, MAX_QUOTED_LINES = 100 };

/* In order of preference: 1,5;2,5 splits as well at its commas as at its semicolon. */
static const gchar delimiters[] = {'\t', ';', '|', GST_CUDA_MATRIX_SPACES, ','};

/* How much a row, split one way, looks like a row of numbers. Rows such as "#1;2;3" break ties. */
static guint score_row(const GstCudaMatrixRow *row, gchar delimiter) {
  if ((row->is_comment && !row->is_tight) || row->n_fields < 2 || row->n_numbers == 0)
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

/* As in "1 234<tab>5", where the space marks thousands. */
static gboolean groups_between_tabs(const gchar *line) {
  const gchar *tab = strchr(line + strspn(line, " \t"), '\t');
  if (!tab || !tab[strspn(tab, " \t")])
    return FALSE;
  for (const gchar *space = line; (space = strchr(space + 1, ' '));) {
    if (g_ascii_isdigit(space[-1]) && strspn(space + 1, DIGITS) == 3)
      return TRUE;
  }
  return FALSE;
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
      if (delimiters[i] == GST_CUDA_MATRIX_SPACES ? groups_between_tabs(lines->text->str)
                                                  : !strchr(lines->text->str, delimiters[i]))
        continue;
      gst_cuda_matrix_row_split(&table->row, lines->text->str, delimiters[i]);
      guint score = score_row(&table->row, delimiters[i]);
      scores[i] += table->row.is_comment ? score : SAMPLE_LINES * score;
      total += score;
    }
    n_rows += total > 0 && !table->row.is_comment;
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

static void note_mark(GstCudaMatrixTable *table, const GstCudaMatrixField *field) {
  table->points_are_decimal |= field->kind == GST_CUDA_MATRIX_FIELD_POINT;
  table->commas_are_decimal |= field->kind == GST_CUDA_MATRIX_FIELD_COMMA;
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
  for (guint i = 0; !row->is_comment && i < row->end; i++)
    note_mark(table, &row->fields[i]);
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

gboolean gst_cuda_matrix_row_counts_up(const GstCudaMatrixRow *row, guint first) {
  for (guint i = first; i < row->end; i++) {
    if (row->fields[i].kind != GST_CUDA_MATRIX_FIELD_PLAIN || row->fields[i].value != i - first)
      return FALSE;
  }
  return row->first == first && row->end > first;
}

gboolean gst_cuda_matrix_row_is_named(const GstCudaMatrixRow *row,
                                      const GstCudaMatrixRow *heading) {
  const GstCudaMatrixField *name = &row->fields[0];
  gboolean is_text = name->kind == GST_CUDA_MATRIX_FIELD_TEXT;
  if (row->n_fields < 2 || row->first > 0 || row->n_texts > (guint)is_text)
    return FALSE;
  if (heading->first == 1 && heading->n_fields == row->n_fields)
    return TRUE;
  /* R's write.table has no heading above the names, and quotes them unless it is told not to. */
  gboolean is_short = heading->n_fields + 1 == row->n_fields && heading->n_numbers == 0;
  if (is_short && heading->end > 0 && g_str_equal(heading->fields[0].text, "V1"))
    return TRUE;
  return name->quoted && !row->fields[1].quoted && row->n_numbers > 0 &&
         (is_text ? is_short && heading->n_texts > 0 && heading->fields[0].quoted
                  : name->kind == GST_CUDA_MATRIX_FIELD_PLAIN);
}

static gboolean begins_body(const GstCudaMatrixRow *row, const GstCudaMatrixRow *heading) {
  const GstCudaMatrixField *first = &row->fields[row->first];
  if (row->end == 0 || (row->is_comment && !row->is_tight))
    return FALSE;
  /* "Na" may be the first name of a heading. */
  if (!row->is_comment && gst_cuda_matrix_field_is_number(first))
    return !isnan(first->value) || row->n_texts <= row->n_numbers;
  return row->n_numbers > 0 && gst_cuda_matrix_row_is_named(row, heading);
}

static gboolean has_letter(const gchar *text) {
  while (*text && !g_ascii_isalpha(*text) && (guchar)*text < 128)
    text++;
  return *text != '\0';
}

/* Whether skipping a row as text might lose data. Between spaces, "Frame 1" is a title. */
static gboolean resembles_data(const GstCudaMatrixTable *table, const GstCudaMatrixRow *heading) {
  guint n_numeric = 0, n_fillers = 0, n_repeats = 0, filled = heading->n_numbers + heading->n_texts;
  if (heading->end != table->row.end && heading->end != table->row.n_fields)
    return FALSE;
  for (guint i = heading->first; i < heading->end; i++) {
    const GstCudaMatrixField *field = &heading->fields[i];
    if (strpbrk(field->text, DIGITS) && !field->text[strspn(field->text, DIGITS ".,+-eE ")])
      n_numeric++;
    else if (field->kind != GST_CUDA_MATRIX_FIELD_TEXT)
      n_fillers += field->kind != GST_CUDA_MATRIX_FIELD_EMPTY;
    else if (*field->text == '#' || (heading->end > 1 && !has_letter(field->text)))
      n_fillers++;
    else
      n_repeats += i > 0 && g_str_equal(field->text, field[-1].text) ? 2 : 0;
  }
  if (n_numeric == 0)
    return 2 * n_fillers > filled;
  return table->delimiter != GST_CUDA_MATRIX_SPACES ||
         2 * (n_numeric + n_fillers + n_repeats) > filled;
}

static const gchar *first_text(const GstCudaMatrixRow *row) {
  guint i = row->first;
  while (i + 1 < row->end && row->fields[i].kind != GST_CUDA_MATRIX_FIELD_TEXT)
    i++;
  return row->fields[i].text;
}

gboolean gst_cuda_matrix_table_find_body(GstCudaMatrixTable *table, GstCudaMatrixRow *heading,
                                         GError **error) {
  GstFlowReturn flow;
  while ((flow = gst_cuda_matrix_table_next(table, error)) == GST_FLOW_OK) {
    if (begins_body(&table->row, heading))
      break;
    if (!gst_cuda_matrix_row_has_content(&table->row))
      continue;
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
        "\"%.40s\" is not a number; write NaN for a missing value, or delete the line if it is a "
        "heading",
        first_text(heading));
  if (flow == GST_FLOW_OK && table->row.line == 1 && gst_cuda_matrix_row_counts_up(&table->row, 0))
    table->n_counted = table->row.end;
  return flow == GST_FLOW_OK;
}

gboolean gst_cuda_matrix_table_check_comment(const GstCudaMatrixTable *table, guint width,
                                             GError **error) {
  const GstCudaMatrixRow *row = &table->row;
  if (!row->is_tight || row->n_fields != width || row->n_numbers == 0 || row->n_texts != 1 ||
      row->fields[0].kind != GST_CUDA_MATRIX_FIELD_TEXT ||
      strpbrk(row->fields[0].text, "abcdefghijklmnopqrstuvwxyz "))
    return TRUE;
  return GST_CUDA_MATRIX_ROW_FAIL(table, error,
                                  "it may be a comment, or a row that begins with a spreadsheet's "
                                  "error; write NaN for a missing value, or delete the line");
}

gboolean gst_cuda_matrix_table_take(GstCudaMatrixTable *table, guint column, gdouble *value,
                                    GError **error) {
  if (column >= table->row.n_fields)
    return GST_CUDA_MATRIX_ROW_FAIL(table, error, "it has no column %u", column + 1);
  const GstCudaMatrixField *field = &table->row.fields[column];
  if (field->kind == GST_CUDA_MATRIX_FIELD_TEXT)
    return GST_CUDA_MATRIX_ROW_FAIL(table, error, "\"%.40s\" in column %u is not a number",
                                    field->text, column + 1);
  note_mark(table, field); /* also of a row that began like a comment */
  GstCudaMatrixFirstNumber *sighting = &table->plain;
  if (field->kind > GST_CUDA_MATRIX_FIELD_PLAIN)
    sighting = field->kind < GST_CUDA_MATRIX_FIELD_COMMA ? &table->point : &table->comma;
  if (!isnan(field->value) && sighting->line == 0) {
    sighting->line = table->row.line;
    g_strlcpy(sighting->text, field->text, sizeof sighting->text);
  }
  if (isfinite(field->value) && table->row.line > 1) {
    table->has_later_number = TRUE;
    table->has_later_plain |= field->kind == GST_CUDA_MATRIX_FIELD_PLAIN;
  }
  *value = field->value;
  return TRUE;
}

static gboolean check_marks(const GstCudaMatrixTable *table, GError **error) {
  const GstCudaMatrixFirstNumber *point = &table->point, *comma = &table->comma;
  if (comma->line && point->line)
    return GST_CUDA_MATRIX_FAIL_AT(
        &table->lines, comma->line, error,
        "\"%s\" has a comma, but \"%s\" on line %" G_GINT64_FORMAT
        " has a point; save the numbers with one decimal mark and no thousands separators",
        comma->text, point->text, point->line);
  /* Spreadsheets use semicolons or tabs where the comma is decimal and the point marks thousands;
   * but they then write no point in numbers below 1000. */
  const GstCudaMatrixFirstNumber *doubt = NULL;
  if (table->delimiter != ';' && comma->line && !table->commas_are_decimal)
    doubt = comma;
  if (strchr(";\t|", table->delimiter) && point->line && !table->points_are_decimal &&
      table->plain.line)
    doubt = point;
  return !doubt ||
         GST_CUDA_MATRIX_FAIL_AT(
             &table->lines, doubt->line, error,
             "the mark in \"%s\" may stand for decimals or for thousands; save "
             "the table with commas between cells, a decimal point and no thousands separators",
             doubt->text);
}

gboolean gst_cuda_matrix_table_finish(const GstCudaMatrixTable *table, GError **error) {
  /* pandas does not write spaces unasked, and a lone 0 stands out only above fractions. */
  gboolean is_like_pandas = table->delimiter != GST_CUDA_MATRIX_SPACES && table->n_counted > 1;
  if (table->n_counted && table->has_later_number && (is_like_pandas || !table->has_later_plain))
    return GST_CUDA_MATRIX_FAIL_AT(
        &table->lines, (gint64)1, error,
        "its numbers count from 0, so it may be pandas' heading or data; delete it if it is a "
        "heading, and if it is data, write its 0 as 0.0");
  return check_marks(table, error);
}
