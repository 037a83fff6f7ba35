#include "plugin/results/backlog.h"

#include "caps/fail.h"
#include "plugin/common/headroom.h"
#include "plugin/results/cudamatrix.h"

typedef struct {
  GstBuffer *frame;
  GstEvent *event;
} Held;

static gsize size_with_tables(GstBuffer *frame) {
  gsize size = gst_buffer_get_size(frame);
  for (guint i = 0; i < cuda_matrix_table_count(frame); i++) {
    GstBuffer *table = cuda_matrix_meta_item(frame, CUDA_MATRIX_TABLES, i, GST_TYPE_BUFFER);
    size += table ? gst_buffer_get_size(table) : 0;
  }
  return size;
}

/* An eighth of the memory is left for the rest of the pipeline. */
static gboolean require_room(const GstCudaMatrixBacklog *backlog, guint frames, gsize size,
                             GError **error) {
  guint64 room = gst_cuda_matrix_memory_headroom() / 8 * 7;
  guint64 fitting = (room + (guint64)backlog->frames * backlog->largest) / MAX(size, 1);
  g_autofree gchar *needed = g_format_size((guint64)frames * size);
  return frames <= fitting ||
         GST_CUDA_MATRIX_FAIL(error, RESOURCE, NO_SPACE_LEFT,
                              "pre-frames=%u would hold %s. The memory that this process may use "
                              "has room for %" G_GUINT64_FORMAT " such frames.",
                              frames, needed, fitting);
}

gboolean gst_cuda_matrix_backlog_reserve(GstCudaMatrixBacklog *backlog, guint capacity,
                                         GstBuffer *frame, GError **error) {
  gsize size = capacity > 0 ? size_with_tables(frame) : 0;
  size = MAX(size, backlog->largest);
  if ((capacity > backlog->capacity || size > backlog->largest) &&
      !require_room(backlog, capacity, size, error))
    return FALSE;
  backlog->capacity = capacity;
  backlog->largest = size;
  return TRUE;
}

static void count(GstCudaMatrixBacklog *backlog, guint64 *counter) {
  GST_OBJECT_LOCK(GST_PAD_PARENT(backlog->outbox.source));
  ++*counter;
  GST_OBJECT_UNLOCK(GST_PAD_PARENT(backlog->outbox.source));
}

static gboolean stands_for_frame(const Held *held) {
  return held->frame || GST_EVENT_TYPE(held->event) == GST_EVENT_GAP;
}

void gst_cuda_matrix_backlog_hold(GstCudaMatrixBacklog *backlog, GstBuffer *frame,
                                  GstEvent *event) {
  Held *held = g_new(Held, 1);
  *held = (Held){frame, event};
  backlog->frames += stands_for_frame(held);
  g_queue_push_tail(&backlog->items, held);
}

static Held take_oldest(GstCudaMatrixBacklog *backlog) {
  g_autofree Held *held = g_queue_pop_head(&backlog->items);
  backlog->frames -= stands_for_frame(held);
  return *held;
}

void gst_cuda_matrix_backlog_drop_oldest(GstCudaMatrixBacklog *backlog, guint kept) {
  while (backlog->items.head &&
         (backlog->frames > kept || !((Held *)backlog->items.head->data)->frame)) {
    Held held = take_oldest(backlog);
    if (held.frame) {
      gst_buffer_unref(held.frame);
      count(backlog, &backlog->dropped);
      backlog->discontinuous = TRUE;
    }
    if (held.event)
      gst_cuda_matrix_outbox_send_event(&backlog->outbox, held.event);
  }
}

static GstFlowReturn push(GstCudaMatrixBacklog *backlog, GstBuffer *frame) {
  if (backlog->discontinuous) {
    frame = gst_buffer_make_writable(frame);
    GST_BUFFER_FLAG_SET(frame, GST_BUFFER_FLAG_DISCONT);
  }
  backlog->discontinuous = FALSE;
  count(backlog, &backlog->passed);
  return gst_cuda_matrix_outbox_add(&backlog->outbox, frame);
}

GstFlowReturn gst_cuda_matrix_backlog_pass(GstCudaMatrixBacklog *backlog, GstBuffer *frame) {
  GstFlowReturn flow = GST_FLOW_OK;
  while (backlog->items.head && flow == GST_FLOW_OK) {
    Held held = take_oldest(backlog);
    if (held.frame) {
      gst_clear_event(&held.event);
      flow = push(backlog, held.frame);
    } else {
      gst_cuda_matrix_outbox_send_event(&backlog->outbox, held.event);
    }
  }
  if (flow == GST_FLOW_OK)
    return push(backlog, frame);
  gst_buffer_unref(frame);
  return flow;
}

/* Held caps and tags still describe the frames that follow a flush, so the pad keeps them. */
void gst_cuda_matrix_backlog_forget(GstCudaMatrixBacklog *backlog) {
  while (backlog->items.head) {
    Held held = take_oldest(backlog);
    if (held.event && GST_EVENT_IS_STICKY(held.event) &&
        GST_EVENT_TYPE(held.event) != GST_EVENT_SEGMENT)
      gst_pad_store_sticky_event(backlog->outbox.source, held.event);
    gst_clear_buffer(&held.frame);
    gst_clear_event(&held.event);
  }
  backlog->discontinuous = FALSE;
  backlog->largest = 0;
}
