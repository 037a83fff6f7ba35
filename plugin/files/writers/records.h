/* A stream's records in a file or a pipe, in any of metricssink's formats. */
#pragma once

#include "plugin/files/writers/destination.h"
#include "plugin/results/text/encoder.h"

G_BEGIN_DECLS

/* A format is one of these or a GstCudaMatrixTextFormat. */
enum { GST_CUDA_MATRIX_RECORDS_AUTO = -1, GST_CUDA_MATRIX_RECORDS_HDF5 = -2 };

typedef struct {
  gchar *location;
  gint format;
  gboolean append;
  GstCudaMatrixProjectionSettings projection;
} GstCudaMatrixRecordSettings;

typedef struct GstCudaMatrixRecordWriter GstCudaMatrixRecordWriter;

/* Changes nothing on the disk. */
GstCudaMatrixRecordWriter *
gst_cuda_matrix_record_writer_new(const GstCudaMatrixRecordSettings *settings, GError **error);
void gst_cuda_matrix_record_writer_free(GstCudaMatrixRecordWriter *writer);

GstCudaMatrixDestination *
gst_cuda_matrix_record_writer_destination(const GstCudaMatrixRecordWriter *writer);

/* Takes note of the columns, so that a stream of gaps alone still gives a table. */
gboolean gst_cuda_matrix_record_writer_declare(GstCudaMatrixRecordWriter *writer,
                                               const GValue *declarations, GError **error);

gboolean gst_cuda_matrix_record_writer_add(GstCudaMatrixRecordWriter *writer, GstBuffer *frame,
                                           GError **error);

/* Writes what was added. The second is for the end of the stream, and makes the file even where
 * that is nothing. After GST_CUDA_MATRIX_DESTINATION_INTERRUPTED the next call goes on. */
gboolean gst_cuda_matrix_record_writer_send(GstCudaMatrixRecordWriter *writer, GError **error);
gboolean gst_cuda_matrix_record_writer_finish(GstCudaMatrixRecordWriter *writer, GError **error);

G_END_DECLS
