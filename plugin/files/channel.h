/* One matrix from a frame that has channels. */
#pragma once

#include "plugin/files/format.h"

G_BEGIN_DECLS

/* Fails where the option `channel` names one that the present run lacks. */
gboolean gst_cuda_matrix_channel_check(GstCudaMatrixReader *reader, GError **error);

/* The first plane that gst_cuda_matrix_channel_read() will read. */
gint64 gst_cuda_matrix_channel_plane(const GstCudaMatrixReader *reader);

/* Reads the found frame as stored: the channel that was picked, or else the one that all equal. */
gboolean gst_cuda_matrix_channel_read(GstCudaMatrixReader *reader, gpointer data, GError **error);

/* The chunks of the picked plane, where reading is no more than reading them; else NULL. */
GstCudaMatrixChunks *gst_cuda_matrix_channel_locate(GstCudaMatrixReader *reader);

G_END_DECLS
