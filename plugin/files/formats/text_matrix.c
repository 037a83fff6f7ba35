/* A text table of numbers, as one frame of float64. It is read twice: to measure, and to fill. */
#include <math.h>

#include "plugin/files/format.h"
#include "plugin/files/text/labels.h"

/* Columns and rows, each from the first to the one past the last. */
typedef struct {
  gint64 left, right, top, bottom;
} Box;

typedef struct {
  GstCudaMatrixTable table;
  GstCudaMatrixLineMark body; /* its rows count from here, comments left out */
  guint n_names;              /* 1 where the first column names the rows */
  guint n_headed;             /* the columns under a heading of a name for each, or 0 */
  gint64 short_heading_line;  /* of a heading with one name fewer than the columns, or 0 */
  Box box;
} State;

typedef struct {
  Box filled; /* around all numbers */
  gint64 n_rows, n_numbers, n_filled_rows;
  gint64 width; /* of the first row with numbers, with its empty fields */
  gint64 blank_line, ragged_line, ragged_width;
  gboolean has_named_blank;     /* a row with a name and no numbers, which is no margin */
  gint64 first_line, n_counted; /* rows whose first cell is one more than that of the row above */
  gdouble above;
  gboolean lacks_corner;
  GstCudaMatrixLabels labels;
} Survey;

static gboolean recognises(const guint8 *head, gsize size) {
  g_auto(GStrv) lines = gst_cuda_matrix_head_lines(head, size);
  return lines != NULL;
}

/* In a column of names, #1 is a name. */
static gboolean is_row(const State *state) {
  const GstCudaMatrixRow *row = &state->table.row;
  return !row->is_comment ||
         (state->n_names && row->is_tight && row->n_numbers > 0 && row->n_fields > 1 &&
          row->n_texts == (row->fields[0].kind == GST_CUDA_MATRIX_FIELD_TEXT));
}

static GstFlowReturn next_row(State *state, GError **error) {
  GstFlowReturn flow;
  do
    flow = gst_cuda_matrix_table_next(&state->table, error);
  while (flow == GST_FLOW_OK && !is_row(state));
  return flow;
}

/* pandas heads an unnamed table ",0,1,2", and numbers or names its rows. */
static gboolean skip_numbered_heading(State *state) {
  const GstCudaMatrixRow *row = &state->table.row;
  return gst_cuda_matrix_row_counts_up(row, 1) && next_row(state, NULL) == GST_FLOW_OK &&
         (row->fields[0].value == 0 || row->fields[0].kind == GST_CUDA_MATRIX_FIELD_TEXT);
}

static gboolean find_body(State *state, GError **error) {
  GstCudaMatrixTable *table = &state->table;
  const GstCudaMatrixRow *row = &table->row;
  g_auto(GstCudaMatrixRow) heading = {0};
  GstCudaMatrixLineMark start = table->lines.at;
  if (!gst_cuda_matrix_table_find_body(table, &heading, error))
    return FALSE;
  state->n_names = gst_cuda_matrix_row_is_named(row, &heading);
  state->n_headed = heading.n_texts > 1 && heading.n_fields == row->n_fields ? heading.end : 0;
  if (!state->n_names && heading.n_texts > 0 && heading.n_texts == heading.n_fields &&
      heading.n_fields + 1 == row->end)
    state->short_heading_line = heading.line;
  state->body = start;
  if (!state->n_names && skip_numbered_heading(state)) {
    state->n_names = 1;
    state->body = table->row_mark;
  } else if (heading.end > 0) { /* rows of empty cells after the heading belong to the body */
    table->lines.at = start;
    while (next_row(state, NULL) == GST_FLOW_OK && row->line <= heading.line)
      continue;
    state->body = table->row_mark;
  }
  table->lines.at = state->body;
  return TRUE;
}

/* Whether the numbers after the first cell all rise or all fall, as the labels of an axis do. */
static gboolean is_in_order(const GstCudaMatrixRow *row) {
  guint n_rises = 0, n_falls = 0;
  for (guint x = 2; x < row->end; x++) {
    n_rises += row->fields[x].value > row->fields[x - 1].value;
    n_falls += row->fields[x].value < row->fields[x - 1].value;
  }
  return MAX(n_rises, n_falls) + 2 == row->end;
}

static gboolean survey_row(State *state, Survey *survey, GError **error) {
  const GstCudaMatrixRow *row = &state->table.row;
  Box *filled = &survey->filled;
  if (!is_row(state))
    return gst_cuda_matrix_table_check_comment(&state->table, (guint)survey->width, error);
  if (row->end > 0 &&
      !gst_cuda_matrix_labels_check(&survey->labels, &state->table, state->n_names, error))
    return FALSE;
  gint64 y = survey->n_rows++, before = survey->n_numbers;
  for (guint x = MAX(row->first, state->n_names); x < row->end; x++) {
    gdouble value;
    if (!gst_cuda_matrix_table_take(&state->table, x, &value, error))
      return FALSE;
    if (row->fields[x].kind == GST_CUDA_MATRIX_FIELD_EMPTY)
      continue;
    *filled = (Box){MIN(filled->left, x), MAX(filled->right, x + 1), MIN(filled->top, y), y + 1};
    survey->n_numbers++;
  }
  if (survey->n_numbers == before) {
    survey->has_named_blank |= row->end > 0;
    if (before > 0 && !survey->blank_line)
      survey->blank_line = row->line;
    return TRUE;
  }
  if (survey->n_filled_rows++ == 0) {
    survey->width = row->n_fields;
    survey->first_line = row->line;
    survey->lacks_corner =
        row->first == 1 && !state->n_names && !state->n_headed && is_in_order(row);
    survey->above = row->fields[0].value == 0 ? -1 : 0;
  }
  survey->n_counted += row->fields[0].kind == GST_CUDA_MATRIX_FIELD_PLAIN &&
                       row->fields[0].value == survey->above + 1;
  survey->above = row->fields[0].value;
  if (row->n_fields != survey->width && !survey->ragged_line) {
    survey->ragged_line = row->line;
    survey->ragged_width = row->n_fields;
  }
  return TRUE;
}

/* Fails where the first row or column may be labels that happen to be numbers. */
static gboolean check_edges(const State *state, const Survey *survey, GError **error) {
  const GstCudaMatrixLines *lines = &state->table.lines;
  if (survey->n_filled_rows < 2)
    return TRUE;
  if (state->short_heading_line && survey->n_counted == survey->n_filled_rows)
    return GST_CUDA_MATRIX_FAIL_AT(
        lines, state->short_heading_line, error,
        "it has a name fewer than there are columns, and the first column counts the rows; save "
        "the table without row names, or delete this line if that column is data");
  if (survey->lacks_corner && survey->n_numbers + 1 == survey->n_filled_rows * survey->width)
    return GST_CUDA_MATRIX_FAIL_AT(
        lines, survey->first_line, error,
        "only its first cell is empty, so this row and the first column may be labels; save the "
        "table without them, or write NaN in that cell");
  return TRUE;
}

/* Empty cells around a full block of numbers are a spreadsheet's margins. Where there are empty
 * cells among the numbers, that is how the table writes NaN, and they all count. */
static gboolean choose_box(State *state, const Survey *survey, GError **error) {
  const GstCudaMatrixLines *lines = &state->table.lines;
  const Box *filled = &survey->filled;
  if (survey->n_numbers == 0)
    return gst_cuda_matrix_input_fail(lines->input, error, "its table has no numbers");
  gboolean full = survey->n_numbers == survey->n_filled_rows * (filled->right - filled->left);
  if (!full && survey->ragged_line)
    return GST_CUDA_MATRIX_FAIL_AT(lines, survey->ragged_line, error,
                                   "it has %" G_GINT64_FORMAT
                                   " columns, but the first row has %" G_GINT64_FORMAT,
                                   survey->ragged_width, survey->width);
  if (!full || survey->has_named_blank ||
      (state->n_headed > filled->right && !survey->ragged_line)) {
    state->box = (Box){state->n_names, survey->width, 0, survey->n_rows};
    return TRUE;
  }
  if (survey->n_filled_rows < filled->bottom - filled->top)
    return GST_CUDA_MATRIX_FAIL_AT(
        lines, survey->blank_line, error,
        "its empty cells may be missing values or only a gap; write NaN there, or delete the row");
  state->box = *filled;
  return TRUE;
}

static gboolean next(GstCudaMatrixReader *reader, GError **error) {
  State *state = reader->state;
  Survey survey = {.filled = {.left = G_MAXINT64, .top = G_MAXINT64}};
  GstFlowReturn flow;
  if (reader->n_runs > 0)
    return TRUE;
  if (!gst_cuda_matrix_table_open(&state->table, &reader->input, error) || !find_body(state, error))
    return FALSE;
  while ((flow = gst_cuda_matrix_table_next(&state->table, error)) == GST_FLOW_OK) {
    if (!survey_row(state, &survey, error))
      return FALSE;
  }
  if (flow == GST_FLOW_ERROR || !choose_box(state, &survey, error) ||
      !check_edges(state, &survey, error) || !gst_cuda_matrix_table_finish(&state->table, error))
    return FALSE;
  const Box *box = &state->box;
  GstCudaMatrixShape shape = {CM_FLOAT64, box->right - box->left, box->bottom - box->top};
  if (shape.width * shape.height > gst_cuda_matrix_input_size(&reader->input))
    return GST_CUDA_MATRIX_FAIL_AT(&state->table.lines, survey.blank_line, error,
                                   "its empty rows are shorter than its rows of numbers");
  return gst_cuda_matrix_begin_run(reader, shape, 1, error);
}

static gboolean read_frame(GstCudaMatrixReader *reader, gint64 index, gpointer data,
                           GError **error) {
  State *state = reader->state;
  const GstCudaMatrixRow *row = &state->table.row;
  gdouble *cell = data;
  state->table.lines.at = state->body;
  for (gint64 y = 0; y < state->box.bottom; y++) {
    GstFlowReturn flow = next_row(state, error);
    if (flow == GST_FLOW_EOS)
      return GST_CUDA_MATRIX_READER_FAIL(reader, error, "it changed while it was being read");
    if (flow != GST_FLOW_OK)
      return FALSE;
    for (gint64 x = state->box.left; y >= state->box.top && x < state->box.right; x++)
      *cell++ = x < row->n_fields ? row->fields[x].value : NAN;
  }
  return TRUE;
}

static void clear(gpointer state) {
  gst_cuda_matrix_table_clear(&((State *)state)->table);
}

const GstCudaMatrixFileFormat gst_cuda_matrix_text_format = {
    .name = "text",
    .recognises = recognises,
    .state_size = sizeof(State),
    .next = next,
    .read = read_frame,
    .clear = clear,
};
