/* Lists of coordinates. */
#include <math.h>
#include <string.h>

#include "plugin/common/error.h"
#include "plugin/files/load.h"
#include "plugin/files/text/columns.h"
#include "plugin/files/text/table.h"

enum { MAX_TITLE_LINES = 10000 };

typedef struct {
  GstCudaMatrixTable table;
  GstCudaMatrixColumns columns;
  gint64 header_line; /* 0 for none */
  gint base;
  GArray *cells;
} List;

/* A line that names the two columns. A doubtful one may be a title or a remark that mentions them:
 * it is a comment, or is split at spaces or otherwise than the data. */
typedef struct {
  GstCudaMatrixColumns columns;
  gint64 line;
  GstCudaMatrixLineMark after;
  gboolean doubtful;
} Header;

static gboolean read_header(const GstCudaMatrixTable *table, Header *header) {
  static const gchar others[] = {',', ';', GST_CUDA_MATRIX_SPACES};
  g_auto(GstCudaMatrixRow) row = {0};
  Header found = {.line = table->row.line, .after = table->lines.at};
  gboolean named =
      gst_cuda_matrix_columns_from_header(&table->row, table->delimiter, &found.columns);
  found.doubtful = !named || table->row.is_comment || table->delimiter == GST_CUDA_MATRIX_SPACES;
  for (gsize i = 0; !named && i < G_N_ELEMENTS(others); i++) {
    gst_cuda_matrix_row_split(&row, table->lines.text->str, others[i]);
    named = gst_cuda_matrix_columns_from_header(&row, others[i], &found.columns);
  }
  /* A remark under a true header does not replace it. */
  if (named && !(header->line && !header->doubtful && found.doubtful))
    *header = found;
  return named;
}

static gboolean is_number(const GstCudaMatrixRow *row, guint column) {
  return column < row->n_fields && gst_cuda_matrix_field_is_number(&row->fields[column]);
}

static gboolean leads(const GstCudaMatrixColumns *columns) {
  return MAX(columns->x, columns->y) == 1;
}

/* R writes the rows' names in quotes, with no heading above them. */
static gboolean has_row_names(const GstCudaMatrixRow *row, const GstCudaMatrixColumns *columns) {
  return row->end == columns->count + 1 && row->fields[0].quoted && !row->fields[1].quoted;
}

/* Leaves `header->line` 0 where there is none. */
static gboolean find_header(GstCudaMatrixTable *table, Header *header, GError **error) {
  const GstCudaMatrixRow *row = &table->row;
  GstCudaMatrixColumns *columns = &header->columns;
  GstFlowReturn flow;
  while ((flow = gst_cuda_matrix_table_next(table, error)) == GST_FLOW_OK &&
         row->line <= MAX_TITLE_LINES) {
    if (read_header(table, header) || !gst_cuda_matrix_row_has_content(row))
      continue;
    if ((header->line && is_number(row, columns->x) && is_number(row, columns->y)) ||
        (row->n_numbers >= 2 && row->n_texts == 0))
      break;
  }
  if (flow != GST_FLOW_OK || !header->line)
    return flow != GST_FLOW_ERROR;
  if (has_row_names(row, columns))
    *columns = (GstCudaMatrixColumns){columns->x + 1, columns->y + 1, row->end, columns->repeats};
  else if (header->doubtful && row->n_fields != columns->count && !leads(columns))
    header->line = 0;
  return TRUE;
}

/* A heading of a word or two for each column, as against a title with a comma in it. */
static gboolean names_columns(const GstCudaMatrixTable *table, const GstCudaMatrixRow *heading) {
  for (guint i = 0; i < heading->end; i++) {
    if (strchr(heading->fields[i].text, ' ') != strrchr(heading->fields[i].text, ' '))
      return FALSE;
  }
  return table->delimiter != GST_CUDA_MATRIX_SPACES && heading->end == table->row.end &&
         heading->n_texts >= 2;
}

static gboolean assume_columns(List *list, gboolean rows_first, GError **error) {
  GstCudaMatrixTable *table = &list->table;
  g_auto(GstCudaMatrixRow) heading = {0};
  if (!gst_cuda_matrix_table_find_body(table, &heading, error))
    return FALSE;
  if (names_columns(table, &heading))
    return GST_CUDA_MATRIX_FAIL_AT(
        &table->lines, heading.line, error,
        "the header does not say which columns are the coordinates; name them x and y, or row "
        "and col");
  guint first = MIN(table->row.first, MAX(table->row.n_fields, 2) - 2);
  list->columns = (GstCudaMatrixColumns){first + !!rows_first, first + !rows_first, 0, FALSE};
  table->lines.at = table->row_mark;
  return TRUE;
}

/* Leaves the table before its first row of coordinates. */
static gboolean choose_columns(List *list, gboolean rows_first, GError **error) {
  GstCudaMatrixTable *table = &list->table;
  GstCudaMatrixLineMark start = table->lines.at;
  Header header = {0};
  if (!find_header(table, &header, error))
    return FALSE;
  table->lines.at = header.line ? header.after : start;
  if (!header.line)
    return assume_columns(list, rows_first, error);
  if (header.columns.repeats)
    return GST_CUDA_MATRIX_FAIL_AT(&table->lines, header.line, error,
                                   "the header names a coordinate twice; rename one column");
  list->columns = header.columns;
  list->header_line = header.line;
  return TRUE;
}

static gboolean check_width(const List *list, GError **error) {
  const GstCudaMatrixTable *table = &list->table;
  const GstCudaMatrixRow *row = &table->row;
  if (!list->header_line && row->n_numbers > 2)
    return GST_CUDA_MATRIX_ROW_FAIL(
        table, error,
        "it has %u numbers, and no header says which two are the coordinates; add one with x and y",
        row->n_numbers);
  /* Between spaces an empty cell cannot be seen, and shifts those after it. */
  gboolean shifted = table->delimiter == GST_CUDA_MATRIX_SPACES && row->end < list->columns.count &&
                     !leads(&list->columns);
  if (list->header_line && (row->end > list->columns.count || shifted))
    return GST_CUDA_MATRIX_ROW_FAIL(
        table, error, "it has %u columns, but the header on line %" G_GINT64_FORMAT " has %u",
        row->end, list->header_line, list->columns.count);
  return TRUE;
}

/* The header again, where files were joined; or, straight under it, a row of units. */
static gboolean is_heading(const List *list) {
  const GstCudaMatrixRow *row = &list->table.row;
  GstCudaMatrixColumns named;
  if (!list->header_line || row->n_numbers > 0)
    return FALSE;
  if (gst_cuda_matrix_columns_from_header(row, list->table.delimiter, &named))
    return named.x == list->columns.x && named.y == list->columns.y;
  for (guint i = 0; i < row->end; i++) {
    if (strpbrk(row->fields[i].text, "0123456789"))
      return FALSE;
  }
  return row->line == list->header_line + 1;
}

/* Spreadsheets and ImageJ put such rows under a table, with numbers in every column. */
static gboolean check_not_summary(const GstCudaMatrixTable *table, GError **error) {
  static const gchar *const labels[] = {"total", "sum", "mean", "average"};
  const GstCudaMatrixRow *row = &table->row;
  for (guint column = 0; row->n_texts > 0 && column < MIN(row->end, 2); column++) {
    for (gsize i = 0; i < G_N_ELEMENTS(labels); i++) {
      if (g_ascii_strcasecmp(row->fields[column].text, labels[i]) == 0)
        return GST_CUDA_MATRIX_ROW_FAIL(
            table, error, "the row \"%s\" may be a summary and no point; delete or rename it",
            row->fields[column].text);
    }
  }
  return TRUE;
}

static gboolean add_cell(List *list, GError **error) {
  GstCudaMatrixTable *table = &list->table;
  gdouble x, y;
  if (!check_width(list, error) || !check_not_summary(table, error) ||
      !gst_cuda_matrix_table_take(table, list->columns.x, &x, error) ||
      !gst_cuda_matrix_table_take(table, list->columns.y, &y, error))
    return FALSE;
  if (isnan(x) || isnan(y)) {
    GST_WARNING("Line %" G_GINT64_FORMAT " of %s lacks a coordinate, and is left out",
                table->row.line, table->lines.input->path);
    return TRUE;
  }
  x = rint(x) - list->base;
  y = rint(y) - list->base;
  if (fmin(x, y) < G_MININT32 || fmax(x, y) > G_MAXINT32)
    return GST_CUDA_MATRIX_ROW_FAIL(table, error, "the coordinate %.40s, %.40s is beyond any frame",
                                    table->row.fields[list->columns.x].text,
                                    table->row.fields[list->columns.y].text);
  if (list->cells->len == GST_CUDA_MATRIX_MAX_LISTED_CELLS)
    return GST_CUDA_MATRIX_ROW_FAIL(table, error,
                                    "the list is past the limit of %d coordinates; use a mask",
                                    GST_CUDA_MATRIX_MAX_LISTED_CELLS);
  CmCell cell = {(gint32)x, (gint32)y};
  g_array_append_val(list->cells, cell);
  return TRUE;
}

static gboolean read_list(List *list, GstCudaMatrixInput *input, gboolean rows_first,
                          GError **error) {
  GstCudaMatrixTable *table = &list->table;
  GstFlowReturn flow;
  if (input->is_pipe)
    return gst_cuda_matrix_input_fail(input, error, "it is not a regular file");
  if (!gst_cuda_matrix_table_open(table, input, error) || !choose_columns(list, rows_first, error))
    return FALSE;
  while ((flow = gst_cuda_matrix_table_next(table, error)) == GST_FLOW_OK) {
    if (gst_cuda_matrix_row_has_content(&table->row) && !is_heading(list) && !add_cell(list, error))
      return FALSE;
  }
  if (flow == GST_FLOW_EOS && list->cells->len == 0)
    return gst_cuda_matrix_input_fail(input, error, "it lists no coordinates");
  return flow == GST_FLOW_EOS && gst_cuda_matrix_table_check_marks(table, error);
}

GArray *gst_cuda_matrix_load_cells(const gchar *path, gboolean rows_first, gint base,
                                   GError **error) {
  g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(CmCell));
  List list = {.base = base, .cells = cells};
  GstCudaMatrixInput input;
  gboolean ok = gst_cuda_matrix_input_open(&input, path, -1, error) &&
                read_list(&list, &input, rows_first, error);
  gst_cuda_matrix_table_clear(&list.table);
  gst_cuda_matrix_input_clear(&input);
  return ok ? g_steal_pointer(&cells) : NULL;
}
