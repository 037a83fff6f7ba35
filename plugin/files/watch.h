/* Whether this process reads a file that one of its writers is about to replace. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct GstCudaMatrixWatch GstCudaMatrixWatch;

/* Watches the file that the writer holds open as `fd`. */
GstCudaMatrixWatch *gst_cuda_matrix_watch_new(gint fd);
void gst_cuda_matrix_watch_free(GstCudaMatrixWatch *watch);

/* Whether the process has the file open for reading, by whatever name and through whatever library,
 * or a reader has noted it since the watch began. */
gboolean gst_cuda_matrix_watch_is_input(GstCudaMatrixWatch *watch);

/* For readers, which may have closed a file again, or not yet opened it, when the first frame
 * reaches a writer. Costs nothing while no file is watched. */
void gst_cuda_matrix_note_input(const gchar *path);

G_END_DECLS
