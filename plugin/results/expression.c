#include "plugin/results/expression.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "caps/fail.h"

typedef struct {
  GstCudaMatrixExpression *expression;
  const gchar *text, *at;
  guint depth, comparisons;
  GError **error;
} Parser;

static void clear_operand(gpointer operand) {
  g_free(((GstCudaMatrixOperand *)operand)->field);
  g_free(((GstCudaMatrixOperand *)operand)->text);
}

GstCudaMatrixExpression *gst_cuda_matrix_expression_new(void) {
  GstCudaMatrixExpression *expression = g_new(GstCudaMatrixExpression, 1);
  expression->operands = g_array_new(FALSE, FALSE, sizeof(GstCudaMatrixOperand));
  expression->nodes = g_array_new(FALSE, FALSE, sizeof(GstCudaMatrixNode));
  g_array_set_clear_func(expression->operands, clear_operand);
  return expression;
}

void gst_cuda_matrix_expression_free(GstCudaMatrixExpression *expression) {
  g_array_unref(expression->operands);
  g_array_unref(expression->nodes);
  g_free(expression);
}

static guint add_operand(GstCudaMatrixExpression *expression, GstCudaMatrixOperand operand) {
  return g_array_append_val(expression->operands, operand)->len - 1;
}

static void add_comparison(GstCudaMatrixExpression *expression, guint left,
                           GstCudaMatrixOutcomes orders, guint right) {
  GstCudaMatrixNode node = {GST_CUDA_MATRIX_COMPARISON, orders, left, right};
  g_array_append_val(expression->nodes, node);
}

/* Joins the latest tree with the one that ended when there were `before` nodes, if there is one. */
static void join(GstCudaMatrixExpression *expression, GstCudaMatrixNodeKind kind, guint before) {
  GstCudaMatrixNode node = {.kind = kind, .left = before - 1, .right = expression->nodes->len - 1};
  if (before > 0)
    g_array_append_val(expression->nodes, node);
}

static void negate_from(GstCudaMatrixExpression *expression, guint first) {
  for (guint i = first; i < expression->nodes->len; i++) {
    GstCudaMatrixNode *node = &g_array_index(expression->nodes, GstCudaMatrixNode, i);
    if (node->kind == GST_CUDA_MATRIX_COMPARISON)
      node->orders ^= GST_CUDA_MATRIX_ANY_ORDER;
    else
      node->kind = node->kind == GST_CUDA_MATRIX_AND ? GST_CUDA_MATRIX_OR : GST_CUDA_MATRIX_AND;
  }
}

void gst_cuda_matrix_expression_negate(GstCudaMatrixExpression *expression) {
  negate_from(expression, 0);
}

void gst_cuda_matrix_expression_add_range(GstCudaMatrixExpression *expression, const gchar *field,
                                          gdouble min, gdouble max) {
  guint value = add_operand(expression, (GstCudaMatrixOperand){g_strdup(field), .index = -1});
  for (int upper = 0; upper < 2; upper++) {
    guint before = expression->nodes->len;
    GstCudaMatrixOperand bound = {.index = -1, .number = upper ? max : min};
    add_comparison(expression, value,
                   GST_CUDA_MATRIX_EQUAL | (upper ? GST_CUDA_MATRIX_LESS : GST_CUDA_MATRIX_GREATER),
                   add_operand(expression, bound));
    join(expression, GST_CUDA_MATRIX_AND, before);
  }
}

static gboolean expected(const Parser *parser, const gchar *what) {
  enum { SHOWN = 24 };
  if (!*parser->at)
    return GST_CUDA_MATRIX_FAIL(parser->error, RESOURCE, SETTINGS,
                                "\"condition\" ends where %s should follow.", what);
  g_autofree gchar *rest = g_utf8_make_valid(parser->at, (gssize)strnlen(parser->at, SHOWN));
  return GST_CUDA_MATRIX_FAIL(parser->error, RESOURCE, SETTINGS,
                              "\"condition\" needs %s at character %td, and has: %s", what,
                              parser->at - parser->text + 1, rest);
}

static void advance(Parser *parser, gsize length) {
  parser->at += length;
  while (g_ascii_isspace(*parser->at))
    parser->at++;
}

static gboolean take(Parser *parser, const gchar *symbol) {
  if (strncmp(parser->at, symbol, strlen(symbol)) != 0)
    return FALSE;
  advance(parser, strlen(symbol));
  return TRUE;
}

static gsize word_length(const gchar *text) {
  return strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
}

static gboolean is_at(const Parser *parser, const gchar *word) {
  return word_length(parser->at) == strlen(word) &&
         g_ascii_strncasecmp(parser->at, word, strlen(word)) == 0;
}

static gboolean take_word(Parser *parser, const gchar *word) {
  if (!is_at(parser, word))
    return FALSE;
  advance(parser, strlen(word));
  return TRUE;
}

/* Digits alone are a whole number, and keep all 64 bits. All else is the nearest double. */
static gboolean parse_number(Parser *parser, GstCudaMatrixExact *number) {
  const gchar *digits = parser->at + (*parser->at == '-' || *parser->at == '+');
  gchar *end, *whole_end;
  if (!g_ascii_isdigit(digits[*digits == '.']))
    return expected(parser, "a field, a number or a bracket");
  gdouble nearest = g_ascii_strtod(digits, &end);
  if (word_length(end) > 0 || *end == '.' || *end == ',' || !isfinite(nearest))
    return expected(parser, "a number, such as 12, 0.5 or 1e-3,");
  errno = 0;
  guint64 whole = g_ascii_strtoull(digits, &whole_end, 10);
  *number = whole_end == end && errno == 0 ? (GstCudaMatrixExact)whole : nearest;
  *number = *parser->at == '-' ? -*number : *number;
  advance(parser, (gsize)(end - parser->at));
  return TRUE;
}

static gboolean parse_text(Parser *parser, gchar **text) {
  const gchar *end = strchr(parser->at + 1, *parser->at);
  if (!end)
    return expected(parser, "a closing quote for the text");
  *text = g_strndup(parser->at + 1, (gsize)(end - parser->at - 1));
  advance(parser, (gsize)(end - parser->at + 1));
  return TRUE;
}

static gboolean parse_field(Parser *parser, GstCudaMatrixOperand *operand) {
  gsize length = word_length(parser->at);
  operand->field = g_strndup(parser->at, length);
  advance(parser, length);
  if (!take(parser, "["))
    return TRUE;
  length = strspn(parser->at, G_CSET_DIGITS);
  if (length == 0)
    return expected(parser, "an index, from 0,");
  operand->index = g_ascii_strtoll(parser->at, NULL, 10);
  advance(parser, length);
  return take(parser, "]") || expected(parser, "\"]\"");
}

static GstCudaMatrixOperand *operand_at(const Parser *parser, guint index) {
  return &g_array_index(parser->expression->operands, GstCudaMatrixOperand, index);
}

static gboolean parse_operand(Parser *parser, guint *index) {
  *index = add_operand(parser->expression, (GstCudaMatrixOperand){.index = -1});
  GstCudaMatrixOperand *operand = operand_at(parser, *index);
  if (*parser->at == '\'' || *parser->at == '"')
    return parse_text(parser, &operand->text);
  gboolean is_keyword = is_at(parser, "and") || is_at(parser, "or") || is_at(parser, "not");
  if (!is_keyword && (g_ascii_isalpha(*parser->at) || *parser->at == '_'))
    return parse_field(parser, operand);
  return parse_number(parser, &operand->number);
}

/* 0 where there is none. */
static GstCudaMatrixOutcomes take_sign(Parser *parser) {
  static const struct {
    const gchar *symbol;
    GstCudaMatrixOutcomes orders;
  } signs[] = {
      {"<=", GST_CUDA_MATRIX_LESS | GST_CUDA_MATRIX_EQUAL},
      {">=", GST_CUDA_MATRIX_GREATER | GST_CUDA_MATRIX_EQUAL},
      {"!=", GST_CUDA_MATRIX_LESS | GST_CUDA_MATRIX_GREATER},
      {"==", GST_CUDA_MATRIX_EQUAL},
      {"<", GST_CUDA_MATRIX_LESS},
      {">", GST_CUDA_MATRIX_GREATER},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(signs); i++)
    if (take(parser, signs[i].symbol))
      return signs[i].orders;
  return 0;
}

/* 2 < mean < 4 is 2 < mean and mean < 4. */
static gboolean parse_comparison(Parser *parser) {
  GstCudaMatrixExpression *expression = parser->expression;
  guint left, right, before = 0;
  if (!parse_operand(parser, &left))
    return FALSE;
  for (GstCudaMatrixOutcomes orders; (orders = take_sign(parser)); left = right) {
    if (++parser->comparisons > GST_CUDA_MATRIX_MOST_COMPARISONS)
      return GST_CUDA_MATRIX_FAIL(parser->error, RESOURCE, SETTINGS,
                                  "\"condition\" has more than %d comparisons.",
                                  GST_CUDA_MATRIX_MOST_COMPARISONS);
    if (!parse_operand(parser, &right))
      return FALSE;
    add_comparison(expression, left, orders, right);
    join(expression, GST_CUDA_MATRIX_AND, before);
    before = expression->nodes->len;
  }
  return before > 0 || expected(parser, "one of < <= > >= == !=");
}

static gboolean parse_chain(Parser *parser, GstCudaMatrixNodeKind kind);

/* NOLINTNEXTLINE(misc-no-recursion): the nesting is limited */
static gboolean parse_term(Parser *parser) {
  guint first = parser->expression->nodes->len;
  gboolean negated = take_word(parser, "not");
  if (!negated && !take(parser, "("))
    return parse_comparison(parser);
  if (++parser->depth > GST_CUDA_MATRIX_DEEPEST_NESTING)
    return GST_CUDA_MATRIX_FAIL(parser->error, RESOURCE, SETTINGS,
                                "\"condition\" nests brackets and \"not\" more than %d deep.",
                                GST_CUDA_MATRIX_DEEPEST_NESTING);
  if (!(negated ? parse_term(parser) : parse_chain(parser, GST_CUDA_MATRIX_OR)))
    return FALSE;
  parser->depth--;
  if (negated)
    negate_from(parser->expression, first);
  return negated || take(parser, ")") || expected(parser, "\"and\", \"or\" or \")\"");
}

/* NOLINTNEXTLINE(misc-no-recursion): the nesting is limited */
static gboolean parse_chain(Parser *parser, GstCudaMatrixNodeKind kind) {
  gboolean is_or = kind == GST_CUDA_MATRIX_OR;
  guint before = 0;
  do {
    if (!(is_or ? parse_chain(parser, GST_CUDA_MATRIX_AND) : parse_term(parser)))
      return FALSE;
    join(parser->expression, kind, before);
    before = parser->expression->nodes->len;
  } while (take_word(parser, is_or ? "or" : "and"));
  return TRUE;
}

gboolean gst_cuda_matrix_expression_add_text(GstCudaMatrixExpression *expression, const gchar *text,
                                             GError **error) {
  Parser parser = {expression, text, text, .error = error};
  guint before = expression->nodes->len;
  advance(&parser, 0);
  if (!parse_chain(&parser, GST_CUDA_MATRIX_OR))
    return FALSE;
  join(expression, GST_CUDA_MATRIX_AND, before);
  return !*parser.at || expected(&parser, "\"and\" or \"or\"");
}
