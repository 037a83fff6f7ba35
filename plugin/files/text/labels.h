/* The cells that name the rows of a table, and the rows that they show to be no data. */
#pragma once

#include "plugin/files/text/table.h"

G_BEGIN_DECLS

/* Begins as zeros. */
typedef struct {
  gint64 marked_line;    /* the first row whose name begins like a comment, as #1 does */
  gboolean has_unmarked; /* a row whose name does not */
  gint64 n_rows, n_numbered;
} GstCudaMatrixLabels;

/* Takes the present row as data, with labels in its first `n_columns`. Fails where it may be a
 * summary, or where it is unclear whether rows with a mark were meant as comments. */
gboolean gst_cuda_matrix_labels_check(GstCudaMatrixLabels *labels, const GstCudaMatrixTable *table,
                                      guint n_columns, GError **error);

G_END_DECLS
