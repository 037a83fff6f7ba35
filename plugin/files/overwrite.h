/* Keeps a sink from replacing a file that its own pipeline reads. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Fails where a property of another element in the sink's pipeline names the file at `path`. */
gboolean gst_cuda_matrix_check_not_read(GstElement *sink, const gchar *path, GError **error);

G_END_DECLS
