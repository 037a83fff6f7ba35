/* The text of the `regions` property. */
#include "plugin/regions/spec.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree gchar *text = g_strndup((const gchar *)data, size);
  GError *error = NULL;
  g_autoptr(GArray) specs = gst_cuda_matrix_regions_parse(text, &error);
  fuzz_check_error(!specs, &error);
  for (guint i = 0; specs && i < specs->len; i++) {
    const GstCudaMatrixRegionSpec *spec = &g_array_index(specs, GstCudaMatrixRegionSpec, i);
    g_assert(spec->name[0] && g_utf8_validate(spec->name, -1, NULL));
    g_assert(spec->form != GST_CUDA_MATRIX_FORM_GRID || (spec->columns > 0 && spec->rows > 0));
  }
  return 0;
}
