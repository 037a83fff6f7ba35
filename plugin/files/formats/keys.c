#include "plugin/files/formats/keys.h"

#include <math.h>
#include <string.h>

#define GREATEST_COUNT (G_GINT64_CONSTANT(1) << 53)

GHashTable *gst_cuda_matrix_keys_parse(const gchar *text, gsize size, const gchar *ends,
                                       gchar between) {
  GHashTable *keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  g_autofree gchar *copy = g_strndup(text, size);
  gchar *rest = NULL;
  for (gchar *item = strtok_r(copy, ends, &rest); item; item = strtok_r(NULL, ends, &rest)) {
    const gchar *mark = strchr(item, between);
    if (mark)
      g_hash_table_insert(keys, g_strstrip(g_ascii_strdown(item, mark - item)),
                          g_strstrip(g_strdup(mark + 1)));
  }
  return keys;
}

const gchar *gst_cuda_matrix_keys_text(GHashTable *keys, const gchar *key) {
  const gchar *text = g_hash_table_lookup(keys, key);
  return text ? text : "";
}

gdouble gst_cuda_matrix_keys_number(GHashTable *keys, const gchar *key) {
  const gchar *text = gst_cuda_matrix_keys_text(keys, key);
  gchar *end;
  gdouble number = g_ascii_strtod(text, &end);
  return end > text ? number : NAN;
}

gboolean gst_cuda_matrix_keys_count(GstCudaMatrixReader *reader, GHashTable *keys, const gchar *key,
                                    gint64 *count, GError **error) {
  if (!g_hash_table_contains(keys, key))
    return TRUE;
  gdouble number = gst_cuda_matrix_keys_number(keys, key);
  if (!(number >= 0 && number <= (gdouble)GREATEST_COUNT && number == floor(number)))
    return GST_CUDA_MATRIX_READER_FAIL(reader, error, "its header's %s, \"%.40s\", is not a count",
                                       key, gst_cuda_matrix_keys_text(keys, key));
  *count = (gint64)number;
  return TRUE;
}
