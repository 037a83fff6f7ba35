#include "caps/frame.h"

#include <string.h>

#include "caps/fail.h"
#include "caps/stride.h"

gsize gst_cuda_matrix_plane_span(const CmPlane *plane) {
  return (gsize)((plane->height - 1) * plane->stride + plane->width * plane->cell_size);
}

/* Cameras attach a video meta to mosaics too, but with no planes, and mostly with no stride. */
static const GstVideoMeta *layout_meta_of(const GstCudaMatrixFormat *format, GstBuffer *buffer) {
  const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
  return meta && (format->kind == GST_CUDA_MATRIX_KIND_VIDEO || meta->stride[0]) ? meta : NULL;
}

static gboolean check_meta(const GstCudaMatrixFormat *format, const GstVideoMeta *meta,
                           GError **error) {
  if (format->kind != GST_CUDA_MATRIX_KIND_VIDEO)
    return TRUE;
  if (meta->format != format->video.finfo->format)
    return GST_CUDA_MATRIX_FAIL(
        error, STREAM, FORMAT, "The buffer's video meta says %s, but the caps say %s",
        gst_video_format_to_string(meta->format), format->video.finfo->name);
  if (meta->n_planes < format->n_planes)
    return GST_CUDA_MATRIX_FAIL(error, STREAM, FORMAT,
                                "The buffer's video meta has %u planes, but the format has %u",
                                meta->n_planes, format->n_planes);
  return TRUE;
}

/* The part of the stored picture that is the frame. */
static gboolean find_window(const GstCudaMatrixFormat *format, GstBuffer *buffer,
                            const GstVideoMeta *meta, GstVideoRectangle *window, GError **error) {
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta(buffer);
  guint64 stored_width = meta ? meta->width : (guint)format->width;
  guint64 stored_height = meta ? meta->height : (guint)format->height;
  guint x = crop ? crop->x : 0, width = crop ? crop->width : (guint)format->width;
  guint y = crop ? crop->y : 0, height = crop ? crop->height : (guint)format->height;
  if (width == 0 || height == 0 || (guint64)x + width > MIN(stored_width, G_MAXINT) ||
      (guint64)y + height > MIN(stored_height, G_MAXINT))
    return GST_CUDA_MATRIX_FAIL(error, STREAM, FORMAT,
                                "The %s %ux%u at %u,%u, but the buffer holds a picture of "
                                "%" G_GUINT64_FORMAT "x%" G_GUINT64_FORMAT,
                                crop ? "crop meta asks for" : "caps ask for", width, height, x, y,
                                stored_width, stored_height);
  *window = (GstVideoRectangle){(gint)x, (gint)y, (gint)width, (gint)height};
  return TRUE;
}

/* Without a meta, the first plane has its stride already. */
static gboolean locate_plane(GstCudaMatrixFrame *frame, guint index, const GstVideoMeta *meta,
                             const GstVideoRectangle *window, gsize size, GError **error) {
  const GstCudaMatrixFormat *format = frame->format;
  GstCudaMatrixCell cell = gst_cuda_matrix_cell_of(format, index);
  CmPlane *plane = &frame->planes[index];
  gsize start = meta ? meta->offset[index] : format->video.offset[index];
  if (meta || index)
    plane->stride = meta ? meta->stride[index] : format->video.stride[index];
  if (index == 0 && cell.x_shift)
    frame->odd_start = window->x & 1;
  plane->cell_size = cell.size;
  plane->width = gst_cuda_matrix_cells_in((gint64)window->w + frame->odd_start, cell.x_shift);
  plane->height = gst_cuda_matrix_cells_in(window->h, cell.y_shift);

  gint64 left = (gint64)(window->x >> cell.x_shift) * cell.size;
  gint64 row_end = left + plane->width * cell.size;
  if (plane->stride < row_end)
    return GST_CUDA_MATRIX_FAIL(error, STREAM, FORMAT,
                                "Plane %u has a stride of %" G_GINT64_FORMAT
                                " bytes, but its rows need %" G_GINT64_FORMAT,
                                index, plane->stride, row_end);
  gsize inset = (gsize)((window->y >> cell.y_shift) * plane->stride + left);
  gsize end = MIN(start, G_MAXSSIZE) + inset + gst_cuda_matrix_plane_span(plane);
  if (end > size)
    return GST_CUDA_MATRIX_FAIL(
        error, STREAM, FORMAT,
        "The buffer has %zu bytes, but plane %u of its %dx%d frame needs %zu: it "
        "is too short",
        size, index, window->w, window->h, end);
  frame->offsets[index] = start + inset;
  return TRUE;
}

gboolean gst_cuda_matrix_frame_locate(GstCudaMatrixFrame *frame, const GstCudaMatrixFormat *format,
                                      GstBuffer *buffer, GError **error) {
  const GstVideoMeta *meta = layout_meta_of(format, buffer);
  gsize size = gst_buffer_get_size(buffer), stride = 0;
  GstVideoRectangle window;
  if (!(meta ? check_meta(format, meta, error)
             : gst_cuda_matrix_find_stride(format, buffer, &stride, error)) ||
      !find_window(format, buffer, meta, &window, error))
    return FALSE;
  *frame = (GstCudaMatrixFrame){
      .format = format, .x = window.x, .y = window.y, .width = window.w, .height = window.h};
  frame->planes[0].stride = (gint64)stride;
  for (guint p = 0; p < format->n_planes; p++) {
    if (!locate_plane(frame, p, meta, &window, size, error))
      return FALSE;
  }
  return TRUE;
}

guint gst_cuda_matrix_planes_of(const GstCudaMatrixFormat *format, guint component,
                                GError **error) {
  gboolean video = format->kind == GST_CUDA_MATRIX_KIND_VIDEO;
  if (component < format->n_components)
    return 1u << (video ? format->video.finfo->plane[component] : 0);
  g_set_error(error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
              "There is no component %u: a frame of %s has %u, counted from 0", component,
              video ? format->video.finfo->name : cm_type_name(format->type), format->n_components);
  return 0;
}

/* GStreamer's table is wrong for two families, which its own converters read without it: it has V
 * of P010 and its kin one byte after U, and U and V of VYUY exchanged. */
static guint offset_in_cell(const GstVideoFormatInfo *info, guint component) {
  if (info->format == GST_VIDEO_FORMAT_VYUY && component != GST_VIDEO_COMP_Y)
    return component == GST_VIDEO_COMP_U ? 2 : 0;
  return info->bits > 8 ? GST_ROUND_UP_2(info->poffset[component]) : info->poffset[component];
}

CmView gst_cuda_matrix_frame_view(const GstCudaMatrixFrame *frame, guint component) {
  const GstCudaMatrixFormat *format = frame->format;
  CmView view = cm_view_packed(frame->planes[0].data, format->type, frame->width, frame->height);
  view.stride = frame->planes[0].stride;
  view.swapped = format->swapped;
  if (format->kind != GST_CUDA_MATRIX_KIND_VIDEO)
    return view;

  const GstVideoFormatInfo *info = format->video.finfo;
  const CmPlane *plane = &frame->planes[info->plane[component]];
  view.step = info->pixel_stride[component];
  gsize skipped = component == 0 ? frame->odd_start * (gsize)view.step : 0;
  view.data = (guint8 *)plane->data + offset_in_cell(info, component) + skipped;
  view.stride = plane->stride;
  view.width = gst_cuda_matrix_cells_in(frame->width, info->w_sub[component]);
  view.height = plane->height;
  view.shift = (int)info->shift[component];
  return view;
}

gboolean gst_cuda_matrix_frame_is_aligned(const GstCudaMatrixFrame *frame, guint plane,
                                          guintptr address) {
  guintptr sample = (guintptr)cm_type_size(frame->format->type);
  return (address | (guintptr)frame->planes[plane].stride) % sample == 0;
}

static gboolean realign(CmPlane *plane, gpointer *copy, GstMapFlags flags, GError **error) {
  if (flags & GST_MAP_WRITE)
    return GST_CUDA_MATRIX_FAIL(error, STREAM, FORMAT,
                                "Cannot write to a buffer whose samples are not aligned");
  gsize row = (gsize)(plane->width * plane->cell_size);
  guint8 *rows = *copy = g_try_malloc_n((gsize)plane->height, row);
  if (!rows)
    return GST_CUDA_MATRIX_FAIL(error, RESOURCE, NO_SPACE_LEFT,
                                "Out of memory for an aligned copy of the frame");
  for (gint64 y = 0; y < plane->height; y++)
    memcpy(rows + (gsize)y * row, (guint8 *)plane->data + y * plane->stride, row);
  plane->data = rows;
  plane->stride = (gint64)row;
  return TRUE;
}

static gboolean map_plane(GstCudaMatrixFrame *frame, guint index, GstMapFlags flags,
                          GstCudaMatrixMapping *mapping, GError **error) {
  CmPlane *plane = &frame->planes[index];
  GstMapInfo *map = &mapping->maps[mapping->n_maps];
  /* The search counts bytes in 32 bits, so one memory, which can be larger, is not searched. */
  gboolean whole = gst_buffer_n_memory(mapping->buffer) == 1;
  guint first = 0, count = 1;
  gsize skip = frame->offsets[index];
  if (whole && mapping->n_maps == 1) {
    plane->data = mapping->maps[0].data + skip;
  } else if ((whole ||
              gst_buffer_find_memory(mapping->buffer, frame->offsets[index],
                                     gst_cuda_matrix_plane_span(plane), &first, &count, &skip)) &&
             gst_buffer_map_range(mapping->buffer, first, (gint)count, map, flags)) {
    mapping->n_maps++;
    plane->data = map->data + skip;
  } else {
    return gst_cuda_matrix_fail_to_map(error);
  }
  return gst_cuda_matrix_frame_is_aligned(frame, index, (guintptr)plane->data) ||
         realign(plane, &mapping->copies[index], flags, error);
}

gboolean gst_cuda_matrix_frame_map(GstCudaMatrixFrame *frame, GstBuffer *buffer, guint planes,
                                   GstMapFlags flags, GstCudaMatrixMapping *mapping,
                                   GError **error) {
  *mapping = (GstCudaMatrixMapping){.buffer = buffer};
  for (guint p = 0; p < frame->format->n_planes; p++) {
    if ((planes >> p & 1) && !map_plane(frame, p, flags, mapping, error)) {
      gst_cuda_matrix_mapping_clear(mapping);
      return FALSE;
    }
  }
  return TRUE;
}

void gst_cuda_matrix_mapping_clear(GstCudaMatrixMapping *mapping) {
  while (mapping->n_maps > 0)
    gst_buffer_unmap(mapping->buffer, &mapping->maps[--mapping->n_maps]);
  for (guint p = 0; p < CM_MAX_PLANES; p++)
    g_clear_pointer(&mapping->copies[p], g_free);
}

gboolean gst_cuda_matrix_map_component(const GstCudaMatrixFormat *format, GstBuffer *buffer,
                                       guint component, CmView *view, GstCudaMatrixMapping *mapping,
                                       GError **error) {
  GstCudaMatrixFrame frame;
  if (!gst_cuda_matrix_frame_locate(&frame, format, buffer, error))
    return FALSE;
  guint planes = gst_cuda_matrix_planes_of(format, component, error);
  if (!planes || !gst_cuda_matrix_frame_map(&frame, buffer, planes, GST_MAP_READ, mapping, error))
    return FALSE;
  *view = gst_cuda_matrix_frame_view(&frame, component);
  return TRUE;
}

void gst_cuda_matrix_allow_layout_metas(GstQuery *allocation) {
  gst_query_add_allocation_meta(allocation, GST_VIDEO_META_API_TYPE, NULL);
  gst_query_add_allocation_meta(allocation, GST_VIDEO_CROP_META_API_TYPE, NULL);
}

gboolean gst_cuda_matrix_is_placeholder(GstBuffer *buffer) {
  return GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_GAP) && gst_buffer_get_size(buffer) == 0;
}

gint64 gst_cuda_matrix_source_number(GstBuffer *buffer, gint64 counted) {
  guint64 offset = GST_BUFFER_OFFSET(buffer);
  return offset < G_MAXINT64 && GST_BUFFER_OFFSET_END(buffer) == offset + 1 ? (gint64)offset
                                                                            : counted;
}
