/* Reading boxes of any dataset, with its gaps: one with storage, or a virtual one. */
#pragma once

#include "plugin/files/hdf5/storage.h"

G_BEGIN_DECLS

typedef struct H5Dataset H5Dataset;

/* Release `object` before the first reading: only then does libhdf5 take a new cache for it. */
H5Dataset *gst_cuda_matrix_h5_dataset_new(GstCudaMatrixReader *reader, hid_t object,
                                          GError **error);
void gst_cuda_matrix_h5_dataset_free(H5Dataset *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(H5Dataset, gst_cuda_matrix_h5_dataset_free)

gint gst_cuda_matrix_h5_dataset_sizes(const H5Dataset *self, const hsize_t **sizes);

/* The bytes that it has on the disk; of a virtual one, the cells that its sources are to give. */
gdouble gst_cuda_matrix_h5_dataset_bytes(const H5Dataset *self);

/* 0 unless it is virtual. */
guint gst_cuda_matrix_h5_dataset_sources(const H5Dataset *self);

/* The type in which the first source of a virtual dataset stores its cells. FALSE for none. */
gboolean gst_cuda_matrix_h5_dataset_source_type(GstCudaMatrixReader *reader, const H5Dataset *self,
                                                CmType *type);

/* The caller sets the transfer's `reader`, `type`, `data`, `weighs` and `locates`, and frees its
 * `gaps` and `chunks`. */
gboolean gst_cuda_matrix_h5_dataset_read(H5Dataset *self, H5Transfer *transfer,
                                         const hsize_t *starts, const hsize_t *counts,
                                         GError **error);

G_END_DECLS
