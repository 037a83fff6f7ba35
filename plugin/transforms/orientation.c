#include "plugin/transforms/orientation.h"

void gst_cuda_matrix_orientation_clear(GstCudaMatrixOrientation *orientation) {
  g_free(orientation->stream_id);
  *orientation = (GstCudaMatrixOrientation){0};
}

static void see_stream(GstCudaMatrixOrientation *orientation, GstEvent *event) {
  const gchar *id;
  gst_event_parse_stream_start(event, &id);
  if (g_strcmp0(id, orientation->stream_id) != 0) {
    gst_cuda_matrix_orientation_clear(orientation);
    orientation->stream_id = g_strdup(id);
  }
}

/* A list replaces the last one of its scope, so one without an orientation withdraws it. */
static gboolean see_tags(GstCudaMatrixOrientation *orientation, GstEvent *event) {
  GstTagList *tags;
  GstVideoOrientationMethod method = GST_VIDEO_ORIENTATION_IDENTITY;
  gst_event_parse_tag(event, &tags);
  gboolean found = gst_video_orientation_from_tag(tags, &method);
  if (gst_tag_list_get_scope(tags) == GST_TAG_SCOPE_GLOBAL) {
    orientation->global = method;
  } else {
    orientation->has_stream_tag = found;
    orientation->stream = method;
  }
  return found;
}

gboolean gst_cuda_matrix_orientation_see(GstCudaMatrixOrientation *orientation, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START)
    see_stream(orientation, event);
  return GST_EVENT_TYPE(event) == GST_EVENT_TAG && see_tags(orientation, event);
}

GstVideoOrientationMethod
gst_cuda_matrix_orientation_get(const GstCudaMatrixOrientation *orientation) {
  return orientation->has_stream_tag ? orientation->stream : orientation->global;
}

GstEvent *gst_cuda_matrix_tag_upright(GstEvent *event) {
  GstTagList *tags;
  gst_event_parse_tag(event, &tags);
  tags = gst_tag_list_copy(tags);
  gst_tag_list_add(tags, GST_TAG_MERGE_REPLACE, GST_TAG_IMAGE_ORIENTATION, "rotate-0", NULL);
  GstEvent *upright = gst_event_new_tag(tags);
  gst_event_set_seqnum(upright, gst_event_get_seqnum(event));
  gst_event_unref(event);
  return upright;
}
