/* An array stands for any one of its values, the same wherever it is named. Arrays along one axis
 * go through their values side by side; those along different axes are tested apart. */
#include "plugin/results/condition.h"

#include "caps/type.h"
#include "plugin/common/error.h"
#include "plugin/results/declarations.h"
#include "plugin/results/expression.h"
#include "plugin/results/region_filter.h"

typedef struct {
  guint axis; /* one bit for an array that has no index; else 0 */
  gboolean is_text;
  CudaMatrixColumn column; /* in the table being tested */
} Binding;

struct GstCudaMatrixCondition {
  GstCudaMatrixConditionSettings settings;
  GstCudaMatrixExpression *expression;
  const GstCudaMatrixOperand *operands;
  const GstCudaMatrixNode *nodes;
  guint n_operands, n_nodes;
  Binding *bindings; /* of each operand */
  guint *axes;       /* of all the operands under each node */
};

static gchar *copy_if_set(const gchar *text) {
  return text && *text ? g_strdup(text) : NULL;
}

GstCudaMatrixConditionSettings
gst_cuda_matrix_condition_settings_copy(const GstCudaMatrixConditionSettings *settings) {
  GstCudaMatrixConditionSettings copy = *settings;
  copy.text = copy_if_set(copy.text);
  copy.field = copy_if_set(copy.field);
  copy.element = copy_if_set(copy.element);
  copy.region = copy_if_set(copy.region);
  return copy;
}

void gst_cuda_matrix_condition_settings_clear(GstCudaMatrixConditionSettings *settings) {
  g_clear_pointer(&settings->text, g_free);
  g_clear_pointer(&settings->field, g_free);
  g_clear_pointer(&settings->element, g_free);
  g_clear_pointer(&settings->region, g_free);
}

gboolean gst_cuda_matrix_condition_settings_agree(const GstCudaMatrixConditionSettings *settings,
                                                  GError **error) {
  gboolean has_bound = settings->min > -INFINITY || settings->max < INFINITY;
  if (!settings->field && (!settings->text || has_bound))
    return GST_CUDA_MATRIX_REFUSE(
        error, "Set \"field\" to the field to test, as in field=max min=1000, or leave out "
               "\"min\" and \"max\" and set \"condition\", as in condition=\"max >= 1000\".");
  return settings->min <= settings->max ||
         GST_CUDA_MATRIX_REFUSE(error,
                                "\"min\" (%g) lies above \"max\" (%g). For the values outside a "
                                "range, set invert=true.",
                                settings->min, settings->max);
}

static guint axis_of(const gchar *array) {
  static const gchar *const prefixes[] = {"row_", "col_", "histogram", "percentiles"};
  /* Any other is one of cudaradial's, which all run over its bins. */
  guint axis = 0;
  while (axis < G_N_ELEMENTS(prefixes) && !g_str_has_prefix(array, prefixes[axis]))
    axis++;
  return 1U << axis;
}

static gboolean is_mixed(guint axes) {
  return (axes & (axes - 1)) != 0;
}

static gboolean check_operand(GstCudaMatrixCondition *condition, guint index,
                              const GValue *declarations, GError **error) {
  const GstCudaMatrixOperand *operand = &condition->operands[index];
  CudaMatrixType type = operand->text ? CUDA_MATRIX_TEXT : CUDA_MATRIX_FLOAT64;
  if (operand->field && !gst_cuda_matrix_require_field(declarations, condition->settings.element,
                                                       operand->field, &type, error))
    return FALSE;
  gboolean is_array = type > CUDA_MATRIX_TEXT;
  condition->bindings[index].is_text = type == CUDA_MATRIX_TEXT;
  condition->bindings[index].axis = is_array && operand->index < 0 ? axis_of(operand->field) : 0;
  return is_array || operand->index < 0 ||
         GST_CUDA_MATRIX_REFUSE(error, "The field \"%s\" is no array, so it takes no index.",
                                operand->field);
}

/* A misspelt name in quotes would keep the gate shut as quietly as one in `region`. */
static gboolean check_name(const gchar *field, const gchar *name, const GValue *declarations,
                           GError **error) {
  if (!field || !name)
    return TRUE;
  if (g_str_equal(field, "element"))
    return gst_cuda_matrix_require_element(declarations, name, error);
  if (g_str_has_prefix(field, "region"))
    return gst_cuda_matrix_require_region(declarations, NULL, name, error);
  return !g_str_equal(field, "component") || (strlen(name) == 1 && strchr("YUVRGBA", *name)) ||
         GST_CUDA_MATRIX_REFUSE(
             error, "No component is named \"%s\". There are: Y, U, V, R, G, B, A.", name);
}

static gboolean check_comparison(const GstCudaMatrixCondition *condition,
                                 const GstCudaMatrixNode *node, const GValue *declarations,
                                 GError **error) {
  const GstCudaMatrixOperand *left = &condition->operands[node->left];
  const GstCudaMatrixOperand *right = &condition->operands[node->right];
  gboolean left_is_text = condition->bindings[node->left].is_text;
  gboolean right_is_text = condition->bindings[node->right].is_text;
  gboolean ordered =
      !(node->orders & GST_CUDA_MATRIX_LESS) != !(node->orders & GST_CUDA_MATRIX_GREATER);
  const GstCudaMatrixOperand *text = left_is_text ? left : right;
  if (left_is_text != right_is_text || (left_is_text && ordered))
    return GST_CUDA_MATRIX_REFUSE(
        error, "The %s \"%s\" holds no number. Text is compared as in region == 'hot', or with !=.",
        text->field ? "field" : "text", text->field ? text->field : text->text);
  return check_name(left->field, right->text, declarations, error) &&
         check_name(right->field, left->text, declarations, error);
}

static gboolean check_node(GstCudaMatrixCondition *condition, guint index,
                           const GValue *declarations, GError **error) {
  const GstCudaMatrixNode *node = &condition->nodes[index];
  gboolean compares = node->kind == GST_CUDA_MATRIX_COMPARISON;
  guint left = compares ? condition->bindings[node->left].axis : condition->axes[node->left];
  guint right = compares ? condition->bindings[node->right].axis : condition->axes[node->right];
  condition->axes[index] = left | right;
  /* Only these can be tested apart and still mean the same. */
  gboolean separable = node->kind == GST_CUDA_MATRIX_OR || (!compares && !(left & right));
  if (is_mixed(left | right) && !separable)
    return GST_CUDA_MATRIX_REFUSE(
        error, "\"condition\" ties arrays along different axes together. Keep the comparisons of "
               "each within brackets of their own, or pick one value, as in percentiles[2].");
  return !compares || check_comparison(condition, node, declarations, error);
}

static gboolean declares_operand(const GstStructure *declaration,
                                 const GstCudaMatrixOperand *operand) {
  return !operand->field ||
         gst_cuda_matrix_declaration_find(declaration, operand->field, NULL) >= 0;
}

static gboolean could_hold(const GstCudaMatrixCondition *condition,
                           const GstStructure *declaration) {
  g_autofree gboolean *could = g_new0(gboolean, condition->n_nodes);
  for (guint i = 0; i < condition->n_nodes; i++) {
    const GstCudaMatrixNode *node = &condition->nodes[i];
    if (node->kind == GST_CUDA_MATRIX_COMPARISON)
      could[i] = declares_operand(declaration, &condition->operands[node->left]) &&
                 declares_operand(declaration, &condition->operands[node->right]);
    else if (node->kind == GST_CUDA_MATRIX_AND)
      could[i] = could[node->left] && could[node->right];
    else
      could[i] = could[node->left] || could[node->right];
  }
  return could[condition->n_nodes - 1];
}

gboolean gst_cuda_matrix_condition_check(GstCudaMatrixCondition *condition,
                                         const GValue *declarations, GError **error) {
  const GstCudaMatrixConditionSettings *settings = &condition->settings;
  gboolean sound =
      gst_cuda_matrix_require_element(declarations, settings->element, error) &&
      gst_cuda_matrix_require_region(declarations, settings->element, settings->region, error);
  for (guint i = 0; sound && i < condition->n_operands; i++)
    sound = check_operand(condition, i, declarations, error);
  for (guint i = 0; sound && i < condition->n_nodes; i++)
    sound = check_node(condition, i, declarations, error);
  for (guint i = 0; sound && i < gst_cuda_matrix_array_size(declarations); i++) {
    const GstStructure *declaration = gst_cuda_matrix_array_structure(declarations, i);
    if (gst_cuda_matrix_declaration_is_of(declaration, settings->element) &&
        (!settings->region ||
         gst_cuda_matrix_declaration_may_have_region(declaration, settings->region)) &&
        could_hold(condition, declaration))
      return TRUE;
  }
  return sound && GST_CUDA_MATRIX_REFUSE(
                      error, "One record must meet the condition, but its names belong to "
                             "different elements. Use a gate for each, one after the other.");
}

GstCudaMatrixCondition *
gst_cuda_matrix_condition_new(const GstCudaMatrixConditionSettings *settings,
                              const GValue *declarations, GError **error) {
  g_autoptr(GstCudaMatrixExpression) expression = gst_cuda_matrix_expression_new();
  if (settings->text && !gst_cuda_matrix_expression_add_text(expression, settings->text, error))
    return NULL;
  if (settings->field)
    gst_cuda_matrix_expression_add_range(expression, settings->field, settings->min, settings->max);
  if (settings->invert)
    gst_cuda_matrix_expression_negate(expression);
  GstCudaMatrixCondition *condition = g_new(GstCudaMatrixCondition, 1);
  *condition = (GstCudaMatrixCondition){
      .settings = gst_cuda_matrix_condition_settings_copy(settings),
      .operands = (gpointer)expression->operands->data,
      .nodes = (gpointer)expression->nodes->data,
      .n_operands = expression->operands->len,
      .n_nodes = expression->nodes->len,
      .bindings = g_new0(Binding, expression->operands->len),
      .axes = g_new0(guint, expression->nodes->len),
  };
  condition->expression = g_steal_pointer(&expression);
  if (!gst_cuda_matrix_condition_check(condition, declarations, error))
    g_clear_pointer(&condition, gst_cuda_matrix_condition_free);
  return condition;
}

void gst_cuda_matrix_condition_free(GstCudaMatrixCondition *condition) {
  gst_cuda_matrix_condition_settings_clear(&condition->settings);
  gst_cuda_matrix_expression_free(condition->expression);
  g_free(condition->bindings);
  g_free(condition->axes);
  g_free(condition);
}

const GstCudaMatrixConditionSettings *
gst_cuda_matrix_condition_get_settings(const GstCudaMatrixCondition *condition) {
  return &condition->settings;
}

/* NaN where there is none. `place` is that along the axis of the arrays. */
static GstCudaMatrixExact number_of(const GstCudaMatrixCondition *condition, guint index,
                                    gint64 row, gint64 place) {
  const GstCudaMatrixOperand *operand = &condition->operands[index];
  const CudaMatrixColumn *column = &condition->bindings[index].column;
  if (!operand->field)
    return operand->number;
  if (!cuda_matrix_column_has(column, row) || column->type == CUDA_MATRIX_TEXT)
    return NAN;
  if (column->type > CUDA_MATRIX_TEXT) {
    place = operand->index < 0 ? place : operand->index;
    if (place >= column->offsets[row + 1] - column->offsets[row])
      return NAN;
    row = column->offsets[row] + place;
  }
  const CmValue *values = column->values;
  if (column->type == CUDA_MATRIX_UINT64)
    return values[row].u;
  if (column->type == CUDA_MATRIX_INT64 || column->type == CUDA_MATRIX_INT64_ARRAY)
    return values[row].i;
  return isfinite(values[row].f) ? values[row].f : NAN;
}

static const gchar *text_of(const GstCudaMatrixCondition *condition, guint index, gint64 row) {
  return condition->operands[index].field
             ? cuda_matrix_column_get_string(&condition->bindings[index].column, row)
             : condition->operands[index].text;
}

/* 0 where a value is absent. */
static GstCudaMatrixOutcomes compare(const GstCudaMatrixCondition *condition,
                                     const GstCudaMatrixNode *node, gint64 row, gint64 place) {
  if (condition->bindings[node->left].is_text) {
    const gchar *a = text_of(condition, node->left, row), *b = text_of(condition, node->right, row);
    return !a || !b ? 0 : g_str_equal(a, b) ? GST_CUDA_MATRIX_EQUAL : GST_CUDA_MATRIX_LESS;
  }
  GstCudaMatrixExact a = number_of(condition, node->left, row, place);
  GstCudaMatrixExact b = number_of(condition, node->right, row, place);
  return (a < b ? GST_CUDA_MATRIX_LESS : 0) | (a == b ? GST_CUDA_MATRIX_EQUAL : 0) |
         (a > b ? GST_CUDA_MATRIX_GREATER : 0);
}

static gsize longest_along(const GstCudaMatrixCondition *condition, guint axis, gint64 row) {
  gsize longest = 1, length;
  for (guint i = 0; i < condition->n_operands; i++)
    if (condition->bindings[i].axis == axis &&
        cuda_matrix_column_get_array(&condition->bindings[i].column, row, &length))
      longest = MAX(longest, length);
  return longest;
}

/* `place` is -1 until a node is reached whose arrays lie along one axis. */
/* NOLINTNEXTLINE(misc-no-recursion): the comparisons are limited */
static gboolean holds(const GstCudaMatrixCondition *condition, guint index, gint64 row,
                      gint64 place) {
  const GstCudaMatrixNode *node = &condition->nodes[index];
  guint axes = condition->axes[index];
  if (place < 0 && axes && !is_mixed(axes)) {
    for (place = (gint64)longest_along(condition, axes, row) - 1; place >= 0; place--)
      if (holds(condition, index, row, place))
        return TRUE;
    return FALSE;
  }
  if (node->kind == GST_CUDA_MATRIX_COMPARISON)
    return (compare(condition, node, row, MAX(place, 0)) & node->orders) != 0;
  gboolean left = holds(condition, node->left, row, place);
  return left == (node->kind == GST_CUDA_MATRIX_OR) ? left
                                                    : holds(condition, node->right, row, place);
}

static gboolean has_hit(GstCudaMatrixCondition *condition, const CudaMatrixTable *table) {
  for (guint i = 0; i < condition->n_operands; i++)
    if (condition->operands[i].field)
      condition->bindings[i].column = cuda_matrix_table_column(table, condition->operands[i].field);
  GstCudaMatrixRegionFilter filter =
      gst_cuda_matrix_region_filter_new(table, condition->settings.region);
  for (gint64 row = 0; row < table->n_rows; row++)
    if (gst_cuda_matrix_region_filter_takes(&filter, row) &&
        holds(condition, condition->n_nodes - 1, row, -1))
      return TRUE;
  return FALSE;
}

gboolean gst_cuda_matrix_condition_test(GstCudaMatrixCondition *condition, GstBuffer *frame) {
  for (guint i = 0; i < cuda_matrix_table_count(frame); i++) {
    g_auto(CudaMatrixTable) table = {0};
    if (cuda_matrix_table_map(&table, frame, i) &&
        gst_cuda_matrix_declaration_is_of(table.declaration, condition->settings.element) &&
        has_hit(condition, &table))
      return TRUE;
  }
  return FALSE;
}
