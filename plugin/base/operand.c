#include "plugin/base/operand.h"

#include "plugin/common/error.h"
#include "plugin/common/warning.h"

void gst_cuda_matrix_operand_set_path(GstCudaMatrixOperand *operand, const GValue *path) {
  const gchar *text = g_value_get_string(path);
  g_free(operand->path);
  operand->path = text && *text ? g_strdup(text) : NULL;
  operand->current = FALSE;
}

static void forget(GstCudaMatrixOperand *operand) {
  if (operand->stored)
    gst_cuda_matrix_invalid_clear(&operand->invalid);
  g_clear_pointer(&operand->stored, gst_cuda_matrix_persistent_free);
  g_clear_pointer(&operand->real, gst_cuda_matrix_persistent_free);
  g_clear_pointer(&operand->stored_path, g_free);
}

static void outdate(GstCudaMatrixOperand *operand, gpointer element) {
  GST_OBJECT_LOCK(element);
  operand->current = FALSE;
  GST_OBJECT_UNLOCK(element);
}

gboolean gst_cuda_matrix_operand_update(GstCudaMatrixOperand *operand, gpointer element,
                                        gint64 width, gint64 height, GError **error) {
  const CmView *shape = operand->stored ? gst_cuda_matrix_persistent_shape(operand->stored) : NULL;
  gboolean fits = !shape || operand->use == GST_CUDA_MATRIX_USE_KERNEL ||
                  (shape->width == width && shape->height == height);
  GST_OBJECT_LOCK(element);
  gboolean current = operand->current && fits;
  g_autofree gchar *path = current ? NULL : g_strdup(operand->path);
  operand->current = TRUE;
  GST_OBJECT_UNLOCK(element);
  if (!path) {
    if (!current)
      forget(operand);
    return TRUE;
  }

  GstCudaMatrixLoaded loaded;
  g_autoptr(GError) cause = NULL;
  if (gst_cuda_matrix_load(path, operand->use, width, height, &loaded, &cause)) {
    GST_DEBUG_OBJECT(element, "%s is %s, as %s", operand->role, path,
                     cm_type_name(loaded.matrix.type));
    forget(operand);
    operand->stored = gst_cuda_matrix_persistent_new(&loaded.matrix);
    operand->stored_path = g_steal_pointer(&path);
    operand->invalid = loaded.invalid;
    return TRUE;
  }
  g_prefix_error(&cause, "%s: ", operand->role);
  if (fits && g_strcmp0(path, operand->stored_path) == 0) {
    gst_cuda_matrix_warn(element, "%s. What was read before stays in force", cause->message);
    return TRUE;
  }
  outdate(operand, element);
  g_propagate_error(error, g_steal_pointer(&cause));
  return FALSE;
}

void gst_cuda_matrix_operand_unload(GstCudaMatrixOperand *operand, gpointer element) {
  forget(operand);
  outdate(operand, element);
}
