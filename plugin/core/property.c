#include "plugin/core/property.h"

void gst_cuda_matrix_member_set(GObject *element, gpointer member, const GValue *value) {
  GST_OBJECT_LOCK(element);
  if (G_VALUE_HOLDS_STRING(value)) {
    g_free(*(gchar **)member);
    *(gchar **)member = g_value_dup_string(value);
  } else if (G_VALUE_HOLDS_DOUBLE(value)) {
    *(gdouble *)member = g_value_get_double(value);
  } else if (G_VALUE_HOLDS_UINT(value)) {
    *(guint *)member = g_value_get_uint(value);
  } else if (G_VALUE_HOLDS_ENUM(value)) {
    *(gint *)member = g_value_get_enum(value);
  } else if (G_VALUE_HOLDS_BOOLEAN(value)) {
    *(gboolean *)member = g_value_get_boolean(value);
  } else {
    *(gint *)member = g_value_get_int(value);
  }
  GST_OBJECT_UNLOCK(element);
}

void gst_cuda_matrix_member_get(GObject *element, gconstpointer member, GValue *value) {
  GST_OBJECT_LOCK(element);
  if (G_VALUE_HOLDS_STRING(value))
    g_value_set_string(value, *(gchar *const *)member);
  else if (G_VALUE_HOLDS_DOUBLE(value))
    g_value_set_double(value, *(const gdouble *)member);
  else if (G_VALUE_HOLDS_UINT(value))
    g_value_set_uint(value, *(const guint *)member);
  else if (G_VALUE_HOLDS_UINT64(value))
    g_value_set_uint64(value, *(const guint64 *)member);
  else if (G_VALUE_HOLDS_ENUM(value))
    g_value_set_enum(value, *(const gint *)member);
  else if (G_VALUE_HOLDS_BOOLEAN(value))
    g_value_set_boolean(value, *(const gboolean *)member);
  else
    g_value_set_int(value, *(const gint *)member);
  GST_OBJECT_UNLOCK(element);
}

GType gst_cuda_matrix_enum_type(const gchar *name, const GEnumValue *values) {
  GType type = g_type_from_name(name);
  return type ? type : g_enum_register_static(name, values);
}
