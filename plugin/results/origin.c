#include "plugin/results/origin.h"

#define META_NAME "GstMatrixOriginMeta"

static const GstMetaInfo *meta_info;

void gst_cuda_matrix_origin_register(void) {
  static const gchar *tags[] = {NULL};
  meta_info = gst_meta_get_info(META_NAME);
  if (!meta_info)
    meta_info = gst_meta_register_custom(META_NAME, tags, NULL, NULL, NULL);
}

static GstStructure *writable_fields(GstBuffer *frame) {
  GstMeta *meta = gst_buffer_get_meta(frame, meta_info->api);
  return gst_custom_meta_get_structure(
      (GstCustomMeta *)(meta ? meta : gst_buffer_add_meta(frame, meta_info, NULL)));
}

void gst_cuda_matrix_origin_set_file(GstBuffer *frame, const gchar *file) {
  g_autofree gchar *name = g_filename_display_name(file);
  gst_structure_set(writable_fields(frame), "file", G_TYPE_STRING, name, NULL);
}

void gst_cuda_matrix_origin_set_index(GstBuffer *frame, const gchar *axis, gint64 index) {
  gst_structure_set(writable_fields(frame), axis, G_TYPE_INT64, index, NULL);
}

const GstStructure *gst_cuda_matrix_origin_get(GstBuffer *frame) {
  GstCustomMeta *meta = (GstCustomMeta *)gst_buffer_get_meta(frame, meta_info->api);
  return meta ? gst_custom_meta_get_structure(meta) : NULL;
}
