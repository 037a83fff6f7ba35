#include "plugin/files/writers/records.h"

#include "plugin/common/error.h"
#include "plugin/files/writers/hdf5_tables.h"
#include "plugin/results/declarations.h"
#include "plugin/results/wall_time.h"

struct GstCudaMatrixRecordWriter {
  GstCudaMatrixDestination *destination;
  GstCudaMatrixProjection projection;
  gboolean begun;

  /* Either text, */
  GstCudaMatrixEncoder *encoder;
  GString *unsent;
  /* or HDF5. */
  GstCudaMatrixHdf5Tables *tables;
};

/* Leaves a name without an extension automatic, and so a device or a pipe with any name. */
static gboolean choose_by_extension(const gchar *location, gint *format, GError **error) {
  static const struct {
    const gchar *extension;
    gint format;
  } known[] = {
      {".csv", GST_CUDA_MATRIX_TEXT_CSV},      {".jsonl", GST_CUDA_MATRIX_TEXT_JSONL},
      {".ndjson", GST_CUDA_MATRIX_TEXT_JSONL}, {".influx", GST_CUDA_MATRIX_TEXT_INFLUX},
      {".lp", GST_CUDA_MATRIX_TEXT_INFLUX},    {".txt", GST_CUDA_MATRIX_TEXT_ALIGNED},
      {".h5", GST_CUDA_MATRIX_RECORDS_HDF5},   {".hdf5", GST_CUDA_MATRIX_RECORDS_HDF5},
      {".nxs", GST_CUDA_MATRIX_RECORDS_HDF5},
  };
  const gchar *extension = location ? strrchr(location, '.') : NULL;
  if (!extension || strchr(extension, '/'))
    return TRUE;
  g_autoptr(GString) extensions = g_string_new(NULL);
  for (gsize i = 0; i < G_N_ELEMENTS(known); i++) {
    if (g_ascii_strcasecmp(extension, known[i].extension) == 0) {
      *format = known[i].format;
      return TRUE;
    }
    g_string_append_printf(extensions, " %s", known[i].extension);
  }
  if (g_file_test(location, G_FILE_TEST_EXISTS) && !g_file_test(location, G_FILE_TEST_IS_REGULAR))
    return TRUE;
  return GST_CUDA_MATRIX_REFUSE(
      error, "\"%s\" names no format of records. Set \"format\", or end the name in one of:%s",
      location, extensions->str);
}

static GstCudaMatrixDestination *open_destination(const GstCudaMatrixRecordSettings *settings,
                                                  gboolean hdf5, GError **error) {
  if (hdf5 && settings->append) {
    (void)GST_CUDA_MATRIX_REFUSE(error, "\"append\" needs a text format, and \"%s\" is HDF5",
                                 settings->location);
    return NULL;
  }
  return gst_cuda_matrix_destination_open(settings->location,
                                          hdf5               ? GST_CUDA_MATRIX_DESTINATION_SEEKS
                                          : settings->append ? GST_CUDA_MATRIX_DESTINATION_APPEND
                                                             : GST_CUDA_MATRIX_DESTINATION_STREAM,
                                          error);
}

GstCudaMatrixRecordWriter *
gst_cuda_matrix_record_writer_new(const GstCudaMatrixRecordSettings *settings, GError **error) {
  gint format = settings->format;
  if (format == GST_CUDA_MATRIX_RECORDS_AUTO &&
      !choose_by_extension(settings->location, &format, error))
    return NULL;
  gboolean hdf5 = format == GST_CUDA_MATRIX_RECORDS_HDF5;
  GstCudaMatrixDestination *destination = open_destination(settings, hdf5, error);
  if (!destination)
    return NULL;
  if (format == GST_CUDA_MATRIX_RECORDS_AUTO)
    format = gst_cuda_matrix_destination_is_terminal(destination) ? GST_CUDA_MATRIX_TEXT_ALIGNED
                                                                  : GST_CUDA_MATRIX_TEXT_JSONL;
  GST_DEBUG("Writing records to \"%s\" in format %d", settings->location, format);
  GstCudaMatrixRecordWriter *writer = g_new0(GstCudaMatrixRecordWriter, 1);
  writer->destination = destination;
  writer->projection = gst_cuda_matrix_projection_new(&settings->projection);
  writer->unsent = g_string_new(NULL);
  if (hdf5)
    writer->tables = gst_cuda_matrix_hdf5_tables_new(destination);
  else
    writer->encoder = gst_cuda_matrix_encoder_new(format, &writer->projection);
  return writer;
}

void gst_cuda_matrix_record_writer_free(GstCudaMatrixRecordWriter *writer) {
  g_clear_pointer(&writer->tables, gst_cuda_matrix_hdf5_tables_free);
  g_clear_pointer(&writer->encoder, gst_cuda_matrix_encoder_free);
  gst_cuda_matrix_destination_free(writer->destination);
  gst_cuda_matrix_projection_clear(&writer->projection);
  g_string_free(writer->unsent, TRUE);
  g_free(writer);
}

GstCudaMatrixDestination *
gst_cuda_matrix_record_writer_destination(const GstCudaMatrixRecordWriter *writer) {
  return writer->destination;
}

/* A first line, less what a spreadsheet or R adds when it saves the table again. */
static gchar *bare_header(const gchar *text) {
  static const gchar byte_order_mark[] = "\xef\xbb\xbf";
  GString *bare = g_string_new(NULL);
  text += g_str_has_prefix(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
  for (; *text && *text != '\n' && *text != '\r'; text++)
    if (*text != '"')
      g_string_append_c(bare, *text);
  return g_string_free(bare, FALSE);
}

static gboolean require_header(GstCudaMatrixRecordWriter *writer, gint64 size, GError **error) {
  gsize length = MIN((gsize)size, 3 * writer->unsent->len + 256);
  g_autofree gchar *start = g_malloc0(length + 1);
  if (!gst_cuda_matrix_destination_read_at(writer->destination, 0, start, length, error))
    return FALSE;
  g_autofree gchar *theirs = bare_header(start), *ours = bare_header(writer->unsent->str);
  return g_str_equal(theirs, ours) ||
         GST_CUDA_MATRIX_REFUSE(
             error, "Cannot append to \"%s\": its columns are %s and those of this run are %s",
             gst_cuda_matrix_destination_path(writer->destination), theirs, ours);
}

/* In a file that has text, the header is not repeated, and an open last line is ended. */
static gboolean begin_text(GstCudaMatrixRecordWriter *writer, const GValue *declarations,
                           GError **error) {
  gst_cuda_matrix_encoder_append_header(writer->encoder, declarations, writer->unsent);
  gint64 size = gst_cuda_matrix_destination_size(writer->destination);
  gchar last;
  if (size == 0)
    return TRUE;
  if ((writer->unsent->len > 0 && !require_header(writer, size, error)) ||
      !gst_cuda_matrix_destination_read_at(writer->destination, size - 1, &last, 1, error))
    return FALSE;
  g_string_assign(writer->unsent, last == '\n' ? "" : "\n");
  return TRUE;
}

/* `table` has no rows where only the datasets are to be made. */
static gboolean add_datasets(GstCudaMatrixRecordWriter *writer, const GstStructure *declaration,
                             const CudaMatrixTable *table, gint64 time, GError **error) {
  const GValue *declared = gst_structure_get_value(declaration, "fields");
  GStrv chosen = writer->projection.fields;
  guint most = chosen ? g_strv_length(chosen) : gst_cuda_matrix_array_size(declared), count = 0;
  g_autofree const gchar **names = g_new(const gchar *, most + 1);
  g_autofree CudaMatrixColumn *columns = g_new0(CudaMatrixColumn, most + 1);
  for (guint i = 0; i < most; i++) {
    names[count] = chosen ? chosen[i] : gst_cuda_matrix_array_string(declared, i);
    gint index = gst_cuda_matrix_declaration_find(declaration, names[count], &columns[count].type);
    if (index >= 0 && table->n_rows > 0)
      columns[count] = cuda_matrix_table_nth_column(table, (guint)index);
    count += index >= 0;
  }
  g_autofree gint64 *times = NULL;
  if (writer->projection.wall_clock) {
    times = g_new(gint64, table->n_rows);
    for (gint64 row = 0; row < table->n_rows; row++)
      times[row] = time;
    names[count] = GST_CUDA_MATRIX_TIME_FIELD;
    columns[count++] = (CudaMatrixColumn){CUDA_MATRIX_INT64, table->n_rows, .values = times};
  }
  return count == 0 ||
         gst_cuda_matrix_hdf5_tables_add(
             writer->tables, GST_STR_NULL(gst_structure_get_string(declaration, "element")),
             table->n_rows, count, names, columns, error);
}

/* `frame` is NULL for a gap. */
static gboolean add_groups(GstCudaMatrixRecordWriter *writer, const GValue *declarations,
                           GstBuffer *frame, GError **error) {
  gint64 time = frame ? gst_cuda_matrix_wall_time(frame) : 0;
  for (guint i = 0; i < gst_cuda_matrix_array_size(declarations); i++) {
    g_auto(CudaMatrixTable) table = {0};
    if (frame && !gst_cuda_matrix_require_table(&table, frame, i, error))
      return FALSE;
    if (!add_datasets(writer, gst_cuda_matrix_array_structure(declarations, i), &table, time,
                      error))
      return FALSE;
  }
  return TRUE;
}

gboolean gst_cuda_matrix_record_writer_declare(GstCudaMatrixRecordWriter *writer,
                                               const GValue *declarations, GError **error) {
  if (writer->begun || !declarations)
    return TRUE;
  writer->begun = gst_cuda_matrix_projection_check(&writer->projection, declarations, error) &&
                  (writer->tables ? add_groups(writer, declarations, NULL, error)
                                  : begin_text(writer, declarations, error));
  return writer->begun;
}

gboolean gst_cuda_matrix_record_writer_add(GstCudaMatrixRecordWriter *writer, GstBuffer *frame,
                                           GError **error) {
  const GValue *declarations = gst_cuda_matrix_declarations_of(frame);
  return gst_cuda_matrix_projection_check_frame(&writer->projection, frame, error) &&
         gst_cuda_matrix_record_writer_declare(writer, declarations, error) &&
         (writer->tables ? add_groups(writer, declarations, frame, error)
                         : gst_cuda_matrix_encoder_append_records(writer->encoder, frame,
                                                                  writer->unsent, error));
}

static gboolean send_text(GstCudaMatrixRecordWriter *writer, GError **error) {
  if (!gst_cuda_matrix_destination_write(writer->destination, writer->unsent->str,
                                         writer->unsent->len, error))
    return FALSE;
  g_string_truncate(writer->unsent, 0);
  return TRUE;
}

gboolean gst_cuda_matrix_record_writer_send(GstCudaMatrixRecordWriter *writer, GError **error) {
  if (writer->tables)
    return !writer->begun || gst_cuda_matrix_hdf5_tables_commit(writer->tables, error);
  return writer->unsent->len == 0 || send_text(writer, error);
}

gboolean gst_cuda_matrix_record_writer_finish(GstCudaMatrixRecordWriter *writer, GError **error) {
  return (writer->tables ? gst_cuda_matrix_hdf5_tables_finish(writer->tables, error)
                         : send_text(writer, error)) &&
         gst_cuda_matrix_destination_check(writer->destination, error);
}
