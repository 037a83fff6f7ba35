#include "plugin/binding/setting.h"

#include "caps/fail.h"

static void list(GString *names, const gchar *name) {
  g_string_append_printf(names, "%s%s", names->len ? ", " : "", name);
}

gboolean gst_cuda_matrix_is_internal(GstElement *element) {
  return g_str_has_prefix(GST_OBJECT_NAME(element), "cudamatrix");
}

GstElement *gst_cuda_matrix_find_element(GstBin *bin, const gchar *element, GError **error) {
  GstElement *found = gst_bin_get_by_name(bin, element);
  if (found)
    return found;
  g_autoptr(GString) all = g_string_new(NULL);
  g_autoptr(GString) alike = g_string_new(NULL);
  guint count = 0;
  for (GList *item = g_list_last(bin->children); item; item = item->prev) {
    const gchar *factory = GST_OBJECT_NAME(gst_element_get_factory(item->data));
    if (!gst_cuda_matrix_is_internal(item->data))
      list(all, GST_OBJECT_NAME(item->data));
    if (g_str_equal(factory, element)) {
      list(alike, GST_OBJECT_NAME(item->data));
      found = item->data;
      count++;
    }
  }
  if (count == 1)
    return gst_object_ref(found);
  g_set_error(error, GST_CORE_ERROR, GST_CORE_ERROR_FAILED,
              count ? "There is more than one %s; name one of %s"
                    : "There is no element \"%s\"; there are %s",
              element, count ? alike->str : all->str);
  return NULL;
}

static GParamSpec *find_property(GstElement *element, const gchar *property, GParamFlags access,
                                 GError **error) {
  GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), property);
  if (spec && spec->flags & access && spec->owner_type != GST_TYPE_OBJECT)
    return spec;
  guint count;
  g_autofree GParamSpec **all = g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count);
  g_autoptr(GString) names = g_string_new(NULL);
  for (guint i = 0; i < count; i++) {
    if (all[i]->flags & access && all[i]->owner_type != GST_TYPE_OBJECT)
      list(names, all[i]->name);
  }
  g_set_error(error, GST_CORE_ERROR, GST_CORE_ERROR_FAILED,
              "%s has no property \"%s\" to %s; it has %s", GST_OBJECT_NAME(element), property,
              access == G_PARAM_WRITABLE ? "set" : "read", names->len ? names->str : "none");
  return NULL;
}

static void describe_range(GString *text, GParamSpec *spec) {
#define DESCRIBE(KIND, what, format)                                                               \
  if (G_IS_PARAM_SPEC_##KIND(spec))                                                                \
  g_string_printf(text, what " from %" format " to %" format, G_PARAM_SPEC_##KIND(spec)->minimum,  \
                  G_PARAM_SPEC_##KIND(spec)->maximum)
  g_string_printf(text, "a %s", g_type_name(spec->value_type));
  DESCRIBE(INT, "a whole number", "d");
  DESCRIBE(UINT, "a whole number", "u");
  DESCRIBE(INT64, "a whole number", G_GINT64_FORMAT);
  DESCRIBE(UINT64, "a whole number", G_GUINT64_FORMAT);
  DESCRIBE(DOUBLE, "a number", "g");
#undef DESCRIBE
}

static gchar *describe(GParamSpec *spec) {
  GString *text = g_string_new(NULL);
  if (G_IS_PARAM_SPEC_ENUM(spec)) {
    for (GEnumValue *each = G_PARAM_SPEC_ENUM(spec)->enum_class->values; each->value_nick; each++)
      list(text, each->value_nick);
  } else if (G_IS_PARAM_SPEC_FLAGS(spec)) {
    for (GFlagsValue *each = G_PARAM_SPEC_FLAGS(spec)->flags_class->values; each->value_nick;
         each++)
      list(text, each->value_nick);
  } else {
    describe_range(text, spec);
  }
  return g_string_free(text, FALSE);
}

static gboolean parse(GParamSpec *spec, const gchar *text, GValue *value) {
  if (!text)
    g_param_value_set_default(spec, value);
  else if (G_VALUE_HOLDS_STRING(value))
    g_value_set_string(value, text);
  else if (!gst_value_deserialize_with_pspec(value, text, spec))
    return FALSE;
  return !g_param_value_validate(spec, value);
}

/* Many stock elements take changes without saying so. Ours always say it. */
static gboolean is_fixed(GstElement *element, const GParamSpec *spec) {
  const gchar *plugin =
      gst_plugin_feature_get_plugin_name(GST_PLUGIN_FEATURE(gst_element_get_factory(element)));
  return GST_STATE(element) > GST_STATE_READY && !(spec->flags & GST_PARAM_MUTABLE_PLAYING) &&
         (spec->flags & GST_PARAM_MUTABLE_READY || g_strcmp0(plugin, "cudamatrix") == 0);
}

gboolean gst_cuda_matrix_setting_write(GstBin *bin, const gchar *element, const gchar *property,
                                       const gchar *text, GError **error) {
  g_autoptr(GstElement) found = gst_cuda_matrix_find_element(bin, element, error);
  GParamSpec *spec = found ? find_property(found, property, G_PARAM_WRITABLE, error) : NULL;
  if (!spec)
    return FALSE;
  if (is_fixed(found, spec))
    return GST_CUDA_MATRIX_FAIL(error, CORE, FAILED,
                                "%s of %s cannot change once frames flow; make a new pipeline",
                                spec->name, GST_OBJECT_NAME(found));
  g_auto(GValue) value = G_VALUE_INIT;
  if (!parse(spec, text, g_value_init(&value, spec->value_type))) {
    g_autofree gchar *allowed = describe(spec);
    return GST_CUDA_MATRIX_FAIL(error, CORE, FAILED, "%s of %s cannot be \"%s\"; it takes %s",
                                spec->name, GST_OBJECT_NAME(found), text, allowed);
  }
  g_object_set_property(G_OBJECT(found), spec->name, &value);
  return TRUE;
}

static void append_flags(GString *text, const GValue *value) {
  GFlagsClass *all = g_type_class_peek(G_VALUE_TYPE(value));
  const gchar *before = "";
  for (GFlagsValue *each = all->values; each->value_nick; each++) {
    if (each->value && (g_value_get_flags(value) & each->value) == each->value) {
      g_string_append_printf(text, "%s%s", before, each->value_nick);
      before = "+";
    }
  }
}

static gchar kind_of(GType type) {
  if (type == G_TYPE_BOOLEAN)
    return 'b';
  if (type >= G_TYPE_INT && type <= G_TYPE_UINT64)
    return 'i';
  return type == G_TYPE_FLOAT || type == G_TYPE_DOUBLE ? 'f' : 's';
}

static void append_item(GString *text, const GValue *value) {
  GType type = G_VALUE_TYPE(value);
  if (g_value_fits_pointer(value) && !g_value_peek_pointer(value)) {
    g_string_append_c(text, 'n');
    return;
  }
  g_string_append_c(text, kind_of(type));
  if (G_VALUE_HOLDS_STRING(value)) {
    g_string_append(text, g_value_get_string(value));
  } else if (G_VALUE_HOLDS_FLAGS(value)) {
    append_flags(text, value);
  } else if (type == GST_TYPE_CAPS) {
    g_autofree gchar *caps = gst_caps_to_string(gst_value_get_caps(value));
    g_string_append(text, caps);
  } else {
    g_autofree gchar *serialized = gst_value_serialize(value);
    g_string_append(text, serialized ? serialized : g_type_name(type));
  }
}

gchar *gst_cuda_matrix_setting_read(GstBin *bin, const gchar *element, const gchar *property,
                                    GError **error) {
  g_autoptr(GstElement) found = gst_cuda_matrix_find_element(bin, element, error);
  GParamSpec *spec = found ? find_property(found, property, G_PARAM_READABLE, error) : NULL;
  if (!spec)
    return NULL;
  g_auto(GValue) value = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(found), spec->name, g_value_init(&value, spec->value_type));
  GString *text = g_string_new(NULL);
  if (GST_VALUE_HOLDS_ARRAY(&value)) {
    g_string_append_c(text, 'l');
    for (guint i = 0; i < gst_value_array_get_size(&value); i++)
      append_item(g_string_append_c(text, '\n'), gst_value_array_get_value(&value, i));
  } else if (GST_VALUE_HOLDS_STRUCTURE(&value) && gst_value_get_structure(&value)) {
    const GstStructure *structure = gst_value_get_structure(&value);
    g_string_append_c(text, 'd');
    for (gint i = 0; i < gst_structure_n_fields(structure); i++) {
      const gchar *name = gst_structure_nth_field_name(structure, (guint)i);
      g_string_append_printf(text, "\n%s\t", name);
      append_item(text, gst_structure_get_value(structure, name));
    }
  } else {
    append_item(text, &value);
  }
  return g_string_free(text, FALSE);
}
