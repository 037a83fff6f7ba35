#include "plugin/base/meter.h"

#include "plugin/base/state.h"
#include "plugin/base/upload.h"
#include "plugin/memory/memory.h"

enum { PROP_POST_MESSAGES = 1, PROP_INTERVAL, PROP_COMPONENT };

typedef struct {
  /* Under the object lock. */
  gboolean post_messages;
  GstClockTime interval;
  guint component;

  /* The streaming thread's. */
  guint measured_component;
  gint64 frames;
  GstClockTime last_posted;

  /* The pushing thread's. */
  GstCudaMatrixFlight *reporting;
  GPtrArray *records;
  GQuark record_name;
  gchar *element_name;
} GstCudaMatrixMeterPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(GstCudaMatrixMeter, gst_cuda_matrix_meter,
                                    GST_TYPE_CUDA_MATRIX_BASE)

static GstCudaMatrixMeterPrivate *private_of(gpointer self) {
  return gst_cuda_matrix_meter_get_instance_private(self);
}

static gint64 frame_number(GstBuffer *buffer, gint64 counted) {
  const GValue *records = gst_cuda_matrix_meta_get_records(buffer);
  const GValue *first =
      records && gst_value_array_get_size(records) ? gst_value_array_get_value(records, 0) : NULL;
  gint64 number;
  if (first && GST_VALUE_HOLDS_STRUCTURE(first) &&
      gst_structure_get_int64(gst_value_get_structure(first), "frame", &number))
    return number;
  return gst_cuda_matrix_source_number(buffer, counted);
}

/* With the object lock. Time that runs backward starts the interval afresh. */
static gboolean message_is_due(GstCudaMatrixMeterPrivate *meter, GstClockTime time) {
  return meter->post_messages &&
         (!GST_CLOCK_TIME_IS_VALID(time) || !GST_CLOCK_TIME_IS_VALID(meter->last_posted) ||
          time < meter->last_posted || time - meter->last_posted >= meter->interval);
}

static gboolean follow_component(GstCudaMatrixBase *base, guint component, GError **error) {
  const GstCudaMatrixBaseClass *klass = GST_CUDA_MATRIX_BASE_GET_CLASS(base);
  if (private_of(base)->measured_component == component)
    return TRUE;
  private_of(base)->measured_component = component;
  if (klass->reset)
    klass->reset(base);
  return !klass->configure ||
         klass->configure(base, &gst_cuda_matrix_base_state(base)->cropped, error);
}

static GstFlowReturn begin_frame(GstCudaMatrixBase *base, GstCudaMatrixSlot *slot, GError **error) {
  GstCudaMatrixMeter *self = (GstCudaMatrixMeter *)base;
  GstCudaMatrixMeterPrivate *meter = private_of(self);
  GstCudaMatrixFlight *flight = (GstCudaMatrixFlight *)slot;
  GST_OBJECT_LOCK(self);
  guint component = meter->component;
  flight->posts = message_is_due(meter, slot->stream_time);
  GST_OBJECT_UNLOCK(self);
  flight->component = component;
  flight->number = frame_number(slot->input, meter->frames++);

  gboolean followed = gst_cuda_matrix_base_state(self)->followers & GST_CUDA_MATRIX_FOLLOWER_DEVICE;
  guint planes = gst_cuda_matrix_planes_of(slot->frame.format, component, error);
  if (!planes || !follow_component(base, component, error) ||
      !gst_cuda_matrix_flight_upload(
          flight, planes, followed ? GST_CUDA_MATRIX_HAND_ON : GST_CUDA_MATRIX_READ, error))
    return GST_FLOW_ERROR;
  CmView view = gst_cuda_matrix_frame_view(&slot->frame, component);
  flight->declaration =
      GST_CUDA_MATRIX_METER_GET_CLASS(self)->submit(self, slot, &view, component, error);
  if (flight->posts && flight->launched)
    meter->last_posted = slot->stream_time;
  return flight->declaration ? GST_FLOW_OK : GST_FLOW_ERROR;
}

GstStructure *gst_cuda_matrix_meter_add_record(GstCudaMatrixMeter *self) {
  GstCudaMatrixMeterPrivate *meter = private_of(self);
  const GstCudaMatrixSlot *slot = &meter->reporting->slot;
  GstStructure *record = gst_structure_new_id_empty(meter->record_name);
  gst_cuda_matrix_record_set_int(record, "frame", meter->reporting->number);
  gst_cuda_matrix_record_set_time(record, "pts", GST_BUFFER_PTS(slot->input));
  gst_cuda_matrix_record_set_time(record, "running_time", slot->running_time);
  gst_cuda_matrix_record_set_string(record, "element", meter->element_name);
  g_ptr_array_add(meter->records, record);
  return record;
}

gboolean gst_cuda_matrix_meter_read_on_host(GstCudaMatrixMeter *self, CmView *view,
                                            GError **error) {
  GstCudaMatrixFlight *flight = private_of(self)->reporting;
  return gst_cuda_matrix_map_component(flight->slot.frame.format, flight->slot.input,
                                       flight->component, view, &flight->output_mapping, error);
}

static gboolean report(GstCudaMatrixMeter *self, GstCudaMatrixFlight *flight, GError **error) {
  GstCudaMatrixMeterPrivate *meter = private_of(self);
  if (!meter->element_name) {
    GstElementFactory *factory = gst_element_get_factory(GST_ELEMENT(self));
    meter->record_name = g_quark_from_string(GST_OBJECT_NAME(factory));
    meter->element_name = gst_element_get_name(self);
  }
  meter->reporting = flight;
  return GST_CUDA_MATRIX_METER_GET_CLASS(self)->report(self, &flight->slot, error);
}

/* A plain copy of a shared buffer would make its pool drop the memory that has been pinned. */
static gboolean make_writable(GstCudaMatrixFlight *flight, GError **error) {
  GstCudaMatrixSlot *slot = &flight->slot;
  gboolean recycled =
      flight->engine->backend->discrete && slot->input->pool &&
      flight->path != GST_CUDA_MATRIX_PATH_CUDA_MEMORY && !gst_buffer_is_writable(slot->input) &&
      gst_cuda_matrix_flight_is_direct(flight) &&
      gst_memory_is_type(gst_buffer_peek_memory(slot->input, 0), GST_ALLOCATOR_SYSMEM);
  if (!flight->uploaded && !recycled) {
    slot->input = gst_buffer_make_writable(slot->input);
    return slot->input || gst_cuda_matrix_fail_to_map(error);
  }
  if (!gst_cuda_matrix_flight_adopt_input(flight, error))
    return FALSE;
  GstMemory *memory = gst_cuda_matrix_memory_of(slot->input);
  if (flight->uploaded && memory && flight->path != GST_CUDA_MATRIX_PATH_RESIDENT)
    gst_cuda_matrix_memory_offer_block(memory, flight->uploaded);
  return TRUE;
}

static GstBuffer *end_frame(GstCudaMatrixBase *base, GstCudaMatrixSlot *slot, GError **error) {
  GstCudaMatrixFlight *flight = (GstCudaMatrixFlight *)slot;
  GPtrArray *records = private_of(base)->records;
  gboolean reported = !flight->launched || report((GstCudaMatrixMeter *)base, flight, error);
  gst_cuda_matrix_flight_unmap(flight);
  if (!reported || !make_writable(flight, error)) {
    while (records->len > 0)
      gst_structure_free(g_ptr_array_steal_index_fast(records, 0));
    return NULL;
  }
  for (guint i = 0; flight->posts && i < records->len; i++) {
    GstStructure *copy = gst_structure_copy(records->pdata[i]);
    gst_element_post_message(GST_ELEMENT(base), gst_message_new_element(GST_OBJECT(base), copy));
  }
  gst_cuda_matrix_meta_append(slot->input, flight->declaration, records);
  return g_steal_pointer(&slot->input);
}

static void stop(GstCudaMatrixBase *base) {
  GstCudaMatrixMeterPrivate *meter = private_of(base);
  meter->frames = 0;
  meter->last_posted = GST_CLOCK_TIME_NONE;
  g_clear_pointer(&meter->element_name, g_free);
}

static gpointer member_of(GObject *object, guint id) {
  GstCudaMatrixMeterPrivate *meter = private_of(object);
  gpointer members[] = {
      [PROP_POST_MESSAGES] = &meter->post_messages,
      [PROP_INTERVAL] = &meter->interval,
      [PROP_COMPONENT] = &meter->component,
  };
  return members[id];
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_set(object, member_of(object, id), value);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_get(object, member_of(object, id), value);
}

static void finalize(GObject *object) {
  g_ptr_array_unref(private_of(object)->records);
  G_OBJECT_CLASS(gst_cuda_matrix_meter_parent_class)->finalize(object);
}

static void gst_cuda_matrix_meter_class_init(GstCudaMatrixMeterClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  klass->parent_class.begin_frame = begin_frame;
  klass->parent_class.end_frame = end_frame;
  klass->parent_class.stop = stop;
  klass->parent_class.passes_memory = TRUE;

  g_object_class_install_property(
      object_class, PROP_POST_MESSAGES,
      g_param_spec_boolean("post-messages", "Post messages",
                           "Also post each record on the bus, which someone must then read", FALSE,
                           GST_CUDA_MATRIX_PARAM_LIVE));
  g_object_class_install_property(
      object_class, PROP_INTERVAL,
      g_param_spec_uint64("interval", "Interval",
                          "The least stream time between two frames' messages, in ns; the records "
                          "on the buffers are never thinned",
                          0, G_MAXUINT64, 0, GST_CUDA_MATRIX_PARAM_LIVE));
  g_object_class_install_property(
      object_class, PROP_COMPONENT,
      g_param_spec_uint("component", "Component",
                        "Which component of a video frame is the matrix, from 0: Y, U, V or R, G, "
                        "B, then alpha",
                        0, GST_VIDEO_MAX_COMPONENTS - 1, 0, GST_CUDA_MATRIX_PARAM_LIVE));
}

static void gst_cuda_matrix_meter_init(GstCudaMatrixMeter *self) {
  private_of(self)->records = g_ptr_array_new();
  private_of(self)->last_posted = GST_CLOCK_TIME_NONE;
}
