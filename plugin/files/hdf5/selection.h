/* A selection of a dataspace, in a twentieth of the memory that libhdf5 takes for one. */
#pragma once

#include "plugin/files/hdf5/library.h"

G_BEGIN_DECLS

/* On one axis: `length` indices, in blocks that begin `stride` apart. */
typedef struct {
  hsize_t start, stride, block;
  hsize_t length; /* may be H5S_UNLIMITED */
} H5Slab;

typedef struct {
  H5Handle irregular; /* the dataspace itself, where slabs cannot say it */
  gint rank;
  H5Slab slabs[];
} H5Selection;

/* NULL where all of the dataspace is selected, whatever size it turns out to have. */
H5Selection *gst_cuda_matrix_h5_selection_new(hid_t space);
H5Selection *gst_cuda_matrix_h5_selection_of_all(gint rank, const hsize_t *sizes);
H5Selection *gst_cuda_matrix_h5_selection_copy(const H5Selection *selection);
void gst_cuda_matrix_h5_selection_free(H5Selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(H5Selection, gst_cuda_matrix_h5_selection_free)

/* The slab whose length is unlimited, or NULL. */
H5Slab *gst_cuda_matrix_h5_unlimited_slab(H5Selection *selection);

/* How many of a slab's indices lie below `index`; and the index of its nth. */
hsize_t gst_cuda_matrix_h5_slab_count(const H5Slab *slab, hsize_t index);
hsize_t gst_cuda_matrix_h5_slab_index(const H5Slab *slab, hsize_t nth);

/* The cells that are selected for each index on the first axis; 0 in an irregular selection. */
hsize_t gst_cuda_matrix_h5_slice_cells(const H5Selection *selection);

/* A dataspace of these sizes, with the selection cut to its slices from `first` up to `end`. An
 * irregular one is not cut. */
H5Handle gst_cuda_matrix_h5_selection_space(const H5Selection *selection, const hsize_t *sizes,
                                            hsize_t first, hsize_t end);

G_END_DECLS
