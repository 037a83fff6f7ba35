#include "plugin/results/text/value.h"

#include <math.h>
#include <string.h>

#include "plugin/results/reading.h"
#include "plugin/results/text/decimal.h"

/* Unicode's own line ends are legal in JSON, but some readers split lines at them. */
static gboolean needs_json_escape(gunichar character) {
  return character < ' ' || character == 0x85 || character == 0x2028 || character == 0x2029;
}

static void append_json_string(GString *out, const gchar *text) {
  g_string_append_c(out, '"');
  for (; *text; text = g_utf8_next_char(text)) {
    gunichar character = g_utf8_get_char(text);
    if (character == '"' || character == '\\')
      g_string_append_c(out, '\\');
    if (needs_json_escape(character))
      g_string_append_printf(out, "\\u%04x", character);
    else
      g_string_append_unichar(out, character);
  }
  g_string_append_c(out, '"');
}

static void append_csv_string(GString *out, const gchar *text) {
  /* Quotes do not stop a spreadsheet from running a cell as a formula; an apostrophe does. */
  gchar first = text[strspn(text, " \t\r\n")];
  g_string_append(out, first && strchr("=+-@", first) ? "\"'" : "\"");
  for (; *text; text++) {
    if (*text == '"')
      g_string_append_c(out, '"');
    g_string_append_c(out, *text);
  }
  g_string_append_c(out, '"');
}

static gboolean is_identifier(const gchar *text) {
  if (!g_ascii_isalpha(*text))
    return FALSE;
  while (g_ascii_isalnum(*text) || *text == '_')
    text++;
  return !*text;
}

void gst_cuda_matrix_text_append_string(GString *out, GstCudaMatrixTextFormat format,
                                        const gchar *text) {
  gboolean json = format == GST_CUDA_MATRIX_TEXT_JSONL;
  if (!is_identifier(text)) {
    g_autofree gchar *valid = g_utf8_make_valid(text, -1);
    (json ? append_json_string : append_csv_string)(out, valid);
  } else if (json) {
    g_string_append_c(out, '"');
    g_string_append(out, text);
    g_string_append_c(out, '"');
  } else {
    g_string_append(out, text);
  }
}

static void append_number(GString *out, CmType type, CmValue value, const gchar *missing) {
  if (type == CM_FLOAT64 && !isfinite(value.f)) {
    g_string_append(out, missing);
    return;
  }
  gchar text[CM_DECIMAL_SIZE];
  const gchar *end = type == CM_FLOAT64  ? cm_decimal_put_double(text, value.f)
                     : type == CM_UINT64 ? cm_decimal_put_unsigned(text, value.u)
                                         : cm_decimal_put_signed(text, value.i);
  g_string_append_len(out, text, end - text);
}

static gboolean append_array(GString *out, gboolean json, const GValue *value) {
  GstCudaMatrixNumbers numbers;
  if (!gst_cuda_matrix_numbers_map(&numbers, value))
    return FALSE;
  g_string_append(out, json ? "[" : "");
  for (gsize i = 0; i < numbers.count; i++) {
    if (i > 0)
      g_string_append_c(out, json ? ',' : ' ');
    append_number(out, numbers.type, numbers.values[i], json ? "null" : "nan");
  }
  g_string_append(out, json ? "]" : "");
  gst_cuda_matrix_numbers_clear(&numbers);
  return TRUE;
}

void gst_cuda_matrix_text_append_value(GString *out, GstCudaMatrixTextFormat format,
                                       const GValue *value) {
  gboolean json = format == GST_CUDA_MATRIX_TEXT_JSONL;
  const gchar *missing = json ? "null" : "";
  CmType type;
  CmValue number;
  if (!value) {
    g_string_append(out, missing);
  } else if (gst_cuda_matrix_value_number(value, &type, &number)) {
    append_number(out, type, number, missing);
  } else if (G_VALUE_HOLDS_STRING(value) && g_value_get_string(value)) {
    gst_cuda_matrix_text_append_string(out, format, g_value_get_string(value));
  } else if (G_VALUE_HOLDS_BOOLEAN(value)) {
    g_string_append(out, g_value_get_boolean(value) ? "true" : "false");
  } else if (!append_array(out, json, value)) {
    g_autofree gchar *text = gst_value_serialize(value);
    gst_cuda_matrix_text_append_string(out, format, text ? text : G_VALUE_TYPE_NAME(value));
  }
}
