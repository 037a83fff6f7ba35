/* Bitshuffle with LZ4: any bytes as a chunk, and as cells that must come back from one. */
#include "plugin/files/bslz4.h"

#include <string.h>

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  gsize cell_size = (gsize)1 << (size % 4), claimed = gst_cuda_matrix_bslz4_size(data, size);
  g_autofree guint8 *cells = g_malloc(claimed);
  if (claimed > 0)
    gst_cuda_matrix_bslz4_decode(data, size, cell_size, cells);

  size -= size % cell_size;
  if (size == 0)
    return 0;
  g_autofree guint8 *chunk = g_malloc(size + size / 64 + 1024), *again = g_malloc(size);
  gsize chunk_size = gst_cuda_matrix_bslz4_encode(data, size, cell_size, chunk);
  g_assert(gst_cuda_matrix_bslz4_size(chunk, chunk_size) == size);
  gboolean decoded = gst_cuda_matrix_bslz4_decode(chunk, chunk_size, cell_size, again);
  g_assert(decoded && memcmp(data, again, size) == 0);
  return 0;
}
