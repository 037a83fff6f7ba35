#include "plugin/results/meta.h"

#include <math.h>
#include <string.h>

#include "caps/format.h"
#include "plugin/results/origin.h"

void gst_cuda_matrix_meta_register(void) {
  gst_cuda_matrix_origin_register();
  /* With no tags, converters and encoders copy the meta. */
  static const gchar *tags[] = {NULL};
  if (!gst_meta_get_info(GST_CUDA_MATRIX_META_NAME))
    gst_meta_register_custom(GST_CUDA_MATRIX_META_NAME, tags, NULL, NULL, NULL);
}

static const GValue *get_array(GstBuffer *buffer, const gchar *field) {
  GstCustomMeta *meta = gst_buffer_get_custom_meta(buffer, GST_CUDA_MATRIX_META_NAME);
  const GValue *array =
      meta ? gst_structure_get_value(gst_custom_meta_get_structure(meta), field) : NULL;
  return array && GST_VALUE_HOLDS_ARRAY(array) ? array : NULL;
}

const GValue *gst_cuda_matrix_meta_get_records(GstBuffer *buffer) {
  return get_array(buffer, "records");
}

const GValue *gst_cuda_matrix_meta_get_declarations(GstBuffer *buffer) {
  return get_array(buffer, "declarations");
}

/* The array in a structure that we may write. It grows where it lies: setting a longer one would
 * copy every record that is already there. */
static GValue *growing_array(GstStructure *structure, const gchar *field, guint expected) {
  if (!gst_structure_has_field_typed(structure, field, GST_TYPE_ARRAY)) {
    GValue empty = G_VALUE_INIT;
    gst_structure_take_value(structure, field, gst_value_array_init(&empty, expected));
  }
  return (GValue *)gst_structure_get_value(structure, field);
}

static void append_boxed(GValue *array, GType type, gpointer boxed) {
  GValue item = G_VALUE_INIT;
  g_value_take_boxed(g_value_init(&item, type), boxed);
  gst_value_array_append_and_take_value(array, &item);
}

void gst_cuda_matrix_meta_append(GstBuffer *buffer, GstCaps *declaration, GPtrArray *records) {
  GstCustomMeta *meta = gst_buffer_get_custom_meta(buffer, GST_CUDA_MATRIX_META_NAME);
  if (!meta)
    meta = gst_buffer_add_custom_meta(buffer, GST_CUDA_MATRIX_META_NAME);
  GstStructure *structure = gst_custom_meta_get_structure(meta);

  GValue *array = growing_array(structure, "records", records->len);
  for (guint i = 0; i < records->len; i++)
    append_boxed(array, GST_TYPE_STRUCTURE, g_steal_pointer(&records->pdata[i]));
  g_ptr_array_set_size(records, 0);
  append_boxed(growing_array(structure, "declarations", 1), GST_TYPE_CAPS,
               gst_caps_ref(declaration));
}

static void append_names(GValue *array, const gchar *const *names) {
  for (; *names; names++) {
    GValue item = G_VALUE_INIT;
    g_value_set_string(g_value_init(&item, G_TYPE_STRING), *names);
    gst_value_array_append_and_take_value(array, &item);
  }
}

GstCaps *gst_cuda_matrix_declaration_new(GstElement *element, const gchar *const *fields,
                                         guint component, gint width, gint height) {
  static const gchar *const leading[] = {"frame", "pts", "running_time", "element", NULL};
  g_autofree gchar *name = gst_element_get_name(element);
  GstStructure *structure = gst_structure_new(
      GST_OBJECT_NAME(gst_element_get_factory(element)), "element", G_TYPE_STRING, name, "width",
      G_TYPE_INT, width, "height", G_TYPE_INT, height, "component", G_TYPE_UINT, component, NULL);
  GValue *names = growing_array(structure, "fields", 0);
  append_names(names, leading);
  append_names(names, fields);
  return gst_caps_new_full(structure, NULL);
}

#if GST_CHECK_VERSION(1, 26, 0)
#define take_field gst_structure_take_value
#else
/* Before 1.26 a field's name is a quark, and finding one by its text takes a lock that the whole
 * process shares. Names are literals, so their addresses make a good cache. */
static void take_field(GstStructure *record, const gchar *field, GValue *value) {
  static GQuark cache[1021];
  GQuark *known = &cache[(guintptr)field % G_N_ELEMENTS(cache)];
  GQuark quark = (GQuark)g_atomic_int_get(known);
  if (!quark || strcmp(g_quark_to_string(quark), field) != 0) {
    quark = g_quark_from_string(field);
    g_atomic_int_set(known, quark);
  }
  gst_structure_id_take_value(record, quark, value);
}
#endif

void gst_cuda_matrix_record_set_int(GstStructure *record, const gchar *field, gint64 value) {
  take_field(record, field, &(GValue){G_TYPE_INT64, {{.v_int64 = value}}});
}

void gst_cuda_matrix_record_set_time(GstStructure *record, const gchar *field, GstClockTime time) {
  if (GST_CLOCK_TIME_IS_VALID(time))
    take_field(record, field, &(GValue){G_TYPE_UINT64, {{.v_uint64 = time}}});
}

void gst_cuda_matrix_record_set_string(GstStructure *record, const gchar *field,
                                       const gchar *text) {
  take_field(record, field, &(GValue){G_TYPE_STRING, {{.v_pointer = g_strdup(text)}}});
}

void gst_cuda_matrix_record_set_double(GstStructure *record, const gchar *field, gdouble value) {
  if (isfinite(value))
    take_field(record, field, &(GValue){G_TYPE_DOUBLE, {{.v_double = value}}});
}

void gst_cuda_matrix_record_take_array(GstStructure *record, const gchar *field, CmType type,
                                       gpointer values, gsize count) {
  if (count == 0) {
    g_free(values);
    return;
  }
  g_autoptr(GstBuffer) buffer = gst_buffer_new_wrapped(values, count * sizeof(CmValue));
  g_autoptr(GstCaps) caps =
      gst_cuda_matrix_caps_new(GST_CUDA_MATRIX_KIND_MATRIX, type, (gint)count, 1, 0, 1);
  GValue item = G_VALUE_INIT;
  g_value_take_boxed(g_value_init(&item, GST_TYPE_SAMPLE),
                     gst_sample_new(buffer, caps, NULL, NULL));
  take_field(record, field, &item);
}

void gst_cuda_matrix_record_set_array(GstStructure *record, const gchar *field, CmType type,
                                      gconstpointer values, gsize count) {
  gst_cuda_matrix_record_take_array(record, field, type, g_memdup2(values, count * sizeof(CmValue)),
                                    count);
}
