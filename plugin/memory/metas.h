/* Which of a frame's metas a frame that is made from it gets. */
#pragma once

#include <gst/video/video.h>

G_BEGIN_DECLS

/* Copies timestamps, flags, the regions of interest and the metas that no change of the pixels
 * outdates. */
void gst_cuda_matrix_copy_metas(GstBuffer *to, GstBuffer *from);

/* Removes from a writable buffer the metas that the above would not copy, but for its layout. */
void gst_cuda_matrix_drop_outdated_metas(GstBuffer *buffer);

G_END_DECLS
