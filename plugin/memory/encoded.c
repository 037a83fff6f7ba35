#include "plugin/memory/encoded.h"

#include <stdlib.h>

#include "cpu/codec.h"
#include "plugin/common/error.h"

static void finalize(gpointer data) {
  GstCudaMatrixEncoded *self = data;
  if (self->map.memory)
    gst_buffer_unmap(self->buffer, &self->map);
  gst_buffer_unref(self->buffer);
  gst_cuda_matrix_device_unref(self->cpu);
  free((gpointer)self->job.starts);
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

GstCudaMatrixEncoded *gst_cuda_matrix_encoded_new(GstBuffer *buffer, const CmCoding *coding,
                                                  const gchar *name, GstCudaMatrixDevice *cpu,
                                                  GError **error) {
  g_autoptr(GstCudaMatrixEncoded) self = g_atomic_rc_box_new0(GstCudaMatrixEncoded);
  self->name = g_strdup(name);
  self->buffer = buffer;
  self->cpu = gst_cuda_matrix_device_ref(cpu);
  CmStatus status;
  gboolean sound =
      gst_buffer_map(buffer, &self->map, GST_MAP_READ)
          ? cm_decode_prepare(&self->job, coding, self->map.data, self->map.size, &status) ||
                gst_cuda_matrix_encoded_fail(self, &status, error)
          : gst_cuda_matrix_fail_to_map(error);
  return sound ? g_steal_pointer(&self) : NULL;
}

gboolean gst_cuda_matrix_encoded_decode(const GstCudaMatrixEncoded *encoded, CmLane *lane,
                                        guint8 *cells, GError **error) {
  const CmBackend *backend = encoded->cpu->backend;
  CmDecodeJob job = encoded->job;
  guint32 damaged = 0;
  CmStatus status;
  job.to = cells;
  job.damaged = &damaged;
  CmLane *own = lane ? NULL : backend->lane_new(encoded->cpu->handle, &status);
  gboolean decoded = (lane || own) &&
                     backend->launch(lane ? lane : own, &cm_decode_operation, &job, &status) &&
                     (!damaged || cm_decode_fail(&status));
  if (own)
    backend->lane_free(own);
  return decoded || gst_cuda_matrix_encoded_fail(encoded, &status, error);
}
