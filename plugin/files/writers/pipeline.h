/* What the file sink has to do with the pipeline around it. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Fails where a property of another element in the sink's pipeline names the file at `path`. */
gboolean gst_cuda_matrix_check_not_read(GstElement *sink, const gchar *path, GError **error);

/* For a sink without `async`, before it posts EOS, which GstBin might otherwise never pass on. */
void gst_cuda_matrix_let_pipeline_end(GstElement *sink);

G_END_DECLS
