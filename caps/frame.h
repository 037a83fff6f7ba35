/* GStreamer's buffers, read as planes and views. */
#pragma once

#include "caps/format.h"

G_BEGIN_DECLS

/* One frame, cropped. Each plane's `data` is NULL until someone maps or uploads it. */
typedef struct {
  const GstCudaMatrixFormat *format;
  gint x, y; /* of the crop in the stored picture */
  gint width, height;
  CmPlane planes[CM_MAX_PLANES]; /* a cell of packed 4:2:2 is two pixels */
  gsize offsets[CM_MAX_PLANES];  /* of each plane's first cell in the buffer */
  guint odd_start;               /* packed 4:2:2: 1 where the crop begins in mid-cell */
} GstCudaMatrixFrame;

#define GST_CUDA_MATRIX_ALL_PLANES ((1u << CM_MAX_PLANES) - 1)

/* Finds the planes from the buffer's video and crop metas, or from the format. Fails, with both
 * sizes, on a buffer that is too short, or whose size leaves its layout in doubt. */
gboolean gst_cuda_matrix_frame_locate(GstCudaMatrixFrame *frame, const GstCudaMatrixFormat *format,
                                      GstBuffer *buffer, GError **error);

/* The bytes from a plane's first cell to the end of its last. */
gsize gst_cuda_matrix_plane_span(const CmPlane *plane);

/* The plane that holds a component, as a mask of planes; 0, with an error, if there is none. */
guint gst_cuda_matrix_planes_of(const GstCudaMatrixFormat *format, guint component, GError **error);

/* A component, whose plane has data. */
CmView gst_cuda_matrix_frame_view(const GstCudaMatrixFrame *frame, guint component);

/* What a frame's planes hold of a buffer while the host reads or writes them. */
typedef struct {
  GstBuffer *buffer; /* not a reference */
  GstMapInfo maps[CM_MAX_PLANES];
  guint n_maps;
  gpointer copies[CM_MAX_PLANES]; /* of planes whose samples were not aligned */
} GstCudaMatrixMapping;

/* Gives host addresses to the planes in a mask. On failure nothing stays mapped. */
gboolean gst_cuda_matrix_frame_map(GstCudaMatrixFrame *frame, GstBuffer *buffer, guint planes,
                                   GstMapFlags flags, GstCudaMatrixMapping *mapping,
                                   GError **error);

/* Does nothing on a mapping that is zeroed or already unmapped. */
void gst_cuda_matrix_mapping_clear(GstCudaMatrixMapping *mapping);

/* The three steps above in one, for reading a component on the host. */
gboolean gst_cuda_matrix_map_component(const GstCudaMatrixFormat *format, GstBuffer *buffer,
                                       guint component, CmView *view, GstCudaMatrixMapping *mapping,
                                       GError **error);

/* Whether the samples of a plane that began at `address` would be aligned. */
gboolean gst_cuda_matrix_frame_is_aligned(const GstCudaMatrixFrame *frame, guint plane,
                                          guintptr address);

/* Tells upstream that its frames may be padded and cropped, as gst_cuda_matrix_frame_locate() reads
 * both metas. */
void gst_cuda_matrix_allow_layout_metas(GstQuery *allocation);

/* An empty buffer that a source marks as a gap. It holds no frame, and is no error. */
gboolean gst_cuda_matrix_is_placeholder(GstBuffer *buffer);

/* The number that a source gave a frame in its offsets; else `counted`. */
gint64 gst_cuda_matrix_source_number(GstBuffer *buffer, gint64 counted);

G_END_DECLS
