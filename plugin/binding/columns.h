/* One element's tables of many frames, gathered into columns that NumPy takes as they are. */
#pragma once

#include "plugin/binding/bytes.h"
#include "plugin/results/cudamatrix.h"

G_BEGIN_DECLS

typedef struct {
  gint64 type; /* a CudaMatrixType */
  /* As in cudamatrix.h, but that a text may stand in `text` more than once. */
  GstCudaMatrixBytes values, text;
  GstCudaMatrixBytes ends;   /* arrays: a gint64 for each row, where it ends in the values */
  GstCudaMatrixBytes absent; /* a byte for each row, up to the last that has no value */
  gint64 length, is_ragged;  /* arrays: that of the first row; whether any other differs */
  /* The texts of the latest frame, which the next is likely to have too. */
  gint64 first_text, n_texts;
  gsize text_start;
} GstCudaMatrixGrowingColumn;

typedef struct {
  gchar *heading; /* the factory, the element and the fields, with a carriage return between */
  gint64 n_rows, n_columns;
  GstCudaMatrixGrowingColumn *columns;
  GstCudaMatrixBytes ends; /* a gint64 for each frame, where its rows end */
  GstCaps *declaration;    /* the latest */
} GstCudaMatrixColumns;

void gst_cuda_matrix_columns_init(GstCudaMatrixColumns *self, GstCaps *declaration);
void gst_cuda_matrix_columns_clear(GstCudaMatrixColumns *self);

/* Whether tables of that declaration have the same element, fields and types. */
gboolean gst_cuda_matrix_columns_take(GstCudaMatrixColumns *self, GstCaps *declaration);

/* After a failure, the first `n_rows` rows are still good. */
gboolean gst_cuda_matrix_columns_append(GstCudaMatrixColumns *self, const CudaMatrixTable *table,
                                        GError **error);

G_END_DECLS
