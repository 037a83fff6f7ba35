/* The `dimensions` of tensor caps. What is read must print, and read again as the same size. */
#include "caps/tensor.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree gchar *text = g_strndup((const gchar *)data, size);
  CmTensorShape shape, again;
  gchar printed[CM_TENSOR_TEXT_SIZE];
  if (!cm_tensor_shape_parse(text, &shape))
    return 0;
  g_assert(shape.width > 0 && shape.height > 0);
  cm_tensor_shape_print(&shape, printed);
  gboolean parsed = cm_tensor_shape_parse(printed, &again);
  g_assert(parsed && again.width == shape.width && again.height == shape.height);
  return 0;
}
