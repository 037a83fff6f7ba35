/* Lists of coordinates. */
#pragma once

#include <gst/gst.h>

#include "caps/region.h"

G_BEGIN_DECLS

enum { GST_CUDA_MATRIX_MAX_CELLS_IN_LISTS = 1 << 24 };

/* Which coordinate comes first: x, or the row. */
typedef enum {
  GST_CUDA_MATRIX_ORDER_UNSET,
  GST_CUDA_MATRIX_ORDER_XY,
  GST_CUDA_MATRIX_ORDER_RC,
} GstCudaMatrixOrder;

/* A text list, as an array of CmCell in the file's order. Its header picks the columns, and must
 * agree with an `order` that is set; with neither, x comes first. `base` is what the file calls the
 * first cell. Cells may be negative or beyond any frame; one beyond 32 bits is an error.
 * `left_out` counts the rows that lack a coordinate. */
GArray *gst_cuda_matrix_read_cells(const gchar *path, GstCudaMatrixOrder order, gint base,
                                   gint64 *left_out, GError **error);

G_END_DECLS
