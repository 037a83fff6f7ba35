#include "plugin/memory/encoded.h"

#include "cpu/codec.h"
#include "plugin/common/error.h"

static void finalize(gpointer data) {
  GstCudaMatrixEncoded *self = data;
  if (self->map.memory)
    gst_buffer_unmap(self->buffer, &self->map);
  gst_buffer_unref(self->buffer);
  gst_cuda_matrix_device_unref(self->cpu);
  g_free((gpointer)self->job.starts);
  g_free(self->name);
}

GstCudaMatrixEncoded *gst_cuda_matrix_encoded_ref(GstCudaMatrixEncoded *encoded) {
  return g_atomic_rc_box_acquire(encoded);
}

void gst_cuda_matrix_encoded_unref(GstCudaMatrixEncoded *encoded) {
  g_atomic_rc_box_release_full(encoded, finalize);
}

gboolean gst_cuda_matrix_encoded_fail(const GstCudaMatrixEncoded *encoded, const CmStatus *status,
                                      GError **error) {
  if (status->code != CM_ERROR_INPUT)
    return gst_cuda_matrix_fail(error, status);
  return GST_CUDA_MATRIX_FAIL(error, STREAM, DECODE, "%s is damaged, or is not %s: %s",
                              encoded->name, cm_encoding_name(encoded->job.coding.encoding),
                              status->text);
}

static gboolean index_blocks(GstCudaMatrixEncoded *self, const CmCoding *coding, CmStatus *status) {
  CmDecodeJob *job = &self->job;
  if (!cm_decode_plan(job, coding, self->map.data, (gint64)self->map.size, status))
    return FALSE;
  guint32 *starts = g_try_new(guint32, job->n_blocks + 1);
  job->from = self->map.data;
  job->starts = starts;
  return starts ? cm_decode_index(job, job->from, starts, status)
                : cm_fail(status, CM_ERROR_MEMORY, "out of host memory for a frame's index");
}

GstCudaMatrixEncoded *gst_cuda_matrix_encoded_new(GstBuffer *buffer, const CmCoding *coding,
                                                  const gchar *name, GstCudaMatrixDevice *cpu,
                                                  GError **error) {
  g_autoptr(GstCudaMatrixEncoded) self = g_atomic_rc_box_new0(GstCudaMatrixEncoded);
  self->name = g_strdup(name);
  self->buffer = buffer;
  self->cpu = gst_cuda_matrix_device_ref(cpu);
  CmStatus status;
  gboolean sound = gst_buffer_map(buffer, &self->map, GST_MAP_READ)
                       ? index_blocks(self, coding, &status) ||
                             gst_cuda_matrix_encoded_fail(self, &status, error)
                       : gst_cuda_matrix_fail_to_map(error);
  return sound ? g_steal_pointer(&self) : NULL;
}

gboolean gst_cuda_matrix_encoded_decode(const GstCudaMatrixEncoded *encoded, CmLane *lane,
                                        guint8 *cells, GError **error) {
  const CmDecodeJob *job = &encoded->job;
  CmStatus status;
  return cm_decode_chunk(&job->coding, job->from, (gsize)job->size, cells, &status) ||
         gst_cuda_matrix_encoded_fail(encoded, &status, error);
}
