#include "plugin/base/operand.h"

#include "caps/fail.h"

void gst_cuda_matrix_operand_set_path(GstCudaMatrixOperand *operand, const GValue *path) {
  const gchar *text = g_value_get_string(path);
  g_free(operand->path);
  operand->path = text && *text ? g_strdup(text) : NULL;
  operand->current = FALSE;
}

gboolean gst_cuda_matrix_operand_load(GstCudaMatrixOperand *operand, gpointer element,
                                      GError **error) {
  GST_OBJECT_LOCK(element);
  gboolean current = operand->current;
  g_autofree gchar *path = current ? NULL : g_strdup(operand->path);
  operand->current = TRUE;
  GST_OBJECT_UNLOCK(element);
  if (!current)
    g_clear_pointer(&operand->stored, gst_cuda_matrix_persistent_free);
  if (!path)
    return TRUE;

  CmView matrix;
  if (!operand->load(path, &matrix, error)) {
    g_prefix_error(error, "%s: ", operand->role);
    gst_cuda_matrix_operand_unload(operand, element);
    return FALSE;
  }
  operand->stored = gst_cuda_matrix_persistent_new(&matrix);
  return TRUE;
}

void gst_cuda_matrix_operand_unload(GstCudaMatrixOperand *operand, gpointer element) {
  g_clear_pointer(&operand->stored, gst_cuda_matrix_persistent_free);
  GST_OBJECT_LOCK(element);
  operand->current = FALSE;
  GST_OBJECT_UNLOCK(element);
}

gboolean gst_cuda_matrix_operand_place(const GstCudaMatrixOperand *operand, GstCudaMatrixSlot *slot,
                                       const CmView *like, CmView *view, GError **error) {
  if (!operand->stored)
    return TRUE;
  const CmView *shape = gst_cuda_matrix_persistent_shape(operand->stored);
  if (shape->width == like->width && shape->height == like->height)
    return gst_cuda_matrix_slot_place(slot, operand->stored, view, error);
  return GST_CUDA_MATRIX_FAIL(
      error, STREAM, FORMAT, "%s is %dx%d, but the frame is %dx%d (width x height)", operand->role,
      (gint)shape->width, (gint)shape->height, (gint)like->width, (gint)like->height);
}

gboolean gst_cuda_matrix_recall_frame(GstCudaMatrixPersistent **earlier, gboolean keeps_first,
                                      GstCudaMatrixSlot *slot, const CmView *frame,
                                      CmView *recalled, GError **error) {
  GstCudaMatrixPersistent *old = *earlier;
  /* The copy is queued first, so that the next frame need not wait for this one's result. */
  if (!old || !keeps_first)
    *earlier = gst_cuda_matrix_slot_store(slot, frame, error);
  gboolean done =
      *earlier && (!old || !recalled || gst_cuda_matrix_slot_place(slot, old, recalled, error));
  if (old != *earlier)
    gst_cuda_matrix_persistent_free(old);
  return done;
}
