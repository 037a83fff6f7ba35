#include "plugin/common/pad.h"

#define WRAPPED "GstCudaMatrixEventFunction"

gboolean gst_cuda_matrix_pad_is_flushing(GstPad *pad) {
  GST_OBJECT_LOCK(pad);
  gboolean flushing = GST_PAD_IS_FLUSHING(pad);
  GST_OBJECT_UNLOCK(pad);
  return flushing;
}

static void search_behind(const GValue *item, gpointer found) {
  *(gboolean *)found |= gst_cuda_matrix_pad_shares_thread(g_value_get_object(item));
}

gboolean gst_cuda_matrix_pad_shares_thread(GstPad *sink) {
  g_autoptr(GstPad) peer = gst_pad_get_peer(sink);
  if (!peer)
    return FALSE;
  g_autoptr(GstPadTemplate) template = gst_pad_get_pad_template(peer);
  g_autoptr(GstElement) owner = gst_pad_get_parent_element(peer);
  gboolean found = template && GST_PAD_TEMPLATE_PRESENCE(template) != GST_PAD_ALWAYS;
  if (owner) {
    GST_OBJECT_LOCK(owner);
    found |= owner->numsrcpads > 1;
    GST_OBJECT_UNLOCK(owner);
  }
  GST_OBJECT_LOCK(peer);
  gboolean has_thread = GST_PAD_TASK(peer) != NULL;
  GST_OBJECT_UNLOCK(peer);
  if (found || has_thread)
    return found;
  GstIterator *inputs = gst_pad_iterate_internal_links(peer);
  if (inputs) {
    gst_iterator_foreach(inputs, search_behind, &found);
    gst_iterator_free(inputs);
  }
  return found;
}

GstFlowReturn gst_cuda_matrix_event_refusal(GstEventType type, gboolean flushing) {
  if (flushing)
    return GST_FLOW_FLUSHING;
  return type == GST_EVENT_CAPS ? GST_FLOW_NOT_NEGOTIATED : GST_FLOW_ERROR;
}

static GstFlowReturn take_event(GstPad *sink, GstObject *parent, GstEvent *event) {
  GstPadEventFunction wrapped = (GstPadEventFunction)g_object_get_data(G_OBJECT(sink), WRAPPED);
  GstEventType type = GST_EVENT_TYPE(event);
  if (wrapped(sink, parent, event))
    return GST_FLOW_OK;
  g_autoptr(GstPad) source = gst_element_get_static_pad(GST_ELEMENT(parent), "src");
  return gst_cuda_matrix_event_refusal(type, gst_cuda_matrix_pad_is_flushing(source));
}

void gst_cuda_matrix_pad_excuse_stopping(GstPad *sink) {
  g_object_set_data(G_OBJECT(sink), WRAPPED, (gpointer)GST_PAD_EVENTFUNC(sink));
  gst_pad_set_event_full_function(sink, take_event);
}
