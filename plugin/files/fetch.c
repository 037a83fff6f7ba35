#include "plugin/files/fetch.h"

GstCudaMatrixFetch *gst_cuda_matrix_fetch_new(GstBuffer *buffer) {
  GstCudaMatrixFetch *self = g_new0(GstCudaMatrixFetch, 1);
  self->buffer = buffer;
  return self;
}

void gst_cuda_matrix_fetch_free(GstCudaMatrixFetch *self) {
  gst_clear_buffer(&self->buffer);
  g_clear_pointer(&self->chunks, gst_cuda_matrix_chunks_free);
  gst_cuda_matrix_invalid_clear(&self->conversion.invalid);
  g_clear_error(&self->error);
  g_free(self);
}

static gboolean keep_encoded(GstCudaMatrixFetch *self, GError **error) {
  const GstCudaMatrixChunks *chunks = self->chunks;
  const GstCudaMatrixShape *shape = &self->conversion.cells;
  CmCoding coding = {chunks->encoding, cm_type_size(shape->type), shape->width, shape->height, 0};
  guint8 *bytes;
  g_autoptr(GstBuffer) room = gst_cuda_matrix_decoder_room(
      self->decoder, gst_cuda_matrix_chunks_first(chunks)->size, &bytes, error);
  if (!room || !gst_cuda_matrix_chunks_read_stored(chunks, bytes, self->is_alone, error))
    return FALSE;
  GstBuffer *frame = gst_cuda_matrix_decoder_seal(self->decoder, g_steal_pointer(&room), &coding,
                                                  chunks->name, error);
  if (frame)
    self->buffer = gst_buffer_append(self->buffer, frame);
  return frame != NULL;
}

static gboolean read_values(gpointer data, gpointer cells, GError **error) {
  GstCudaMatrixFetch *self = data;
  if (!gst_cuda_matrix_chunks_read(self->chunks, cells, error))
    return FALSE;
  gst_cuda_matrix_conversion_apply(&self->conversion, cells);
  return TRUE;
}

void gst_cuda_matrix_fetch_run(GstCudaMatrixFetch *self) {
  if (self->decoder ? keep_encoded(self, &self->error)
                    : gst_cuda_matrix_source_write(self->format, self->buffer, read_values, self,
                                                   &self->error))
    gst_cuda_matrix_invalid_attach(self->buffer, self->format, &self->conversion.invalid);
  g_clear_pointer(&self->chunks, gst_cuda_matrix_chunks_free);
}
