/* From the type in which a dataset is stored to the type of its frames. */
#pragma once

#include "plugin/files/hdf5/library.h"

G_BEGIN_DECLS

/* The smallest type that holds every value of the dataset exactly. FALSE where there is none. */
gboolean gst_cuda_matrix_h5_find_type(hid_t dataset, CmType *type);

/* That type, for libhdf5 to convert the dataset to. */
H5Handle gst_cuda_matrix_h5_memory_type(hid_t dataset, CmType type);

G_END_DECLS
