#include "plugin/results/text/influx.h"

/* The fields that tell a frame's records apart, in the order that InfluxDB sorts them in. */
static const gchar *const tags[] = {"component", "element",  "object", "region",
                                    "region_a",  "region_b", "sector", NULL};

/* The protocol has no way to write a line end, and its readers differ on a backslash that stands
 * before one of `special` or at the end of a name. Those are written as \x0a and \x5c. */
static void append_escaped(GString *out, const gchar *text, const gchar *special) {
  g_autofree gchar *valid = g_utf8_make_valid(text, -1);
  gboolean quoted = strchr(special, '\\') != NULL;
  for (const gchar *at = valid; *at; at++) {
    if (strchr(special, *at))
      g_string_append_c(g_string_append_c(out, '\\'), *at);
    else if (g_ascii_iscntrl(*at) || (*at == '\\' && !g_ascii_isalnum(at[1])))
      g_string_append_printf(out, "%sx%02x", quoted ? "\\\\" : "\\", *at);
    else
      g_string_append_c(out, *at);
  }
}

static void append_name(GString *out, const gchar *name) {
  append_escaped(out, name, ", =");
}

static void append_tag(GString *out, const gchar *name, const CudaMatrixColumn *column,
                       gint64 row) {
  const gchar *text = cuda_matrix_column_get_string(column, row);
  gint64 number;
  if (text && *text) {
    g_string_append_printf(out, ",%s=", name);
    append_name(out, text);
  } else if (cuda_matrix_column_get_int64(column, row, &number)) {
    g_string_append_printf(out, ",%s=%" G_GINT64_FORMAT, name, number);
  }
}

/* `entry` is the place in an array, or -1. */
static void append_number(GString *out, const GstCudaMatrixTextField *field, gint64 index,
                          gint64 entry) {
  const CudaMatrixColumn *column = &field->column;
  gchar digits[CM_DECIMAL_SIZE];
  const gchar *end = gst_cuda_matrix_put_number(digits, column, index);
  if (!end)
    return;
  append_name(out, field->name);
  if (entry >= 0)
    g_string_append_printf(out, "_%" G_GINT64_FORMAT, entry);
  g_string_append_len(g_string_append_c(out, '='), digits, end - digits);
  /* InfluxDB 1 has no unsigned type, so that is kept for what needs it. */
  if (column->type == CUDA_MATRIX_UINT64 && ((const guint64 *)column->values)[index] > G_MAXINT64)
    g_string_append_c(out, 'u');
  else if (column->type != CUDA_MATRIX_FLOAT64 && column->type != CUDA_MATRIX_FLOAT64_ARRAY)
    g_string_append_c(out, 'i');
  g_string_append_c(out, ',');
}

/* Each value is followed by a comma. The protocol has neither arrays nor absent values. */
static void append_field(GString *out, const GstCudaMatrixTextField *field, gint64 row) {
  const CudaMatrixColumn *column = &field->column;
  if (!cuda_matrix_column_has(column, row) || g_strv_contains(tags, field->name))
    return;
  if (column->type < CUDA_MATRIX_TEXT) {
    append_number(out, field, row, -1);
  } else if (column->type == CUDA_MATRIX_TEXT) {
    append_name(out, field->name);
    append_escaped(g_string_append(out, "=\""), cuda_matrix_column_get_string(column, row), "\"\\");
    g_string_append(out, "\",");
  } else {
    for (gint64 i = column->offsets[row]; i < column->offsets[row + 1]; i++)
      append_number(out, field, i, i - column->offsets[row]);
  }
}

/* How many lines before this one had its measurement and tags. */
static guint count_repeats(GHashTable *series, const gchar *key) {
  guint repeats = GPOINTER_TO_UINT(g_hash_table_lookup(series, key));
  g_hash_table_insert(series, g_strdup(key), GUINT_TO_POINTER(repeats + 1));
  return repeats;
}

static gint64 append_table(GString *out, const GstCudaMatrixRows *rows, gint64 time,
                           GHashTable *series) {
  CudaMatrixColumn columns[G_N_ELEMENTS(tags)];
  for (guint i = 0; tags[i]; i++)
    columns[i] = cuda_matrix_table_column(&rows->table, tags[i]);
  gint64 latest = time;
  for (gint64 row = 0; row < rows->table.n_rows; row++) {
    gsize start = out->len;
    g_string_append(out, gst_structure_get_name(rows->table.declaration));
    for (guint i = 0; tags[i]; i++)
      append_tag(out, tags[i], &columns[i], row);
    gint64 own_time = time + count_repeats(series, out->str + start);
    gsize fields = g_string_append_c(out, ' ')->len;
    for (guint i = 0; i < rows->n_fields; i++)
      append_field(out, &rows->fields[i], row);
    if (out->len == fields) { /* a point must have a value */
      g_string_truncate(out, start);
      continue;
    }
    g_string_append_printf(g_string_truncate(out, out->len - 1), " %" G_GINT64_FORMAT "\n",
                           own_time);
    latest = MAX(latest, own_time);
  }
  return latest;
}

gint64 gst_cuda_matrix_influx_append(GString *out, const GstCudaMatrixRows *tables, guint count,
                                     gint64 time) {
  g_autoptr(GHashTable) series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  gint64 latest = time;
  for (guint i = 0; i < count; i++) {
    gint64 own = append_table(out, &tables[i], time, series);
    latest = MAX(latest, own);
  }
  return latest;
}
