/* Streaming threads that work in a forked child too. GLib's pools, which GStreamer uses by default,
 * would hand the child's work to the idle threads of its parent. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Once for the process. */
void gst_cuda_matrix_tasks_prepare(void);

/* For each stream-status message, in the thread that posts it. */
void gst_cuda_matrix_tasks_provide(GstMessage *status);

G_END_DECLS
