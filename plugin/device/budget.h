/* The process's allowance of pinned memory, which the system can neither swap nor reclaim. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* FALSE, and nothing is claimed, where that much is not left. */
gboolean gst_cuda_matrix_budget_claim(gsize size);
void gst_cuda_matrix_budget_refund(gsize size);

G_END_DECLS
