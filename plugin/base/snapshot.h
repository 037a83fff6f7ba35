/* The values of an element's live properties, so that a bad one can be taken back. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct GstCudaMatrixSnapshot GstCudaMatrixSnapshot;

GstCudaMatrixSnapshot *gst_cuda_matrix_snapshot_take(gpointer element);
void gst_cuda_matrix_snapshot_free(GstCudaMatrixSnapshot *snapshot);

/* Sets the properties that have changed since the snapshot back to it, each alone and then all
 * together, until `attempt` returns TRUE. Returns their names, to be freed; or NULL, with the
 * properties as they were found. */
gchar *gst_cuda_matrix_snapshot_roll_back(const GstCudaMatrixSnapshot *snapshot, gpointer element,
                                          gboolean (*attempt)(gpointer data), gpointer data);

G_END_DECLS
