#include "plugin/files/hdf5/plugins.h"

#include <lzf.h>

#include "plugin/files/hdf5/filters.h"

enum {
  LZF_CHUNK_SIZE = 2, /* a parameter, which h5py leaves out where it does not know the size */
  LZF_GROWTH = 88,    /* three bytes stand for at most 264 */
};

/* As every filter, returns the size of what it has put in `buffer`, or 0. */
static size_t replace(void *cells, size_t size, size_t *capacity, void **buffer) {
  H5free_memory(size ? *buffer : cells);
  if (size) {
    *buffer = cells;
    *capacity = size;
  }
  return size;
}

static size_t unpack_lzf(size_t room, size_t size, size_t *capacity, void **buffer) {
  void *cells = room ? H5allocate_memory(room, TRUE) : NULL;
  return replace(cells, cells ? lzf_decompress(*buffer, (unsigned)size, cells, (unsigned)room) : 0,
                 capacity, buffer);
}

/* An earlier filter can have made the result larger than the chunk. */
static size_t undo_lzf(unsigned flags, size_t n_parameters, const unsigned parameters[],
                       size_t size, size_t *capacity, void **buffer) {
  if (!(flags & H5Z_FLAG_REVERSE) || size == 0 || size > G_MAXUINT)
    return 0;
  size_t likely = n_parameters > LZF_CHUNK_SIZE ? parameters[LZF_CHUNK_SIZE] : 0;
  size_t most = MIN(size * LZF_GROWTH, G_MAXUINT);
  size_t unpacked = unpack_lzf(likely, size, capacity, buffer);
  return unpacked || most <= likely ? unpacked : unpack_lzf(most, size, capacity, buffer);
}

static size_t undo(H5Z_filter_t id, unsigned flags, size_t n_parameters,
                   const unsigned parameters[], size_t size, size_t *capacity, void **buffer) {
  H5Filter filter = {.id = id};
  CmStatus status;
  for (size_t i = 0; i < MIN(n_parameters, H5_MOST_PARAMETERS); i++)
    filter.parameters[i] = parameters[i];
  size_t stated =
      flags & H5Z_FLAG_REVERSE ? gst_cuda_matrix_h5_stated_size(&filter, *buffer, size) : 0;
  void *cells = stated ? H5allocate_memory(stated, FALSE) : NULL;
  gboolean ok =
      cells && gst_cuda_matrix_h5_decompress(&filter, *buffer, size, cells, stated, &status);
  return replace(cells, ok ? stated : 0, capacity, buffer);
}

/* libhdf5 does not tell a filter which it is. */
#define DEFINE_FILTER(name, id)                                                                    \
  static size_t name(unsigned flags, size_t n_parameters, const unsigned parameters[],             \
                     size_t size, size_t *capacity, void **buffer) {                               \
    return undo(id, flags, n_parameters, parameters, size, capacity, buffer);                      \
  }
DEFINE_FILTER(undo_bitshuffle, CM_FILTER_BITSHUFFLE)
DEFINE_FILTER(undo_lz4, CM_FILTER_LZ4)
DEFINE_FILTER(undo_zstd, H5_FILTER_ZSTD)

static gboolean register_own(H5Z_filter_t id) {
  static const H5Z_class2_t filters[] = {
      {H5Z_CLASS_T_VERS, H5_FILTER_LZF, FALSE, TRUE, "lzf", .filter = undo_lzf},
      {H5Z_CLASS_T_VERS, CM_FILTER_BITSHUFFLE, FALSE, TRUE, "bitshuffle",
       .filter = undo_bitshuffle},
      {H5Z_CLASS_T_VERS, CM_FILTER_LZ4, FALSE, TRUE, "lz4", .filter = undo_lz4},
      {H5Z_CLASS_T_VERS, H5_FILTER_ZSTD, FALSE, TRUE, "zstd", .filter = undo_zstd}};
  for (gsize i = 0; i < G_N_ELEMENTS(filters); i++) {
    if (filters[i].id == id && gst_cuda_matrix_h5_knows_compressor(id))
      return H5Zregister(&filters[i]) >= 0;
  }
  return FALSE;
}

gboolean gst_cuda_matrix_h5_provide_filter(H5Z_filter_t id) {
  return H5Zfilter_avail(id) > 0 || register_own(id);
}

void gst_cuda_matrix_h5_overrule_plugins(hid_t dataset) {
  hid_t creation = H5Dget_create_plist(dataset);
  H5Filter filter = {.id = CM_FILTER_BITSHUFFLE};
  size_t n_parameters = H5_MOST_PARAMETERS;
  if (H5Pget_filter_by_id2(creation, filter.id, NULL, &n_parameters, filter.parameters, 0, NULL,
                           NULL) >= 0 &&
      gst_cuda_matrix_h5_is_bszstd(&filter))
    register_own(filter.id);
  H5Pclose(creation);
}
