/* The frames of one file: the walk from run to run of the reader's present input. */
#pragma once

#include "plugin/files/format.h"

G_BEGIN_DECLS

/* Forgets all that was read of the file, so that the next call begins at its first byte. */
void gst_cuda_matrix_file_rewind(GstCudaMatrixReader *reader);

/* As gst_cuda_matrix_reader_find(). With GST_FLOW_EOS it gives how many frames the file has. */
GstFlowReturn gst_cuda_matrix_file_find(GstCudaMatrixReader *reader, gint64 frame, gint64 *n_frames,
                                        GError **error);

gboolean gst_cuda_matrix_file_read(GstCudaMatrixReader *reader, gpointer data, GError **error);

G_END_DECLS
