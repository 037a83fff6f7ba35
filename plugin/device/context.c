#include "plugin/device/context.h"

#define CONTEXT_TYPE "gst.cuda.context"
#define DEVICE_ID "cuda-device-id"

gint gst_cuda_matrix_context_device_id(GstObject *context) {
  guint id = 0;
  g_object_get(context, DEVICE_ID, &id, NULL);
  return (gint)id;
}

static GstObject *unpack(const GstContext *parcel, gint device_id) {
  const GValue *value =
      parcel ? gst_structure_get_value(gst_context_get_structure(parcel), CONTEXT_TYPE) : NULL;
  GstObject *context = value && G_VALUE_HOLDS_OBJECT(value) ? g_value_get_object(value) : NULL;
  if (!context || (device_id >= 0 && gst_cuda_matrix_context_device_id(context) != device_id))
    return NULL;
  return gst_object_ref(context);
}

static GstContext *pack(GstObject *context) {
  GstContext *parcel = gst_context_new(CONTEXT_TYPE, TRUE);
  gst_structure_set(gst_context_writable_structure(parcel), CONTEXT_TYPE, G_OBJECT_TYPE(context),
                    context, DEVICE_ID, G_TYPE_UINT,
                    (guint)gst_cuda_matrix_context_device_id(context), NULL);
  return parcel;
}

static GstObject *given_to(GstElement *element, gint device_id) {
  g_autoptr(GstContext) parcel = gst_element_get_context(element, CONTEXT_TYPE);
  return unpack(parcel, device_id);
}

static GstObject *ask_peer(GstElement *element, const gchar *pad_name, gint device_id) {
  g_autoptr(GstPad) pad = gst_element_get_static_pad(element, pad_name);
  g_autoptr(GstQuery) query = gst_query_new_context(CONTEXT_TYPE);
  GstContext *parcel = NULL;
  if (gst_pad_peer_query(pad, query))
    gst_query_parse_context(query, &parcel);
  return unpack(parcel, device_id);
}

GstObject *gst_cuda_matrix_context_find(GstElement *element, gint device_id) {
  GstObject *context = given_to(element, device_id);
  if (!context)
    context = ask_peer(element, "src", device_id);
  if (!context)
    context = ask_peer(element, "sink", device_id);
  if (context)
    return context;
  gst_element_post_message(element,
                           gst_message_new_need_context(GST_OBJECT(element), CONTEXT_TYPE));
  return given_to(element, device_id);
}

void gst_cuda_matrix_context_announce(GstElement *element, GstObject *context) {
  gst_element_post_message(element,
                           gst_message_new_have_context(GST_OBJECT(element), pack(context)));
}

gboolean gst_cuda_matrix_context_answer(GstQuery *query, GstObject *context) {
  const gchar *type = NULL;
  if (!gst_query_parse_context_type(query, &type) || g_strcmp0(type, CONTEXT_TYPE) != 0)
    return FALSE;
  g_autoptr(GstContext) parcel = pack(context);
  gst_query_set_context(query, parcel);
  return TRUE;
}
