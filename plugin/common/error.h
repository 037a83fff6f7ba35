/* From a back end's status to a GError, and from a GError to the bus. */
#pragma once

#include <gst/gst.h>

#include "caps/fail.h"
#include "caps/status.h"

G_BEGIN_DECLS

GST_DEBUG_CATEGORY_EXTERN(gst_cuda_matrix_debug);
#define GST_CAT_DEFAULT gst_cuda_matrix_debug

/* Sets an error about a property's value, and is FALSE. */
#define GST_CUDA_MATRIX_REFUSE(error, ...)                                                         \
  GST_CUDA_MATRIX_FAIL(error, RESOURCE, SETTINGS, __VA_ARGS__)

/* Sets the error and returns FALSE. */
gboolean gst_cuda_matrix_fail(GError **error, const CmStatus *status);

/* The same, for a buffer that comes before any caps. */
gboolean gst_cuda_matrix_fail_without_caps(GError **error);

/* Posts the error's own text as the message that users see, and frees it. An error from outside
 * GStreamer's domains becomes a stream error. */
void gst_cuda_matrix_post_error(gpointer element, GError *error);

G_END_DECLS
