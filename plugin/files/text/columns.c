#include "plugin/files/text/columns.h"

#include <string.h>

enum { MAX_NAME = 63 };

/* Ways to name the two columns, the surest first. */
typedef enum { XY, ROW_COLUMN, NUMBERED, WORDY_XY, WORDY_ROW_COLUMN, N_STYLES } Style;

typedef struct {
  gint column;
  gint64 rank; /* of a numbered axis */
  gboolean repeats;
} Match;

typedef struct {
  Match x, y;
} Pair;

/* The letters and digits of a name in lower case, without a unit in brackets. */
static void simplify(const gchar *text, gchar name[MAX_NAME + 1]) {
  gsize length = 0;
  for (; *text && length < MAX_NAME && (length == 0 || !strchr("([", *text)); text++) {
    if (g_ascii_isalnum(*text) || (guchar)*text > 127)
      name[length++] = g_ascii_tolower(*text);
  }
  name[length] = '\0';
}

static const gchar *skip_words(const gchar *name) {
  static const gchar *const words[] = {"position", "pos",      "coordinate", "coord",
                                       "pixel",    "px",       "center",     "centre",
                                       "centroid", "location", "index",      "s"};
  for (gsize i = 0; i < G_N_ELEMENTS(words);) {
    gboolean found = g_str_has_prefix(name, words[i]);
    name += found ? strlen(words[i]) : 0;
    i = found ? 0 : i + 1;
  }
  return name;
}

static void note(Match *match, gint column) {
  match->repeats = match->column >= 0;
  match->column = column;
}

/* Of napari's axis-N and scikit-image's centroid-N, the last is the column, and the one before it
 * the row. */
static void match_numbered(const gchar *name, gint column, Pair *pair) {
  const gchar *number = name + strcspn(name, "0123456789");
  gint64 rank;
  gsize length = (gsize)(number - name);
  if (!((length == 4 && g_str_has_prefix(name, "axis")) ||
        (length == 8 && g_str_has_prefix(name, "centroid"))) ||
      !g_ascii_string_to_signed(number, 10, 0, G_MAXINT, &rank, NULL))
    return;
  if (rank > pair->x.rank)
    *pair = (Pair){.x = {column, rank, FALSE}, .y = pair->x};
  else if (rank == pair->x.rank)
    pair->x.repeats = TRUE;
  else if (rank >= pair->y.rank)
    pair->y = (Match){column, rank, rank == pair->y.rank};
}

static void match_name(const gchar *name, gint column, Pair pairs[N_STYLES]) {
  static const struct {
    const gchar *name;
    Style style;
    gboolean is_x;
  } axes[] = {{"x", XY, TRUE},
              {"y", XY, FALSE},
              {"column", ROW_COLUMN, TRUE},
              {"col", ROW_COLUMN, TRUE},
              {"row", ROW_COLUMN, FALSE}};
  const gchar *core = skip_words(name);
  for (gsize i = 0; i < G_N_ELEMENTS(axes); i++) {
    if (!g_str_has_prefix(core, axes[i].name) || *skip_words(core + strlen(axes[i].name)))
      continue;
    Pair *pair = &pairs[axes[i].style + (g_str_equal(name, axes[i].name) ? 0 : WORDY_XY)];
    note(axes[i].is_x ? &pair->x : &pair->y, column);
  }
  match_numbered(name, column, &pairs[NUMBERED]);
}

gboolean gst_cuda_matrix_columns_from_header(const GstCudaMatrixRow *row, gchar delimiter,
                                             GstCudaMatrixColumns *columns) {
  Pair pairs[N_STYLES];
  gint count = 0;
  for (gint style = 0; style < N_STYLES; style++)
    pairs[style] = (Pair){{-1, -1, FALSE}, {-1, -1, FALSE}};
  for (guint i = 0; i < row->end; i++) {
    const gchar *text = row->fields[i].text;
    gchar name[MAX_NAME + 1];
    if (delimiter == GST_CUDA_MATRIX_SPACES && (*text == '(' || *text == '['))
      continue;
    simplify(text, name);
    match_name(name, count++, pairs);
  }
  for (const Pair *pair = pairs; pair < pairs + N_STYLES; pair++) {
    if (pair->x.column < 0 || pair->y.column < 0)
      continue;
    *columns = (GstCudaMatrixColumns){(guint)pair->x.column, (guint)pair->y.column,
                                      (guint)count + row->n_fields - row->end,
                                      pair->x.repeats || pair->y.repeats};
    return TRUE;
  }
  return FALSE;
}
