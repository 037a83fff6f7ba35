/* The matrices that a job reads beside its frame: one from a file, or an earlier frame. */
#pragma once

#include "plugin/base/slot.h"

G_BEGIN_DECLS

/* As the functions of plugin/files/load.h. */
typedef gboolean (*GstCudaMatrixLoader)(const gchar *path, CmView *matrix, GError **error);

/* The matrix in the file that a property names. The file is read before the next frame each time
 * the property is set, and again after the element has stopped. */
typedef struct {
  const gchar *role; /* begins its errors: "The dark frame" */
  GstCudaMatrixLoader load;
  gchar *path; /* this and `current` are under the element's object lock */
  gboolean current;
  GstCudaMatrixPersistent *stored; /* the streaming thread's; NULL without a path */
} GstCudaMatrixOperand;

/* With the object lock. An empty path is none. */
void gst_cuda_matrix_operand_set_path(GstCudaMatrixOperand *operand, const GValue *path);

/* Without the lock: brings `stored` up to date. */
gboolean gst_cuda_matrix_operand_load(GstCudaMatrixOperand *operand, gpointer element,
                                      GError **error);

/* Without the lock: frees the matrix and keeps the path. */
void gst_cuda_matrix_operand_unload(GstCudaMatrixOperand *operand, gpointer element);

/* A view for the slot's job, if there is a matrix. One of another size than `like` is an error. */
gboolean gst_cuda_matrix_operand_place(const GstCudaMatrixOperand *operand, GstCudaMatrixSlot *slot,
                                       const CmView *like, CmView *view, GError **error);

/* Gives the slot's job the frame in `earlier` as `recalled`, where both are there. A copy of
 * `frame` then takes its place, but with `keeps_first` only if that is empty. */
gboolean gst_cuda_matrix_recall_frame(GstCudaMatrixPersistent **earlier, gboolean keeps_first,
                                      GstCudaMatrixSlot *slot, const CmView *frame,
                                      CmView *recalled, GError **error);

G_END_DECLS
