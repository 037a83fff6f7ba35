/* What a NeXus NXdetector, such as an Eiger's, says about its frames. */
#pragma once

#include "plugin/files/hdf5/choice.h"
#include "plugin/files/hdf5/dataset.h"
#include "plugin/files/stack.h"

G_BEGIN_DECLS

/* Begins as zeros. */
typedef struct {
  H5Handle group; /* 0 where there is none */
  gboolean is_sought;
  /* Its masks: those for all frames, once they are read, and those with a plane for each. */
  GstCudaMatrixShape shape;
  GstCudaMatrixBitmap mask;
  GPtrArray *fixed, *changing; /* of H5Dataset */
} H5Detector;

void gst_cuda_matrix_h5_detector_clear(H5Detector *self);

/* Finds the detector that recorded a dataset, and names the axis of its thresholds. */
void gst_cuda_matrix_h5_detector_find(GstCudaMatrixReader *reader, H5Detector *self,
                                      const H5Choice *choice, hid_t object,
                                      GstCudaMatrixDimensions *dimensions);

/* How many frames the run was to have; 0 where it does not say. */
gdouble gst_cuda_matrix_h5_detector_planned(GstCudaMatrixReader *reader, const H5Detector *self);

/* For a run that has begun: its frame time, valid counts and channels. Opens the masks. */
gboolean gst_cuda_matrix_h5_detector_describe(GstCudaMatrixReader *reader, H5Detector *self,
                                              const H5Choice *choice, hid_t object,
                                              const H5Dataset *frames, GError **error);

/* Marks the masked cells of the frame that is being read. */
gboolean gst_cuda_matrix_h5_detector_mask(GstCudaMatrixReader *reader, H5Detector *self,
                                          GError **error);

G_END_DECLS
