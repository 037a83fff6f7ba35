/* Frames of one shape, gathered into one packed array on the host or on a GPU. Of an RGB frame it
 * has the colours in their order in memory, and of any other the first component. */
#pragma once

#include "caps/frame.h"
#include "plugin/binding/bytes.h"

G_BEGIN_DECLS

typedef struct {
  gint64 type; /* a CmType */
  gint64 height, width, colours;
  gint64 gpu; /* -1 on the host */
} GstCudaMatrixStackShape;

/* Begins zeroed but for its shape. */
typedef struct {
  GstCudaMatrixStackShape shape;
  gint64 count;
  GstCudaMatrixBytes cells;
  GstCudaMatrixBytes invalid; /* of integers: a byte for each cell, up to the last marked frame */
} GstCudaMatrixStack;

void gst_cuda_matrix_stack_clear(GstCudaMatrixStack *self);

/* The shape of a stack on the host for frames of that size. */
GstCudaMatrixStackShape gst_cuda_matrix_stack_shape(const GstCudaMatrixFormat *format, gint width,
                                                    gint height);

/* Whether a stack on a GPU can take a frame: it could not mark invalid integers. */
gboolean gst_cuda_matrix_stack_suits_gpu(GstBuffer *buffer, const GstCudaMatrixFrame *frame);

/* Of a located frame of the stack's shape. `most` is how many there may be in all, or 0. */
gboolean gst_cuda_matrix_stack_append(GstCudaMatrixStack *self, GstBuffer *buffer,
                                      GstCudaMatrixFrame *frame, gint64 most, GError **error);

G_END_DECLS
