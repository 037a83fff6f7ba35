#include "plugin/binding/batch.h"

#include "plugin/results/declarations.h"

static GstCaps *declaration_at(const GValue *declarations, guint index) {
  return g_value_get_boxed(gst_value_array_get_value(declarations, index));
}

GstCudaMatrixBatch *gst_cuda_matrix_batch_new(const GValue *declarations,
                                              const GstCudaMatrixStackShape *shape) {
  GstCudaMatrixBatch *self = g_new0(GstCudaMatrixBatch, 1);
  self->n_tables = gst_cuda_matrix_array_size(declarations);
  self->tables = g_new(GstCudaMatrixColumns, self->n_tables);
  for (guint i = 0; i < self->n_tables; i++)
    gst_cuda_matrix_columns_init(&self->tables[i], declaration_at(declarations, i));
  self->stack.shape = *shape;
  return self;
}

void gst_cuda_matrix_batch_free(GstCudaMatrixBatch *self) {
  for (guint i = 0; i < self->n_tables; i++)
    gst_cuda_matrix_columns_clear(&self->tables[i]);
  g_free(self->tables);
  gst_cuda_matrix_stack_clear(&self->stack);
  g_free(self);
}

gboolean gst_cuda_matrix_batch_takes(GstCudaMatrixBatch *self, const GValue *declarations,
                                     const GstCudaMatrixStackShape *shape) {
  gboolean takes = self->n_tables == gst_cuda_matrix_array_size(declarations) &&
                   memcmp(shape, &self->stack.shape, sizeof *shape) == 0;
  for (guint i = 0; takes && i < self->n_tables; i++)
    takes = gst_cuda_matrix_columns_take(&self->tables[i], declaration_at(declarations, i));
  return takes;
}

gboolean gst_cuda_matrix_batch_add_tables(GstCudaMatrixBatch *self, GstBuffer *buffer, gsize *bytes,
                                          GError **error) {
  for (guint i = 0; i < self->n_tables; i++) {
    g_auto(CudaMatrixTable) table = {0};
    if (!gst_cuda_matrix_require_table(&table, buffer, i, error) ||
        !gst_cuda_matrix_columns_append(&self->tables[i], &table, error))
      return FALSE;
    *bytes += table.map.size;
  }
  self->n_frames++;
  return TRUE;
}

GstCudaMatrixBatch *gst_cuda_matrix_batch_of(GstSample *frame, GError **error) {
  GstBuffer *buffer = gst_sample_get_buffer(frame);
  GstCudaMatrixBatch *self = gst_cuda_matrix_batch_new(gst_cuda_matrix_declarations_of(buffer),
                                                       &(GstCudaMatrixStackShape){.gpu = -1});
  if (!gst_cuda_matrix_batch_add_tables(self, buffer, &(gsize){0}, error))
    g_clear_pointer(&self, gst_cuda_matrix_batch_free);
  return self;
}
