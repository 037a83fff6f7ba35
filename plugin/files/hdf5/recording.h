/* What matrixfilesink keeps beside the frames of an HDF5 recording; see docs/recording.md. */
#pragma once

#include "plugin/files/hdf5/dataset.h"

G_BEGIN_DECLS

typedef struct H5Recording H5Recording;

/* Leaves `recording` NULL where the dataset is not the frames of one. */
gboolean gst_cuda_matrix_h5_recording_open(GstCudaMatrixReader *reader, hid_t dataset,
                                           H5Recording **recording, GError **error);
void gst_cuda_matrix_h5_recording_free(H5Recording *self);

gboolean gst_cuda_matrix_h5_recording_stamp(GstCudaMatrixReader *reader, H5Recording *self,
                                            gint64 frame, GstCudaMatrixStamp *stamp,
                                            GError **error);

G_END_DECLS
