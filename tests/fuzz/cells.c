/* Lists of coordinates. */
#include "plugin/files/text/cells.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  GError *error = NULL;
  gint64 left_out;
  g_autoptr(GArray) cells = gst_cuda_matrix_read_cells(
      fuzz_file(data, size), (GstCudaMatrixOrder)(size % 3), (size & 1) != 0, &left_out, &error);
  fuzz_check_error(!cells, &error);
  g_assert(!cells || (cells->len > 0 && cells->len <= size / 3));
  g_assert(left_out >= 0 && (size_t)left_out <= size / 2);
  return 0;
}
