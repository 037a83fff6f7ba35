/* The bytes of a file or a pipe, and the errors that name it. */
#pragma once

#include <gst/gst.h>

#include "cpu/workers.h"

G_BEGIN_DECLS

/* A pipe is read forward only: asking for an offset gives up the bytes before it. */
typedef struct {
  gchar *path;
  gint fd;
  gboolean is_pipe;
  gint cancel_fd; /* not owned; while it is readable, a wait for a pipe fails. -1 for none */
  guint8 *window; /* the bytes last peeked at */
  gint64 window_offset;
  gsize window_size, window_capacity;
  guint n_threads; /* that share a large read of a file; 0 is automatic */
  CmWorkers *workers;
} GstCudaMatrixInput;

/* "-" is the standard input. Never waits. Clear the input also after a failure. */
gboolean gst_cuda_matrix_input_open(GstCudaMatrixInput *input, const gchar *path, gint cancel_fd,
                                    GError **error);
void gst_cuda_matrix_input_clear(GstCudaMatrixInput *input);

/* The present size of a file, which may be growing. */
gint64 gst_cuda_matrix_input_size(const GstCudaMatrixInput *input);

/* The bytes at an offset, valid until the next call. `available` is below `size` only at the end
 * of the input, and may be above it. Memory grows with what arrives, not with `size`. */
const guint8 *gst_cuda_matrix_input_peek(GstCudaMatrixInput *input, gint64 offset, gsize size,
                                         gsize *available, GError **error);

/* Reads exactly `size` bytes, straight into `data`. */
gboolean gst_cuda_matrix_input_read(GstCudaMatrixInput *input, gint64 offset, gpointer data,
                                    gsize size, GError **error);

/* Sets "Cannot read PATH: ..." and returns FALSE. */
gboolean gst_cuda_matrix_input_fail(const GstCudaMatrixInput *input, GError **error,
                                    const gchar *format, ...) G_GNUC_PRINTF(3, 4);

/* As g_realloc(), but with an error where that would abort; `*memory` then stays as it was. */
gboolean gst_cuda_matrix_input_allocate(const GstCudaMatrixInput *input, gpointer memory,
                                        gsize size, GError **error);

G_END_DECLS
