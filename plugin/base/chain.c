#include "plugin/base/chain.h"

#include "plugin/base/backend_choice.h"
#include "plugin/base/ordered_error.h"
#include "plugin/base/prefetch.h"
#include "plugin/common/pad.h"
#include "plugin/common/warning.h"
#include "plugin/results/gap.h"

#define CLASS(self) GST_CUDA_MATRIX_BASE_GET_CLASS(self)

void gst_cuda_matrix_chain_reshape(GstCudaMatrixBase *self) {
  if (CLASS(self)->reshape)
    CLASS(self)->reshape(self);
  gst_cuda_matrix_base_changed(self);
}

GstFlowReturn gst_cuda_matrix_chain_give_up(GstCudaMatrixBase *self, GstFlowReturn flow,
                                            GError *error) {
  return !error || gst_cuda_matrix_error_from_upstream(self->state, error) ? flow
                                                                           : GST_FLOW_FLUSHING;
}

void gst_cuda_matrix_chain_release_events(GstCudaMatrixBase *self) {
  GstCudaMatrixState *state = self->state;
  while (!g_queue_is_empty(&state->held_events))
    gst_pad_push_event(state->source, g_queue_pop_head(&state->held_events));
}

GstFlowReturn gst_cuda_matrix_chain_settle(GstCudaMatrixBase *self, gint width, gint height,
                                           GError **error) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  if (width != state->cropped.width || height != state->cropped.height)
    gst_cuda_matrix_chain_reshape(self);
  gboolean changed = g_atomic_int_get(&self->changed) &&
                     g_atomic_int_compare_and_exchange(&self->changed, TRUE, FALSE);
  gboolean forced = gst_cuda_matrix_pad_check_reconfigure(state->source);
  if (!changed && !forced)
    return GST_FLOW_OK;

  GST_DEBUG_OBJECT(self, "%s for frames of %dx%d", changed ? "configuring" : "renegotiating", width,
                   height);
  if (changed) {
    state->configuration++;
    g_clear_pointer(&state->on_trial, gst_cuda_matrix_snapshot_free);
    state->on_trial = gst_cuda_matrix_snapshot_take(self);
  }
  state->cropped = state->format;
  state->cropped.width = width;
  state->cropped.height = height;
  GstFlowReturn flow = GST_FLOW_OK;
  if (changed && CLASS(self)->configure && !CLASS(self)->configure(self, &state->cropped, error))
    flow = GST_FLOW_ERROR;
  if (flow == GST_FLOW_OK && CLASS(self)->negotiate)
    flow = CLASS(self)->negotiate(self, forced, error);
  if (flow != GST_FLOW_OK) {
    gst_cuda_matrix_base_changed(self);
    gst_pad_mark_reconfigure(state->source);
    return flow;
  }
  if (forced)
    state->followers = gst_cuda_matrix_followers_query(state->source);
  gst_cuda_matrix_chain_release_events(self);
  return GST_FLOW_OK;
}

/* A frame on its way into the ring. */
typedef struct {
  GstCudaMatrixBase *self;
  GstCudaMatrixSlot slot; /* has the input while no flight does */
  gsize bytes;
  GstFlowReturn flow;
  GError *error;
  gboolean can_repeat;
} Entry;

static void begin(Entry *entry) {
  GstCudaMatrixState *state = entry->self->state;
  guint place = 0;
  entry->flow = gst_cuda_matrix_ring_reserve(&state->ring, &place);
  if (entry->flow != GST_FLOW_OK)
    return;
  GstCudaMatrixFlight *flight = gst_cuda_matrix_engine_flight(state->engine, place, &entry->error);
  if (!flight) {
    entry->flow = GST_FLOW_ERROR;
    entry->can_repeat = FALSE;
    return;
  }
  entry->slot.job = flight->slot.job;
  flight->slot = entry->slot;
  flight->arrival = gst_util_get_timestamp();
  entry->slot.input = NULL;
  entry->flow = CLASS(entry->self)->begin_frame(entry->self, &flight->slot, &entry->error);
  if (entry->flow == GST_FLOW_OK) {
    entry->bytes = gst_cuda_matrix_flight_submit(flight);
  } else {
    entry->can_repeat = !flight->has_effects && flight->slot.input;
    entry->slot.input = gst_cuda_matrix_flight_withdraw(flight);
  }
}

static GstFlowReturn conclude(Entry *entry) {
  if (entry->flow == GST_FLOW_OK)
    return gst_cuda_matrix_ring_commit(&entry->self->state->ring, entry->bytes);
  gst_clear_buffer(&entry->slot.input);
  return gst_cuda_matrix_chain_give_up(entry->self, entry->flow, entry->error);
}

gboolean gst_cuda_matrix_chain_push_rest(GstCudaMatrixBase *self) {
  GstCudaMatrixState *state = self->state;
  GstBuffer *last = CLASS(self)->take_rest ? CLASS(self)->take_rest(self) : NULL;
  if (!last)
    return TRUE;
  GST_DEBUG_OBJECT(self, "making a frame of what has been gathered");
  Entry entry = {.self = self,
                 .slot = {.input = last,
                          .frame = {.format = &state->cropped,
                                    .width = state->cropped.width,
                                    .height = state->cropped.height},
                          .is_rest = TRUE}};
  begin(&entry);
  GstFlowReturn flow = gst_cuda_matrix_ring_hand_over(&state->ring, conclude(&entry));
  gboolean unreported = flow < GST_FLOW_EOS && !gst_cuda_matrix_stats_has_failed(state->stats);
  if (unreported) /* no buffer's result will tell upstream */
    GST_ELEMENT_FLOW_ERROR(self, flow);
  return gst_cuda_matrix_ring_drain(&state->ring);
}

/* All that comes before a place in the ring. */
static GstFlowReturn prepare(GstCudaMatrixBase *self, GstCudaMatrixSlot *slot, GError **error) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(self);
  if (gst_cuda_matrix_stats_has_failed(state->stats)) /* maybe in someone else's download */
    return GST_FLOW_ERROR;
  if (!state->caps) {
    gst_cuda_matrix_fail_without_caps(error);
    return GST_FLOW_NOT_NEGOTIATED;
  }
  GstClockTime pts = GST_BUFFER_PTS(slot->input);
  slot->running_time = slot->stream_time = GST_CLOCK_TIME_NONE;
  if (state->segment.format == GST_FORMAT_TIME) {
    slot->running_time = gst_segment_to_running_time(&state->segment, GST_FORMAT_TIME, pts);
    slot->stream_time = gst_segment_to_stream_time(&state->segment, GST_FORMAT_TIME, pts);
  }
  if (GST_CLOCK_TIME_IS_VALID(slot->stream_time))
    gst_object_sync_values(GST_OBJECT(self), slot->stream_time);
  if (!gst_cuda_matrix_frame_locate(&slot->frame, &state->format, slot->input, error))
    return GST_FLOW_ERROR;
  gboolean resized =
      slot->frame.width != state->cropped.width || slot->frame.height != state->cropped.height;
  if (resized && !gst_cuda_matrix_chain_push_rest(self))
    return GST_FLOW_FLUSHING;
  GstFlowReturn flow = gst_cuda_matrix_ready_backend(self, slot->input, error);
  return flow == GST_FLOW_OK
             ? gst_cuda_matrix_chain_settle(self, slot->frame.width, slot->frame.height, error)
             : flow;
}

static GstFlowReturn forward_placeholder(GstCudaMatrixBase *self, GstBuffer *buffer) {
  GstCudaMatrixState *state = self->state;
  GstFlowReturn flow = gst_cuda_matrix_ring_drain(&state->ring)
                           ? gst_cuda_matrix_ring_take_flow(&state->ring)
                           : GST_FLOW_FLUSHING;
  gst_cuda_matrix_chain_release_events(self);
  if (flow == GST_FLOW_OK)
    return gst_pad_push(state->source, buffer);
  gst_buffer_unref(buffer);
  return flow;
}

static gboolean enter(gpointer data) {
  Entry *entry = data;
  g_clear_error(&entry->error);
  if (!entry->can_repeat)
    return FALSE;
  entry->flow = prepare(entry->self, &entry->slot, &entry->error);
  if (entry->flow == GST_FLOW_OK)
    begin(entry);
  return entry->error == NULL && entry->can_repeat;
}

/* A property that is set badly while playing must not end the stream. */
static void retry_with_old_settings(Entry *entry) {
  GstCudaMatrixBase *self = entry->self;
  if (!self->state->accepted || !entry->can_repeat ||
      g_error_matches(entry->error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED))
    return;
  GError *cause = g_steal_pointer(&entry->error);
  GstFlowReturn flow = entry->flow;
  g_autofree gchar *names =
      gst_cuda_matrix_snapshot_roll_back(self->state->accepted, self, enter, entry);
  g_clear_error(&entry->error);
  if (names) {
    gst_cuda_matrix_warn(self, "%s. The old value of %s stays in force", cause->message, names);
    g_error_free(cause);
  } else {
    entry->error = cause;
    entry->flow = flow;
  }
}

static GstFlowReturn take(gpointer element, GstBuffer *buffer) {
  GstCudaMatrixBase *self = element;
  GstCudaMatrixState *state = self->state;
  if (gst_cuda_matrix_is_placeholder(buffer))
    return forward_placeholder(self, buffer);
  GST_LOG_OBJECT(self, "received %" GST_PTR_FORMAT, buffer);
  cm_keep_subnormals();
  state->stats->frames_in++;
  if (state->gets_loans && !buffer->pool)
    gst_mini_object_take((GstMiniObject **)&buffer, GST_MINI_OBJECT(gst_buffer_copy_deep(buffer)));

  Entry entry = {.self = self, .slot = {.input = buffer}, .can_repeat = TRUE};
  if (!enter(&entry) && entry.error)
    retry_with_old_settings(&entry);
  if (entry.flow == GST_FLOW_OK && state->on_trial) {
    g_clear_pointer(&state->accepted, gst_cuda_matrix_snapshot_free);
    state->accepted = g_steal_pointer(&state->on_trial);
  }
  return conclude(&entry);
}

GstFlowReturn gst_cuda_matrix_chain(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  return gst_cuda_matrix_ring_hand_over(&gst_cuda_matrix_base_state(parent)->ring,
                                        take(parent, buffer));
}

GstFlowReturn gst_cuda_matrix_chain_list(GstPad *pad, GstObject *parent, GstBufferList *list) {
  return gst_cuda_matrix_ring_take_list(&gst_cuda_matrix_base_state(parent)->ring, list, take);
}

static void launch(gpointer owner) {
  gst_cuda_matrix_engine_launch(gst_cuda_matrix_base_state(owner)->engine);
}

static void foresee(gpointer owner, guint place, gboolean is_next) {
  const GstCudaMatrixEngine *engine = gst_cuda_matrix_base_state(owner)->engine;
  if (is_next)
    gst_cuda_matrix_prefetch_frame(engine->flights[place]);
  else if (engine->flights[place])
    gst_cuda_matrix_prefetch_flight(engine->flights[place], engine->setup.job_size);
}

static gboolean is_ready(gpointer owner, guint place) {
  return gst_cuda_matrix_flight_is_ready(gst_cuda_matrix_base_state(owner)->engine->flights[place]);
}

static void add_output(const GstCudaMatrixState *state, GstClockTime arrival, GstBuffer *output,
                       GstCudaMatrixOutbox *outbox) {
  if (!outbox->single && !outbox->list) /* the rest of a batch has its results by then too */
    state->stats->latest_result = gst_util_get_timestamp();
  state->stats->nanoseconds += state->stats->latest_result - arrival;
  state->stats->frames_out++;
  gst_cuda_matrix_outbox_add(outbox, output);
}

/* The next element then queues its work while the device is at ours, and the host waits once. */
static gboolean push_unfinished(GstCudaMatrixBase *self, GstCudaMatrixFlight *flight,
                                GstCudaMatrixOutbox *outbox, GError **error) {
  GstBuffer *output =
      CLASS(self)->hand_on ? CLASS(self)->hand_on(self, &flight->slot, error) : NULL;
  if (!output)
    return FALSE;
  GST_LOG_OBJECT(self, "pushing a frame that the device is still at");
  add_output(self->state, flight->arrival, output, outbox);
  gst_cuda_matrix_outbox_send(outbox);
  return TRUE;
}

static gboolean finish(gpointer owner, guint place, GstCudaMatrixFate fate,
                       GstCudaMatrixOutbox *outbox) {
  GstCudaMatrixBase *self = owner;
  GstCudaMatrixState *state = self->state;
  GstCudaMatrixFlight *flight = state->engine->flights[place];
  GstBuffer *output = NULL;
  GstEvent *gap = NULL;
  GError *error = NULL;
  cm_keep_subnormals();
  gboolean is_out =
      fate == GST_CUDA_MATRIX_FRAME_AWAITED && push_unfinished(self, flight, outbox, &error);
  if (fate != GST_CUDA_MATRIX_FRAME_DROPPED && !error &&
      gst_cuda_matrix_flight_wait(flight, &error) && !is_out) {
    output = CLASS(self)->end_frame(self, &flight->slot, &error);
    /* A sink cannot preroll, and would hold up other branches, if it got nothing at all. */
    if (!output && !error)
      gap = gst_cuda_matrix_gap_new(flight->slot.input, &state->segment);
  }
  gst_cuda_matrix_flight_clear(flight);
  if (gap)
    gst_cuda_matrix_outbox_send_event(outbox, gap);
  if (error)
    gst_cuda_matrix_error_from_ring(state, outbox, error);
  if (output)
    add_output(state, flight->arrival, output, outbox);
  return error == NULL;
}

const GstCudaMatrixRingFunctions gst_cuda_matrix_chain_functions = {launch, foresee, is_ready,
                                                                    finish};
