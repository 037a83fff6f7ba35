#include "plugin/memory/metas.h"

#include "plugin/memory/invalid.h"

static gboolean outlasts_pixels(const GstMeta *meta) {
  if (gst_cuda_matrix_invalid_owns_meta(meta))
    return FALSE;
  const gchar *const *tags = gst_meta_api_type_get_tags(meta->info->api);
  return meta->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE || !tags || !tags[0] ||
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
