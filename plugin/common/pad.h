/* What the elements need to know of their pads. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

gboolean gst_cuda_matrix_pad_is_flushing(GstPad *pad);

/* gst_pad_check_reconfigure(), but it leaves the pad's lock to the pushing thread while it can. */
static inline gboolean gst_cuda_matrix_pad_check_reconfigure(GstPad *source) {
  return (g_atomic_int_get(&GST_OBJECT_FLAGS(source)) & GST_PAD_FLAG_NEED_RECONFIGURE) &&
         gst_pad_check_reconfigure(source);
}

/* Whether the thread that feeds a sink pad may feed another branch too, as behind a bare tee. */
gboolean gst_cuda_matrix_pad_shares_thread(GstPad *sink);

/* What upstream is told of an event that was not taken. An element that stops shuts its source pad
 * before its sink pad. An event that comes in between has not been refused, but GStreamer would
 * report it so, and upstream would post an error. */
GstFlowReturn gst_cuda_matrix_event_refusal(GstEventType type, gboolean flushing);

/* Wraps the event function that the sink pad of an element with one source pad has now. */
void gst_cuda_matrix_pad_excuse_stopping(GstPad *sink);

G_END_DECLS
