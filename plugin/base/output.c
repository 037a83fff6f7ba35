#include "plugin/base/output.h"
#include "plugin/common/pad.h"

#include "plugin/base/state.h"
#include "plugin/device/interop.h"
#include "plugin/memory/memory.h"
#include "plugin/memory/pool.h"

static gboolean is_cuda(const GstCaps *caps, guint index) {
  const GstCapsFeatures *features = gst_caps_get_features(caps, index);
  return gst_caps_features_is_any(features) ||
         gst_caps_features_contains(features, GST_CUDA_MATRIX_CUDA_FEATURE);
}

/* Takes caps, and returns them in CUDA memory or in the system's. */
static GstCaps *in_memory(GstCaps *caps, gboolean cuda) {
  caps = gst_caps_make_writable(caps);
  for (guint i = 0; i < gst_caps_get_size(caps); i++)
    gst_caps_set_features(caps, i,
                          cuda ? gst_caps_features_new(GST_CUDA_MATRIX_CUDA_FEATURE, NULL) : NULL);
  return caps;
}

static GstCaps *only(const GstCaps *caps, gboolean cuda) {
  GstCaps *chosen = gst_caps_new_empty();
  for (guint i = 0; i < gst_caps_get_size(caps); i++) {
    if (is_cuda(caps, i) == cuda)
      gst_caps_append_structure(chosen, gst_structure_copy(gst_caps_get_structure(caps, i)));
  }
  return gst_cuda_matrix_caps_without_stride(chosen);
}

static GstCaps *fitting(GstPad *pad, GstCaps *given) {
  g_autoptr(GstCaps) caps = given;
  g_autoptr(GstCaps) allowed = gst_pad_get_pad_template_caps(pad);
  return gst_caps_intersect_full(caps, allowed, GST_CAPS_INTERSECT_FIRST);
}

static gboolean may_use_cuda(GstCudaMatrixBase *self) {
  const GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  GST_OBJECT_LOCK(self);
  gboolean may = state->device ? state->device->context != NULL
                               : state->wanted.backend != GST_CUDA_MATRIX_BACKEND_CPU;
  GST_OBJECT_UNLOCK(self);
  return may;
}

/* CUDA memory in gives either kind out, but on the CPU only system memory, as system memory does.
 */
static GstCaps *across(GstCudaMatrixBase *self, GstPadDirection direction, const GstCaps *caps) {
  const GstCudaMatrixBaseClass *klass = GST_CUDA_MATRIX_BASE_GET_CLASS(self);
  g_autoptr(GstCaps) cuda = only(caps, TRUE);
  g_autoptr(GstCaps) system = only(caps, FALSE);
  g_autoptr(GstCaps) of_cuda = klass->other_caps(self, direction, cuda);
  GstCaps *of_system = klass->other_caps(self, direction, system);
  gboolean on_gpu = may_use_cuda(self);
  GstCaps *in_cuda = on_gpu ? in_memory(gst_caps_ref(of_cuda), TRUE) : gst_caps_new_empty();
  if (direction == GST_PAD_SINK)
    return gst_caps_merge(gst_caps_merge(in_cuda, gst_caps_ref(of_cuda)), of_system);
  in_cuda = gst_caps_merge(in_cuda, in_memory(gst_caps_ref(of_system), TRUE));
  return on_gpu ? gst_caps_merge(in_cuda, of_system) : gst_caps_merge(of_system, in_cuda);
}

GstCaps *gst_cuda_matrix_output_query_caps(GstCudaMatrixBase *self, GstPad *pad, GstCaps *filter) {
  const GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  GstPad *other = pad == state->sink ? state->source : state->sink;
  g_autoptr(GstCaps) possible = gst_pad_get_pad_template_caps(other);
  g_autoptr(GstCaps) peer = fitting(other, gst_pad_peer_query_caps(other, possible));
  g_autoptr(GstCaps) caps = fitting(pad, across(self, GST_PAD_DIRECTION(other), peer));
  return filter ? gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST)
                : g_steal_pointer(&caps);
}

GstCaps *gst_cuda_matrix_input_caps(GstCudaMatrixBase *self) {
  const GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  const GstCudaMatrixFormat *cropped = &state->cropped;
  gboolean whole = cropped->width == state->format.width && cropped->height == state->format.height;
  GstCaps *caps = whole ? gst_caps_ref(state->caps)
                        : gst_cuda_matrix_caps_resized(state->caps, &state->format, cropped->width,
                                                       cropped->height);
  return in_memory(gst_cuda_matrix_caps_without_stride(caps), FALSE);
}

static GstCaps *choose_caps(GstCudaMatrixState *state, GstCaps *options, GError **error) {
  g_autoptr(GstCaps) offered = gst_caps_ref(options);
  if (state->format.cuda_memory && state->device->context)
    offered = gst_caps_merge(fitting(state->source, in_memory(gst_caps_ref(options), TRUE)),
                             g_steal_pointer(&offered));
  g_autoptr(GstCaps) accepted = gst_pad_peer_query_caps(state->source, offered);
  g_autoptr(GstCaps) common = gst_caps_intersect_full(offered, accepted, GST_CAPS_INTERSECT_FIRST);
  if (!gst_caps_is_empty(common))
    return gst_caps_fixate(g_steal_pointer(&common));
  g_autofree gchar *text = gst_caps_to_string(offered);
  g_set_error(error, GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION,
              "Downstream accepts none of what can be made of these frames: %s", text);
  return NULL;
}

/* Downstream's pool, if it works and can never make us wait. */
static GstBufferPool *offered_pool(GstQuery *query, GstCaps *caps,
                                   const GstCudaMatrixOutput *output) {
  g_autoptr(GstBufferPool) pool = NULL;
  guint most = 0;
  if (gst_query_get_n_allocation_pools(query) > 0)
    gst_query_parse_nth_allocation_pool(query, 0, &pool, NULL, NULL, &most);
  gboolean usable =
      pool && most == 0 && !gst_buffer_pool_is_active(pool) &&
      gst_cuda_matrix_pool_configure(pool, caps, &output->format, output->reads_video_meta) &&
      gst_buffer_pool_set_active(pool, TRUE);
  return usable ? g_steal_pointer(&pool) : NULL;
}

static gboolean find_pool(GstCudaMatrixOutput *output, GstCudaMatrixState *state, GstCaps *caps) {
  g_autoptr(GstQuery) query = gst_query_new_allocation(caps, TRUE);
  gst_pad_peer_query(state->source, query);
  output->reads_video_meta = output->format.cuda_memory ||
                             gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  if (state->device->backend->discrete)
    output->allocator = gst_cuda_matrix_allocator_new(state->device, state->stats);
  if (!gst_cuda_matrix_fits_a_pool(&output->format))
    return TRUE;
  output->pool = output->allocator ? NULL : offered_pool(query, caps, output);
  if (output->pool)
    return TRUE;
  output->pool = output->format.cuda_memory
                     ? gst_cuda_matrix_interop_pool_new(state->device->context)
                     : gst_cuda_matrix_pool_new(output->allocator);
  return gst_cuda_matrix_pool_configure(output->pool, caps, &output->format,
                                        output->reads_video_meta) &&
         gst_buffer_pool_set_active(output->pool, TRUE);
}

static void fail_to_allocate(const GstCudaMatrixOutput *output, GError **error) {
  g_set_error(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT,
              "No memory for an output frame of %zu bytes", output->format.size);
}

GstFlowReturn gst_cuda_matrix_output_settle(GstCudaMatrixOutput *output, GstCudaMatrixBase *self,
                                            GstCaps *options, GError **error) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  gst_cuda_matrix_output_clear(output);
  g_autoptr(GstCaps) caps = choose_caps(state, options, error);
  if (!caps || !gst_cuda_matrix_format_from_caps(&output->format, caps, error))
    return GST_FLOW_NOT_NEGOTIATED;
  g_autoptr(GstCaps) current = gst_pad_get_current_caps(state->source);
  if ((!current || !gst_caps_is_equal(current, caps)) && !gst_pad_set_caps(state->source, caps))
    return gst_cuda_matrix_pad_is_flushing(state->source) ? GST_FLOW_FLUSHING
                                                          : GST_FLOW_NOT_NEGOTIATED;
  if (!find_pool(output, state, caps)) {
    fail_to_allocate(output, error);
    return GST_FLOW_ERROR;
  }
  output->options = gst_caps_ref(options);
  return GST_FLOW_OK;
}

/* The system's allocator aborts where it has no memory, so a new size is tried first. */
static gboolean has_room(GstCudaMatrixOutput *output) {
  if (!output->size_was_tried && !output->allocator) {
    g_autofree gpointer trial = g_try_malloc(output->format.size);
    if (!trial)
      return FALSE;
  }
  output->size_was_tried = TRUE;
  return TRUE;
}

GstBuffer *gst_cuda_matrix_output_new_buffer(GstCudaMatrixOutput *output, GError **error) {
  GstBuffer *buffer = NULL;
  gboolean room = has_room(output);
  if (room && output->pool)
    gst_buffer_pool_acquire_buffer(output->pool, &buffer, NULL);
  else if (room)
    buffer = gst_buffer_new_allocate(output->allocator, output->format.size, NULL);
  if (!buffer)
    fail_to_allocate(output, error);
  return buffer;
}

void gst_cuda_matrix_output_clear(GstCudaMatrixOutput *output) {
  if (output->pool)
    gst_buffer_pool_set_active(output->pool, FALSE);
  gst_clear_object(&output->pool);
  gst_clear_object(&output->allocator);
  gst_clear_caps(&output->options);
  output->size_was_tried = FALSE;
}
