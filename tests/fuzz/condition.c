/* The text of metricsgate's `condition`. */
#include "plugin/results/expression.h"
#include "tests/fuzz/fuzz.h"

/* Every node but the last is the child of exactly one later node, so evaluation ends. */
static void check_tree(const GstCudaMatrixExpression *expression) {
  guint count = expression->nodes->len;
  g_assert(count > 0 && count < 2 * GST_CUDA_MATRIX_MOST_COMPARISONS);
  g_autofree guint *parents = g_new0(guint, count);
  for (guint i = 0; i < count; i++) {
    const GstCudaMatrixNode *node = &g_array_index(expression->nodes, GstCudaMatrixNode, i);
    if (node->kind == GST_CUDA_MATRIX_COMPARISON) {
      g_assert(node->left < node->right && node->right < expression->operands->len);
      g_assert(node->orders > 0 && node->orders < GST_CUDA_MATRIX_ANY_ORDER);
    } else {
      g_assert(node->left < node->right && node->right < i);
      parents[node->left]++;
      parents[node->right]++;
    }
  }
  for (guint i = 0; i < count; i++)
    g_assert(parents[i] == (i + 1 < count));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree gchar *text = g_strndup((const gchar *)data, size);
  g_autoptr(GstCudaMatrixExpression) expression = gst_cuda_matrix_expression_new();
  GError *error = NULL;
  gboolean parsed = gst_cuda_matrix_expression_add_text(expression, text, &error);
  fuzz_check_error(!parsed, &error);
  if (parsed)
    check_tree(expression);
  return 0;
}
