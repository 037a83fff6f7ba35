#include "plugin/common/property.h"

#include <math.h>

#include "caps/type.h"

/* Bindings give whole numbers as integers. What is no number becomes NaN, and is refused later. */
static GArray *array_from_value(const GValue *list) {
  GArray *numbers = g_array_new(FALSE, FALSE, sizeof(gdouble));
  for (guint i = 0; i < gst_value_array_get_size(list); i++) {
    GValue item = G_VALUE_INIT;
    g_value_init(&item, G_TYPE_DOUBLE);
    const GValue *given = gst_value_array_get_value(list, i);
    gdouble number = g_value_transform(given, &item) ? g_value_get_double(&item) : NAN;
    g_array_append_val(numbers, number);
  }
  return numbers;
}

static void array_to_value(const GArray *numbers, GValue *list) {
  for (guint i = 0; i < numbers->len; i++) {
    GValue item = G_VALUE_INIT;
    g_value_set_double(g_value_init(&item, G_TYPE_DOUBLE), g_array_index(numbers, gdouble, i));
    gst_value_array_append_and_take_value(list, &item);
  }
}

void gst_cuda_matrix_member_store(gpointer member, const GValue *value) {
  if (G_VALUE_HOLDS_STRING(value)) {
    g_free(*(gchar **)member);
    *(gchar **)member = g_value_dup_string(value);
  } else if (GST_VALUE_HOLDS_ARRAY(value)) {
    g_array_unref(*(GArray **)member);
    *(GArray **)member = array_from_value(value);
  } else if (G_VALUE_HOLDS_DOUBLE(value)) {
    *(gdouble *)member = g_value_get_double(value);
  } else if (G_VALUE_HOLDS_INT(value)) {
    *(gint *)member = g_value_get_int(value);
  } else if (G_VALUE_HOLDS_UINT(value)) {
    *(guint *)member = g_value_get_uint(value);
  } else if (G_VALUE_HOLDS_INT64(value)) {
    *(gint64 *)member = g_value_get_int64(value);
  } else if (G_VALUE_HOLDS_UINT64(value)) {
    *(guint64 *)member = g_value_get_uint64(value);
  } else if (G_VALUE_HOLDS_ENUM(value)) {
    *(gint *)member = g_value_get_enum(value);
  } else if (G_VALUE_HOLDS_FLAGS(value)) {
    *(guint *)member = g_value_get_flags(value);
  } else if (G_VALUE_HOLDS_BOOLEAN(value)) {
    *(gboolean *)member = g_value_get_boolean(value);
  } else {
    g_warn_if_reached();
  }
}

void gst_cuda_matrix_member_load(gconstpointer member, GValue *value) {
  if (G_VALUE_HOLDS_STRING(value))
    g_value_set_string(value, *(gchar *const *)member);
  else if (GST_VALUE_HOLDS_ARRAY(value))
    array_to_value(*(GArray *const *)member, value);
  else if (G_VALUE_HOLDS_DOUBLE(value))
    g_value_set_double(value, *(const gdouble *)member);
  else if (G_VALUE_HOLDS_INT(value))
    g_value_set_int(value, *(const gint *)member);
  else if (G_VALUE_HOLDS_UINT(value))
    g_value_set_uint(value, *(const guint *)member);
  else if (G_VALUE_HOLDS_INT64(value))
    g_value_set_int64(value, *(const gint64 *)member);
  else if (G_VALUE_HOLDS_UINT64(value))
    g_value_set_uint64(value, *(const guint64 *)member);
  else if (G_VALUE_HOLDS_ENUM(value))
    g_value_set_enum(value, *(const gint *)member);
  else if (G_VALUE_HOLDS_FLAGS(value))
    g_value_set_flags(value, *(const guint *)member);
  else if (G_VALUE_HOLDS_BOOLEAN(value))
    g_value_set_boolean(value, *(const gboolean *)member);
  else
    g_warn_if_reached();
}

void gst_cuda_matrix_member_set(GObject *element, gpointer member, const GValue *value) {
  GST_OBJECT_LOCK(element);
  gst_cuda_matrix_member_store(member, value);
  GST_OBJECT_UNLOCK(element);
}

void gst_cuda_matrix_member_get(GObject *element, gconstpointer member, GValue *value) {
  GST_OBJECT_LOCK(element);
  gst_cuda_matrix_member_load(member, value);
  GST_OBJECT_UNLOCK(element);
}

GType gst_cuda_matrix_register_cell_types(const gchar *name, const gchar *auto_blurb) {
  GEnumValue *values = g_new0(GEnumValue, CM_TYPE_COUNT + 2); /* the type keeps them for good */
  values[0] = (GEnumValue){GST_CUDA_MATRIX_TYPE_AUTO, auto_blurb, "auto"};
  for (gint type = 0; type < CM_TYPE_COUNT; type++)
    values[type + 1] = (GEnumValue){type, cm_type_name((CmType)type), cm_type_name((CmType)type)};
  return g_enum_register_static(name, values);
}
