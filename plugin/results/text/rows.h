/* One table of a frame, as each text format is given it. */
#pragma once

#include "plugin/results/cudamatrix.h"
#include "plugin/results/text/decimal.h"

G_BEGIN_DECLS

typedef struct {
  const gchar *name;
  CudaMatrixColumn column; /* of no rows where the table lacks the field */
  const gchar *text;       /* unless NULL, what every row has instead; it needs no escape */
} GstCudaMatrixTextField;

typedef struct {
  CudaMatrixTable table;
  GstCudaMatrixTextField *fields; /* those to write, in order */
  guint n_fields;
} GstCudaMatrixRows;

/* Writes a number of a column's `values` as decimal.h does. NULL where it is not finite. */
static inline gchar *gst_cuda_matrix_put_number(gchar *out, const CudaMatrixColumn *column,
                                                gint64 index) {
  if (column->type == CUDA_MATRIX_INT64 || column->type == CUDA_MATRIX_INT64_ARRAY)
    return cm_decimal_put_signed(out, ((const gint64 *)column->values)[index]);
  if (column->type == CUDA_MATRIX_UINT64)
    return cm_decimal_put_unsigned(out, ((const guint64 *)column->values)[index]);
  gdouble value = ((const gdouble *)column->values)[index];
  return isfinite(value) ? cm_decimal_put_double(out, value) : NULL;
}

G_END_DECLS
