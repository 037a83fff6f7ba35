/* The check of a MATLAB file's variables, which stands before matio. */
#include "plugin/files/formats/matlab_check.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  GstCudaMatrixMatlabElement element = {.end = GST_CUDA_MATRIX_MATLAB_HEADER};
  GstCudaMatrixInput input;
  gboolean ok = gst_cuda_matrix_input_open(&input, fuzz_file(data, size), -1, NULL);
  while (ok && element.end < (gint64)size) {
    GError *error = NULL;
    element.start = element.end;
    ok = gst_cuda_matrix_matlab_check(&input, &element, (size & 1) != 0, &error);
    fuzz_check_error(!ok, &error);
    g_assert(!ok || (element.end > element.start && element.end <= (gint64)size));
  }
  gst_cuda_matrix_input_clear(&input);
  return 0;
}
