#include "plugin/binding/entry.h"

#include "caps/frame.h"
#include "plugin/common/error.h"

struct _GstCudaMatrixEntry {
  GstElement parent;
  GstPad *sink, *source;
  gboolean numbers, ignores_segments;
  gint64 first, count;
  gint64 seen; /* the streaming thread's */

  /* Under the object lock. */
  GCond permitted;
  gint64 permits, passed;
  gboolean is_released;
};

G_DEFINE_TYPE(GstCudaMatrixEntry, gst_cuda_matrix_entry, GST_TYPE_ELEMENT)

typedef GstCudaMatrixEntry Entry;

static GstStaticPadTemplate sink_template =
    GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);
static GstStaticPadTemplate source_template =
    GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);

/* Counts frames as passed. It takes all of them or none, and waits only for a lone one. */
static gboolean admit(Entry *self, guint count) {
  GST_OBJECT_LOCK(self);
  while (count == 1 && self->permits == 0 && !self->is_released)
    g_cond_wait(&self->permitted, GST_OBJECT_GET_LOCK(self));
  gboolean admitted = self->permits < 0 || self->permits >= count;
  self->passed += admitted ? count : 0;
  self->permits -= admitted && self->permits > 0 ? count : 0;
  GST_OBJECT_UNLOCK(self);
  return admitted;
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  Entry *self = (Entry *)parent;
  if (gst_cuda_matrix_is_placeholder(buffer))
    return gst_pad_push(self->source, buffer);
  gint64 number = self->seen++;
  gboolean is_past = (self->count >= 0 && number - self->first >= self->count) ||
                     (self->numbers && g_atomic_int_get(&self->is_released));
  if (number < self->first || is_past) {
    GST_LOG_OBJECT(self, "frame %" G_GINT64_FORMAT " is outside the range", number);
    gst_buffer_unref(buffer);
    return is_past ? GST_FLOW_EOS : GST_FLOW_OK;
  }
  if (self->numbers) {
    buffer = gst_buffer_make_writable(buffer);
    GST_BUFFER_OFFSET(buffer) = (guint64)number;
    GST_BUFFER_OFFSET_END(buffer) = (guint64)number + 1;
  }
  if (admit(self, 1))
    return gst_pad_push(self->source, buffer);
  gst_buffer_unref(buffer);
  return GST_FLOW_EOS;
}

static GstFlowReturn chain_list(GstPad *pad, GstObject *parent, GstBufferList *list) {
  Entry *self = (Entry *)parent;
  guint length = gst_buffer_list_length(list);
  if (!self->numbers && admit(self, length))
    return gst_pad_push_list(self->source, list);
  GstFlowReturn flow = GST_FLOW_OK;
  for (guint i = 0; flow == GST_FLOW_OK && i < length; i++)
    flow = chain(pad, parent, gst_buffer_ref(gst_buffer_list_get(list, i)));
  gst_buffer_list_unref(list);
  return flow;
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT && ((Entry *)parent)->ignores_segments) {
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    gst_event_take(&event, gst_event_new_segment(&segment));
  }
  return gst_pad_event_default(pad, parent, event);
}

void gst_cuda_matrix_entry_ignore_segments(Entry *self) {
  self->ignores_segments = TRUE;
}

void gst_cuda_matrix_entry_set_range(Entry *self, gint64 first, gint64 count) {
  self->numbers = TRUE;
  self->first = first;
  self->count = count;
}

void gst_cuda_matrix_entry_permit(Entry *self, gint64 count) {
  GST_OBJECT_LOCK(self);
  self->permits = count > 0 ? MAX(self->permits, 0) + count : count;
  g_cond_broadcast(&self->permitted);
  GST_OBJECT_UNLOCK(self);
}

gboolean gst_cuda_matrix_entry_release(Entry *self) {
  GST_OBJECT_LOCK(self);
  g_atomic_int_set(&self->is_released, TRUE);
  self->permits = MIN(self->permits, 0);
  g_cond_broadcast(&self->permitted);
  GST_OBJECT_UNLOCK(self);
  return self->numbers;
}

gint64 gst_cuda_matrix_entry_passed(Entry *self) {
  GST_OBJECT_LOCK(self);
  gint64 passed = self->passed;
  GST_OBJECT_UNLOCK(self);
  return passed;
}

gint64 gst_cuda_matrix_entry_total(Entry *self) {
  gint64 total = -1;
  if (!gst_pad_peer_query_duration(self->sink, GST_FORMAT_DEFAULT, &total) || total < 0)
    return self->count;
  total = MAX(total - self->first, 0);
  return self->count < 0 ? total : MIN(total, self->count);
}

static void finalize(GObject *object) {
  g_cond_clear(&((Entry *)object)->permitted);
  G_OBJECT_CLASS(gst_cuda_matrix_entry_parent_class)->finalize(object);
}

static void gst_cuda_matrix_entry_class_init(GstCudaMatrixEntryClass *klass) {
  G_OBJECT_CLASS(klass)->finalize = finalize;
  gst_element_class_add_static_pad_template(GST_ELEMENT_CLASS(klass), &sink_template);
  gst_element_class_add_static_pad_template(GST_ELEMENT_CLASS(klass), &source_template);
  gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(klass), "Entry", "Generic",
                                        "Lets frames in for Python", PACKAGE);
}

static GstPad *add_pad(Entry *self, GstStaticPadTemplate *model) {
  GstPad *pad = gst_pad_new_from_static_template(model, model->name_template);
  GST_PAD_SET_PROXY_CAPS(pad);
  GST_PAD_SET_PROXY_ALLOCATION(pad);
  gst_element_add_pad(GST_ELEMENT(self), pad);
  return pad;
}

static void gst_cuda_matrix_entry_init(Entry *self) {
  self->sink = add_pad(self, &sink_template);
  self->source = add_pad(self, &source_template);
  gst_pad_set_chain_function(self->sink, chain);
  gst_pad_set_chain_list_function(self->sink, chain_list);
  gst_pad_set_event_function(self->sink, sink_event);
  g_cond_init(&self->permitted);
  self->count = self->permits = -1;
}
