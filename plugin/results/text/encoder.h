/* Records as lines of JSON or rows of CSV. */
#pragma once

#include "plugin/results/text/value.h"

G_BEGIN_DECLS

typedef struct GstCudaMatrixEncoder GstCudaMatrixEncoder;

/* `fields` names the only ones to write, separated by commas; NULL or "" is all. */
GstCudaMatrixEncoder *gst_cuda_matrix_encoder_new(GstCudaMatrixTextFormat format,
                                                  const gchar *fields);
void gst_cuda_matrix_encoder_free(GstCudaMatrixEncoder *encoder);

/* Appends CSV's first line. The first call settles the columns, from a frame's two arrays. */
void gst_cuda_matrix_encoder_append_header(GstCudaMatrixEncoder *encoder,
                                           const GValue *declarations, const GValue *records,
                                           GString *out);

/* Appends a line for each record. Fails where CSV has no column for one of its fields. */
gboolean gst_cuda_matrix_encoder_append_records(GstCudaMatrixEncoder *encoder,
                                                const GValue *declarations, const GValue *records,
                                                GString *out, GError **error);

G_END_DECLS
