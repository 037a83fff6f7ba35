/* Records as JSON Lines or rows of CSV: the two formats that must keep up with the kernels. */
#pragma once

#include "plugin/results/text/rows.h"

G_BEGIN_DECLS

typedef struct GstCudaMatrixLineWriter GstCudaMatrixLineWriter;

/* `threads` is as for cm_workers_new(). */
GstCudaMatrixLineWriter *gst_cuda_matrix_line_writer_new(gboolean json, guint threads);
void gst_cuda_matrix_line_writer_free(GstCudaMatrixLineWriter *writer);

void gst_cuda_matrix_line_writer_append(GstCudaMatrixLineWriter *writer,
                                        const GstCudaMatrixRows *rows, GString *out);

/* Appends a line of names. */
void gst_cuda_matrix_csv_append_header(GString *out, const GPtrArray *names);

G_END_DECLS
