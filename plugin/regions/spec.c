#include "plugin/regions/spec.h"

#include <math.h>
#include <string.h>

#define SPACES " \t\r\n"

typedef enum {
  KEY_X,
  KEY_Y,
  KEY_WIDTH,
  KEY_HEIGHT,
  KEY_FILE,
  KEY_CELLS,
  KEY_MASK,
  KEY_LABELS,
  KEY_COLUMNS,
  KEY_ROWS,
  KEY_ORDER,
  KEY_BASE,
  KEY_BACKGROUND,
  KEY_COUNT,
} Key;

static const gchar *const key_names[KEY_COUNT + 1] = {
    "x",      "y",       "width", "height", "file", "cells",     "mask",
    "labels", "columns", "rows",  "order",  "base", "background"};

/* The keys that each form needs, first to last. */
static const struct {
  Key first, last;
} form_keys[] = {
    [GST_CUDA_MATRIX_FORM_RECTANGLE] = {KEY_X, KEY_HEIGHT},
    [GST_CUDA_MATRIX_FORM_FILE] = {KEY_FILE, KEY_FILE},
    [GST_CUDA_MATRIX_FORM_CELLS] = {KEY_CELLS, KEY_CELLS},
    [GST_CUDA_MATRIX_FORM_MASK] = {KEY_MASK, KEY_MASK},
    [GST_CUDA_MATRIX_FORM_LABELS] = {KEY_LABELS, KEY_LABELS},
    [GST_CUDA_MATRIX_FORM_GRID] = {KEY_COLUMNS, KEY_ROWS},
};

static gchar *read_quoted(const gchar **text, GError **error) {
  g_autoptr(GString) word = g_string_new(NULL);
  const gchar *at = *text + 1;
  for (; *at && *at != '"'; at++) {
    if (*at == '\\' && (at[1] == '"' || at[1] == '\\'))
      at++;
    g_string_append_c(word, *at);
  }
  const gchar *next = *at ? at + 1 + strspn(at + 1, SPACES) : NULL;
  if (!next || !strchr(",;=", *next)) {
    (void)GST_CUDA_MATRIX_REFUSE(
        error, next ? "text follows the closing quote of \"%s\"" : "\"%s is never closed",
        word->str);
    return NULL;
  }
  *text = next;
  return g_string_free(g_steal_pointer(&word), FALSE);
}

/* A name, key or value. Leaves `text` at the separator after it, or at the end. */
static gchar *read_word(const gchar **text, GError **error) {
  const gchar *start = *text += strspn(*text, SPACES);
  if (*start == '"')
    return read_quoted(text, error);
  *text += strcspn(start, ",;=");
  return g_strchomp(g_strndup(start, (gsize)(*text - start)));
}

static gboolean read_pair(const gchar **text, gchar **values, GError **error) {
  g_autofree gchar *name = read_word(text, error);
  if (!name)
    return FALSE;
  if (**text != '=')
    return !*name || GST_CUDA_MATRIX_REFUSE(
                         error, "\"%s\" is not key=value; quote a text that has a comma", name);
  Key key = 0;
  while (key < KEY_COUNT && strcmp(name, key_names[key]) != 0)
    key++;
  if (key == KEY_COUNT) {
    g_autofree gchar *known = g_strjoinv(", ", (gchar **)key_names);
    return GST_CUDA_MATRIX_REFUSE(error, "the key \"%s\" is unknown; there are %s", name, known);
  }
  if (values[key])
    return GST_CUDA_MATRIX_REFUSE(error, "%s is given twice", name);
  ++*text;
  values[key] = read_word(text, error);
  if (!values[key])
    return FALSE;
  if (**text == '=')
    return GST_CUDA_MATRIX_REFUSE(
        error, "the value of %s has an \"=\": a comma is missing, or quotes are", name);
  return *values[key] || GST_CUDA_MATRIX_REFUSE(error, "%s has no value", name);
}

static gboolean find_form(gchar **values, GstCudaMatrixForm *form, GError **error) {
  Key given = 0;
  while (given <= KEY_ROWS && !values[given])
    given++;
  if (given > KEY_ROWS)
    return GST_CUDA_MATRIX_REFUSE(
        error, "it needs x, y, width and height; or columns and rows; or one of file, "
               "cells, mask and labels");
  for (*form = 0; form_keys[*form].last < given;)
    ++*form;
  Key last = given == KEY_FILE || given == KEY_CELLS ? KEY_ROWS : KEY_BASE;
  for (Key key = form_keys[*form].last + 1; key <= last; key++) {
    if (values[key])
      return GST_CUDA_MATRIX_REFUSE(error, "%s does not go with %s", key_names[key],
                                    key_names[given]);
  }
  for (Key key = form_keys[*form].first; key <= form_keys[*form].last; key++) {
    if (!values[key])
      return GST_CUDA_MATRIX_REFUSE(error, "%s is missing", key_names[key]);
  }
  return TRUE;
}

/* Leaves `number` alone where the key is not given. */
static gboolean read_number(gchar **values, Key key, gint64 least, gint64 *number, GError **error) {
  if (!values[key] || g_ascii_string_to_signed(values[key], 10, least, G_MAXINT64, number, NULL))
    return TRUE;
  return GST_CUDA_MATRIX_REFUSE(error, "%s=%s is not a whole decimal number%s that fits 64 bits",
                                key_names[key], values[key], least == 1 ? " above 0" : "");
}

static gboolean read_counting(gchar **values, GstCudaMatrixRegionSpec *spec, GError **error) {
  const gchar *order = values[KEY_ORDER], *base = values[KEY_BASE];
  if (order && strcmp(order, "xy") != 0 && strcmp(order, "rc") != 0)
    return GST_CUDA_MATRIX_REFUSE(error, "order=%s is neither xy nor rc", order);
  if (base && strcmp(base, "0") != 0 && strcmp(base, "1") != 0)
    return GST_CUDA_MATRIX_REFUSE(error, "base=%s is neither 0 nor 1", base);
  if (order)
    spec->order = *order == 'r' ? GST_CUDA_MATRIX_ORDER_RC : GST_CUDA_MATRIX_ORDER_XY;
  spec->base = base && *base == '1';
  return TRUE;
}

static gboolean read_coordinate(const gchar **text, gint base, int32_t *coordinate) {
  gsize length = strspn(*text, "0123456789+-.eE");
  gchar *end = NULL;
  gdouble value = rint(g_ascii_strtod(*text, &end)) - base;
  if (length == 0 || end != *text + length || fabs(value) > G_MAXINT32)
    return FALSE;
  *coordinate = (int32_t)value;
  *text = end;
  return TRUE;
}

static gboolean read_cells(const gchar *text, GstCudaMatrixRegionSpec *spec, GError **error) {
  spec->cells = g_array_new(FALSE, FALSE, sizeof(CmCell));
  for (const gchar *start; *(start = text += strspn(text, SPACES));) {
    int32_t first = 0, second = 0;
    if (!read_coordinate(&text, spec->base, &first) || *text++ != ':' ||
        !read_coordinate(&text, spec->base, &second) || !strchr(SPACES, *text))
      return GST_CUDA_MATRIX_REFUSE(error, "\"%.*s\" is not a cell such as 3:5, within 32 bits",
                                    (int)strcspn(start, SPACES), start);
    CmCell cell =
        spec->order == GST_CUDA_MATRIX_ORDER_RC ? (CmCell){second, first} : (CmCell){first, second};
    g_array_append_val(spec->cells, cell);
  }
  return TRUE;
}

static gboolean interpret(gchar **values, GstCudaMatrixRegionSpec *spec, GError **error) {
  if (!find_form(values, &spec->form, error) || !read_counting(values, spec, error))
    return FALSE;
  Key key = form_keys[spec->form].first;
  spec->background = g_steal_pointer(&values[KEY_BACKGROUND]);
  if (key == KEY_FILE || key == KEY_MASK || key == KEY_LABELS)
    spec->path = g_steal_pointer(&values[key]);
  return (key != KEY_CELLS || read_cells(values[key], spec, error)) &&
         read_number(values, KEY_X, G_MININT64, &spec->box.x, error) &&
         read_number(values, KEY_Y, G_MININT64, &spec->box.y, error) &&
         read_number(values, KEY_WIDTH, 1, &spec->box.width, error) &&
         read_number(values, KEY_HEIGHT, 1, &spec->box.height, error) &&
         read_number(values, KEY_COLUMNS, 1, &spec->columns, error) &&
         read_number(values, KEY_ROWS, 1, &spec->rows, error);
}

static gboolean read_region(const gchar **text, GstCudaMatrixRegionSpec *spec, GError **error) {
  spec->name = read_word(text, error);
  if (!spec->name)
    return FALSE;
  if (**text == '=' || !*spec->name)
    return GST_CUDA_MATRIX_REFUSE(
        error, "a region begins with its name, as in hot,x=0,y=0,width=8,height=8");
  gchar *values[KEY_COUNT] = {NULL};
  gboolean done = TRUE;
  while (done && **text == ',') {
    ++*text;
    done = read_pair(text, values, error);
  }
  done = done && interpret(values, spec, error);
  for (Key key = 0; key < KEY_COUNT; key++)
    g_free(values[key]);
  return done;
}

static void clear_spec(gpointer item) {
  GstCudaMatrixRegionSpec *spec = item;
  g_free(spec->name);
  g_free(spec->background);
  g_free(spec->path);
  g_clear_pointer(&spec->cells, g_array_unref);
}

static gboolean read_regions(const gchar *text, GArray *specs, GError **error) {
  g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
  if (!g_utf8_validate(text, -1, NULL))
    return GST_CUDA_MATRIX_REFUSE(error, "The text of regions is not UTF-8");
  while (*(text += strspn(text, SPACES ";"))) {
    if (specs->len == GST_CUDA_MATRIX_MAX_REGIONS)
      return GST_CUDA_MATRIX_REFUSE(error, "There are more regions than the limit of %u",
                                    specs->len);
    g_array_set_size(specs, specs->len + 1);
    GstCudaMatrixRegionSpec *spec = &g_array_index(specs, GstCudaMatrixRegionSpec, specs->len - 1);
    if (read_region(&text, spec, error) &&
        (g_hash_table_add(names, spec->name) ||
         GST_CUDA_MATRIX_REFUSE(error, "the name is used twice")))
      continue;
    if (spec->name && *spec->name)
      g_prefix_error(error, "Region \"%s\": ", spec->name);
    else
      g_prefix_error(error, "Region number %u: ", specs->len);
    return FALSE;
  }
  return TRUE;
}

GArray *gst_cuda_matrix_regions_parse(const gchar *text, GError **error) {
  g_autoptr(GArray) specs = g_array_new(FALSE, TRUE, sizeof(GstCudaMatrixRegionSpec));
  g_array_set_clear_func(specs, clear_spec);
  return read_regions(text, specs, error) ? g_steal_pointer(&specs) : NULL;
}
