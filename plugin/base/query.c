#include "plugin/base/query.h"

#include "plugin/base/allocation.h"
#include "plugin/base/output.h"
#include "plugin/base/state.h"
#include "plugin/device/context.h"

static gboolean answer_context(GstCudaMatrixBase *self, GstQuery *query) {
  const GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  GST_OBJECT_LOCK(self);
  g_autoptr(GstObject) context =
      state->device && state->device->context ? gst_object_ref(state->device->context) : NULL;
  GST_OBJECT_UNLOCK(self);
  return context && gst_cuda_matrix_context_answer(query, context);
}

/* No frame waits for another, so the least latency stays; the ring is room for more. */
static gboolean answer_latency(GstCudaMatrixBase *self, GstQuery *query) {
  const GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  GstClockTime least, most;
  gboolean live;
  if (!gst_pad_peer_query(state->sink, query))
    return FALSE;
  gst_query_parse_latency(query, &live, &least, &most);
  GST_OBJECT_LOCK(self);
  if (GST_CLOCK_TIME_IS_VALID(most) && state->chosen.depth > 1)
    most += state->chosen.depth * state->frame_duration;
  GST_OBJECT_UNLOCK(self);
  gst_query_set_latency(query, live, least, most);
  return TRUE;
}

static gboolean answer_caps(GstCudaMatrixBase *self, GstPad *pad, GstQuery *query) {
  GstCaps *filter;
  gst_query_parse_caps(query, &filter);
  g_autoptr(GstCaps) caps = gst_cuda_matrix_output_query_caps(self, pad, filter);
  gst_query_set_caps_result(query, caps);
  return TRUE;
}

static gboolean answer_followers(GstCudaMatrixBase *self, GstQuery *query) {
  const GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  GST_OBJECT_LOCK(self);
  /* One that has not started yet may turn out to use the GPU. */
  gboolean on_device = state->device ? state->device->backend->discrete
                                     : state->wanted.backend != GST_CUDA_MATRIX_BACKEND_CPU;
  GST_OBJECT_UNLOCK(self);
  if (!gst_cuda_matrix_followers_answer(query, on_device ? GST_CUDA_MATRIX_FOLLOWER_DEVICE : 0))
    return FALSE;
  if (GST_CUDA_MATRIX_BASE_GET_CLASS(self)->passes_memory)
    gst_pad_peer_query(state->source, query);
  return TRUE;
}

gboolean gst_cuda_matrix_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  GstCudaMatrixBase *self = (GstCudaMatrixBase *)parent;
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  GstQueryType type = GST_QUERY_TYPE(query);
  gboolean from_upstream = pad == state->sink;
  if (from_upstream && GST_QUERY_IS_SERIALIZED(query) && !gst_cuda_matrix_ring_drain(&state->ring))
    return FALSE;
  if (from_upstream && type == GST_QUERY_ALLOCATION)
    return gst_cuda_matrix_propose_allocation(self, query);
  if (from_upstream && type == GST_QUERY_CUSTOM && answer_followers(self, query))
    return FALSE;
  if (!from_upstream && type == GST_QUERY_LATENCY)
    return answer_latency(self, query);
  if (type == GST_QUERY_CAPS && !GST_CUDA_MATRIX_BASE_GET_CLASS(self)->passes_memory)
    return answer_caps(self, pad, query);
  return (type == GST_QUERY_CONTEXT && answer_context(self, query)) ||
         gst_pad_query_default(pad, parent, query);
}
