/* A stream's records as text. */
#pragma once

#include "plugin/results/projection.h"

G_BEGIN_DECLS

typedef enum {
  GST_CUDA_MATRIX_TEXT_JSONL,
  GST_CUDA_MATRIX_TEXT_CSV,
  GST_CUDA_MATRIX_TEXT_INFLUX,
  GST_CUDA_MATRIX_TEXT_ALIGNED,
} GstCudaMatrixTextFormat;

/* The entries of a `format` property for the first three. */
#define GST_CUDA_MATRIX_TEXT_FORMAT_VALUES                                                         \
  {GST_CUDA_MATRIX_TEXT_JSONL, "JSON Lines: an object for each record", "jsonl"},                  \
      {GST_CUDA_MATRIX_TEXT_CSV, "CSV: a header, then a row for each record", "csv"}, {            \
    GST_CUDA_MATRIX_TEXT_INFLUX, "InfluxDB's line protocol: a point for each record", "influx"     \
  }

typedef struct GstCudaMatrixEncoder GstCudaMatrixEncoder;

/* The projection must outlast it. */
GstCudaMatrixEncoder *gst_cuda_matrix_encoder_new(GstCudaMatrixTextFormat format,
                                                  const GstCudaMatrixProjection *projection);
void gst_cuda_matrix_encoder_free(GstCudaMatrixEncoder *encoder);

/* Appends CSV's first line; the first call settles the columns. The other formats have none. */
void gst_cuda_matrix_encoder_append_header(GstCudaMatrixEncoder *encoder,
                                           const GValue *declarations, GString *out);

/* Appends a line for each of a frame's records. Fails where CSV has no column for a field. */
gboolean gst_cuda_matrix_encoder_append_records(GstCudaMatrixEncoder *encoder, GstBuffer *frame,
                                                GString *out, GError **error);

G_END_DECLS
