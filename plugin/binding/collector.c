#include "plugin/binding/collector.h"

#include "plugin/common/error.h"
#include "plugin/memory/buffer.h"
#include "plugin/results/declarations.h"
#include "plugin/results/gap.h"

struct _GstCudaMatrixCollector {
  GstElement parent;

  GMutex lock; /* over the rest */
  GCond changed;
  GstCaps *caps;
  GstCudaMatrixFormat format; /* of the caps; its size is 0 where they are no matrix's */
  GstCudaMatrixWanted wanted;
  GQueue batches;
  gsize bytes;   /* added since it was last empty */
  guint readers; /* that wait for a batch */
  gboolean ended;
  gint64 n_frames;
  GstBuffer *newest;
  GstCaps *newest_caps;
};

G_DEFINE_TYPE(GstCudaMatrixCollector, gst_cuda_matrix_collector, GST_TYPE_ELEMENT)

typedef GstCudaMatrixCollector Collector;

static GstStaticPadTemplate sink_template =
    GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);

static GstCudaMatrixBatch *batch_for(Collector *self, const GValue *declarations,
                                     const GstCudaMatrixStackShape *shape) {
  GstCudaMatrixBatch *batch = g_queue_peek_tail(&self->batches);
  if (!self->wanted.tables)
    declarations = NULL;
  if (batch && gst_cuda_matrix_batch_takes(batch, declarations, shape))
    return batch;
  batch = gst_cuda_matrix_batch_new(declarations, shape);
  g_queue_push_tail(&self->batches, batch);
  if (self->readers) /* GLib would call the kernel even for nobody */
    g_cond_broadcast(&self->changed);
  return batch;
}

/* A table with no rows still has its columns, and a stack of no frames its shape. */
static void add_nothing(Collector *self, const GValue *declarations) {
  GstCudaMatrixStackShape shape = {.gpu = -1};
  if (self->wanted.frames && self->format.size)
    shape = gst_cuda_matrix_stack_shape(&self->format, self->format.width, self->format.height);
  GstCudaMatrixBatch *last = g_queue_peek_tail(&self->batches);
  if (!last || (declarations && self->wanted.tables && !last->n_tables))
    batch_for(self, declarations, &shape);
}

static gboolean locate(Collector *self, GstBuffer *buffer, GstCudaMatrixFrame *frame,
                       GstCudaMatrixStackShape *shape, GError **error) {
  if (!self->caps)
    return gst_cuda_matrix_fail_without_caps(error);
  if (!self->format.size) {
    g_autofree gchar *caps = gst_caps_to_string(self->caps);
    g_set_error(error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
                "The last element gives %s, which makes no array. For video, add videoconvert and "
                "a format, as in video/x-raw,format=RGB",
                caps);
    return FALSE;
  }
  if (!gst_cuda_matrix_frame_locate(frame, &self->format, buffer, error))
    return FALSE;
  *shape = gst_cuda_matrix_stack_shape(&self->format, frame->width, frame->height);
  if (gst_cuda_matrix_stack_suits_gpu(buffer, frame))
    shape->gpu = self->wanted.gpu;
  return TRUE;
}

static gboolean add(Collector *self, GstBuffer *buffer, GError **error) {
  while (self->wanted.most_bytes && self->bytes >= (gsize)self->wanted.most_bytes)
    g_cond_wait(&self->changed, &self->lock);
  if (gst_cuda_matrix_is_placeholder(buffer))
    return TRUE;
  self->n_frames++;
  if (self->wanted.newest) {
    gst_buffer_replace(&self->newest, buffer);
    gst_caps_replace(&self->newest_caps, self->caps);
  }
  if (!self->wanted.tables && !self->wanted.frames)
    return TRUE;
  GstCudaMatrixFrame frame;
  GstCudaMatrixStackShape shape = {.gpu = -1};
  if (self->wanted.frames && !locate(self, buffer, &frame, &shape, error))
    return FALSE;
  GstCudaMatrixBatch *batch = batch_for(self, gst_cuda_matrix_declarations_of(buffer), &shape);
  self->bytes += self->wanted.frames ? gst_buffer_get_size(buffer) : 0;
  return (!self->wanted.frames || gst_cuda_matrix_stack_append(&batch->stack, buffer, &frame,
                                                               self->wanted.most_frames, error)) &&
         gst_cuda_matrix_batch_add_tables(batch, buffer, &self->bytes, error);
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  Collector *self = (Collector *)parent;
  GError *error = NULL;
  GST_LOG_OBJECT(self, "received %" GST_PTR_FORMAT, buffer);
  g_mutex_lock(&self->lock);
  gboolean added = add(self, buffer, &error);
  g_mutex_unlock(&self->lock);
  gst_buffer_unref(buffer);
  if (!added)
    gst_cuda_matrix_post_error(self, error);
  return added ? GST_FLOW_OK : GST_FLOW_ERROR;
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  Collector *self = (Collector *)parent;
  GstEventType type = GST_EVENT_TYPE(event);
  GstCaps *caps;
  g_mutex_lock(&self->lock);
  if (type == GST_EVENT_CAPS) {
    gst_event_parse_caps(event, &caps);
    gst_caps_replace(&self->caps, caps);
    if (!gst_cuda_matrix_format_from_caps(&self->format, caps, NULL))
      self->format.size = 0;
  }
  if (type == GST_EVENT_GAP || type == GST_EVENT_EOS)
    add_nothing(self, type == GST_EVENT_GAP ? gst_cuda_matrix_gap_get_declarations(event) : NULL);
  g_mutex_unlock(&self->lock);
  if (type == GST_EVENT_EOS) {
    GstMessage *message = gst_message_new_eos(parent);
    gst_message_set_seqnum(message, gst_event_get_seqnum(event));
    gst_element_post_message(GST_ELEMENT(self), message);
  }
  gst_event_unref(event);
  return TRUE;
}

/* Upstream wants its pool's buffers back. */
static void detach_newest(Collector *self) {
  g_mutex_lock(&self->lock);
  if (self->newest)
    self->newest = gst_cuda_matrix_buffer_detach(self->newest);
  g_mutex_unlock(&self->lock);
}

static gboolean sink_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  if (GST_QUERY_TYPE(query) == GST_QUERY_DRAIN || GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION)
    detach_newest((Collector *)parent);
  if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION)
    return gst_pad_query_default(pad, parent, query);
  gst_cuda_matrix_allow_layout_metas(query);
  return TRUE;
}

void gst_cuda_matrix_collector_want(Collector *self, const GstCudaMatrixWanted *wanted) {
  g_mutex_lock(&self->lock);
  self->wanted = *wanted;
  g_mutex_unlock(&self->lock);
}

void gst_cuda_matrix_collector_open(Collector *self) {
  g_mutex_lock(&self->lock);
  self->wanted.most_bytes = 0;
  g_cond_broadcast(&self->changed);
  g_mutex_unlock(&self->lock);
}

void gst_cuda_matrix_collector_set_ended(Collector *self, gboolean ended) {
  g_mutex_lock(&self->lock);
  self->ended = ended;
  g_cond_broadcast(&self->changed);
  g_mutex_unlock(&self->lock);
}

gboolean gst_cuda_matrix_collector_wait(Collector *self, gint64 microseconds, gboolean for_batch) {
  gint64 deadline = g_get_monotonic_time() + microseconds;
  g_mutex_lock(&self->lock);
  gboolean in_time = microseconds > 0;
  self->readers += for_batch ? 1 : 0;
  while (in_time && !self->ended && !(for_batch && self->batches.length))
    in_time = g_cond_wait_until(&self->changed, &self->lock, deadline);
  self->readers -= for_batch ? 1 : 0;
  gboolean ended = self->ended;
  g_mutex_unlock(&self->lock);
  return ended;
}

GstCudaMatrixBatch *gst_cuda_matrix_collector_take(Collector *self) {
  g_mutex_lock(&self->lock);
  GstCudaMatrixBatch *batch = g_queue_pop_head(&self->batches);
  if (!self->batches.length)
    self->bytes = 0;
  if (self->wanted.most_bytes)
    g_cond_broadcast(&self->changed);
  g_mutex_unlock(&self->lock);
  return batch;
}

GstSample *gst_cuda_matrix_collector_newest(Collector *self, gint64 *index) {
  g_mutex_lock(&self->lock);
  GstSample *sample =
      self->newest ? gst_sample_new(self->newest, self->newest_caps, NULL, NULL) : NULL;
  *index = self->n_frames - 1;
  g_mutex_unlock(&self->lock);
  return sample;
}

static void finalize(GObject *object) {
  Collector *self = (Collector *)object;
  g_queue_clear_full(&self->batches, (GDestroyNotify)gst_cuda_matrix_batch_free);
  gst_clear_caps(&self->caps);
  gst_clear_buffer(&self->newest);
  gst_clear_caps(&self->newest_caps);
  g_mutex_clear(&self->lock);
  g_cond_clear(&self->changed);
  G_OBJECT_CLASS(gst_cuda_matrix_collector_parent_class)->finalize(object);
}

static void gst_cuda_matrix_collector_class_init(GstCudaMatrixCollectorClass *klass) {
  G_OBJECT_CLASS(klass)->finalize = finalize;
  gst_element_class_add_static_pad_template(GST_ELEMENT_CLASS(klass), &sink_template);
  gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(klass), "Collector", "Sink",
                                        "Gathers results for Python", PACKAGE);
}

static void gst_cuda_matrix_collector_init(Collector *self) {
  GstPad *sink = gst_pad_new_from_static_template(&sink_template, "sink");
  gst_pad_set_chain_function(sink, chain);
  gst_pad_set_event_function(sink, sink_event);
  gst_pad_set_query_function(sink, sink_query);
  gst_element_add_pad(GST_ELEMENT(self), sink);
  GST_OBJECT_FLAG_SET(self, GST_ELEMENT_FLAG_SINK);
  g_mutex_init(&self->lock);
  g_cond_init(&self->changed);
  self->wanted.gpu = -1;
}
