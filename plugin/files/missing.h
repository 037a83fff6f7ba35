/* What to tell someone who has named a file that does not exist. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* The cause and the likeliest remedy, as sentences without the last full stop. */
gchar *gst_cuda_matrix_explain_missing(const gchar *path);

G_END_DECLS
