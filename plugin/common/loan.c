#include "plugin/common/loan.h"

typedef struct {
  GType keeper;
  gboolean found;
} Search;

static void search_behind(const GValue *item, gpointer data) {
  Search *search = data;
  search->found |= gst_cuda_matrix_pad_gets_loans(g_value_get_object(item), search->keeper);
}

gboolean gst_cuda_matrix_pad_gets_loans(GstPad *sink, GType keeper) {
  g_autoptr(GstPad) peer = gst_pad_get_peer(sink);
  g_autoptr(GstObject) owner = peer ? gst_pad_get_parent(peer) : NULL;
  if (!owner || G_TYPE_CHECK_INSTANCE_TYPE(owner, keeper) ||
      g_str_equal(G_OBJECT_TYPE_NAME(owner), "GstMatrixDecode"))
    return FALSE;
  if (g_str_equal(G_OBJECT_TYPE_NAME(owner), "GstAravis"))
    return TRUE;
  Search search = {.keeper = keeper};
  GstIterator *inputs = gst_pad_iterate_internal_links(peer);
  if (inputs) {
    gst_iterator_foreach(inputs, search_behind, &search);
    gst_iterator_free(inputs);
  }
  return search.found;
}
