/* Warnings about settings. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Posts one. The text need not be UTF-8, as it may hold the names of files. */
void gst_cuda_matrix_warn(gpointer element, const gchar *format, ...) G_GNUC_PRINTF(2, 3);

G_END_DECLS
