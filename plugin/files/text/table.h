/* The one reader of text tables, as people, spreadsheets and MATLAB save them. */
#pragma once

#include "plugin/files/text/lines.h"
#include "plugin/files/text/row.h"

G_BEGIN_DECLS

/* The first number of a kind that the caller took. */
typedef struct {
  gint64 line; /* 0 for none */
  gchar text[32];
} GstCudaMatrixFirstNumber;

typedef struct {
  GstCudaMatrixLines lines;
  gchar delimiter;
  GstCudaMatrixRow row;           /* the row last read */
  GstCudaMatrixLineMark row_mark; /* restore `lines.at` to this to read it again */
  /* Proven, by a number such as 1.5 or 1,5 in any column. */
  gboolean points_are_decimal, commas_are_decimal;
  GstCudaMatrixFirstNumber plain, point, comma;
  /* The width of a first line that reads 0, 1, 2, ..., and what numbers were taken under it. */
  guint n_counted;
  gboolean has_later_number, has_later_plain;
} GstCudaMatrixTable;

/* Finds the delimiter. Clear the table also after a failure; clearing zeros does nothing. */
gboolean gst_cuda_matrix_table_open(GstCudaMatrixTable *table, GstCudaMatrixInput *input,
                                    GError **error);
void gst_cuda_matrix_table_clear(GstCudaMatrixTable *table);

/* Reads the next row that has a field, even an empty one; comments too. Returns GST_FLOW_OK,
 * GST_FLOW_EOS or GST_FLOW_ERROR. */
GstFlowReturn gst_cuda_matrix_table_next(GstCudaMatrixTable *table, GError **error);

/* Reads past titles up to the first row of numbers, and leaves the row of text before it, if there
 * is one, in `heading`. Fails if there is no such row, or the heading looks like a damaged one. */
gboolean gst_cuda_matrix_table_find_body(GstCudaMatrixTable *table, GstCudaMatrixRow *heading,
                                         GError **error);

/* A field of the present row as a number, NaN where it is empty. Text is an error. */
gboolean gst_cuda_matrix_table_take(GstCudaMatrixTable *table, guint column, gdouble *value,
                                    GError **error);

/* At the end: fails if the marks in the numbers taken might have marked thousands, or if the first
 * line might have been a heading of numbers. */
gboolean gst_cuda_matrix_table_finish(const GstCudaMatrixTable *table, GError **error);

/* Whether the row's cells from `first` on are 0, 1, 2, ..., as pandas heads unnamed columns. */
gboolean gst_cuda_matrix_row_counts_up(const GstCudaMatrixRow *row, guint first);

/* Whether the row begins with its name, as R writes it or as the heading leaves room for. */
gboolean gst_cuda_matrix_row_is_named(const GstCudaMatrixRow *row, const GstCudaMatrixRow *heading);

/* Fails on a comment among the rows that may be one of them: a word, then `width` - 1 numbers. */
gboolean gst_cuda_matrix_table_check_comment(const GstCudaMatrixTable *table, guint width,
                                             GError **error);

#define GST_CUDA_MATRIX_ROW_FAIL(table, error, ...)                                                \
  GST_CUDA_MATRIX_FAIL_AT(&(table)->lines, (table)->row.line, error, __VA_ARGS__)

G_END_DECLS
