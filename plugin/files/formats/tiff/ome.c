#include "plugin/files/formats/tiff/ome.h"

#include <string.h>

#include "plugin/files/formats/keys.h"
#include "plugin/files/formats/tiff/xml.h"

enum { N_AXES = 3, MAX_COMPANION = 256 << 20, MAX_IMAGES = 1 << 17 };

typedef struct {
  GstCudaMatrixOme *ome;
  gchar *own_name, *own_id; /* of the file that was opened */
  gchar *companion;         /* the file that has the XML, where this one has only planes */
  const gchar *fault;
  /* The present image: its axes, the fastest first. */
  gchar order[N_AXES];
  gint64 sizes[N_AXES];
  gdouble increment;
  const gchar *unit;
  gboolean is_open;
} Parse;

static GstCudaMatrixOmeImage *last_image(const Parse *parse) {
  GArray *images = parse->ome->images;
  return &g_array_index(images, GstCudaMatrixOmeImage, images->len - 1);
}

static gint64 read_count(Parse *parse, GHashTable *attributes, const gchar *key, gint64 absent) {
  const gchar *text = g_hash_table_lookup(attributes, key);
  if (text && !g_ascii_string_to_signed(text, 10, 0, G_MAXINT32, &absent, NULL))
    parse->fault = "has a size or a place that is not a count";
  return absent;
}

static gint compare_ranges(gconstpointer a, gconstpointer b) {
  gint64 first = ((const GstCudaMatrixOmeRange *)a)->plane;
  gint64 second = ((const GstCudaMatrixOmeRange *)b)->plane;
  return (first > second) - (first < second);
}

static void finish_image(Parse *parse) {
  if (!parse->is_open)
    return;
  GstCudaMatrixOmeImage *image = last_image(parse);
  for (gint i = N_AXES; i-- > 0;)
    gst_cuda_matrix_tiff_series_add(&image->series, parse->order[i], parse->sizes[i]);
  image->interval =
      gst_cuda_matrix_tiff_series_interval(&image->series, parse->increment, parse->unit);
  g_array_sort(image->ranges, compare_ranges);
  parse->is_open = FALSE;
}

static void begin_image(Parse *parse, GHashTable *attributes) {
  const gchar *order = gst_cuda_matrix_keys_text(attributes, "DimensionOrder");
  finish_image(parse);
  if (strlen(order) != 2 + N_AXES || !g_str_has_prefix(order, "XY") || !strchr(order, 'C') ||
      !strchr(order, 'Z') || !strchr(order, 'T'))
    parse->fault = "has no valid DimensionOrder";
  if (parse->ome->images->len == MAX_IMAGES)
    parse->fault = "is past the limit of 131072 images";
  if (parse->fault)
    return;
  GstCudaMatrixOmeImage image = {.width = read_count(parse, attributes, "SizeX", 0),
                                 .height = read_count(parse, attributes, "SizeY", 0),
                                 .channel_names = g_ptr_array_new(),
                                 .ranges =
                                     g_array_new(FALSE, FALSE, sizeof(GstCudaMatrixOmeRange))};
  g_array_append_val(parse->ome->images, image);
  gdouble n_planes = 1;
  for (gint i = 0; i < N_AXES; i++) {
    gchar key[] = {'S', 'i', 'z', 'e', order[2 + i], '\0'};
    parse->order[i] = order[2 + i];
    parse->sizes[i] = MAX(read_count(parse, attributes, key, 1), 1);
    n_planes *= (gdouble)parse->sizes[i];
  }
  if (n_planes > G_MAXUINT32)
    parse->fault = "has more planes than any file holds";
  parse->increment = gst_cuda_matrix_keys_number(attributes, "TimeIncrement");
  parse->unit = g_string_chunk_insert_const(
      parse->ome->names, gst_cuda_matrix_keys_text(attributes, "TimeIncrementUnit"));
  parse->is_open = TRUE;
}

/* SizeC counts samples, of which a channel, and so a page, may have several. */
static void add_channel(Parse *parse, GHashTable *attributes) {
  GPtrArray *names = last_image(parse)->channel_names;
  gint64 n_samples = read_count(parse, attributes, "SamplesPerPixel", 1);
  for (gint i = 0; i < N_AXES && names->len == 0 && n_samples > 1; i++) {
    if (parse->order[i] == 'C')
      parse->sizes[i] = MAX(parse->sizes[i] / n_samples, 1);
  }
  const gchar *name = n_samples > 1 ? "" : gst_cuda_matrix_keys_text(attributes, "Name");
  g_ptr_array_add(names, g_string_chunk_insert_const(parse->ome->names, name));
}

/* Without a count, it is one plane where a page is named, and else all pages of its file. */
static void add_range(Parse *parse, GHashTable *attributes) {
  gint64 usual = g_hash_table_contains(attributes, "IFD") ? 1 : G_MAXUINT32;
  GstCudaMatrixOmeRange range = {.count =
                                     read_count(parse, attributes, "PlaneCount",
                                                read_count(parse, attributes, "NumPlanes", usual)),
                                 .page = read_count(parse, attributes, "IFD", 0)};
  for (gint i = N_AXES; i-- > 0;) {
    gchar key[] = {'F', 'i', 'r', 's', 't', parse->order[i], '\0'};
    gint64 place = read_count(parse, attributes, key, 0);
    if (place >= parse->sizes[i])
      return;
    range.plane = range.plane * parse->sizes[i] + place;
  }
  g_array_append_val(last_image(parse)->ranges, range);
}

static void name_file(const Parse *parse, const gchar *name) {
  GArray *ranges = last_image(parse)->ranges;
  if (ranges->len > 0)
    g_array_index(ranges, GstCudaMatrixOmeRange, ranges->len - 1).file =
        name ? g_string_chunk_insert_const(parse->ome->names, name) : NULL;
}

static void on_begin(gpointer user, const gchar *name, GHashTable *attributes) {
  Parse *parse = user;
  const gchar *file = g_hash_table_lookup(attributes, "FileName");
  if (g_str_equal(name, "OME") && !parse->own_id)
    parse->own_id = g_strdup(gst_cuda_matrix_keys_text(attributes, "UUID"));
  else if (g_str_equal(name, "BinaryOnly") && !parse->companion)
    parse->companion = g_strdup(g_hash_table_lookup(attributes, "MetadataFile"));
  else if (g_str_equal(name, "Pixels"))
    begin_image(parse, attributes);
  else if (parse->fault || !parse->is_open)
    return;
  else if (g_str_equal(name, "Channel"))
    add_channel(parse, attributes);
  else if (g_str_equal(name, "TiffData"))
    add_range(parse, attributes);
  else if (g_str_equal(name, "UUID"))
    name_file(parse, g_strcmp0(file, parse->own_name) == 0 ? NULL : file ? file : "");
}

/* A file that was renamed still knows itself by its UUID. */
static void on_text(gpointer user, const gchar *name, const gchar *text) {
  const Parse *parse = user;
  if (parse->is_open && g_str_equal(name, "UUID") && g_strcmp0(text, parse->own_id) == 0)
    name_file(parse, NULL);
}

static const GstCudaMatrixXmlHandler handler = {on_begin, on_text};

/* The XML of a set is a file of its own, or the description in one of its TIFF files. */
static gchar *read_xml(GstCudaMatrixInput *input, GError **error) {
  GstCudaMatrixTiff file;
  gsize size;
  const guint8 *bytes = gst_cuda_matrix_input_peek(input, 0, 1, &size, error);
  if (bytes && (*bytes == 'I' || *bytes == 'M')) {
    gboolean is_open = gst_cuda_matrix_tiff_open(&file, input, error);
    gchar *text = is_open ? gst_cuda_matrix_tiff_text(&file, TIFFTAG_IMAGEDESCRIPTION) : NULL;
    gst_cuda_matrix_tiff_clear(&file);
    return text || !is_open ? text : g_strdup("");
  }
  if (bytes && gst_cuda_matrix_input_size(input) > MAX_COMPANION) {
    gst_cuda_matrix_input_fail(input, error, "its XML is past the limit of 256 MiB");
    return NULL;
  }
  if (bytes)
    bytes = gst_cuda_matrix_input_peek(input, 0, MAX_COMPANION, &size, error);
  return bytes ? g_strndup((const gchar *)bytes, size) : NULL;
}

static gboolean parse_companion(Parse *parse, GstCudaMatrixReader *reader, GError **error) {
  g_autofree gchar *path = gst_cuda_matrix_input_sibling(&reader->input, parse->companion, error);
  GstCudaMatrixInput input;
  if (!path)
    return FALSE;
  g_autofree gchar *xml =
      gst_cuda_matrix_input_open(&input, path, -1, error) ? read_xml(&input, error) : NULL;
  gboolean ok = xml && gst_cuda_matrix_xml_parse(&input, xml, &handler, parse, error);
  gst_cuda_matrix_input_clear(&input);
  return ok;
}

static void clear_image(gpointer data) {
  GstCudaMatrixOmeImage *image = data;
  g_clear_pointer(&image->channel_names, g_ptr_array_unref);
  g_clear_pointer(&image->ranges, g_array_unref);
}

static GArray *new_images(void) {
  GArray *images = g_array_new(FALSE, FALSE, sizeof(GstCudaMatrixOmeImage));
  g_array_set_clear_func(images, clear_image);
  return images;
}

/* Where the XML names one file for all, or none, that is this one, whatever it is called now. */
static void adopt_only_file(GArray *images) {
  const gchar *only = NULL;
  for (gint pass = 0; pass < 2; pass++) {
    for (guint i = 0; i < images->len; i++) {
      GArray *ranges = g_array_index(images, GstCudaMatrixOmeImage, i).ranges;
      GstCudaMatrixOmeRange all = {.count = G_MAXUINT32};
      if (ranges->len == 0 && images->len == 1)
        g_array_append_val(ranges, all);
      for (guint j = 0; j < ranges->len; j++) {
        const gchar **file = &g_array_index(ranges, GstCudaMatrixOmeRange, j).file;
        if (pass == 0 && (!*file || (only && *file != only)))
          return;
        only = *file;
        *file = pass == 0 ? *file : NULL;
      }
    }
  }
}

static void keep_own_images(GstCudaMatrixOme *ome) {
  g_autoptr(GArray) all = ome->images;
  ome->images = new_images();
  adopt_only_file(all);
  for (guint i = 0; i < all->len; i++) {
    GstCudaMatrixOmeImage *image = &g_array_index(all, GstCudaMatrixOmeImage, i);
    for (guint j = 0; image->ranges && j < image->ranges->len; j++) {
      if (!g_array_index(image->ranges, GstCudaMatrixOmeRange, j).file) {
        g_array_append_vals(ome->images, image, 1);
        *image = (GstCudaMatrixOmeImage){0};
      }
    }
  }
}

gboolean gst_cuda_matrix_ome_read(GstCudaMatrixOme *ome, GstCudaMatrixReader *reader,
                                  const GstCudaMatrixTiff *file, GError **error) {
  g_autofree gchar *xml = gst_cuda_matrix_tiff_text(file, TIFFTAG_IMAGEDESCRIPTION);
  if (!xml || *g_strchug(xml) != '<' || !(strstr(xml, "<OME") || strstr(xml, ":OME ")))
    return TRUE;
  *ome = (GstCudaMatrixOme){new_images(), g_string_chunk_new(256)};
  Parse parse = {.ome = ome, .own_name = g_path_get_basename(reader->input.path)};
  gboolean ok = gst_cuda_matrix_xml_parse(&reader->input, xml, &handler, &parse, error) &&
                (!parse.companion || parse_companion(&parse, reader, error));
  finish_image(&parse);
  keep_own_images(ome);
  g_free(parse.own_name);
  g_free(parse.own_id);
  g_free(parse.companion);
  if (!parse.fault && ome->images->len == 0)
    parse.fault = "names no plane in this file";
  return ok && (!parse.fault ||
                GST_CUDA_MATRIX_READER_FAIL(reader, error, "its OME-XML %s", parse.fault));
}

void gst_cuda_matrix_ome_clear(GstCudaMatrixOme *ome) {
  g_clear_pointer(&ome->images, g_array_unref);
  g_clear_pointer(&ome->names, g_string_chunk_free);
}

const GstCudaMatrixOmeRange *gst_cuda_matrix_ome_find(const GstCudaMatrixOmeImage *image,
                                                      gint64 plane) {
  const GstCudaMatrixOmeRange *ranges = &g_array_index(image->ranges, GstCudaMatrixOmeRange, 0);
  guint low = 0, high = image->ranges->len;
  while (high - low > 1) {
    guint middle = low + (high - low) / 2;
    *(ranges[middle].plane <= plane ? &low : &high) = middle;
  }
  return plane >= ranges[low].plane && plane - ranges[low].plane < ranges[low].count ? &ranges[low]
                                                                                     : NULL;
}
