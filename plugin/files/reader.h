/* Frames from a file of any format, one at a time. A reader belongs to one thread at a time. */
#pragma once

#include "caps/type.h"
#include "plugin/files/input.h"

G_BEGIN_DECLS

#define GST_CUDA_MATRIX_MAX_FRAME_BYTES (G_GINT64_CONSTANT(64) << 30)

/* All zeros recognises the file by its content. */
typedef struct {
  gchar *dataset; /* borrowed */
  guint frame_axis;
  guint n_threads;
  /* Headerless bytes: */
  gboolean has_type;
  CmType type;
  gint width, height;
  gint64 header_size;
  gboolean big_endian;
} GstCudaMatrixReadOptions;

typedef struct {
  CmType type;
  gint64 width, height;
} GstCudaMatrixShape;

static inline gsize gst_cuda_matrix_shape_bytes(const GstCudaMatrixShape *shape) {
  return (gsize)(shape->width * shape->height * cm_type_size(shape->type));
}

static inline gboolean gst_cuda_matrix_shape_equal(const GstCudaMatrixShape *a,
                                                   const GstCudaMatrixShape *b) {
  return a->type == b->type && a->width == b->width && a->height == b->height;
}

typedef struct GstCudaMatrixReader GstCudaMatrixReader;

/* Opens the file and reads nothing yet. `options` may be NULL; for `cancel_fd` see input.h. */
GstCudaMatrixReader *gst_cuda_matrix_reader_new(const gchar *path,
                                                const GstCudaMatrixReadOptions *options,
                                                gint cancel_fd, GError **error);
void gst_cuda_matrix_reader_free(GstCudaMatrixReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstCudaMatrixReader, gst_cuda_matrix_reader_free)

GstCudaMatrixInput *gst_cuda_matrix_reader_input(GstCudaMatrixReader *reader);

/* Finds a frame and gives its shape, which may differ from frame to frame. Returns GST_FLOW_OK,
 * GST_FLOW_EOS past the last frame, or GST_FLOW_ERROR. A shape is given only where the file is
 * large enough to hold it, so the caller may allocate it. */
GstFlowReturn gst_cuda_matrix_reader_find(GstCudaMatrixReader *reader, gint64 frame,
                                          GstCudaMatrixShape *shape, GError **error);

/* Reads the frame just found, once: packed rows in native byte order. `data` is aligned. */
gboolean gst_cuda_matrix_reader_read(GstCudaMatrixReader *reader, gpointer data, GError **error);

/* Walks a file, not a pipe, and counts the frames that its headers promise before any damage. */
gint64 gst_cuda_matrix_reader_count(GstCudaMatrixReader *reader);

G_END_DECLS
