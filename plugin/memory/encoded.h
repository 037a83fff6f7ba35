/* A frame's encoded bytes, checked and indexed. They never change. Any thread. */
#pragma once

#include "caps/ops/decode.h"
#include "plugin/device/device.h"

G_BEGIN_DECLS

typedef struct {
  CmDecodeJob job; /* with `from` and `starts` on the host, and nowhere to write */
  gchar *name;
  GstBuffer *buffer; /* holds the bytes, and is mapped */
  GstMapInfo map;
  GstCudaMatrixDevice *cpu;
} GstCudaMatrixEncoded;

/* Takes the buffer. `name` begins the message of any error. */
GstCudaMatrixEncoded *gst_cuda_matrix_encoded_new(GstBuffer *buffer, const CmCoding *coding,
                                                  const gchar *name, GstCudaMatrixDevice *cpu,
                                                  GError **error);
GstCudaMatrixEncoded *gst_cuda_matrix_encoded_ref(GstCudaMatrixEncoded *encoded);
void gst_cuda_matrix_encoded_unref(GstCudaMatrixEncoded *encoded);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstCudaMatrixEncoded, gst_cuda_matrix_encoded_unref)

/* A block is one warp's work on a GPU, and a core does it many times faster. So a frame of a few
 * large blocks, or of just one, is always decoded on the host. */
static inline gboolean gst_cuda_matrix_encoded_is_for_host(const GstCudaMatrixEncoded *encoded) {
  return encoded->job.block_size > 256 << 10;
}

/* On a lane of the CPU back end; with NULL, on all threads. */
gboolean gst_cuda_matrix_encoded_decode(const GstCudaMatrixEncoded *encoded, CmLane *lane,
                                        guint8 *cells, GError **error);

/* Sets the error that names the frame, and returns FALSE. */
gboolean gst_cuda_matrix_encoded_fail(const GstCudaMatrixEncoded *encoded, const CmStatus *status,
                                      GError **error);

G_END_DECLS
