/* The meta that carries results; cudamatrix.h describes it, and reads its tables. */
#pragma once

#include "plugin/results/cudamatrix.h"

G_BEGIN_DECLS

void gst_cuda_matrix_meta_register(void);

/* Adds one element's declaration and table to a writable buffer. Takes the table. */
void gst_cuda_matrix_meta_append(GstBuffer *buffer, GstCaps *declaration, GstBuffer *table);

/* The `frame` of the records that are on a buffer; FALSE where it has none. */
gboolean gst_cuda_matrix_meta_get_frame_number(GstBuffer *buffer, gint64 *number);

G_END_DECLS
