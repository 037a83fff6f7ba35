#include "plugin/dectris/message.h"

#include "caps/fail.h"
#include "plugin/dectris/item.h"

/* Those of arrays are RFC 8746's, for little-endian cells and rows in order. */
enum {
  TAG_DATE = 0,
  TAG_MATRIX = 40,
  TAG_UINT8 = 64,
  TAG_UINT16 = 69,
  TAG_UINT32 = 70,
  TAG_SELF_DESCRIBED = 55799,
  TAG_COMPRESSED = 56500,
};

enum { LONGEST_TEXT = 256, MOST_CHANNELS_LISTED = 8 };

/* 136 years, so that times can be added. */
#define MOST_SECONDS G_MAXUINT32

#define MALFORMED(error, ...) GST_CUDA_MATRIX_FAIL(error, STREAM, DECODE, __VA_ARGS__)

static gchar *text_of(CborItem item) {
  if (item.kind != CBOR_ITEM_TEXT)
    return NULL;
  return g_utf8_make_valid((const gchar *)item.bytes, (gssize)MIN(item.number, LONGEST_TEXT));
}

/* Leaves `count` as it is where the field is absent. It is then needed, unless that is -1. */
static gboolean read_count(CborItem map, const gchar *key, gint64 *count, GError **error) {
  CborItem item = gst_cuda_matrix_cbor_get(map, key);
  if (item.kind == CBOR_ITEM_ABSENT)
    return *count == -1 || MALFORMED(error, "it has no %s", key);
  if (item.kind != CBOR_ITEM_UNSIGNED || item.number >= G_MAXINT64 - 1)
    return MALFORMED(error, "its %s is not a whole number below 2^63 - 2", key);
  *count = (gint64)item.number;
  return TRUE;
}

static gboolean read_time(CborItem map, const gchar *key, GstClockTime *time, GError **error) {
  CborItem ratio = gst_cuda_matrix_cbor_get(map, key);
  CborItem ticks = gst_cuda_matrix_cbor_at(ratio, 0), rate = gst_cuda_matrix_cbor_at(ratio, 1);
  *time = GST_CLOCK_TIME_NONE;
  if (ratio.kind == CBOR_ITEM_ABSENT)
    return TRUE;
  if (ticks.kind != CBOR_ITEM_UNSIGNED || rate.kind != CBOR_ITEM_UNSIGNED || rate.number == 0 ||
      ticks.number / rate.number > MOST_SECONDS)
    return MALFORMED(error, "its %s is not a time: two whole numbers whose ratio is below 2^32",
                     key);
  *time = gst_util_uint64_scale_round(ticks.number, GST_SECOND, rate.number);
  return TRUE;
}

static gboolean read_date(CborItem map, GstClockTime *time, GError **error) {
  CborItem item = gst_cuda_matrix_cbor_get(map, "series_date");
  g_autofree gchar *text = text_of(gst_cuda_matrix_cbor_untag(item, TAG_DATE));
  g_autoptr(GDateTime) date = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;
  gint64 seconds = date ? g_date_time_to_unix(date) : -1;
  *time = GST_CLOCK_TIME_NONE;
  if (seconds >= 0 && seconds <= MOST_SECONDS)
    *time =
        (guint64)seconds * GST_SECOND + (guint64)g_date_time_get_microsecond(date) * GST_USECOND;
  return date || item.kind == CBOR_ITEM_ABSENT ||
         MALFORMED(error, "its series_date is not a date with a time zone");
}

static gboolean read_shape(GstCudaMatrixShape *shape, CborItem sizes, CborItem cells,
                           const gchar *name, GError **error) {
  CborItem height = gst_cuda_matrix_cbor_at(sizes, 0), width = gst_cuda_matrix_cbor_at(sizes, 1);
  if (height.kind != CBOR_ITEM_UNSIGNED || width.kind != CBOR_ITEM_UNSIGNED || height.number == 0 ||
      width.number == 0 || gst_cuda_matrix_cbor_at(sizes, 2).kind != CBOR_ITEM_ABSENT)
    return MALFORMED(error, "its %s is not an array with a height and a width", name);
  if (cells.kind != CBOR_ITEM_TAG ||
      (cells.number != TAG_UINT8 && cells.number != TAG_UINT16 && cells.number != TAG_UINT32))
    return MALFORMED(error, "its %s is not of little-endian uint8, uint16 or uint32", name);
  CmType type = cells.number == TAG_UINT8    ? CM_UINT8
                : cells.number == TAG_UINT16 ? CM_UINT16
                                             : CM_UINT32;
  if (height.real * width.real * cm_type_size(type) > GST_CUDA_MATRIX_STREAM2_MAX_BYTES)
    return MALFORMED(error, "its %s of %.0fx%.0f cells is larger than 1 GiB", name, width.real,
                     height.real);
  *shape = (GstCudaMatrixShape){type, (gint64)width.number, (gint64)height.number};
  return TRUE;
}

static gboolean read_coding(Stream2Array *array, CborItem compressed, const gchar *name,
                            GError **error) {
  CborItem algorithm = gst_cuda_matrix_cbor_at(compressed, 0);
  CborItem modifier = gst_cuda_matrix_cbor_at(compressed, 1);
  gboolean shuffled = gst_cuda_matrix_cbor_is_text(algorithm, "bslz4");
  gint cell_size = cm_type_size(array->shape.type);
  if (!shuffled && !gst_cuda_matrix_cbor_is_text(algorithm, "lz4")) {
    g_autofree gchar *text = text_of(algorithm);
    return MALFORMED(error, "its %s is compressed with \"%s\", which is neither bslz4 nor lz4",
                     name, text ? text : "");
  }
  if (shuffled && (modifier.kind != CBOR_ITEM_UNSIGNED || modifier.number != (guint64)cell_size))
    return MALFORMED(error, "its %s is not shuffled in cells of its own %d bytes", name, cell_size);
  array->coding = (CmCoding){.encoding = shuffled ? CM_ENCODING_BSLZ4 : CM_ENCODING_LZ4,
                             .cell_size = cell_size,
                             .width = array->shape.width,
                             .height = array->shape.height};
  return TRUE;
}

static gboolean read_array(Stream2Array *array, CborItem item, const gchar *name, GError **error) {
  CborItem parts = gst_cuda_matrix_cbor_untag(item, TAG_MATRIX);
  CborItem cells = gst_cuda_matrix_cbor_at(parts, 1);
  if (!read_shape(&array->shape, gst_cuda_matrix_cbor_at(parts, 0), cells, name, error))
    return FALSE;
  CborItem bytes = gst_cuda_matrix_cbor_untag(cells, cells.number);
  CborItem compressed = gst_cuda_matrix_cbor_untag(bytes, TAG_COMPRESSED);
  array->is_encoded = compressed.kind != CBOR_ITEM_ABSENT;
  if (array->is_encoded) {
    if (!read_coding(array, compressed, name, error))
      return FALSE;
    bytes = gst_cuda_matrix_cbor_at(compressed, 2);
  }
  if (bytes.kind != CBOR_ITEM_BYTES || bytes.number == 0)
    return MALFORMED(error, "the cells of its %s are not one string of bytes", name);
  gsize needed = gst_cuda_matrix_shape_bytes(&array->shape);
  if (!array->is_encoded && bytes.number != needed)
    return MALFORMED(error, "its %s has %zu bytes, where its shape needs %zu", name,
                     (gsize)bytes.number, needed);
  array->bytes = bytes.bytes;
  array->size = bytes.number;
  return TRUE;
}

/* `channels` is a list of names, or a map from them. */
static gboolean name_channel(Stream2Message *self, CborItem channels, guint index, GError **error) {
  guint64 step = channels.kind == CBOR_ITEM_MAP ? 2 : 1;
  self->channel = text_of(gst_cuda_matrix_cbor_at(channels, index * step));
  if (self->channel)
    return TRUE;
  g_autoptr(GString) known = g_string_new(NULL);
  for (guint i = 0; i < MOST_CHANNELS_LISTED; i++) {
    g_autofree gchar *name = text_of(gst_cuda_matrix_cbor_at(channels, i * step));
    if (name)
      g_string_append_printf(known, "%s%u (%s)", known->len ? ", " : "", i, name);
  }
  return GST_CUDA_MATRIX_FAIL(error, RESOURCE, SETTINGS, "it has no channel %u; it has %s", index,
                              known->len ? known->str : "none");
}

static gboolean read_start(Stream2Message *self, CborItem map, guint channel, GError **error) {
  CborItem channels = gst_cuda_matrix_cbor_get(map, "channels");
  CborItem masks = gst_cuda_matrix_cbor_get(map, "pixel_mask");
  CborItem interval = gst_cuda_matrix_cbor_get(map, "frame_time");
  gboolean is_number = interval.kind == CBOR_ITEM_REAL || interval.kind == CBOR_ITEM_UNSIGNED;
  self->frame_time =
      is_number && interval.real > 1e-9 && interval.real < G_MAXINT ? interval.real : -1;
  self->n_images = self->saturation = -1;
  if (!read_count(map, "number_of_images", &self->n_images, error) ||
      !read_count(map, "saturation_value", &self->saturation, error) ||
      (channels.kind != CBOR_ITEM_ABSENT && !name_channel(self, channels, channel, error)))
    return FALSE;
  CborItem mask = self->channel ? gst_cuda_matrix_cbor_get(masks, self->channel) : (CborItem){0};
  if (mask.kind == CBOR_ITEM_TAG)
    return read_array(&self->array, mask, "pixel_mask", error);
  self->has_unreadable_mask = gst_cuda_matrix_cbor_at(masks, 0).kind != CBOR_ITEM_ABSENT;
  return TRUE;
}

static gboolean read_image(Stream2Message *self, CborItem map, guint channel,
                           const gchar *channel_name, GError **error) {
  CborItem data = gst_cuda_matrix_cbor_get(map, "data");
  if (!read_count(map, "image_id", &self->image_id, error))
    return FALSE;
  g_autofree gchar *name = g_strdup_printf("image %" G_GINT64_FORMAT, self->image_id);
  if (!channel_name && !name_channel(self, data, channel, error))
    return FALSE;
  channel_name = channel_name ? channel_name : self->channel;
  CborItem image = gst_cuda_matrix_cbor_get(data, channel_name);
  if (image.kind == CBOR_ITEM_ABSENT)
    return MALFORMED(error, "its %s lacks the channel %s", name, channel_name);
  return read_array(&self->array, image, name, error) && read_date(map, &self->date, error) &&
         read_time(map, "start_time", &self->start_time, error) &&
         read_time(map, "real_time", &self->exposure, error);
}

gboolean gst_cuda_matrix_stream2_parse(Stream2Message *self, const guint8 *bytes, gsize size,
                                       guint channel, const gchar *channel_name, GError **error) {
  CborItem map;
  *self = (Stream2Message){0};
  if (size > 0 && bytes[0] == '{')
    return GST_CUDA_MATRIX_FAIL(error, STREAM, WRONG_TYPE,
                                "it is JSON, as in the legacy stream. Set the format of the "
                                "detector's stream to cbor, and use port 31001");
  const gchar *why = gst_cuda_matrix_cbor_open(bytes, size, &map);
  if (why)
    return MALFORMED(error, "%s", why);
  if (map.kind == CBOR_ITEM_TAG)
    map = gst_cuda_matrix_cbor_untag(map, TAG_SELF_DESCRIBED);
  CborItem type = gst_cuda_matrix_cbor_get(map, "type");
  if (type.kind != CBOR_ITEM_TEXT)
    return MALFORMED(error, "it is not a map with a type");
  self->type = gst_cuda_matrix_cbor_is_text(type, "image")   ? STREAM2_IMAGE
               : gst_cuda_matrix_cbor_is_text(type, "start") ? STREAM2_START
               : gst_cuda_matrix_cbor_is_text(type, "end")   ? STREAM2_END
                                                             : STREAM2_OTHER;
  if (self->type == STREAM2_OTHER)
    return TRUE;
  self->unique_id = text_of(gst_cuda_matrix_cbor_get(map, "series_unique_id"));
  return read_count(map, "series_id", &self->series_id, error) &&
         (self->type != STREAM2_START || read_start(self, map, channel, error)) &&
         (self->type != STREAM2_IMAGE || read_image(self, map, channel, channel_name, error));
}

void gst_cuda_matrix_stream2_message_clear(Stream2Message *self) {
  g_clear_pointer(&self->unique_id, g_free);
  g_clear_pointer(&self->channel, g_free);
}
