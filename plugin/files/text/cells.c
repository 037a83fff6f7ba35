#include "plugin/files/text/cells.h"

#include <math.h>
#include <string.h>

#include "plugin/common/error.h"
#include "plugin/files/text/columns.h"
#include "plugin/files/text/labels.h"

enum { MAX_TITLE_LINES = 10000 };

typedef struct {
  GstCudaMatrixTable table;
  GstCudaMatrixColumns columns;
  gint64 header_line; /* 0 for none */
  GstCudaMatrixOrder order;
  gint base;
  GstCudaMatrixLabels labels;
  GArray *cells;
  gint64 left_out;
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

/* Such as "#1,3,5" under "name,x,y". */
static gboolean is_marked_point(const GstCudaMatrixRow *row, const GstCudaMatrixColumns *columns) {
  return row->is_tight && MIN(columns->x, columns->y) > 0 && is_number(row, columns->x) &&
         is_number(row, columns->y);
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
    if (header->line && is_marked_point(row, columns))
      break;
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

static gboolean assume_columns(List *list, GError **error) {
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
  gboolean rows_first = list->order == GST_CUDA_MATRIX_ORDER_RC;
  list->columns = (GstCudaMatrixColumns){first + rows_first, first + !rows_first, 0, FALSE};
  table->lines.at = table->row_mark;
  return TRUE;
}

/* Leaves the table before its first row of coordinates. */
static gboolean choose_columns(List *list, GError **error) {
  GstCudaMatrixTable *table = &list->table;
  GstCudaMatrixLineMark start = table->lines.at;
  Header header = {0};
  if (!find_header(table, &header, error))
    return FALSE;
  table->lines.at = header.line ? header.after : start;
  if (!header.line)
    return assume_columns(list, error);
  if (header.columns.repeats)
    return GST_CUDA_MATRIX_FAIL_AT(&table->lines, header.line, error,
                                   "the header names a coordinate twice; rename one column");
  gboolean rows_first = header.columns.y < header.columns.x;
  if (list->order == (rows_first ? GST_CUDA_MATRIX_ORDER_XY : GST_CUDA_MATRIX_ORDER_RC))
    return GST_CUDA_MATRIX_FAIL_AT(
        &table->lines, header.line, error,
        "the header has %s, but order=%s says the opposite; leave out order, or correct the header",
        rows_first ? "y (the row) before x (the column)" : "x (the column) before y (the row)",
        rows_first ? "xy" : "rc");
  list->columns = header.columns;
  list->header_line = header.line;
  return TRUE;
}

static gboolean check_width(const List *list, GError **error) {
  const GstCudaMatrixTable *table = &list->table;
  const GstCudaMatrixRow *row = &table->row;
  gboolean has_third = FALSE;
  for (guint i = 0; !list->header_line && i < row->end; i++)
    has_third |= i != list->columns.x && i != list->columns.y && !isnan(row->fields[i].value);
  if (has_third)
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

static gboolean add_cell(List *list, GError **error) {
  GstCudaMatrixTable *table = &list->table;
  gdouble x, y;
  if (!check_width(list, error) ||
      !gst_cuda_matrix_labels_check(&list->labels, table, MIN(list->columns.x, list->columns.y),
                                    error) ||
      !gst_cuda_matrix_table_take(table, list->columns.x, &x, error) ||
      !gst_cuda_matrix_table_take(table, list->columns.y, &y, error))
    return FALSE;
  if (isnan(x) || isnan(y)) {
    list->left_out++;
    GST_DEBUG("Line %" G_GINT64_FORMAT " of %s lacks a coordinate, and is left out",
              table->row.line, table->lines.input->path);
    return TRUE;
  }
  x = rint(x) - list->base;
  y = rint(y) - list->base;
  if (fmin(x, y) < G_MININT32 || fmax(x, y) > G_MAXINT32)
    return GST_CUDA_MATRIX_ROW_FAIL(table, error, "the coordinate %.40s, %.40s is beyond any frame",
                                    table->row.fields[list->columns.x].text,
                                    table->row.fields[list->columns.y].text);
  if (list->cells->len == GST_CUDA_MATRIX_MAX_CELLS_IN_LISTS)
    return GST_CUDA_MATRIX_ROW_FAIL(table, error,
                                    "the list is past the limit of %d coordinates; use a mask",
                                    GST_CUDA_MATRIX_MAX_CELLS_IN_LISTS);
  CmCell cell = {(gint32)x, (gint32)y};
  g_array_append_val(list->cells, cell);
  return TRUE;
}

static gboolean take_row(List *list, GError **error) {
  const GstCudaMatrixRow *row = &list->table.row;
  if (row->is_comment && !is_marked_point(row, &list->columns))
    return list->cells->len == 0 ||
           gst_cuda_matrix_table_check_comment(&list->table, MAX(list->columns.count, 2), error);
  return row->end == 0 || is_heading(list) || add_cell(list, error);
}

static gboolean read_list(List *list, GstCudaMatrixInput *input, GError **error) {
  GstCudaMatrixTable *table = &list->table;
  GstFlowReturn flow;
  if (input->is_pipe)
    return gst_cuda_matrix_input_fail(input, error, "it is not a regular file");
  if (!gst_cuda_matrix_table_open(table, input, error) || !choose_columns(list, error))
    return FALSE;
  while ((flow = gst_cuda_matrix_table_next(table, error)) == GST_FLOW_OK) {
    if (!take_row(list, error))
      return FALSE;
  }
  if (flow == GST_FLOW_EOS && list->cells->len == 0)
    return gst_cuda_matrix_input_fail(input, error, "it lists no coordinates");
  return flow == GST_FLOW_EOS && gst_cuda_matrix_table_finish(table, error);
}

GArray *gst_cuda_matrix_read_cells(const gchar *path, GstCudaMatrixOrder order, gint base,
                                   gint64 *left_out, GError **error) {
  g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(CmCell));
  List list = {.order = order, .base = base, .cells = cells};
  GstCudaMatrixInput input;
  gboolean ok =
      gst_cuda_matrix_input_open(&input, path, -1, error) && read_list(&list, &input, error);
  gst_cuda_matrix_table_clear(&list.table);
  gst_cuda_matrix_input_clear(&input);
  *left_out = list.left_out;
  return ok ? g_steal_pointer(&cells) : NULL;
}
