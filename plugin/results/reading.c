#include "plugin/results/reading.h"

#include <math.h>

#include "caps/fail.h"

gboolean gst_cuda_matrix_numbers_map(GstCudaMatrixNumbers *numbers, const GValue *value) {
  GstSample *sample = value && GST_VALUE_HOLDS_SAMPLE(value) ? gst_value_get_sample(value) : NULL;
  if (!sample)
    return FALSE;
  const gchar *type =
      gst_structure_get_string(gst_caps_get_structure(gst_sample_get_caps(sample), 0), "type");
  numbers->buffer = gst_sample_get_buffer(sample);
  if (!type || !cm_type_from_name(type, &numbers->type) ||
      (numbers->type != CM_INT64 && numbers->type != CM_FLOAT64) || !numbers->buffer ||
      !gst_buffer_map(numbers->buffer, &numbers->map, GST_MAP_READ))
    return FALSE;
  numbers->values = (const CmValue *)numbers->map.data;
  numbers->count = numbers->map.size / sizeof(CmValue);
  return TRUE;
}

void gst_cuda_matrix_numbers_clear(GstCudaMatrixNumbers *numbers) {
  gst_buffer_unmap(numbers->buffer, &numbers->map);
}

/* Our records have only the first three kinds; applications add the others. */
gboolean gst_cuda_matrix_value_number(const GValue *value, CmType *type, CmValue *number) {
  *type = CM_INT64;
  switch (G_VALUE_TYPE(value)) {
  case G_TYPE_INT64:
    number->i = g_value_get_int64(value);
    return TRUE;
  case G_TYPE_UINT64:
    *type = CM_UINT64;
    number->u = g_value_get_uint64(value);
    return TRUE;
  case G_TYPE_DOUBLE:
    *type = CM_FLOAT64;
    number->f = g_value_get_double(value);
    return TRUE;
  case G_TYPE_FLOAT:
    *type = CM_FLOAT64;
    number->f = g_value_get_float(value);
    return TRUE;
  case G_TYPE_INT:
    number->i = g_value_get_int(value);
    return TRUE;
  case G_TYPE_UINT:
    number->i = g_value_get_uint(value);
    return TRUE;
  default:
    return FALSE;
  }
}

gdouble gst_cuda_matrix_record_number(const GstStructure *record, const gchar *field) {
  const GValue *value = gst_structure_get_value(record, field);
  CmType type;
  CmValue number;
  return value && gst_cuda_matrix_value_number(value, &type, &number)
             ? cm_value_to_double(type, number)
             : NAN;
}

gboolean gst_cuda_matrix_record_matches(const GstStructure *record, const gchar *field,
                                        const gchar *text) {
  return !text || !*text || g_strcmp0(gst_structure_get_string(record, field), text) == 0;
}

gboolean gst_cuda_matrix_record_is_of(const GstStructure *record, const gchar *element,
                                      const gchar *region) {
  return gst_cuda_matrix_record_matches(record, "element", element) &&
         (gst_cuda_matrix_record_matches(record, "region", region) ||
          gst_cuda_matrix_record_matches(record, "region_a", region) ||
          gst_cuda_matrix_record_matches(record, "region_b", region));
}

gboolean gst_cuda_matrix_same_declarations(const GValue *a, const GValue *b) {
  guint count = gst_cuda_matrix_array_size(a);
  gboolean same = count == gst_cuda_matrix_array_size(b);
  for (guint i = 0; same && i < count; i++)
    same = gst_cuda_matrix_array_structure(a, i) == gst_cuda_matrix_array_structure(b, i);
  return same;
}

gboolean gst_cuda_matrix_declares(const GstStructure *declaration, const gchar *field) {
  const GValue *fields = gst_structure_get_value(declaration, "fields");
  for (guint i = 0; i < gst_cuda_matrix_array_size(fields); i++)
    if (g_strcmp0(gst_cuda_matrix_array_string(fields, i), field) == 0)
      return TRUE;
  return FALSE;
}

void gst_cuda_matrix_warn_of_unknown_region(gpointer reader, GstBuffer *frame,
                                            const gchar *region) {
  enum { MOST_LISTED = 12 };
  const GValue *records = gst_cuda_matrix_meta_get_records(frame);
  const GValue *declarations = gst_cuda_matrix_meta_get_declarations(frame);
  if (!region || !*region)
    return;
  for (guint i = 0; i < gst_cuda_matrix_array_size(records); i++)
    if (gst_cuda_matrix_record_is_of(gst_cuda_matrix_array_structure(records, i), NULL, region))
      return;
  g_autoptr(GString) names = g_string_new(NULL);
  for (guint i = 0; i < gst_cuda_matrix_array_size(declarations); i++) {
    const GValue *regions =
        gst_structure_get_value(gst_cuda_matrix_array_structure(declarations, i), "regions");
    for (guint r = 0; r < gst_cuda_matrix_array_size(regions); r++) {
      const gchar *name =
          gst_structure_get_string(gst_cuda_matrix_array_structure(regions, r), "name");
      if (g_strcmp0(name, region) == 0)
        return;
      if (r <= MOST_LISTED)
        g_string_append_printf(names, "%s%s", names->len ? ", " : " There are: ",
                               r < MOST_LISTED ? GST_STR_NULL(name) : "...");
    }
  }
  GST_ELEMENT_WARNING(reader, RESOURCE, SETTINGS,
                      ("No element upstream declares the region \"%s\".%s", region, names->str),
                      (NULL));
}

gboolean gst_cuda_matrix_require_meta(GstBuffer *frame, GError **error) {
  if (gst_buffer_get_custom_meta(frame, GST_CUDA_MATRIX_META_NAME))
    return TRUE;
  return GST_CUDA_MATRIX_FAIL(
      error, STREAM, FORMAT,
      "The frames carry no records: put cudareduce, cudablockdist or cudapairdist "
      "before this element.");
}
