/* Where a writer's bytes go: the one way in which the plugin opens a file for writing.
 *
 * A file is never emptied. Bytes go to a draft without a name, which takes the file's name in one
 * step when it is published, and from then on grows in view of readers. The old file stays whole
 * until then, and for good if this process reads it. A second writer is refused, from any process.
 * Pipes, devices and the standard output are written as they are. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef enum {
  GST_CUDA_MATRIX_DESTINATION_STREAM, /* written from start to end; "-" is the standard output */
  GST_CUDA_MATRIX_DESTINATION_APPEND, /* the same, after what the file holds */
  GST_CUDA_MATRIX_DESTINATION_SEEKS,  /* written at offsets, so that a pipe is refused */
} GstCudaMatrixDestinationMode;

typedef struct GstCudaMatrixDestination GstCudaMatrixDestination;

/* For an element's start: reports all that can be known in advance, changes nothing on the disk,
 * and never waits. */
GstCudaMatrixDestination *gst_cuda_matrix_destination_open(const gchar *path,
                                                           GstCudaMatrixDestinationMode mode,
                                                           GError **error);

/* A draft that was never published leaves no trace. */
void gst_cuda_matrix_destination_free(GstCudaMatrixDestination *self);

const gchar *gst_cuda_matrix_destination_path(const GstCudaMatrixDestination *self);
gboolean gst_cuda_matrix_destination_is_terminal(const GstCudaMatrixDestination *self);

/* Whether there is an older file that publishing would replace. */
gboolean gst_cuda_matrix_destination_replaces(const GstCudaMatrixDestination *self);

/* Gives the draft its name, unless that is done. */
gboolean gst_cuda_matrix_destination_publish(GstCudaMatrixDestination *self, GError **error);

/* Reports what a network file system tells only when the file is closed. For EOS. */
gboolean gst_cuda_matrix_destination_check(GstCudaMatrixDestination *self, GError **error);

/* Adds bytes at the end, and publishes. After a failure a file holds none of them. Waits for the
 * reader of a pipe; if interrupted, fails with GST_CUDA_MATRIX_DESTINATION_INTERRUPTED, and calling
 * it again with the same bytes sends the rest. */
gboolean gst_cuda_matrix_destination_write(GstCudaMatrixDestination *self, gconstpointer data,
                                           gsize size, GError **error);

/* For g_error_matches(). */
#define GST_CUDA_MATRIX_DESTINATION_INTERRUPTED G_FILE_ERROR, G_FILE_ERROR_INTR

/* For a sink's unlock() and unlock_stop(), from any thread. */
void gst_cuda_matrix_destination_interrupt(GstCudaMatrixDestination *self, gboolean interrupted);

/* The size of the draft, or of the file that is added to, which the standard output may be. 0 for a
 * pipe or a device. */
gint64 gst_cuda_matrix_destination_size(const GstCudaMatrixDestination *self);

/* Exactly `size` bytes of the same, such as the header of a table that is added to. A device
 * gives zeros. */
gboolean gst_cuda_matrix_destination_read_at(GstCudaMatrixDestination *self, gint64 offset,
                                             gpointer data, gsize size, GError **error);

/* For GST_CUDA_MATRIX_DESTINATION_SEEKS; neither publishes. A write that lies within one page of
 * 4096 bytes is whole or absent after a kill. */
gboolean gst_cuda_matrix_destination_write_at(GstCudaMatrixDestination *self, gint64 offset,
                                              gconstpointer data, gsize size, GError **error);
gboolean gst_cuda_matrix_destination_resize(GstCudaMatrixDestination *self, gint64 size,
                                            GError **error);

G_END_DECLS
