/* How much memory the process can still take. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* In bytes, by the machine's memory, the process's resource limits and its control groups, less
 * what it has now. Other processes' share is not counted, so more is sure not to fit. */
guint64 gst_cuda_matrix_memory_headroom(void);

G_END_DECLS
