#include "plugin/files/hdf5/direct.h"

#include <string.h>
#include <sys/stat.h>

#include "plugin/files/hdf5/filters.h"

/* libhdf5 finds a chunk's address by a walk through the whole index, and takes about as long for
 * each entry as it does to read so many bytes. A small chunk among many is therefore read at once,
 * which takes only a search. */
enum { BYTES_PER_ENTRY = 256 };

struct H5Direct {
  const gchar *file;
  gint fd; /* libhdf5's */
  gint rank;
  hsize_t chunk[H5S_MAX_RANK];
  gsize cell_size, chunk_bytes;
  H5Handle native_type;
  gboolean is_swapped;
  H5Filters filters;
  haddr_t contiguous;  /* where all cells lie; else HADDR_UNDEF */
  gdouble least_found; /* the size from which a chunk's address is asked for */

  /* The chunks under the last rectangle, from this corner on, where they span several planes. */
  hsize_t kept_corner[H5S_MAX_RANK], kept_end[2];
  GPtrArray *kept;
};

/* A selection that is all of a rectangle on the last two axes. */
typedef struct {
  hsize_t low[H5S_MAX_RANK];
  hsize_t x, y, width, height;
  hsize_t full_width;
  gboolean is_flat; /* its dataspace has no other plane */
} Rectangle;

void gst_cuda_matrix_h5_direct_free(H5Direct *self) {
  gst_cuda_matrix_h5_release(&self->native_type);
  g_ptr_array_unref(self->kept);
  g_free(self);
}

/* Not of a file that this process writes through the same libhdf5, which may hold cells back. */
static gint find_descriptor(hid_t file) {
  g_auto(H5Handle) access = H5Fget_access_plist(file);
  guint intent = 0;
  void *handle = NULL;
  return H5Fget_intent(file, &intent) >= 0 && !(intent & H5F_ACC_RDWR) &&
                 H5Pget_driver(access) == H5FD_SEC2 &&
                 H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) >= 0
             ? *(gint *)handle
             : -1;
}

/* Versions of libhdf5 disagree on whether an address counts the user block, and some take one chunk
 * for another where a later axis is unlimited. */
static gdouble find_least_found(const H5Direct *self, hid_t file, const hsize_t *sizes,
                                const hsize_t *limits) {
  g_auto(H5Handle) creation = H5Fget_create_plist(file);
  hsize_t user_block = 1;
  gdouble least = BYTES_PER_ENTRY;
  H5Pget_userblock(creation, &user_block);
  for (gint i = 0; i < self->rank; i++) {
    if (user_block > 0 || (i > 0 && limits[i] != sizes[i]))
      return INFINITY;
    least *= ceil((gdouble)sizes[i] / (gdouble)self->chunk[i]);
  }
  return least;
}

static gboolean describe(H5Direct *self, hid_t dataset, hid_t creation) {
  g_auto(H5Handle) file = H5Iget_file_id(dataset);
  g_auto(H5Handle) space = H5Dget_space(dataset);
  g_auto(H5Handle) type = H5Dget_type(dataset);
  hsize_t sizes[H5S_MAX_RANK], limits[H5S_MAX_RANK];
  guint options = 0;
  self->fd = find_descriptor(file);
  self->rank = H5Sget_simple_extent_dims(space, sizes, limits);
  self->native_type = H5Tcopy(type);
  self->chunk_bytes = self->cell_size = H5Tget_size(self->native_type);
  self->contiguous = H5Dget_offset(dataset);
  if (self->fd < 0 || self->rank < 2 || !gst_cuda_matrix_h5_filters_get(&self->filters, creation))
    return FALSE;
  if (self->contiguous != HADDR_UNDEF)
    memcpy(self->chunk, sizes, sizeof sizes);
  else if (H5Pget_chunk(creation, H5S_MAX_RANK, self->chunk) != self->rank ||
           H5Pget_chunk_opts(creation, &options) < 0 || options != 0)
    return FALSE;
  for (gint i = 0; i < self->rank; i++) {
    if (self->chunk[i] == 0 ||
        __builtin_mul_overflow(self->chunk_bytes, self->chunk[i], &self->chunk_bytes))
      return FALSE;
  }
  H5T_order_t native = H5Tget_order(H5T_NATIVE_INT), order = H5Tget_order(self->native_type);
  self->is_swapped = order != native;
  self->least_found = find_least_found(self, file, sizes, limits);
  return !self->is_swapped ||
         (order <= H5T_ORDER_BE && H5Tset_order(self->native_type, native) >= 0);
}

H5Direct *gst_cuda_matrix_h5_direct_new(hid_t dataset, hid_t creation, const gchar *file) {
  H5Direct *self = g_new0(H5Direct, 1);
  self->file = file;
  self->kept = g_ptr_array_new_with_free_func((GDestroyNotify)gst_cuda_matrix_chunk_unref);
  if (describe(self, dataset, creation))
    return self;
  GST_DEBUG("a dataset of \"%s\" is left to libhdf5", file);
  gst_cuda_matrix_h5_direct_free(self);
  return NULL;
}

static gboolean find_rectangle(hid_t space, Rectangle *rectangle) {
  hsize_t sizes[H5S_MAX_RANK], high[H5S_MAX_RANK];
  gint rank = H5Sget_simple_extent_dims(space, sizes, NULL);
  *rectangle = (Rectangle){0};
  if (rank < 2 || H5Sget_select_bounds(space, rectangle->low, high) < 0 ||
      memcmp(rectangle->low, high, (gsize)(rank - 2) * sizeof *high) != 0)
    return FALSE;
  rectangle->x = rectangle->low[rank - 1];
  rectangle->y = rectangle->low[rank - 2];
  rectangle->width = high[rank - 1] + 1 - rectangle->x;
  rectangle->height = high[rank - 2] + 1 - rectangle->y;
  rectangle->full_width = sizes[rank - 1];
  rectangle->is_flat =
      (hsize_t)H5Sget_simple_extent_npoints(space) == sizes[rank - 2] * sizes[rank - 1];
  return (hsize_t)H5Sget_select_npoints(space) == rectangle->width * rectangle->height;
}

/* NULL where it was never written, or libhdf5 must say what is wrong. */
static GstCudaMatrixChunk *find_chunk(const H5Direct *self, hid_t dataset, const hsize_t *corner,
                                      hsize_t file_size) {
  g_autoptr(GstCudaMatrixChunk) chunk = gst_cuda_matrix_chunk_new();
  haddr_t address = self->contiguous;
  hsize_t size = self->chunk_bytes;
  gboolean is_chunked = address == HADDR_UNDEF;
  if (is_chunked &&
      (H5Dget_chunk_storage_size(dataset, corner, &size) < 0 || size == 0 || size > file_size))
    return NULL;
  if (is_chunked && (gdouble)size < self->least_found) {
    chunk->bytes = g_try_malloc(size);
    if (!chunk->bytes || H5Dread_chunk(dataset, H5P_DEFAULT, corner, &chunk->tag, chunk->bytes) < 0)
      return NULL;
  } else if ((is_chunked &&
              H5Dget_chunk_info_by_coord(dataset, corner, &chunk->tag, &address, &size) < 0) ||
             address > file_size || size > file_size) {
    return NULL;
  }
  chunk->offset = (gint64)address;
  chunk->size = size;
  chunk->decoded_size = self->chunk_bytes;
  chunk->is_plain = size == self->chunk_bytes &&
                    gst_cuda_matrix_h5_filters_are_skipped(&self->filters, chunk->tag);
  return g_steal_pointer(&chunk);
}

/* The chunk at a corner, which is the nth under its rectangle. */
static GstCudaMatrixChunk *take_chunk(H5Direct *self, hid_t dataset, const hsize_t *corner,
                                      guint nth, hsize_t file_size) {
  if (nth < self->kept->len)
    return g_atomic_rc_box_acquire(self->kept->pdata[nth]);
  GstCudaMatrixChunk *chunk = find_chunk(self, dataset, corner, file_size);
  gsize plane_bytes = self->chunk[self->rank - 2] * self->chunk[self->rank - 1] * self->cell_size;
  if (chunk && self->chunk_bytes > plane_bytes && nth == self->kept->len &&
      (nth == 0 || nth < H5_MOST_KEPT_BYTES / self->chunk_bytes)) {
    chunk->is_kept = !chunk->is_plain;
    g_ptr_array_add(self->kept, g_atomic_rc_box_acquire(chunk));
  }
  return chunk;
}

static gboolean add_pieces(H5Direct *self, hid_t dataset, const Rectangle *from,
                           const Rectangle *to, GstCudaMatrixChunks *chunks) {
  gint across = self->rank - 1, down = self->rank - 2;
  hsize_t corner[H5S_MAX_RANK] = {0}, end[] = {from->x + from->width, from->y + from->height};
  hsize_t width = self->chunk[across], height = self->chunk[down], plane = 0;
  struct stat status;
  for (gint i = 0; i < self->rank; i++) {
    corner[i] = from->low[i] - from->low[i] % self->chunk[i];
    plane = i < down ? plane * self->chunk[i] + from->low[i] - corner[i] : plane;
  }
  if (memcmp(corner, self->kept_corner, sizeof corner) != 0 ||
      memcmp(end, self->kept_end, sizeof end) != 0)
    g_ptr_array_set_size(self->kept, 0);
  memcpy(self->kept_corner, corner, sizeof corner);
  memcpy(self->kept_end, end, sizeof end);
  if (fstat(self->fd, &status) != 0 ||
      ((from->width - 1) / width + 1) * ((from->height - 1) / height + 1) > H5_MOST_CHUNKS)
    return FALSE;
  for (guint nth = 0; corner[down] < end[1]; corner[down] += height) {
    for (corner[across] = self->kept_corner[across]; corner[across] < end[0];
         corner[across] += width) {
      g_autoptr(GstCudaMatrixChunk) chunk =
          take_chunk(self, dataset, corner, nth++, (hsize_t)status.st_size);
      if (!chunk)
        return FALSE;
      hsize_t x = MAX(corner[across], from->x), y = MAX(corner[down], from->y);
      GstCudaMatrixPiece piece = {
          chunk,
          .from =
              ((plane * height + y - corner[down]) * width + x - corner[across]) * self->cell_size,
          .from_stride = width * self->cell_size,
          .to = (to->y + y - from->y) * chunks->stride + (to->x + x - from->x) * self->cell_size,
          .width = (MIN(corner[across] + width, end[0]) - x) * self->cell_size,
          .height = MIN(corner[down] + height, end[1]) - y};
      gst_cuda_matrix_chunks_add(chunks, piece);
    }
  }
  return TRUE;
}

GstCudaMatrixChunks *gst_cuda_matrix_h5_direct_locate(H5Direct *self, GstCudaMatrixReader *reader,
                                                      hid_t dataset, hid_t type, hid_t wanted,
                                                      hid_t memory) {
  Rectangle from, to;
  if (H5Tequal(self->native_type, type) <= 0 || !find_rectangle(wanted, &from) ||
      !find_rectangle(memory, &to) || !to.is_flat || from.width != to.width ||
      from.height != to.height)
    return NULL;
  g_autoptr(GstCudaMatrixChunks) chunks =
      gst_cuda_matrix_begin_chunks(reader, self->fd, self->file, to.full_width * self->cell_size);
  if (!chunks || !add_pieces(self, dataset, &from, &to, chunks))
    return NULL;
  chunks->codec = gst_cuda_matrix_h5_filters_codec(&self->filters);
  chunks->recoding =
      (GstCudaMatrixRecoding){(gint)self->cell_size, .swaps_bytes = self->is_swapped};
  chunks->is_encoded =
      chunks->pieces->len == 1 && !self->is_swapped &&
      self->chunk_bytes == from.width * from.height * self->cell_size &&
      gst_cuda_matrix_h5_filters_encoding(&self->filters, gst_cuda_matrix_chunks_first(chunks)->tag,
                                          self->cell_size, &chunks->encoding);
  return g_steal_pointer(&chunks);
}
