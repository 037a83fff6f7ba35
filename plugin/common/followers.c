#include "plugin/common/followers.h"

#define QUERY_NAME "GstCudaMatrixFollowers"

static guint followers_in(GstQuery *query) {
  guint followers = 0;
  gst_structure_get_uint(gst_query_get_structure(query), "followers", &followers);
  return followers;
}

GstCudaMatrixFollowers gst_cuda_matrix_followers_query(GstPad *source) {
  g_autoptr(GstQuery) query =
      gst_query_new_custom(GST_QUERY_CUSTOM, gst_structure_new_empty(QUERY_NAME));
  gst_pad_peer_query(source, query);
  return followers_in(query);
}

gboolean gst_cuda_matrix_followers_answer(GstQuery *query, GstCudaMatrixFollowers follower) {
  const GstStructure *structure = gst_query_get_structure(query);
  if (GST_QUERY_TYPE(query) != GST_QUERY_CUSTOM || !structure ||
      !gst_structure_has_name(structure, QUERY_NAME))
    return FALSE;
  gst_structure_set(gst_query_writable_structure(query), "followers", G_TYPE_UINT,
                    followers_in(query) | follower, NULL);
  return TRUE;
}
