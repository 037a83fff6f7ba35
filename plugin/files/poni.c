#include "plugin/files/poni.h"

#include <string.h>

#include "plugin/files/text/lines.h"

enum { MAX_SIZE = 1 << 20, NEWEST_VERSION = 3, DEFAULT_ORIENTATION = 3 };

/* Between these, no product of lengths overflows or vanishes. */
#define SMALLEST 1e-30
#define LARGEST 1e30

typedef struct {
  GstCudaMatrixInput input;
  GHashTable *keys, *config; /* the lines, and the members of Detector_config; keys in lower case */
} Parser;

#define FAIL(parser, error, ...) gst_cuda_matrix_input_fail(&(parser)->input, error, __VA_ARGS__)

/* pyFAI's detectors that are flat and have equal pixels, by how their names begin. Its files leave
 * out the size of the pixels that have one here. The first match counts. */
static const struct {
  const gchar *name;
  gdouble pixel;
} detectors[] = {
    {"eiger", 75e-6},  {"pilatus4", 150e-6},  {"pilatus", 172e-6},   {"maxipix", 55e-6},
    {"lambda", 55e-6}, {"jungfrau1m", 75e-6}, {"jungfrau4m", 75e-6}, {"detector", 0},
    {"adsc", 0},       {"apex", 0},           {"basler", 0},         {"condor", 0},
    {"dexela", 0},     {"fairchild", 0},      {"frelon", 0},         {"hf", 0},
    {"mar", 0},        {"mythen", 0},         {"perkin", 0},         {"pixium", 0},
    {"quantum", 0},    {"raspberrypi", 0},    {"rayonix", 0},        {"titan", 0},
};

static void store(GHashTable *table, gchar *key, const gchar *value) {
  g_hash_table_insert(table, g_ascii_strdown(g_strstrip(key), -1), g_strstrip(g_strdup(value)));
}

/* As in pyFAI, which used to append each calibration, the last of a key counts. */
static gboolean read_keys(Parser *parser, GError **error) {
  GstCudaMatrixLines lines = {0};
  GstFlowReturn flow = GST_FLOW_ERROR;
  gboolean opened = gst_cuda_matrix_lines_open(&lines, &parser->input, error);
  while (opened && (flow = gst_cuda_matrix_lines_next(&lines, error)) == GST_FLOW_OK &&
         lines.at.offset <= MAX_SIZE) {
    g_autofree gchar *line = g_utf8_make_valid(lines.text->str, -1);
    line[strcspn(line, "#")] = 0;
    gchar *colon = strchr(line, ':');
    if (colon) {
      *colon = 0;
      store(parser->keys, line, colon + 1);
    }
  }
  gst_cuda_matrix_lines_clear(&lines);
  return flow == GST_FLOW_OK ? FAIL(parser, error, "a PONI file has at most 1 MiB")
                             : flow == GST_FLOW_EOS;
}

/* A JSON object, whose values may be flat arrays or objects. They are kept as text. */
static gboolean read_config(Parser *parser, GError **error) {
  const gchar *text = g_hash_table_lookup(parser->keys, "detector_config");
  if (!text || g_regex_match_simple("^{\\s*}$", text, 0, 0))
    return TRUE;
  g_autoptr(GRegex) member = g_regex_new("\\G(?:^{|(?!^),)\\s*\"([^\"]*)\"\\s*:\\s*"
                                         "(\"[^\"]*\"|\\[[^][]*]|{[^{}]*}|[\\w.+-]+)\\s*",
                                         0, 0, NULL);
  g_autoptr(GMatchInfo) match = NULL;
  gint end = 0;
  for (g_regex_match(member, text, 0, &match); g_match_info_matches(match);
       g_match_info_next(match, NULL)) {
    g_autofree gchar *key = g_match_info_fetch(match, 1), *value = g_match_info_fetch(match, 2);
    store(parser->config, key, value);
    g_match_info_fetch_pos(match, 0, NULL, &end);
  }
  return (end > 0 && g_str_equal(text + end, "}")) ||
         FAIL(parser, error, "its Detector_config is not the JSON object that pyFAI writes");
}

static gboolean is_nothing(const gchar *value) {
  return !value || !*value || g_str_equal(value, "null") || g_str_equal(value, "\"\"") ||
         g_ascii_strcasecmp(value, "none") == 0;
}

/* Leaves `number` as it is where the key has no value. */
static gboolean take_number(Parser *parser, GHashTable *table, const gchar *key, gdouble *number,
                            GError **error) {
  g_autofree gchar *lower = g_ascii_strdown(key, -1);
  const gchar *text = g_hash_table_lookup(table, lower);
  if (is_nothing(text))
    return TRUE;
  gchar *end;
  *number = g_ascii_strtod(text, &end);
  if (*end || !(fabs(*number) <= LARGEST))
    return FAIL(parser, error, "its %s is \"%s\", which is not a number of at most %g", key, text,
                LARGEST);
  *number = fabs(*number) < SMALLEST ? 0 : *number;
  return TRUE;
}

static gboolean read_placement(Parser *parser, CmPoni *poni, GError **error) {
  const struct {
    const gchar *key;
    gdouble *number, otherwise;
  } numbers[] = {{"Distance", &poni->distance, NAN},
                 {"Poni1", &poni->poni1, NAN},
                 {"Poni2", &poni->poni2, NAN},
                 {"Rot1", &poni->rot1, 0},
                 {"Rot2", &poni->rot2, 0},
                 {"Rot3", &poni->rot3, 0},
                 {"Wavelength", &poni->wavelength, 0}};
  for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++) {
    *numbers[i].number = numbers[i].otherwise;
    if ((i == 0 && !take_number(parser, parser->keys, "Dist", &poni->distance, error)) ||
        !take_number(parser, parser->keys, numbers[i].key, numbers[i].number, error))
      return FALSE;
    if (isnan(*numbers[i].number))
      return FAIL(parser, error, "it has no line \"%s: ...\", so it is not a whole PONI file",
                  numbers[i].key);
  }
  return (poni->distance > 0 && poni->wavelength >= 0) ||
         FAIL(parser, error, "its %s is not above 0",
              poni->distance > 0 ? "Wavelength" : "Distance");
}

static gboolean check_model(Parser *parser, GError **error) {
  static const gchar *const understood[] = {"pixel",       "pixel1", "pixel2",      "max_shape",
                                            "orientation", "sensor", "module_size", NULL};
  gdouble version = 1;
  if (!take_number(parser, parser->keys, "poni_version", &version, error))
    return FALSE;
  if (version > NEWEST_VERSION)
    return FAIL(parser, error, "it is of version %g, and only those up to %d are known", version,
                NEWEST_VERSION);
  if (!is_nothing(g_hash_table_lookup(parser->keys, "splinefile")) ||
      !is_nothing(g_hash_table_lookup(parser->config, "splinefile")))
    return FAIL(parser, error, "it asks for a distortion spline, which is not modelled");
  const gchar *parallax = g_hash_table_lookup(parser->keys, "parallax");
  if (!is_nothing(parallax) && g_ascii_strcasecmp(parallax, "false") != 0)
    return FAIL(parser, error, "it asks for the correction of parallax, which is not modelled");
  GHashTableIter members;
  gpointer key, value;
  for (g_hash_table_iter_init(&members, parser->config);
       g_hash_table_iter_next(&members, &key, &value);) {
    if (!g_strv_contains(understood, key) && !is_nothing(value))
      return FAIL(parser, error, "its Detector_config has \"%s\", which is not modelled",
                  (const gchar *)key);
  }
  return TRUE;
}

static gboolean find_detector(Parser *parser, gdouble *pixel, GError **error) {
  const gchar *name = g_hash_table_lookup(parser->keys, "detector");
  if (is_nothing(name))
    return TRUE;
  g_auto(GStrv) words = g_strsplit_set(name, " _", -1);
  g_autofree gchar *joined = g_strjoinv("", words);
  gboolean is_file = strpbrk(name, "./") != NULL;
  for (gsize i = 0; !is_file && i < G_N_ELEMENTS(detectors); i++) {
    if (g_ascii_strncasecmp(joined, detectors[i].name, strlen(detectors[i].name)) == 0) {
      *pixel = detectors[i].pixel;
      return TRUE;
    }
  }
  return FAIL(parser, error,
              "its detector \"%s\" is not known to be flat with equal pixels, and no other is "
              "modelled. If it is, write \"Detector: Detector\" and give the size of the pixels",
              name);
}

static gboolean read_pixels(Parser *parser, CmPoni *poni, GError **error) {
  gdouble pixel = 0;
  if (!find_detector(parser, &pixel, error) ||
      !take_number(parser, parser->config, "pixel", &pixel, error))
    return FALSE;
  poni->pixel1 = poni->pixel2 = pixel;
  return take_number(parser, parser->keys, "PixelSize1", &poni->pixel1, error) &&
         take_number(parser, parser->keys, "PixelSize2", &poni->pixel2, error) &&
         take_number(parser, parser->config, "pixel1", &poni->pixel1, error) &&
         take_number(parser, parser->config, "pixel2", &poni->pixel2, error) &&
         ((poni->pixel1 > 0 && poni->pixel2 > 0) ||
          FAIL(parser, error,
               "it gives no size of the pixels: pixel1 and pixel2 in Detector_config, or "
               "PixelSize1 and PixelSize2"));
}

static gboolean read_layout(Parser *parser, GstCudaMatrixPoniFile *file, GError **error) {
  gdouble orientation = 0;
  if (!take_number(parser, parser->config, "orientation", &orientation, error))
    return FALSE;
  if (orientation < 0 || orientation > 4 || orientation != floor(orientation))
    return FAIL(parser, error, "its orientation is %g, and not from 0 to 4", orientation);
  file->poni.orientation = orientation > 0 ? (gint)orientation : DEFAULT_ORIENTATION;
  const gchar *shape = g_hash_table_lookup(parser->config, "max_shape");
  if (is_nothing(shape))
    return TRUE;
  if (!g_regex_match_simple("^\\[\\s*[0-9]+\\s*,\\s*[0-9]+\\s*]$", shape, 0, 0))
    return FAIL(parser, error, "its max_shape is %s, and not [rows, columns]", shape);
  file->height = g_ascii_strtoll(shape + 1, NULL, 10);
  file->width = g_ascii_strtoll(strchr(shape, ',') + 1, NULL, 10);
  return TRUE;
}

gboolean gst_cuda_matrix_read_poni(const gchar *path, GstCudaMatrixPoniFile *file, GError **error) {
  g_autoptr(GHashTable) keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  g_autoptr(GHashTable) config = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  Parser parser = {.keys = keys, .config = config};
  *file = (GstCudaMatrixPoniFile){0};
  gboolean read = gst_cuda_matrix_input_open(&parser.input, path, -1, error) &&
                  read_keys(&parser, error) && read_config(&parser, error) &&
                  check_model(&parser, error) && read_placement(&parser, &file->poni, error) &&
                  read_pixels(&parser, &file->poni, error) && read_layout(&parser, file, error);
  gst_cuda_matrix_input_clear(&parser.input);
  return read;
}
