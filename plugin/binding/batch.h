/* The results of frames that follow each other and are alike. Python owns a batch once it has taken
 * it, and its arrays are views of it. */
#pragma once

#include "plugin/binding/columns.h"
#include "plugin/binding/export.h"
#include "plugin/binding/stack.h"

G_BEGIN_DECLS

typedef struct {
  gint64 n_frames, n_tables;
  GstCudaMatrixColumns *tables; /* one for each measuring element */
  GstCudaMatrixStack stack;
} GstCudaMatrixBatch;

/* `declarations` is the meta's array, or NULL. */
GstCudaMatrixBatch *gst_cuda_matrix_batch_new(const GValue *declarations,
                                              const GstCudaMatrixStackShape *shape);
GST_CUDA_MATRIX_EXPORT void gst_cuda_matrix_batch_free(GstCudaMatrixBatch *self);

/* The tables of one frame. */
GST_CUDA_MATRIX_EXPORT GstCudaMatrixBatch *gst_cuda_matrix_batch_of(GstSample *frame,
                                                                    GError **error);

gboolean gst_cuda_matrix_batch_takes(GstCudaMatrixBatch *self, const GValue *declarations,
                                     const GstCudaMatrixStackShape *shape);

/* Of a frame that it takes. Adds their size to `bytes`. */
gboolean gst_cuda_matrix_batch_add_tables(GstCudaMatrixBatch *self, GstBuffer *buffer, gsize *bytes,
                                          GError **error);

G_END_DECLS
