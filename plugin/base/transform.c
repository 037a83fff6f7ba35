#include "plugin/base/transform.h"

#include "plugin/base/output.h"
#include "plugin/base/state.h"
#include "plugin/base/upload.h"
#include "plugin/device/interop.h"
#include "plugin/memory/buffer.h"
#include "plugin/memory/memory.h"
#include "plugin/memory/metas.h"

typedef struct {
  GstCudaMatrixOutput output;
  GstBuffer *last_gathered; /* its times and metas, without its memory */
} GstCudaMatrixTransformPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(GstCudaMatrixTransform, gst_cuda_matrix_transform,
                                    GST_TYPE_CUDA_MATRIX_BASE)

#define CLASS(self) ((const GstCudaMatrixTransformClass *)GST_CUDA_MATRIX_BASE_GET_CLASS(self))

static GstCudaMatrixTransformPrivate *private_of(gpointer self) {
  return gst_cuda_matrix_transform_get_instance_private(self);
}

static GstCudaMatrixOutput *output_of(gpointer self) {
  return &private_of(self)->output;
}

static GstFlowReturn negotiate(GstCudaMatrixBase *base, gboolean forced, GError **error) {
  GstCudaMatrixState *state = gst_cuda_matrix_base_state(base);
  GstCudaMatrixOutput *output = output_of(base);
  g_autoptr(GstCaps) input = gst_cuda_matrix_input_caps(base);
  g_autoptr(GstCaps) options =
      CLASS(base)->output_caps((GstCudaMatrixTransform *)base, input, &state->cropped, error);
  if (!options)
    return GST_FLOW_NOT_NEGOTIATED;
  if (!forced && output->options && gst_caps_is_strictly_equal(options, output->options))
    return GST_FLOW_OK;
  if (!gst_cuda_matrix_ring_drain(&state->ring))
    return GST_FLOW_FLUSHING;
  return gst_cuda_matrix_output_settle(output, base, options, error);
}

/* Whether downstream, reading the input buffer by the source caps, would find the same planes. */
static gboolean is_laid_out_as(const GstCudaMatrixSlot *slot, const GstCudaMatrixOutput *output) {
  const GstCudaMatrixFrame *frame = &slot->frame;
  const GstCudaMatrixFormat *format = &output->format;
  GstCudaMatrixFrame seen;
  if (format->n_planes != frame->format->n_planes ||
      !gst_cuda_matrix_frame_locate(&seen, format, slot->input, NULL))
    return FALSE;
  gboolean by_meta = output->reads_video_meta && format->kind == GST_CUDA_MATRIX_KIND_VIDEO;
  for (guint p = 0; p < format->n_planes; p++) {
    const CmPlane *a = &frame->planes[p], *b = &seen.planes[p];
    gint64 plain_stride = p ? format->video.stride[p] : (gint64)format->stride;
    if (a->width != b->width || a->height != b->height || a->cell_size != b->cell_size ||
        a->stride != b->stride || frame->offsets[p] != seen.offsets[p])
      return FALSE;
    if (!by_meta && (a->stride != plain_stride || frame->offsets[p] != format->video.offset[p]))
      return FALSE;
  }
  gsize size = gst_buffer_get_size(slot->input);
  return format->kind == GST_CUDA_MATRIX_KIND_VIDEO ? by_meta || size >= format->size
                                                    : size == format->size;
}

static const gchar *why_not_pass(const GstCudaMatrixFlight *flight,
                                 const GstCudaMatrixOutput *output) {
  GstBuffer *input = flight->slot.input;
  if (gst_buffer_get_video_crop_meta(input))
    return "the frame is cropped";
  GstObject *context = gst_cuda_matrix_interop_context_of(input);
  if (output->format.cuda_memory ? !gst_cuda_matrix_device_is_in(flight->engine->device, context)
                                 : context != NULL)
    return "downstream needs it in another kind of memory";
  return is_laid_out_as(&flight->slot, output) ? NULL : "downstream needs it laid out otherwise";
}

static const gchar *why_not_rewrite(const GstCudaMatrixFlight *flight) {
  GstBuffer *input = flight->slot.input;
  if (!gst_cuda_matrix_buffer_is_exclusive(input))
    return "the buffer is shared or read-only";
  if (!gst_cuda_matrix_flight_is_direct(flight))
    return "its memory is in pieces or not aligned";
  GstMemory *memory = gst_buffer_peek_memory(input, 0);
  if (flight->engine->backend->discrete && !gst_cuda_matrix_memory_of(input) &&
      !gst_cuda_matrix_interop_context_of(input) &&
      !gst_memory_is_type(memory, GST_ALLOCATOR_SYSMEM))
    return "the GPU cannot write to its kind of memory";
  return NULL;
}

static gboolean lies_in_pageable_memory(const GstCudaMatrixFlight *flight) {
  GstBuffer *input = flight->slot.input;
  GstMemory *ours = gst_cuda_matrix_memory_of(input);
  if (ours)
    return gst_cuda_matrix_memory_is_wrapper(ours) &&
           gst_cuda_matrix_memory_path(ours) == GST_CUDA_MATRIX_PATH_STAGED;
  return flight->engine->backend->discrete && !input->pool;
}

static gboolean prepare_rewrite(GstCudaMatrixFlight *flight, GstCudaMatrixFrame *to,
                                GError **error) {
  if (!gst_cuda_matrix_flight_upload(flight, GST_CUDA_MATRIX_ALL_PLANES, GST_CUDA_MATRIX_WRITE,
                                     error))
    return FALSE;
  if (flight->uploaded) {
    gst_cuda_matrix_flight_unmap(flight);
    if (!gst_cuda_matrix_flight_adopt_input(flight, error))
      return FALSE;
  }
  const GstCudaMatrixFormat *format = to->format;
  *to = flight->slot.frame;
  to->format = format;
  flight->result = flight->uploaded;
  flight->has_effects = TRUE; /* on the input's metas */
  gst_cuda_matrix_drop_outdated_metas(flight->slot.input);
  return TRUE;
}

static gboolean prepare_copy(GstCudaMatrixFlight *flight, GstCudaMatrixOutput *output, guint planes,
                             GstCudaMatrixFrame *to, GError **error) {
  if (!flight->slot.is_rest &&
      !gst_cuda_matrix_flight_upload(flight, planes, GST_CUDA_MATRIX_READ, error))
    return FALSE;
  GstBuffer *buffer = flight->output = gst_cuda_matrix_output_new_buffer(output, error);
  if (!buffer || !gst_cuda_matrix_frame_locate(to, &output->format, buffer, error))
    return FALSE;
  gst_cuda_matrix_copy_metas(buffer, flight->slot.input);
  if (!flight->engine->backend->discrete)
    return gst_cuda_matrix_frame_map(to, buffer, GST_CUDA_MATRIX_ALL_PLANES, GST_MAP_WRITE,
                                     &flight->output_mapping, error);
  if (output->format.cuda_memory)
    return gst_cuda_matrix_flight_map_cuda(flight, to, buffer, GST_MAP_WRITE,
                                           &flight->output_mapping, error);
  if (!gst_cuda_matrix_flight_take_result(flight, gst_buffer_get_size(buffer), error))
    return FALSE;
  gst_cuda_matrix_frame_place(to, flight->result->data);
  return TRUE;
}

/* Makes the result the buffer's contents, and starts its download if it is going to be looked at.
 */
static gboolean deliver(GstCudaMatrixState *state, GstCudaMatrixFlight *flight, GstBuffer *buffer,
                        GError **error) {
  GstMemory *memory = gst_cuda_matrix_memory_of(buffer);
  gst_cuda_matrix_memory_replace(memory, flight->result, state->stats);
  if (!state->stats->looked_at || (state->followers & GST_CUDA_MATRIX_FOLLOWER_GATE))
    return TRUE;
  CmStatus status;
  flight->downloads = TRUE;
  gst_cuda_matrix_device_trace(state->device, "download");
  gboolean queued =
      gst_cuda_matrix_memory_fetch_ahead(memory, gst_cuda_matrix_flight_lane(flight), &status);
  gst_cuda_matrix_device_trace(state->device, NULL);
  return queued || gst_cuda_matrix_fail(error, &status);
}

static gboolean make(GstCudaMatrixTransform *self, GstCudaMatrixFlight *flight,
                     const GstCudaMatrixPlan *plan, GError **error) {
  GstCudaMatrixFrame to = {.format = plan->output};
  gboolean rewrite = plan->mode == GST_CUDA_MATRIX_REWRITE;
  if (rewrite ? !prepare_rewrite(flight, &to, error)
              : !prepare_copy(flight, output_of(self), plan->planes, &to, error))
    return FALSE;
  GstBuffer *buffer = rewrite ? flight->slot.input : flight->output;
  if (plan->output->cuda_memory &&
      !gst_cuda_matrix_interop_await_readers(gst_cuda_matrix_flight_lane(flight), error))
    return FALSE;
  gst_cuda_matrix_invalid_attach(buffer, plan->output, &plan->invalid);
  if (CLASS(self)->move_regions)
    CLASS(self)->move_regions(self, &flight->slot.frame, buffer);
  return CLASS(self)->submit(self, &flight->slot, &to, error) &&
         (!flight->result || deliver(gst_cuda_matrix_base_state(self), flight, buffer, error));
}

static void pass(GstCudaMatrixSlot *slot, const GstCudaMatrixPlan *plan) {
  if (gst_cuda_matrix_invalid_is_empty(&plan->invalid))
    return;
  slot->input = gst_buffer_make_writable(slot->input);
  gst_cuda_matrix_invalid_attach(slot->input, plan->output, &plan->invalid);
}

static gboolean gather(GstCudaMatrixTransform *self, GstCudaMatrixFlight *flight,
                       const GstCudaMatrixPlan *plan, GError **error) {
  GstBuffer *shell = gst_buffer_new();
  gst_cuda_matrix_copy_metas(shell, flight->slot.input);
  gst_mini_object_take((GstMiniObject **)&private_of(self)->last_gathered, GST_MINI_OBJECT(shell));
  flight->has_no_output = TRUE;
  return gst_cuda_matrix_flight_upload(flight, plan->planes, GST_CUDA_MATRIX_READ, error) &&
         CLASS(self)->submit(self, &flight->slot, NULL, error);
}

static GstBuffer *take_rest(GstCudaMatrixBase *base) {
  g_autoptr(GstBuffer) last = g_steal_pointer(&private_of(base)->last_gathered);
  gboolean owed =
      last && CLASS(base)->owes_frame && CLASS(base)->owes_frame((GstCudaMatrixTransform *)base);
  return owed ? g_steal_pointer(&last) : NULL;
}

static GstFlowReturn begin_frame(GstCudaMatrixBase *base, GstCudaMatrixSlot *slot, GError **error) {
  GstCudaMatrixTransform *self = (GstCudaMatrixTransform *)base;
  GstCudaMatrixFlight *flight = (GstCudaMatrixFlight *)slot;
  GstCudaMatrixPlan plan = {.output = &output_of(self)->format,
                            .planes = GST_CUDA_MATRIX_ALL_PLANES,
                            .invalid = GST_CUDA_MATRIX_ALL_VALID};
  plan.cannot_pass = slot->is_rest ? "there is no input" : why_not_pass(flight, output_of(self));
  plan.cannot_rewrite = plan.cannot_pass ? plan.cannot_pass : why_not_rewrite(flight);
  plan.copy_is_faster = lies_in_pageable_memory(flight);
  gboolean begun = CLASS(self)->plan(self, slot, &plan, error);
  if (begun && plan.mode == GST_CUDA_MATRIX_PASS)
    pass(slot, &plan);
  else if (begun)
    begun = (plan.mode == GST_CUDA_MATRIX_GATHER ? gather : make)(self, flight, &plan, error);
  gst_cuda_matrix_invalid_clear(&plan.invalid);
  return begun ? GST_FLOW_OK : GST_FLOW_ERROR;
}

static GstBuffer *take_output(GstCudaMatrixBase *base, GstCudaMatrixSlot *slot) {
  GstCudaMatrixFlight *flight = (GstCudaMatrixFlight *)slot;
  GstBuffer *output =
      flight->output ? g_steal_pointer(&flight->output) : g_steal_pointer(&slot->input);
  if (flight->launched && CLASS(base)->finish)
    CLASS(base)->finish((GstCudaMatrixTransform *)base, slot, &output_of(base)->format, output);
  return output;
}

static GstBuffer *end_frame(GstCudaMatrixBase *base, GstCudaMatrixSlot *slot, GError **error) {
  GstCudaMatrixFlight *flight = (GstCudaMatrixFlight *)slot;
  gst_cuda_matrix_flight_unmap(flight);
  return flight->has_no_output ? NULL : take_output(base, slot);
}

/* Not a rewritten frame, whose upload still reads it, nor a decoded one: it may prove damaged. */
static GstBuffer *hand_on(GstCudaMatrixBase *base, GstCudaMatrixSlot *slot, GError **error) {
  GstCudaMatrixFlight *flight = (GstCudaMatrixFlight *)slot;
  gboolean may = (base->state->followers & GST_CUDA_MATRIX_FOLLOWER_DEVICE) && flight->output &&
                 flight->result && !flight->downloads && !flight->encoded &&
                 !(CLASS(base)->may_report && CLASS(base)->may_report(slot));
  return may && gst_cuda_matrix_flight_let_go_of_result(flight, error) ? take_output(base, slot)
                                                                       : NULL;
}

static void stop(GstCudaMatrixBase *base) {
  gst_cuda_matrix_output_clear(output_of(base));
  gst_clear_buffer(&private_of(base)->last_gathered);
}

static void gst_cuda_matrix_transform_class_init(GstCudaMatrixTransformClass *klass) {
  klass->parent_class.negotiate = negotiate;
  klass->parent_class.begin_frame = begin_frame;
  klass->parent_class.end_frame = end_frame;
  klass->parent_class.hand_on = hand_on;
  klass->parent_class.take_rest = take_rest;
  klass->parent_class.stop = stop;
}

static void gst_cuda_matrix_transform_init(GstCudaMatrixTransform *self) {}
