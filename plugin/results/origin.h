/* Where in a run of files a frame came from. A source attaches it, and each measuring element puts
 * it in its records, after `element`. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

void gst_cuda_matrix_origin_register(void);

/* Each adds a field to the records of a writable frame, in the order of the calls. A stream's
 * frames should all have the same ones. The text need not be UTF-8. */
void gst_cuda_matrix_origin_set_file(GstBuffer *frame, const gchar *file);
void gst_cuda_matrix_origin_set_index(GstBuffer *frame, const gchar *axis, gint64 index);

/* Those fields, as strings and gint64s; NULL where there is none. */
const GstStructure *gst_cuda_matrix_origin_get(GstBuffer *frame);

G_END_DECLS
