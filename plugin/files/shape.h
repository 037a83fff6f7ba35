/* The type and size of a frame in a file. */
#pragma once

#include <glib.h>

#include "caps/type.h"

G_BEGIN_DECLS

#define GST_CUDA_MATRIX_MAX_FRAME_BYTES (G_GINT64_CONSTANT(64) << 30)

enum { GST_CUDA_MATRIX_MAX_RANK = 32 };

typedef struct {
  CmType type;
  gint64 width, height;
} GstCudaMatrixShape;

static inline gsize gst_cuda_matrix_shape_cells(const GstCudaMatrixShape *shape) {
  return (gsize)(shape->width * shape->height);
}

static inline gsize gst_cuda_matrix_shape_bytes(const GstCudaMatrixShape *shape) {
  return gst_cuda_matrix_shape_cells(shape) * (gsize)cm_type_size(shape->type);
}

static inline gboolean gst_cuda_matrix_shape_equal(const GstCudaMatrixShape *a,
                                                   const GstCudaMatrixShape *b) {
  return a->type == b->type && a->width == b->width && a->height == b->height;
}

G_END_DECLS
