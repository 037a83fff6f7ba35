/* A matrix that a job reads beside its frame, from the file that a property names. The file is read
 * before the next frame each time the property is set, and again after the element has stopped. */
#pragma once

#include "plugin/core/slot.h"

G_BEGIN_DECLS

/* As the functions of plugin/files/load.h. */
typedef gboolean (*GstCudaMatrixLoader)(const gchar *path, CmView *matrix, GError **error);

typedef struct {
  gchar *path; /* this and `current` are under the element's object lock */
  gboolean current;
  GstCudaMatrixStored *stored; /* the streaming thread's; NULL without a path */
} GstCudaMatrixOperand;

/* With the object lock. An empty path is none. */
void gst_cuda_matrix_operand_set_path(GstCudaMatrixOperand *operand, const GValue *path);

/* Without the lock: brings `stored` up to date. `role` begins an error: "The dark frame". */
gboolean gst_cuda_matrix_operand_load(GstCudaMatrixOperand *operand, gpointer element,
                                      const gchar *role, GstCudaMatrixLoader load, GError **error);

/* Without the lock: frees the matrix and keeps the path. */
void gst_cuda_matrix_operand_unload(GstCudaMatrixOperand *operand, gpointer element);

/* A view for the slot's job; an error with both sizes where the matrix is not as large as `like`.
 */
gboolean gst_cuda_matrix_place_like(GstCudaMatrixSlot *slot, GstCudaMatrixStored *stored,
                                    const gchar *role, const CmView *like, CmView *view,
                                    GError **error);

G_END_DECLS
