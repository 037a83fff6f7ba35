/* Records as a table for people to read. */
#pragma once

#include "plugin/results/text/rows.h"

G_BEGIN_DECLS

/* Appends the rows of a frame's tables, which all have the fields `names`. `widths`, of guint, is
 * kept from frame to frame. A header comes first where it is empty or a column has to grow. */
void gst_cuda_matrix_aligned_append(GString *out, const GPtrArray *names, GArray *widths,
                                    const GstCudaMatrixRows *tables, guint count);

G_END_DECLS
