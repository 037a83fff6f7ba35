#include "plugin/memory/unchanged.h"

#include <gst/video/video.h>

enum { KINDS = GST_CUDA_MATRIX_UNCHANGED_VALUES + 1 };

typedef struct {
  GstMeta meta;
  guint since;
} Mark;

static gboolean init(GstMeta *meta, gpointer since, GstBuffer *frame) {
  ((Mark *)meta)->since = GPOINTER_TO_UINT(since);
  return TRUE;
}

static gboolean transform(GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type,
                          gpointer data) {
  return GST_META_TRANSFORM_IS_COPY(type) &&
         gst_buffer_add_meta(to, meta->info, GUINT_TO_POINTER(((Mark *)meta)->since));
}

static const GstMetaInfo *info_of(GstCudaMatrixUnchanged what) {
  static const gchar *const names[KINDS][2] = {
      {"GstMatrixSamePlacesMetaAPI", "GstMatrixSamePlacesMeta"},
      {"GstMatrixSameValuesMetaAPI", "GstMatrixSameValuesMeta"}};
  static const gchar *tags[KINDS][4] = {
      {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_ORIENTATION_STR},
      {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_ORIENTATION_STR,
       GST_META_TAG_VIDEO_COLORSPACE_STR}};
  static const GstMetaInfo *infos[KINDS];
  if (g_once_init_enter(&infos[what])) {
    const GstMetaInfo *known = gst_meta_get_info(names[what][1]);
    g_once_init_leave(
        &infos[what],
        known ? known
              : gst_meta_register(gst_meta_api_type_register(names[what][0], tags[what]),
                                  names[what][1], sizeof(Mark), init, NULL, transform));
  }
  return infos[what];
}

static Mark *mark_of(GstBuffer *frame, GstCudaMatrixUnchanged what) {
  return (Mark *)gst_buffer_get_meta(frame, info_of(what)->api);
}

void gst_cuda_matrix_unchanged_mark(GstBuffer *frame, guint table) {
  for (GstCudaMatrixUnchanged what = 0; what < (GstCudaMatrixUnchanged)KINDS; what++)
    if (!mark_of(frame, what))
      gst_buffer_add_meta(frame, info_of(what), GUINT_TO_POINTER(table));
}

guint gst_cuda_matrix_unchanged_since(GstBuffer *frame, GstCudaMatrixUnchanged what) {
  const Mark *mark = mark_of(frame, what);
  return mark ? mark->since : G_MAXUINT;
}

gboolean gst_cuda_matrix_unchanged_is_places(const GstMeta *meta) {
  return meta->info == info_of(GST_CUDA_MATRIX_UNCHANGED_PLACES);
}

void gst_cuda_matrix_unchanged_forget_places(GstBuffer *frame) {
  Mark *mark = mark_of(frame, GST_CUDA_MATRIX_UNCHANGED_PLACES);
  if (mark)
    gst_buffer_remove_meta(frame, &mark->meta);
}
