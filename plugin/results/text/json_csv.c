/* A table's line is planned once for each frame: the text that all its rows share, which includes
 * every column that does not vary, and between that the columns that do. Rows are then written a
 * piece at a time, into room that is sure to suffice. */
#include "plugin/results/text/json_csv.h"

#include "cpu/workers.h"

enum {
  NUMBERS_PER_PIECE = 8192, /* some 50 microseconds of work, and text that stays in the cache */
  FEWEST_SHARED_PIECES = 4,
  LONGEST_ESCAPE = 6, /* \u0001 */
  SHORT_COPY = 16,    /* shared text up to this size is copied in one move, and so overshoots */
};

typedef struct {
  const gchar *shared; /* the text that comes first */
  gsize size;
  const CudaMatrixColumn *column; /* NULL in a line's last step */
  const gint64 *wholes;           /* its values, where it has an int64 in every row */
} Step;

struct GstCudaMatrixLineWriter {
  gboolean json;
  guint threads;
  CmWorkers *workers; /* from the first large table on */
  GPtrArray *pieces;  /* the GStrings that they fill */

  /* Of the table being written. */
  GString *shared;
  GArray *steps;
  const gchar *absent;
  gint64 n_rows, rows_per_piece;
};

/* Unicode's own line ends are legal in JSON, but some readers split lines at them. */
static gboolean needs_json_escape(gunichar character) {
  return character < ' ' || character == 0x85 || character == 0x2028 || character == 0x2029;
}

static gchar *put_json_escaped(gchar *out, const gchar *text) {
  for (; *text; text = g_utf8_next_char(text)) {
    gunichar character = g_utf8_get_char(text);
    if (character == '"' || character == '\\')
      *out++ = '\\';
    out += needs_json_escape(character) ? g_snprintf(out, LONGEST_ESCAPE + 1, "\\u%04x", character)
                                        : g_unichar_to_utf8(character, out);
  }
  return out;
}

static gchar *put_csv_escaped(gchar *out, const gchar *text) {
  /* Quotes do not stop a spreadsheet from running a cell as a formula; an apostrophe does. */
  gchar first = text[strspn(text, " \t\r\n")];
  if (first && strchr("=+-@", first))
    *out++ = '\'';
  for (; *text; text++) {
    if (*text == '"')
      *out++ = '"';
    *out++ = *text;
  }
  return out;
}

/* NULL, with some bytes written, unless the text is a letter and then letters, digits and _. */
static gchar *put_identifier(gchar *out, const gchar *text) {
  if (!g_ascii_isalpha(*text))
    return NULL;
  while (g_ascii_isalnum(*text) || *text == '_')
    *out++ = *text++;
  return *text ? NULL : out;
}

static gchar *put_text(gchar *out, gboolean json, const gchar *text) {
  *out = '"';
  gchar *end = put_identifier(out + json, text);
  if (end && !json)
    return end;
  if (!end) {
    g_autofree gchar *mended = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    *out = '"';
    end = (json ? put_json_escaped : put_csv_escaped)(out + 1, mended ? mended : text);
  }
  *end = '"';
  return end + 1;
}

static gchar *put_array(gchar *out, gboolean json, const CudaMatrixColumn *column, gint64 row) {
  if (json)
    *out++ = '[';
  for (gint64 i = column->offsets[row]; i < column->offsets[row + 1]; i++) {
    if (i > column->offsets[row])
      *out++ = json ? ',' : ' ';
    gchar *end = gst_cuda_matrix_put_number(out, column, i);
    out = end ? end : g_stpcpy(out, json ? "null" : "nan");
  }
  if (json)
    *out++ = ']';
  return out;
}

static inline gchar *put_cell(gchar *out, const GstCudaMatrixLineWriter *writer,
                              const CudaMatrixColumn *column, gint64 row) {
  gchar *end;
  if (!cuda_matrix_column_has(column, row))
    end = NULL;
  else if (column->type < CUDA_MATRIX_TEXT)
    end = gst_cuda_matrix_put_number(out, column, row);
  else if (column->type == CUDA_MATRIX_TEXT)
    end = put_text(out, writer->json, cuda_matrix_column_get_string(column, row));
  else
    end = put_array(out, writer->json, column, row);
  return end ? end : g_stpcpy(out, writer->absent);
}

/* The most that some rows of a column can take. */
static gsize room_for(const CudaMatrixColumn *column, gint64 first, gint64 end) {
  gsize room = (gsize)(end - first) * CM_DECIMAL_SIZE;
  if (column->type > CUDA_MATRIX_TEXT)
    room += (gsize)(column->offsets[end] - column->offsets[first]) * (CM_DECIMAL_SIZE + 1);
  for (gint64 row = first; column->type == CUDA_MATRIX_TEXT && row < end; row++) {
    if (cuda_matrix_column_has(column, row)) {
      const gint64 *bounds = column->offsets + ((const gint32 *)column->values)[row];
      room += (gsize)(bounds[1] - bounds[0]) * LONGEST_ESCAPE;
    }
  }
  return room;
}

/* Returns where the room begins; keep_until() gives back what was not used. */
static gchar *make_room(GString *text, gsize room) {
  gsize length = text->len;
  return g_string_set_size(text, length + room)->str + length;
}

static void keep_until(GString *text, const gchar *end) {
  g_string_truncate(text, (gsize)(end - text->str));
}

static gsize room_for_text(const gchar *text) {
  return (strlen(text) + 1) * LONGEST_ESCAPE;
}

void gst_cuda_matrix_csv_append_header(GString *out, const GPtrArray *names) {
  for (guint i = 0; i < names->len; i++) {
    keep_until(out,
               put_text(make_room(out, room_for_text(names->pdata[i])), FALSE, names->pdata[i]));
    g_string_append_c(out, i + 1 < names->len ? ',' : '\n');
  }
}

static gboolean is_validity_uniform(const CudaMatrixColumn *column) {
  gboolean present = cuda_matrix_column_has(column, 0);
  for (gint64 byte = 0; byte < column->n_rows / 8; byte++)
    if (column->validity[byte] != (present ? 0xff : 0))
      return FALSE;
  for (gint64 row = column->n_rows / 8 * 8; row < column->n_rows; row++)
    if (cuda_matrix_column_has(column, row) != present)
      return FALSE;
  return TRUE;
}

static gboolean varies(const CudaMatrixColumn *column) {
  gint64 rows = column->n_rows;
  if (rows <= 1 || column->type > CUDA_MATRIX_TEXT)
    return rows > 1;
  const guint8 *values = column->values;
  gsize size = column->type == CUDA_MATRIX_TEXT ? sizeof(gint32) : sizeof(gint64);
  return memcmp(values, values + size, (gsize)(rows - 1) * size) != 0 ||
         !is_validity_uniform(column);
}

static const gchar *end_step(GstCudaMatrixLineWriter *writer, const gchar *start, const gchar *end,
                             const CudaMatrixColumn *column) {
  gboolean whole = column && column->type == CUDA_MATRIX_INT64 &&
                   cuda_matrix_column_has(column, 0) && is_validity_uniform(column);
  Step step = {start, (gsize)(end - start), column, whole ? column->values : NULL};
  g_array_append_val(writer->steps, step);
  return end;
}

static gsize room_for_line(const GstCudaMatrixRows *rows, gboolean json) {
  gsize room = SHORT_COPY + sizeof "{}\n";
  for (const GstCudaMatrixTextField *field = rows->fields; field < rows->fields + rows->n_fields;
       field++)
    room += (json ? room_for_text(field->name) : 0) + (field->text ? strlen(field->text) : 0) +
            room_for(&field->column, 0, 1) + sizeof ",:";
  return room;
}

static void plan_line(GstCudaMatrixLineWriter *writer, const GstCudaMatrixRows *rows) {
  gboolean json = writer->json;
  gchar *out = make_room(g_string_truncate(writer->shared, 0), room_for_line(rows, json));
  const gchar *start = out;
  gint64 numbers = 1;
  g_array_set_size(writer->steps, 0);
  /* Readers skip an empty line, which one empty cell would make. */
  writer->absent = json ? "null" : rows->n_fields == 1 ? "\"\"" : "";
  for (guint i = 0; i < rows->n_fields; i++) {
    const GstCudaMatrixTextField *field = &rows->fields[i];
    const CudaMatrixColumn *column = &field->column;
    if (json || i > 0)
      *out++ = i > 0 ? ',' : '{';
    if (json) {
      out = put_text(out, TRUE, field->name);
      *out++ = ':';
    }
    if (field->text) {
      out = json ? put_text(out, TRUE, field->text) : g_stpcpy(out, field->text);
    } else if (varies(column)) {
      start = end_step(writer, start, out, column);
      numbers += column->type > CUDA_MATRIX_TEXT ? column->count / column->n_rows : 1;
    } else {
      out = put_cell(out, writer, column, 0);
    }
  }
  out = g_stpcpy(out, json ? "}\n" : "\n");
  end_step(writer, start, out, NULL);
  keep_until(writer->shared, out + SHORT_COPY);
  writer->n_rows = rows->table.n_rows;
  writer->rows_per_piece = MAX(1, NUMBERS_PER_PIECE / numbers);
}

static void append_piece(const GstCudaMatrixLineWriter *writer, gint64 piece, GString *text) {
  gint64 first = piece * writer->rows_per_piece;
  gint64 end = MIN(first + writer->rows_per_piece, writer->n_rows);
  const Step *steps = &g_array_index(writer->steps, Step, 0);
  gsize room = (gsize)(end - first) * writer->shared->len;
  for (const Step *step = steps; step->column; step++)
    room += room_for(step->column, first, end);
  gchar *out = make_room(text, room);
  for (gint64 row = first; row < end; row++) {
    for (const Step *step = steps;; step++) {
      memcpy(out, step->shared, SHORT_COPY);
      if (step->size > SHORT_COPY)
        memcpy(out, step->shared, step->size);
      out += step->size;
      if (step->wholes)
        out = cm_decimal_put_signed(out, step->wholes[row]);
      else if (step->column)
        out = put_cell(out, writer, step->column, row);
      else
        break;
    }
  }
  keep_until(text, out);
}

static void fill_piece(void *data, int64_t piece, int thread) {
  const GstCudaMatrixLineWriter *writer = data;
  append_piece(writer, piece, g_string_truncate(writer->pieces->pdata[piece], 0));
}

static gboolean has_help(GstCudaMatrixLineWriter *writer) {
  if (!writer->workers)
    writer->workers = cm_workers_new((int)writer->threads);
  return writer->workers && cm_workers_count(writer->workers) > 1;
}

void gst_cuda_matrix_line_writer_append(GstCudaMatrixLineWriter *writer,
                                        const GstCudaMatrixRows *rows, GString *out) {
  plan_line(writer, rows);
  gint64 pieces = (writer->n_rows + writer->rows_per_piece - 1) / writer->rows_per_piece;
  if (pieces < FEWEST_SHARED_PIECES || !has_help(writer)) {
    for (gint64 piece = 0; piece < pieces; piece++)
      append_piece(writer, piece, out);
    return;
  }
  while (writer->pieces->len < pieces)
    g_ptr_array_add(writer->pieces, g_string_new(NULL));
  cm_workers_run(writer->workers, pieces, fill_piece, writer);
  for (gint64 piece = 0; piece < pieces; piece++) {
    const GString *text = writer->pieces->pdata[piece];
    g_string_append_len(out, text->str, (gssize)text->len);
  }
}

static void free_text(gpointer text) {
  g_string_free(text, TRUE);
}

GstCudaMatrixLineWriter *gst_cuda_matrix_line_writer_new(gboolean json, guint threads) {
  GstCudaMatrixLineWriter *writer = g_new(GstCudaMatrixLineWriter, 1);
  *writer = (GstCudaMatrixLineWriter){.json = json,
                                      .threads = threads,
                                      .pieces = g_ptr_array_new_with_free_func(free_text),
                                      .shared = g_string_new(NULL),
                                      .steps = g_array_new(FALSE, FALSE, sizeof(Step))};
  return writer;
}

void gst_cuda_matrix_line_writer_free(GstCudaMatrixLineWriter *writer) {
  g_clear_pointer(&writer->workers, cm_workers_free);
  g_ptr_array_unref(writer->pieces);
  free_text(writer->shared);
  g_array_unref(writer->steps);
  g_free(writer);
}
