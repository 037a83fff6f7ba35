#include "plugin/files/hdf5/lzf.h"

#include <hdf5.h>
#include <lzf.h>

enum {
  FILTER_ID = 32000,
  CHUNK_SIZE_PARAMETER = 2, /* h5py leaves it out where it does not know the size */
  MOST_GROWTH = 88,         /* three bytes stand for at most 264 */
};

static size_t unpack_into(size_t room, size_t size, size_t *capacity, void **buffer) {
  void *chunk = room ? H5allocate_memory(room, TRUE) : NULL;
  size_t unpacked = chunk ? lzf_decompress(*buffer, (unsigned)size, chunk, (unsigned)room) : 0;
  H5free_memory(unpacked ? *buffer : chunk);
  if (unpacked) {
    *buffer = chunk;
    *capacity = room;
  }
  return unpacked;
}

/* Returns the size of what it has put in `buffer`, or 0. An earlier filter can have made that
 * larger than the chunk. */
static size_t unpack(unsigned flags, size_t n_parameters, const unsigned parameters[], size_t size,
                     size_t *capacity, void **buffer) {
  if (!(flags & H5Z_FLAG_REVERSE) || size == 0 || size > G_MAXUINT)
    return 0;
  size_t likely = n_parameters > CHUNK_SIZE_PARAMETER ? parameters[CHUNK_SIZE_PARAMETER] : 0;
  size_t most = MIN(size * MOST_GROWTH, G_MAXUINT);
  size_t unpacked = unpack_into(likely, size, capacity, buffer);
  return unpacked || most <= likely ? unpacked : unpack_into(most, size, capacity, buffer);
}

void gst_cuda_matrix_lzf_register(void) {
  static const H5Z_class2_t filter = {.version = H5Z_CLASS_T_VERS,
                                      .id = FILTER_ID,
                                      .decoder_present = TRUE,
                                      .name = "lzf",
                                      .filter = unpack};
  if (H5Zfilter_avail(FILTER_ID) <= 0)
    H5Zregister(&filter);
}
