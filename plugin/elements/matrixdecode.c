/**
 * SECTION:element-matrixdecode
 *
 * Makes matrices of compressed chunks and of packed pixels. It only checks and labels the bytes:
 * they are decoded by whoever reads the frame first, so they cross the link as they are.
 *
 *   appsrc caps=application/x-matrix-encoded,encoding=bslz4,type=uint16,width=4148,height=4362 \
 *     ! matrixdecode ! cudareduce ! metricssink
 */
#include "caps/frame.h"
#include "plugin/base/ring.h"
#include "plugin/common/error.h"
#include "plugin/common/loan.h"
#include "plugin/common/pad.h"
#include "plugin/common/property.h"
#include "plugin/common/threads.h"
#include "plugin/elements/elements.h"
#include "plugin/memory/coding.h"
#include "plugin/memory/decoder.h"
#include "plugin/memory/memory.h"

enum { PROP_FRAMES_IN_FLIGHT = 1, DEFAULT_DEPTH = 4, MAX_DEPTH = 16 };

/* Finding the blocks of a large chunk takes about as long as the chunk takes to cross the link. */
enum { WORTH_A_THREAD = 1 << 20 };

/* A frame in the ring. */
typedef struct {
  GstBuffer *bytes; /* NULL while the place is free */
  gint64 number;
  gboolean is_away;    /* on another thread, */
  GAsyncQueue *sealed; /* which puts it here once it has one of the next two */
  GstBuffer *frame;
  GError *error;
} Place;

G_DECLARE_FINAL_TYPE(GstMatrixDecode, gst_matrix_decode, GST, MATRIX_DECODE, GstElement)

struct _GstMatrixDecode {
  GstElement parent;
  GstPad *sink, *source;
  guint depth; /* under the object lock */
  GstCudaMatrixRing ring;
  Place places[GST_CUDA_MATRIX_PLACES];
  GstCudaMatrixThreads sealers;
  gboolean has_pushed;

  /* The streaming thread's. */
  CmCoding coding; /* its width is 0 without caps */
  gboolean gets_loans;
  GstAllocator *pinned; /* downstream's, or NULL */
  GstCudaMatrixDecoder *decoder;
  gint64 count;
};

G_DEFINE_TYPE(GstMatrixDecode, gst_matrix_decode, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE(matrixdecode, "matrixdecode", GST_RANK_NONE,
                            gst_matrix_decode_get_type())

#define SELF(object) GST_MATRIX_DECODE(object)

/* Applications stop at an error, so the frames that are still on their way must arrive first. */
static void post_in_order(GstMatrixDecode *self, GError *error) {
  g_autoptr(GstQuery) drain = gst_query_new_drain();
  if (self->has_pushed)
    gst_pad_peer_query(self->source, drain);
  gst_cuda_matrix_post_error(self, error);
}

static GstFlowReturn give_up(GstMatrixDecode *self, GstFlowReturn flow, GError *error) {
  if (!gst_cuda_matrix_ring_drain(&self->ring)) {
    g_error_free(error);
    return GST_FLOW_FLUSHING;
  }
  post_in_order(self, error);
  return flow;
}

/* Asks downstream for its allocator, where that is due. FALSE with no error on a flush. */
static gboolean settle_allocator(GstMatrixDecode *self, GError **error) {
  if (!gst_cuda_matrix_pad_check_reconfigure(self->source) && self->decoder)
    return TRUE;
  if (!gst_cuda_matrix_ring_drain(&self->ring)) {
    gst_pad_mark_reconfigure(self->source);
    return FALSE;
  }
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(self->source);
  g_autoptr(GstQuery) query = gst_query_new_allocation(caps, FALSE);
  gst_clear_object(&self->pinned);
  if (caps && gst_pad_peer_query(self->source, query) &&
      gst_query_get_n_allocation_params(query) > 0)
    gst_query_parse_nth_allocation_param(query, 0, &self->pinned, NULL);
  if (!gst_cuda_matrix_is_allocator(self->pinned))
    gst_clear_object(&self->pinned);
  g_clear_pointer(&self->decoder, gst_cuda_matrix_decoder_free);
  self->decoder = gst_cuda_matrix_decoder_new(GST_ELEMENT(self), self->pinned, error);
  return self->decoder != NULL;
}

/* Any thread. The coding and the decoder change only while the ring is empty. */
static void seal(const GstMatrixDecode *self, Place *place) {
  GstBuffer *bytes = place->bytes;
  g_autofree gchar *name = g_strdup_printf("Frame %" G_GINT64_FORMAT, place->number);
  CmCoding coding = self->coding;
  if (gst_cuda_matrix_is_placeholder(bytes)) {
    place->frame = gst_buffer_ref(bytes);
  } else if (gst_cuda_matrix_coding_fit(&coding, bytes, name, &place->error)) {
    place->frame = gst_cuda_matrix_decoder_seal(self->decoder, gst_buffer_ref(bytes), &coding, name,
                                                &place->error);
    if (place->frame)
      gst_buffer_copy_into(place->frame, bytes, GST_BUFFER_COPY_METADATA, 0, (gsize)-1);
  }
}

static void seal_away(gpointer place, gpointer self) {
  seal(self, place);
  g_async_queue_push(((Place *)place)->sealed, place);
}

static GstFlowReturn take(gpointer element, GstBuffer *given) {
  GstMatrixDecode *self = element;
  g_autoptr(GstBuffer) bytes = given;
  GError *error = NULL;
  guint index;
  GST_LOG_OBJECT(self, "received %" GST_PTR_FORMAT, bytes);
  if (self->coding.width == 0) {
    gst_cuda_matrix_fail_without_caps(&error);
    return give_up(self, GST_FLOW_NOT_NEGOTIATED, error);
  }
  if (!settle_allocator(self, &error))
    return error ? give_up(self, GST_FLOW_ERROR, error) : GST_FLOW_FLUSHING;
  GstFlowReturn flow = gst_cuda_matrix_ring_reserve(&self->ring, &index);
  if (flow != GST_FLOW_OK)
    return flow;
  Place *place = &self->places[index];
  place->number = gst_cuda_matrix_source_number(bytes, self->count);
  self->count += !gst_cuda_matrix_is_placeholder(bytes);
  place->bytes =
      self->gets_loans && !bytes->pool ? gst_buffer_copy_deep(bytes) : gst_buffer_ref(bytes);
  gsize size = gst_buffer_get_size(bytes), decoded = (gsize)cm_decoded_size(&self->coding);
  place->is_away = self->ring.depth > 1 && size >= WORTH_A_THREAD;
  if (place->is_away && !place->sealed)
    place->sealed = g_async_queue_new();
  if (place->is_away)
    gst_cuda_matrix_threads_push(&self->sealers, place);
  else
    seal(self, place);
  return gst_cuda_matrix_ring_commit(&self->ring, decoded <= GST_CUDA_MATRIX_SMALL_FRAME
                                                      ? size + decoded
                                                      : GST_CUDA_MATRIX_RING_BYTES);
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *bytes) {
  return gst_cuda_matrix_ring_hand_over(&SELF(parent)->ring, take(parent, bytes));
}

static GstFlowReturn chain_list(GstPad *pad, GstObject *parent, GstBufferList *list) {
  return gst_cuda_matrix_ring_take_list(&SELF(parent)->ring, list, take);
}

static gboolean is_ready(gpointer owner, guint index) {
  return !SELF(owner)->places[index].is_away;
}

static gboolean finish(gpointer owner, guint index, GstCudaMatrixFate fate,
                       GstCudaMatrixOutbox *outbox) {
  GstMatrixDecode *self = owner;
  Place *place = &self->places[index];
  if (place->is_away)
    g_async_queue_pop(place->sealed);
  gst_clear_buffer(&place->bytes);
  gboolean wanted = fate != GST_CUDA_MATRIX_FRAME_DROPPED;
  gboolean failed = wanted && place->error;
  if (failed) {
    gst_cuda_matrix_outbox_send(outbox);
    post_in_order(self, g_steal_pointer(&place->error));
  } else if (wanted) {
    self->has_pushed = TRUE;
    gst_cuda_matrix_outbox_add(outbox, g_steal_pointer(&place->frame));
  }
  gst_clear_buffer(&place->frame);
  g_clear_error(&place->error);
  return !failed;
}

static gboolean take_caps(GstMatrixDecode *self, GstEvent *event) {
  GstCaps *encoded;
  GError *error = NULL;
  gst_event_parse_caps(event, &encoded);
  g_autoptr(GstCaps) caps = gst_cuda_matrix_coding_from_caps(&self->coding, encoded, &error);
  if (caps && !gst_pad_peer_query_accept_caps(self->source, caps)) {
    g_autofree gchar *text = gst_caps_to_string(caps);
    (void)GST_CUDA_MATRIX_FAIL(&error, CORE, NEGOTIATION, "Downstream does not take %s", text);
  }
  if (error) {
    self->coding.width = 0;
    give_up(self, GST_FLOW_NOT_NEGOTIATED, error);
    return FALSE;
  }
  self->gets_loans = gst_cuda_matrix_pad_gets_loans(self->sink, G_OBJECT_TYPE(self));
  gst_pad_mark_reconfigure(self->source);
  return gst_pad_push_event(self->source, gst_event_new_caps(caps));
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *given) {
  GstMatrixDecode *self = SELF(parent);
  g_autoptr(GstEvent) event = given;
  GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_FLUSH_START)
    gst_cuda_matrix_ring_start_flush(&self->ring);
  else if (type == GST_EVENT_FLUSH_STOP)
    gst_cuda_matrix_ring_stop_flush(&self->ring);
  else if (GST_EVENT_IS_SERIALIZED(event) && !gst_cuda_matrix_ring_drain(&self->ring))
    return FALSE;
  if (type == GST_EVENT_CAPS)
    return take_caps(self, event);
  if (type == GST_EVENT_SEGMENT)
    gst_cuda_matrix_ring_meet_upstream(&self->ring, pad);
  /* No buffer will follow whose result could tell upstream that the last push failed. */
  GstFlowReturn flow =
      type == GST_EVENT_EOS ? gst_cuda_matrix_ring_take_flow(&self->ring) : GST_FLOW_OK;
  if ((flow == GST_FLOW_NOT_LINKED || flow < GST_FLOW_EOS) && !self->ring.failed)
    GST_ELEMENT_FLOW_ERROR(self, flow);
  return gst_pad_push_event(self->source, g_steal_pointer(&event));
}

static gboolean source_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_RECONFIGURE)
    gst_cuda_matrix_ring_relink(&SELF(parent)->ring);
  return gst_pad_event_default(pad, parent, event);
}

/* Bytes that upstream writes into downstream's pinned memory need no staging. */
static gboolean sink_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  GstMatrixDecode *self = SELF(parent);
  if (GST_QUERY_IS_SERIALIZED(query) && !gst_cuda_matrix_ring_drain(&self->ring))
    return FALSE;
  if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION)
    return gst_pad_query_default(pad, parent, query);
  if (settle_allocator(self, NULL) && self->pinned)
    gst_query_add_allocation_param(query, self->pinned, NULL);
  return TRUE;
}

static gboolean activate_source(GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active) {
  GstMatrixDecode *self = SELF(parent);
  GST_OBJECT_LOCK(self);
  guint depth = self->depth;
  GST_OBJECT_UNLOCK(self);
  if (active)
    self->sealers.count = (gint)depth;
  else
    gst_cuda_matrix_ring_stop(&self->ring);
  return mode == GST_PAD_MODE_PUSH &&
         (!active || gst_cuda_matrix_ring_start(&self->ring, depth, FALSE));
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  GstMatrixDecode *self = SELF(element);
  GstStateChangeReturn result =
      GST_ELEMENT_CLASS(gst_matrix_decode_parent_class)->change_state(element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
    for (guint place = 0; place < GST_CUDA_MATRIX_PLACES; place++) {
      if (self->places[place].bytes)
        finish(self, place, FALSE, NULL);
    }
    gst_cuda_matrix_threads_stop(&self->sealers);
    self->has_pushed = FALSE;
    g_clear_pointer(&self->decoder, gst_cuda_matrix_decoder_free);
    gst_clear_object(&self->pinned);
    self->coding.width = self->count = 0;
  }
  return result;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_set(object, &SELF(object)->depth, value);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_get(object, &SELF(object)->depth, value);
}

static void finalize(GObject *object) {
  GstMatrixDecode *self = SELF(object);
  for (guint place = 0; place < GST_CUDA_MATRIX_PLACES; place++)
    g_clear_pointer(&self->places[place].sealed, g_async_queue_unref);
  gst_cuda_matrix_ring_clear(&self->ring);
  G_OBJECT_CLASS(gst_matrix_decode_parent_class)->finalize(object);
}

static void gst_matrix_decode_init(GstMatrixDecode *self) {
  static const GstCudaMatrixRingFunctions functions = {.is_ready = is_ready, .finish = finish};
  GstElement *element = GST_ELEMENT(self);
  self->depth = DEFAULT_DEPTH;
  self->sealers = (GstCudaMatrixThreads){.function = seal_away, .owner = self};
  self->sink = gst_pad_new_from_template(gst_element_get_pad_template(element, "sink"), "sink");
  self->source = gst_pad_new_from_template(gst_element_get_pad_template(element, "src"), "src");
  gst_cuda_matrix_ring_init(&self->ring, self->source, &functions, self);
  gst_pad_set_chain_function(self->sink, chain);
  gst_cuda_matrix_pad_take_lists(self->sink, chain_list);
  gst_pad_set_event_function(self->sink, sink_event);
  gst_pad_set_query_function(self->sink, sink_query);
  gst_pad_set_event_function(self->source, source_event);
  gst_pad_set_activatemode_function(self->source, activate_source);
  gst_pad_use_fixed_caps(self->source);
  GST_PAD_SET_ACCEPT_INTERSECT(self->sink); /* so that a missing field is named */
  gst_element_add_pad(element, self->sink);
  gst_element_add_pad(element, self->source);
  gst_cuda_matrix_pad_excuse_stopping(self->sink);
}

static void gst_matrix_decode_class_init(GstMatrixDecodeClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
  g_autoptr(GstCaps) encoded = gst_cuda_matrix_coding_caps();
  g_autoptr(GstCaps) matrix = gst_caps_new_empty_simple("application/x-matrix");

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  element_class->change_state = change_state;
  g_object_class_install_property(
      object_class, PROP_FRAMES_IN_FLIGHT,
      g_param_spec_uint("frames-in-flight", "Frames in flight",
                        "How many frames may wait for downstream, and so how many that are each "
                        "one block of LZ4 are decoded at once; 1 uses no second thread",
                        1, MAX_DEPTH, DEFAULT_DEPTH, GST_CUDA_MATRIX_PARAM_READY));

  gst_element_class_set_static_metadata(
      element_class, "Matrix decoder", "Codec/Decoder",
      "Makes matrices of bitshuffle-LZ4 and LZ4 chunks and of packed 10-bit and 12-bit pixels, "
      "which cross the link to a GPU as they are",
      GST_CUDA_MATRIX_AUTHOR);
  gst_element_class_add_pad_template(
      element_class, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, encoded));
  gst_element_class_add_pad_template(
      element_class, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, matrix));
}
