#include "plugin/files/formats/tiff/xml.h"

#include <string.h>

enum { MAX_DEPTH = 100 };

typedef struct {
  const GstCudaMatrixXmlHandler *handler;
  gpointer user;
  GHashTable *attributes;
  gint depth;
} Parse;

static const gchar *local(const gchar *name) {
  return strchr(name, ':') ? strchr(name, ':') + 1 : name;
}

static void on_begin(GMarkupParseContext *context, const gchar *name, const gchar **keys,
                     const gchar **values, gpointer data, GError **error) {
  Parse *parse = data;
  if (++parse->depth > MAX_DEPTH) {
    g_set_error(error, G_MARKUP_ERROR, G_MARKUP_ERROR_INVALID_CONTENT,
                "it is nested past the limit of %d levels", MAX_DEPTH);
    return;
  }
  for (; *keys; keys++, values++)
    g_hash_table_insert(parse->attributes, (gpointer)*keys, (gpointer)*values);
  parse->handler->begin(parse->user, local(name), parse->attributes);
  g_hash_table_remove_all(parse->attributes);
}

static void on_end(GMarkupParseContext *context, const gchar *name, gpointer data, GError **error) {
  ((Parse *)data)->depth--;
}

static void on_text(GMarkupParseContext *context, const gchar *text, gsize size, gpointer data,
                    GError **error) {
  const Parse *parse = data;
  const gchar *name = g_markup_parse_context_get_element(context);
  g_autofree gchar *copy = g_strndup(text, size);
  if (name && *g_strstrip(copy))
    parse->handler->text(parse->user, local(name), copy);
}

gboolean gst_cuda_matrix_xml_parse(const GstCudaMatrixInput *input, const gchar *text,
                                   const GstCudaMatrixXmlHandler *handler, gpointer user,
                                   GError **error) {
  static const GMarkupParser parser = {
      .start_element = on_begin, .end_element = on_end, .text = on_text};
  g_autoptr(GHashTable) attributes = g_hash_table_new(g_str_hash, g_str_equal);
  Parse parse = {handler, user, attributes, 0};
  g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, &parse, NULL);
  g_autofree gchar *valid = g_utf8_make_valid(text + strcspn(text, "<"), -1);
  g_autoptr(GError) cause = NULL;
  return (g_markup_parse_context_parse(context, valid, -1, &cause) &&
          g_markup_parse_context_end_parse(context, &cause)) ||
         gst_cuda_matrix_input_fail(input, error, "its XML cannot be read: %.300s", cause->message);
}
