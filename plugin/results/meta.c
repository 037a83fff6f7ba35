#include "plugin/results/meta.h"

#include "plugin/memory/unchanged.h"
#include "plugin/results/origin.h"

static const GstMetaInfo *meta_info;

void gst_cuda_matrix_meta_register(void) {
  /* With no tags, converters and encoders copy the meta. */
  static const gchar *tags[] = {NULL};
  meta_info = gst_meta_get_info(CUDA_MATRIX_META_NAME);
  if (!meta_info)
    meta_info = gst_meta_register_custom(CUDA_MATRIX_META_NAME, tags, NULL, NULL, NULL);
  gst_cuda_matrix_origin_register();
}

/* The array grows where it lies, in a structure that we may write. Returns its length before. */
static guint append_boxed(GstStructure *structure, CudaMatrixArrayName name, GType type,
                          gpointer boxed) {
  GValue item = G_VALUE_INIT, fresh = G_VALUE_INIT;
  GValue *found = (GValue *)cuda_matrix_array_in(structure, name);
  guint length = found ? gst_value_array_get_size(found) : 0;
  g_value_take_boxed(g_value_init(&item, type), boxed);
  gst_value_array_append_and_take_value(found ? found : gst_value_array_init(&fresh, 1), &item);
  G_GNUC_BEGIN_IGNORE_DEPRECATIONS
  if (!found)
    gst_structure_id_take_value(structure, cuda_matrix_array_quark(name), &fresh);
  G_GNUC_END_IGNORE_DEPRECATIONS
  return length;
}

void gst_cuda_matrix_meta_append(GstBuffer *buffer, GstCaps *declaration, GstBuffer *table) {
  GstCustomMeta *meta = cuda_matrix_meta_of(buffer);
  if (!meta)
    meta = (GstCustomMeta *)gst_buffer_add_meta(buffer, meta_info, NULL);
  GstStructure *structure = gst_custom_meta_get_structure(meta);
  guint index = append_boxed(structure, CUDA_MATRIX_TABLES, GST_TYPE_BUFFER, table);
  append_boxed(structure, CUDA_MATRIX_DECLARATIONS, GST_TYPE_CAPS, gst_caps_ref(declaration));
  gst_cuda_matrix_unchanged_mark(buffer, index);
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
