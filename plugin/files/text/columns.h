/* Which columns of a table hold coordinates, by the names in its header. */
#pragma once

#include "plugin/files/text/row.h"

G_BEGIN_DECLS

typedef struct {
  guint x, y;
  guint count;      /* of all columns */
  gboolean repeats; /* another column has the name of one of the two */
} GstCudaMatrixColumns;

/* FALSE where the row does not name both. Split at spaces, a unit such as "(px)" is no column. */
gboolean gst_cuda_matrix_columns_from_header(const GstCudaMatrixRow *row, gchar delimiter,
                                             GstCudaMatrixColumns *columns);

G_END_DECLS
