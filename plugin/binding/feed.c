#include "plugin/binding/feed.h"

#include <string.h>

#include "plugin/binding/foreign.h"
#include "plugin/common/error.h"
#include "plugin/files/settings.h"
#include "plugin/memory/invalid.h"
#include "plugin/results/meta.h"
#include "plugin/results/origin.h"

/* A drain query would end at the first sink that answers it. Nobody answers this one. */
#define QUERY_DRAIN_ALL                                                                            \
  ((GstQueryType)GST_QUERY_MAKE_TYPE(4953, GST_QUERY_TYPE_DOWNSTREAM | GST_QUERY_TYPE_SERIALIZED))

/* Muxers drop frames that have no time. This is the rate that matrixfilesrc gives an array. */
enum { FRAME_RATE = GST_CUDA_MATRIX_DEFAULT_FRAMERATE };

static void begin(GstCudaMatrixFeed *self) {
  if (!self->has_begun)
    gst_pad_push_event(self->pad, gst_event_new_stream_start(PACKAGE));
  self->has_begun = TRUE;
}

static void send_segment(GstCudaMatrixFeed *self) {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  if (!self->has_segment)
    gst_pad_push_event(self->pad, gst_event_new_segment(&segment));
  self->has_segment = TRUE;
}

static gboolean is_like(const GstCudaMatrixFormat *format, const GstCudaMatrixFrames *frames) {
  const gchar *colours =
      format->kind == GST_CUDA_MATRIX_KIND_VIDEO ? format->video.finfo->name : NULL;
  return format->type == frames->type && format->width == frames->width &&
         format->height == frames->height && g_strcmp0(colours, frames->colours) == 0;
}

static gboolean send_caps(GstCudaMatrixFeed *self, const GstCudaMatrixFrames *frames,
                          GError **error) {
  gint width = (gint)frames->width, height = (gint)frames->height;
  g_autoptr(GstCaps) caps =
      frames->colours
          ? gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING, frames->colours, "width",
                                G_TYPE_INT, width, "height", G_TYPE_INT, height, "framerate",
                                GST_TYPE_FRACTION, FRAME_RATE, 1, NULL)
          : gst_cuda_matrix_caps_new(GST_CUDA_MATRIX_KIND_MATRIX, (CmType)frames->type, width,
                                     height, FRAME_RATE, 1);
  GstCudaMatrixFormat format;
  if (!gst_cuda_matrix_format_from_caps(&format, caps, error))
    return FALSE;
  GST_DEBUG_OBJECT(self->pad, "the arrays are %" GST_PTR_FORMAT, caps);
  self->format = format;
  gst_pad_push_event(self->pad, gst_event_new_caps(caps));
  return TRUE;
}

static void give_back(gpointer frames) {
  __atomic_sub_fetch(&((GstCudaMatrixFrames *)frames)->lent, 1, __ATOMIC_RELEASE);
}

static void add_layout(GstBuffer *buffer, const GstCudaMatrixFormat *format, gint64 row_stride) {
  gsize offsets[GST_VIDEO_MAX_PLANES] = {0};
  gint strides[GST_VIDEO_MAX_PLANES] = {(gint)row_stride};
  GstVideoFormat kind = format->kind == GST_CUDA_MATRIX_KIND_VIDEO ? format->video.finfo->format
                                                                   : GST_VIDEO_FORMAT_ENCODED;
  gst_buffer_add_video_meta_full(buffer, GST_VIDEO_FRAME_FLAG_NONE, kind, (guint)format->width,
                                 (guint)format->height, 1, offsets, strides);
}

static void add_place(GstBuffer *buffer, const GstCudaMatrixFrames *frames, gint64 place) {
  gint64 inner = 1;
  for (gint64 axis = 0; axis < frames->n_axes; axis++)
    inner *= frames->axes[axis];
  for (gint64 axis = 0; axis < frames->n_axes; axis++) {
    gchar name[32];
    g_snprintf(name, sizeof name, "axis_%d", (gint)axis);
    inner /= frames->axes[axis];
    gst_cuda_matrix_origin_set_index(buffer, name, place / inner % frames->axes[axis]);
  }
}

static void add_mask(GstBuffer *buffer, const GstCudaMatrixFormat *format, const guint8 *masks,
                     gint64 index) {
  gsize size = gst_cuda_matrix_bitmap_stride(format->width) * (gsize)format->height;
  g_auto(GstCudaMatrixInvalid) invalid = GST_CUDA_MATRIX_ALL_VALID;
  guint8 *bits = gst_cuda_matrix_bits_new(format->width, format->height);
  memcpy(bits, masks + (gsize)index * size, size);
  gst_cuda_matrix_bitmap_add_bits(&invalid.mask, bits, format->width, format->height);
  gst_cuda_matrix_invalid_attach(buffer, format, &invalid);
}

static GstBuffer *wrap(GstCudaMatrixFeed *self, GstCudaMatrixFrames *frames, GstCudaMatrixGpu *gpu,
                       gint64 index) {
  const GstCudaMatrixFormat *format = &self->format;
  guint8 *data = frames->data + index * frames->frame_stride;
  gsize size = (gsize)((frames->height - 1) * frames->row_stride +
                       frames->width * gst_cuda_matrix_cell_of(format, 0).size);
  GstBuffer *buffer = gst_buffer_new();
  __atomic_add_fetch(&frames->lent, 1, __ATOMIC_RELAXED);
  gst_buffer_append_memory(buffer,
                           gpu ? gst_cuda_matrix_gpu_wrap(gpu, data, size, give_back, frames)
                               : gst_memory_new_wrapped(GST_MEMORY_FLAG_READONLY, data, size, 0,
                                                        size, frames, give_back));
  guint64 number = (guint64)self->number++;
  GST_BUFFER_OFFSET(buffer) = number;
  GST_BUFFER_OFFSET_END(buffer) = number + 1;
  GST_BUFFER_PTS(buffer) = gst_util_uint64_scale_int(number, GST_SECOND, FRAME_RATE);
  GST_BUFFER_DURATION(buffer) =
      gst_util_uint64_scale_int(number + 1, GST_SECOND, FRAME_RATE) - GST_BUFFER_PTS(buffer);
  if (size != format->size || (gsize)frames->row_stride != format->stride)
    add_layout(buffer, format, frames->row_stride);
  add_place(buffer, frames, frames->place + index);
  if (frames->masks)
    add_mask(buffer, format, frames->masks, index);
  return buffer;
}

static GstFlowReturn push(GstCudaMatrixFeed *self, GstCudaMatrixFrames *frames,
                          GstCudaMatrixGpu *gpu) {
  if (frames->count <= 1)
    return frames->count ? gst_pad_push(self->pad, wrap(self, frames, gpu, 0)) : GST_FLOW_OK;
  GstBufferList *list = gst_buffer_list_new_sized((guint)frames->count);
  for (gint64 index = 0; index < frames->count; index++)
    gst_buffer_list_add(list, wrap(self, frames, gpu, index));
  return gst_pad_push_list(self->pad, list);
}

static GstFlowReturn push_array(GstCudaMatrixFeed *self, GstCudaMatrixFrames *frames,
                                GError **error) {
  GstCudaMatrixGpu *gpu =
      frames->gpu < 0 ? NULL : gst_cuda_matrix_gpu_get((gint)frames->gpu, error);
  if ((frames->gpu >= 0 && !(gpu && gst_cuda_matrix_gpu_await(gpu, error))) ||
      (!is_like(&self->format, frames) && !send_caps(self, frames, error)))
    return GST_FLOW_ERROR;
  send_segment(self);
  return push(self, frames, gpu);
}

static GstFlowReturn push_held(GstCudaMatrixFeed *self, GstSample *held) {
  GstBuffer *buffer = gst_buffer_copy(gst_sample_get_buffer(held));
  gint64 number;
  if (gst_cuda_matrix_meta_get_frame_number(buffer, &number)) {
    GST_BUFFER_OFFSET(buffer) = (guint64)number;
    GST_BUFFER_OFFSET_END(buffer) = (guint64)number + 1;
  }
  GstCustomMeta *records = gst_buffer_get_custom_meta(buffer, CUDA_MATRIX_META_NAME);
  if (records)
    gst_buffer_remove_meta(buffer, &records->meta);
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(self->pad);
  if (!caps || !gst_caps_is_equal(caps, gst_sample_get_caps(held)))
    gst_pad_push_event(self->pad, gst_event_new_caps(gst_sample_get_caps(held)));
  self->format = (GstCudaMatrixFormat){0};
  self->number++;
  send_segment(self);
  return gst_pad_push(self->pad, buffer);
}

gboolean gst_cuda_matrix_feed_push(GstCudaMatrixFeed *self, GstCudaMatrixFrames *frames,
                                   GError **error) {
  begin(self);
  GstFlowReturn flow =
      frames->held ? push_held(self, frames->held) : push_array(self, frames, error);
  if (*error)
    return FALSE;
  if (flow == GST_FLOW_OK || flow == GST_FLOW_EOS)
    return TRUE;
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(self->pad);
  g_autofree gchar *text = caps ? gst_caps_to_string(caps) : NULL;
  g_set_error(error, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED,
              "The elements refuse the frames (%s), which are %s", gst_flow_get_name(flow),
              GST_STR_NULL(text));
  return FALSE;
}

void gst_cuda_matrix_feed_drain(GstCudaMatrixFeed *self) {
  g_autoptr(GstQuery) query = gst_query_new_custom(QUERY_DRAIN_ALL, NULL);
  gst_pad_peer_query(self->pad, query);
}

void gst_cuda_matrix_feed_flush(GstCudaMatrixFeed *self) {
  gst_pad_push_event(self->pad, gst_event_new_flush_start());
  gst_pad_push_event(self->pad, gst_event_new_flush_stop(TRUE));
  self->has_segment = FALSE;
}

void gst_cuda_matrix_feed_end(GstCudaMatrixFeed *self) {
  begin(self);
  send_segment(self);
  gst_pad_push_event(self->pad, gst_event_new_eos());
}
