#include "plugin/results/declarations.h"

#include "caps/fail.h"
#include "caps/ops/reduce_columns.h"

enum { MOST_LISTED_REGIONS = 12 };

const GValue *gst_cuda_matrix_declarations_of(GstBuffer *frame) {
  return cuda_matrix_meta_array(frame, CUDA_MATRIX_DECLARATIONS);
}

gboolean gst_cuda_matrix_require_declarations(const GValue *declarations, GError **error) {
  return declarations ||
         GST_CUDA_MATRIX_FAIL(error, STREAM, FORMAT,
                              "The frames carry no records: put a measuring element, such as "
                              "cudareduce, before this one.");
}

gboolean gst_cuda_matrix_require_table(CudaMatrixTable *table, GstBuffer *frame, guint index,
                                       GError **error) {
  return cuda_matrix_table_map(table, frame, index) ||
         GST_CUDA_MATRIX_FAIL(error, STREAM, FORMAT,
                              "A table on the frame does not fit its declaration.");
}

guint gst_cuda_matrix_array_size(const GValue *array) {
  return array && GST_VALUE_HOLDS_ARRAY(array) ? gst_value_array_get_size(array) : 0;
}

const GstStructure *gst_cuda_matrix_array_structure(const GValue *array, guint index) {
  static GstStructure *empty;
  const GValue *item = gst_value_array_get_value(array, index);
  const GstCaps *caps = GST_VALUE_HOLDS_CAPS(item) ? gst_value_get_caps(item) : NULL;
  if (caps && gst_caps_get_size(caps))
    return gst_caps_get_structure(caps, 0);
  if (GST_VALUE_HOLDS_STRUCTURE(item) && gst_value_get_structure(item))
    return gst_value_get_structure(item);
  if (g_once_init_enter(&empty))
    g_once_init_leave(&empty, gst_structure_new_empty("empty"));
  return empty;
}

const gchar *gst_cuda_matrix_array_string(const GValue *array, guint index) {
  const GValue *item = gst_value_array_get_value(array, index);
  return G_VALUE_HOLDS_STRING(item) && g_value_get_string(item) ? g_value_get_string(item) : "";
}

/* Pointers tell, since the copy keeps the older declarations alive. */
gboolean gst_cuda_matrix_declarations_follow(GValue *kept, const GValue *declarations) {
  guint count = gst_cuda_matrix_array_size(declarations);
  gboolean same = count == gst_cuda_matrix_array_size(kept);
  for (guint i = 0; same && i < count; i++)
    same = gst_cuda_matrix_array_structure(kept, i) ==
           gst_cuda_matrix_array_structure(declarations, i);
  if (same)
    return FALSE;
  g_value_unset(kept);
  if (count > 0)
    g_value_copy(declarations, g_value_init(kept, GST_TYPE_ARRAY));
  return TRUE;
}

static const gchar *element_of(const GstStructure *declaration) {
  return GST_STR_NULL(gst_structure_get_string(declaration, "element"));
}

gboolean gst_cuda_matrix_declaration_is_of(const GstStructure *declaration, const gchar *element) {
  return !element || !*element || g_str_equal(element_of(declaration), element);
}

static gint index_of(const GValue *strings, const gchar *text) {
  for (guint i = 0; i < gst_cuda_matrix_array_size(strings); i++)
    if (g_str_equal(gst_cuda_matrix_array_string(strings, i), text))
      return (gint)i;
  return -1;
}

const gchar *gst_cuda_matrix_column_type_name(CudaMatrixType type) {
  static const gchar *const names[] = {"int64", "uint64",  "float64",
                                       "text",  "int64[]", "float64[]"};
  return names[type];
}

CudaMatrixType gst_cuda_matrix_column_type_named(const gchar *name) {
  CudaMatrixType type = CUDA_MATRIX_INT64;
  while (type < CUDA_MATRIX_FLOAT64_ARRAY &&
         !g_str_equal(gst_cuda_matrix_column_type_name(type), name))
    type++;
  return type;
}

gint gst_cuda_matrix_declaration_find(const GstStructure *declaration, const gchar *field,
                                      CudaMatrixType *type) {
  gint column = index_of(gst_structure_get_value(declaration, "fields"), field);
  if (column < 0 || !type)
    return column;
  const GValue *types = gst_structure_get_value(declaration, "types");
  if ((guint)column >= gst_cuda_matrix_array_size(types))
    return -1;
  *type = gst_cuda_matrix_column_type_named(gst_cuda_matrix_array_string(types, (guint)column));
  return column;
}

static void append_listed(GString *list, guint index, const gchar *name) {
  g_string_append_printf(list, "%s %s", index ? "," : "", name);
}

gboolean gst_cuda_matrix_require_element(const GValue *declarations, const gchar *element,
                                         GError **error) {
  if (!element || !*element)
    return TRUE;
  g_autoptr(GString) names = g_string_new(NULL);
  for (guint i = 0; i < gst_cuda_matrix_array_size(declarations); i++) {
    const GstStructure *declaration = gst_cuda_matrix_array_structure(declarations, i);
    if (gst_cuda_matrix_declaration_is_of(declaration, element))
      return TRUE;
    append_listed(names, i, element_of(declaration));
  }
  return GST_CUDA_MATRIX_FAIL(error, RESOURCE, SETTINGS,
                              "No measuring element upstream is named \"%s\". There are%s%s.",
                              element, names->len ? ":" : " none", names->str);
}

static const gchar *region_name(const GValue *regions, guint index) {
  const GstStructure *region = gst_cuda_matrix_array_structure(regions, index);
  return GST_STR_NULL(gst_structure_get_string(region, "name"));
}

/* Says how to get a field that cudareduce has only on request. */
static void append_setting_for(GString *text, const gchar *name) {
  const CmFields *all = cm_reduce_operation.fields;
  for (const CmField *field = all->fields; field < all->fields + all->count; field++) {
    if (!field->needs || !g_str_equal(field->name, name))
      continue;
    g_string_append_printf(
        text, " cudareduce gives %s with metrics=%s%s.", name,
        field->needs & CM_METRIC_MEAN_PROFILES ? "mean-profiles" : field->group,
        field->needs & CM_REDUCE_HAS_THRESHOLD     ? " and a threshold"
        : field->needs & CM_REDUCE_HAS_BACKGROUNDS ? " and a region with background=NAME"
        : field->needs & CM_REDUCE_HAS_WEIGHTS     ? " and a region with weights=FILE"
                                                   : "");
  }
}

/* `kind` is "field" or "region". */
static gboolean refuse_name(const GValue *declarations, const gchar *element, const gchar *kind,
                            const gchar *name, GError **error) {
  gboolean of_fields = g_str_equal(kind, "field");
  g_autoptr(GString) text = g_string_new("No element ");
  if (element && *element)
    g_string_append_printf(text, "named \"%s\" ", element);
  g_string_append_printf(text, "upstream declares the %s \"%s\".", kind, name);
  if (of_fields)
    append_setting_for(text, name);
  for (guint i = 0; i < gst_cuda_matrix_array_size(declarations); i++) {
    const GstStructure *declaration = gst_cuda_matrix_array_structure(declarations, i);
    const GValue *items = gst_structure_get_value(declaration, of_fields ? "fields" : "regions");
    guint count = gst_cuda_matrix_array_size(items);
    guint listed = of_fields ? count : MIN(count, MOST_LISTED_REGIONS);
    g_string_append_printf(text, " %s has%s", element_of(declaration), count ? "" : " none");
    for (guint n = 0; n < listed; n++)
      append_listed(text, n, (of_fields ? gst_cuda_matrix_array_string : region_name)(items, n));
    if (listed < count)
      g_string_append_printf(text, " and %u more", count - listed);
    g_string_append_c(text, '.');
  }
  return GST_CUDA_MATRIX_FAIL(error, RESOURCE, SETTINGS, "%s", text->str);
}

gboolean gst_cuda_matrix_declaration_may_have_region(const GstStructure *declaration,
                                                     const gchar *region) {
  const GValue *regions = gst_structure_get_value(declaration, "regions");
  for (guint i = 0; i < gst_cuda_matrix_array_size(regions); i++)
    if (g_str_equal(region_name(regions, i), region))
      return TRUE;
  gboolean open;
  return gst_structure_get_boolean(declaration, "roi-meta", &open) && open;
}

gboolean gst_cuda_matrix_require_region(const GValue *declarations, const gchar *element,
                                        const gchar *region, GError **error) {
  if (!region || !*region)
    return TRUE;
  for (guint i = 0; i < gst_cuda_matrix_array_size(declarations); i++) {
    const GstStructure *declaration = gst_cuda_matrix_array_structure(declarations, i);
    if (gst_cuda_matrix_declaration_is_of(declaration, element) &&
        gst_cuda_matrix_declaration_may_have_region(declaration, region))
      return TRUE;
  }
  return refuse_name(declarations, element, "region", region, error);
}

gboolean gst_cuda_matrix_require_field(const GValue *declarations, const gchar *element,
                                       const gchar *field, CudaMatrixType *type, GError **error) {
  for (guint i = 0; i < gst_cuda_matrix_array_size(declarations); i++) {
    const GstStructure *declaration = gst_cuda_matrix_array_structure(declarations, i);
    if (gst_cuda_matrix_declaration_is_of(declaration, element) &&
        gst_cuda_matrix_declaration_find(declaration, field, type) >= 0)
      return TRUE;
  }
  return refuse_name(declarations, element, "field", field, error);
}
