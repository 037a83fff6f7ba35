/* The meta that carries results; cudamatrix.h describes it, and reads its tables. */
#pragma once

#include "caps/type.h"
#include "plugin/results/cudamatrix.h"

G_BEGIN_DECLS

#define GST_CUDA_MATRIX_META_NAME CUDA_MATRIX_META_NAME

void gst_cuda_matrix_meta_register(void);

/* NULL on a buffer without the meta. */
const GValue *gst_cuda_matrix_meta_get_records(GstBuffer *buffer);
const GValue *gst_cuda_matrix_meta_get_declarations(GstBuffer *buffer);

/* Adds one element's declaration and table to a writable buffer. Takes the table. */
void gst_cuda_matrix_meta_append(GstBuffer *buffer, GstCaps *declaration, GstBuffer *table);

/* The `frame` of the records that are on a buffer; FALSE where it has none. */
gboolean gst_cuda_matrix_meta_get_frame_number(GstBuffer *buffer, gint64 *number);

G_END_DECLS
