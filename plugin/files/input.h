/* The bytes of a file or a pipe, and the errors that name it. */
#pragma once

#include <gst/gst.h>

#include "cpu/workers.h"
#include "plugin/files/bytes.h"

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

/* The path of a regular file that the input names as a part of itself. `name` is relative to the
 * input's folder, and neither it nor a symbolic link may lead out of that folder. */
gchar *gst_cuda_matrix_input_sibling(const GstCudaMatrixInput *input, const gchar *name,
                                     GError **error);

/* The same for a file that one of its parts, `holder`, names. */
gchar *gst_cuda_matrix_input_sibling_of(const GstCudaMatrixInput *input, const gchar *holder,
                                        const gchar *name, GError **error);

/* A key that is the same for every name of a file; NULL where there is no such file. */
gpointer gst_cuda_matrix_file_identity(const gchar *path);

/* Waits that many microseconds, or fails as soon as `cancel_fd` is readable. */
gboolean gst_cuda_matrix_input_pause(const GstCudaMatrixInput *input, gint64 time, GError **error);

/* The present size of a file, which may be growing. */
gint64 gst_cuda_matrix_input_size(const GstCudaMatrixInput *input);

/* The bytes at an offset, valid until the next call. `available` is below `size` only at the end
 * of the input, and may be above it. Memory grows with what arrives, not with `size`. */
const guint8 *gst_cuda_matrix_input_peek(GstCudaMatrixInput *input, gint64 offset, gsize size,
                                         gsize *available, GError **error);

/* Reads exactly `size` bytes, straight into `data`. */
gboolean gst_cuda_matrix_input_read(GstCudaMatrixInput *input, gint64 offset, gpointer data,
                                    gsize size, GError **error);

/* The same for cells, which are recoded while they are in the processor's cache. */
gboolean gst_cuda_matrix_input_read_cells(GstCudaMatrixInput *input, gint64 offset, gpointer data,
                                          gsize size, const GstCudaMatrixRecoding *recoding,
                                          GError **error);

/* The threads that share the work on a large frame; NULL without memory. */
CmWorkers *gst_cuda_matrix_input_workers(GstCudaMatrixInput *input);

/* Sets "Cannot read PATH: ..." and returns FALSE. */
gboolean gst_cuda_matrix_input_fail(const GstCudaMatrixInput *input, GError **error,
                                    const gchar *format, ...) G_GNUC_PRINTF(3, 4);

/* The same, with the code of an error in the settings. */
gboolean gst_cuda_matrix_input_refuse(const GstCudaMatrixInput *input, GError **error,
                                      const gchar *format, ...) G_GNUC_PRINTF(3, 4);

/* As g_realloc(), but with an error where that would abort; `*memory` then stays as it was. */
gboolean gst_cuda_matrix_input_allocate(const GstCudaMatrixInput *input, gpointer memory,
                                        gsize size, GError **error);

G_END_DECLS
