#include "plugin/base/allocation.h"

#include "plugin/base/state.h"
#include "plugin/memory/memory.h"
#include "plugin/memory/pool.h"

typedef struct {
  GstBufferPool *pool;
  guint size, least, most;
} Offer;

/* Whether downstream would lose nothing if its frames came in our memory. */
static gboolean wants_plain_memory(GstQuery *query, GstBufferPool *pool) {
  g_autoptr(GstAllocator) allocator = NULL;
  if (gst_query_get_n_allocation_params(query) > 0)
    gst_query_parse_nth_allocation_param(query, 0, &allocator, NULL);
  GType type = pool ? G_OBJECT_TYPE(pool) : GST_TYPE_BUFFER_POOL;
  return (type == GST_TYPE_BUFFER_POOL || type == GST_TYPE_VIDEO_BUFFER_POOL) &&
         (!allocator || g_strcmp0(allocator->mem_type, GST_ALLOCATOR_SYSMEM) == 0);
}

/* The allocator is named too: many elements take it and leave the pool. */
static GstBufferPool *propose_pinned(GstCudaMatrixState *state, GstQuery *query, GstCaps *caps,
                                     const GstCudaMatrixFormat *format) {
  g_autoptr(GstAllocator) allocator = gst_cuda_matrix_allocator_new(state->device, state->stats);
  GstAllocationParams params = {0};
  if (gst_query_get_n_allocation_params(query) > 0) {
    gst_query_parse_nth_allocation_param(query, 0, NULL, &params);
    gst_query_set_nth_allocation_param(query, 0, allocator, &params);
  } else {
    gst_query_add_allocation_param(query, allocator, &params);
  }
  if (!gst_cuda_matrix_fits_a_pool(format))
    return NULL;
  GstBufferPool *pool = gst_cuda_matrix_pool_new(allocator);
  if (!gst_cuda_matrix_pool_configure(pool, caps, format, FALSE))
    gst_clear_object(&pool);
  return pool;
}

gboolean gst_cuda_matrix_propose_allocation(GstCudaMatrixBase *self, GstQuery *query) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  GstCudaMatrixFormat format;
  GstCaps *caps = NULL;
  gst_query_parse_allocation(query, &caps, NULL);
  if (!caps || !gst_cuda_matrix_format_from_caps(&format, caps, NULL))
    return FALSE;

  /* Where the same memory goes on, it is for downstream to say which metas can be read. */
  if (GST_CUDA_MATRIX_BASE_GET_CLASS(self)->passes_memory)
    gst_pad_peer_query(state->source, query);
  else
    gst_cuda_matrix_allow_layout_metas(query);
  Offer offer = {.size = (guint)format.size};
  gboolean offered = gst_query_get_n_allocation_pools(query) > 0;
  if (offered)
    gst_query_parse_nth_allocation_pool(query, 0, &offer.pool, &offer.size, &offer.least,
                                        &offer.most);
  if (state->device->backend->discrete && !format.cuda_memory &&
      wants_plain_memory(query, offer.pool)) {
    gst_clear_object(&offer.pool);
    offer.pool = propose_pinned(state, query, caps, &format);
    offer.size = MAX(offer.size, (guint)format.size);
    offer.most = 0;
  }
  offer.least += state->chosen.depth;
  if (offer.most > 0)
    offer.least = MIN(offer.least, offer.most);
  if (offered)
    gst_query_set_nth_allocation_pool(query, 0, offer.pool, offer.size, offer.least, offer.most);
  else if (gst_cuda_matrix_fits_a_pool(&format))
    gst_query_add_allocation_pool(query, offer.pool, offer.size, offer.least, offer.most);
  gst_clear_object(&offer.pool);
  return TRUE;
}
