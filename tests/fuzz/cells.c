/* Lists of coordinates. */
#include "plugin/files/load.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  GError *error = NULL;
  g_autoptr(GArray) cells =
      gst_cuda_matrix_load_cells(fuzz_file(data, size), (size & 1) != 0, (size & 2) != 0, &error);
  fuzz_check_error(!cells, &error);
  g_assert(!cells || (cells->len > 0 && cells->len <= size / 3));
  return 0;
}
