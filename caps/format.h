/* GStreamer's caps, read as what kind of frame they carry. */
#pragma once

#include <gst/video/video.h>

#include "caps/view.h"

G_BEGIN_DECLS

#define GST_CUDA_MATRIX_CUDA_FEATURE "memory:CUDAMemory"

typedef enum {
  GST_CUDA_MATRIX_KIND_MATRIX,
  GST_CUDA_MATRIX_KIND_VIDEO,
  GST_CUDA_MATRIX_KIND_BAYER,
  GST_CUDA_MATRIX_KIND_TENSOR,
} GstCudaMatrixKind;

typedef struct {
  GstCudaMatrixKind kind;
  CmType type; /* of one sample */
  gint width, height;
  gint fps_n, fps_d;
  guint depth;          /* the bits of a sample that hold its value */
  gboolean swapped;     /* samples are in the other byte order */
  gboolean cuda_memory; /* the caps have GStreamer's CUDA memory feature */
  guint n_components, n_planes;
  gsize stride, size; /* of the first plane and of the frame, in a buffer with no video meta */
  gboolean stride_is_stated; /* by the caps' field `stride` */
  GstVideoInfo video;        /* video only */
} GstCudaMatrixFormat;

/* Every frame that the plugin reads; GStreamer's CUDA memory is listed first if asked for. */
GstCaps *gst_cuda_matrix_caps_all(gboolean with_cuda_memory);

/* Fixed caps for one packed matrix as a matrix, grey video or a tensor. NULL where that kind
 * cannot carry the type. */
GstCaps *gst_cuda_matrix_caps_new(GstCudaMatrixKind kind, CmType type, gint width, gint height,
                                  gint fps_n, gint fps_d);

gboolean gst_cuda_matrix_format_from_caps(GstCudaMatrixFormat *format, const GstCaps *caps,
                                          GError **error);

/* A copy of the fixed caps that `format` was read from, for frames of another size, which
 * have no stated stride. */
GstCaps *gst_cuda_matrix_caps_resized(const GstCaps *caps, const GstCudaMatrixFormat *format,
                                      gint width, gint height);

/* Takes caps, and returns them without the field `stride`, which is true of one element's buffers
 * only. */
GstCaps *gst_cuda_matrix_caps_without_stride(GstCaps *caps);

/* A plane's cell: its size, and the log2 of the pixels that it spans each way. */
typedef struct {
  gint size;
  guint x_shift, y_shift;
} GstCudaMatrixCell;

GstCudaMatrixCell gst_cuda_matrix_cell_of(const GstCudaMatrixFormat *format, guint plane);

static inline gint64 gst_cuda_matrix_cells_in(gint64 pixels, guint shift) {
  return (pixels + (1 << shift) - 1) >> shift;
}

/* The bytes of a row of the first plane, without padding. */
gsize gst_cuda_matrix_row_size(const GstCudaMatrixFormat *format);

/* The same frames with another stride of the first plane. The other planes' strides are in
 * proportion to it, and no bytes lie between planes. */
GstCudaMatrixFormat gst_cuda_matrix_format_with_stride(const GstCudaMatrixFormat *format,
                                                       gint stride);

typedef struct {
  guint x, y; /* the log2 of the pixels that a sample spans */
} GstCudaMatrixSubsampling;

static inline GstCudaMatrixSubsampling
gst_cuda_matrix_subsampling_of(const GstCudaMatrixFormat *format, guint component) {
  if (format->kind != GST_CUDA_MATRIX_KIND_VIDEO)
    return (GstCudaMatrixSubsampling){0, 0};
  return (GstCudaMatrixSubsampling){format->video.finfo->w_sub[component],
                                    format->video.finfo->h_sub[component]};
}

/* Pools count bytes in 32 bits. */
static inline gboolean gst_cuda_matrix_fits_a_pool(const GstCudaMatrixFormat *format) {
  return format->size <= G_MAXUINT;
}

G_END_DECLS
