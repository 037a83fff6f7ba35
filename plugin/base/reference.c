#include "plugin/base/reference.h"

typedef GstCudaMatrixKeptFrame Kept;

static void kept_clear(Kept *kept) {
  if (kept->matrix)
    gst_cuda_matrix_invalid_clear(&kept->invalid);
  g_clear_pointer(&kept->matrix, gst_cuda_matrix_persistent_free);
  g_clear_pointer(&kept->real, gst_cuda_matrix_persistent_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Kept, kept_clear)

void gst_cuda_matrix_reference_init(GstCudaMatrixReference *reference) {
  *reference = (GstCudaMatrixReference){
      .file = {.role = "The reference", .use = GST_CUDA_MATRIX_USE_REFERENCE}};
}

void gst_cuda_matrix_reference_restart(GstCudaMatrixReference *reference) {
  for (gsize i = 0; i < G_N_ELEMENTS(reference->earlier); i++)
    kept_clear(&reference->earlier[i]);
}

void gst_cuda_matrix_reference_reshape(GstCudaMatrixReference *reference) {
  if (!reference->keeps_first)
    gst_cuda_matrix_reference_restart(reference);
}

void gst_cuda_matrix_reference_keep_first(GstCudaMatrixReference *reference, gboolean keeps_first) {
  if (reference->keeps_first != keeps_first)
    gst_cuda_matrix_reference_restart(reference);
  reference->keeps_first = keeps_first;
}

gboolean gst_cuda_matrix_reference_update(GstCudaMatrixReference *reference, gpointer element,
                                          const GstCudaMatrixMeasured *matrix, GError **error) {
  return gst_cuda_matrix_operand_update(&reference->file, element, matrix->view.width,
                                        matrix->view.height, error);
}

static gboolean store(Kept *kept, GstCudaMatrixSlot *slot, const GstCudaMatrixMeasured *matrix,
                      GError **error) {
  kept->matrix = gst_cuda_matrix_slot_store(slot, &matrix->view, error);
  if (!kept->matrix)
    return FALSE;
  kept->invalid = gst_cuda_matrix_invalid_copy(&matrix->invalid);
  kept->component = matrix->name;
  return TRUE;
}

gboolean gst_cuda_matrix_reference_keep(GstCudaMatrixReference *reference, GstCudaMatrixSlot *slot,
                                        const GstCudaMatrixMeasured *matrix, GError **error) {
  kept_clear(&reference->earlier[matrix->index]);
  return store(&reference->earlier[matrix->index], slot, matrix, error);
}

static const gchar *brightness_or(const gchar *component) {
  return component && *component != 'Y' ? component : "brightness";
}

static gboolean check_like_first(const Kept *first, const GstCudaMatrixMeasured *matrix,
                                 GError **error) {
  const CmView *shape = gst_cuda_matrix_persistent_shape(first->matrix), *view = &matrix->view;
  if (shape->width != view->width || shape->height != view->height)
    return GST_CUDA_MATRIX_FAIL(error, STREAM, FORMAT,
                                "This frame is %dx%d, but compare=first holds it against the first "
                                "frame, which is %dx%d (width x height)",
                                (gint)view->width, (gint)view->height, (gint)shape->width,
                                (gint)shape->height);
  return g_str_equal(brightness_or(first->component), brightness_or(matrix->name)) ||
         GST_CUDA_MATRIX_FAIL(error, STREAM, FORMAT,
                              "The colour format has changed, so compare=first would hold this "
                              "frame's %s against the first frame's %s",
                              brightness_or(matrix->name), brightness_or(first->component));
}

static gboolean place_real(Kept *kept, GstCudaMatrixSlot *slot, CmView *view, GError **error) {
  if (gst_cuda_matrix_invalid_is_empty(&kept->invalid))
    return gst_cuda_matrix_slot_place(slot, kept->matrix, view, error);
  if (!kept->real)
    kept->real = gst_cuda_matrix_persistent_to_real(kept->matrix, &kept->invalid, error);
  return kept->real && gst_cuda_matrix_slot_place(slot, kept->real, view, error);
}

/* `frame` is a copy of the matrix, or is empty. */
static gboolean place_both(Kept *frame, Kept *other, GstCudaMatrixSlot *slot,
                           const GstCudaMatrixMeasured *matrix, GstCudaMatrixComparison *comparison,
                           GError **error) {
  comparison->must_leave_out =
      comparison->can_leave_out && gst_cuda_matrix_invalid_equal(&matrix->invalid, &other->invalid);
  if (comparison->must_leave_out)
    return gst_cuda_matrix_slot_place(slot, other->matrix, &comparison->other, error);
  return place_real(other, slot, &comparison->other, error) &&
         (gst_cuda_matrix_invalid_is_empty(&matrix->invalid) ||
          ((frame->matrix || store(frame, slot, matrix, error)) &&
           place_real(frame, slot, &comparison->frame, error)));
}

static gboolean compare_with_file(GstCudaMatrixOperand *file, GstCudaMatrixSlot *slot,
                                  const GstCudaMatrixMeasured *matrix,
                                  GstCudaMatrixComparison *comparison, GError **error) {
  g_auto(Kept) frame = {0};
  Kept other = {.matrix = file->stored, .real = file->real, .invalid = file->invalid};
  gboolean placed = place_both(&frame, &other, slot, matrix, comparison, error);
  file->real = other.real;
  return placed;
}

gboolean gst_cuda_matrix_reference_compare(GstCudaMatrixReference *reference,
                                           GstCudaMatrixSlot *slot,
                                           const GstCudaMatrixMeasured *matrix,
                                           GstCudaMatrixComparison *comparison, GError **error) {
  comparison->frame = matrix->view;
  if (reference->file.stored) {
    gst_cuda_matrix_reference_restart(reference);
    return compare_with_file(&reference->file, slot, matrix, comparison, error);
  }
  Kept *earlier = &reference->earlier[matrix->index];
  if (!earlier->matrix)
    return store(earlier, slot, matrix, error);
  g_auto(Kept) passing = {0};
  if (reference->keeps_first)
    return check_like_first(earlier, matrix, error) &&
           place_both(&passing, earlier, slot, matrix, comparison, error);
  /* The copy is queued first, so that the next frame need not wait for this one's result. */
  passing = *earlier;
  *earlier = (Kept){0};
  return store(earlier, slot, matrix, error) &&
         place_both(earlier, &passing, slot, matrix, comparison, error);
}
