#include "plugin/common/hints.h"

#include <string.h>

/* On one of our types: a type with the same values, which GStreamer parses in its own way. */
static GQuark twin_quark(void) {
  return g_quark_from_static_string("cudamatrix-plain-twin");
}

/* On one of our elements' types: the post_message() that its class had. */
static GQuark poster_quark(void) {
  return g_quark_from_static_string("cudamatrix-post-message");
}

static void print_choices(GType type, const gchar *text) {
  g_autoptr(GString) list = g_string_new(NULL);
  gboolean is_flags = G_TYPE_IS_FLAGS(type);
  const GFlagsClass *flags = g_type_class_peek(type);
  const GEnumClass *choices = g_type_class_peek(type);
  for (guint i = 0; i < (is_flags ? flags->n_values : choices->n_values); i++)
    g_string_append_printf(list, "%s%s", i ? ", " : "",
                           is_flags ? flags->values[i].value_nick : choices->values[i].value_nick);
  g_printerr("In place of \"%s\", write %s: %s\n", text,
             is_flags ? "one or more of these, joined by +" : "one of these", list->str);
}

static gboolean deserialize(GValue *value, const gchar *text) {
  g_auto(GValue) plain = G_VALUE_INIT;
  g_value_init(&plain, GPOINTER_TO_SIZE(g_type_get_qdata(G_VALUE_TYPE(value), twin_quark())));
  if (!gst_value_deserialize(&plain, text)) {
    print_choices(G_VALUE_TYPE(value), text);
    return FALSE;
  }
  if (G_VALUE_HOLDS_FLAGS(value))
    g_value_set_flags(value, g_value_get_flags(&plain));
  else
    g_value_set_enum(value, g_value_get_enum(&plain));
  return TRUE;
}

static void watch_choices(GType type) {
  if (!(G_TYPE_IS_ENUM(type) || G_TYPE_IS_FLAGS(type)) || g_type_get_qdata(type, twin_quark()) ||
      !(strstr(g_type_name(type), "Cuda") || strstr(g_type_name(type), "Matrix")))
    return;
  g_autofree gchar *name = g_strconcat(g_type_name(type), "Plain", NULL);
  gpointer values = g_type_class_ref(type);
  GType twin = G_TYPE_IS_FLAGS(type) ? g_flags_register_static(name, G_FLAGS_CLASS(values)->values)
                                     : g_enum_register_static(name, G_ENUM_CLASS(values)->values);
  g_type_set_qdata(type, twin_quark(), GSIZE_TO_POINTER(twin));
  GstValueTable *table = g_new(GstValueTable, 1); /* GStreamer keeps it for good */
  *table = (GstValueTable){.type = type, .deserialize = deserialize};
  gst_value_register(table);
}

static GstPadProbeReturn check_link(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  if (!gst_pad_is_linked(pad))
    g_printerr("Nothing follows %s. End the pipeline with a sink: metricssink prints the results, "
               "matrixfilesink saves the frames, and fakesink drops them\n",
               GST_OBJECT_NAME(GST_OBJECT_PARENT(pad)));
  return GST_PAD_PROBE_REMOVE;
}

static gboolean watch_link(GSignalInvocationHint *signal, guint count, const GValue *arguments,
                           gpointer unused) {
  GstElement *element = g_value_get_object(&arguments[1]);
  g_autoptr(GstPad) pad = gst_element_get_static_pad(element, "src");
  if (pad && g_type_get_qdata(G_OBJECT_TYPE(element), poster_quark()))
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, check_link, NULL, NULL);
  return TRUE;
}

static gboolean is_quiet(void) {
  g_autofree gchar *words = NULL;
  gsize size = 0;
  g_file_get_contents("/proc/self/cmdline", &words, &size, NULL);
  for (gsize at = 0; at < size; at += strlen(words + at) + 1) {
    if (g_regex_match_simple("^(--quiet|-[a-zA-Z]*q[a-zA-Z]*)$", words + at, G_REGEX_RAW, 0))
      return TRUE;
  }
  return FALSE;
}

/* Not on the bus: in GStreamer 1.28, a pipeline has a temporary one while it is being parsed. */
static gboolean post_message(GstElement *element, GstMessage *message) {
  gboolean (*post)(GstElement *, GstMessage *) =
      g_type_get_qdata(G_OBJECT_TYPE(element), poster_quark());
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING && is_quiet()) {
    g_autoptr(GError) warning = NULL;
    gst_message_parse_warning(message, &warning, NULL);
    g_printerr("WARNING: from element %s: %s\n", GST_OBJECT_NAME(element), warning->message);
  }
  return post(element, message);
}

static void watch_class(GstElementClass *klass) {
  guint count;
  g_autofree GParamSpec **specs = g_object_class_list_properties(G_OBJECT_CLASS(klass), &count);
  for (guint i = 0; i < count; i++)
    watch_choices(specs[i]->value_type);
  g_type_set_qdata(G_TYPE_FROM_CLASS(klass), poster_quark(), klass->post_message);
  klass->post_message = post_message;
}

void gst_cuda_matrix_hints_install(GstPlugin *plugin) {
  if (!g_str_has_prefix(GST_STR_NULL(g_get_prgname()), "gst-launch"))
    return;
  GList *factories =
      gst_registry_get_feature_list_by_plugin(gst_registry_get(), gst_plugin_get_name(plugin));
  for (const GList *each = factories; each; each = each->next) {
    GType type = gst_element_factory_get_element_type(each->data);
    if (type && !g_type_get_qdata(type, poster_quark()))
      watch_class(g_type_class_ref(type));
  }
  gst_plugin_feature_list_free(factories);
  GType bin = G_TYPE_FROM_CLASS(g_type_class_ref(GST_TYPE_BIN));
  g_signal_add_emission_hook(g_signal_lookup("element-added", bin), 0, watch_link, NULL, NULL);
}
