#include "plugin/base/meter.h"

#include "plugin/base/state.h"
#include "plugin/base/upload.h"
#include "plugin/common/component.h"
#include "plugin/memory/memory.h"
#include "plugin/results/message.h"
#include "plugin/results/meta.h"
#include "plugin/results/origin.h"

#define CLASS(self) ((const GstCudaMatrixMeterClass *)GST_CUDA_MATRIX_BASE_GET_CLASS(self))

G_STATIC_ASSERT(GST_CUDA_MATRIX_MAX_CHOSEN_COMPONENTS + 0 == GST_CUDA_MATRIX_MAX_JOBS &&
                GST_CUDA_MATRIX_MAX_COMPONENT_NAMES + 0 == GST_CUDA_MATRIX_MAX_JOBS);

enum { PROP_POST_MESSAGES = 1, PROP_INTERVAL, PROP_COMPONENT };

typedef struct {
  /* Under the object lock. */
  gboolean post_messages;
  GstClockTime interval;
  gint component;

  /* The streaming thread's. */
  GstCudaMatrixComponents measured;
  gint followed_component; /* the property, as of the last frame that was measured */
  gint64 frames;
  GstClockTime last_posted;
  GstCudaMatrixSchema *schema;
  guint declared_configuration;

  /* The pushing thread's, on cache lines of their own. */
  guint8 apart[128];
  GstCudaMatrixFlight *reporting;
  guint reported_job;
  GstBuffer *tables[GST_CUDA_MATRIX_MAX_JOBS];
  guint n_tables;
  GstCudaMatrixTablePool *pool;
  CmWorkers *workers;
  guint8 end[128];
} GstCudaMatrixMeterPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(GstCudaMatrixMeter, gst_cuda_matrix_meter,
                                    GST_TYPE_CUDA_MATRIX_BASE)

static GstCudaMatrixMeterPrivate *private_of(gpointer self) {
  return gst_cuda_matrix_meter_get_instance_private(self);
}

/* With the object lock. Time that runs backward starts the interval afresh. */
static gboolean message_is_due(GstCudaMatrixMeterPrivate *meter, GstClockTime time) {
  return meter->post_messages &&
         (!GST_CLOCK_TIME_IS_VALID(time) || !GST_CLOCK_TIME_IS_VALID(meter->last_posted) ||
          time < meter->last_posted || time - meter->last_posted >= meter->interval);
}

void gst_cuda_matrix_meter_redeclare(GstCudaMatrixMeter *self) {
  g_clear_pointer(&private_of(self)->schema, gst_cuda_matrix_schema_unref);
}

static gboolean follow_component(GstCudaMatrixBase *base, gint component, GError **error) {
  GstCudaMatrixMeterPrivate *meter = private_of(base);
  GstCudaMatrixComponents chosen;
  if (!gst_cuda_matrix_choose_components(&gst_cuda_matrix_base_state(base)->cropped, component,
                                         &chosen, error))
    return FALSE;
  gboolean asked = component != meter->followed_component;
  if (asked && (chosen.first != meter->measured.first || chosen.count != meter->measured.count) &&
      GST_CUDA_MATRIX_BASE_GET_CLASS(base)->restart)
    GST_CUDA_MATRIX_BASE_GET_CLASS(base)->restart(base);
  if (asked)
    gst_cuda_matrix_meter_redeclare((GstCudaMatrixMeter *)base);
  meter->measured = chosen;
  meter->followed_component = component;
  return TRUE;
}

static void declare(GstCudaMatrixMeter *self, const GstCudaMatrixSlot *slot,
                    const GstStructure *origin) {
  GstCudaMatrixMeterPrivate *meter = private_of(self);
  CmView view = gst_cuda_matrix_frame_view(&slot->frame, meter->measured.first);
  g_autofree gchar *name = gst_element_get_name(self);
  GstStructure *declaration = gst_structure_new(
      GST_OBJECT_NAME(gst_element_get_factory(GST_ELEMENT(self))), "element", G_TYPE_STRING, name,
      "width", G_TYPE_INT, (gint)view.width, "height", G_TYPE_INT, (gint)view.height, "component",
      G_TYPE_UINT, meter->measured.first, NULL);
  GstCudaMatrixSchemaRequest request = {
      .fields = CLASS(self)->parent_class.descriptor->fields,
      .flags = CLASS(self)->declare ? CLASS(self)->declare(self, declaration) : 0,
      .type = view.type,
      .origin = origin};
  for (guint i = 0; i < meter->measured.count; i++)
    request.components[i] =
        gst_cuda_matrix_component_name(slot->frame.format, meter->measured.first + i);
  gst_cuda_matrix_meter_redeclare(self);
  meter->schema = gst_cuda_matrix_schema_new(declaration, &request);
  meter->declared_configuration = gst_cuda_matrix_base_state(self)->configuration;
  GST_DEBUG_OBJECT(self, "declared the columns for %u component(s) of %s, from %u",
                   meter->measured.count, cm_type_name(view.type), meter->measured.first);
}

typedef enum { LAUNCH, COLLECT } Step;

/* Those of the slot's job. */
static gboolean step_extras(GstCudaMatrixMeter *self, GstCudaMatrixFlight *flight, Step step,
                            GError **error) {
  const CmBackend *backend = flight->engine->backend;
  GstCudaMatrixExtra extras[GST_CUDA_MATRIX_MAX_EXTRAS];
  CmStatus status;
  guint count = CLASS(self)->list_extras ? CLASS(self)->list_extras(flight->slot.job, extras) : 0;
  for (const GstCudaMatrixExtra *extra = extras; extra < extras + count; extra++) {
    if (!(step == LAUNCH
              ? backend->launch(gst_cuda_matrix_flight_lane(flight), extra->operation, extra->job,
                                &status)
              : backend->collect(flight->track->lane, extra->operation, extra->job, &status)))
      return gst_cuda_matrix_fail(error, &status);
  }
  return TRUE;
}

static gboolean submit(GstCudaMatrixMeter *self, GstCudaMatrixFlight *flight, guint index,
                       GError **error) {
  GstCudaMatrixSlot *slot = &flight->slot;
  guint component = flight->first_component + index;
  GstCudaMatrixMeasured matrix = {
      gst_cuda_matrix_frame_view(&slot->frame, component), component, index,
      gst_cuda_matrix_component_name(slot->frame.format, component), GST_CUDA_MATRIX_ALL_VALID};
  gboolean submitted =
      gst_cuda_matrix_flight_begin_job(flight, index, error) &&
      gst_cuda_matrix_invalid_get(slot->input, &slot->frame, component, &matrix.invalid, error) &&
      CLASS(self)->submit(self, slot, &matrix, error) &&
      (flight->track->running != slot->job || step_extras(self, flight, LAUNCH, error));
  gst_cuda_matrix_invalid_clear(&matrix.invalid);
  return submitted;
}

static gboolean upload(GstCudaMatrixMeter *self, GstCudaMatrixFlight *flight, GError **error) {
  const GstCudaMatrixComponents *measured = &private_of(self)->measured;
  gboolean followed = gst_cuda_matrix_base_state(self)->followers & GST_CUDA_MATRIX_FOLLOWER_DEVICE;
  guint planes = 0;
  for (guint i = 0; i < measured->count; i++)
    planes |= gst_cuda_matrix_planes_of(flight->slot.frame.format, measured->first + i, NULL);
  return gst_cuda_matrix_flight_upload(
      flight, planes, followed ? GST_CUDA_MATRIX_HAND_ON : GST_CUDA_MATRIX_READ, error);
}

static GstFlowReturn begin_frame(GstCudaMatrixBase *base, GstCudaMatrixSlot *slot, GError **error) {
  GstCudaMatrixMeter *self = (GstCudaMatrixMeter *)base;
  GstCudaMatrixMeterPrivate *meter = private_of(self);
  GstCudaMatrixFlight *flight = (GstCudaMatrixFlight *)slot;
  GST_OBJECT_LOCK(self);
  gint component = meter->component;
  flight->posts = message_is_due(meter, slot->stream_time);
  GST_OBJECT_UNLOCK(self);
  if (!follow_component(base, component, error) || !upload(self, flight, error))
    return GST_FLOW_ERROR;
  flight->first_component = meter->measured.first;
  for (guint i = 0; i < meter->measured.count; i++) {
    if (!submit(self, flight, i, error))
      return GST_FLOW_ERROR;
  }

  const GstStructure *origin = gst_cuda_matrix_origin_get(slot->input);
  if (!meter->schema || !gst_cuda_matrix_schema_fits(meter->schema, origin) ||
      meter->declared_configuration != gst_cuda_matrix_base_state(self)->configuration)
    declare(self, slot, origin);
  if (flight->schema != meter->schema) {
    g_clear_pointer(&flight->schema, gst_cuda_matrix_schema_unref);
    flight->schema = gst_cuda_matrix_schema_ref(meter->schema);
  }
  if (!gst_cuda_matrix_meta_get_frame_number(slot->input, &flight->number))
    flight->number = gst_cuda_matrix_source_number(slot->input, meter->frames);
  meter->frames++;
  if (flight->posts && flight->launched)
    meter->last_posted = slot->stream_time;
  return GST_FLOW_OK;
}

gboolean gst_cuda_matrix_meter_add_rows(GstCudaMatrixMeter *self, const CmRows *rows,
                                        GError **error) {
  GstCudaMatrixMeterPrivate *meter = private_of(self);
  const GstCudaMatrixFlight *flight = meter->reporting;
  GstCudaMatrixRecordHead head = {
      flight->number, GST_BUFFER_PTS(flight->slot.input), flight->slot.running_time,
      gst_cuda_matrix_origin_get(flight->slot.input), meter->reported_job};
  if (!meter->pool) {
    meter->pool = gst_cuda_matrix_table_pool_new();
    meter->workers = cm_workers_new(flight->engine->setup.threads);
  }
  GstBuffer *table = gst_cuda_matrix_schema_new_table(flight->schema, &head, rows, meter->pool,
                                                      meter->workers, error);
  if (table)
    meter->tables[meter->n_tables++] = table;
  return table != NULL;
}

gboolean gst_cuda_matrix_meter_read_on_host(GstCudaMatrixMeter *self, CmView *view,
                                            GError **error) {
  GstCudaMatrixFlight *flight = private_of(self)->reporting;
  gst_cuda_matrix_mapping_clear(&flight->output_mapping);
  return gst_cuda_matrix_map_component(flight->slot.frame.format, flight->slot.input,
                                       flight->first_component + private_of(self)->reported_job,
                                       view, &flight->output_mapping, error);
}

/* A lane holds the results of one job, so those that share one run in turn from here. The first
 * track has been waited for. */
static gboolean complete_job(GstCudaMatrixMeter *self, GstCudaMatrixFlight *flight,
                             GError **error) {
  if (flight->track->running != flight->slot.job)
    return step_extras(self, flight, LAUNCH, error) &&
           gst_cuda_matrix_slot_run_again(&flight->slot, error);
  return flight->track == flight->tracks || gst_cuda_matrix_flight_wait(flight, error);
}

static gboolean report_jobs(GstCudaMatrixMeter *self, GstCudaMatrixFlight *flight, GError **error) {
  GstCudaMatrixMeterPrivate *meter = private_of(self);
  for (guint i = 0; flight->launched >> i; i++) {
    if (!(flight->launched >> i & 1))
      continue;
    meter->reported_job = i;
    gst_cuda_matrix_flight_choose_job(flight, i);
    if (!complete_job(self, flight, error) || !step_extras(self, flight, COLLECT, error) ||
        !CLASS(self)->report(self, &flight->slot, error))
      return FALSE;
  }
  return flight->launched || gst_cuda_matrix_meter_add_rows(self, &(CmRows){0}, error);
}

static GstBuffer *make_table(GstCudaMatrixMeter *self, GstCudaMatrixFlight *flight,
                             GError **error) {
  GstCudaMatrixMeterPrivate *meter = private_of(self);
  meter->reporting = flight;
  GstBuffer *table = NULL;
  if (report_jobs(self, flight, error))
    table = meter->n_tables == 1 ? g_steal_pointer(&meter->tables[0])
                                 : gst_cuda_matrix_table_concatenate(meter->pool, meter->tables,
                                                                     meter->n_tables, error);
  while (meter->n_tables > 0)
    gst_clear_buffer(&meter->tables[--meter->n_tables]);
  return table;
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
  g_autoptr(GstBuffer) table = make_table((GstCudaMatrixMeter *)base, flight, error);
  gst_cuda_matrix_flight_unmap(flight);
  if (!table || !make_writable(flight, error))
    return NULL;
  GST_LOG_OBJECT(base, "frame %" G_GINT64_FORMAT " has a table of %zu bytes", flight->number,
                 gst_buffer_get_size(table));
  gst_cuda_matrix_meta_append(slot->input, gst_cuda_matrix_schema_declaration(flight->schema),
                              g_steal_pointer(&table));
  if (CLASS(base)->annotate)
    CLASS(base)->annotate((GstCudaMatrixMeter *)base, slot->input);
  if (flight->posts)
    gst_cuda_matrix_post_records(GST_ELEMENT(base), slot->input);
  return g_steal_pointer(&slot->input);
}

static void stop(GstCudaMatrixBase *base) {
  GstCudaMatrixMeterPrivate *meter = private_of(base);
  meter->frames = 0;
  meter->last_posted = GST_CLOCK_TIME_NONE;
  g_clear_pointer(&meter->schema, gst_cuda_matrix_schema_unref);
  g_clear_pointer(&meter->pool, gst_cuda_matrix_table_pool_unref);
  g_clear_pointer(&meter->workers, cm_workers_free);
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
  gst_cuda_matrix_base_changed(object);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  gst_cuda_matrix_member_get(object, member_of(object, id), value);
}

static void gst_cuda_matrix_meter_class_init(GstCudaMatrixMeterClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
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
      gst_cuda_matrix_component_property(
          "Which component of a colour frame is measured, from 0: Y, U, V or R, G, B, then alpha. "
          "-1 is the luma of YUV, and each of R, G and B",
          GST_CUDA_MATRIX_PARAM_LIVE));
}

static void gst_cuda_matrix_meter_init(GstCudaMatrixMeter *self) {
  private_of(self)->component = GST_CUDA_MATRIX_COMPONENT_AUTO;
  private_of(self)->last_posted = GST_CLOCK_TIME_NONE;
}
