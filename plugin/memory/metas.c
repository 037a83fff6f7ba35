#include "plugin/memory/metas.h"

#include "plugin/memory/analytics.h"
#include "plugin/memory/invalid.h"
#include "plugin/memory/unchanged.h"

static gboolean is_region(const GstMeta *meta) {
  return meta->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE;
}

static gboolean outlasts_pixels(const GstMeta *meta) {
  if (gst_cuda_matrix_invalid_owns_meta(meta))
    return FALSE;
  const gchar *const *tags = gst_meta_api_type_get_tags(meta->info->api);
  return is_region(meta) || gst_cuda_matrix_is_analytics_meta(meta) ||
         gst_cuda_matrix_unchanged_is_places(meta) || !tags || !tags[0] ||
         (!tags[1] && g_str_equal(tags[0], GST_META_TAG_VIDEO_STR));
}

void gst_cuda_matrix_copy_metas(GstBuffer *to, GstBuffer *from) {
  gst_buffer_copy_into(to, from, GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS, 0, (gsize)-1);
  GstMetaTransformCopy whole = {.size = (gsize)-1};
  gpointer position = NULL;
  for (GstMeta *meta; (meta = gst_buffer_iterate_meta(from, &position));) {
    const GstMetaInfo *info = meta->info;
    if (info->transform_func && info->api != GST_PARENT_BUFFER_META_API_TYPE &&
        outlasts_pixels(meta))
      info->transform_func(to, meta, from, _gst_meta_transform_copy, &whole);
  }
}

static gboolean drop_if_outdated(GstBuffer *buffer, GstMeta **meta, gpointer unused) {
  GType api = (*meta)->info->api;
  if (!outlasts_pixels(*meta) && !GST_META_FLAG_IS_SET(*meta, GST_META_FLAG_LOCKED) &&
      api != GST_VIDEO_META_API_TYPE && api != GST_PARENT_BUFFER_META_API_TYPE)
    *meta = NULL;
  return TRUE;
}

void gst_cuda_matrix_drop_outdated_metas(GstBuffer *buffer) {
  gst_buffer_foreach_meta(buffer, drop_if_outdated, NULL);
}

/* Detectors store a start before the frame's in the unsigned fields, so they are read as signed. */
static GstCudaMatrixBox box_of(const GstVideoRegionOfInterestMeta *region) {
  return (GstCudaMatrixBox){
      region->roi_type, region->id, (gint)region->x, (gint)region->y, region->w, region->h, 0};
}

void gst_cuda_matrix_list_boxes(GstBuffer *buffer, GArray *boxes) {
  gpointer position = NULL;
  for (GstMeta *meta; (meta = gst_buffer_iterate_meta(buffer, &position));) {
    if (is_region(meta)) {
      GstCudaMatrixBox box = box_of((GstVideoRegionOfInterestMeta *)meta);
      g_array_append_val(boxes, box);
    } else if (gst_cuda_matrix_is_analytics_meta(meta)) {
      gst_cuda_matrix_analytics_list(meta, boxes);
    }
  }
}

static void store_span(gint64 start, gint64 length, guint *to_start, guint *to_length) {
  *to_start = (guint)CLAMP(start, 0, G_MAXINT);
  *to_length = (guint)CLAMP(length + MIN(start, 0), 0, G_MAXUINT);
}

void gst_cuda_matrix_move_boxes(GstBuffer *buffer, GstCudaMatrixMoveBox move, gconstpointer data) {
  gst_cuda_matrix_unchanged_forget_places(buffer);
  GstMeta *analytics = NULL; /* a buffer has one at most */
  gpointer position = NULL;
  for (GstMeta *meta; (meta = gst_buffer_iterate_meta(buffer, &position));) {
    if (is_region(meta)) {
      GstVideoRegionOfInterestMeta *region = (GstVideoRegionOfInterestMeta *)meta;
      GstCudaMatrixBox box = box_of(region);
      move(&box, data);
      store_span(box.x, box.width, &region->x, &region->w);
      store_span(box.y, box.height, &region->y, &region->h);
    } else if (gst_cuda_matrix_is_analytics_meta(meta)) {
      analytics = meta;
    }
  }
  if (analytics)
    gst_cuda_matrix_analytics_move(buffer, analytics, move, data);
}
