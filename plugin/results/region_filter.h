/* Choosing among the records of a table. */
#pragma once

#include "plugin/results/cudamatrix.h"

G_BEGIN_DECLS

/* Takes the records of one region, which may be either of a compared two; of all if that is NULL.
 * It lasts while the table is mapped. */
typedef struct {
  const gchar *region;
  CudaMatrixColumn columns[3];
} GstCudaMatrixRegionFilter;

static inline GstCudaMatrixRegionFilter
gst_cuda_matrix_region_filter_new(const CudaMatrixTable *table, const gchar *region) {
  static const gchar *const names[] = {"region", "region_a", "region_b"};
  GstCudaMatrixRegionFilter filter = {.region = region};
  for (guint i = 0; region && i < G_N_ELEMENTS(names); i++)
    filter.columns[i] = cuda_matrix_table_column(table, names[i]);
  return filter;
}

static inline gboolean gst_cuda_matrix_region_filter_takes(const GstCudaMatrixRegionFilter *filter,
                                                           gint64 row) {
  for (guint i = 0; filter->region && i < G_N_ELEMENTS(filter->columns); i++)
    if (g_strcmp0(cuda_matrix_column_get_string(&filter->columns[i], row), filter->region) == 0)
      return TRUE;
  return !filter->region;
}

G_END_DECLS
