#include "plugin/binding/description.h"

#include <gst/base/gstbasesink.h>
#include <string.h>

#include "plugin/binding/setting.h"

#define ENTRY GST_CUDA_MATRIX_ENTRY_NAME " name=" GST_CUDA_MATRIX_ENTRY_NAME
#define COLLECTOR GST_CUDA_MATRIX_COLLECTOR_NAME " name=" GST_CUDA_MATRIX_COLLECTOR_NAME

static _Thread_local GError **complaint; /* while this thread parses */

/* The parser ignores a number outside its property's range, and only GObject's log tells. */
static void catch_complaint(const gchar *domain, GLogLevelFlags level, const gchar *text,
                            gpointer unused) {
  if (!complaint || !strstr(text, "out of range"))
    g_log_default_handler(domain, level, text, NULL);
  else if (!*complaint)
    g_set_error_literal(complaint, GST_PARSE_ERROR, GST_PARSE_ERROR_COULD_NOT_SET_PROPERTY, text);
}

static GstBin *parse(const gchar *head, const gchar *link, GError **error) {
  g_autofree gchar *text = g_strconcat(head, link, COLLECTOR, NULL);
  GError *logged = NULL;
  complaint = &logged;
  guint handler = g_log_set_handler("GLib-GObject", G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING,
                                    catch_complaint, NULL);
  GstElement *pipeline = gst_parse_launch_full(text, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
  g_log_remove_handler("GLib-GObject", handler);
  complaint = NULL;
  g_autoptr(GstBin) bin = pipeline ? gst_object_ref_sink(pipeline) : NULL;
  if (!logged)
    return g_steal_pointer(&bin);
  g_propagate_error(bin ? error : NULL, logged);
  return NULL;
}

/* Of a pipeline whose collector is not linked yet. The children are listed backward. */
static gboolean branch_off_last_sink(GstBin *bin) {
  g_autoptr(GstElement) collector = gst_bin_get_by_name(bin, GST_CUDA_MATRIX_COLLECTOR_NAME);
  GstElement *sink = g_list_find(bin->children, collector)->next->data;
  g_autoptr(GstPad) pad = gst_element_get_static_pad(sink, "sink");
  g_autoptr(GstPad) peer = pad ? gst_pad_get_peer(pad) : NULL;
  if (!peer || !GST_OBJECT_FLAG_IS_SET(sink, GST_ELEMENT_FLAG_SINK))
    return FALSE;
  GstElement *tee = gst_element_factory_make("tee", "cudamatrixtee");
  gst_bin_add(bin, tee);
  return gst_pad_unlink(peer, pad) && gst_pad_link(peer, tee->sinkpads->data) == GST_PAD_LINK_OK &&
         gst_element_link(tee, sink) && gst_element_link(tee, collector);
}

static GstBin *parse_to_collector(const gchar *head, GError **error) {
  g_autoptr(GError) refusal = NULL;
  GstBin *bin = parse(head, " ! ", &refusal);
  if (!bin && strstr(refusal->message, GST_CUDA_MATRIX_COLLECTOR_NAME)) {
    g_autoptr(GError) other = NULL;
    bin = parse(head, " ", &other);
    if (other) {
      g_propagate_error(error, g_steal_pointer(&other));
      return NULL;
    }
    if (!branch_off_last_sink(bin))
      gst_clear_object(&bin);
  }
  if (!bin)
    g_propagate_error(error, g_steal_pointer(&refusal));
  return bin;
}

static gboolean is_unnamed(GstElement *element, const gchar *text) {
  const gchar *name = GST_OBJECT_NAME(element);
  return g_str_has_prefix(name, "unnamed_") ||
         !(strstr(text, name) || gst_cuda_matrix_is_internal(element));
}

/* Only an object without a parent can be renamed; to leave the bin would unlink it. */
static void rename_child(GstBin *bin, GstObject *child, const gchar *name) {
  gst_object_ref(child);
  gst_object_unparent(child);
  gst_object_set_name(child, name);
  gst_object_set_parent(child, GST_OBJECT(bin));
  gst_object_unref(child);
}

static void name_in_order(GstBin *bin, const gchar *text) {
  g_autoptr(GPtrArray) unnamed = g_ptr_array_new();
  for (GList *item = g_list_last(bin->children); item; item = item->prev) {
    if (is_unnamed(item->data, text)) {
      g_ptr_array_add(unnamed, item->data);
      rename_child(bin, item->data, "unnamed");
    }
  }
  for (guint i = 0; i < unnamed->len; i++) {
    GstElement *element = unnamed->pdata[i];
    const gchar *factory = GST_OBJECT_NAME(gst_element_get_factory(element));
    for (guint number = 0; g_str_equal(GST_OBJECT_NAME(element), "unnamed"); number++) {
      g_autofree gchar *name = g_strdup_printf("%s%u", factory, number);
      g_autoptr(GstElement) other = gst_bin_get_by_name(bin, name);
      if (!other)
        rename_child(bin, GST_OBJECT(element), name);
    }
  }
}

/* A sink that waited for its first frame would hold up the caller, and one that kept its last would
 * hold on to the caller's array. */
static void prepare_sinks(GstBin *bin) {
  for (GList *item = bin->children; item; item = item->next) {
    if (GST_IS_BASE_SINK(item->data)) {
      gst_base_sink_set_async_enabled(item->data, FALSE);
      gst_base_sink_set_last_sample_enabled(item->data, FALSE);
    }
  }
}

GstBin *gst_cuda_matrix_description_parse(const gchar *source, const gchar *elements,
                                          const gchar *const *settings, GError **error) {
  g_autofree gchar *head =
      g_strconcat(source, *source ? " ! " : "", ENTRY, *elements ? " ! " : "", elements, NULL);
  g_autoptr(GstBin) bin = parse_to_collector(head, error);
  if (!bin)
    return NULL;
  g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func(gst_object_unref);
  for (const gchar *const *each = settings; *each; each += 3) {
    GstElement *target = gst_cuda_matrix_find_element(bin, each[0], error);
    if (!target)
      return NULL;
    g_ptr_array_add(targets, target);
  }
  name_in_order(bin, head);
  prepare_sinks(bin);
  for (gsize i = 0; i < targets->len; i++) {
    if (!gst_cuda_matrix_setting_write(bin, GST_OBJECT_NAME(targets->pdata[i]), settings[3 * i + 1],
                                       settings[3 * i + 2], error))
      return NULL;
  }
  return g_steal_pointer(&bin);
}
