#include "plugin/base/stream.h"

#include "plugin/base/chain.h"
#include "plugin/base/state.h"
#include "plugin/common/loan.h"
#include "plugin/common/pad.h"

#define CLASS(self) GST_CUDA_MATRIX_BASE_GET_CLASS(self)

static void restart(GstCudaMatrixBase *self) {
  if (CLASS(self)->restart)
    CLASS(self)->restart(self);
  gst_cuda_matrix_base_changed(self);
}

static gboolean is_same_shape(const GstCudaMatrixFormat *a, const GstCudaMatrixFormat *b) {
  gboolean colour = a->n_components > 1 || b->n_components > 1;
  return a->type == b->type && a->width == b->width && a->height == b->height &&
         (!colour || a->video.finfo == b->video.finfo);
}

static gboolean take_caps(GstCudaMatrixBase *self, GstEvent *event) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  GstCudaMatrixFormat format;
  GstCaps *caps;
  GError *error = NULL;
  gst_event_parse_caps(event, &caps);
  if (!gst_cuda_matrix_format_from_caps(&format, caps, &error)) {
    gst_clear_caps(&state->caps);
    gst_cuda_matrix_chain_give_up(self, GST_FLOW_NOT_NEGOTIATED, error);
    return FALSE;
  }
  if (state->format.size > 0 && !is_same_shape(&format, &state->format)) {
    if (!gst_cuda_matrix_chain_push_rest(self))
      return FALSE;
    gst_cuda_matrix_chain_reshape(self);
    g_clear_pointer(&state->engine, gst_cuda_matrix_engine_free);
  }
  gboolean resized = format.width != state->format.width || format.height != state->format.height;
  const GstCudaMatrixFormat *likely = resized || !state->cropped.width ? &format : &state->cropped;
  state->format = format;
  state->gets_loans = gst_cuda_matrix_pad_gets_loans(
      state->sink, g_type_next_base(G_OBJECT_TYPE(self), GST_TYPE_ELEMENT));
  gst_caps_replace(&state->caps, caps);
  GST_OBJECT_LOCK(self);
  state->frame_duration =
      format.fps_n > 0 ? gst_util_uint64_scale_int(GST_SECOND, format.fps_d, format.fps_n) : 0;
  GST_OBJECT_UNLOCK(self);
  gst_cuda_matrix_base_changed(self);
  gst_pad_mark_reconfigure(state->source);

  if (CLASS(self)->passes_memory)
    return gst_pad_push_event(state->source, gst_event_ref(event));
  /* A crop meta may yet give the frames another size, so only a frame makes a failure final. */
  gst_cuda_matrix_chain_settle(self, likely->width, likely->height, NULL);
  return TRUE;
}

static gboolean forward(GstCudaMatrixBase *self, GstEvent *event) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  GstEventType type = GST_EVENT_TYPE(event);
  if (CLASS(self)->filter_event)
    event = CLASS(self)->filter_event(self, event);
  if (GST_EVENT_IS_STICKY(event) && type > GST_EVENT_CAPS && type != GST_EVENT_EOS && state->caps &&
      !gst_pad_has_current_caps(state->source)) {
    g_queue_push_tail(&state->held_events, event);
    return TRUE;
  }
  gst_cuda_matrix_chain_release_events(self);
  return gst_pad_push_event(state->source, event);
}

/* No buffer will follow whose result could tell upstream that the last push failed. */
static void report_late_flow(GstCudaMatrixBase *self) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  GstFlowReturn flow = gst_cuda_matrix_ring_take_flow(&state->ring);
  if ((flow == GST_FLOW_NOT_LINKED || flow < GST_FLOW_EOS) &&
      !gst_cuda_matrix_stats_has_failed(state->stats))
    GST_ELEMENT_FLOW_ERROR(self, flow);
}

static void stop_flush(GstCudaMatrixBase *self) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  gst_cuda_matrix_ring_stop_flush(&state->ring);
  if (atomic_exchange(&state->stats->failed, FALSE)) /* a group of lanes fails for good */
    g_clear_pointer(&state->engine, gst_cuda_matrix_engine_free);
  gst_segment_init(&state->segment, GST_FORMAT_UNDEFINED);
  restart(self);
}

static gboolean take_event(GstCudaMatrixBase *self, GstEvent *given) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  g_autoptr(GstEvent) event = given;
  GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_FLUSH_START)
    gst_cuda_matrix_ring_start_flush(&state->ring);
  if (!GST_EVENT_IS_SERIALIZED(event))
    return gst_pad_push_event(state->source, g_steal_pointer(&event));

  if (type == GST_EVENT_FLUSH_STOP)
    stop_flush(self);
  else if (!gst_cuda_matrix_ring_drain(&state->ring))
    return FALSE;
  GST_DEBUG_OBJECT(self, "received %" GST_PTR_FORMAT, event);
  if (type == GST_EVENT_EOS && !gst_cuda_matrix_chain_push_rest(self))
    return FALSE;
  if (type == GST_EVENT_CAPS)
    return take_caps(self, event);
  if (type == GST_EVENT_SEGMENT) {
    gst_event_copy_segment(event, &state->segment);
    gst_cuda_matrix_ring_meet_upstream(&state->ring, state->sink);
  }
  if (type == GST_EVENT_SEGMENT || type == GST_EVENT_STREAM_START || type == GST_EVENT_EOS)
    report_late_flow(self);
  return forward(self, g_steal_pointer(&event));
}

static GstFlowReturn sink_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(parent);
  GstEventType type = GST_EVENT_TYPE(event);
  if (take_event((GstCudaMatrixBase *)parent, event))
    return GST_FLOW_OK;
  return gst_cuda_matrix_event_refusal(type, gst_cuda_matrix_pad_is_flushing(state->source) ||
                                                 gst_cuda_matrix_ring_is_flushing(&state->ring));
}

static gboolean source_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_RECONFIGURE)
    gst_cuda_matrix_ring_relink(&gst_cuda_matrix_base_state(parent)->ring);
  return gst_pad_event_default(pad, parent, event);
}

static gboolean activate_source(GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(parent);
  if (mode != GST_PAD_MODE_PUSH || (active && !state->device))
    return FALSE;
  if (active) {
    gboolean spins = state->device->backend->discrete && cm_usable_cpus() >= 4;
    return gst_cuda_matrix_ring_start(&state->ring, state->chosen.depth, spins);
  }
  gst_cuda_matrix_ring_stop(&state->ring);
  return TRUE;
}

void gst_cuda_matrix_stream_init(GstCudaMatrixBase *self) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  gst_cuda_matrix_ring_init(&state->ring, state->source, &gst_cuda_matrix_chain_functions, self);
  gst_pad_set_chain_function(state->sink, gst_cuda_matrix_chain);
  gst_cuda_matrix_pad_take_lists(state->sink, gst_cuda_matrix_chain_list);
  gst_pad_set_event_full_function(state->sink, sink_event);
  gst_pad_set_event_function(state->source, source_event);
  gst_pad_set_activatemode_function(state->source, activate_source);
}

void gst_cuda_matrix_stream_forget(GstCudaMatrixBase *self) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  g_clear_pointer(&state->engine, gst_cuda_matrix_engine_free);
  restart(self);
  CLASS(self)->stop(self);
  g_clear_pointer(&state->accepted, gst_cuda_matrix_snapshot_free);
  g_clear_pointer(&state->on_trial, gst_cuda_matrix_snapshot_free);
  gst_clear_caps(&state->caps);
  state->format = state->cropped = (GstCudaMatrixFormat){0};
  gst_segment_init(&state->segment, GST_FORMAT_UNDEFINED);
  g_queue_clear_full(&state->held_events, (GDestroyNotify)gst_event_unref);
}
