#include "plugin/results/projection.h"

#include "plugin/common/property.h"
#include "plugin/results/declarations.h"

enum { PROP_FIELDS = 1, PROP_WALL_CLOCK, PROP_THREADS };
enum { MOST_THREADS = 1024 };

void gst_cuda_matrix_projection_install(GObjectClass *klass) {
  const GParamFlags flags = GST_CUDA_MATRIX_PARAM_READY;
  g_object_class_install_property(
      klass, PROP_FIELDS,
      g_param_spec_string("fields", "Fields",
                          "The only fields to write, in order, as in frame,region,mean; unset "
                          "writes all that the elements upstream declare",
                          NULL, flags));
  g_object_class_install_property(
      klass, PROP_WALL_CLOCK,
      g_param_spec_boolean("wall-clock", "Wall clock",
                           "Add the field time, in UTC: the frame's reference timestamp where it "
                           "has one, else its arrival",
                           FALSE, flags));
  g_object_class_install_property(
      klass, PROP_THREADS,
      g_param_spec_uint("n-threads", "Threads",
                        "How many CPU threads write the JSON Lines or CSV of a frame with "
                        "thousands of records; 0 is one for each CPU",
                        0, MOST_THREADS, 0, flags));
}

gpointer gst_cuda_matrix_projection_member(GstCudaMatrixProjectionSettings *settings, guint id) {
  gpointer members[] = {
      [PROP_FIELDS] = &settings->fields,
      [PROP_WALL_CLOCK] = &settings->wall_clock,
      [PROP_THREADS] = &settings->threads,
  };
  return members[id];
}

static gboolean has_name(GPtrArray *names, const gchar *name) {
  return g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL);
}

GstCudaMatrixProjection
gst_cuda_matrix_projection_new(const GstCudaMatrixProjectionSettings *settings) {
  g_auto(GStrv) given = g_strsplit(settings->fields ? settings->fields : "", ",", -1);
  GPtrArray *names = g_ptr_array_new();
  for (gchar **name = given; *name; name++)
    if (*g_strstrip(*name) && !has_name(names, *name))
      g_ptr_array_add(names, g_strdup(*name));
  gboolean all = names->len == 0, names_time = has_name(names, GST_CUDA_MATRIX_TIME_FIELD);
  if (!all && !names_time && settings->wall_clock)
    g_ptr_array_insert(names, 0, g_strdup(GST_CUDA_MATRIX_TIME_FIELD));
  g_ptr_array_add(names, NULL);
  return (GstCudaMatrixProjection){.fields = (GStrv)g_ptr_array_free(names, all),
                                   .wall_clock = settings->wall_clock || names_time,
                                   .threads = settings->threads};
}

void gst_cuda_matrix_projection_clear(GstCudaMatrixProjection *projection) {
  g_clear_pointer(&projection->fields, g_strfreev);
}

gboolean gst_cuda_matrix_projection_check(GstCudaMatrixProjection *projection,
                                          const GValue *declarations, GError **error) {
  /* These need no declaration. The last two are absent where the source has only one. */
  static const gchar *const always[] = {GST_CUDA_MATRIX_TIME_FIELD, "component", "file", NULL};
  for (gchar **name = projection->fields; !projection->checked && name && *name; name++)
    if (!g_strv_contains(always, *name) &&
        !gst_cuda_matrix_require_field(declarations, NULL, *name, NULL, error))
      return FALSE;
  projection->checked = TRUE;
  return TRUE;
}

gboolean gst_cuda_matrix_projection_check_frame(GstCudaMatrixProjection *projection,
                                                GstBuffer *frame, GError **error) {
  if (projection->checked)
    return TRUE;
  const GValue *declarations = gst_cuda_matrix_declarations_of(frame);
  /* An encoder upstream makes header buffers of its own, and a source may mark a buffer empty. */
  if (!declarations && GST_BUFFER_FLAGS(frame) & (GST_BUFFER_FLAG_HEADER | GST_BUFFER_FLAG_GAP))
    return TRUE;
  return gst_cuda_matrix_require_declarations(declarations, error) &&
         gst_cuda_matrix_projection_check(projection, declarations, error);
}
