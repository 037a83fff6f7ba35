#include "plugin/results/text/encoder.h"

#include "plugin/common/error.h"
#include "plugin/results/declarations.h"
#include "plugin/results/text/aligned.h"
#include "plugin/results/text/influx.h"
#include "plugin/results/text/json_csv.h"
#include "plugin/results/wall_time.h"

/* What is written of one element's tables. */
typedef struct {
  GPtrArray *names;
  gint *columns;        /* of each name; -1 where the element lacks it */
  const gchar *surplus; /* a field that the CSV header lacks */
} Source;

struct GstCudaMatrixEncoder {
  GstCudaMatrixTextFormat format;
  const GstCudaMatrixProjection *projection;
  GPtrArray *common; /* the names in every line; NULL where each element has its own */
  gboolean settled;  /* they can no longer grow */

  GValue declarations;
  GArray *sources, *rows; /* one of each for each of those */
  gint64 last_time, last_written_time;
  gchar time_text[GST_CUDA_MATRIX_WALL_TIME_SIZE];

  GstCudaMatrixLineWriter *lines;
  GArray *widths;
};

static GPtrArray *names_new(const GstCudaMatrixProjection *projection) {
  GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
  for (gchar **name = projection->fields; name && *name; name++)
    g_ptr_array_add(names, g_strdup(*name));
  if (!projection->fields && projection->wall_clock)
    g_ptr_array_add(names, g_strdup(GST_CUDA_MATRIX_TIME_FIELD));
  return names;
}

/* Adds the declared names that are missing; where `settled`, only returns the first of them. */
static const gchar *add_names(GPtrArray *names, const GstStructure *declaration, gboolean settled) {
  const GValue *fields = gst_structure_get_value(declaration, "fields");
  for (guint i = 0; i < gst_cuda_matrix_array_size(fields); i++) {
    const gchar *name = gst_cuda_matrix_array_string(fields, i);
    if (g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
      continue;
    if (settled)
      return name;
    g_ptr_array_add(names, g_strdup(name));
  }
  return NULL;
}

static void clear_source(gpointer source) {
  g_ptr_array_unref(((Source *)source)->names);
  g_free(((Source *)source)->columns);
}

static void clear_rows(gpointer rows) {
  g_free(((GstCudaMatrixRows *)rows)->fields);
}

static void bind_names(GstCudaMatrixEncoder *encoder, Source *source,
                       const GstStructure *declaration) {
  guint count = source->names->len;
  GstCudaMatrixRows rows = {.fields = g_new0(GstCudaMatrixTextField, count), .n_fields = count};
  source->columns = g_new0(gint, count);
  for (guint i = 0; i < count; i++) {
    const gchar *name = rows.fields[i].name = source->names->pdata[i];
    source->columns[i] = gst_cuda_matrix_declaration_find(declaration, name, NULL);
    if (encoder->projection->wall_clock && g_str_equal(name, GST_CUDA_MATRIX_TIME_FIELD))
      rows.fields[i].text = encoder->time_text;
  }
  g_array_append_val(encoder->rows, rows);
}

static void follow_declarations(GstCudaMatrixEncoder *encoder, const GValue *declarations) {
  if (!gst_cuda_matrix_declarations_follow(&encoder->declarations, declarations))
    return;
  guint count = gst_cuda_matrix_array_size(declarations);
  GST_DEBUG("Laying out the fields of %u elements", count);
  g_array_set_size(encoder->sources, 0);
  g_array_set_size(encoder->rows, 0);
  for (guint i = 0; i < count; i++) {
    Source source = {.names = encoder->common ? g_ptr_array_ref(encoder->common)
                                              : names_new(encoder->projection)};
    if (!encoder->projection->fields)
      source.surplus = add_names(source.names, gst_cuda_matrix_array_structure(declarations, i),
                                 encoder->settled);
    g_array_append_val(encoder->sources, source);
  }
  for (guint i = 0; i < count; i++)
    bind_names(encoder, &g_array_index(encoder->sources, Source, i),
               gst_cuda_matrix_array_structure(declarations, i));
}

GstCudaMatrixEncoder *gst_cuda_matrix_encoder_new(GstCudaMatrixTextFormat format,
                                                  const GstCudaMatrixProjection *projection) {
  gboolean has_header =
      format == GST_CUDA_MATRIX_TEXT_CSV || format == GST_CUDA_MATRIX_TEXT_ALIGNED;
  GstCudaMatrixEncoder *encoder = g_new(GstCudaMatrixEncoder, 1);
  *encoder = (GstCudaMatrixEncoder){
      .format = format,
      .projection = projection,
      .common = has_header ? names_new(projection) : NULL,
      .sources = g_array_new(FALSE, FALSE, sizeof(Source)),
      .rows = g_array_new(FALSE, FALSE, sizeof(GstCudaMatrixRows)),
      .last_time = G_MAXINT64,
      .lines = gst_cuda_matrix_line_writer_new(!has_header, projection->threads),
      .widths = g_array_new(FALSE, FALSE, sizeof(guint)),
  };
  g_array_set_clear_func(encoder->sources, clear_source);
  g_array_set_clear_func(encoder->rows, clear_rows);
  return encoder;
}

void gst_cuda_matrix_encoder_free(GstCudaMatrixEncoder *encoder) {
  g_clear_pointer(&encoder->common, g_ptr_array_unref);
  g_value_unset(&encoder->declarations);
  g_array_unref(encoder->sources);
  g_array_unref(encoder->rows);
  gst_cuda_matrix_line_writer_free(encoder->lines);
  g_array_unref(encoder->widths);
  g_free(encoder);
}

void gst_cuda_matrix_encoder_append_header(GstCudaMatrixEncoder *encoder,
                                           const GValue *declarations, GString *out) {
  if (encoder->format != GST_CUDA_MATRIX_TEXT_CSV)
    return;
  follow_declarations(encoder, declarations);
  encoder->settled = TRUE;
  gst_cuda_matrix_csv_append_header(out, encoder->common);
}

static gboolean map_rows(const Source *source, GstCudaMatrixRows *rows, GstBuffer *frame,
                         guint index, GError **error) {
  if (!gst_cuda_matrix_require_table(&rows->table, frame, index, error))
    return FALSE;
  if (source->surplus && rows->table.n_rows > 0)
    return GST_CUDA_MATRIX_FAIL(
        error, STREAM, ENCODE,
        "The field \"%s\" appeared after the CSV header was written, and has no column. "
        "Use format=jsonl, or name the only columns that you want in \"fields\".",
        source->surplus);
  for (guint i = 0; i < rows->n_fields; i++)
    if (source->columns[i] >= 0)
      rows->fields[i].column =
          cuda_matrix_table_nth_column(&rows->table, (guint)source->columns[i]);
  return TRUE;
}

/* A frame that repeats the time of the one before it would replace its points. */
static void append_points(GstCudaMatrixEncoder *encoder, const GstCudaMatrixRows *tables,
                          gint64 time, GString *out) {
  gboolean taken = time >= encoder->last_time && time <= encoder->last_written_time;
  encoder->last_time = time;
  encoder->last_written_time = gst_cuda_matrix_influx_append(
      out, tables, encoder->rows->len, taken ? encoder->last_written_time + 1 : time);
}

static void append_tables(GstCudaMatrixEncoder *encoder, const GstCudaMatrixRows *tables,
                          GstBuffer *frame, GString *out) {
  guint count = encoder->rows->len;
  if (encoder->format == GST_CUDA_MATRIX_TEXT_INFLUX) {
    append_points(encoder, tables, gst_cuda_matrix_wall_time(frame), out);
    return;
  }
  if (encoder->projection->wall_clock)
    gst_cuda_matrix_wall_time_text(gst_cuda_matrix_wall_time(frame), encoder->time_text);
  if (encoder->format == GST_CUDA_MATRIX_TEXT_ALIGNED) {
    gst_cuda_matrix_aligned_append(out, encoder->common, encoder->widths, tables, count);
    return;
  }
  for (guint i = 0; i < count; i++)
    if (tables[i].table.n_rows > 0)
      gst_cuda_matrix_line_writer_append(encoder->lines, &tables[i], out);
}

gboolean gst_cuda_matrix_encoder_append_records(GstCudaMatrixEncoder *encoder, GstBuffer *frame,
                                                GString *out, GError **error) {
  follow_declarations(encoder, gst_cuda_matrix_declarations_of(frame));
  GstCudaMatrixRows *tables = (gpointer)encoder->rows->data;
  gboolean mapped = TRUE, any_row = FALSE;
  for (guint i = 0; mapped && i < encoder->rows->len; i++) {
    mapped = map_rows(&g_array_index(encoder->sources, Source, i), &tables[i], frame, i, error);
    any_row |= tables[i].table.n_rows > 0;
  }
  if (mapped && any_row)
    append_tables(encoder, tables, frame, out);
  for (guint i = 0; i < encoder->rows->len; i++)
    cuda_matrix_table_unmap(&tables[i].table);
  return mapped;
}
