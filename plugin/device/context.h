/* Sharing a GstCudaContext with the neighbours and the application, as the stock CUDA elements do.
 */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* The CUDA ordinal of a context's device. */
gint gst_cuda_matrix_context_device_id(GstObject *context);

/* Asks downstream, upstream and then the bus for a context on a device, or on any with -1. Returns
 * a reference, or NULL. */
GstObject *gst_cuda_matrix_context_find(GstElement *element, gint device_id);

void gst_cuda_matrix_context_announce(GstElement *element, GstObject *context);

/* Answers a context query that asks for a CUDA context; FALSE for any other. */
gboolean gst_cuda_matrix_context_answer(GstQuery *query, GstObject *context);

G_END_DECLS
