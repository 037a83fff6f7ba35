#include "plugin/files/hdf5/dataset.h"

#include <string.h>

#include "plugin/files/hdf5/types.h"
#include "plugin/files/hdf5/virtual.h"

enum {
  MOST_OPEN = 16, /* sources of one virtual dataset; a detector has about that many modules */
  MOST_DEPTH = 8,
  MOST_SOURCES = 1 << 16, /* of one frame */
};

struct H5Dataset {
  gint rank;
  hsize_t sizes[H5S_MAX_RANK];
  gdouble fill;
  H5Storage *storage; /* or else: */
  H5Virtual *virtual;
  GQueue sources;           /* those that are open, the last used first */
  const H5Mapping *mapping; /* through which it was opened as a source */
};

void gst_cuda_matrix_h5_dataset_free(H5Dataset *self) {
  g_queue_clear_full(&self->sources, (GDestroyNotify)gst_cuda_matrix_h5_dataset_free);
  g_clear_pointer(&self->storage, gst_cuda_matrix_h5_storage_free);
  g_clear_pointer(&self->virtual, gst_cuda_matrix_h5_virtual_free);
  g_free(self);
}

H5Dataset *gst_cuda_matrix_h5_dataset_new(GstCudaMatrixReader *reader, hid_t object,
                                          GError **error) {
  g_autoptr(H5Dataset) self = g_new0(H5Dataset, 1);
  g_autofree gchar *file = gst_cuda_matrix_h5_file_name(object);
  g_auto(H5Handle) creation = H5Dget_create_plist(object);
  self->rank = creation < 0 ? -1 : gst_cuda_matrix_h5_sizes(object, creation, self->sizes);
  if (self->rank < 0) {
    gst_cuda_matrix_h5_fail(reader, file, error);
    return NULL;
  }
  if (!gst_cuda_matrix_add_part(reader, file, error))
    return NULL;
  H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, &self->fill);
  if (H5Pget_layout(creation) == H5D_VIRTUAL)
    self->virtual = gst_cuda_matrix_h5_virtual_new(reader, file, creation, self->rank, self->sizes,
                                                   error);
  else
    self->storage = gst_cuda_matrix_h5_storage_new(reader, object, creation, error);
  return self->virtual || self->storage ? g_steal_pointer(&self) : NULL;
}

gint gst_cuda_matrix_h5_dataset_sizes(const H5Dataset *self, const hsize_t **sizes) {
  *sizes = self->sizes;
  return self->rank;
}

gdouble gst_cuda_matrix_h5_dataset_bytes(const H5Dataset *self) {
  return self->virtual ? gst_cuda_matrix_h5_virtual_cells(self->virtual)
                       : gst_cuda_matrix_h5_storage_bytes(self->storage);
}

guint gst_cuda_matrix_h5_dataset_sources(const H5Dataset *self) {
  return self->virtual ? gst_cuda_matrix_h5_virtual_count(self->virtual) : 0;
}

gboolean gst_cuda_matrix_h5_dataset_source_type(GstCudaMatrixReader *reader, const H5Dataset *self,
                                                CmType *type) {
  const hsize_t origin[H5S_MAX_RANK] = {0};
  if (!self->virtual)
    return FALSE;
  g_autoptr(GPtrArray) all = gst_cuda_matrix_h5_virtual_find(self->virtual, origin, self->sizes);
  g_auto(H5Handle) source =
      all->len ? gst_cuda_matrix_h5_virtual_open(reader, self->virtual, all->pdata[0], NULL) : 0;
  return source > 0 && gst_cuda_matrix_h5_find_type(source, type);
}

static gint compare_names(gconstpointer source, gconstpointer mapping) {
  const H5Mapping *a = ((const H5Dataset *)source)->mapping, *b = mapping;
  return a->dataset != b->dataset || strcmp(a->file, b->file) != 0;
}

/* Each level of virtual datasets keeps fewer open, so that their product stays small. */
static H5Dataset *open_source(H5Dataset *self, const H5Transfer *transfer, const H5Mapping *mapping,
                              GError **error) {
  GList *open = g_queue_find_custom(&self->sources, mapping, compare_names);
  if (open) {
    g_queue_unlink(&self->sources, open);
    g_queue_push_head_link(&self->sources, open);
    return open->data;
  }
  while (self->sources.length >= (transfer->depth > 1 ? 1 : MOST_OPEN))
    gst_cuda_matrix_h5_dataset_free(g_queue_pop_tail(&self->sources));
  g_auto(H5Handle) object =
      gst_cuda_matrix_h5_virtual_open(transfer->reader, self->virtual, mapping, error);
  H5Dataset *source =
      object < 0 ? NULL : gst_cuda_matrix_h5_dataset_new(transfer->reader, object, error);
  if (source) {
    source->mapping = mapping;
    g_queue_push_head(&self->sources, source);
  }
  return source;
}

/* "All" of a source that has fewer frames than it should still has those frames in their places. */
static H5Selection *select_source(const H5Mapping *mapping, const H5Dataset *source) {
  if (mapping->source)
    return gst_cuda_matrix_h5_selection_copy(mapping->source);
  H5Selection *all = gst_cuda_matrix_h5_selection_of_all(source->rank, source->sizes);
  hsize_t slice = gst_cuda_matrix_h5_slice_cells(all);
  hsize_t promised =
      gst_cuda_matrix_h5_slice_cells(mapping->cells) * mapping->cells->slabs[0].length;
  if (slice > 0 && slice == gst_cuda_matrix_h5_slice_cells(mapping->cells))
    all->slabs[0].length = promised / slice;
  return all;
}

/* The cells of the source that `wanted` needs, which lie in the slices from `first` up to `end`. */
static H5Handle project(const H5Dataset *self, const H5Mapping *mapping, const H5Dataset *source,
                        hid_t wanted, hsize_t first, hsize_t end) {
  g_autoptr(H5Selection) theirs = select_source(mapping, source);
  hsize_t slice = gst_cuda_matrix_h5_slice_cells(theirs);
  if (theirs->rank != source->rank || gst_cuda_matrix_h5_unlimited_slab(theirs))
    return -1;
  if (slice == 0 || slice != gst_cuda_matrix_h5_slice_cells(mapping->cells)) {
    first = 0;
    end = H5S_UNLIMITED;
  }
  g_auto(H5Handle) to = gst_cuda_matrix_h5_selection_space(mapping->cells, self->sizes, first, end);
  g_auto(H5Handle) from = gst_cuda_matrix_h5_selection_space(theirs, source->sizes, first, end);
  if (H5Sget_select_npoints(to) != H5Sget_select_npoints(from))
    return -1;
  return H5Sselect_project_intersection(to, from, wanted);
}

static gboolean read_selection(H5Dataset *self, H5Transfer *transfer, hid_t wanted, hid_t memory,
                               GError **error);

/* What is wanted of a virtual dataset. */
typedef struct {
  hid_t wanted, memory;
  hsize_t low[H5S_MAX_RANK], high[H5S_MAX_RANK];
  gboolean has_source;
} Request;

static gboolean read_mapping(H5Dataset *self, H5Transfer *transfer, const H5Mapping *mapping,
                             Request *request, GError **error) {
  GstCudaMatrixReader *reader = transfer->reader;
  hsize_t first = gst_cuda_matrix_h5_slab_count(mapping->cells->slabs, request->low[0]);
  hsize_t end = gst_cuda_matrix_h5_slab_count(mapping->cells->slabs, request->high[0] + 1);
  g_auto(H5Handle) cells =
      gst_cuda_matrix_h5_selection_space(mapping->cells, self->sizes, first, end);
  g_auto(H5Handle) part = H5Sselect_project_intersection(request->wanted, request->memory, cells);
  hssize_t n_cells = part < 0 ? -1 : H5Sget_select_npoints(part);
  if (n_cells <= 0)
    return n_cells == 0 || gst_cuda_matrix_h5_fail(reader, NULL, error);
  if (transfer->depth > MOST_DEPTH || ++transfer->n_sources > MOST_SOURCES)
    return GST_CUDA_MATRIX_READER_FAIL(reader, error,
                                       "its virtual datasets form a cycle, or are past the limits "
                                       "of %d levels and %d sources for a frame",
                                       MOST_DEPTH, MOST_SOURCES);
  g_clear_pointer(&transfer->chunks, gst_cuda_matrix_chunks_free); /* a later mapping covers it */
  if (transfer->locates && (gsize)n_cells < transfer->n_values)
    return TRUE;
  if (!request->has_source && n_cells < H5Sget_select_npoints(request->memory) &&
      !gst_cuda_matrix_h5_mark_gaps(transfer, request->memory, self->fill, error))
    return FALSE;
  request->has_source = TRUE;
  if (transfer->gaps)
    H5Dfill(NULL, H5T_NATIVE_UINT8, transfer->gaps, H5T_NATIVE_UINT8, part);

  H5Dataset *source = open_source(self, transfer, mapping, error);
  if (!source)
    return FALSE;
  g_auto(H5Handle) needed = project(self, mapping, source, request->wanted, first, end);
  if (needed > 0 && H5Sselect_valid(needed) > 0)
    return read_selection(source, transfer, needed, part, error);
  reader->may_come = TRUE;
  return GST_CUDA_MATRIX_READER_FAIL(
      reader, error,
      "its source \"%s::%s\" is too short or of another shape for frame %" G_GINT64_FORMAT,
      mapping->file, mapping->dataset, reader->first_frame + reader->found);
}

static gboolean read_selection(H5Dataset *self, H5Transfer *transfer, hid_t wanted, hid_t memory,
                               GError **error) {
  if (self->storage)
    return gst_cuda_matrix_h5_storage_read(self->storage, transfer, wanted, memory, self->fill,
                                           error);
  Request request = {.wanted = wanted, .memory = memory};
  if (self->rank == 0 || H5Sget_select_bounds(wanted, request.low, request.high) < 0)
    return GST_CUDA_MATRIX_READER_FAIL(transfer->reader, error, "a virtual source is no array");
  g_autoptr(GPtrArray) mappings =
      gst_cuda_matrix_h5_virtual_find(self->virtual, request.low, request.high);
  transfer->depth++;
  for (guint i = 0; i < mappings->len; i++) {
    if (!read_mapping(self, transfer, mappings->pdata[i], &request, error))
      return FALSE;
  }
  transfer->depth--;
  transfer->lacks_cells |= !request.has_source;
  return request.has_source || gst_cuda_matrix_h5_mark_gaps(transfer, memory, self->fill, error);
}

gboolean gst_cuda_matrix_h5_dataset_read(H5Dataset *self, H5Transfer *transfer,
                                         const hsize_t *starts, const hsize_t *counts,
                                         GError **error) {
  /* Of the same rank as the file's, or the library maps each cell on its own. */
  g_auto(H5Handle) memory = H5Screate_simple(self->rank, counts, NULL);
  g_auto(H5Handle) wanted = H5Screate_simple(self->rank, self->sizes, NULL);
  transfer->n_values = (gsize)H5Sget_select_npoints(memory);
  if (H5Sselect_hyperslab(wanted, H5S_SELECT_SET, starts, NULL, counts, NULL) < 0)
    return gst_cuda_matrix_h5_fail(transfer->reader, NULL, error);
  return read_selection(self, transfer, wanted, memory, error);
}
