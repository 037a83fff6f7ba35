#include "plugin/files/hdf5/bslz4_filter.h"

#include <hdf5.h>

#include "plugin/files/bslz4.h"

enum { CELL_SIZE_PARAMETER = 2, COMPRESSOR_PARAMETER = 4 };

/* Returns the size of what it has put in `buffer`, or 0. */
static size_t decode(unsigned flags, size_t n_parameters, const unsigned parameters[], size_t size,
                     size_t *capacity, void **buffer) {
  if (!(flags & H5Z_FLAG_REVERSE) || n_parameters <= COMPRESSOR_PARAMETER ||
      parameters[COMPRESSOR_PARAMETER] != GST_CUDA_MATRIX_BITSHUFFLE_WITH_LZ4)
    return 0;
  size_t decoded = gst_cuda_matrix_bslz4_size(*buffer, size);
  void *cells = decoded && decoded <= G_MAXUINT32 ? H5allocate_memory(decoded, FALSE) : NULL;
  if (!cells ||
      !gst_cuda_matrix_bslz4_decode(*buffer, size, parameters[CELL_SIZE_PARAMETER], cells)) {
    H5free_memory(cells);
    return 0;
  }
  H5free_memory(*buffer);
  *buffer = cells;
  *capacity = decoded;
  return decoded;
}

void gst_cuda_matrix_bslz4_register(void) {
  static const H5Z_class2_t filter = {.version = H5Z_CLASS_T_VERS,
                                      .id = GST_CUDA_MATRIX_BITSHUFFLE_FILTER,
                                      .decoder_present = TRUE,
                                      .name = "bitshuffle",
                                      .filter = decode};
  if (H5Zfilter_avail(filter.id) <= 0)
    H5Zregister(&filter);
}
