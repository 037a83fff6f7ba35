/* A matrix from a file, which a job reads beside its frame. */
#pragma once

#include "plugin/base/persistent.h"
#include "plugin/files/load.h"

G_BEGIN_DECLS

/* The matrix in the file that a property names. The file is read before the next frame each time
 * the property is set, and again after the element has stopped. */
typedef struct {
  const gchar *role; /* begins its errors: "The dark frame" */
  GstCudaMatrixUse use;
  gchar *path; /* this and `current` are under the element's object lock */
  gboolean current;

  /* The streaming thread's. */
  GstCudaMatrixPersistent *stored; /* NULL without a path; the rest then means nothing */
  gchar *stored_path;
  GstCudaMatrixInvalid invalid;
  GstCudaMatrixPersistent *real; /* for whoever needs it with NaN in its invalid cells */
} GstCudaMatrixOperand;

/* With the object lock. An empty path is none. */
void gst_cuda_matrix_operand_set_path(GstCudaMatrixOperand *operand, const GValue *path);

/* Without the lock: brings `stored` up to date for frames of a size; a file of another is an error.
 * Where the same file can no longer be read, it warns and keeps what it has. */
gboolean gst_cuda_matrix_operand_update(GstCudaMatrixOperand *operand, gpointer element,
                                        gint64 width, gint64 height, GError **error);

/* Without the lock: frees the matrix and keeps the path. */
void gst_cuda_matrix_operand_unload(GstCudaMatrixOperand *operand, gpointer element);

G_END_DECLS
