/* Locates a dataset's chunks in its file, so that threads can read them without libhdf5, which has
 * one lock. */
#pragma once

#include "plugin/files/hdf5/library.h"

G_BEGIN_DECLS

/* What the chunks under one frame may take, where they span several. One is always kept. */
enum { H5_MOST_KEPT_BYTES = 256 << 20, H5_MOST_CHUNKS = 1 << 20 };

typedef struct H5Direct H5Direct;

/* NULL where only libhdf5 can read the dataset. `file` names it in errors, and is borrowed. */
H5Direct *gst_cuda_matrix_h5_direct_new(hid_t dataset, hid_t creation, const gchar *file);
void gst_cuda_matrix_h5_direct_free(H5Direct *self);

/* The chunks of the cells that `wanted` selects, for the places that `memory` does. NULL unless
 * both are rectangles on their last two axes, all is written, and cells of `type` are what is
 * stored. */
GstCudaMatrixChunks *gst_cuda_matrix_h5_direct_locate(H5Direct *self, GstCudaMatrixReader *reader,
                                                      hid_t dataset, hid_t type, hid_t wanted,
                                                      hid_t memory);

G_END_DECLS
