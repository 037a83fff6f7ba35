#include "plugin/regions/spec.h"

#include <math.h>
#include <string.h>

#define SPACES " \t\r\n"
#define FORMS                                                                                      \
  "After its name, it needs x, y, width and height; or columns and rows; or cx, cy and "           \
  "radius; or one of polygon, file, cells, mask, labels, roi, mosaic and weights, as in "          \
  "cell,mask=cell.tif"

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
  KEY_CX,
  KEY_CY,
  KEY_RADIUS,
  KEY_POLYGON,
  KEY_ROI,
  KEY_MOSAIC,
  KEY_WEIGHTS,
  KEY_INNER,
  KEY_FROM,
  KEY_TO,
  KEY_RINGS,
  KEY_ORDER,
  KEY_BASE,
  KEY_BACKGROUND,
  KEY_COUNT,
} Key;

static const gchar *const key_names[KEY_COUNT + 1] = {
    "x",       "y",     "width", "height", "file",   "cells",   "mask", "labels",
    "columns", "rows",  "cx",    "cy",     "radius", "polygon", "roi",  "mosaic",
    "weights", "inner", "from",  "to",     "rings",  "order",   "base", "background"};

/* The keys that each form needs, first to last, and those that it takes besides. */
static const struct {
  Key first, last, first_optional, last_optional;
  gboolean has_path;
} form_keys[] = {
    [GST_CUDA_MATRIX_FORM_RECTANGLE] = {KEY_X, KEY_HEIGHT},
    [GST_CUDA_MATRIX_FORM_FILE] = {KEY_FILE, KEY_FILE, KEY_ORDER, KEY_BASE, .has_path = TRUE},
    [GST_CUDA_MATRIX_FORM_CELLS] = {KEY_CELLS, KEY_CELLS, KEY_ORDER, KEY_BASE},
    [GST_CUDA_MATRIX_FORM_MASK] = {KEY_MASK, KEY_MASK, .has_path = TRUE},
    [GST_CUDA_MATRIX_FORM_LABELS] = {KEY_LABELS, KEY_LABELS, .has_path = TRUE},
    [GST_CUDA_MATRIX_FORM_GRID] = {KEY_COLUMNS, KEY_ROWS},
    [GST_CUDA_MATRIX_FORM_ROUND] = {KEY_CX, KEY_RADIUS, KEY_INNER, KEY_RINGS},
    [GST_CUDA_MATRIX_FORM_POLYGON] = {KEY_POLYGON, KEY_POLYGON, KEY_ORDER, KEY_BASE},
    [GST_CUDA_MATRIX_FORM_ROI] = {KEY_ROI, KEY_ROI, .has_path = TRUE},
    [GST_CUDA_MATRIX_FORM_MOSAIC] = {KEY_MOSAIC, KEY_MOSAIC},
    [GST_CUDA_MATRIX_FORM_WEIGHTS] = {KEY_WEIGHTS, KEY_WEIGHTS, .has_path = TRUE},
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
    return !*name ||
           GST_CUDA_MATRIX_REFUSE(
               error,
               "\"%s\" is not key=value. Write a region as in hot,x=0,y=0,width=8,height=8, put "
               "\";\" between regions, and quote a text that has a comma",
               name);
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
  while (given <= KEY_WEIGHTS && !values[given])
    given++;
  if (given > KEY_WEIGHTS)
    return GST_CUDA_MATRIX_REFUSE(error, "it has no shape. " FORMS);
  for (*form = 0; form_keys[*form].last < given;)
    ++*form;
  for (Key key = form_keys[*form].last + 1; key < KEY_BACKGROUND; key++) {
    if (values[key] &&
        (key < form_keys[*form].first_optional || key > form_keys[*form].last_optional))
      return GST_CUDA_MATRIX_REFUSE(error, "%s does not go with %s. " FORMS, key_names[key],
                                    key_names[given]);
  }
  for (Key key = form_keys[*form].first; key <= form_keys[*form].last; key++) {
    if (!values[key])
      return GST_CUDA_MATRIX_REFUSE(error, "%s is missing. " FORMS, key_names[key]);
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

/* Decimal, with or without a fraction and an exponent. */
static gboolean scan_real(const gchar **text, gdouble reach, gdouble *value) {
  gsize length = strspn(*text, "0123456789+-.eE");
  gchar *end = NULL;
  *value = g_ascii_strtod(*text, &end);
  *text += length;
  return length > 0 && end == *text && fabs(*value) <= reach;
}

/* Pairs such as 3:5, as an array of CmVertex. Whole ones are rounded. */
static GArray *read_pairs(const gchar *text, const GstCudaMatrixRegionSpec *spec, gboolean whole,
                          GError **error) {
  g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(CmVertex));
  gdouble reach = whole ? G_MAXINT32 : CM_CANVAS_REACH;
  for (const gchar *start; *(start = text += strspn(text, SPACES));) {
    gdouble first = 0, second = 0;
    if (!scan_real(&text, reach, &first) || *text++ != ':' || !scan_real(&text, reach, &second) ||
        !strchr(SPACES, *text)) {
      (void)GST_CUDA_MATRIX_REFUSE(
          error, "\"%.*s\" is not a %s", (int)strcspn(start, SPACES), start,
          whole ? "cell such as 3:5, within 32 bits" : "vertex such as 4.5:8, from -1e9 to 1e9");
      return NULL;
    }
    first = (whole ? rint(first) : first) - spec->base;
    second = (whole ? rint(second) : second) - spec->base;
    CmVertex pair = spec->order == GST_CUDA_MATRIX_ORDER_RC ? (CmVertex){second, first}
                                                            : (CmVertex){first, second};
    g_array_append_val(pairs, pair);
  }
  return g_steal_pointer(&pairs);
}

static gboolean read_cells(const gchar *text, GstCudaMatrixRegionSpec *spec, GError **error) {
  g_autoptr(GArray) pairs = read_pairs(text, spec, TRUE, error);
  spec->cells = g_array_new(FALSE, FALSE, sizeof(CmCell));
  for (guint i = 0; pairs && i < pairs->len; i++) {
    CmVertex pair = g_array_index(pairs, CmVertex, i);
    CmCell cell = {(int32_t)pair.x, (int32_t)pair.y};
    g_array_append_val(spec->cells, cell);
  }
  return pairs != NULL;
}

static gboolean read_polygon(const gchar *text, GstCudaMatrixRegionSpec *spec, GError **error) {
  spec->vertices = read_pairs(text, spec, FALSE, error);
  return spec->vertices &&
         (spec->vertices->len >= 3 ||
          GST_CUDA_MATRIX_REFUSE(error, "a polygon needs three vertices or more, and has %u",
                                 spec->vertices->len));
}

static gboolean read_mosaic(const gchar *text, GstCudaMatrixRegionSpec *spec, GError **error) {
  static const gchar *const patterns[] = {"rggb", "bggr", "grbg", "gbrg", NULL};
  g_autofree gchar *lower = g_ascii_strdown(text, -1);
  if (g_strv_contains(patterns, lower))
    g_strlcpy(spec->mosaic.cells, lower, sizeof spec->mosaic.cells);
  return *spec->mosaic.cells || g_str_equal(lower, "auto") ||
         GST_CUDA_MATRIX_REFUSE(error, "mosaic=%s is none of rggb, bggr, grbg, gbrg and auto",
                                text);
}

/* Leaves `number` alone where the key is not given. */
static gboolean read_real(gchar **values, Key key, gdouble *number, GError **error) {
  const gchar *text = values[key];
  return !text || (scan_real(&text, CM_CANVAS_REACH, number) && !*text) ||
         GST_CUDA_MATRIX_REFUSE(error, "%s=%s is not a decimal number from -1e9 to 1e9",
                                key_names[key], values[key]);
}

static gdouble within_a_turn(gdouble degrees) {
  gdouble rest = fmod(degrees, 360);
  return rest < 0 ? fmod(rest + 360, 360) : rest;
}

static gboolean read_angles(gchar **values, CmRound *round, GError **error) {
  gdouble from = 0, to = 360;
  if (!values[KEY_FROM] != !values[KEY_TO])
    return GST_CUDA_MATRIX_REFUSE(error, "%s is missing", values[KEY_TO] ? "from" : "to");
  if (!read_real(values, KEY_FROM, &from, error) || !read_real(values, KEY_TO, &to, error))
    return FALSE;
  if (from == to)
    return GST_CUDA_MATRIX_REFUSE(error, "from and to are the same angle");
  gboolean whole = to - from >= 360;
  round->from = whole ? 0 : within_a_turn(from);
  round->to = whole ? 0 : within_a_turn(to);
  round->to += round->to <= round->from ? 360 : 0;
  return TRUE;
}

static gboolean read_round(gchar **values, GstCudaMatrixRegionSpec *spec, GError **error) {
  CmRound *round = &spec->round;
  if (!read_real(values, KEY_CX, &round->cx, error) ||
      !read_real(values, KEY_CY, &round->cy, error) ||
      !read_real(values, KEY_RADIUS, &round->radius, error) ||
      !read_real(values, KEY_INNER, &round->inner, error) || !read_angles(values, round, error) ||
      !read_number(values, KEY_RINGS, 1, &spec->rings, error))
    return FALSE;
  if (spec->rings > GST_CUDA_MATRIX_MAX_REGIONS)
    return GST_CUDA_MATRIX_REFUSE(error, "rings=%s is past the limit of %d regions",
                                  values[KEY_RINGS], GST_CUDA_MATRIX_MAX_REGIONS);
  if (round->inner < 0)
    return GST_CUDA_MATRIX_REFUSE(error, "inner=%s is below 0", values[KEY_INNER]);
  return round->radius > round->inner ||
         GST_CUDA_MATRIX_REFUSE(error, "radius=%s is not above %s", values[KEY_RADIUS],
                                values[KEY_INNER] ? "inner" : "0");
}

CmRound gst_cuda_matrix_region_spec_ring(const GstCudaMatrixRegionSpec *spec, gint index) {
  CmRound ring = spec->round;
  gdouble inner = ring.inner, width = ring.radius - inner, count = (gdouble)MAX(spec->rings, 1);
  ring.inner = inner + width * index / count;
  if (index + 1 < spec->rings)
    ring.radius = inner + width * (index + 1) / count;
  return ring;
}

static gboolean interpret(gchar **values, GstCudaMatrixRegionSpec *spec, GError **error) {
  if (!find_form(values, &spec->form, error) || !read_counting(values, spec, error))
    return FALSE;
  Key key = form_keys[spec->form].first;
  spec->background = g_steal_pointer(&values[KEY_BACKGROUND]);
  if (form_keys[spec->form].has_path)
    spec->path = g_steal_pointer(&values[key]);
  return (key != KEY_CELLS || read_cells(values[key], spec, error)) &&
         (key != KEY_POLYGON || read_polygon(values[key], spec, error)) &&
         (key != KEY_MOSAIC || read_mosaic(values[key], spec, error)) &&
         (key != KEY_CX || read_round(values, spec, error)) &&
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
  g_clear_pointer(&spec->vertices, g_array_unref);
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
