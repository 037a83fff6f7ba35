/* The queries on both pads. */
#pragma once

#include "plugin/base/class.h"

G_BEGIN_DECLS

gboolean gst_cuda_matrix_query(GstPad *pad, GstObject *parent, GstQuery *query);

G_END_DECLS
