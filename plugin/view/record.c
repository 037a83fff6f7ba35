#include "plugin/view/record.h"

gboolean gst_cuda_matrix_results_are_radial(const GstCudaMatrixResults *results) {
  return cuda_matrix_table_column(&results->table, "intensity").validity != NULL;
}

GstCudaMatrixRecords gst_cuda_matrix_records_begin(const GstCudaMatrixResults *results,
                                                   const gchar *region) {
  const CudaMatrixTable *table = &results->table;
  return (GstCudaMatrixRecords){.record = {table, -1},
                                .regions = gst_cuda_matrix_region_filter_new(table, region),
                                .components = cuda_matrix_table_column(table, "component"),
                                .component = results->component};
}

gboolean gst_cuda_matrix_records_next(GstCudaMatrixRecords *records) {
  while (++records->record.row < records->record.table->n_rows) {
    gint64 row = records->record.row;
    const gchar *component = cuda_matrix_column_get_string(&records->components, row);
    if (gst_cuda_matrix_region_filter_takes(&records->regions, row) &&
        (!records->component || g_strcmp0(component, records->component) == 0))
      return TRUE;
  }
  return FALSE;
}

double gst_cuda_matrix_record_number(GstCudaMatrixRecord record, const gchar *field) {
  return cuda_matrix_table_get_double(record.table, record.row, field);
}

const gchar *gst_cuda_matrix_record_text(GstCudaMatrixRecord record, const gchar *field) {
  return cuda_matrix_table_get_string(record.table, record.row, field);
}

gboolean gst_cuda_matrix_record_is_one_of_sectors(GstCudaMatrixRecord record) {
  return cuda_matrix_table_get_double(record.table, record.table->n_rows - 1, "sector") > 0;
}

gchar *gst_cuda_matrix_record_name(GstCudaMatrixRecord record) {
  const gchar *a = gst_cuda_matrix_record_text(record, "region_a"),
              *b = gst_cuda_matrix_record_text(record, "region_b");
  const gchar *region = gst_cuda_matrix_record_text(record, "region");
  const gchar *component = gst_cuda_matrix_record_text(record, "component");
  GString *name = g_string_new(NULL);
  if (a && b)
    g_string_printf(name, "%s vs %s", a, g_str_equal(a, b) ? "reference" : b);
  else if (gst_cuda_matrix_record_number(record, "object") > 0)
    g_string_printf(name, "object %.0f", gst_cuda_matrix_record_number(record, "object"));
  else if (gst_cuda_matrix_record_is_one_of_sectors(record))
    g_string_printf(name, "sector %.0f", gst_cuda_matrix_record_number(record, "sector"));
  else
    g_string_assign(name,
                    region ? region : GST_STR_NULL(gst_cuda_matrix_record_text(record, "element")));
  if (component && !g_str_equal(component, "Y"))
    g_string_append_printf(name, " (%s)", component);
  return g_string_free(name, FALSE);
}

guint32 gst_cuda_matrix_record_ink(GstCudaMatrixRecord record, guint32 other) {
  const gchar *component = gst_cuda_matrix_record_text(record, "component");
  switch (component ? *component : 0) {
  case 'R':
    return 0xe0301e;
  case 'G':
    return 0x10a040;
  case 'B':
    return 0x2060f0;
  default:
    return other;
  }
}

GstCudaMatrixNumbers gst_cuda_matrix_record_numbers(GstCudaMatrixRecord record,
                                                    const gchar *field) {
  CudaMatrixColumn column = cuda_matrix_table_column(record.table, field);
  GstCudaMatrixNumbers numbers = {.whole = column.type == CUDA_MATRIX_INT64_ARRAY};
  numbers.values = cuda_matrix_column_get_array(&column, record.row, &numbers.count);
  return numbers;
}

void gst_cuda_matrix_records_span(const GstCudaMatrixRecord *records, guint count,
                                  const gchar *field, double *least, double *greatest) {
  *least = INFINITY;
  *greatest = -INFINITY;
  for (guint r = 0; r < count; r++) {
    GstCudaMatrixNumbers numbers = gst_cuda_matrix_record_numbers(records[r], field);
    for (gsize i = 0; i < numbers.count; i++) {
      *least = fmin(*least, gst_cuda_matrix_numbers_at(&numbers, i));
      *greatest = fmax(*greatest, gst_cuda_matrix_numbers_at(&numbers, i));
    }
  }
}
