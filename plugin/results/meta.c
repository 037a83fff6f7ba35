#include "plugin/results/meta.h"

#include "plugin/memory/unchanged.h"
#include "plugin/results/origin.h"

void gst_cuda_matrix_meta_register(void) {
  /* With no tags, converters and encoders copy the meta. */
  static const gchar *tags[] = {NULL};
  if (!gst_meta_get_info(CUDA_MATRIX_META_NAME))
    gst_meta_register_custom(CUDA_MATRIX_META_NAME, tags, NULL, NULL, NULL);
  gst_cuda_matrix_origin_register();
}

/* The array grows where it lies, in a structure that we may write. */
static void append_boxed(GstStructure *structure, const gchar *field, GType type, gpointer boxed) {
  GValue item = G_VALUE_INIT;
  if (!gst_structure_has_field_typed(structure, field, GST_TYPE_ARRAY)) {
    GValue empty = G_VALUE_INIT;
    gst_structure_take_value(structure, field, gst_value_array_init(&empty, 1));
  }
  g_value_take_boxed(g_value_init(&item, type), boxed);
  gst_value_array_append_and_take_value((GValue *)gst_structure_get_value(structure, field), &item);
}

void gst_cuda_matrix_meta_append(GstBuffer *buffer, GstCaps *declaration, GstBuffer *table) {
  GstCustomMeta *meta = gst_buffer_get_custom_meta(buffer, CUDA_MATRIX_META_NAME);
  if (!meta)
    meta = gst_buffer_add_custom_meta(buffer, CUDA_MATRIX_META_NAME);
  GstStructure *structure = gst_custom_meta_get_structure(meta);
  gst_cuda_matrix_unchanged_mark(buffer, cuda_matrix_table_count(buffer));
  append_boxed(structure, "tables", GST_TYPE_BUFFER, table);
  append_boxed(structure, "declarations", GST_TYPE_CAPS, gst_caps_ref(declaration));
}

gboolean gst_cuda_matrix_meta_get_frame_number(GstBuffer *buffer, gint64 *number) {
  gboolean found = FALSE;
  for (guint i = 0; !found && i < cuda_matrix_table_count(buffer); i++) {
    g_auto(CudaMatrixTable) table = {0};
    found = cuda_matrix_table_map(&table, buffer, i) &&
            cuda_matrix_table_get_int64(&table, 0, "frame", number);
  }
  return found;
}
