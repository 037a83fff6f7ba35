/* Frames whose memory the source uses again without waiting for them. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Whether a sink pad's buffers may be such frames. aravissrc wraps the camera's buffer and queues
 * it for the next exposure as it sends the frame on, and nothing in the GstBuffer shows that. The
 * search ends at an element of the type `keeper` or at matrixdecode, which have taken a copy. */
gboolean gst_cuda_matrix_pad_gets_loans(GstPad *sink, GType keeper);

G_END_DECLS
