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
  GstVideoInfo video; /* video only */
} GstCudaMatrixFormat;

/* Every frame that the plugin reads; GStreamer's CUDA memory is listed first if asked for. */
GstCaps *gst_cuda_matrix_caps_all(gboolean with_cuda_memory);

/* Fixed caps for one packed matrix as a matrix, grey video or a tensor. NULL where that kind
 * cannot carry the type. */
GstCaps *gst_cuda_matrix_caps_new(GstCudaMatrixKind kind, CmType type, gint width, gint height,
                                  gint fps_n, gint fps_d);

gboolean gst_cuda_matrix_format_from_caps(GstCudaMatrixFormat *format, const GstCaps *caps,
                                          GError **error);

/* A copy of the fixed caps that `format` was read from, for frames of another size. */
GstCaps *gst_cuda_matrix_caps_resized(const GstCaps *caps, const GstCudaMatrixFormat *format,
                                      gint width, gint height);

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
