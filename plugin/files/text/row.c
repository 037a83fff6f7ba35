#include "plugin/files/text/row.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define DIGITS "0123456789"
#define MINUS_SIGN "\xe2\x88\x92"
#define NO_BREAK_SPACE "\xc2\xa0"
#define BYTE_ORDER_MARK "\xef\xbb\xbf" /* in mid-file, where files were joined */

enum { MAX_NUMBER_LENGTH = 1100 }; /* holds every double written out in full */

static gboolean is_zeros(const gchar *text) {
  return !text[strspn(text, "0")];
}

/* What spreadsheets print for a missing value, in their languages. */
static gboolean is_not_available(const gchar *text) {
  static const gchar *const cells[] = {"#N/A",        "#NA",       "#NV",       "#N/V",
                                       "#N/D",        "#N/D!",     "#N/B",      "#I/T",
                                       "#SAKNAS!",    "#PUUTTUU!", "#HIÁNYZIK", "#NENÍ_K_DISPOZICI",
                                       "#NEDOSTUPNÝ", "#YOK",      "#Н/Д",      "#Δ/Υ"};
  for (gsize i = 0; *text == '#' && i < G_N_ELEMENTS(cells); i++) {
    if (g_ascii_strcasecmp(text, cells[i]) == 0)
      return TRUE;
  }
  return FALSE;
}

static gboolean parse_word(const gchar *text, gdouble *value) {
  static const struct {
    const gchar *word;
    gdouble value;
  } words[] = {{"nan", NAN},
               {"na", NAN},
               {"n/a", NAN},
               {"<na>", NAN},
               {"null", NAN},
               {"none", NAN},
               {"missing", NAN},
               {"inf", INFINITY},
               {"infinity", INFINITY},
               /* As Microsoft's C libraries print them, the older of which pad with zeros. */
               {"nan(ind)", NAN},
               {"nan(snan)", NAN},
               {"1.#ind", NAN},
               {"1.#qnan", NAN},
               {"1.#snan", NAN},
               {"1.#inf", INFINITY}};
  for (gsize i = 0; i < G_N_ELEMENTS(words); i++) {
    gsize length = strlen(words[i].word);
    if (g_ascii_strncasecmp(text, words[i].word, length) == 0 &&
        (!text[length] || (*text == '1' && is_zeros(text + length)))) {
      *value = words[i].value;
      return TRUE;
    }
  }
  return is_not_available(text);
}

/* The digits and their power of ten are both exact doubles, so the quotient is rounded once. */
static gdouble convert_short(const gchar *text, gsize fraction) {
  gint64 digits = 0, scale = 1;
  for (; *text; text++)
    digits = g_ascii_isdigit(*text) ? 10 * digits + (*text - '0') : digits;
  for (; fraction > 0; fraction--)
    scale *= 10;
  return (gdouble)digits / (gdouble)scale;
}

/* `mark` and `exponent` are where those would stand. */
static gboolean convert_long(const gchar *text, gsize mark, gsize exponent, gdouble *value) {
  gchar spelled[MAX_NUMBER_LENGTH + 1], *end;
  g_strlcpy(spelled, text, sizeof spelled);
  if (mark < exponent)
    spelled[mark] = '.';
  if (spelled[exponent])
    spelled[exponent] = 'e'; /* Fortran writes D */
  gdouble parsed = g_ascii_strtod(spelled, &end);
  if (!*end)
    *value = parsed;
  return !*end;
}

static GstCudaMatrixFieldKind parse_unsigned(const gchar *text, gdouble *value) {
  gsize whole = strspn(text, DIGITS), length = strlen(text);
  gchar mark = text[whole];
  gboolean marked = mark == '.' || mark == ',';
  gsize fraction = marked ? strspn(text + whole + 1, DIGITS) : 0;
  gsize exponent = whole + marked + fraction;
  if (whole + fraction == 0 || text[exponent] == '#')
    return parse_word(text, value) ? GST_CUDA_MATRIX_FIELD_PLAIN : GST_CUDA_MATRIX_FIELD_TEXT;
  if (length > MAX_NUMBER_LENGTH || (mark == ',' && (!whole || !fraction)) ||
      !strchr("eEdD", text[exponent]))
    return GST_CUDA_MATRIX_FIELD_TEXT;

  if (exponent == length && whole + fraction <= DBL_DIG)
    *value = convert_short(text, fraction);
  else if (!convert_long(text, whole, exponent, value))
    return GST_CUDA_MATRIX_FIELD_TEXT;
  if (!marked)
    return GST_CUDA_MATRIX_FIELD_PLAIN;
  if (whole > 0 && whole <= 3 && text[0] != '0' && fraction == 3 && exponent == length)
    return mark == '.' ? GST_CUDA_MATRIX_FIELD_POINT_OR_GROUP
                       : GST_CUDA_MATRIX_FIELD_COMMA_OR_GROUP;
  return mark == '.' ? GST_CUDA_MATRIX_FIELD_POINT : GST_CUDA_MATRIX_FIELD_COMMA;
}

static gsize prefix_size(const gchar *text, const gchar *prefix) {
  return *text == *prefix && g_str_has_prefix(text, prefix) ? strlen(prefix) : 0;
}

GstCudaMatrixFieldKind gst_cuda_matrix_parse_number(const gchar *text, gdouble *value) {
  *value = NAN;
  if (!*text)
    return GST_CUDA_MATRIX_FIELD_EMPTY;
  gsize minus = *text == '-' ? 1 : prefix_size(text, MINUS_SIGN);
  GstCudaMatrixFieldKind kind = parse_unsigned(text + minus + (*text == '+'), value);
  if (minus)
    *value = -*value;
  return kind;
}

/* The size of the white space at `text`, which a tab is not where it is the delimiter. */
static gsize space_size(const gchar *text, gchar delimiter) {
  if (g_ascii_isspace(*text))
    return *text != '\t' || delimiter != '\t';
  return prefix_size(text, NO_BREAK_SPACE) + prefix_size(text, BYTE_ORDER_MARK);
}

static gchar *skip_space(gchar *text, gchar delimiter) {
  for (gsize size; (size = space_size(text, delimiter)) > 0;)
    text += size;
  return text;
}

/* Ends a field's text at `end`, and returns it without the space or single quotes around it. */
static gchar *trim(gchar *text, gchar *end) {
  *end = '\0';
  text = skip_space(text, 0);
  while (end > text && g_ascii_isspace(end[-1]))
    end--;
  while (end - text >= 2 && prefix_size(end - 2, NO_BREAK_SPACE))
    end -= 2;
  if (end - text >= 2 && *text == '\'' && end[-1] == '\'') {
    text++;
    end--;
  }
  *end = '\0';
  return text;
}

/* Copies what stands in the quotes at `from` to `*to`, and returns what follows them. */
static gchar *unquote(GstCudaMatrixRow *row, gchar *from, gchar **to) {
  for (from++; *from; from++) {
    if (*from == '"' && *++from != '"')
      return from;
    *(*to)++ = *from;
  }
  row->open_quote = TRUE;
  return from;
}

static void add_field(GstCudaMatrixRow *row, const gchar *text, gboolean quoted) {
  if (row->n_fields == row->capacity) {
    row->capacity = MAX(16, 2 * row->capacity);
    row->fields = g_renew(GstCudaMatrixField, row->fields, row->capacity);
  }
  GstCudaMatrixField *field = &row->fields[row->n_fields++];
  *field = (GstCudaMatrixField){.text = text, .quoted = quoted};
  field->kind = gst_cuda_matrix_parse_number(text, &field->value);
  if (field->kind == GST_CUDA_MATRIX_FIELD_EMPTY)
    return;
  if (row->end == 0)
    row->first = row->n_fields - 1;
  row->end = row->n_fields;
  row->n_numbers += gst_cuda_matrix_field_is_number(field);
  row->n_texts += field->kind == GST_CUDA_MATRIX_FIELD_TEXT;
}

/* Returns where the next field begins, or NULL. */
static gchar *take_field(GstCudaMatrixRow *row, gchar *from, gchar delimiter) {
  gchar *text = from, *to = from;
  gboolean quoted = *from == '"';
  if (quoted)
    from = unquote(row, from, &to);
  while (*from && *from != delimiter && (*from != '\t' || delimiter != GST_CUDA_MATRIX_SPACES))
    *to++ = *from++;
  gchar *next = *from ? skip_space(from + 1, delimiter) : NULL;
  add_field(row, trim(text, to), quoted);
  return next;
}

/* #N/A, #DIV/0!, #NAME? and their like in any language, which are cells and no comments. */
static gboolean is_spreadsheet_error(const gchar *text) {
  gchar cell[32];
  gsize length = strcspn(text, ",;|\t \"");
  if (length < 3 || length >= sizeof cell)
    return FALSE;
  g_strlcpy(cell, text, length + 1);
  if (is_not_available(cell))
    return TRUE;
  if (!cell[strspn(cell, "#")]) /* a number too wide for its column */
    return text[length] && strchr(",;|\t", text[length]) && g_ascii_isdigit(text[length + 1]);
  return !strpbrk(cell + 1, "abcdefghijklmnopqrstuvwxyz123456789#") &&
         (g_ascii_isupper(cell[1]) || (guchar)cell[1] > 127) && strpbrk(cell, "/!?");
}

static gsize comment_mark_size(const gchar *text) {
  if (*text == '#' && is_spreadsheet_error(text))
    return 0;
  return g_str_has_prefix(text, "//") ? 2 : strspn(text, "#%");
}

void gst_cuda_matrix_row_split(GstCudaMatrixRow *row, const gchar *line, gchar delimiter) {
  *row = (GstCudaMatrixRow){.fields = row->fields,
                            .capacity = row->capacity,
                            .storage = row->storage ? row->storage : g_string_new(NULL)};
  gchar *at = skip_space(g_string_assign(row->storage, line)->str, delimiter);
  if (!*at)
    return;
  const gchar *start = at + (*at == '"'); /* spreadsheets may quote a comment */
  gsize mark = comment_mark_size(start);
  row->is_comment = mark > 0;
  row->is_tight = mark == 1 && start[1] && !g_ascii_isspace(start[1]);
  at = skip_space(at + comment_mark_size(at), delimiter);
  while (at && row->n_fields < GST_CUDA_MATRIX_MAX_COLUMNS) {
    at = take_field(row, at, delimiter);
    if (at && delimiter == GST_CUDA_MATRIX_SPACES && (!*at || comment_mark_size(at)))
      at = NULL;
  }
  row->too_wide = at != NULL;
}

void gst_cuda_matrix_row_clear(GstCudaMatrixRow *row) {
  g_free(row->fields);
  if (row->storage)
    g_string_free(row->storage, TRUE);
  *row = (GstCudaMatrixRow){0};
}
