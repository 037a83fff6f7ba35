/* Buffer lists: taking them apart, and making them where no one can be misled by one.
 *
 * A probe for buffers does not see a list, a sink waits for the time of its first buffer only, and
 * a queue leaks it as a whole. So frames that came singly go on as a list only to another of these
 * elements, and no list passes a pad whose probe would miss it. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* An unlinked pad may be linked later, and its frames' messages are still wanted. */
static inline gboolean gst_cuda_matrix_flow_goes_on(GstFlowReturn flow) {
  return flow >= GST_FLOW_OK || flow == GST_FLOW_NOT_LINKED;
}

/* Of two results, the one that upstream must hear. */
static inline GstFlowReturn gst_cuda_matrix_flow_after(GstFlowReturn first, GstFlowReturn later) {
  return gst_cuda_matrix_flow_goes_on(first) && later != GST_FLOW_OK ? later : first;
}

/* Sets a sink pad's function for lists, and lets these elements make lists for it. */
void gst_cuda_matrix_pad_take_lists(GstPad *sink, GstPadChainListFunction function);

/* Whether a list comes of upstream's own choice, so that any element may get its frames as one. */
gboolean gst_cuda_matrix_list_is_upstreams(GstBufferList *list);

/* Takes the list, and gives its buffers to `take` while the stream goes on. Returns the last flow.
 */
typedef GstFlowReturn (*GstCudaMatrixTake)(gpointer element, GstBuffer *buffer);
GstFlowReturn gst_cuda_matrix_list_feed(GstBufferList *list, GstCudaMatrixTake take,
                                        gpointer element);

/* Buffers that leave a source pad in order: as one list where they may, and else singly. Set the
 * first two members, and zero the rest. */
typedef struct {
  GstPad *source;
  gboolean came_as_list; /* as upstream's own */

  gboolean has_pushed;
  GstFlowReturn flow; /* of the last push */
  gboolean goes_singly;
  GstBuffer *single; /* what waits: this or the next */
  GstBufferList *list;
} GstCudaMatrixOutbox;

/* Takes the buffer, and may push earlier ones. Once a push has stopped the stream, it drops all.
 * Both return `flow`. */
GstFlowReturn gst_cuda_matrix_outbox_add(GstCudaMatrixOutbox *outbox, GstBuffer *buffer);
/* Pushes all that waits. */
GstFlowReturn gst_cuda_matrix_outbox_send(GstCudaMatrixOutbox *outbox);

/* Takes a serialized event, and pushes it behind the buffers. */
void gst_cuda_matrix_outbox_send_event(GstCudaMatrixOutbox *outbox, GstEvent *event);

/* For an element without a thread, as its chain function ends with `flow`: pushes all that waits,
 * makes the outbox as new, and returns what upstream is to be told. */
GstFlowReturn gst_cuda_matrix_outbox_close(GstCudaMatrixOutbox *outbox, GstFlowReturn flow);
/* Such an element's function for lists: gst_cuda_matrix_list_feed(), and then that. */
GstFlowReturn gst_cuda_matrix_outbox_feed(GstCudaMatrixOutbox *outbox, GstBufferList *list,
                                          GstCudaMatrixTake take, gpointer element);

G_END_DECLS
