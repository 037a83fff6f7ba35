#include "plugin/results/message.h"

#include "caps/format.h"

static GstSample *array_sample(const CudaMatrixColumn *column, gint64 row) {
  gsize length;
  gconstpointer values = cuda_matrix_column_get_array(column, row, &length);
  CmType type = column->type == CUDA_MATRIX_INT64_ARRAY ? CM_INT64 : CM_FLOAT64;
  g_autoptr(GstBuffer) buffer = gst_buffer_new_memdup(values, length * sizeof(CmValue));
  g_autoptr(GstCaps) caps =
      gst_cuda_matrix_caps_new(GST_CUDA_MATRIX_KIND_MATRIX, type, (gint)length, 1, 0, 1);
  return gst_sample_new(buffer, caps, NULL, NULL);
}

static void load_value(GValue *value, const CudaMatrixColumn *column, gint64 row) {
  const CmValue *numbers = column->values;
  switch (column->type) {
  case CUDA_MATRIX_INT64:
    g_value_set_int64(g_value_init(value, G_TYPE_INT64), numbers[row].i);
    break;
  case CUDA_MATRIX_UINT64:
    g_value_set_uint64(g_value_init(value, G_TYPE_UINT64), numbers[row].u);
    break;
  case CUDA_MATRIX_FLOAT64:
    g_value_set_double(g_value_init(value, G_TYPE_DOUBLE), numbers[row].f);
    break;
  case CUDA_MATRIX_TEXT:
    g_value_set_string(g_value_init(value, G_TYPE_STRING),
                       cuda_matrix_column_get_string(column, row));
    break;
  default:
    g_value_take_boxed(g_value_init(value, GST_TYPE_SAMPLE), array_sample(column, row));
  }
}

GstStructure *gst_cuda_matrix_record_to_structure(const CudaMatrixTable *table, gint64 row) {
  GstStructure *record = gst_structure_new_empty(gst_structure_get_name(table->declaration));
  for (guint i = 0; i < table->n_columns; i++) {
    CudaMatrixColumn column = cuda_matrix_table_nth_column(table, i);
    GValue value = G_VALUE_INIT;
    if (!cuda_matrix_column_has(&column, row))
      continue;
    load_value(&value, &column, row);
    gst_structure_take_value(record, cuda_matrix_table_name(table, i), &value);
  }
  return record;
}

void gst_cuda_matrix_post_records(GstElement *element, GstBuffer *frame) {
  g_auto(CudaMatrixTable) table = {0};
  cuda_matrix_table_map(&table, frame, cuda_matrix_table_count(frame) - 1);
  for (gint64 row = 0; row < table.n_rows; row++) {
    GstStructure *record = gst_cuda_matrix_record_to_structure(&table, row);
    gst_element_post_message(element, gst_message_new_element(GST_OBJECT(element), record));
  }
}
