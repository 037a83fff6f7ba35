/* A recording that grows a frame at a time, in the format that its name says. It can be read at
 * every moment, also after a kill or on a full disk. */
#pragma once

#include "caps/view.h"
#include "plugin/files/format.h"
#include "plugin/files/writers/compression.h"

G_BEGIN_DECLS

typedef struct GstCudaMatrixWriter GstCudaMatrixWriter;

/* Changes nothing on the disk yet. */
GstCudaMatrixWriter *
gst_cuda_matrix_writer_new(const gchar *path, GstCudaMatrixCompression compression, GError **error);
void gst_cuda_matrix_writer_free(GstCudaMatrixWriter *self);

/* Gives a recording that is still empty the shape of the frames to come. It appears at once, unless
 * it would replace a file. */
gboolean gst_cuda_matrix_writer_expect(GstCudaMatrixWriter *self, const GstCudaMatrixShape *shape,
                                       GError **error);

/* A frame of another shape than the first is an error. */
gboolean gst_cuda_matrix_writer_append(GstCudaMatrixWriter *self, const CmView *frame,
                                       const GstCudaMatrixStamp *stamp, GError **error);

/* Whether a frame that comes with this compression can be saved without decoding it. */
gboolean gst_cuda_matrix_writer_takes(const GstCudaMatrixWriter *self,
                                      GstCudaMatrixCompression compression);

/* Such a frame, as the bytes of its chunk. Invalid cells of a float frame must be NaN in it. */
gboolean gst_cuda_matrix_writer_append_chunk(GstCudaMatrixWriter *self,
                                             const GstCudaMatrixShape *shape,
                                             GstCudaMatrixCompression compression,
                                             gconstpointer bytes, gsize size,
                                             const GstCudaMatrixStamp *stamp, GError **error);

/* For the end of the stream; even an empty recording then takes the name. */
gboolean gst_cuda_matrix_writer_finish(GstCudaMatrixWriter *self, GError **error);

G_END_DECLS
