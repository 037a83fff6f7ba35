/* A .npy stack that grows a frame at a time. Its header counts only frames that are already in the
 * file, so numpy.load() reads it at every moment, also after a kill or on a full disk. */
#pragma once

#include "caps/view.h"
#include "plugin/files/reader.h"

G_BEGIN_DECLS

typedef struct GstCudaMatrixWriter GstCudaMatrixWriter;

/* Replaces the file with a stack of no frames. */
GstCudaMatrixWriter *gst_cuda_matrix_writer_new(const gchar *path, GError **error);

/* Gives a stack that is still empty the shape of the frames to come. */
gboolean gst_cuda_matrix_writer_expect(GstCudaMatrixWriter *writer, const GstCudaMatrixShape *shape,
                                       GError **error);

/* A frame of another shape than the first is an error. */
gboolean gst_cuda_matrix_writer_append(GstCudaMatrixWriter *writer, const CmView *frame,
                                       GError **error);

/* Reports what a network file system tells only when the file is closed. */
gboolean gst_cuda_matrix_writer_check(GstCudaMatrixWriter *writer, GError **error);

void gst_cuda_matrix_writer_free(GstCudaMatrixWriter *writer);

G_END_DECLS
