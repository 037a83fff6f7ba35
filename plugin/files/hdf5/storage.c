#include "plugin/files/hdf5/storage.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "plugin/files/hdf5/direct.h"
#include "plugin/files/hdf5/plugins.h"

enum { CHUNK_SLOTS = 10007 };

/* Chunks, by their numbers on each axis, both ends included. */
typedef struct {
  hsize_t low[H5S_MAX_RANK], high[H5S_MAX_RANK];
} Grid;

struct H5Storage {
  H5Handle root, dataset;
  gchar *file, *path;
  gint rank;
  hsize_t sizes[H5S_MAX_RANK];
  gsize cell_size;
  gboolean is_empty; /* not chunked, and never written */
  H5Direct *direct;  /* may be NULL */

  gboolean is_chunked;
  hsize_t chunk[H5S_MAX_RANK];
  Grid surveyed;     /* asking about a chunk drops it from the cache, so each is asked about once */
  GArray *unwritten; /* the ordinals among those; NULL before the first reading */

  /* With raw files `dataset` is open only while it is read: libhdf5 lets nobody else in the process
   * open a dataset for which a folder has been set. */
  gchar *raw_folder;
  gdouble raw_bytes; /* that they hold before the first that is too short */
  gchar *short_file;
};

gboolean gst_cuda_matrix_h5_mark_gaps(H5Transfer *transfer, hid_t memory, gdouble fill,
                                      GError **error) {
  if (!transfer->data)
    return TRUE;
  if (!transfer->gaps) {
    if (!gst_cuda_matrix_input_allocate(&transfer->reader->input, &transfer->gaps,
                                        transfer->n_values, error))
      return FALSE;
    memset(transfer->gaps, 0, transfer->n_values);
  }
  if (H5Dfill(&fill, H5T_NATIVE_DOUBLE, transfer->data, transfer->type, memory) < 0)
    H5Dfill(NULL, transfer->type, transfer->data, transfer->type, memory); /* a bit field */
  return H5Dfill(&(guint8){1}, H5T_NATIVE_UINT8, transfer->gaps, H5T_NATIVE_UINT8, memory) >= 0 ||
         gst_cuda_matrix_h5_fail(transfer->reader, NULL, error);
}

void gst_cuda_matrix_h5_storage_free(H5Storage *self) {
  g_clear_pointer(&self->direct, gst_cuda_matrix_h5_direct_free);
  gst_cuda_matrix_h5_release(&self->dataset);
  gst_cuda_matrix_h5_release(&self->root);
  g_clear_pointer(&self->unwritten, g_array_unref);
  g_free(self->file);
  g_free(self->path);
  g_free(self->raw_folder);
  g_free(self->short_file);
  g_free(self);
}

static gboolean check_filters(GstCudaMatrixReader *reader, hid_t creation, GError **error) {
  for (gint i = 0; i < H5Pget_nfilters(creation); i++) {
    gchar name[64] = "";
    H5Z_filter_t filter =
        H5Pget_filter2(creation, (guint)i, NULL, NULL, NULL, sizeof name, name, NULL);
    if (!gst_cuda_matrix_h5_provide_filter(filter))
      return GST_CUDA_MATRIX_READER_REFUSE(
          reader, error,
          "it needs the HDF5 filter %d (%s); install its plugin, or set HDF5_PLUGIN_PATH", filter,
          name);
  }
  return TRUE;
}

/* Raw storage can name any file at all, and libhdf5 gives zeros past the end of one. */
static gboolean check_raw_files(GstCudaMatrixReader *reader, H5Storage *self, hid_t creation,
                                GError **error) {
  g_autofree gchar *real = realpath(self->file, NULL);
  const gchar *holder = real ? real : self->file;
  self->raw_folder = g_path_get_dirname(holder);
  for (gint i = 0; i < H5Pget_external_count(creation); i++) {
    gchar name[PATH_MAX + 1] = "";
    off_t offset = 0;
    hsize_t size = 0;
    struct stat status = {0};
    H5Pget_external(creation, (guint)i, PATH_MAX, name, &offset, &size);
    g_autofree gchar *path = gst_cuda_matrix_input_sibling_of(&reader->input, holder, name, error);
    if (!path || !gst_cuda_matrix_add_part(reader, path, error))
      return FALSE;
    stat(path, &status);
    hsize_t held = offset >= 0 && offset < status.st_size ? (hsize_t)(status.st_size - offset) : 0;
    if (!self->short_file)
      self->raw_bytes += (gdouble)MIN(held, size);
    if (!self->short_file && held < size)
      self->short_file = g_strdup(name);
  }
  return TRUE;
}

H5Storage *gst_cuda_matrix_h5_storage_new(GstCudaMatrixReader *reader, hid_t dataset,
                                          hid_t creation, GError **error) {
  H5Storage *self = g_new0(H5Storage, 1);
  g_auto(H5Handle) type = H5Dget_type(dataset);
  gboolean is_raw = H5Pget_external_count(creation) > 0;
  self->root = H5Gopen2(dataset, "/", H5P_DEFAULT);
  self->dataset = is_raw ? 0 : gst_cuda_matrix_h5_ref(dataset);
  self->file = gst_cuda_matrix_h5_file_name(dataset);
  self->path = gst_cuda_matrix_h5_path(dataset);
  self->rank = gst_cuda_matrix_h5_sizes(dataset, creation, self->sizes);
  self->cell_size = H5Tget_size(type);
  self->is_chunked = H5Pget_layout(creation) == H5D_CHUNKED &&
                     H5Pget_chunk(creation, H5S_MAX_RANK, self->chunk) == self->rank;
  self->is_empty = !is_raw && !self->is_chunked && H5Dget_storage_size(dataset) == 0;
  if (!is_raw && !self->is_empty)
    self->direct = gst_cuda_matrix_h5_direct_new(dataset, creation, self->file);
  if (check_filters(reader, creation, error) &&
      (!is_raw || check_raw_files(reader, self, creation, error)))
    return self;
  gst_cuda_matrix_h5_storage_free(self);
  return NULL;
}

gdouble gst_cuda_matrix_h5_storage_bytes(const H5Storage *self) {
  return self->raw_folder ? self->raw_bytes : (gdouble)H5Dget_storage_size(self->dataset);
}

static gboolean read_cells(const H5Storage *self, hid_t dataset, H5Transfer *transfer, hid_t wanted,
                           hid_t memory, GError **error) {
  return !transfer->data ||
         H5Dread(dataset, transfer->type, memory, wanted, H5P_DEFAULT, transfer->data) >= 0 ||
         gst_cuda_matrix_h5_fail(transfer->reader, self->file, error);
}

static gboolean read_raw(const H5Storage *self, H5Transfer *transfer, hid_t wanted, hid_t memory,
                         const hsize_t *last, GError **error) {
  gdouble place = 0;
  for (gint i = 0; i < self->rank; i++)
    place = place * (gdouble)self->sizes[i] + (gdouble)last[i];
  if ((place + 1) * (gdouble)self->cell_size > self->raw_bytes) {
    transfer->reader->may_come = TRUE;
    return GST_CUDA_MATRIX_READER_FAIL(transfer->reader, error, "its raw file \"%s\" is truncated",
                                       self->short_file ? self->short_file : self->path);
  }
  g_auto(H5Handle) access = H5Pcreate(H5P_DATASET_ACCESS);
  H5Pset_efile_prefix(access, self->raw_folder);
  g_auto(H5Handle) dataset = H5Dopen2(self->root, self->path, access);
  return dataset < 0 ? gst_cuda_matrix_h5_fail(transfer->reader, self->file, error)
                     : read_cells(self, dataset, transfer, wanted, memory, error);
}

/* Where a chunk spans several frames, a cache of the chunks under one frame spares unpacking each
 * of them again for every frame. */
static void size_cache(H5Storage *self, const hsize_t *low, const hsize_t *high, gdouble n_chunks) {
  gdouble chunk_bytes = (gdouble)self->cell_size;
  gboolean spans_frames = FALSE;
  for (gint i = 0; i < self->rank; i++) {
    chunk_bytes *= (gdouble)self->chunk[i];
    spans_frames |= self->chunk[i] > 1 && high[i] - low[i] + 1 < self->sizes[i];
  }
  if (!spans_frames)
    return;
  g_auto(H5Handle) access = H5Pcreate(H5P_DATASET_ACCESS);
  H5Pset_chunk_cache(access, MAX(CHUNK_SLOTS, 2 * (gsize)n_chunks + 1),
                     (gsize)MAX(MIN(chunk_bytes * n_chunks, H5_MOST_KEPT_BYTES), chunk_bytes), 1);
  gst_cuda_matrix_h5_release(&self->dataset);
  self->dataset = H5Dopen2(self->root, self->path, access);
}

static void find_corner(const H5Storage *self, guint ordinal, hsize_t *corner) {
  const Grid *grid = &self->surveyed;
  for (gint i = self->rank; i-- > 0; ordinal /= (guint)(grid->high[i] - grid->low[i] + 1))
    corner[i] = (grid->low[i] + ordinal % (grid->high[i] - grid->low[i] + 1)) * self->chunk[i];
}

/* Some versions of libhdf5 fail for a chunk that was never written, and others give 0 bytes. */
static void survey(H5Storage *self, const Grid *grid, guint n_chunks) {
  if (self->unwritten && memcmp(grid, &self->surveyed, sizeof *grid) == 0)
    return;
  self->surveyed = *grid;
  self->unwritten = self->unwritten ? g_array_set_size(self->unwritten, 0)
                                    : g_array_new(FALSE, FALSE, sizeof(guint));
  for (guint ordinal = 0; ordinal < n_chunks; ordinal++) {
    hsize_t corner[H5S_MAX_RANK], bytes = 0;
    find_corner(self, ordinal, corner);
    if (H5Dget_chunk_storage_size(self->dataset, corner, &bytes) < 0 || bytes == 0)
      g_array_append_val(self->unwritten, ordinal);
  }
}

static gboolean mark_unwritten(const H5Storage *self, H5Transfer *transfer, hid_t wanted,
                               hid_t memory, gdouble fill, GError **error) {
  g_auto(H5Handle) chunk = self->unwritten->len ? H5Scopy(wanted) : 0;
  for (guint i = 0; i < self->unwritten->len; i++) {
    hsize_t corner[H5S_MAX_RANK];
    find_corner(self, g_array_index(self->unwritten, guint, i), corner);
    H5Sselect_hyperslab(chunk, H5S_SELECT_SET, corner, NULL, self->chunk, NULL);
    g_auto(H5Handle) gap = H5Sselect_project_intersection(wanted, memory, chunk);
    if (H5Sget_select_npoints(gap) == 0)
      continue;
    transfer->lacks_cells = TRUE;
    if (!gst_cuda_matrix_h5_mark_gaps(transfer, gap, fill, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean read_chunks(H5Storage *self, H5Transfer *transfer, hid_t wanted, hid_t memory,
                            const Grid *cells, gdouble fill, GError **error) {
  Grid grid = {0};
  gdouble n_chunks = 1;
  for (gint i = 0; i < self->rank; i++) {
    grid.low[i] = cells->low[i] / MAX(self->chunk[i], 1);
    grid.high[i] = cells->high[i] / MAX(self->chunk[i], 1);
    n_chunks *= (gdouble)(grid.high[i] - grid.low[i] + 1);
  }
  if (n_chunks > H5_MOST_CHUNKS)
    return GST_CUDA_MATRIX_READER_FAIL(transfer->reader, error,
                                       "a frame of %s is past the limit of %d chunks", self->path,
                                       H5_MOST_CHUNKS);
  if (!self->unwritten) {
    gst_cuda_matrix_h5_overrule_plugins(self->dataset);
    size_cache(self, cells->low, cells->high, n_chunks);
  }
  survey(self, &grid, (guint)n_chunks);
  /* Even with no chunk to read, as that tells a damaged index from an empty one. */
  return read_cells(self, self->dataset, transfer, wanted, memory, error) &&
         mark_unwritten(self, transfer, wanted, memory, fill, error);
}

gboolean gst_cuda_matrix_h5_storage_read(H5Storage *self, H5Transfer *transfer, hid_t wanted,
                                         hid_t memory, gdouble fill, GError **error) {
  Grid cells = {0};
  if (transfer->weighs) {
    transfer->stored += gst_cuda_matrix_h5_storage_bytes(self);
    return TRUE;
  }
  g_autoptr(GstCudaMatrixChunks) chunks =
      self->direct && (transfer->data || transfer->locates)
          ? gst_cuda_matrix_h5_direct_locate(self->direct, transfer->reader, self->dataset,
                                             transfer->type, wanted, memory)
          : NULL;
  if (transfer->locates) {
    transfer->chunks = g_steal_pointer(&chunks);
    return TRUE;
  }
  if (chunks)
    return gst_cuda_matrix_chunks_read(chunks, transfer->data, error);
  if (self->is_empty) {
    transfer->lacks_cells = TRUE;
    return gst_cuda_matrix_h5_mark_gaps(transfer, memory, fill, error);
  }
  H5Sget_select_bounds(wanted, cells.low, cells.high);
  if (self->raw_folder)
    return read_raw(self, transfer, wanted, memory, cells.high, error);
  if (self->is_chunked)
    return read_chunks(self, transfer, wanted, memory, &cells, fill, error);
  return read_cells(self, self->dataset, transfer, wanted, memory, error);
}
