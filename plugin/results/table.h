/* Making the tables that cudamatrix.h reads. A table is one block of memory, which is recycled. */
#pragma once

#include "caps/table.h"
#include "plugin/results/cudamatrix.h"

G_BEGIN_DECLS

/* An operation's fields, and as many of the frame's own. */
enum { GST_CUDA_MATRIX_MAX_COLUMNS = 2 * CM_MAX_FIELDS };

/* The blocks that wait to be used again. Its tables keep it alive. Any thread. */
typedef struct GstCudaMatrixTablePool GstCudaMatrixTablePool;

GstCudaMatrixTablePool *gst_cuda_matrix_table_pool_new(void);
void gst_cuda_matrix_table_pool_unref(GstCudaMatrixTablePool *pool);

typedef struct {
  gint64 n_rows;
  guint n_columns;
  const CmColumnType *types;
  const CmColumnExtent *extents;
} GstCudaMatrixTableShape;

/* A table with its texts in place. The caller fills `columns` before anyone else sees it. */
GstBuffer *gst_cuda_matrix_table_new(GstCudaMatrixTablePool *pool,
                                     const GstCudaMatrixTableShape *shape, CmColumn *columns,
                                     GError **error);

/* The rows of several tables, whose columns have the same types and the same texts. */
GstBuffer *gst_cuda_matrix_table_concatenate(GstCudaMatrixTablePool *pool, GstBuffer *const *tables,
                                             guint count, GError **error);

G_END_DECLS
