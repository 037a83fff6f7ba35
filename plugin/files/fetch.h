/* A frame on its way from its chunks into a buffer, which may be the work of another thread. */
#pragma once

#include "plugin/files/buffers.h"
#include "plugin/files/values.h"
#include "plugin/memory/decoder.h"

G_BEGIN_DECLS

typedef struct {
  GstBuffer *buffer;
  /* What is still to be done; NULL for a buffer that is complete. */
  GstCudaMatrixChunks *chunks;
  GstCudaMatrixConversion conversion;
  const GstCudaMatrixFormat *format;
  GstCudaMatrixDecoder
      *decoder;      /* borrowed, where the frame stays encoded; `buffer` is then empty */
  gboolean is_alone; /* no other frame is read meanwhile */

  gboolean is_done; /* for its owner */
  GError *error;
} GstCudaMatrixFetch;

/* All else is zeros. */
GstCudaMatrixFetch *gst_cuda_matrix_fetch_new(GstBuffer *buffer);
void gst_cuda_matrix_fetch_free(GstCudaMatrixFetch *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstCudaMatrixFetch, gst_cuda_matrix_fetch_free)

/* Completes the buffer with its cells and says which are invalid, or sets `error`. */
void gst_cuda_matrix_fetch_run(GstCudaMatrixFetch *self);

G_END_DECLS
