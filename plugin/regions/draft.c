#include "plugin/regions/draft.h"

void gst_cuda_matrix_draft_name(GstCudaMatrixDraft *draft, const gchar *suffix_format, ...) {
  g_autoptr(GString) name = g_string_new(draft->spec->name);
  if (suffix_format) {
    va_list arguments;
    va_start(arguments, suffix_format);
    g_string_append_vprintf(g_string_append_c(name, '_'), suffix_format, arguments);
    va_end(arguments);
  }
  gst_cuda_matrix_regions_add_name(draft->layout, name->str);
  GArray *origins = draft->origins;
  const GstCudaMatrixOrigin *last =
      origins->len ? &g_array_index(origins, GstCudaMatrixOrigin, origins->len - 1) : NULL;
  GstCudaMatrixOrigin origin = {draft->spec, last && last->spec == draft->spec ? last->part + 1 : 0,
                                -1};
  g_array_append_val(origins, origin);
}

gboolean gst_cuda_matrix_draft_add_drawing(GstCudaMatrixDraft *draft, GError **error) {
  const CmCanvas *canvas = &draft->canvas;
  return gst_cuda_matrix_draft_check(
      draft,
      cm_region_builder_add_runs(draft->builder, canvas->runs, canvas->n_runs, &draft->status),
      error);
}
