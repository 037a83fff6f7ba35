/* A message of a detector's stream. Its chunks are the target `decode`'s. */
#include "plugin/dectris/message.h"
#include "tests/fuzz/fuzz.h"

static void check_array(const Stream2Array *array, const uint8_t *data, size_t size) {
  gsize decoded = gst_cuda_matrix_shape_bytes(&array->shape);
  g_assert(array->bytes > data && array->size <= size - (size_t)(array->bytes - data));
  g_assert(decoded > 0 && decoded <= GST_CUDA_MATRIX_STREAM2_MAX_BYTES);
  g_assert(decoded == (array->is_encoded ? (gsize)cm_decoded_size(&array->coding) : array->size));
}

static void parse(const uint8_t *data, size_t size, guint channel, const gchar *name) {
  g_auto(Stream2Message) message = {0};
  GError *error = NULL;
  gboolean parsed = gst_cuda_matrix_stream2_parse(&message, data, size, channel, name, &error);
  g_assert(!error || g_utf8_validate(error->message, -1, NULL));
  fuzz_check_error(!parsed, &error);
  if (parsed && (message.type == STREAM2_IMAGE || message.array.bytes))
    check_array(&message.array, data, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  parse(data, size, 0, NULL);
  parse(data, size, 1, "threshold_2");
  return 0;
}
