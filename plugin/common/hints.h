/* What gst-launch-1.0 leaves unsaid: the values that a mistyped choice such as metrics=mean may
 * have, that a pipeline lacks a sink, and our warnings under -q, which a table on the standard
 * output needs. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* In that program alone, has those printed on the standard error. Call it once the plugin's
 * elements are registered. */
void gst_cuda_matrix_hints_install(GstPlugin *plugin);

G_END_DECLS
