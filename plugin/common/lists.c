#include "plugin/common/lists.h"

enum { USUAL_LENGTH = 64 };

/* On a pad that takes our lists, and on a list of frames that came singly. */
static G_DEFINE_QUARK(GstCudaMatrixLists, ours);

void gst_cuda_matrix_pad_take_lists(GstPad *sink, GstPadChainListFunction function) {
  gst_pad_set_chain_list_function(sink, function);
  g_object_set_qdata(G_OBJECT(sink), ours_quark(), GINT_TO_POINTER(TRUE));
}

gboolean gst_cuda_matrix_list_is_upstreams(GstBufferList *list) {
  return !gst_mini_object_get_qdata(GST_MINI_OBJECT(list), ours_quark());
}

/* The list goes first, so that its buffers can be writable. */
GstFlowReturn gst_cuda_matrix_list_feed(GstBufferList *list, GstCudaMatrixTake take,
                                        gpointer element) {
  guint count = gst_buffer_list_length(list);
  g_autofree GstBuffer **buffers = g_new(GstBuffer *, count);
  for (guint i = 0; i < count; i++)
    buffers[i] = gst_buffer_ref(gst_buffer_list_get(list, i));
  gst_buffer_list_unref(list);
  GstFlowReturn flow = GST_FLOW_OK;
  for (guint i = 0; i < count; i++) {
    if (gst_cuda_matrix_flow_goes_on(flow))
      flow = take(element, buffers[i]);
    else
      gst_buffer_unref(buffers[i]);
  }
  return flow;
}

/* GStreamer has no call that tells. A probe's type is in the user's bits of its hook's flags. */
static gboolean probe_would_miss_lists(GstPad *pad) {
  gboolean misses = FALSE;
  GST_OBJECT_LOCK(pad);
  for (const GHook *hook = pad->probes.hooks; hook && !misses; hook = hook->next) {
    guint type = hook->flags >> G_HOOK_FLAG_USER_SHIFT;
    misses = (type & GST_PAD_PROBE_TYPE_BUFFER) && !(type & GST_PAD_PROBE_TYPE_BUFFER_LIST);
  }
  GST_OBJECT_UNLOCK(pad);
  return misses;
}

static gboolean may_make_list(const GstCudaMatrixOutbox *outbox) {
  g_autoptr(GstPad) peer = gst_pad_get_peer(outbox->source);
  return peer && (outbox->came_as_list || g_object_get_qdata(G_OBJECT(peer), ours_quark())) &&
         !probe_would_miss_lists(outbox->source) && !probe_would_miss_lists(peer);
}

static void start_list(GstCudaMatrixOutbox *outbox) {
  outbox->list = gst_buffer_list_new_sized(USUAL_LENGTH);
  if (!outbox->came_as_list)
    gst_mini_object_set_qdata(GST_MINI_OBJECT(outbox->list), ours_quark(), GINT_TO_POINTER(TRUE),
                              NULL);
  gst_buffer_list_add(outbox->list, g_steal_pointer(&outbox->single));
}

GstFlowReturn gst_cuda_matrix_outbox_add(GstCudaMatrixOutbox *outbox, GstBuffer *buffer) {
  if (outbox->single) {
    outbox->goes_singly = outbox->goes_singly || !may_make_list(outbox);
    if (outbox->goes_singly)
      gst_cuda_matrix_outbox_send(outbox);
    else
      start_list(outbox);
  }
  if (!gst_cuda_matrix_flow_goes_on(outbox->flow))
    gst_buffer_unref(buffer);
  else if (outbox->list)
    gst_buffer_list_insert(outbox->list, -1, buffer);
  else
    outbox->single = buffer;
  return outbox->flow;
}

GstFlowReturn gst_cuda_matrix_outbox_send(GstCudaMatrixOutbox *outbox) {
  outbox->has_pushed |= outbox->list || outbox->single;
  if (outbox->list)
    outbox->flow = gst_pad_push_list(outbox->source, g_steal_pointer(&outbox->list));
  else if (outbox->single)
    outbox->flow = gst_pad_push(outbox->source, g_steal_pointer(&outbox->single));
  return outbox->flow;
}

void gst_cuda_matrix_outbox_send_event(GstCudaMatrixOutbox *outbox, GstEvent *event) {
  if (gst_cuda_matrix_flow_goes_on(gst_cuda_matrix_outbox_send(outbox)))
    gst_pad_push_event(outbox->source, event);
  else
    gst_event_unref(event);
}

GstFlowReturn gst_cuda_matrix_outbox_close(GstCudaMatrixOutbox *outbox, GstFlowReturn flow) {
  GstFlowReturn later = gst_cuda_matrix_outbox_send(outbox);
  *outbox = (GstCudaMatrixOutbox){.source = outbox->source};
  return gst_cuda_matrix_flow_after(flow, later);
}

GstFlowReturn gst_cuda_matrix_outbox_feed(GstCudaMatrixOutbox *outbox, GstBufferList *list,
                                          GstCudaMatrixTake take, gpointer element) {
  outbox->came_as_list = gst_cuda_matrix_list_is_upstreams(list);
  return gst_cuda_matrix_outbox_close(outbox, gst_cuda_matrix_list_feed(list, take, element));
}
