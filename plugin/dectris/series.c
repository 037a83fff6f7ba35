#include "plugin/dectris/series.h"

#include <string.h>

#include "cpu/codec.h"
#include "plugin/common/error.h"

/* As in a detector's files, the higher bits of a pixel mask only describe a pixel. */
enum { REJECTING_BYTES = 2 };

/* Of single images in a series. Its end gives the total. */
enum { MOST_WARNINGS = 10 };

#define WARN(self, ...) GST_CUDA_MATRIX_STREAM2_WARN((self)->source, __VA_ARGS__)
#define INT64 "%" G_GINT64_FORMAT

static void forget(Stream2Series *self) {
  g_free(self->unique_id);
  g_free(self->channel);
  gst_cuda_matrix_bitmap_clear(&self->mask);
  *self =
      (Stream2Series){.source = self->source, .counts = self->counts, .last_pts = self->last_pts};
}

void gst_cuda_matrix_stream2_series_reset(Stream2Series *self) {
  forget(self);
  *self = (Stream2Series){.source = self->source};
}

void gst_cuda_matrix_stream2_series_close(Stream2Series *self, const Stream2Message *message) {
  gboolean belongs =
      message->type != STREAM2_START && message->series_id == self->id &&
      (!message->unique_id || !self->unique_id || g_str_equal(message->unique_id, self->unique_id));
  if (!self->is_open || (belongs && message->type == STREAM2_IMAGE))
    return;
  gint64 expected = MAX(self->n_images, self->next_image);
  GST_DEBUG_OBJECT(self->source, "series " INT64 " ends", self->id);
  if (!belongs)
    WARN(self,
         "Series " INT64 " broke off after " INT64 " of " INT64
         " images, with no end: the detector "
         "has restarted or been armed again, and sends series " INT64,
         self->id, self->n_received, expected, message->series_id);
  else if (self->n_received < expected)
    WARN(self, "Series " INT64 " has ended with " INT64 " of its " INT64 " images", self->id,
         self->n_received, expected);
  self->counts.missing += (guint64)(expected - self->next_image);
  self->counts.series += belongs || self->n_received > 0;
  forget(self);
}

static gboolean read_mask(Stream2Series *self, const Stream2Array *array, GError **error) {
  gint64 width = array->shape.width, height = array->shape.height;
  gsize size = gst_cuda_matrix_shape_bytes(&array->shape);
  gint cell_size = cm_type_size(array->shape.type), last = MIN(cell_size, REJECTING_BYTES) - 1;
  g_autofree guint8 *decoded = array->is_encoded ? g_try_malloc(size) : NULL;
  CmStatus status;
  if (array->is_encoded && !decoded)
    return GST_CUDA_MATRIX_FAIL(error, RESOURCE, NO_SPACE_LEFT, "No memory for the pixel mask");
  if (decoded && !cm_decode_chunk(&array->coding, array->bytes, array->size, decoded, &status))
    return GST_CUDA_MATRIX_FAIL(error, STREAM, DECODE,
                                "The pixel_mask of series " INT64 " is damaged: %s", self->id,
                                status.text);
  const guint8 *cell = decoded ? decoded : array->bytes;
  guint8 *bits = gst_cuda_matrix_bits_new(width, height);
  for (gint64 y = 0; y < height; y++) {
    for (gint64 x = 0; x < width; x++, cell += cell_size) {
      if (cell[0] | cell[last])
        gst_cuda_matrix_bits_set(bits, width, x, y);
    }
  }
  gst_cuda_matrix_bitmap_add_bits(&self->mask, bits, (gint)width, (gint)height);
  self->mask_shape = array->shape;
  return TRUE;
}

gboolean gst_cuda_matrix_stream2_series_open(Stream2Series *self, const Stream2Message *message,
                                             GError **error) {
  if (self->is_open)
    return TRUE;
  self->is_open = TRUE;
  self->id = message->series_id;
  self->unique_id = g_strdup(message->unique_id);
  self->channel = g_strdup(message->channel);
  if (message->type == STREAM2_IMAGE) {
    WARN(self,
         "The start of series " INT64 " has not come, so its pixel mask and saturation value are "
         "unknown; only the pixels that the detector has flagged are left out",
         self->id);
    return TRUE;
  }
  self->n_images = message->n_images;
  self->saturation = message->saturation;
  self->frame_time = message->frame_time;
  GST_DEBUG_OBJECT(self->source,
                   "series " INT64 " starts: " INT64 " images of %s, saturation " INT64 ", %s mask",
                   self->id, self->n_images, GST_STR_NULL(self->channel), self->saturation,
                   message->array.bytes ? "a" : "no");
  if (message->has_unreadable_mask)
    WARN(self,
         "The pixel_mask of series " INT64 " has no array for this channel; only the pixels that "
         "the detector has flagged are left out",
         self->id);
  return !message->array.bytes || read_mask(self, &message->array, error);
}

/* Plain cells are copied, as they lie unaligned in the message. */
static GstBuffer *wrap(const Stream2Array *array, GBytes *message, GstCudaMatrixDecoder *decoder,
                       const gchar *name, GError **error) {
  if (array->is_encoded) {
    GstBuffer *bytes = gst_buffer_new_wrapped_full(
        GST_MEMORY_FLAG_READONLY, (gpointer)array->bytes, array->size, 0, array->size,
        g_bytes_ref(message), (GDestroyNotify)g_bytes_unref);
    return gst_cuda_matrix_decoder_seal(decoder, bytes, &array->coding, name, error);
  }
  guint8 *cells = NULL;
  GstBuffer *frame = gst_cuda_matrix_decoder_room(decoder, array->size, &cells, error);
  if (frame)
    memcpy(cells, array->bytes, array->size);
  return frame;
}

static void set_number(Stream2Series *self, GstBuffer *frame, gint64 id) {
  gint64 skipped = id - self->next_image;
  GST_BUFFER_OFFSET(frame) = (guint64)id;
  GST_BUFFER_OFFSET_END(frame) = (guint64)id + 1;
  if (skipped != 0 || self->n_received == 0)
    GST_BUFFER_FLAG_SET(frame, GST_BUFFER_FLAG_DISCONT);
  if (skipped != 0 && self->n_warnings++ < MOST_WARNINGS) {
    if (skipped < 0)
      WARN(self, "Image " INT64 " of series " INT64 " came out of order, after image " INT64, id,
           self->id, self->next_image - 1);
    else if (skipped == 1)
      WARN(self, "Image " INT64 " of series " INT64 " is missing", id - 1, self->id);
    else
      WARN(self, "Images " INT64 " to " INT64 " of series " INT64 " are missing", self->next_image,
           id - 1, self->id);
  }
  self->counts.missing += (guint64)MAX(skipped, 0);
  self->counts.out_of_order += skipped < 0;
  self->counts.frames++;
  self->next_image = MAX(self->next_image, id + 1);
  self->n_received++;
}

/* A series' first frame has the time of its arrival, and the rest keep the detector's intervals. */
static void set_times(Stream2Series *self, GstBuffer *frame, const Stream2Message *image) {
  static GstStaticCaps unix_clock = GST_STATIC_CAPS("timestamp/x-unix");
  GstClockTime pts = gst_element_get_current_running_time(self->source);
  pts = GST_CLOCK_TIME_IS_VALID(pts) ? MAX(pts, self->last_pts) : self->last_pts;
  if (GST_CLOCK_TIME_IS_VALID(image->start_time)) {
    if (self->n_received == 0)
      self->time_offset = GST_CLOCK_DIFF(image->start_time, pts);
    pts = (GstClockTime)MAX((gint64)(image->start_time + (guint64)self->time_offset), 0);
  }
  GST_BUFFER_PTS(frame) = pts;
  GST_BUFFER_DURATION(frame) = image->exposure;
  self->last_pts = MAX(self->last_pts, pts);
  if (GST_CLOCK_TIME_IS_VALID(image->start_time) && GST_CLOCK_TIME_IS_VALID(image->date)) {
    g_autoptr(GstCaps) clock = gst_static_caps_get(&unix_clock);
    gst_buffer_add_reference_timestamp_meta(frame, clock, image->date + image->start_time,
                                            image->exposure);
  }
}

/* The detector flags gaps and bad pixels with all ones. */
static void mark_invalid(const Stream2Series *self, GstBuffer *frame,
                         const GstCudaMatrixFormat *format) {
  GstCudaMatrixInvalid invalid = GST_CUDA_MATRIX_ALL_VALID;
  invalid.mask = self->mask;
  invalid.valid_max = (gdouble)(cm_type_greatest(format->type).u - 1);
  if (self->saturation > 0)
    gst_cuda_matrix_invalid_add_range(&invalid, -INFINITY, (gdouble)self->saturation);
  gst_cuda_matrix_invalid_attach(frame, format, &invalid);
}

GstBuffer *gst_cuda_matrix_stream2_series_frame(Stream2Series *self, const Stream2Message *image,
                                                GBytes *bytes, const GstCudaMatrixFormat *format,
                                                GstCudaMatrixDecoder *decoder, GError **error) {
  const GstCudaMatrixShape *mask = &self->mask_shape;
  g_autofree gchar *name =
      g_strdup_printf("Image " INT64 " of series " INT64, image->image_id, self->id);
  if (mask->width && (mask->width != format->width || mask->height != format->height)) {
    (void)GST_CUDA_MATRIX_FAIL(error, STREAM, FORMAT, "%s is %dx%d, but its pixel_mask is %dx%d",
                               name, format->width, format->height, (gint)mask->width,
                               (gint)mask->height);
    return NULL;
  }
  GstBuffer *frame = wrap(&image->array, bytes, decoder, name, error);
  if (!frame)
    return NULL;
  set_times(self, frame, image);
  set_number(self, frame, image->image_id);
  mark_invalid(self, frame, format);
  GST_LOG_OBJECT(self->source, "%s has %zu bytes", name, image->array.size);
  return frame;
}
