/* Setting an error in one of GStreamer's domains. */
#pragma once

#include <gst/gst.h>

/* Sets the error and is FALSE. The domain and the code are written as for GST_ELEMENT_ERROR(). */
#define GST_CUDA_MATRIX_FAIL(error, domain, code, ...)                                             \
  (g_set_error(error, GST_##domain##_ERROR, GST_##domain##_ERROR_##code, __VA_ARGS__), FALSE)

static inline gboolean gst_cuda_matrix_fail_to_map(GError **error) {
  return GST_CUDA_MATRIX_FAIL(error, RESOURCE, READ, "Cannot map the buffer's memory");
}
