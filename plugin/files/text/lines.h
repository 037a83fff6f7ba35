/* A text file, a line at a time: any line ends, and UTF-8 or UTF-16 by the byte-order mark. */
#pragma once

#include "plugin/files/input.h"

G_BEGIN_DECLS

enum { GST_CUDA_MATRIX_MAX_LINE = 32 << 20 };

/* Where reading goes on; save and restore it to read lines again. */
typedef struct {
  gint64 offset;
  gint64 number; /* of the line last read, from 1 */
} GstCudaMatrixLineMark;

typedef struct {
  GstCudaMatrixInput *input;
  gint encoding;
  GIConv converter; /* of UTF-16, else NULL */
  GstCudaMatrixLineMark at;
  GString *text; /* the line last read, without its end */
} GstCudaMatrixLines;

/* Clear the lines also after a failure. Clearing zeros does nothing. */
gboolean gst_cuda_matrix_lines_open(GstCudaMatrixLines *lines, GstCudaMatrixInput *input,
                                    GError **error);
void gst_cuda_matrix_lines_clear(GstCudaMatrixLines *lines);

/* GST_FLOW_OK, GST_FLOW_EOS or GST_FLOW_ERROR. */
GstFlowReturn gst_cuda_matrix_lines_next(GstCudaMatrixLines *lines, GError **error);

#define GST_CUDA_MATRIX_FAIL_AT(lines, line, error, format, ...)                                   \
  (gst_cuda_matrix_input_fail((lines)->input, error, "line %" G_GINT64_FORMAT ": " format, line,   \
                              ##__VA_ARGS__),                                                      \
   FALSE)
#define GST_CUDA_MATRIX_LINE_FAIL(lines, error, ...)                                               \
  GST_CUDA_MATRIX_FAIL_AT(lines, (lines)->at.number, error, __VA_ARGS__)

/* The lines of a file's first bytes, to recognise it by; NULL where they are not text. */
GStrv gst_cuda_matrix_head_lines(const guint8 *head, gsize size);

G_END_DECLS
