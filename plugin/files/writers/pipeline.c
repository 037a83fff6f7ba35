#include "plugin/files/writers/pipeline.h"

#include <sys/stat.h>

#include "plugin/common/error.h"
#include "plugin/regions/spec.h"

static GstObject *top_of(GstElement *element) {
  GstObject *top = gst_object_ref(element);
  for (GstObject *parent; (parent = gst_object_get_parent(top)); top = parent)
    gst_object_unref(top);
  return top;
}

static gchar *text_of(GObject *element, const gchar *property) {
  const GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), property);
  gchar *text = NULL;
  if (spec && spec->value_type == G_TYPE_STRING && spec->flags & G_PARAM_READABLE)
    g_object_get(element, property, &text, NULL);
  return text;
}

static gboolean leads_to(const gchar *path, const struct stat *file) {
  struct stat named;
  return path && stat(path, &named) == 0 && named.st_dev == file->st_dev &&
         named.st_ino == file->st_ino;
}

static gboolean has_region_from(GObject *element, const struct stat *file) {
  g_autofree gchar *text = text_of(element, "regions");
  g_autoptr(GArray) regions = text ? gst_cuda_matrix_regions_parse(text, NULL) : NULL;
  for (guint i = 0; regions && i < regions->len; i++) {
    if (leads_to(g_array_index(regions, GstCudaMatrixRegionSpec, i).path, file))
      return TRUE;
  }
  return FALSE;
}

/* 0 for an element that reads the file. */
static gint compare_inputs(gconstpointer item, gconstpointer file) {
  static const gchar *const properties[] = {"location", "dark", "gain", "reference", "exclude"};
  GObject *element = g_value_get_object(item);
  if (GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_SINK))
    return 1;
  for (gsize i = 0; i < G_N_ELEMENTS(properties); i++) {
    g_autofree gchar *path = text_of(element, properties[i]);
    if (leads_to(path, file))
      return 0;
  }
  return !has_region_from(element, file);
}

gboolean gst_cuda_matrix_check_not_read(GstElement *sink, const gchar *path, GError **error) {
  g_autoptr(GstObject) top = top_of(sink);
  struct stat file;
  if (!GST_IS_BIN(top) || stat(path, &file) != 0 || !S_ISREG(file.st_mode))
    return TRUE;
  g_autoptr(GstIterator) elements = gst_bin_iterate_recurse(GST_BIN(top));
  g_auto(GValue) reader = G_VALUE_INIT;
  if (!gst_iterator_find_custom(elements, compare_inputs, &reader, &file))
    return TRUE;
  return GST_CUDA_MATRIX_REFUSE(error,
                                "Cannot write \"%s\": %s reads that file, which would be lost",
                                path, GST_OBJECT_NAME(g_value_get_object(&reader)));
}

static gint compare_to_bin(gconstpointer child, gconstpointer unused) {
  return !GST_IS_BIN(child);
}

/* GstBin forwards EOS only if the last change of state that it has finished posting was to PLAYING.
 * With no sink to wait for, a bin such as decodebin completes PAUSED on a thread of its own, which
 * the application can overtake on its way to PLAYING. Posting the state again puts that right. */
void gst_cuda_matrix_let_pipeline_end(GstElement *sink) {
  g_autoptr(GstObject) top = top_of(sink);
  if (!GST_IS_BIN(top))
    return;
  GST_OBJECT_LOCK(top);
  gboolean at_risk = GST_STATE(top) == GST_STATE_PLAYING &&
                     GST_STATE_PENDING(top) == GST_STATE_VOID_PENDING &&
                     g_list_find_custom(GST_BIN_CHILDREN(top), NULL, compare_to_bin);
  GST_OBJECT_UNLOCK(top);
  if (at_risk)
    gst_element_post_message(
        GST_ELEMENT(top), gst_message_new_state_changed(top, GST_STATE_PLAYING, GST_STATE_PLAYING,
                                                        GST_STATE_VOID_PENDING));
}
