/* The syntax of a condition, such as: count_above >= 3 and (max > 4000 or mean < 10)
 *
 *   or          := and { "or" and }
 *   and         := not { "and" not }
 *   not         := "not" not | "(" or ")" | comparison
 *   comparison  := operand sign operand { sign operand }
 *   operand     := number | 'text' | "text" | field [ "[" index "]" ]
 */
#pragma once

#include <float.h>
#include <gst/gst.h>

G_BEGIN_DECLS

/* Brackets and `not` each count as a level of nesting. */
enum { GST_CUDA_MATRIX_DEEPEST_NESTING = 100, GST_CUDA_MATRIX_MOST_COMPARISONS = 1000 };

/* Holds every int64, uint64 and double, so that any two of them compare exactly. */
typedef long double GstCudaMatrixExact;
G_STATIC_ASSERT(LDBL_MANT_DIG >= 64);

/* The outcomes that satisfy a comparison: <= is LESS | EQUAL. */
typedef enum {
  GST_CUDA_MATRIX_LESS = 1 << 0,
  GST_CUDA_MATRIX_EQUAL = 1 << 1,
  GST_CUDA_MATRIX_GREATER = 1 << 2,
  GST_CUDA_MATRIX_ANY_ORDER = (1 << 3) - 1,
} GstCudaMatrixOutcomes;

typedef struct {
  gchar *field; /* NULL in a literal */
  gint64 index; /* of one value of an array; else -1 */
  gchar *text;  /* of a literal in quotes */
  GstCudaMatrixExact number;
} GstCudaMatrixOperand;

typedef enum {
  GST_CUDA_MATRIX_COMPARISON,
  GST_CUDA_MATRIX_AND,
  GST_CUDA_MATRIX_OR,
} GstCudaMatrixNodeKind;

/* `left` and `right` number two operands in a comparison, and else two earlier nodes. */
typedef struct {
  GstCudaMatrixNodeKind kind;
  GstCudaMatrixOutcomes orders;
  guint left, right;
} GstCudaMatrixNode;

/* A tree whose root is the last node. It has no `not`, which is pushed down to the comparisons: so
 * one of an absent value is false however often it is negated. */
typedef struct {
  GArray *operands, *nodes;
} GstCudaMatrixExpression;

GstCudaMatrixExpression *gst_cuda_matrix_expression_new(void);
void gst_cuda_matrix_expression_free(GstCudaMatrixExpression *expression);

/* Each adds a condition that must hold as well as those that are there. */
gboolean gst_cuda_matrix_expression_add_text(GstCudaMatrixExpression *expression, const gchar *text,
                                             GError **error);
void gst_cuda_matrix_expression_add_range(GstCudaMatrixExpression *expression, const gchar *field,
                                          gdouble min, gdouble max);

void gst_cuda_matrix_expression_negate(GstCudaMatrixExpression *expression);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstCudaMatrixExpression, gst_cuda_matrix_expression_free)

G_END_DECLS
