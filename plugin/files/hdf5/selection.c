#include "plugin/files/hdf5/selection.h"

static gsize size_of(gint rank) {
  return sizeof(H5Selection) + (gsize)rank * sizeof(H5Slab);
}

H5Selection *gst_cuda_matrix_h5_selection_of_all(gint rank, const hsize_t *sizes) {
  H5Selection *selection = g_malloc0(size_of(rank));
  selection->rank = rank;
  for (gint i = 0; i < rank; i++)
    selection->slabs[i] = (H5Slab){0, 1, 1, sizes[i]};
  return selection;
}

H5Selection *gst_cuda_matrix_h5_selection_new(hid_t space) {
  hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
  if (H5Sget_select_type(space) == H5S_SEL_ALL)
    return NULL;
  gint rank = H5Sget_simple_extent_ndims(space);
  H5Selection *selection = g_malloc0(size_of(MAX(rank, 0)));
  selection->rank = rank;
  gboolean is_regular = H5Sis_regular_hyperslab(space) > 0 &&
                        H5Sget_regular_hyperslab(space, start, stride, count, block) >= 0;
  selection->irregular = is_regular ? 0 : gst_cuda_matrix_h5_ref(space);
  for (gint i = 0; i < rank; i++) {
    if (!is_regular)
      selection->slabs[i] = (H5Slab){0, 1, 1, 0};
    else if (block[i] == H5S_UNLIMITED)
      selection->slabs[i] = (H5Slab){start[i], 1, 1, H5S_UNLIMITED};
    else
      selection->slabs[i] = (H5Slab){start[i], MAX(MAX(stride[i], block[i]), 1), MAX(block[i], 1),
                                     count[i] == H5S_UNLIMITED ? count[i] : count[i] * block[i]};
  }
  return selection;
}

H5Selection *gst_cuda_matrix_h5_selection_copy(const H5Selection *selection) {
  if (selection && selection->irregular)
    gst_cuda_matrix_h5_ref(selection->irregular);
  return selection ? g_memdup2(selection, size_of(selection->rank)) : NULL;
}

void gst_cuda_matrix_h5_selection_free(H5Selection *selection) {
  if (selection)
    gst_cuda_matrix_h5_release(&selection->irregular);
  g_free(selection);
}

H5Slab *gst_cuda_matrix_h5_unlimited_slab(H5Selection *selection) {
  for (gint i = 0; selection && i < selection->rank; i++) {
    if (selection->slabs[i].length == H5S_UNLIMITED)
      return &selection->slabs[i];
  }
  return NULL;
}

hsize_t gst_cuda_matrix_h5_slab_count(const H5Slab *slab, hsize_t index) {
  hsize_t past = index - MIN(index, slab->start);
  return MIN(past / slab->stride * slab->block + MIN(past % slab->stride, slab->block),
             slab->length);
}

hsize_t gst_cuda_matrix_h5_slab_index(const H5Slab *slab, hsize_t nth) {
  return slab->start + nth / slab->block * slab->stride + nth % slab->block;
}

hsize_t gst_cuda_matrix_h5_slice_cells(const H5Selection *selection) {
  hsize_t cells = !selection->irregular && selection->rank > 0;
  for (gint i = 1; i < selection->rank; i++)
    cells *= selection->slabs[i].length;
  return cells;
}

H5Handle gst_cuda_matrix_h5_selection_space(const H5Selection *selection, const hsize_t *sizes,
                                            hsize_t first, hsize_t end) {
  hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
  hsize_t corner[H5S_MAX_RANK], extent[H5S_MAX_RANK];
  gboolean is_partial = FALSE;
  if (selection->irregular) {
    hid_t copy = H5Scopy(selection->irregular);
    H5Sset_extent_simple(copy, selection->rank, sizes, NULL);
    return copy;
  }
  hid_t space = H5Screate_simple(selection->rank, sizes, NULL);
  for (gint i = 0; i < selection->rank; i++) {
    const H5Slab *slab = &selection->slabs[i];
    hsize_t from = i == 0 ? first : 0, to = i == 0 ? MIN(end, slab->length) : slab->length;
    if (from >= to) {
      H5Sselect_none(space);
      return space;
    }
    start[i] = gst_cuda_matrix_h5_slab_index(slab, from - from % slab->block);
    stride[i] = slab->stride;
    count[i] = (to - 1) / slab->block - from / slab->block + 1;
    block[i] = slab->block;
    corner[i] = gst_cuda_matrix_h5_slab_index(slab, from);
    extent[i] = gst_cuda_matrix_h5_slab_index(slab, to - 1) + 1 - corner[i];
    is_partial |= from % slab->block || to % slab->block;
  }
  if (selection->rank > 0)
    H5Sselect_hyperslab(space, H5S_SELECT_SET, start, stride, count, block);
  if (is_partial)
    H5Sselect_hyperslab(space, H5S_SELECT_AND, corner, NULL, extent, NULL);
  return space;
}
