#include "plugin/transforms/choices.h"

#include <string.h>

static const gchar *choice_field(const GstStructure *fields) {
  if (gst_structure_has_name(fields, "other/tensors"))
    return "types";
  return gst_structure_has_name(fields, "application/x-matrix") ? "type" : "format";
}

static gboolean read_choice(const GstStructure *fields, const GValue *value,
                            GstCudaMatrixChoice *choice) {
  const gchar *name = G_VALUE_HOLDS_STRING(value) ? g_value_get_string(value) : NULL;
  *choice = (GstCudaMatrixChoice){0};
  if (!name)
    return FALSE;
  if (gst_structure_has_name(fields, "video/x-raw")) {
    choice->video = gst_video_format_get_info(gst_video_format_from_string(name));
    choice->type = choice->video->depth[0] > 8 ? CM_UINT16 : CM_UINT8;
    return TRUE;
  }
  if (gst_structure_has_name(fields, "video/x-bayer")) {
    choice->type = strlen(name) > strlen("rggb") ? CM_UINT16 : CM_UINT8;
    return TRUE;
  }
  return cm_type_from_name(name, &choice->type);
}

/* Only tensors can be without the field. */
static void list_choices(const GstStructure *fields, GValue *list) {
  const GValue *value = gst_structure_get_value(fields, choice_field(fields));
  gst_value_list_init(list, 0);
  if (value && GST_VALUE_HOLDS_LIST(value))
    g_value_copy(value, list);
  else if (value)
    gst_value_list_append_value(list, value);
  for (gint type = 0; !value && type < CM_TYPE_COUNT; type++) {
    GValue name = G_VALUE_INIT;
    g_value_set_static_string(g_value_init(&name, G_TYPE_STRING), cm_type_name((CmType)type));
    gst_value_list_append_and_take_value(list, &name);
  }
}

/* FALSE where no choice is left. */
static gboolean narrow(GstStructure *fields, GstCudaMatrixChoiceTest test, gpointer data) {
  g_auto(GValue) all = G_VALUE_INIT;
  g_auto(GValue) kept = G_VALUE_INIT;
  list_choices(fields, &all);
  gst_value_list_init(&kept, 0);
  for (guint i = 0; i < gst_value_list_get_size(&all); i++) {
    const GValue *value = gst_value_list_get_value(&all, i);
    GstCudaMatrixChoice choice;
    if (read_choice(fields, value, &choice) && test(&choice, data))
      gst_value_list_append_value(&kept, value);
  }
  guint count = gst_value_list_get_size(&kept);
  if (count > 0)
    gst_structure_set_value(fields, choice_field(fields),
                            count == 1 ? gst_value_list_get_value(&kept, 0) : &kept);
  return count > 0;
}

GstCaps *gst_cuda_matrix_caps_select(GstCaps *caps, GstCudaMatrixChoiceTest test, gpointer data) {
  g_autoptr(GstCaps) all = gst_cuda_matrix_caps_all(FALSE);
  GstCaps *selected =
      gst_caps_make_writable(gst_caps_intersect_full(caps, all, GST_CAPS_INTERSECT_FIRST));
  gst_caps_unref(caps);
  for (guint i = gst_caps_get_size(selected); i-- > 0;) {
    if (!narrow(gst_caps_get_structure(selected, i), test, data))
      gst_caps_remove_structure(selected, i);
  }
  return selected;
}

static gboolean has_type(const GstCudaMatrixChoice *choice, gpointer types) {
  return *(guint *)types >> choice->type & 1;
}

GstCaps *gst_cuda_matrix_caps_select_types(GstCaps *caps, guint types) {
  return gst_cuda_matrix_caps_select(caps, has_type, &types);
}

static gboolean note_type(const GstCudaMatrixChoice *choice, gpointer types) {
  *(guint *)types |= 1U << choice->type;
  return FALSE;
}

guint gst_cuda_matrix_caps_types(GstCaps *caps) {
  guint types = 0;
  gst_caps_unref(gst_cuda_matrix_caps_select(gst_caps_ref(caps), note_type, &types));
  return types;
}

void gst_cuda_matrix_copy_field(GstStructure *to, const gchar *to_field, const GstStructure *from,
                                const gchar *from_field) {
  const GValue *value = gst_structure_get_value(from, from_field);
  if (value)
    gst_structure_set_value(to, to_field, value);
  else
    gst_structure_remove_field(to, to_field);
}
