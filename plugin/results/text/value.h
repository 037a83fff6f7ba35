/* One field of a record as a JSON value or a CSV cell. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef enum {
  GST_CUDA_MATRIX_TEXT_JSONL,
  GST_CUDA_MATRIX_TEXT_CSV,
} GstCudaMatrixTextFormat;

void gst_cuda_matrix_text_append_string(GString *out, GstCudaMatrixTextFormat format,
                                        const gchar *text);

/* `value` is NULL for an absent field. */
void gst_cuda_matrix_text_append_value(GString *out, GstCudaMatrixTextFormat format,
                                       const GValue *value);

G_END_DECLS
