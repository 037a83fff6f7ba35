/* One line of a table, split into fields, and the numbers in them. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

enum { GST_CUDA_MATRIX_MAX_COLUMNS = 1 << 20 };

/* The delimiter that stands for any run of spaces and tabs. */
#define GST_CUDA_MATRIX_SPACES ' '

typedef enum {
  GST_CUDA_MATRIX_FIELD_EMPTY,
  GST_CUDA_MATRIX_FIELD_TEXT,
  GST_CUDA_MATRIX_FIELD_PLAIN,          /* 15, NaN or Inf */
  GST_CUDA_MATRIX_FIELD_POINT,          /* 1.5 */
  GST_CUDA_MATRIX_FIELD_POINT_OR_GROUP, /* 1.500: a decimal point, unless it marks thousands */
  GST_CUDA_MATRIX_FIELD_COMMA,          /* 1,5 */
  GST_CUDA_MATRIX_FIELD_COMMA_OR_GROUP, /* 1,500 */
} GstCudaMatrixFieldKind;

typedef struct {
  const gchar *text; /* without quotes and surrounding space */
  gdouble value;     /* NaN unless it is a number */
  GstCudaMatrixFieldKind kind;
  gboolean quoted;
} GstCudaMatrixField;

/* Begins as zeros. */
typedef struct {
  GstCudaMatrixField *fields;
  guint n_fields, capacity;
  guint first, end; /* the fields from the first that is not empty to the last; 0, 0 for none */
  guint n_numbers, n_texts;
  gboolean is_comment; /* the fields are then those after its mark */
  gboolean is_tight;   /* a comment with no space after its mark, which may be part of a name */
  gboolean open_quote; /* the line ends inside quotes */
  gboolean too_wide;   /* it has more than GST_CUDA_MATRIX_MAX_COLUMNS fields */
  gint64 line;         /* for the owner to set */
  GString *storage;
} GstCudaMatrixRow;

void gst_cuda_matrix_row_split(GstCudaMatrixRow *row, const gchar *line, gchar delimiter);
void gst_cuda_matrix_row_clear(GstCudaMatrixRow *row);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GstCudaMatrixRow, gst_cuda_matrix_row_clear)

/* Reads all of a text as a decimal number, whatever the locale. */
GstCudaMatrixFieldKind gst_cuda_matrix_parse_number(const gchar *text, gdouble *value);

static inline gboolean gst_cuda_matrix_field_is_number(const GstCudaMatrixField *field) {
  return field->kind > GST_CUDA_MATRIX_FIELD_TEXT;
}

/* Whether the row holds anything and is not a comment. */
static inline gboolean gst_cuda_matrix_row_has_content(const GstCudaMatrixRow *row) {
  return row->end > 0 && !row->is_comment;
}

G_END_DECLS
