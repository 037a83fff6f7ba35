/* The start of an HDF5 file, which is read without the library. */
#pragma once

#include "plugin/files/input.h"

G_BEGIN_DECLS

typedef struct {
  gboolean is_swmr; /* a writer in SWMR mode has the file open, or was killed */
  gboolean is_cut;  /* such a file is shorter than it says, which libhdf5 would not check */
} GstCudaMatrixSuperblock;

gboolean gst_cuda_matrix_h5_has_signature(const guint8 *head, gsize size);

/* Looks behind a user block of any size. FALSE where the file is not HDF5. */
gboolean gst_cuda_matrix_h5_find_superblock(const GstCudaMatrixInput *input,
                                            GstCudaMatrixSuperblock *superblock);

G_END_DECLS
